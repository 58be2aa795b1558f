"""One method on one split of one data set, under either protocol."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from featsift.evaluation.folds import Fold, make_folds
from featsift.evaluation.judge import Judge
from featsift.evaluation.procedure import EACH, Procedure, Setting
from featsift.methods.base import Selector
from featsift.table.table import Table

SplitScores = dict[str, Any]  # The `seconds` spent ranking, and rows of test `scores`, one per k.


@dataclass(frozen=True)
class TunedMethod:
    """`settings` are the parameters to try. If `is_honest`, the training rows choose among them."""

    selector: Selector
    settings: list[dict[str, Any]]
    is_honest: bool


@dataclass(frozen=True)
class Contest:
    """What all the methods share on a data set."""

    table: Table
    judge: Judge
    ks: list[int]
    seed: int

    def splits(self, count: int) -> list[Fold]:
        """Independent random 80/20 splits, stratified, that keep each group together."""
        rng = np.random.default_rng(self.seed)
        deals = (make_folds(self.table.rows, 5, int(rng.integers(2**31))) for _ in range(count))
        return [folds[rng.integers(len(folds))] for folds in deals]


def score_split(contest: Contest, task: tuple[TunedMethod, Fold]) -> SplitScores:
    """One row of scores; or, if the test rows are to choose, a row per setting."""
    (method, fold), table = task, contest.table
    settings = [Setting(params, contest.judge) for params in method.settings]
    procedure = Procedure(method.selector, settings, np.array(contest.ks), EACH, contest.seed)
    if method.is_honest:
        trial = procedure.trial(table, fold)
        return {"seconds": trial.seconds, "scores": [[each.score for each in trial.outcomes]]}
    start = time.perf_counter()
    rankings = procedure.rank_folds(table, [fold])
    seconds = time.perf_counter() - start
    curves = procedure.validate(table, [fold], rankings).curves
    return {"seconds": seconds, "scores": [curve.scores[:, 0].tolist() for curve in curves]}
