"""Columns whose sd is all in their tails, such as those that write -999 for a gap."""

import numpy as np

from featsift.runtime.arrays import Floats

_JUDGED_ROWS, _LEAST_ROWS = 500, 20
_HEAVY, _REACH = 4, 3


def bulk_limits(values: Floats) -> tuple[Floats, Floats]:
    """Where to clip each row of `values` so that its bulk counts. Most rows get no limits.

    A row is clipped, three robust sds from its median, only if its sd is four times that sd.
    """
    sample = np.sort(values[:, :: -(-values.shape[1] // _JUDGED_ROWS)], axis=1)
    counts = (sample == sample).sum(axis=1, keepdims=True)
    places = (np.maximum(counts - 1, 0) * [0.25, 0.5, 0.75]).round().astype(np.int64)
    low, median, high = np.take_along_axis(sample, places, axis=1).T[..., None]
    robust_sds = np.where((high > low) & (counts >= _LEAST_ROWS), (high - low) / 1.349, np.inf)
    with np.errstate(over="ignore"):
        squares = np.nansum(np.square((values - median) / robust_sds), axis=1, keepdims=True)
    is_heavy = squares > _HEAVY**2 * values.shape[1] * counts / sample.shape[1]
    reach, median = np.where(is_heavy, _REACH * robust_sds, np.inf), np.nan_to_num(median)
    return median - reach, median + reach
