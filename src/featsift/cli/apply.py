"""featsift apply"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from featsift.cli import options, terminal


@options.with_file_options
def apply(
    selection: Annotated[Path, Argument(help="The folder that select --out wrote.")],
    data: options.Data,
    out: Annotated[Path, Option(metavar="FILE", help="A .csv, .tsv, .xlsx or .parquet file.")],
    *,
    files: dict[str, Any],
) -> None:
    """Cut a new file to a saved selection."""
    with terminal.session():
        from featsift.files.options import FileOptions
        from featsift.files.write import check_table_path, write_table
        from featsift.study.saved import load, selection_file
        from featsift.study.sources import excerpt

        saved, record = load(selection), selection_file(selection)
        check_table_path(out, inputs=[data, record])
        try:
            found = excerpt(saved, data, FileOptions(**files))
        except ValueError as flaw:
            raise ValueError(
                f"{flaw}{_forgotten(saved.settings.get('file_options'), files)}"
            ) from None
        changes = saved.changes(found.typed.iloc[:, -saved.k :])
        terminal.note(*found.notes, *(f"Warning: {change}" for change in changes))
        frame = found.frame_for(out)
        write_table(frame, out, inputs=[*found.inputs, record])
        terminal.note(f"Wrote {len(frame):,} rows and {frame.shape[1]:,} columns to {out}.")


def _forgotten(earlier: Any, given: dict[str, Any]) -> str:
    """A hint at the file options that `select` had, and this command has not."""
    unset = (
        {name: v for name, v in earlier.items() if name not in given and name != "samples"}
        if isinstance(earlier, dict)
        else {}
    )
    flags = [
        f"--{name.replace('_', '-')}{f' {value}' * (value is not True)}"
        for name, value in unset.items()
    ]
    return f" The selection's own file was read with {' '.join(flags)}." if flags else ""
