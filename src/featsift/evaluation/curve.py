"""Score against k, with the ranking redone in each fold, and the rules that choose k."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd

from featsift.evaluation.folds import Fold
from featsift.evaluation.judge import Judge, score_fold
from featsift.runtime.arrays import Floats, Ints
from featsift.runtime.tasks import run_tasks
from featsift.table.table import Table

RULES = ("1se", "best")
Subsets: TypeAlias = Callable[[int], Ints]  # The columns that one fold's ranking gives for a k.
_LOOK_AHEAD = 10


@dataclass(frozen=True)
class Curve:
    """`scores[i, fold]` is for the top `ks[i]` columns."""

    ks: Ints
    scores: Floats

    @property
    def means(self) -> Floats:
        return np.asarray(self._scored().mean(axis=1))

    def choose(self, rule: str) -> int:
        """The position in `ks` of the best mean, or of the first within a standard error of it.

        The error is that of the per-fold differences from the best, which is far smaller than
        the folds' own spread.
        """
        scores, means = self._scored(), self.means
        best = int(np.argmax(means >= means.max() - 1e-12))
        if rule == "best" or scores.shape[1] < 2:
            return best
        errors = (scores - scores[best]).std(axis=1, ddof=1) / np.sqrt(scores.shape[1])
        return int(np.argmax(means + errors >= means[best] - 1e-12))

    def frame(self) -> pd.DataFrame:
        """`k`, the mean `score`, and the `sd` of the folds' scores."""
        return pd.DataFrame({"k": self.ks, "score": self.means, "sd": self._scored().std(axis=1)})

    def _scored(self) -> Floats:
        scores = self.scores[:, np.isfinite(self.scores).all(axis=0)]
        if not scores.size:
            raise ValueError("No fold could be scored: check scoring, and use larger test folds.")
        return scores


def full_curve(
    table: Table, folds: Sequence[Fold], subsets: Sequence[Subsets], judge: Judge, ks: Ints
) -> Curve:
    tasks = [(fold, [of(k) for k in ks.tolist()]) for fold, of in zip(folds, subsets, strict=True)]
    return Curve(ks, np.array(run_tasks(score_fold, (table, judge), tasks, "Scoring each k")).T)


def coarse_curve(
    table: Table,
    folds: Sequence[Fold],
    subsets: Sequence[Subsets],
    judge: Judge,
    least: int,
    most: int,
) -> Curve:
    """A curve on ever wider steps of k, which ends once it is well past its peak.

    The step below the choice is then halved, twice.
    """
    ks = coarse_sizes(least, most)
    curve, reach = Curve(ks[:0], np.empty((0, len(folds)))), least + _LOOK_AHEAD
    while len(curve.ks) < len(ks) and (not len(curve.ks) or curve.ks[-1] < reach):
        stop = int(ks.searchsorted(reach)) + 1
        more = full_curve(table, folds, subsets, judge, ks[len(curve.ks) : stop])
        curve = Curve(ks[:stop], np.vstack([curve.scores, more.scores]))
        peak = int(curve.ks[curve.choose("best")])
        reach = max(2 * peak, peak + _LOOK_AHEAD)
    for _ in range(2):
        choice = curve.choose("1se")
        between = (curve.ks[max(choice - 1, 0)] + curve.ks[choice]) // 2
        if between not in curve.ks:
            scores = full_curve(table, folds, subsets, judge, np.array([between])).scores
            curve = Curve(
                np.insert(curve.ks, choice, between), np.insert(curve.scores, choice, scores[0], 0)
            )
    return curve


def coarse_sizes(least: int, most: int) -> Ints:
    """From `least`: 1, 2, ... 6, 8, 10, 12, 15, 20, 25, 30, 40, 50, 60, 80, 100, 120, ..."""
    steps = np.outer(10 ** np.arange(8), [10, 12, 15, 20, 25, 30, 40, 50, 60, 80]).ravel()
    sizes = least - 1 + np.concatenate([[1, 2, 3, 4, 5, 6, 8], steps])
    return np.append(sizes[sizes < most], most)
