"""All that is known of each row besides its candidate columns."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from featsift.runtime.arrays import Floats, Ints
from featsift.table.targets.base import Target


@dataclass(frozen=True)
class Rows:
    """Rows with one number in `groups` belong together, and `times` puts the rows in order."""

    target: Target | None = None
    groups: Ints | None = None
    times: Floats | None = None

    @property
    def y(self) -> Target:
        """The target, for code that cannot work without one."""
        if self.target is None:
            raise ValueError("This method requires y to be passed, but the target y is None.")
        return self.target

    def take(self, rows: Ints) -> "Rows":
        parts: dict[str, Any] = {name: p for name, p in vars(self).items() if p is not None}
        return replace(self, **{name: part.take(rows) for name, part in parts.items()})

    def units(self) -> Ints:
        """Per row, the number of the independent unit that it belongs to."""
        if self.groups is None:
            return np.arange(len(self.y.values))
        return np.asarray(pd.factorize(self.groups)[0])
