"""The public selectors that score columns by near rows."""

from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Self

import numpy as np
import pandas as pd

from featsift.methods.abilities import Abilities
from featsift.methods.base import ClippingSelector
from featsift.methods.neighbors.graph import graph_scatter
from featsift.methods.neighbors.relief import relief_scores
from featsift.methods.neighbors.trace import Scatter, target_scatter
from featsift.methods.neighbors.unseen import estimate_unseen
from featsift.methods.ranking import Ranking, best_first
from featsift.methods.unweighted import UnweightedSelector
from featsift.runtime.arrays import Floats, Ints
from featsift.runtime.options import check_choice, check_count
from featsift.runtime.seeds import Seed, as_seed
from featsift.table.table import Table


@dataclass(eq=False, repr=False)
class _NeighborSelector(UnweightedSelector, ClippingSelector):
    """A row's copies would be its nearest neighbours, so these methods take no weights."""


@dataclass(eq=False, repr=False)
class ReliefF(_NeighborSelector):
    """Favour columns that differ between near rows of different classes, and not within a class.

    It sees interactions, but not redundancy. For regression it is RReliefF.

    Parameters
    ----------
    n_neighbors : how many nearest rows to take from each class.
    n_samples : score from this many random rows, whose neighbours still come from all rows.
        None uses every row, in time that grows with the square of their number.
    clip : whether to tame wild values before taking a column's range.
    random_state : the seed for `n_samples`.
    """

    _: KW_ONLY
    n_neighbors: int = 10
    n_samples: int | None = None
    random_state: Seed = 0

    @property
    def abilities(self) -> Abilities:
        return Abilities(sees_interactions=True)

    def _check_options(self) -> None:
        check_count("n_neighbors", self.n_neighbors)
        check_count("n_samples", self.n_samples, also=[None])

    def _rank(self, table: Table, k: int | None, keep: Ints) -> Ranking:
        seed, sample = as_seed(self.random_state), None
        if self.n_samples is not None and self.n_samples < table.n_rows:
            sample = np.random.default_rng(seed).choice(table.n_rows, self.n_samples, replace=False)
        return _by_relief(table, k, int(self.n_neighbors), bool(self.clip), sample)


@dataclass(eq=False, repr=False)
class MultiSURF(_NeighborSelector):
    """ReliefF over all rows nearer than the mean of a row's distances, less half their sd.

    Parameters
    ----------
    clip : whether to tame wild values before taking a column's range.
    """

    @property
    def abilities(self) -> Abilities:
        return Abilities(sees_interactions=True)

    def _rank(self, table: Table, k: int | None, keep: Ints) -> Ranking:
        return _by_relief(table, k, None, bool(self.clip))


@dataclass(eq=False, repr=False)
class LaplacianScore(_NeighborSelector):
    """Favour columns that change little between joined rows. `scores_` is 1 - the score.

    Parameters
    ----------
    graph : "knn" joins each row to its nearest and ignores the target. "class" joins the rows of
        a class, which gives the F-test's order; for regression `scores_` is then R squared.
    n_neighbors : how many nearest rows "knn" joins a row to.
    clip : whether to tame wild values before taking a column's sd.
    """

    _: KW_ONLY
    graph: str = "knn"
    n_neighbors: int = 5

    @property
    def abilities(self) -> Abilities:
        return Abilities(target="required" if self.graph == "class" else "ignored", uses_basis=True)

    def _check_options(self) -> None:
        check_choice("graph", self.graph, ("knn", "class"))
        check_count("n_neighbors", self.n_neighbors)

    def _rank(self, table: Table, k: int | None, keep: Ints) -> Ranking:
        if self.graph == "class":
            scatter, f = target_scatter(table, bool(self.clip))
            return Ranking(best_first(f, k), scatter.between)
        total, along_edges = graph_scatter(table, int(self.n_neighbors), bool(self.clip))
        scores = 1 - np.divide(along_edges, total, out=np.ones(len(total)), where=total > 0)
        return _by_score(scores, k)


@dataclass(eq=False, repr=False)
class TraceRatio(_NeighborSelector):
    """The set of columns with the greatest ratio of between-class to within-class scatter.

    Without a target, the ratio is of total scatter to scatter between near rows.

    Parameters
    ----------
    standardize : whether each column has variance 1. With a target, that gives the F-test's order.
    n_neighbors : how many nearest rows count as near, without a target.
    clip : whether to tame wild values before taking a column's sd.

    Attributes
    ----------
    ratio_ : the ratio of the chosen set. `scores_` is between - ratio_ * within.
    """

    _: KW_ONLY
    standardize: bool = True
    n_neighbors: int = 5

    @property
    def abilities(self) -> Abilities:
        return Abilities(target="optional", uses_basis=True, stays_sparse=True)

    def _check_options(self) -> None:
        check_count("n_neighbors", self.n_neighbors)

    def _fit_table(self, table: Table) -> Self:
        self.ratio_ = 0.0
        return super()._fit_table(table)

    def _rank(self, table: Table, k: int | None, keep: Ints) -> Ranking:
        assert k is not None
        clip, f = bool(self.clip), None
        if table.rows.target is None:
            scatter = Scatter.of_graph(*graph_scatter(table, int(self.n_neighbors), clip))
        else:
            scatter, f = target_scatter(table, clip)
        if not self.standardize:
            scatter, f = scatter.in_own_units(table, clip), None

        if f is None:
            chosen = scatter.best_set(k, keep)
            ranking = replace(scatter.ranking(chosen), resize=partial(scatter.best_order, keep))
        else:  # between + within is constant, so the best columns make the best set.
            chosen = pd.unique(np.concatenate([keep, best_first(f, k)]))[:k]
            ranking = replace(scatter.ranking(chosen), order=chosen)
        self.ratio_ = scatter.ratio(chosen)
        return ranking


def _by_relief(
    table: Table, k: int | None, n_neighbors: int | None, clip: bool, sample: Ints | None = None
) -> Ranking:
    scores, is_unseen = relief_scores(table, n_neighbors, clip, sample)
    if not is_unseen.any():
        return _by_score(scores, k)
    estimates = estimate_unseen(table, scores, is_unseen, clip)
    return Ranking(_by_score(estimates, k).order, scores, {"ranked_by": estimates})


def _by_score(scores: Floats, k: int | None) -> Ranking:
    # These scores are differences, so their rounding errors do not shrink near zero. The shift
    # makes ties a matter of decimal places.
    return Ranking(best_first(2 + scores, k), scores)
