"""The rows below a header, made even, so that pandas' fast parser can misread nothing.

That parser pads short rows, drops leading zeros and takes NA for a gap in any column, all in
silence. So a quick scan of the bytes comes first, and columns that are not plain stay cells.
"""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from featsift.files.layout import Row, rows_of
from featsift.files.masks import counter, odd_so_far
from featsift.files.notes import Notes
from featsift.files.numbers import GAPS, GAPS_IN_TEXT
from featsift.files.options import FileOptions, option
from featsift.files.source import WAY_OUT, parsing, stoppably
from featsift.runtime.arrays import Array, Ints, Mask
from featsift.runtime.memory import require_memory

_QUOTE, _NEWLINE, _SPACE, _ZERO, _APOSTROPHE = b"\"\n 0'"
_BLOCK = 2**18  # Its masks stay in the cache.
_FEW_ROWS, _MANY_ROWS = 500, 5_000
_USUAL_GAPS = ("", "NA", "N/A", "NaN", "nan", "NULL", "null", "?")
_BYTES_PER_CELL = 32  # The parser's two offsets, its result, and our copy of that.
# Some versions of the parser keep 17 digits, and count the zeros of 0.00000000000000000012 too.
_TINY = re.compile(rb"00000(?<=0[.,]00000)(?=[0-9]{12})(?=0*[1-9])")
_TOTAL = re.compile(
    r"(?:grand |sub)?totals?|totale|totaal|sum|summe|gesamt|average|mean|"
    r"итого|всего|合计|合計|总计",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Cells:
    """`distinct[codes]` are a column's cells. A NaN in the parser's `array` is "" there.

    If it `is_tidy`, its text is ASCII, without outer spaces, leading apostrophes or gaps' words.
    """

    array: Any
    is_tidy: bool

    @cached_property
    def distinct(self) -> list[str]:
        return as_list(self.array.unique())

    @cached_property
    def codes(self) -> Ints:
        return np.asarray(self.array.factorize(use_na_sentinel=False)[0])


def as_list(array: Any) -> list[str]:
    is_arrow = getattr(array.dtype, "storage", None) == "pyarrow"  # By pandas, it is slow.
    cells = array.__arrow_array__().to_pylist() if is_arrow else np.asarray(array, object).tolist()
    return [cell if type(cell) is str else "" for cell in cells]


@dataclass(frozen=True)
class Grid:
    """From byte `start` on, every row of `data` has `width` cells.

    `coded` columns have 007, or a tiny number. `untidy` ones have text that `tidy` or `unescape`
    might change.
    """

    data: bytes
    start: int
    sep: str
    width: int
    lines: Sequence[int] | Ints
    coded: set[int]
    untidy: set[int]

    def rows(self) -> Iterator[Row]:
        return rows_of(self.data, self.sep, start=self.start)

    def parse(
        self,
        columns: Sequence[int],
        as_cells: Collection[int],
        mark: str | None,
        gaps: Sequence[float] = (),
        is_verbatim: bool = True,
    ) -> tuple[pd.DataFrame, dict[int, Cells]]:
        """The columns that are plain numbers under the decimal mark, and the others' cells.

        Unless `is_verbatim`, a word such as N/A may come as an empty cell.
        """
        plain = [j for j in columns if j not in as_cells]
        if len(self.lines) >= min(len(plain), _FEW_ROWS):
            frame, cells = self._by_column(columns, as_cells, mark, is_verbatim)
        else:
            frame, cells = self._at_once(plain, mark), {}
            if left := sorted(set(columns).difference(frame.columns.tolist())):
                others, cells = self._by_column(left, as_cells, mark, is_verbatim)
                frame = pd.concat([frame, others], axis=1)
        return frame.mask(frame.isin(gaps)) if gaps else frame, cells

    def _at_once(self, columns: list[int], mark: str | None) -> pd.DataFrame:
        """Those that are plain numbers, parsed as one: a column costs pandas as much as 800 cells.

        Among fractions, 1 and 1.0 would come out alike, so columns of whole numbers are left.
        """
        pick = itemgetter(*columns)
        rows = ("\n".join([*pick(row.cells), ""]).encode() for row in self.rows())
        one = replace(self, data=b"".join(rows), start=0, sep="\x02", width=1)
        settings = {"decimal": mark or "\x01", "na_values": GAPS, "quoting": csv.QUOTE_NONE}
        values = one._read([0], names=[0], on_bad_lines="skip", **settings)[0]
        if values.dtype.kind not in "if" or len(values) != len(self.lines) * len(columns):
            return pd.DataFrame(index=pd.RangeIndex(len(self.lines)))
        numbers = values.to_numpy().reshape(len(self.lines), -1)
        frame = pd.DataFrame(numbers, columns=columns)
        return (
            frame
            if numbers.dtype.kind == "i"
            else frame.loc[:, (numbers != numbers.round()).any(axis=0)]
        )

    def _by_column(
        self, columns: Sequence[int], as_cells: Collection[int], mark: str | None, is_verbatim: bool
    ) -> tuple[pd.DataFrame, dict[int, Cells]]:
        # Gaps by column spare text a second parse, but cost the parser time for each spelling.
        is_wordy = 5 * len(as_cells) > len(columns)
        is_filtered = not is_verbatim and len(self.lines) >= _MANY_ROWS
        in_text = GAPS_IN_TEXT if is_filtered else [""]
        in_numbers = GAPS_IN_TEXT | {"NA"} if is_filtered else _USUAL_GAPS
        spelled = (
            {j: in_text if j in as_cells else in_numbers for j in columns} if is_wordy else GAPS
        )
        # With the mark unknown, no fraction must pass for a plain number.
        frame = self._read(columns, decimal=mark or "\x01", na_values=spelled)
        dtypes = zip(frame.columns, frame.dtypes, strict=True)
        left = [j for j, dtype in dtypes if j in as_cells or dtype.kind not in "if"]
        # The parser is several times faster at finding text than at being told of it. So only what
        # it changed is read again: first text with gaps, then what it took for numbers or flags.
        cells = self._texts(frame, left, as_cells if is_wordy else (), is_filtered)
        for settings in ({}, {"dtype": object}):
            left = [j for j in left if j not in cells]
            if any(settings or frame[j].dtype.kind == "O" for j in left):
                cells |= self._texts(self._read(left, na_filter=False, **settings), left, (), False)
        return frame.drop(columns=list(cells)) if cells else frame, cells

    def _read(self, columns: Sequence[int], **settings: Any) -> pd.DataFrame:
        (stream := io.BytesIO(self.data)).seek(self.start)
        with parsing("a table"):
            read = partial(
                pd.read_csv,
                stream,
                sep=self.sep,
                header=None,
                usecols=columns if len(columns) < self.width else None,
                keep_default_na=False,
                skipinitialspace=bool(self.untidy),
                skip_blank_lines=False,
                low_memory=False,
                **settings,
            )
            return stoppably(read)

    def _texts(
        self, frame: pd.DataFrame, columns: list[int], with_gaps: Collection[int], is_filtered: bool
    ) -> dict[int, Cells]:
        """Those that hold nothing but text. In columns `with_gaps`, a NaN is a gap of text."""
        found = {}
        for j in columns:
            array = frame[j].array
            is_text = isinstance(array.dtype, pd.StringDtype) or (
                array.dtype.kind == "O" and infer_dtype(np.asarray(array)) == "string"
            )
            if is_text and (j in with_gaps or not array.isna().any()):
                found[j] = Cells(array, is_filtered and j not in self.untidy)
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
    if data.endswith(b"\n\n") or not data.endswith(b"\n"):
        data = data.rstrip(b"\n") + b"\n"
    if seeks_totals:
        data = _without_totals(data, start, sep, header, options, notes)
    is_plain = sep != " " and not any(row > above for row in options.skip_rows)
    is_plain = is_plain and not next(rows_of(data, sep, start=start)).is_empty
    if is_plain and (grid := _scan(data, start, sep, len(header), above, takes_empty_rows=False)):
        return grid
    rows = _even_rows(data[start:], sep, header, above, options, notes)
    return grid_of(((row.first, row.cells) for row in rows), len(header))


def grid_of(numbered_rows: Iterable[tuple[int, Sequence[str]]], width: int) -> Grid:
    text, lines = io.StringIO(), []
    writer = csv.writer(text, lineterminator="\n")
    for line, cells in numbered_rows:
        writer.writerow(cells)
        lines.append(line)
    grid = _scan(text.getvalue().encode(), 0, ",", width, 0, True) if lines else None
    if grid is None:
        raise ValueError("It has no rows of data.")
    return replace(grid, lines=lines)


def _scan(
    body: bytes, start: int, sep: str, width: int, above: int, takes_empty_rows: bool
) -> Grid | None:
    """The grid, if quotes only enclose whole cells and all rows are `width` cells wide."""
    empty_row = re.compile(rb'\n[%s "\t]*\n' % re.escape(sep.encode()))
    coded, untidy = np.zeros((2, width), bool)
    lines, line, column, is_quoted = [np.array([above + 1])], above + 1, 0, False
    for block in _blocks(body, start):
        chars = np.frombuffer(block, np.uint8)
        is_newline, is_quote = chars == _NEWLINE, chars == _QUOTE
        is_border = is_newline | is_quote | (chars == ord(sep))
        is_blank = is_border | (chars <= _SPACE)
        ends_cell, newlines = is_border, np.flatnonzero(is_newline)[1:]
        starts = np.concatenate([[1], newlines[:-1] + 1])
        may_be_empty = is_blank[starts] & (is_newline[starts] | is_blank[starts + 1])
        if not takes_empty_rows and may_be_empty.any() and empty_row.search(block):
            return None
        if is_quoted or is_quote.any():
            is_inside = odd_so_far(is_quote) ^ is_quoted
            may_open = is_border[:-1].copy()
            may_open[1:] |= is_border[:-2] & (chars[1:-1] == _SPACE)
            opens_late = is_quote[1:] & is_inside[1:] & ~may_open
            if opens_late.any() or (is_quote[:-1] & ~(is_inside[:-1] | is_border[1:])).any():
                return None
            ends_cell, is_quoted = is_border & ~(is_quote | is_inside), bool(is_inside[-1])
        cells_before = counter(ends_cell[1:])
        row_ends = np.flatnonzero(ends_cell[newlines])
        n_cells = column + cells_before(newlines[row_ends])
        if (n_cells != width * np.arange(1, len(row_ends) + 1)).any():
            return None
        lines.append(line + 1 + row_ends)
        coded[(column + cells_before(_coded(block, chars, is_blank))) % width] = True
        untidy[(column + cells_before(_untidy(block, chars, is_border, is_blank))) % width] = True
        column += int(cells_before(newlines[-1:])[0]) - width * len(row_ends)
        line += len(newlines)
    if is_quoted:
        return None
    starts = np.concatenate(lines)[:-1]
    require_memory(_BYTES_PER_CELL * len(starts) * width + len(body), "Reading it", WAY_OUT)
    return Grid(
        body, start, sep, width, starts, *(set(np.flatnonzero(f).tolist()) for f in (coded, untidy))
    )


def _blocks(body: bytes, start: int) -> Iterator[bytes]:
    """Whole lines, with a byte on either side so that each of theirs has two neighbours."""
    while start < len(body):
        stop = body.find(b"\n", start + _BLOCK) + 1 or len(body)
        yield b"".join([b"\n", memoryview(body)[start:stop], b"x"])
        start = stop


def _coded(block: bytes, chars: Array, is_blank: Mask) -> Ints:
    """The places, among the inner bytes, of leading zeros and of tiny numbers."""
    is_zero = chars == _ZERO
    found = is_blank[:-2] & is_zero[1:-1] & (chars[2:] - _ZERO < 10)
    pairs = is_zero[:-1] & is_zero[1:]
    if (is_zero[:-6] & ~is_zero[1:-5] & pairs[2:-3] & pairs[5:]).any():  # As in 0.00000.
        found[[tiny.start() for tiny in _TINY.finditer(block)]] = True
    return np.flatnonzero(found)


def _untidy(block: bytes, chars: Array, is_border: Mask, is_blank: Mask) -> Ints:
    """Likewise of outer spaces, leading apostrophes and runs of other text than ASCII."""
    found = (is_blank ^ is_border)[1:-1] & (is_border[:-2] | is_border[2:])
    if b"'" in block or not block.isascii():
        is_wide = chars > 127
        found |= (is_wide[1:-1] > is_wide[:-2]) | (is_border[:-2] & (chars[1:-1] == _APOSTROPHE))
    return np.flatnonzero(found)


def _without_totals(
    body: bytes, start: int, sep: str, header: list[str], options: FileOptions, notes: Notes
) -> bytes:
    """Without a last row whose first words are a label such as Total, seen nowhere above."""
    stop, blank = len(body), sep.encode() + b"\n "
    while stop and body[stop - 1] in blank:
        stop -= 1
    end = body.rfind(b"\n", 0, stop)
    last = body[end + 1 : stop]
    for name, cell in zip(header, next(rows_of(last + b"\n", sep)).cells, strict=False):
        label = cell.strip().rstrip(":")
        is_total = _TOTAL.fullmatch(label) and name.strip() not in options.text
        if is_total and end > start and body.find(label.encode(), start, end) < 0:
            if last.count(b'"') % 2:
                break
            line = body.count(b"\n", 0, end) + 2
            notes.add(
                f"Left out row {line}, {label!r}, as a row of totals. To keep it, name "
                f"{name.strip()!r} in {option('text')}."
            )
            return body[: end + 1]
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
