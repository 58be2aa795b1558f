"""GCT: a version line, a size line, and a table whose first columns describe the features.

Version 1.2 has one such column, Description. Version 1.3 counts them in its size line, along with
the rows below the header that describe the samples.
"""

import re
from collections.abc import Iterator
from itertools import dropwhile, islice

import pandas as pd

from featsift.files.expression import line_number, out_of_order, read_expression, with_annotations
from featsift.files.layout import Row, find_separator, rows_of
from featsift.files.options import FileOptions
from featsift.files.request import Request
from featsift.table.names import fold, tidy

_OPENING = re.compile(rb"^[^\w\n]*#1[.,]([23])\W*\n[^\w\n]*([0-9][^A-Za-z\n]*)\n", re.MULTILINE)
_GAPS = ("", "na", "-666", "-666.0")


def matches(data: bytes) -> bool:
    return b"#1" in data[:4096] and _OPENING.search(data, 0, 2**20) is not None


def read(data: bytes, request: Request, sep: str | None, mark: str | None) -> pd.DataFrame:
    opening = _OPENING.search(data)
    assert opening is not None
    table, line = data[opening.end() :], line_number(data, opening.end())
    sep = sep or find_separator(table, FileOptions())
    sizes = [int(size) for size in re.findall(rb"[0-9]{1,18}", opening[2])]
    sizes = [*sizes[:2], 1, 0] if opening[1] == b"2" else [*sizes, 0, 0][: max(4, len(sizes))]
    if len(sizes) != 4:
        raise ValueError(f"Row {line - 1} is not a GCT file's line of sizes.")
    n_features, n_samples, n_described, n_notes = sizes
    rows: Iterator[Row] = (row for row in rows_of(table, sep, line) if not row.is_empty)
    rows = dropwhile(lambda row: sum(map(bool, row.cells)) <= min(2, n_samples), rows)  # Titles.
    if len(head := list(islice(rows, 1 + n_notes))) <= n_notes:
        raise ValueError("It has no rows of data.")
    header, *notes = head
    # The header moves down, to the last of the rows that describe the samples.
    last = head[-1].last
    *top, body = (table + b"\n").split(b"\n", last - line + 1)
    moved = b"\n" * (last - 1) + top[header.first - line] + b"\n" + body
    start = next(j for j, name in enumerate(header.cells) if name.strip())
    named = [name.strip().lower() for name in header.cells[start + 1 :] if name.strip()]
    if len(named) == n_samples > 0 and not named[0].startswith("desc"):  # They were taken out.
        n_described = 0
    first = start + 1 + n_described
    described = list(range(start + 1, first))
    if opening[1] == b"2" and "description" in named:
        described = [j for j, name in enumerate(header.cells) if fold(name) == "description"]
    elif "id" in named and fold(header.cells[start]) not in ("id", "name"):
        raise out_of_order(header.first, "id")
    n_before = len(request.seen)
    frame = read_expression(moved, request, sep, mark, last, described)
    if opening[1] == b"3" and len(named) == n_described + n_samples:
        _check_samples(header, notes, described, frame.index)
    found = len(request.seen) - n_before, len(frame)
    if found != (n_features, n_samples) and request.options.duplicates != "first":
        request.notes.add(
            f"Its size line says {n_features:,} features by {n_samples:,} samples, but it holds "
            f"{found[0]:,} by {found[1]:,}."
        )
    ids = [tidy(name) for name in header.cells[first:]]
    cells = {
        tidy(row.cells[start]): [
            "" if cell.strip() in _GAPS else cell for cell in [*row.cells, *[""] * len(ids)]
        ][first : first + len(ids)]
        for row in notes
    }
    return with_annotations(frame, ids, cells, request)


def _check_samples(header: Row, notes: list[Row], described: list[int], read: pd.Index) -> None:
    """A column that describes features holds words, or gaps in the rows that describe samples."""
    noted = {j for row in notes for j, cell in enumerate(row.cells) if fold(cell) not in _GAPS}
    for j, name in enumerate(map(tidy, header.cells)):
        if name and described and j > described[-1]:
            is_swapped = j not in noted and not noted.isdisjoint(described)
            if is_swapped or name not in read:
                raise out_of_order(header.first, name, "before the samples")
