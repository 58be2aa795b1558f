"""featsift validate"""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import featsift
from featsift.cli import failing, options, terminal
from featsift.cli.apply import Folder

_DEFAULT = " By default, as in select."
Column = Annotated[str | None, Option(metavar="COL", help=f"The column in this file.{_DEFAULT}")]


@options.with_options()
def validate(
    selection: Folder,
    data: options.Data,
    target: Annotated[
        list[str] | None, Option("--target", "-t", metavar="COL", help=f"The truth.{_DEFAULT}")
    ] = None,
    event: Column = None,
    group: Column = None,
    weight: Column = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Save the score, the predictions and a report.")
    ] = None,
    as_json: options.Json = False,
    fail_on: failing.FailOn = None,
    *,
    files: dict[str, Any],
) -> None:
    """Score a saved selection's model, as it is, on another cohort."""
    with terminal.session():
        from featsift.files.staging import check_folder
        from featsift.jobs.predict.validation import FILE_NAMES, REPORT
        from featsift.jobs.select.new_files import validate_file

        fatal, saved = failing.kinds(fail_on), featsift.load(selection)
        if out is not None:
            check_folder(out, inputs=[data], names=FILE_NAMES)
        y = target[0] if target and len(target) == 1 else target or None
        roles = {"target": y, "event": event, "group": group, "weight": weight}
        result, inputs = validate_file(saved, data, files, roles)
        try:
            findings = [check.message for check in result.checks]
            terminal.note(*result.notes, *findings * as_json)
            if as_json:
                terminal.show(*result.to_json().splitlines())
            else:
                terminal.show(*findings, *[""] * bool(findings), result.answer, result.census)
        finally:  # A closed pipe must not lose the work.
            if out is not None:
                result.save(out, inputs=inputs)
                terminal.note(f"Saved in {out}. The report is {out / REPORT}.")
        failing.end(fatal, result.checks, result.beats_chance)
