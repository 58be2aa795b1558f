"""featsift discover"""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import featsift
from featsift.cli import options, terminal

if TYPE_CHECKING:
    from featsift.jobs.discover.result import Discoveries


@options.with_options("target event adjust group time drop task normalize random_state n_jobs")
def discover(
    data: options.Data,
    fdr: Annotated[
        float, Option(metavar="SHARE", help="The expected share of false sets to allow.")
    ] = 0.1,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Save the sets, as a table and as a report.")
    ] = None,
    as_json: options.Json = False,
    *,
    job: dict[str, Any],
    files: dict[str, Any],
) -> None:
    """Find the columns that can be claimed to matter, at a false discovery rate."""
    with terminal.session():
        from featsift.files.staging import check_folder
        from featsift.jobs.discover.result import FILE_NAMES, REPORT
        from featsift.methods.signals.selector import check_fdr

        check_fdr(fdr)
        dataset = options.read_job(data, files, job, None, False)
        terminal.note(*dataset.notes)
        if out is not None:
            check_folder(out, inputs=dataset.inputs, names=FILE_NAMES)

        result = featsift.discover(dataset.X, dataset.y, fdr=fdr, **job)
        try:
            _show(result, as_json)
        finally:  # A closed pipe must not lose the work.
            if out is not None:
                result = replace(result, notes=[*dataset.notes, *result.notes])
                result.save(out, inputs=dataset.inputs)
                terminal.note(f"Saved in {out}. The report is {out / REPORT}.")


def _show(result: Discoveries, as_json: bool) -> None:
    terminal.note(*result.notes)
    if as_json:
        terminal.show(*result.to_json().splitlines())
        return
    members = result.summary()
    rows = [
        [
            *(["", ""] if is_more else [str(row.set), f"{row.q:.3f}"]),
            str(row.feature),
            f"{row.probability:.2f}",
            str(row.direction),
        ]
        for row, is_more in zip(members.itertuples(), members["set"].duplicated(), strict=True)
    ]
    if rows:
        terminal.show_table(["set", "q", "feature", "probability", "direction"], rows, left=(2, 4))
        terminal.show("")
    terminal.show(*filter(None, [result.answer, result.legend, result.limit]))
