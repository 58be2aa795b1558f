"""A GEO series matrix: lines about the series and the samples, then a table of probes."""

import re

import pandas as pd

from featsift.files.expression import line_number, out_of_order, read_expression, with_annotations
from featsift.files.layout import find_separator, rows_of
from featsift.files.options import FileOptions, option
from featsift.files.request import Request
from featsift.table.names import fold, tidy

_LINE = rb'^[\t;|," ]*!%s\b.*\n?'
_OPENING = re.compile(rb"!(?:series|sample)_\w", re.IGNORECASE)
_SAMPLE_LINE = re.compile(_LINE % rb"sample_\w+", re.IGNORECASE | re.MULTILINE)
_BEGIN = re.compile(_LINE % b"series_matrix_table_begin", re.IGNORECASE | re.MULTILINE)
_END = re.compile(rb"!series_matrix_table_end", re.IGNORECASE)
_MOVED = re.compile(
    rb'^[^!\w\n]*\w[^!\n]*[\t;|,]"?(!sample_\w+|ID_REF\b)', re.IGNORECASE | re.MULTILINE
)
_FIELD = re.compile(r"!sample_(title|source_name|characteristics)(?:_ch(\d))?")
_PAIR = re.compile(r"(.+?)(?:: |:$|:(?!.*: )|=(?!.*:))(.*)", re.DOTALL)


def matches(data: bytes) -> bool:
    return bool(_OPENING.search(data, 0, 4096) and _BEGIN.search(data))


def read(data: bytes, request: Request, sep: str | None, mark: str | None) -> pd.DataFrame:
    begin = _BEGIN.search(data)
    assert begin is not None
    end = _END.search(data, begin.end())
    if end is None:
        raise ValueError(
            "It lacks !series_matrix_table_end, so it was cut short. Download it again."
        )
    table = data[begin.end() : data.rindex(b"\n", 0, end.start()) + 1]
    sep = sep or find_separator(table, FileOptions())
    lines = [_cells(line, sep) for line in _SAMPLE_LINE.findall(data, 0, begin.start())]
    rows = (row for row in rows_of(table, sep, line_number(data, begin.end())) if not row.is_empty)
    header, first = next(rows, None), next(rows, None)
    below_header = data.find(b"\n", begin.end()) + 1
    if moved := _MOVED.search(data, 0, below_header):
        raise out_of_order(line_number(data, moved.start(1)), moved[1].decode())
    ids = next((cells[1:] for cells in lines if fold(cells[0]) == "!sample_geo_accession"), None)
    ids = [name for name in ids or (header.cells[1:] if header else []) if name]
    if request.is_sheet:
        frame = pd.DataFrame(index=pd.Index(ids))
    elif header is None or first is None:
        raise ValueError(
            "Its table is empty, as is usual for sequencing. Read the series' supplementary file "
            f"of counts, and give this one as {option('samples')}."
        )
    else:
        above = b"\n" * data.count(b"\n", 0, begin.end())
        frame = read_expression(above + table, request, sep, mark, header.first)
    return with_annotations(frame, ids, _annotations(lines, len(ids)), request)


def _cells(line: bytes, sep: str) -> list[str]:
    """From the line's name on. GEO does not double a quote inside a quoted cell."""
    text = line.decode().rstrip("\n")
    if sep == "\t":
        cells = [
            re.sub(r'^"(.*)"$', r"\1", cell.strip()).replace('""', '"') for cell in text.split(sep)
        ]
    else:
        cells = next(rows_of(line, sep)).cells
    return [tidy(cell) for cell in cells[next(j for j, cell in enumerate(cells) if "!" in cell) :]]


def _annotations(lines: list[list[str]], n_samples: int) -> dict[str, list[str]]:
    """A column per key. Samples may give their keys in any order, or lack some."""
    columns: dict[str, list[str]] = {}
    spelling: dict[str, str] = {}
    for head, *cells in lines:
        if not (field := _FIELD.fullmatch(fold(head))):
            continue
        channel = "" if field[2] in (None, "1") else f" (ch{field[2]})"
        for i, cell in enumerate(cells[:n_samples]):
            pairs = _pairs(cell) if field[1] == "characteristics" else [(field[1], cell)]
            for key, value in pairs:
                name = stem = spelling.setdefault(fold(key), key) + channel
                copies = 0
                while columns.setdefault(name, [""] * n_samples)[i]:
                    name = f"{stem}.{(copies := copies + 1)}"
                columns[name][i] = value
    return columns


def _pairs(cell: str) -> list[tuple[str, str]]:
    """Early series put several pairs in a cell, or a value without a key."""
    for parts in (cell.rstrip(";").split(";"), cell.split(", ")):
        if len(parts) > 1 and all(": " in part for part in parts):
            return [pair for part in parts for pair in _pairs(part.strip())]
    if pair := _PAIR.fullmatch(cell):
        return [(pair[1].strip(), pair[2].strip())]
    return [("characteristics", cell)] * bool(cell)
