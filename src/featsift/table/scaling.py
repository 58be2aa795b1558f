"""Kernels that tame wild values and standardise, for dense and sparse columns alike.

A column is its stored values plus `n_zeros` zeros that are not stored.
"""

from typing import Any

import numpy as np

from featsift.runtime.arrays import Array, Floats, Ints
from featsift.runtime.kernel import inner, kernel
from featsift.runtime.lanes import greatest, lane_of, load, where
from featsift.table.wild import WILD

_ONE_IN, _REACH = WILD
_NEAR, _FAR, _LANES = 1 / 3, 13, 8
_HUGE, _TINY, _LARGEST = 2.0**900, 2.0**-900, np.finfo(np.float64).max
_STEP = 2.0**200
_NONE: Any = np.int64(0)  # A literal would have each kernel that is given it compiled anew.


@kernel(borrow=True)
def clip_columns(block: Floats) -> None:
    """Tame the wild values of each row of `block`, in place. Gaps stay gaps."""
    for j in range(len(block)):
        factor = _moderate(block[j])
        n_present, mean, spread = _moments(block[j], _NONE)
        _clip(block[j], _NONE, n_present, mean, spread)
        _multiply(block[j], 1 / factor)


def standardize_columns(block: Floats, clip: bool) -> Floats:
    """Give each row of `block` mean 0 and population sd 1, in place. Gaps take the mean.

    Returns two rows: the means, and the inverse sds.
    """
    found = np.empty((2, len(block)))
    _standardize(block, clip, found)
    return found


@kernel(borrow=True)
def _standardize(block: Floats, clip: bool, found: Floats) -> None:
    for j in range(len(block)):
        column = block[j]
        mean, inverse_sd = _plain_location_and_scale(column, clip)
        factor = 1.0
        if not inverse_sd:
            factor = _moderate(column)
            _, mean, spread = _clipped_moments(column, _NONE, clip)
            inverse_sd = np.sqrt(len(column)) / spread if spread > 0 else 0.0
        found[0, j], found[1, j] = mean / factor, min(inverse_sd * factor, _LARGEST)
        for i in range(len(column)):
            value = column[i]
            column[i] = (value - mean) * inverse_sd if value == value else 0.0


@kernel
def scale_sparse_columns(data: Floats, starts: Array, n_rows: int, clip: bool) -> Floats:
    """Divide CSC columns by their sd, in place, and return the means that are left to subtract."""
    offsets = np.zeros(len(starts) - 1)
    for j in range(len(offsets)):
        column = data[starts[j] : starts[j + 1]]
        _moderate(column)
        _, mean, spread = _clipped_moments(column, n_rows - len(column), clip)
        inverse_sd = np.sqrt(n_rows) / spread if spread > 0 else 0.0
        # A full column is centred now: a large mean would cancel every digit later.
        centre = mean if len(column) == n_rows else 0.0
        offsets[j] = (mean - centre) * inverse_sd
        for i in range(len(column)):
            value = column[i]
            column[i] = ((value if value == value else mean) - centre) * inverse_sd
    return offsets


@kernel
def means_and_sds(data: Floats, starts: Ints, n_rows: int, clip: bool) -> Floats:
    """Two rows, the mean and the sd of each CSC column's present values. `data` is clipped."""
    found = np.zeros((2, len(starts) - 1))
    for j in range(len(starts) - 1):
        column = data[starts[j] : starts[j + 1]]
        factor = _moderate(column)
        n_present, mean, spread = _clipped_moments(column, n_rows - len(column), clip)
        found[0, j], found[1, j] = mean / factor, spread / np.sqrt(n_present) / factor
        _multiply(column, 1 / factor)
    return found


@inner
@kernel(borrow=True)
def _moderate(column: Floats) -> float:
    """Move a column whose sums or inverses would overflow away from the ends of the floats' range.

    Returns the factor, which is a power of two and so costs no digit.
    """
    n_huge = n_plain = 0
    for i in range(len(column)):
        n_huge += abs(column[i]) > _HUGE
        n_plain += abs(column[i]) > _TINY
    factor = 1 / _STEP if n_huge else 1.0 if n_plain else _STEP
    _multiply(column, factor)
    return factor


@inner
@kernel(borrow=True, inline=True)
def _multiply(column: Floats, factor: float) -> None:
    for i in range(len(column) if factor != 1 else 0):
        column[i] *= factor


