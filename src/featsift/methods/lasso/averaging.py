"""A ranking for thin signals that many correlated columns share, as in survival by expression."""

import numpy as np

from featsift.methods.lasso.path import NO_COLUMNS, follow_path
from featsift.methods.ranking import Ranking, best_first
from featsift.runtime.arrays import Floats, Ints
from featsift.table.targets.loss import Loss
from featsift.table.variables import Variables

_L1_RATIO, _LEAST_COLUMNS = 0.1, 60


def averaged_ranking(
    variables: Variables,
    loss: Loss,
    k: int,
    *,
    offsets: Floats | None = None,
    free: Ints = NO_COLUMNS,
) -> Ranking:
    """By each column's share of the coefficients, summed along a path that is mostly ridge.

    Early models favour columns that are strong alone, and late ones those that add to the others.
    Copies share their weight, so both may be chosen. The `free` columns come first.
    """
    shares = np.zeros(len(variables.columns))
    for point in follow_path(variables, loss, l1_ratio=_L1_RATIO, offsets=offsets, free=free):
        sizes = point.sizes * ~np.isin(point.columns, free)
        shares[point.columns] += sizes / (sizes.sum() or 1)
        if len(point.columns) >= min(max(k, _LEAST_COLUMNS + len(free)), len(shares)):
            break
    scores = np.where(shares > 0, shares, point.scores())
    scores[free] = scores.max() + 1
    return Ranking(best_first(scores, k), scores)
