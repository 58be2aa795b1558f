"""Whether depth of sequencing goes with the target, and the depths at which it would not.

No formula for a count hides its depth, since a deeper row has fewer zeros. Dropping reads does.
"""

from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

from featsift.runtime.arrays import Floats, Ints
from featsift.table.rows import Rows
from featsift.table.targets.base import Target

_BINS = 10


def share_explained(totals: Floats, target: Target) -> float:
    """How much of the totals' ranks the target explains; 0 if Kruskal and Wallis are in doubt."""
    states = np.unique(target.states(partial(_binned, 3)), return_inverse=True)[1]
    ranks = stats.rankdata(totals) - (len(totals) + 1) / 2
    if not states.any() or np.ptp(totals) <= 0.01 * totals.max():
        return 0.0
    explained = (np.bincount(states, ranks) ** 2 / np.bincount(states)).sum() / (ranks @ ranks)
    return float(explained * (stats.chi2.sf((len(totals) - 1) * explained, states.max()) < 0.01))


def even_depths(totals: Floats, rows: Rows) -> Floats:
    """The greatest depths that are distributed alike in every class, or tenth of the target.

    A row at some quantile of its class gets the least depth that any class has there. This is
    done in each batch: across batches that differ in depth, it would part the classes within one.
    """
    states, depths = rows.y.states(partial(_binned, _BINS)), totals.copy()
    for batch in _members(_batches(rows)):
        classes = [batch[own] for own in _members(states[batch])]
        places = np.empty(len(totals))
        for own in classes:
            places[own] = (stats.rankdata(totals[own]) - 0.5) / len(own)
        for own in classes:
            steps = (np.arange(len(own)) + 0.5) / len(own)
            theirs = np.interp(places[batch], steps, np.sort(totals[own]))
            depths[batch] = np.minimum(depths[batch], theirs)
    return depths


def _batches(rows: Rows) -> Ints:
    """Rows share a number if they agree in each covariate that is text or has few values."""
    if (known := rows.covariates) is None:
        return np.zeros(len(rows.y.values), np.int64)
    codes = np.column_stack([pd.factorize(column)[0] for column in known.values.T])
    is_batch = [j in known.levels or own.max() < _BINS for j, own in enumerate(codes.T)]
    return np.unique(codes * is_batch, axis=0, return_inverse=True)[1].ravel()


def _members(numbers: Ints) -> list[Ints]:
    return list(pd.Series(numbers).groupby(numbers).indices.values())


def _binned(n_bins: int, values: Floats) -> Ints:
    return np.asarray(n_bins * stats.rankdata(values) // (len(values) + 1), np.int64)
