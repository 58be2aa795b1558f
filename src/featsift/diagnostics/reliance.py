"""Whether a few columns do nearly all the work, and what each of them does."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from featsift.evaluation.curve import Curve
from featsift.evaluation.folds import Fold, thinned
from featsift.evaluation.judge import Judge, score_fold
from featsift.runtime.arrays import Ints
from featsift.runtime.tasks import run_tasks
from featsift.table.table import Table

_FEW, _NEARLY_ALL, _MANY_TIMES, _MOST_FOLDS = 5, 0.9, 3, 2


def count_leaders(curve: Curve, k: int, chance: float, n_candidates: int) -> int:
    """How many of the top columns earn nearly all the best gain over chance, or 0 if no few do."""
    gains = curve.means - chance
    count = min(k, int(curve.ks[np.argmax(gains >= _NEARLY_ALL * gains.max())]))
    return count if gains.max() > 0 and count <= min(_FEW, n_candidates / _MANY_TIMES) else 0


def measure_reliance(
    table: Table, chosen: Ints, count: int, folds: Sequence[Fold], judge: Judge
) -> pd.DataFrame:
    """For each of the top `count`, the score of it `alone`, and of the chosen columns `without` it
    and `with` it.
    """
    scores = np.zeros(1)
    if count:
        subsets = [*chosen[:count, None], *(np.delete(chosen, j) for j in range(count)), chosen]
        tasks = [(thinned(fold, table.y), subsets) for fold in folds[-_MOST_FOLDS:]]
        scores = np.mean(run_tasks(score_fold, (table, judge), tasks), axis=0)
    return pd.DataFrame(
        {
            "feature": pd.Series(table.names(chosen[:count]), dtype=object),
            "alone": scores[:count],
            "without": scores[count:-1],
            "with": np.repeat(scores[-1], count),
        }
    )
