"""How alike the chosen columns are to each other and to the rest."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import connected_components

from featsift.methods.association import NEAR_COPY, association
from featsift.runtime.arrays import Floats, Ints
from featsift.table.table import Table

RELATED = 0.5
MOST_COMPARED = 25_000
_MOST_ALL_PAIRS = 500


@dataclass(frozen=True)
class Likeness:
    """`values[i, j]` is the association of `pool[i]` and `pool[j]`. The chosen columns lead `pool`.

    There is a row for each chosen column, and in a narrow table for every column.
    """

    pool: Ints
    values: Floats
    n_chosen: int

    @classmethod
    def of(cls, table: Table, chosen: Ints, others: Ints) -> "Likeness":
        pool = np.concatenate([chosen, np.setdiff1d(others, chosen)])
        n_rows = len(pool) if len(pool) <= _MOST_ALL_PAIRS else len(chosen)
        return cls(pool, association(table.take_columns(pool), np.arange(n_rows)), len(chosen))

    @property
    def among_chosen(self) -> Floats:
        return self.values[: self.n_chosen, : self.n_chosen]

    def closest(self, place: int, count: int, least: float) -> list[tuple[int, float]]:
        """The unchosen columns most like the chosen one at `place`, with their association."""
        values, others = self.values[place, self.n_chosen :], self.pool[self.n_chosen :]
        best = np.argsort(-values, kind="stable")[:count]
        return [(int(others[j]), float(values[j])) for j in best if values[j] >= least]

    def near_copies(self) -> list[Ints]:
        """Groups of columns that are all but the same."""
        n_rows = len(self.values)
        is_near = self.values >= NEAR_COPY
        n_groups, group_of = connected_components(is_near[:, :n_rows], directed=False)
        groups = (self.pool[is_near[group_of == group].any(axis=0)] for group in range(n_groups))
        return [group for group in groups if len(group) > 1]
