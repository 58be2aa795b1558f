"""Which other columns could take a chosen one's place, tested by swapping them in."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from featsift.diagnostics.likeness import RELATED, Likeness
from featsift.evaluation.folds import Fold, thinned
from featsift.evaluation.judge import Judge, score_fold
from featsift.methods.association import NEAR_COPY
from featsift.runtime.arrays import Ints
from featsift.runtime.tasks import run_tasks
from featsift.table.table import Table

_TRIED_PER_COLUMN = 3
_MOST_CELLS = 6e7  # Of all the swaps' training sets, beyond which fewer folds are used.
_TOLERATED_SHARE = 0.01


def try_swaps(
    table: Table,
    chosen: Ints,
    likeness: Likeness,
    folds: Sequence[Fold],
    judge: Judge,
    gain: float,
) -> pd.DataFrame:
    """A row per swap: `feature`, `candidate`, `association`, the score's `change`, `stands_in`.

    A candidate stands in if the loss is within its standard error plus 1% of `gain`, the
    selection's lead over chance.
    """
    swaps = [
        (place, other, value)
        for place in range(len(chosen))
        for other, value in likeness.closest(place, _TRIED_PER_COLUMN, RELATED)
    ]
    places, others, values = np.array(swaps).reshape(-1, 3).T
    places, others = places.astype(np.int64), others.astype(np.int64)
    subsets = np.tile(chosen, (len(swaps) + 1, 1))
    subsets[np.arange(len(swaps)) + 1, places] = others

    changes, errors = np.zeros((2, len(swaps)))
    if swaps:
        folds = [thinned(fold, table.y) for fold in folds]
        n_folds = max(2, int(_MOST_CELLS / (subsets.size * len(folds[-1][0]))))
        tasks = [(fold, list(subsets)) for fold in folds[-n_folds:]]
        shared = table.with_rows(target=table.y.tamed()), judge
        scores = np.array(run_tasks(score_fold, shared, tasks, "Trying stand-ins"))
        differences = scores[:, 1:] - scores[:, :1]
        changes = differences.mean(axis=0)
        errors = differences.std(axis=0) / np.sqrt(max(1, len(tasks) - 1))
    # A near-copy differs by the luck of the fit alone, which one standard error often misses.
    tolerance = errors * np.where(values >= NEAR_COPY, 2, 1) + _TOLERATED_SHARE * gain
    return pd.DataFrame(
        {
            "feature": pd.Series(table.names(chosen[places]), dtype=object),
            "candidate": pd.Series(table.names(others), dtype=object),
            "association": values,
            "change": changes,
            "stands_in": changes >= -tolerance,
        }
    )
