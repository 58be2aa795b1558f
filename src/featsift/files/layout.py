"""Where the table is in a file, judged from its first rows: the separator and the header."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise, zip_longest
from typing import NamedTuple

from featsift.files.dates import date_parts
from featsift.files.notes import Notes
from featsift.files.numbers import GAPS, is_number, parse_number
from featsift.files.options import FileOptions, option

_SEPARATORS = "\t;|,"
_HEAD_ROWS, _LEAST_HEAD_ROWS, _HEAD_CELLS = 120, 6, 50_000
_JUDGED_COLUMNS = 60
_MARK = re.compile(f"[{_SEPARATORS}]")
_COMMENT = re.compile(r"#[ #!]|![A-Za-z]|```")
csv.field_size_limit(max(csv.field_size_limit(), 2**30))


class Row(NamedTuple):
    """`first` and `last` are line numbers, which differ when a cell holds a line break."""

    first: int
    last: int
    cells: list[str]

    @property
    def is_empty(self) -> bool:
        return not any(map(str.strip, self.cells))


@dataclass(frozen=True)
class Layout:
    """`header` has a name, or "", for each of the data's columns. The data follow line `above`."""

    header: list[str]
    above: int
    sample: list[list[str]]
    has_header: bool = True
    is_header_short: bool = False


def rows_of(data: bytes, sep: str, first_line: int = 1, start: int = 0) -> Iterator[Row]:
    (stream := io.BytesIO(data)).seek(start)
    reader = csv.reader(map(bytes.decode, stream), delimiter=sep, skipinitialspace=True)
    first = first_line
    for cells in reader:
        last = first_line + reader.line_num - 1
        yield Row(first, last, cells)
        first = last + 1


def head_of(data: bytes, sep: str, options: FileOptions) -> list[Row]:
    """The first rows that hold anything. Comment lines come free, as there may be hundreds."""
    head: list[Row] = []
    n_rows = n_cells = 0
    for row in rows_of(data, sep):
        if row.first in options.skip_rows or row.first < (options.header_row or 0) or row.is_empty:
            continue
        head.append(row)
        n_rows, n_cells = n_rows + (not _COMMENT.match(row.cells[0])), n_cells + len(row.cells)
        if n_rows >= _HEAD_ROWS or (n_cells > _HEAD_CELLS and n_rows >= _LEAST_HEAD_ROWS):
            break
    return head


def find_separator(data: bytes, options: FileOptions) -> str:
    """The one that cuts rows evenly, into cells that are numbers or free of the others."""
    if declared := re.match(rb'"?sep=([\t;|,])', data):
        return declared[1].decode()
    scores: dict[str, float] = {}
    for sep in _SEPARATORS + " ":
        if sep.encode() not in data[: 2**20] or (sep == " " and scores):
            continue
        head = head_of(data, sep, options)
        rows = [row.cells for row in head if row.cells and not _COMMENT.match(row.cells[0])]
        widths = Counter(len(cells) for cells in rows if len(cells) > 1)
        n_even = max(widths.values(), default=0)
        if 2 * widths.total() < len(rows) or not n_even or (sep == " " and len(rows[0]) == 1):
            continue
        cells = [cell for cells in rows[-20:] for cell in cells[:_JUDGED_COLUMNS]]
        n_clean = sum(not _MARK.search(cell) or is_number(cell.strip()) for cell in cells)
        is_quoted = sep == "," and b'"' in data[: 2**16]  # Then commas in its cells are no fault.
        n_clean = max(n_clean, is_quoted * sum(not re.search("[\t;|]", cell) for cell in cells))
        scores[sep] = n_even / len(rows) + n_clean / len(cells)
    return max(scores, key=scores.__getitem__, default="\t")


def find_layout(head: list[Row], options: FileOptions, notes: Notes) -> Layout:
    if not head:
        below = (
            f" from {option('header_row')} {options.header_row} on" if options.header_row else ""
        )
        raise ValueError(f"It is empty{below}.")
    at, has_header = 0, options.header_row != 0
    if options.header_row is None:
        kinds = [list(map(_kind, row.cells[:_JUDGED_COLUMNS])) for row in head]
        at = _find_header(head, kinds)
        if at:
            notes.add(
                f"Skipped {at} title row(s) above the table, which starts in row {head[at].first}; "
                f"{option('header_row')} changes that."
            )
        has_header = _holds_names(head[at:], kinds[at:], options, notes)
    top, sample = head[at], [row.cells for row in head[at + has_header :]]
    above = top.last
    if has_header and sample and _is_ruler(sample[0]):
        above, sample = head[at + 1].last, sample[1:]
        notes.add(f"Skipped row {above}, which holds only dashes.")
    if not sample:
        raise ValueError("It has a header, but no rows of data.")
    width = Counter(map(len, sample)).most_common(1)[0][0]
    if not has_header:
        return Layout([""] * width, top.first - 1, sample, has_header=False)
    header = top.cells
    is_short = all(len(cells) == len(header) + 1 for cells in sample[:2]) and width > len(header)
    if is_short and any(cells[-1].strip() for cells in sample):  # R names no column of row names.
        return Layout(["", *header], above, sample, is_header_short=True)
    while len(header) > width and not header[-1].strip():
        header = header[:-1]
    if is_short:
        header = [*header, ""]
    return Layout(header, above, sample)


