"""The procedure of ranking and choosing k, and the outer loop that scores it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.base import clone

from featsift.methods.base import Selector
from featsift.runtime.arrays import Ints
from featsift.runtime.tasks import run_tasks
from featsift.table.table import Table
from featsift.validation.curve import Curve, coarse_curve
from featsift.validation.folds import Design, Fold, TooLittleDataError, thinned
from featsift.validation.judge import Judge, Outcome

N_FOLDS = 5
_SHUFFLES = 8
_LARGE_ROWS, _LARGE_INNER_FOLDS = 2_000, 3


@dataclass(frozen=True)
class Procedure:
    """`selector` ranks up to `most` columns. If `tunes_k`, a curve from `least` up chooses k."""

    selector: Selector
    judge: Judge
    least: int
    most: int
    n_candidates: int
    tunes_k: bool
    seed: int

    def rank(self, table: Table) -> Selector:
        ranked: Selector = clone(self.selector).fit(table)
        return ranked

    def curve(self, table: Table, folds: Sequence[Fold], rankings: Sequence[Selector]) -> Curve:
        most = min(self.most, *(len(ranking.order_) for ranking in rankings))
        folds = [thinned(fold, table.y) for fold in folds]
        tops = [ranking.top for ranking in rankings]
        return coarse_curve(table, folds, tops, self.judge, min(self.least, most), most)

    def chosen(self, ranking: Selector, curve: Curve | None) -> Ints:
        if self.tunes_k and curve is not None:
            return ranking.top(int(curve.ks[curve.choose("1se")]))
        return ranking.top(min(self.most, len(ranking.order_)))


@dataclass(frozen=True)
class Trial:
    """The whole procedure on one outer fold. `inner_orders` are its inner folds' rankings."""

    ranking: Selector
    chosen: Ints
    outcome: Outcome
    inner_orders: list[Ints]


def run_trials(
    table: Table, design: Design, procedure: Procedure, folds: Sequence[Fold]
) -> list[Trial]:
    return run_tasks(_try_fold, (table, design, procedure), folds, "Testing on held-out rows")


def _try_fold(shared: tuple[Table, Design, Procedure], fold: Fold) -> Trial:
    table, design, procedure = shared
    training = table.take_rows(fold[0])
    ranking, curve, inner_rankings = procedure.rank(training), None, []
    if procedure.tunes_k and (inner := _inner_folds(training, design.take(fold[0]), procedure)):
        inner_rankings = [procedure.rank(training.take_rows(rows)) for rows, _ in inner]
        curve = procedure.curve(training, inner, inner_rankings)
    chosen = procedure.chosen(ranking, curve)
    (outcome,) = replace(procedure.judge, n_shuffles=_SHUFFLES).outcomes(
        table, fold, [np.sort(chosen)]
    )
    return Trial(ranking, chosen, outcome, [each.order_ for each in inner_rankings])


def _inner_folds(training: Table, design: Design, procedure: Procedure) -> list[Fold]:
    n_splits = N_FOLDS if training.n_rows < _LARGE_ROWS else _LARGE_INNER_FOLDS
    # The earliest training rows may hold a single time, and then only groups can be kept apart.
    for rules in (design, Design(design.groups)):
        try:
            return rules.folds(training.y, n_splits, procedure.seed)
        except TooLittleDataError:
            continue
    return []
