"""The trace ratio: the set of columns with the greatest sum(between) / sum(within)."""

from dataclasses import dataclass

import numpy as np

from featsift.methods.ranking import Ranking, best_first
from featsift.methods.scatter import LEAST_RESIDUAL, explained_share, f_statistic
from featsift.runtime.arrays import Floats, Ints
from featsift.table.encoder import standardize
from featsift.table.scaling import means_and_sds, standardize_columns
from featsift.table.table import Table

_LEAST_SD = 1e-100  # Of the largest, so that no variance underflows.


@dataclass(frozen=True)
class Scatter:
    """A numerator and a positive denominator per column."""

    between: Floats
    within: Floats

    @classmethod
    def of_graph(cls, total: Floats, along_edges: Floats) -> Scatter:
        return cls(total, np.maximum(along_edges, LEAST_RESIDUAL * total + _LEAST_SD))

    def in_own_units(self, table: Table, clip: bool) -> Scatter:
        """Undo the standardising, but for one factor common to all. Text counts as sd 1."""
        if table.is_sparse:
            matrix, n_rows = table.csc(), table.n_rows
            starts = matrix.indptr.astype(np.int64)
            sds = means_and_sds(matrix.data, starts, n_rows, clip)[1]
            n_gaps = np.diff(np.searchsorted(np.flatnonzero(np.isnan(matrix.data)), starts))
            sds *= np.sqrt(1 - n_gaps / n_rows)
        else:
            found = table.map_columns(lambda _a, _b, block: standardize_columns(block, clip)[1])
            inverses = np.where(table.n_levels, 1.0, np.concatenate(found))
            sds = np.divide(1, inverses, out=np.zeros(len(inverses)), where=inverses > 0)
        variances = np.maximum(sds / sds.max(), _LEAST_SD) ** 2
        return Scatter(self.between * variances, self.within * variances)

    def ratio(self, columns: Ints) -> float:
        return float(self.between[columns].sum() / self.within[columns].sum())

    def best_set(self, k: int, keep: Ints) -> Ints:
        """The best `k` columns that include `keep`, by Dinkelbach's iteration.

        A set beats the ratio r exactly when its sum of between - r within is positive. So when
        the top k by that measure do no better than r, no set does.
        """
        free = np.delete(np.arange(len(self.between)), keep)
        between, within, count = self.between[free], self.within[free], max(0, k - len(keep))

        def top(gains: Floats) -> Ints:
            return np.concatenate([keep, free[best_first(gains, count)]])

        chosen = top(between / within)
        while True:
            rival = top(between - self.ratio(chosen) * within)
            if self.ratio(rival) <= self.ratio(chosen):
                return chosen
            chosen = rival

    def best_order(self, keep: Ints, k: int) -> Ints:
        return self.ranking(self.best_set(k, keep)).order

    def ranking(self, chosen: Ints) -> Ranking:
        """The chosen columns, in the order of what they add to the ratio."""
        scores, chosen = self.between - self.ratio(chosen) * self.within, np.sort(chosen)
        details = {"between": self.between, "within": self.within}
        return Ranking(chosen[best_first(scores[chosen])], scores, details)


def target_scatter(table: Table, clip: bool) -> tuple[Scatter, Floats]:
    """The shares of each column's variance that the target does and does not explain, and its F.

    A text column gets the shares of a numeric column with the same F, so that many levels give it
    no advantage. A sparse table stays sparse.
    """
    columns, target = standardize(table, clip), table.y
    sizes = table.n_rows, target.dimensions
    f = f_statistic(explained_share(columns, target), columns.dimensions, *sizes)
    odds = f / f_statistic(np.array([0.5]), np.ones(1, np.int64), *sizes)
    return Scatter(odds / (1 + odds), 1 / (1 + odds)), f
