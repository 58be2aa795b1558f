"""What the score would be if the rows were tested in the order of a date column."""

from collections.abc import Hashable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from featsift.evaluation.folds import can_split, make_folds
from featsift.evaluation.judge import score_fold
from featsift.evaluation.problem import Problem
from featsift.evaluation.procedure import N_FOLDS, Procedure
from featsift.evaluation.together.drift import unlike
from featsift.runtime.arrays import Floats
from featsift.runtime.tasks import run_tasks
from featsift.table.targets.base import Target

_LEAST_DATES, _LEAST_DATED = 7, 0.9


class Forward(NamedTuple):
    name: Hashable
    score: float


def score_forward(problem: Problem, procedure: Procedure, k: int) -> Forward | None:
    """By the dates along which the target drifts most, with the top `k` ranked anew per fold."""
    dates = [
        key
        for key in problem.dates
        if np.mean(key.values == key.values) >= _LEAST_DATED
        and len(np.unique(key.values)) >= _LEAST_DATES
    ]
    if problem.table.rows.times is not None or not dates:
        return None
    target = problem.table.y.stand_in().ranked()
    key = min(dates, key=lambda each: _roughness(each.values, target))
    table = problem.table.with_rows(times=key.values)
    table = table.take_rows(np.flatnonzero(key.values == key.values))
    if not can_split(table.rows):
        return None
    folds = make_folds(table.rows, N_FOLDS, procedure.seed)
    rankings = replace(procedure, ranked=None).rank_folds(table, folds)
    tasks = [(fold, [each.subset(k)]) for fold, (each,) in zip(folds, rankings, strict=True)]
    judge = replace(procedure.judge, n_shuffles=0)
    return Forward(key.name, float(np.mean(run_tasks(score_fold, (table, judge), tasks))))


def _roughness(dates: Floats, target: Target) -> float:
    order = np.lexsort((np.random.default_rng(0).random(len(dates)), dates))
    return unlike(target, order[1:], order[:-1])
