"""The one rule for wild values.

A column's inner range leaves out a share of its values at each end, at least one each. A value
that lies over `reach` inner ranges outside it is wild, and counts as the range's nearer end. A
column whose inner range is zero has none. `scaling` applies the rule at `WILD` in compiled form.
"""

from typing import NamedTuple

import numpy as np

from featsift.runtime.arrays import Floats

_JUDGED_ROWS = 2_000


class Strictness(NamedTuple):
    """One value in `one_in` is left out at each end."""

    one_in: int
    reach: float


WILD = Strictness(100, 20)  # For the textbook methods: slips, such as a mistyped value.
TAILS = Strictness(10, 8)  # For distances and models: also heavy tails, and -999 for a gap.


class Fences(NamedTuple):
    """The ends of each column's inner range."""

    low: Floats
    high: Floats
    reach: float

    @classmethod
    def of(cls, values: Floats, strictness: Strictness) -> Fences:
        """`values` has a row per column. A tall table is judged by evenly spaced rows."""
        ordered = np.sort(values[:, :: -(-values.shape[1] // _JUDGED_ROWS)], axis=1)
        last = (ordered == ordered).sum(axis=1) - 1
        n_outer = np.minimum(np.maximum((last + 1) // strictness.one_in, 1), last.clip(0))
        each = np.arange(len(values))
        low, high = ordered[each, n_outer], ordered[each, last - n_outer]
        if (flat := np.flatnonzero(low == high)).size:  # New rows may still lie far from all these.
            low[flat], high[flat] = np.fmin.reduce(values[flat], 1), np.fmax.reduce(values[flat], 1)
        return cls(low, high, strictness.reach)

    def tame(self, values: Floats) -> Floats:
        """Move the wild values, in place. `values` has a row per column."""
        fenced = np.flatnonzero(self.high > self.low)
        low, high, cells = self.low[fenced, None], self.high[fenced, None], values[fenced]
        with np.errstate(over="ignore"):
            np.copyto(cells, low, where=cells < low - self.reach * (high - low))
            np.copyto(cells, high, where=cells > high + self.reach * (high - low))
        values[fenced] = cells
        return values
