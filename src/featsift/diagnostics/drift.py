"""What a chosen column looked like, so that new data can be held against it."""

from dataclasses import dataclass

import numpy as np

from featsift.runtime.arrays import Floats
from featsift.table.names import listing
from featsift.table.scaling import clip_columns
from featsift.table.table import Table

_MOST_LEVELS = 10_000
_GROSS, _ENOUGH_VALUES = 5, 30


@dataclass(frozen=True)
class Profile:
    """Text has `levels`, unless they are too many. Numbers have the other figures.

    `spread` is the mean distance from the median, and `varied` the share of values not at it.
    """

    is_text: bool
    levels: list[str] | None = None
    median: float = 0.0
    spread: float = 0.0
    varied: float = 0.0

    @classmethod
    def of(cls, table: Table, column: int) -> "Profile":
        values, levels = _present(table, column), table.levels(column)
        if levels is not None:
            seen = sorted(map(str, levels[np.unique(values).astype(np.int64)]))
            return cls(True, seen if len(seen) <= _MOST_LEVELS else None)
        if not len(values):
            return cls(False)
        clip_columns(values[None])
        median = float(np.median(values))
        distances = np.abs(values - median)
        return cls(False, None, median, float(distances.mean()), float((distances > 0).mean()))

    def change(self, table: Table, column: int) -> str | None:
        """How the column differs grossly from this profile, as the end of a sentence."""
        new, n_values = Profile.of(table, column), len(_present(table, column))
        if not n_values:
            return "is empty"
        if self.is_text and not new.is_text:  # Codes such as 1, 2, 3 may be read as numbers.
            known = set(self.levels or ())
            is_known = all(f"{value:.15g}" in known for value in np.unique(_present(table, column)))
            return None if is_known else "holds numbers, and held text"
        if new.is_text and not self.is_text:
            return "holds text, and held numbers"
        if self.is_text:
            unseen = sorted({*(new.levels or ())} - {*(self.levels or ())}) if self.levels else []
            return f"has new levels: {listing(unseen)}" if unseen else None
        # The mean step off the median, unlike the spread, is not tiny for a rare flag.
        step = self.spread / self.varied if self.varied else np.inf
        reach = _GROSS * step * (1 if n_values >= _ENOUGH_VALUES else 2)
        has_moved = abs(new.median - self.median) > reach
        has_rescaled = n_values * self.varied >= _ENOUGH_VALUES and not (
            self.spread / _GROSS <= new.spread <= self.spread * _GROSS
        )
        if has_moved or has_rescaled:
            return (
                f"has changed scale: its median is {new.median:.7g} and its spread "
                f"{new.spread:.3g}, against {self.median:.7g} and {self.spread:.3g}"
            )
        return None


def _present(table: Table, column: int) -> Floats:
    values = table.columns([column])[0]
    return np.asarray(values[~np.isnan(values)])
