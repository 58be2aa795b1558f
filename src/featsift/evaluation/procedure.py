"""The one procedure: rank in each fold, score the sizes, choose, and test on other rows.

`SelectCV` validates and picks. `select` and `compare` run that as a trial in each outer fold.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from featsift.evaluation.curve import Curve, coarse_curve, full_curve
from featsift.evaluation.folds import Fold, TooLittleDataError, make_folds, thinned
from featsift.evaluation.judge import Judge, Outcome
from featsift.methods.base import Selector
from featsift.runtime.arrays import Ints
from featsift.runtime.options import check_count
from featsift.runtime.tasks import run_tasks
from featsift.table.table import Table

N_FOLDS, DEFAULT_MAX_K = 5, 50
LARGEST, EACH = "largest", "each"  # Rules that leave k alone: the last size, and every size.
_LARGE_ROWS, _FEWER_FOLDS = 2_000, 3


class Setting(NamedTuple):
    """Parameters for the selector, and the judge of what it then chooses."""

    params: dict[str, Any]
    judge: Judge


class Validation(NamedTuple):
    """Per fold, a fitted selector for each setting; and each setting's curve."""

    rankings: list[list[Selector]]
    curves: list[Curve]


class Pick(NamedTuple):
    """The `columns` that one `setting`'s `ranking` gives for the chosen size."""

    setting: int
    ranking: Selector
    columns: Ints


@dataclass(frozen=True)
class Trial:
    """The procedure on one outer fold: its `picks` with their `outcomes`, and what chose them."""

    picks: list[Pick]
    outcomes: list[Outcome]
    inner: Validation | None
    seconds: float  # To rank and to choose.


@dataclass(frozen=True)
class Procedure:
    """`rule` chooses among `sizes`, and the best curve among `settings`.

    A coarse curve skips sizes, and sees a thinned and tamed table. Where other rows were ranked
    than those that are scored, `ranked` has the selectors, which then serve every fold.
    """

    selector: Selector
    settings: Sequence[Setting]
    sizes: Ints
    rule: str
    seed: int
    is_coarse: bool = False
    ranked: list[Selector] | None = None

    @property
    def judge(self) -> Judge:
        return self.settings[0].judge

    @property
    def tunes_k(self) -> bool:
        return self.rule not in (LARGEST, EACH)

    def ranked_on(self, rest: Table | None) -> "Procedure":
        return self if rest is None else replace(self, ranked=self.rank(rest))

    def rank(self, table: Table, settings: Sequence[int] | None = None) -> list[Selector]:
        """A fitted selector for each setting, or for those at these positions."""
        wanted = range(len(self.settings)) if settings is None else settings
        if self.ranked is not None:
            return [self.ranked[i] for i in wanted]
        if getattr(self.selector, "clip", True):
            table = table.with_rows(target=table.y.tamed())
        params = [self.settings[i].params for i in wanted]
        distinct = [each for i, each in enumerate(params) if each not in params[:i]]
        fits = list(self.selector.fit_each(table, distinct))
        return [fits[distinct.index(each)] for each in params]

    def rank_folds(self, table: Table, folds: Sequence[Fold]) -> list[list[Selector]]:
        return run_tasks(_rank_fold, (self, table), folds, "Ranking in each fold")

    def validate(
        self, table: Table, folds: Sequence[Fold], rankings: list[list[Selector]] | None = None
    ) -> Validation:
        """Score each size under each setting, from the `rankings` of the folds' training rows."""
        rankings = self.rank_folds(table, folds) if rankings is None else rankings
        if self.is_coarse:
            folds = [thinned(fold, table.y) for fold in folds]
            table = table.with_rows(target=table.y.tamed())
        curves = []
        for setting, own in zip(self.settings, zip(*rankings, strict=True), strict=True):
            subsets = [ranking.subset for ranking in own]
            if self.is_coarse:
                most = max(1, min(self.sizes[-1], *(len(ranking.order_) for ranking in own)))
                least = min(self.sizes[0], most)
                curves.append(coarse_curve(table, folds, subsets, setting.judge, least, most))
            else:
                curves.append(full_curve(table, folds, subsets, setting.judge, self.sizes))
        return Validation(rankings, curves)

    def pick(self, table: Table, curves: Sequence[Curve]) -> list[Pick]:
        """Rank the table as the curves advise: one pick, or under EACH one per size."""
        if self.rule == EACH:
            means = [curve.means for curve in curves] or [np.zeros(len(self.sizes))]
            choices = list(zip(np.argmax(means, axis=0).tolist(), self.sizes.tolist(), strict=True))
        else:
            best = int(np.argmax([curve.means.max() for curve in curves] or [0]))
            k = self.sizes[-1]
            if self.tunes_k and curves:
                k = curves[best].ks[curves[best].choose(self.rule)]
            choices = [(best, int(k))]
        needed = sorted({setting for setting, _ in choices})
        rankings = dict(zip(needed, self.rank(table, needed), strict=True))
        return [Pick(i, rankings[i], rankings[i].subset(k)) for i, k in choices]

    def final_pick(self, whole: Table, curves: Sequence[Curve]) -> Pick:
        return replace(self, ranked=None).pick(whole, curves)[0]

    def trial(self, table: Table, fold: Fold) -> Trial:
        """Make every choice on the fold's training rows, and score it on the test rows."""
        start, training, inner = time.perf_counter(), table.take_rows(fold[0]), None
        if (self.tunes_k or len(self.settings) > 1) and (folds := self._inner_folds(training)):
            inner = self.validate(training, folds)
        picks = self.pick(training, inner.curves if inner else [])
        seconds = time.perf_counter() - start
        judge = self.settings[picks[0].setting].judge
        outcomes = judge.outcomes(table, fold, [pick.columns for pick in picks])
        return Trial(picks, outcomes, inner, seconds)

    def _inner_folds(self, training: Table) -> list[Fold]:
        n_splits = N_FOLDS if self.tunes_k and training.n_rows < _LARGE_ROWS else _FEWER_FOLDS
        # The earliest training rows may hold a single time, and then only groups can be kept apart.
        for rows in (training.rows, replace(training.rows, times=None)):
            try:
                return make_folds(rows, n_splits, self.seed)
            except TooLittleDataError:
                continue
        return []


def run_trials(procedure: Procedure, table: Table, folds: Sequence[Fold]) -> list[Trial]:
    return run_tasks(_try_fold, (procedure, table), folds, "Testing on held-out rows")


def _try_fold(shared: tuple[Procedure, Table], fold: Fold) -> Trial:
    return shared[0].trial(shared[1], fold)


def _rank_fold(shared: tuple[Procedure, Table], fold: Fold) -> list[Selector]:
    return shared[0].rank(shared[1].take_rows(fold[0]))


def size_limits(selector: Selector, table: Table, max_k: int | str | None) -> tuple[int, int]:
    """The least and the greatest k to try. Kept columns set the least."""
    check_count("max_k (--max-k)", max_k, also=["all", None])
    least = max(1, len(table.locate(selector.keep, "keep")))
    if max_k is None:
        return least, min(table.n_columns, max(DEFAULT_MAX_K, least + 10))
    most = table.n_columns if isinstance(max_k, str) else min(max_k, table.n_columns)
    if most < least:
        raise ValueError(f"keep names {least} columns, which is more than max_k={max_k}.")
    return least, most