@inner
@kernel(borrow=True)
def _plain_location_and_scale(column: Floats, clip: bool) -> tuple[float, float]:
    """One pass that serves most columns. Gaps, extreme sizes and wild values give zeros."""
    n_rows, origin = len(column), column[0]
    total = squares = most = 0.0
    if n_rows >= _LANES:
        steps = load(column, 0, _LANES) - origin
        totals, sums = steps, steps * steps
        tops = sums
        for i in range(_LANES, n_rows - _LANES + 1, _LANES):
            steps = load(column, i, _LANES) - origin
            products = steps * steps
            totals, sums = totals + steps, sums + products
            tops = where(products > tops, products, tops)
        most = greatest(tops)
        for lane in range(_LANES):
            total, squares = total + lane_of(totals, lane), squares + lane_of(sums, lane)
    for i in range(n_rows - n_rows % _LANES, n_rows):
        step = column[i] - origin
        total, squares, most = total + step, squares + step * step, max(most, step * step)
    shift = total / n_rows
    mean, sd = origin + shift, np.sqrt(squares / n_rows - shift * shift)
    # A first value far from the mean would cost the variance some digits.
    if not (1e-100 < sd < 1e100 and abs(shift) < 5 * sd):
        return 0.0, 0.0
    if not clip:
        return mean, 1 / sd
    # The test of `_may_be_wild`, which the first few values usually pass.
    n_below = n_above = 0
    for i in range(n_rows if np.sqrt(most) + abs(shift) <= _FAR * sd else 0):
        n_below += column[i] - mean <= -_NEAR * sd
        n_above += column[i] - mean >= _NEAR * sd
        if min(n_below, n_above) > max(1, n_rows // _ONE_IN):
            return mean, 1 / sd
    return 0.0, 0.0


@inner
@kernel(borrow=True)
def _clipped_moments(column: Floats, n_zeros: int, clip: bool) -> tuple[int, float, float]:
    n_present, mean, spread = _moments(column, n_zeros)
    if clip and _clip(column, n_zeros, n_present, mean, spread):
        return _moments(column, n_zeros)
    return n_present, mean, spread


@inner
@kernel(reorder=True, borrow=True)
def _moments(column: Floats, n_zeros: int) -> tuple[int, float, float]:
    """The count, the mean, and the root of the summed squared deviations."""
    n_present, total, size = n_zeros, 0.0, 0.0
    for i in range(len(column)):
        value = column[i]
        present = value == value
        n_present += present
        total += value if present else 0.0
        size += abs(value) if present else 0.0
    if size == 0:
        return n_present, 0.0, 0.0
    mean, unit = total / n_present, n_present / size  # In this unit, squares cannot overflow.
    squares = n_zeros * (mean * unit) ** 2
    for i in range(len(column)):
        deviation = _deviation(column[i], mean, unit)
        squares += deviation * deviation
    return n_present, mean, np.sqrt(squares) / unit


@inner
@kernel(inline=True)
def _deviation(value: float, mean: float, unit: float) -> float:
    # Apart from its caller, so that the subtraction is not reordered.
    return (value - mean) * unit if value == value else 0.0


@inner
@kernel(borrow=True)
def _clip(column: Floats, n_zeros: int, n_present: int, mean: float, spread: float) -> bool:
    """Move wild values to the nearer end of the inner range; say whether there were any."""
    n_outer = max(1, n_present // _ONE_IN)
    if spread == 0 or n_present < 2 * n_outer + 2:
        return False
    if not _may_be_wild(column, n_zeros, n_outer, mean, spread / np.sqrt(n_present)):
        return False
    low = _order_statistic(column, n_zeros, n_outer, 1.0)
    high = -_order_statistic(column, n_zeros, n_outer, -1.0)
    floor, ceiling = low - _REACH * (high - low), high + _REACH * (high - low)
    moved = False
    for i in range(len(column) if high > low else 0):
        if column[i] < floor or column[i] > ceiling:
            column[i] = low if column[i] < floor else high
            moved = True
    return moved


@inner
@kernel(borrow=True)
def _may_be_wild(column: Floats, n_zeros: int, n_outer: int, mean: float, sd: float) -> bool:
    """One vectorised pass that clears most columns.

    If the inner range spans mean +/- sd / 3, only a value over 13 sd from the mean can be wild.
    """
    near, far = _NEAR * sd, _FAR * sd
    n_below, n_above = n_zeros * (mean >= near), n_zeros * (-mean >= near)
    n_far = 0
    for i in range(len(column)):
        deviation = column[i] - mean
        n_below += deviation <= -near
        n_above += deviation >= near
        n_far += abs(deviation) > far
    return n_far > 0 or min(n_below, n_above) <= n_outer


@inner
@kernel
def _order_statistic(column: Floats, n_zeros: int, rank: int, sign: float) -> float:
    """The value of `sign * column` that has `rank` values below it, by a max-heap of the least."""
    if n_zeros > rank:  # The answer is zero unless more than `rank` stored values lie below it.
        n_negative = 0
        for i in range(len(column)):
            n_negative += sign * column[i] < 0
        if n_negative <= rank:
            return 0.0
    heap = np.empty(rank + 1)
    for i in range(rank + 1):  # `np.full` takes long to compile.
        heap[i] = np.inf
    for i in range(len(column) + min(n_zeros, rank + 1)):
        value = sign * column[i] if i < len(column) else 0.0
        if value < heap[0]:
            parent, child = 0, 1
            while child <= rank:
                child += child < rank and heap[child + 1] > heap[child]
                if heap[child] <= value:
                    break
                heap[parent] = heap[child]
                parent, child = child, 2 * child + 1
            heap[parent] = value
    return float(heap[0])
