"""featsift apply"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from featsift.cli import options, terminal


@options.with_options()
def apply(
    selection: Annotated[Path, Argument(help="The folder that select --out wrote.")],
    data: options.Data,
    out: Annotated[Path, Option(metavar="FILE", help="A .csv, .tsv, .xlsx or .parquet file.")],
    *,
    files: dict[str, Any],
) -> None:
    """Cut a new file to a saved selection."""
    with terminal.session():
        from featsift.files.write import check_table_path, write_table
        from featsift.jobs.select.input_files import check_spares_source, read_new
        from featsift.jobs.select.saved import load, selection_file

        saved, record = load(selection), selection_file(selection)
        check_table_path(out, inputs=[data, record])
        check_spares_source(saved, out)
        found = read_new(saved, data, files)
        changes = saved.changes(found.typed.iloc[:, -saved.k :])
        terminal.note(*found.notes, *(f"Warning: {change}" for change in changes))
        frame = found.frame_for(out)
        write_table(frame, out, inputs=[*found.inputs, record])
        terminal.note(f"Wrote {len(frame):,} rows and {frame.shape[1]:,} columns to {out}.")
