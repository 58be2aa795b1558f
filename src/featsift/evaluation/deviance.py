"""The share of deviance explained: for counts what R² is for numbers."""

import numpy as np

from featsift.runtime.arrays import Floats
from featsift.table.targets.counts import TweedieLoss
from featsift.table.targets.loss import constant_raw, row_losses


def d2(truth: Floats, means: Floats, weights: Floats | None = None, power: float = 1.0) -> float:
    weights = np.ones(len(truth)) if weights is None else weights
    if len(np.unique(truth[weights > 0])) < 2:
        return np.nan
    loss = TweedieLoss(truth.astype(np.float64), power, weights.astype(np.float64))
    raw = np.log(np.maximum(means, 1e-9 * truth.mean()))  # A user's model may predict 0 or less.
    return float(1 - row_losses(loss, raw[None]).sum() / row_losses(loss, constant_raw(loss)).sum())
