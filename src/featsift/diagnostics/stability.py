"""How often each column is chosen across resamples, and how alike the choices are."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from featsift.evaluation.folds import Fold
from featsift.evaluation.procedure import Procedure, Trial
from featsift.runtime.arrays import Floats, Ints
from featsift.table.table import Table


def resampled_choices(
    procedure: Procedure, table: Table, folds: Sequence[Fold], trials: Sequence[Trial], k: int
) -> list[Ints]:
    """What each training set, outer and inner, gives for `k`."""
    if procedure.ranked is not None:  # One ranking for every fold would pass for perfect stability.
        rankings = replace(procedure, ranked=None).rank_folds(table, folds)
    elif procedure.tunes_k:
        rankings = [[trial.picks[0].ranking] for trial in trials]
        rankings += [each for trial in trials if trial.inner for each in trial.inner.rankings]
    else:
        return [trial.picks[0].columns for trial in trials]
    return [ranking.subset(k) for (ranking,) in rankings]


def frequencies(subsets: Sequence[Ints], n_columns: int) -> Floats:
    return np.bincount(np.concatenate(subsets), minlength=n_columns) / len(subsets)


def nogueira_index(shares: Floats, n_subsets: int) -> float | None:
    """1 if every resample chose alike, about 0 for random choices (Nogueira et al. 2018).

    None where there was no choice to make, or a single resample.
    """
    if n_subsets < 2 or not len(shares) or not 0 < shares.mean() < 1:
        return None
    variance = (shares * (1 - shares)).mean() * n_subsets / (n_subsets - 1)
    return float(1 - variance / (shares.mean() * (1 - shares.mean())))
