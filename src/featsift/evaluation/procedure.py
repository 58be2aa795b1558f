"""The one procedure: rank in each fold, score the sizes, choose, and test on other rows.

`SelectCV` validates and picks. `select` and `compare` run that as a trial in each outer fold.
"""

import time
from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice, zip_longest
from typing import Any, NamedTuple

import numpy as np

from featsift.evaluation.curve import TOLERANCE, Curve, coarse_sizes
from featsift.evaluation.folds import Fold, TooLittleDataError, make_folds
from featsift.evaluation.judge import Judge, Outcome
from featsift.evaluation.sweep import Sweep, as_curve, sweep
from featsift.methods.base import Selector
from featsift.runtime.arrays import Ints
from featsift.runtime.options import check_count
from featsift.runtime.tasks import beside, run_tasks
from featsift.table.table import Table

N_FOLDS, DEFAULT_MAX_K = 5, 50
LARGEST, EACH = "largest", "each"  # Rules that leave k alone: the last size, and every size.
_INNER_FOLDS = 3
_TABLE_SIZES, _N_PARTNERS = (250, 2_500), (4, 2, 1)  # The other folds that test a fold's choices.


class Setting(NamedTuple):
    """Parameters for the selector, and the judge of what it then chooses."""

    params: dict[str, Any]
    judge: Judge


class Validation(NamedTuple):
    """Per fold, a fitted selector for each setting; and each setting's curve."""

    rankings: list[list[Selector]]
    curves: list[Curve]


class Pick(NamedTuple):
    """The `columns` that one `setting`'s `ranking` gives for the size `k`, which counts blocks."""

    setting: int
    ranking: Selector
    columns: Ints
    k: int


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

    A coarse curve skips sizes, and calibrates the model as it goes. Where other rows were ranked
    than those that are scored, `ranked` has the selectors, which then serve every fold.
    """

    selector: Selector
    settings: Sequence[Setting]
    sizes: Ints
    rule: str
    seed: int
    is_coarse: bool = False
    tolerance: float = TOLERANCE
    ranked: list[Selector] | None = None

    @property
    def judge(self) -> Judge:
        return self.settings[0].judge

    @property
    def tunes_k(self) -> bool:
        return self.rule not in (LARGEST, EACH)

    def ranked_on(self, rest: Table | None) -> Procedure:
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
        known: Sequence[list[Selector] | None] = rankings or [None] * len(folds)
        tasks = [(train, [test], own) for (train, test), own in zip(folds, known, strict=True)]
        tried = run_tasks(_sweep, (self, table), tasks, "Scoring each k")
        return self._validation(table, [own for own, _ in tried], [each for _, (each,) in tried])

    @property
    def ks(self) -> Ints:
        return coarse_sizes(self.sizes[0], self.sizes[-1]) if self.is_coarse else self.sizes

    def _validation(
        self, table: Table, rankings: list[list[Selector]], sweeps: Sequence[Sequence[Sweep]]
    ) -> Validation:
        """`sweeps` has one per setting for each fold."""
        pairs = zip(self.settings, zip(*sweeps, strict=True), strict=True)
        curves = [as_curve(table, setting.judge, self.ks, own) for setting, own in pairs]
        return Validation(rankings, curves)

    def pick(self, curves: Sequence[Curve], source: Table | list[Selector]) -> list[Pick]:
        """As the curves advise: one pick, or under EACH one per size.

        The `source` is a table to rank, or its ranking under each setting.
        """
        if self.rule == EACH:
            means: Any = [curve.means for curve in curves] or [np.zeros(len(self.sizes))]
            choices = list(zip(np.argmax(means, axis=0).tolist(), self.sizes.tolist(), strict=True))
        else:
            best = int(np.argmax([float(curve.means.max()) for curve in curves] or [0]))
            k = self.sizes[-1]
            if self.tunes_k and curves:
                k = curves[best].ks[curves[best].choose(self.rule, self.tolerance)]
            choices = [(best, int(k))]
        needed = sorted({setting for setting, _ in choices})
        fits = (
            [source[i] for i in needed] if isinstance(source, list) else self.rank(source, needed)
        )
        rankings = dict(zip(needed, fits, strict=True))
        return [
            Pick(i, rankings[i], rankings[i].subset(k), min(k, rankings[i].k_)) for i, k in choices
        ]

    def judge_for(self, pick: Pick, curves: Sequence[Curve]) -> Judge:
        """The pick's judge, with its model calibrated as the curve found at that size."""
        judge = self.settings[pick.setting].judge
        if not curves or (slopes := curves[pick.setting].slopes) is None:
            return judge
        slope = float(np.interp(pick.k, curves[pick.setting].ks, slopes))
        return replace(judge, model=judge.model.with_slope(slope))

    def final_pick(self, whole: Table, curves: Sequence[Curve]) -> Pick:
        return replace(self, ranked=None).pick(curves, whole)[0]

    def trial(
        self,
        table: Table,
        fold: Fold,
        inner: Validation | None = None,
        rankings: list[Selector] | None = None,
    ) -> Trial:
        """Make every choice on the fold's training rows, and score it on the test rows."""
        start, training = time.perf_counter(), cache(lambda: table.take_rows(fold[0]))
        has_choice = self.tunes_k or len(self.settings) > 1
        if inner is None and has_choice and (folds := self._inner_folds(training())):
            inner = self.validate(training(), folds)
        curves = inner.curves if inner else []
        picks = self.pick(curves, rankings or training())
        seconds = time.perf_counter() - start
        outcomes = self.judge_for(picks[0], curves).outcomes(
            table, fold, [p.columns for p in picks]
        )
        return Trial(picks, outcomes, inner, seconds)

    def _inner_folds(self, training: Table) -> list[Fold]:
        # The earliest training rows may hold a single time, and then only groups can be kept apart.
        for rows in (training.rows, replace(training.rows, times=None)):
            try:
                return make_folds(rows, _INNER_FOLDS, self.seed)
            except TooLittleDataError:
                continue
        return []

    def validate_inside(self, table: Table, folds: Sequence[Fold]) -> list[Validation | None]:
        """For each fold, a validation within its training rows, which the other folds cut.

        The rows outside two folds are ranked and fitted once. Each of the two is then tested for
        the other's sake, so a fold's own test rows reach none of its choices.
        """
        shared: dict[bytes, tuple[Ints, list[Ints], list[int]]] = {}
        for i in range(len(folds)):
            for train, test in _cut_by_others(table, folds, i):
                _, tests, users = shared.setdefault(train.tobytes(), (train, [], []))
                tests.append(test)
                users.append(i)
        tasks = [(train, tests, None) for train, tests, _ in shared.values()]
        tried = run_tasks(_sweep, (self, table), tasks, "Choosing k in each fold")
        sweeps: list[list[Sequence[Sweep]]] = [[] for _ in folds]
        rankings: list[list[list[Selector]]] = [[] for _ in folds]
        for (_, _, users), (ranked, found) in zip(shared.values(), tried, strict=True):
            rankings[users[0]].append(ranked)
            for i, each in zip(users, found, strict=True):
                sweeps[i].append(each)
        pairs = zip(rankings, sweeps, strict=True)
        return [self._validation(table, ranked, own) if own else None for ranked, own in pairs]


