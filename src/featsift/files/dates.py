"""Dates as people write them: 2024-01-31, 31/01/24, 31.1.2024 14:05, Jan 31, 2024."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd

from featsift.files.options import option
from featsift.runtime.arrays import Array

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    month[:length]: str(number)
    for number, month in enumerate(_MONTHS.split(), 1)
    for length in (3, 4, None)
}
_TIME = (
    r"(?:(?:T|,? +)(?P<hour>\d\d?)(?P<clock>:\d\d(?::\d\d(?:\.\d+)?)?) ?(?P<half>[ap]m)?"
    r" ?(?P<zone>Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?)?"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DAY, _NAME = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<month>[a-z]{3,9})\.?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_FORMS = [
    re.compile(form + _TIME, re.IGNORECASE | re.ASCII)
    for form in (
        r"(?P<year>[12]\d{3}|9999)[-/.年](?P<month>\d\d?)[-/.月](?P<day>\d\d?)日?",
        r"(?P<year>(?:19|20)\d\d)-(?P<month>0\d|1[0-2])",
        # 1.2.10 is a version, not a date.
        rf"(?!\d\.\d+\.\d\d\b|\d+\.\d\.\d\d\b)(?P<a>\d\d?)(?P<mark>[-/.])(?P<b>\d\d?)(?P=mark){_YEAR}",
        rf"{_WEEKDAY}{_DAY}\.?[- /]?{_NAME},?[- /]?{_YEAR}",
        rf"{_WEEKDAY}{_NAME}[- ]{_DAY},?[- ]{_YEAR}",
        rf"{_NAME}[- ](?P<year>(?:19|20)\d\d)",
    )
]
_ISO = re.compile(r"[12]\d{3}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?)?", re.ASCII)
_YEAR_LIKE = re.compile(r"[0-9][0-9]")
_CLOCK = re.compile(r"(-?)(\d{1,9}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))? ?([ap]m)?", re.I | re.ASCII)
_CENTURY_TURN = 69  # As in POSIX: 68 is 2068, and 69 is 1969.


def clock_seconds(cell: str) -> float:
    """A time of day or a duration, in seconds; NaN for anything else, such as the ratio 1:20."""
    if not (found := _CLOCK.fullmatch(cell)):
        return np.nan
    sign, hours, minutes, seconds, half = found.groups("")
    if not (seconds or half or (len(hours) == 2 and int(hours) <= 24)):
        return np.nan
    hour = int(hours) % 12 + 12 * (half.lower() == "pm") if half else int(hours)
    return (-1 if sign else 1) * (3600 * hour + 60 * int(minutes) + float(seconds or 0))


class AmbiguousDate(ValueError):
    """`cell` is the one to show."""

    def __init__(self, cell: str, fault: str) -> None:
        super().__init__(f"{fault}. Set {option('dates')} to 'day-first' or 'month-first'")
        self.cell = cell


def date_parts(cell: str) -> dict[str, str] | None:
    if not _YEAR_LIKE.search(cell):
        return None
    for form in _FORMS:
        if found := form.fullmatch(cell):
            parts = found.groupdict("")
            month = parts.get("month", "1")
            return parts if month.isdigit() or month.lower() in _MONTH_NUMBERS else None
    return None


def parse_dates(cells: list[str], order: str | None) -> pd.DatetimeIndex:
    """NaT where a cell is no date. Times with a zone become UTC."""
    if all(map(_ISO.fullmatch, cells)):
        return _from_iso(np.array(cells, object), has_zone=False)
    parts = [date_parts(cell) for cell in cells]
    open_to_doubt = {cell: p for cell, p in zip(cells, parts, strict=True) if p and "a" in p}
    day_first = order == "day-first" if order else _is_day_first(open_to_doubt)
    spelled = np.array([p and _as_iso(p, day_first) for p in parts], object)
    has_zone = any(p and p["zone"] for p in parts)
    return _from_iso(spelled, has_zone)


def _from_iso(cells: Array, has_zone: bool) -> pd.DatetimeIndex:
    """In microseconds. Nanoseconds, which pandas may parse to, span only 1677 to 2262."""
    dates = pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=has_zone)
    dates = dates.as_unit("us").array.copy()
    for i in np.flatnonzero(dates.isna()):
        with suppress(ValueError):
            dates[i] = pd.Timestamp(cells[i], tz="UTC" if has_zone else None)
    return pd.DatetimeIndex(dates)


def _is_day_first(parts: dict[str, dict[str, str]]) -> bool:
    day_first = [cell for cell, p in parts.items() if int(p["a"]) > 12 >= int(p["b"])]
    month_first = [cell for cell, p in parts.items() if int(p["b"]) > 12 >= int(p["a"])]
    if day_first and month_first:
        fault = f"has the day first, but {month_first[0]!r} has the month first"
        raise AmbiguousDate(day_first[0], fault)
    if day_first or month_first:
        return bool(day_first)
    for cell, p in parts.items():
        if p["mark"] != "." and int(p["a"]) != int(p["b"]) and int(p["a"]) <= 12:
            raise AmbiguousDate(cell, "could have the day or the month first")
    return True  # No country writes the month first with points.


def _as_iso(parts: dict[str, str], day_first: bool) -> str:
    if "a" in parts:
        day, month = (parts["a"], parts["b"]) if day_first else (parts["b"], parts["a"])
    else:
        day, month = (
            parts.get("day", "1"),
            _MONTH_NUMBERS.get(parts["month"].lower(), parts["month"]),
        )
    year = int(parts["year"])
    if len(parts["year"]) == 2:
        year += 2000 if year < _CENTURY_TURN else 1900
    date = f"{year:04}-{month:0>2}-{day:0>2}"
    if not parts["hour"]:
        return date
    hour = int(parts["hour"])
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"].lower() == "pm")
    return (
        f"{date}T{hour:02}{parts['clock'][:13]}{'Z' if parts['zone'].isalpha() else parts['zone']}"
    )
