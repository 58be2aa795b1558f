"""A score for each of several targets."""

from collections.abc import Callable

import numpy as np

from featsift.runtime.arrays import Floats


def per_target(
    formula: Callable[..., float], truth: Floats, predictions: Floats, *weights: Floats | None
) -> Floats:
    """A `formula` of one target, on each column. NaN where these rows cannot be scored."""
    pairs = zip(truth.T, predictions.T, strict=True)
    return np.array([formula(*pair, *weights) for pair in pairs])
