"""How to read a file. Each option settles one thing that a file can leave open."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any

from featsift.files.numbers import parse_number
from featsift.runtime.options import check_choice, check_count, check_flag

StrPath = str | PathLike[str]
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_CHOICES = {
    "decimal": (".", ","),
    "duplicates": ("first", "mean", "all"),
    "ragged": ("pad", "skip"),
    "stray_words": ("missing", "text"),
    "dates": ("day-first", "month-first"),
}


@dataclass(frozen=True, kw_only=True)
class FileOptions:
    """None leaves the matter to the file. Rows count from 1, as an editor shows them."""

    sep: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | int | None = None
    layer: str | None = None
    features_in_rows: bool = False
    samples: StrPath | None = None
    duplicates: str | None = None
    header_row: int | None = None
    skip_rows: Sequence[int] = ()
    ragged: str | None = None
    missing: Sequence[str] = ()
    text: Sequence[str] = ()
    stray_words: str | None = None
    dates: str | None = None

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) is not None:
                check_choice(option(name), getattr(self, name), choices)
        check_flag(option("features_in_rows"), self.features_in_rows)
        check_count(option("header_row"), self.header_row, least=0, also=[None])
        for row in _as_tuple(self.skip_rows):
            check_count(option("skip_rows"), row)
        sep = self.sep if self.sep is None else _SEPARATOR_NAMES.get(self.sep, str(self.sep))
        if sep is not None and (len(sep.encode()) != 1 or sep.isalnum() or sep in '"\r\n\0'):
            raise ValueError(
                f"{option('sep')} must be one ASCII mark, 'tab' or 'space'; got {self.sep!r}."
            )
        object.__setattr__(self, "sep", sep)
        object.__setattr__(self, "skip_rows", _as_tuple(self.skip_rows))
        object.__setattr__(self, "missing", tuple(map(str, _as_tuple(self.missing))))
        object.__setattr__(self, "text", tuple(map(str, _as_tuple(self.text))))

    @property
    def missing_numbers(self) -> list[float]:
        """Those of `missing` that are numbers, which match however they are spelled."""
        parsed = (parse_number(text, self.decimal or ".") for text in self.missing)
        return [float(number[0]) for number in parsed if number]


def option(name: str) -> str:
    """An option as messages name it, for Python and the command line at once."""
    return f"{name} (--{name.replace('_', '-')})"


def _as_tuple(values: Any) -> tuple[Any, ...]:
    if values is None:
        return ()
    is_one = isinstance(values, str) or not isinstance(values, Iterable)
    return (values,) if is_one else tuple(values)
