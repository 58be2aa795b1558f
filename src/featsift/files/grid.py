"""The rows below a header, made even, so that pandas' fast parser can misread nothing.

That parser pads short rows, drops leading zeros and takes NA for a gap in any column, all in
silence. So a quick scan of the bytes comes first, and columns that are not plain stay cells.
"""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from featsift.files.layout import Row, rows_of
from featsift.files.notes import Notes
from featsift.files.numbers import GAPS
from featsift.files.options import FileOptions, option
from featsift.files.source import WAY_OUT, parsing
from featsift.runtime.arrays import Ints
from featsift.runtime.memory import require_memory

_QUOTE, _NEWLINE, _SPACE, _ZERO = b'"\n 0'
_BLOCK = 2**18
_BYTES_PER_CELL = 32  # The parser's two offsets, its result, and our copy of that.
# Some versions of the parser keep 17 digits, and count the zeros of 0.00000000000000000012 too.
_TINY = re.compile(rb"00000(?<=0[.,]00000)(?=[0-9]{12})(?=0*[1-9])")
_TOTAL = re.compile(
    r"(?:grand |sub)?totals?|totale|totaal|sum|summe|gesamt|average|mean|"
    r"итого|всего|合计|合計|总计",
    re.IGNORECASE,
)


class Cells(NamedTuple):
    """`distinct[codes]` are a column's cells. `array` holds them too, as the parser gave them."""

    distinct: list[str]
    codes: Ints
    array: Any


@dataclass(frozen=True)
class Grid:
    """Every row of `data` has `width` cells. `coded` columns have 007, or a tiny number."""

    data: bytes
    sep: str
    width: int
    lines: Sequence[int] | Ints
    coded: set[int]

    def parse(
        self,
        columns: Sequence[int],
        as_cells: Collection[int],
        mark: str | None,
        gaps: Sequence[float] = (),
    ) -> tuple[pd.DataFrame, dict[int, Cells]]:
        """The columns that are plain numbers under the decimal mark, and the others' cells."""
        # With the mark unknown, no fraction must pass for a plain number.
        frame = self._read(columns, decimal=mark or "\x01", na_values=GAPS)
        dtypes = zip(frame.columns, frame.dtypes, strict=True)
        left = [j for j, dtype in dtypes if j in as_cells or dtype.kind not in "if"]
        # The parser is several times faster at finding text than at being told of it. So only what
        # it changed is read again: first text with gaps, then what it took for numbers or flags.
        cells = _texts(frame[left])
        for settings in ({}, {"dtype": object}):
            left = [j for j in left if j not in cells]
            if any(settings or frame[j].dtype.kind == "O" for j in left):
                cells |= _texts(self._read(left, na_filter=False, **settings))
        frame = frame.drop(columns=list(cells)) if cells else frame
        return frame.mask(frame.isin(gaps)) if gaps else frame, cells

    def _read(self, columns: Sequence[int], **settings: Any) -> pd.DataFrame:
        with parsing("a table"):
            return pd.read_csv(
                io.BytesIO(self.data),
                sep=self.sep,
                header=None,
                usecols=columns if len(columns) < self.width else None,
                keep_default_na=False,
                skipinitialspace=True,
                skip_blank_lines=False,
                low_memory=False,
                **settings,
            )


def _texts(frame: pd.DataFrame) -> dict[int, Cells]:
    """The columns that hold nothing but text."""
    found = {}
    for j, column in frame.items():
        if column.dtype.kind == "O":
            codes, distinct = column.array.factorize()
            cells = np.asarray(distinct, object)
            if codes.min() >= 0 and infer_dtype(cells) == "string":
                found[j] = Cells(cells.tolist(), codes, column.array)
    return found


def make_grid(
    data: bytes,
    sep: str,
    header: list[str],
    above: int,
    options: FileOptions,
    notes: Notes,
    seeks_totals: bool,
) -> Grid:
    """The rows below line `above`. Most files need no rewriting, which costs several parses."""
    start = 0
    for _ in range(above):
        start = data.index(b"\n", start) + 1
    body = data[start:].rstrip(b"\n")
    if seeks_totals:
        body = _without_totals(body, sep, header, above, options, notes)
    body += b"\n"
    has_empty_row = re.compile(rb'\n[%s "\t]*\n' % re.escape(sep.encode())).search
    is_plain = sep != " " and not any(row > above for row in options.skip_rows)
    is_plain = is_plain and not has_empty_row(body) and not next(rows_of(body, sep)).is_empty
    if is_plain and (grid := _scan(body, sep, len(header), above)):
        return grid
    rows = _even_rows(body, sep, header, above, options, notes)
    return grid_of(((row.first, row.cells) for row in rows), len(header))


def grid_of(numbered_rows: Iterable[tuple[int, Sequence[str]]], width: int) -> Grid:
    text, lines = io.StringIO(), []
    writer = csv.writer(text, lineterminator="\n")
    for line, cells in numbered_rows:
        writer.writerow(cells)
        lines.append(line)
    grid = _scan(text.getvalue().encode(), ",", width, 0) if lines else None
    if grid is None:
        raise ValueError("It has no rows of data.")
    return Grid(grid.data, ",", width, lines, grid.coded)


