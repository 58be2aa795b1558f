"""A column of cells becomes numbers, dates, flags or text. Each distinct cell is read once."""

import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from featsift.files.dates import AmbiguousDate, clock_seconds, date_parts, parse_dates
from featsift.files.formulas import unescape
from featsift.files.grid import Cells, as_list
from featsift.files.notes import Notes
from featsift.files.numbers import (
    CODE,
    DIGIT,
    GAPS,
    GAPS_IN_TEXT,
    decimal_mark,
    is_number,
    parse_number,
)
from featsift.files.options import FileOptions, option
from featsift.runtime.arrays import Ints, Mask
from featsift.table.names import INVISIBLE, fold, listing, tidy

_FLAGS = {"true": True, "false": False}
_PROBE = 60  # Cells tried before a whole column is parsed as numbers or dates.
_FEW, _RARE = 10, 0.05
TEXT = pd.StringDtype(na_value=np.nan)


@dataclass(frozen=True)
class Style:
    """What holds for a whole file. `mark` is its decimal mark, if any cell tells it."""

    options: FileOptions
    notes: Notes
    mark: str | None
    sep: str
    place: Callable[[int], str]


class Column:
    """`cells[codes]` are a column's cells, tidied, and `written[codes]` as they were written."""

    def __init__(self, name: str, found: Cells, style: Style) -> None:
        self.name, self.style = name, style
        self._found, self.written = found, found.distinct
        self.cells = self.written if found.is_tidy else _tidied(self.written)
        gaps = GAPS.union(style.options.missing) if style.options.missing else GAPS
        self.is_filled, self.filled = [True] * len(self.cells), self.cells
        if not gaps.isdisjoint(self.cells):
            self.is_filled = [cell not in gaps for cell in self.cells]
            self.filled = list(compress(self.cells, self.is_filled))
        self.mark: str | None = None

    @property
    def codes(self) -> Ints:
        return self._found.codes

    def typed(self) -> Any:
        if not self.filled:
            return np.full(len(self.codes), np.nan)
        if len(self.filled) <= _FEW and all(cell.lower() in _FLAGS for cell in self.filled):
            flags = np.array([_FLAGS[cell.lower()] for cell in self.filled])
            return self._spread(flags if all(self.is_filled) else pd.array(flags, "boolean"))
        probe = self.filled[:: len(self.filled) // _PROBE + 1]
        probe_digits = list(filter(DIGIT.search, probe))
        values = None
        if 4 * sum(map(is_number, probe_digits)) >= len(probe):
            values = self._numbers()
        elif 2 * sum(date_parts(cell) is not None for cell in probe_digits) >= len(probe):
            values = self._dates()
        elif 2 * sum(":" in c and not np.isnan(clock_seconds(c)) for c in probe) > len(probe):
            values = self._times()
        if values is None:
            self._note_lookalikes()
        return self.text() if values is None else values

    def text(self, gaps: frozenset[str] = GAPS_IN_TEXT) -> Any:
        gaps, array = gaps.union(self.style.options.missing), self._found.array
        if array.dtype == TEXT and self.cells == self.written:
            spelled = () if self.filled is self.cells else gaps.intersection(self.cells)
            if not spelled or (spelled == {""} and array.isna().any()):
                return array
        return pd.array([None if c in gaps else c for c in self.cells], TEXT).take(self.codes)

    def verbatim(self) -> Any:
        """The cells as written. Only decimal commas change, as they would not survive a CSV."""
        cells = [unescape(cell) for cell in self.written]
        if self.mark == ",":
            parsed = (parse_number(cell, ",") for cell in self.cells)
            cells = [
                " ".join(number).strip() if number and number[0] not in cell else cell
                for number, cell in zip(parsed, cells, strict=True)
            ]
        return pd.array([cell or None for cell in cells], TEXT).take(self.codes)

    def _numbers(self) -> Any:
        mark = self._decimal_mark()
        parsed = [parse_number(cell, mark) for cell in self.filled]
        found = [number for number in parsed if number]
        if any(CODE.match(digits) and not unit for digits, unit in found):
            if len(found) < len(parsed):
                return None
            self.style.notes.add("Read as text, being codes with leading zeros: {}.", self.name)
            return self.text(GAPS)
        units = [unit for digits, unit in found if unit or digits.strip("0.")]
        unit = max(dict.fromkeys(units[:_PROBE]), key=units.count, default="")
        digits = [p[0] if p and (p[1] == unit or not p[0].strip("0.")) else "nan" for p in parsed]
        values = np.array(digits, np.float64)
        is_stray = np.isnan(values)
        if is_stray.any():
            numbers = values[~is_stray]
            are_levels = len(numbers) <= _FEW and bool((numbers == np.rint(numbers)).all())
            if not self._settle_strays(is_stray, "number", are_levels):
                return None
        is_gap = np.isin(values, self.style.options.missing_numbers)
        if all(cell.lstrip("+-").isdigit() or cell == "nan" for cell in digits):
            if all(self.is_filled) and not is_stray.any() and abs(values).max() < 2**63:
                values = np.array([int(cell) for cell in digits], np.int64)
            elif np.nanmax(abs(values)) >= 2**53 and len(set(values)) < len(set(digits)):
                self.style.notes.add(
                    "Read as text, being too long for exact numbers: {}.", self.name
                )
                return self.text(GAPS)
        if unit:
            self.style.notes.add(f"Read {{}} as numbers, without the unit {unit!r}.", self.name)
        self.mark = mark
        return self._spread(np.where(is_gap, np.nan, values) if is_gap.any() else values)

    def _decimal_mark(self) -> str:
        style = self.style
        own = decimal_mark(self.filled)
        mark = style.mark
        if own and mark and own != mark:
            style.notes.add(
                f"Read {{}} with the decimal mark {own!r}, though the file's is {mark!r}. If these "
                f"are not numbers, name them in {option('text')}.",
                self.name,
            )
        if settled := own or mark:
            return settled
        for cell in self.filled:
            if parse_number(cell, ".") == parse_number(cell, ","):
                continue
            if style.sep == "," and "," in cell:
                style.notes.add(
                    f"Took the commas in {{}} for thousands separators; {option('decimal')} "
                    "changes that.",
                    self.name,
                )
                break
            if style.sep == ";" or "," in cell:
                raise self._error(
                    cell,
                    "could have a decimal mark or a thousands separator. Set "
                    f"{option('decimal')} to '.' or ','",
                )
        return "."

    def _dates(self) -> Any:
        try:
            dates = parse_dates(self.filled, self.style.options.dates)
        except AmbiguousDate as doubt:
            raise self._error(doubt.cell, str(doubt)) from None
        if dates.hasnans and not self._settle_strays(dates.isna(), "date", False):
            return None
        return self._spread(dates.array)

    def _times(self) -> Any:
        seconds = np.array([clock_seconds(cell) for cell in self.filled])
        if np.isnan(seconds).any() and not self._settle_strays(np.isnan(seconds), "time", False):
            return None
        self.style.notes.add("Read the times or durations in {} as seconds.", self.name)
        return self._spread(seconds)

    def _settle_strays(self, is_stray: Mask, kind: str, are_levels: bool) -> bool:
        """Whether cells of another kind are gaps. If not, the column is text."""
        counts = np.bincount(self.codes, minlength=len(self.cells))[self.is_filled]
        n_cells, n_stray_cells, n_strays = counts.sum(), counts[is_stray].sum(), is_stray.sum()
        strays = list(compress(self.filled, is_stray))
        is_rare = n_stray_cells <= max(2, _RARE * n_cells) and 2 * n_stray_cells < n_cells
        # Levels such as 0, 1, 2 and 3+ lose nothing as text, and tickets such as A/5 are codes.
        is_measure = not are_levels and n_strays <= _FEW and 2 * n_strays < len(counts)
        choice = self.style.options.stray_words if is_rare or is_measure else "text"
        if choice is None:
            others = f" (nor {listing(strays[1:])})" if n_strays > 1 else ""
            raise self._error(
                strays[0],
                f"is not a {kind}{others}, unlike the rest. Set {option('stray_words')} to "
                f"'missing' or 'text', or leave the row out with {option('skip_rows')}",
            )
        if choice == "missing":
            self.style.notes.add(
                f"Took stray words among the {kind}s of {{}} as missing.", self.name
            )
        elif 2 * n_stray_cells <= n_cells or 2 * n_strays < len(counts):
            self.style.notes.add(
                f"Read as text, for mixing {kind}s with other values: {{}}.", self.name
            )
        return choice == "missing"

    def _note_lookalikes(self) -> None:
        if len(self.filled) <= _PROBE:
            distinct = set(self.filled)
            if len(set(map(_loosened, distinct))) < len(distinct):
                self.style.notes.add(LOOKALIKES, self.name)

    def _spread(self, values: Any) -> Any:
        """From one value per filled distinct cell to one per row."""
        if all(self.is_filled):
            return values.take(self.codes)
        positions = np.where(self.is_filled, np.cumsum(self.is_filled) - 1, -1)
        return pd.api.extensions.take(values, positions[self.codes], allow_fill=True)

    def _error(self, cell: str, fault: str) -> ValueError:
        row = int((self.codes == self.cells.index(cell)).argmax())
        return ValueError(
            f"In column {self.name!r}, {self.style.place(row)}, {listing([cell])} {fault}."
        )


def is_free_text(found: Cells, options: FileOptions) -> bool:
    """Whether it has many different words, such as ids, that need no look at each."""
    array = found.array
    if not found.is_tidy or array.dtype != TEXT or options.missing:
        return False
    probe = list(dict.fromkeys(as_list(array[:: len(array) // (2 * _PROBE)])))
    return len(probe) > _PROBE and not any(
        is_number(cell) or date_parts(cell) or not np.isnan(clock_seconds(cell))
        for cell in probe[::4]
    )


def _tidied(cells: list[str]) -> list[str]:
    """Most text needs only stripping, which one look at all of it shows."""
    joined = "\n".join(cells)
    if "'" in joined or not (joined.isascii() or _is_plain_unicode(joined)):
        return [unescape(tidy(cell)) for cell in cells]
    return list(map(str.strip, cells))


def _is_plain_unicode(text: str) -> bool:
    return unicodedata.is_normalized("NFC", text) and not any(chr(c) in text for c in INVISIBLE)


@lru_cache(maxsize=4096)
def _loosened(cell: str) -> str:
    return fold(cell).rstrip(".")


LOOKALIKES = "Values that differ only in letter case, width or a last point stay apart in {}."
