"""How alike the chosen columns are to each other and to the rest."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import connected_components

from featsift.methods.association import NEAR_COPY, association
from featsift.runtime.arrays import Floats, Ints
from featsift.table.sample import spread_rows
from featsift.table.table import Table

RELATED = 0.5
MOST_COMPARED = 25_000
_MOST_ALL_PAIRS, _JUDGED_ROWS = 500, 2_000
_ENOUGH_COVER = 0.8


@dataclass(frozen=True)
class Likeness:
    """`values[i, j]` is the association of `pool[i]` and `pool[j]`. The chosen columns lead `pool`.

    There is a row for each chosen column, and in a narrow table for every column.
    """

    pool: Ints
    values: Floats
    n_chosen: int

    @classmethod
    def of(cls, table: Table, chosen: Ints, others: Ints) -> Likeness:
        pool = np.concatenate([chosen, np.setdiff1d(others, chosen)])
        n_rows = len(pool) if len(pool) <= _MOST_ALL_PAIRS else len(chosen)
        table = table.take_columns(pool)
        return cls(pool, association(table, np.arange(n_rows)) * _cover(table, n_rows), len(chosen))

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


def _cover(table: Table, count: int) -> Floats:
    """For the first `count` columns against all, below 1 where one is only part of another.

    Association sees the rows that both have, and is 1 for text that merges another's levels.
    """
    levels = table.n_levels
    fewer, more = np.minimum.outer(levels[:count], levels), np.maximum.outer(levels[:count], levels)
    shares = np.where(fewer > 0, fewer / np.maximum(more, 1), 1.0)
    if table.has_missing and not table.is_sparse:
        some = table.take_rows(spread_rows(table.n_rows, min(table.n_rows, _JUDGED_ROWS)))
        present = np.concatenate(some.map_columns(lambda _a, _b, block: block == block), dtype="f4")
        sizes = np.maximum(present.sum(axis=1), 1)
        shares *= present[:count] @ present.T / np.maximum.outer(sizes[:count], sizes)
    return np.asarray(np.sqrt(np.minimum(shares / _ENOUGH_COVER, 1)))