def _scan(body: bytes, sep: str, width: int, above: int) -> Grid | None:
    """The grid, if quotes only enclose whole cells and all rows are `width` cells wide."""
    separator = ord(sep)
    marked = bytearray(b"\n" + (_TINY.sub(b"\0", body) if b"00000" in body else body))
    chars = np.frombuffer(marked, np.uint8)
    if b'"' in body:
        quotes = np.flatnonzero(chars == _QUOTE)
        before = chars[quotes[::2] - 1]
        before = np.where(before == _SPACE, chars[quotes[::2] - 2] * (sep != " "), before)
        may_border = np.isin(np.arange(256), [separator, _NEWLINE, _QUOTE])
        if len(quotes) % 2 or not may_border[np.r_[before, chars[quotes[1::2] + 1]]].all():
            return None
    for start in range(0, len(chars), _BLOCK):  # Leading zeros become NUL, which text never has.
        block = chars[start : start + _BLOCK + 2]
        opens = (block[:-2] == separator) | (block[:-2] <= _QUOTE)
        block[1:-1][opens & (block[1:-1] == _ZERO) & (block[2:] - _ZERO < 10)] = 0

    others = bytes(set(range(256)) - {0, separator, _NEWLINE, _QUOTE})
    outline = np.frombuffer(marked.translate(None, others).replace(b'""', b""), np.uint8)[1:]
    is_newline = outline == _NEWLINE
    ends_cell = is_newline | (outline == separator)
    if (is_quote := outline == _QUOTE).any():
        ends_cell &= ~np.logical_xor.accumulate(is_quote)
    ends_row = np.flatnonzero(is_newline[ends_cell])
    if (np.diff(ends_row, prepend=-1) != width).any():
        return None
    require_memory(_BYTES_PER_CELL * len(ends_row) * width + len(body), "Reading it", WAY_OUT)
    lines = above + 1 + np.r_[0, np.flatnonzero(ends_cell[is_newline])[:-1] + 1]
    zeros = np.flatnonzero(outline[ends_cell | (outline == 0)] == 0)
    coded = np.flatnonzero(np.bincount((zeros - np.arange(len(zeros))) % width))
    return Grid(body, sep, width, lines, set(coded.tolist()))


def _without_totals(
    body: bytes, sep: str, header: list[str], above: int, options: FileOptions, notes: Notes
) -> bytes:
    """Without a last row whose first words are a label such as Total, seen nowhere above."""
    filled = body.rstrip(sep.encode() + b"\n ")
    end = filled.rfind(b"\n")
    last = filled[end + 1 :]
    for name, cell in zip(header, next(rows_of(last + b"\n", sep)).cells, strict=False):
        label = cell.strip().rstrip(":")
        is_total = _TOTAL.fullmatch(label) and name.strip() not in options.text
        if is_total and end > 0 and label.encode() not in (rest := filled[:end]):
            if last.count(b'"') % 2:
                break
            line = above + rest.count(b"\n") + 2
            notes.add(
                f"Left out row {line}, {label!r}, as a row of totals. To keep it, name "
                f"{name.strip()!r} in {option('text')}."
            )
            return rest
        if label:
            break
    return body


def _even_rows(
    body: bytes, sep: str, header: list[str], above: int, options: FileOptions, notes: Notes
) -> Iterator[Row]:
    width, skipped = len(header), set(options.skip_rows)
    n_named = max((j + 1 for j, name in enumerate(header) if name.strip()), default=width)
    rows = [row for row in _checked_rows(body, sep, above) if row.first not in skipped]
    rows = [row for row in rows if not row.is_empty or (width == 1 and row.cells == [""])]
    if n_named > 2:
        rows = _without_footnotes(rows, notes)
    require_memory(_BYTES_PER_CELL * len(rows) * width, "Reading it", WAY_OUT)
    for row in rows:
        cells = row.cells
        if len(cells) == width:
            yield row
            continue
        is_long = any(map(str.strip, cells[width:]))
        if is_long or len(cells) < n_named:
            if options.ragged == "skip":
                notes.add("Left out ragged rows: {}.", row.first)
                continue
            if options.ragged is None or is_long:
                ways = "'skip' to leave such rows out" + (
                    "" if is_long else ", or 'pad' to fill them"
                )
                raise ValueError(
                    f"Row {row.first} has {len(cells):,} cell(s), but the table has {width:,} "
                    f"columns. Mend it, or set {option('ragged')} to {ways}. If the table itself "
                    f"was misjudged, set {option('sep')} or {option('header_row')}."
                )
            notes.add("Filled the ends of short rows with gaps: {}.", row.first)
        yield row._replace(cells=(cells + [""] * width)[:width])


def _checked_rows(body: bytes, sep: str, above: int) -> Iterator[Row]:
    """A quote that is never closed would swallow the rows below it."""
    lines: list[str] = []
    for row in rows_of(body, sep, above + 1):
        if row.last > row.first:
            lines = lines or body.decode().split("\n")
            spanned = lines[row.first - above - 1 : row.last - above]
            try:
                next(csv.reader(spanned, delimiter=sep, skipinitialspace=True, strict=True))
            except csv.Error:
                raise ValueError(
                    f'Row {row.first} opens a quote (") that is not closed. Close or remove it.'
                ) from None
        yield row


def _without_footnotes(rows: list[Row], notes: Notes) -> list[Row]:
    """Footnotes are last rows of one cell, set off by an empty row or marked as comments."""
    end = len(rows)
    while end and not any(map(str.strip, rows[end - 1].cells[1:])):
        end -= 1
    for at in range(max(end, 1), len(rows)):
        if rows[at].first > rows[at - 1].last + 1 or rows[at].cells[0].startswith(("#", "!", "`")):
            notes.add(
                "Skipped footnotes below the table, in rows {}.", *(r.first for r in rows[at:])
            )
            return rows[:at]
    return rows
