"""featsift apply"""

import shlex
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from featsift.cli import options, terminal

# These decide what a value is, where the other file options only say where to find it.
_MEANING = ("missing", "duplicates")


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
        from featsift.files.options import FileOptions
        from featsift.files.write import check_table_path, write_table
        from featsift.jobs.select.input_files import excerpt
        from featsift.jobs.select.saved import load, selection_file

        saved, record = load(selection), selection_file(selection)
        check_table_path(out, inputs=[data, record])
        earlier = saved.settings.get("file_options")
        earlier = earlier if isinstance(earlier, dict) else {}
        unset = {name: earlier[name] for name in sorted(earlier.keys() - {*files, "samples"})}
        inherited = {name: unset.pop(name) for name in _MEANING if name in unset}
        if inherited:
            terminal.note(f"Read with {_flags(inherited)}, as the selection's own file was.")
        try:
            found = excerpt(saved, data, FileOptions(**files, **inherited))
        except ValueError as flaw:
            hint = f" The selection's own file was read with {_flags(unset)}." * bool(unset)
            raise ValueError(f"{flaw}{hint}") from None
        changes = saved.changes(found.typed.iloc[:, -saved.k :])
        terminal.note(*found.notes, *(f"Warning: {change}" for change in changes))
        frame = found.frame_for(out)
        write_table(frame, out, inputs=[*found.inputs, record])
        terminal.note(f"Wrote {len(frame):,} rows and {frame.shape[1]:,} columns to {out}.")


def _flags(given: dict[str, Any]) -> str:
    words = []
    for name, value in given.items():
        words.append(f"--{name.replace('_', '-')}")
        if value is not True:
            words.append(",".join(map(str, value)) if isinstance(value, list) else str(value))
    return shlex.join(words)
