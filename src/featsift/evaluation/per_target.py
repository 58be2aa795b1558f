"""Scores of several targets: one each, and their mean."""

from collections.abc import Callable

import numpy as np

from featsift.runtime.arrays import Floats


def per_target(
    formula: Callable[..., float], truth: Floats, predictions: Floats, *weights: Floats | None
) -> Floats:
    """A `formula` of one target, on each column. NaN where these rows cannot be scored."""
    pairs = zip(truth.T, predictions.T, strict=True)
    return np.array([formula(*pair, *weights) for pair in pairs])


def mean_over_targets(
    formula: Callable[..., float], truth: Floats, predictions: Floats, *weights: Floats | None
) -> float:
    scores = per_target(formula, truth, predictions, *weights)
    return np.nan if np.isnan(scores).all() else float(np.nanmean(scores))
