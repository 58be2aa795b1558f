"""What the formats for expression data share: features in rows, and notes on each sample."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import pandas as pd

from featsift.files.delimited import read_cells, read_delimited
from featsift.files.request import Request
from featsift.table.assay import Assay, named_apart


def read_expression(
    data: bytes,
    request: Request,
    sep: str | None,
    mark: str | None,
    header_row: int | None,
    described: Collection[int] = (),
) -> pd.DataFrame:
    """The table below `header_row`. Blank the lines around it, so that messages count truly."""
    header_row = header_row if request.options.header_row is None else request.options.header_row
    options = replace(request.options, features_in_rows=True, header_row=header_row)
    frame = read_delimited(data, replace(request, options=options), sep, mark, described)
    return Assay().mark(frame)


def mark_of_counts(data: bytes) -> str | None:
    """Among counts, 1.089 and 1,089 are both over a thousand, unless a cell has a true fraction."""
    start = data.find(b"\n", len(data) // 2)
    cells = re.split(r'[\t\n;|" ]', data[start : start + 2**16].decode(errors="ignore"))[:-1]
    marked = [cell for cell in cells if re.fullmatch(r"[0-9]+(?:[.,][0-9]+)+", cell)]
    if marked and all(re.fullmatch(r"[1-9][0-9]{0,2}(?:[.,][0-9]{3})+", cell) for cell in marked):
        return "," if "." in marked[0] else "."
    return None


def with_annotations(
    frame: pd.DataFrame, ids: Sequence[str], cells: Mapping[str, Sequence[str]], request: Request
) -> pd.DataFrame:
    """`cells` has a value for each of the `ids`, which are matched to the frame's row names."""
    names = named_apart(pd.DataFrame(columns=list(cells)), request.seen).columns
    named = dict(zip(names, cells.values(), strict=True))
    annotations = read_cells(named, pd.Index(ids), replace(request, seeks_ids=False))
    if len(annotations.columns) and request.wanted is None:
        request.notes.add("The samples' own columns are {}.", *annotations.columns)
    if not frame.index.equals(annotations.index):
        annotations = annotations[~annotations.index.duplicated()].reindex(frame.index)
        for name in annotations:
            request.verbatim.pop(name, None)
    return Assay(annotations.columns.tolist()).mark(pd.concat([frame, annotations], axis=1))


def out_of_order(line: int, cell: str, place: str = "in the first column") -> ValueError:
    """These formats tell names from samples by position, so no other order can be read."""
    return ValueError(
        f"Its columns are out of order: {cell!r} in row {line} belongs {place}. Move that column, "
        "or use the file as it was first written."
    )


def line_number(data: bytes, position: int) -> int:
    return data.count(b"\n", 0, position) + 1
