"""featsift apply"""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from featsift.cli import failing, options, terminal

if TYPE_CHECKING:
    from featsift.jobs.select.new_files import Written
    from featsift.jobs.select.saved import SavedSelection

Folder = Annotated[Path, Argument(help="The folder that select --out wrote.")]
OutFile = Annotated[Path, Option(metavar="FILE", help="A .csv, .tsv, .xlsx or .parquet file.")]


@options.with_options()
def apply(
    selection: Folder,
    data: options.Data,
    out: OutFile,
    as_json: options.Json = False,
    fail_on: failing.FailOn = None,
    *,
    files: dict[str, Any],
) -> None:
    """Cut a new file to a saved selection."""
    with terminal.session():
        from featsift.files.write import write_table
        from featsift.jobs.select.input_files import Wanted, read_new
        from featsift.jobs.select.new_files import Written
        from featsift.jobs.select.record import read_record
        from featsift.jobs.select.saved import SavedSelection

        fatal = failing.kinds(fail_on)
        saved = SavedSelection(**read_record(selection, with_model=False))
        check_out(saved, selection, data, files, out)
        found = read_new(saved, data, files, Wanted.to_cut(saved))
        checks = saved.drift(found.typed.iloc[:, found.typed.shape[1] - saved.k :])
        write_table(frame := found.frame_for(out), out, inputs=found.inputs)
        show_written(Written(len(frame), list(frame.columns), checks, found.notes), out, as_json)
        failing.end(fatal, checks, saved.beats_chance)


def check_out(
    saved: SavedSelection, selection: Path, data: Path, files: dict[str, Any], out: Path
) -> None:
    from featsift.files.write import check_table_path
    from featsift.jobs.select.input_files import check_spares_source
    from featsift.jobs.select.record import selection_file
    from featsift.jobs.select.result import FILE_NAMES

    record = selection_file(selection)
    own = [record, *(record.with_name(name) for name in FILE_NAMES)]
    check_table_path(out, inputs=[data, files.get("samples", data), *own])
    check_spares_source(saved, out)


def show_written(written: Written, out: Path, as_json: bool) -> None:
    terminal.note(*written.notes, *(f"Warning: {check.message}" for check in written.checks))
    terminal.note(f"Wrote {written.n_rows:,} rows and {len(written.columns):,} columns to {out}.")
    if as_json:
        checks = [asdict(check) for check in written.checks]
        terminal.show(json.dumps({"out": str(out), **written._asdict(), "checks": checks}))