def _is_ruler(cells: list[str]) -> bool:
    """Databases and Markdown draw a line under the header."""
    return re.fullmatch(r"[-=:+ ]*[-=]{3}[-=:+ ]*", "".join(cells)) is not None


@lru_cache(maxsize=4096)
def _kind(cell: str) -> str:
    cell = cell.strip()
    if cell in GAPS:
        return "gap"
    if cell.replace(".", "", 1).isdecimal():
        return "value"
    return "value" if is_number(cell) or date_parts(cell) else "word"


def _value_columns(kinds: list[list[str]]) -> list[int]:
    """The columns that hold numbers or dates in the later of these rows."""
    later = kinds[len(kinds) // 2 :]
    columns = enumerate(zip_longest(*later))
    return [j for j, found in columns if found.count("value") > found.count("word")]


def _find_header(head: list[Row], kinds: list[list[str]]) -> int:
    """Titles fill few cells. Fuller ones give way to a still fuller row of words below them."""
    filled = [sum(map(bool, map(str.strip, row.cells))) for row in head]
    later = sorted(filled[len(filled) // 2 :])
    usual, numeric = later[len(later) // 2], _value_columns(kinds)

    def is_wordy(i: int) -> bool:
        found = [kinds[i][j] for j in numeric if j < len(kinds[i])]
        return "value" not in found and (not numeric or 2 * found.count("word") > len(numeric))

    def is_title(i: int) -> bool:
        cells = head[i].cells
        if _COMMENT.match(cells[0]) and len(cells) != len(head[-1].cells):
            return True
        if cells[0].startswith("sep="):
            return True
        is_beside_row_names = usual == len(cells) == 2 and not cells[0].strip()
        is_sparse = 2 * filled[i] <= usual or filled[i] == 1 < max(filled)
        return is_sparse and not is_beside_row_names

    at = next((i for i in range(len(head)) if not is_title(i)), 0)
    for i in range(at + 1, min(at + 12, len(head) - 1)):
        is_fuller = filled[i] > max(filled[at:i])
        is_set_off = head[i].first > head[i - 1].last + 1 and head[i + 1].first == head[i].last + 1
        if numeric:
            follows_comment = _COMMENT.match(head[i - 1].cells[0]) is not None
            stands_out = is_fuller or ((is_set_off or follows_comment) and filled[i] >= usual)
        else:
            stands_out = is_fuller and is_set_off
        if stands_out and is_wordy(i):
            at = i
        elif filled[i] >= usual > 2:
            break
    return at


def _holds_names(
    rows: list[Row], kinds: list[list[str]], options: FileOptions, notes: Notes
) -> bool:
    """Numbers can be names too: years, wavelengths, gene ids, or pandas' 0, 1, 2."""
    top, numeric = rows[0].cells, _value_columns(kinds[1:])
    numeric = [j for j in numeric if j < len(top) and kinds[0][j] != "gap"]
    if any(kinds[0][j] == "word" for j in numeric):
        return True
    if options.features_in_rows or not top[0].strip() or len(top) == len(rows[-1].cells) - 1:
        return True
    words = [j for j, kind in enumerate(kinds[0]) if kind == "word"]
    n_recurring = sum(any(row.cells[j : j + 1] == [top[j]] for row in rows[1:]) for j in words)
    if not numeric and 2 * n_recurring <= max(len(words), 2):
        return True
    numbers = [number for j in numeric if (number := _value(top[j])) is not None]
    steps = {round(b - a, 6) for a, b in pairwise(numbers)}
    is_scale = len(numbers) > 7 and (min(steps) > 0 or max(steps) < 0)
    is_count = numbers == list(range(len(top))) or (len(numbers) > 2 and steps == {1})
    are_ids = bool(words) and len(set(top)) == len(top) and all(map(float.is_integer, numbers))
    are_ids = are_ids and 2 * sum(_lies_outside(rows, j) for j in numeric) > len(numeric)
    are_names = not n_recurring and (is_scale or is_count or are_ids)
    notes.add(
        f"Took the numbers in row {rows[0].first} for column names; if they are data, set "
        f"{option('header_row')} to 0."
        if are_names
        else f"Row {rows[0].first} holds data, so the columns are named x0, x1, ...; if it holds "
        f"names, set {option('header_row')} to {rows[0].first}."
    )
    return are_names


def _value(cell: str) -> float | None:
    number = parse_number(cell.strip(), ".") or parse_number(cell.strip(), ",")
    return float(number[0]) if number else None


def _lies_outside(rows: list[Row], j: int) -> bool:
    """Whether the first row's number is beyond the range of those below it."""
    top, *below = (_value(row.cells[j]) for row in rows if j < len(row.cells))
    known = [number for number in below if number is not None]
    return top is None or not known or not min(known) <= top <= max(known)
