"""One method on one split of one data set, under either protocol."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from featsift.methods.base import Selector
from featsift.runtime.arrays import Floats
from featsift.table.table import Table
from featsift.validation.folds import Design, Fold
from featsift.validation.judge import Judge

_INNER_FOLDS = 3

Play = dict[str, Any]


@dataclass(frozen=True)
class Arena:
    """What all the methods share on a data set."""

    table: Table
    design: Design
    judge: Judge
    ks: list[int]
    seed: int

    def splits(self, count: int) -> list[Fold]:
        """Independent random 80/20 splits, stratified, that keep each group together."""
        rng = np.random.default_rng(self.seed)
        deals = (self.design.folds(self.table.y, 5, int(rng.integers(2**31))) for _ in range(count))
        return [folds[rng.integers(len(folds))] for folds in deals]


@dataclass(frozen=True)
class Entrant:
    """`settings` are the parameters to try. If `is_honest`, the training rows choose among them."""

    selector: Selector
    settings: list[dict[str, Any]]
    is_honest: bool


def play(arena: Arena, task: tuple[Entrant, Fold]) -> Play:
    """The `seconds` spent ranking, and the test `scores` per k, in a row per remaining setting."""
    entrant, fold = task
    table, settings = arena.table, entrant.settings
    start = time.perf_counter()
    training = table.take_rows(fold[0])
    if not entrant.is_honest or len(settings) == 1:
        fits = list(entrant.selector.fit_each(training, settings))
        seconds = time.perf_counter() - start
        return {"seconds": seconds, "scores": _scores(arena, table, fold, fits).tolist()}

    inner_scores = []
    for inner in arena.design.take(fold[0]).folds(training.y, _INNER_FOLDS, arena.seed):
        fits = list(entrant.selector.fit_each(training.take_rows(inner[0]), settings))
        inner_scores.append(_scores(arena, training, inner, fits))
    best, best_of_k = np.unique(np.mean(inner_scores, axis=0).argmax(axis=0), return_inverse=True)
    fits = list(entrant.selector.fit_each(training, [settings[i] for i in best]))
    seconds = time.perf_counter() - start
    scores = _scores(arena, table, fold, fits)[best_of_k, np.arange(len(arena.ks))]
    return {"seconds": seconds, "scores": [scores.tolist()]}


def _scores(arena: Arena, table: Table, fold: Fold, fits: Sequence[Selector]) -> Floats:
    rows = (arena.judge.outcomes(table, fold, [fit.top(k) for k in arena.ks]) for fit in fits)
    return np.array([[outcome.score for outcome in row] for row in rows])