def _cut_by_others(table: Table, folds: Sequence[Fold], i: int) -> list[Fold]:
    """Inner folds of fold `i`. Neighbours pair off, so that most training sets serve twice."""
    own, step = folds[i][0], 1 if i % 2 == 0 else -1
    others = dict.fromkeys((i + reach * step) % len(folds) for reach in (1, -1, 2, -2))
    cuts = (
        tuple(own[np.isin(own, side, kind="table")] for side in folds[j]) for j in others if j != i
    )
    sound = (
        (train, test)
        for train, test in cuts
        if 3 * len(train) > len(own)
        and table.y.take(train).varies()
        and table.y.take(test).varies()
    )
    # A rare class is what makes a table small.
    size = 5 * (table.n_rows - np.bincount(table.y.strata()).max())
    return list(islice(sound, _N_PARTNERS[bisect(_TABLE_SIZES, min(size, table.n_rows))]))


def run_trials(
    procedure: Procedure, table: Table, folds: Sequence[Fold]
) -> tuple[list[Trial], list[Curve]]:
    """A trial per fold, and the curves for a pick from all the rows, to which these folds are what
    inner folds are to a training set."""
    outer, inner = beside(
        lambda: procedure.validate(table, folds),
        lambda: procedure.validate_inside(table, folds if procedure.tunes_k else []),
    )
    tasks = list(zip_longest(folds, inner, outer.rankings))
    return run_tasks(_try_fold, (procedure, table), tasks, "Testing on held-out rows"), outer.curves


def _try_fold(
    shared: tuple[Procedure, Table], task: tuple[Fold, Validation | None, list[Selector]]
) -> Trial:
    return shared[0].trial(shared[1], *task)


def _sweep(
    shared: tuple[Procedure, Table], task: tuple[Ints, Sequence[Ints], list[Selector] | None]
) -> tuple[list[Selector], list[Sequence[Sweep]]]:
    """The training rows' ranking per setting; and per set of test rows, a sweep per setting."""
    (procedure, table), (train, tests, rankings) = shared, task
    rankings = rankings or procedure.rank(table.take_rows(train))
    manner = procedure.is_coarse, procedure.rule == "tolerance"
    found = []
    for setting, ranking in zip(procedure.settings, rankings, strict=True):
        subsets = [ranking.subset(k) for k in procedure.ks.tolist()]
        found.append(sweep(table, setting.judge, train, tests, subsets, *manner))
    return rankings, list(zip(*found, strict=True))


def _rank_fold(shared: tuple[Procedure, Table], fold: Fold) -> list[Selector]:
    return shared[0].rank(shared[1].take_rows(fold[0]))


def size_limits(selector: Selector, table: Table, max_k: int | str | None) -> tuple[int, int]:
    """The least and the greatest k to try. Kept columns set the least."""
    check_count("max_k (--max-k)", max_k, also=["all", None])
    roles = selector.roles(table)
    least = max(1, len(roles.kept))
    if max_k is None:
        return least, min(roles.n_units, max(DEFAULT_MAX_K, least + 10))
    most = roles.n_units if isinstance(max_k, str) else min(max_k, roles.n_units)
    if most < least:
        raise ValueError(f"keep names {least} columns, which is more than max_k={max_k}.")
    return least, most
