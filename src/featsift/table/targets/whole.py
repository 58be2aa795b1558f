"""Whether whole numbers are amounts or the codes of classes.

Amounts have an order. It shows in the table, whose columns rise or fall along it, and in the
labels, whose frequencies form one hump. Codes have none, but by accident.
"""

from typing import Any

import numpy as np
from scipy import special

from featsift.runtime.arrays import Floats, Ints
from featsift.table.targets.classes import FEW_CLASSES

_PERHAPS_CLASSES, _ROWS_PER_CLASS = 200, 5
_SEEN_ROWS, _SEEN_CELLS = 1_000, 200_000
_TELLING_ROWS = 100  # In fewer, a few classes can pass for a trend.
_FALSE_ALARMS = 0.01
_ORDERED_SHARE = 0.8


def are_codes(numbers: Floats, table: Any = None) -> bool | None:
    """None if they could be either. `table`, if there is one, is the Table of the same rows."""
    values, sizes = np.unique(numbers, return_counts=True)
    are_few = len(values) <= FEW_CLASSES
    if not are_few and len(values) > min(_PERHAPS_CLASSES, len(numbers) / _ROWS_PER_CLASS):
        return False
    otherwise = True if are_few else None
    if len(values) <= 3 or (are_few and np.median(np.diff(values)) > 1):
        return otherwise
    # Only a design gives equal sizes. Counts are never level, and ratings do not start at zero.
    if np.ptp(sizes) <= 1 or (values[0] == 0 and _are_level(sizes)):
        return otherwise
    is_ordered = None if table is None else _follows_order(table, numbers)
    if is_ordered is None:
        is_ordered = _form_one_hump(values, sizes)
    return False if is_ordered else otherwise


def _are_level(sizes: Ints) -> bool:
    misfit = np.square(sizes - sizes.mean()).sum() / sizes.mean()
    return bool(sizes.max() < 2 * sizes.min() or special.chdtrc(len(sizes) - 1, misfit) > 1e-3)


def _form_one_hump(values: Floats, sizes: Ints) -> bool:
    """Up to a peak and down to a thin end, within noise. Codes given by size fall from 1."""
    peak, roots = sizes.argmax(), np.sqrt(sizes)  # The root of a count has a deviation of 1/2.
    if _are_level(sizes) or (peak == 0 and values[0] != 0 and len(values) <= FEW_CLASSES):
        return False
    for slope in (roots[peak:], roots[peak::-1]):
        if (slope - np.minimum.accumulate(slope) > 2 + 0.1 * roots[peak]).any():
            return False
    # One large class among level ones is no hump: the peak has a shoulder.
    shoulder = np.sort(sizes[max(peak - 1, 0) : peak + 2])[-2]
    return bool(shoulder >= 3 * min(sizes[0], sizes[-1]))


def _follows_order(table: Any, numbers: Floats) -> bool | None:
    """Whether a trend is most of how the columns' means differ by label; None if unclear."""
    rows = _evenly(table.n_rows, _SEEN_ROWS)
    columns = np.flatnonzero(table.n_levels == 0)
    columns = columns[_evenly(len(columns), _SEEN_CELLS // len(rows))]
    _, codes, sizes = np.unique(numbers[rows], return_inverse=True, return_counts=True)
    if not len(columns) or len(sizes) < 3:
        return None
    block = table.take_columns(columns).take_rows(rows).columns(np.arange(len(columns)))
    with np.errstate(all="ignore"):
        block = block[~(np.diff(block) > 0).all(axis=1)]  # A row counter follows sorted classes.
        for _ in range(2):  # Clipped, so that one wild cell cannot set a rare label apart.
            block = np.where(np.isfinite(block), block, 0)
            block -= block.mean(axis=1, keepdims=True)
            block = (block / block.std(axis=1, keepdims=True)).clip(-3, 3)
    sums = np.nan_to_num(block) @ np.eye(len(sizes))[codes]
    ranks = np.cumsum(sizes) - sizes / 2 - len(rows) / 2
    trend = np.square(sums @ ranks) / (sizes @ np.square(ranks))
    rest = np.square(sums) @ (1 / sizes) - trend
    # Without a signal both are chi-squared. Only what chance cannot give is counted.
    along, across = (
        (part[part > special.chdtri(freedom, _FALSE_ALARMS / len(columns))] - freedom).sum()
        for part, freedom in ((trend, 1), (rest, len(sizes) - 2))
    )
    if along < _ORDERED_SHARE * (along + across):
        return False
    is_clear = along and len(rows) >= _TELLING_ROWS and not _is_spread(trend, rest, len(sizes))
    return True if is_clear else None


def _is_spread(trend: Floats, rest: Floats, n_labels: int) -> bool:
    """In few rows no column proves a difference across the order; all together may hint at it."""
    excess = (rest - (n_labels - 2)).sum()
    is_real = excess > 3 * np.sqrt(2 * (n_labels - 2) * len(rest))
    return bool(is_real and excess > (1 - _ORDERED_SHARE) * (excess + (trend - 1).sum()))


def _evenly(count: int, most: int) -> Ints:
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False))
