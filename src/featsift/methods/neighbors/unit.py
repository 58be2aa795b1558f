"""Scaling columns so that a diff is at most 1."""

import numpy as np

from featsift.methods.neighbors import lanes
from featsift.methods.neighbors.lanes import larger, load, smaller, spread
from featsift.runtime.arrays import Floats, Ints, Mask
from featsift.runtime.bits import popcount
from featsift.runtime.kernel import inner, kernel
from featsift.runtime.lanes import bits, greatest, least
from featsift.table.scaling import clip_columns
from featsift.table.wild import WILD

_WIDTH = lanes.VECTOR_BYTES // 8
# Beside a wild value, the inner range is below this share of the whole.
_NARROW, _ONE_IN = 1 / WILD.reach, WILD.one_in


def scale_to_unit(block: Floats, n_levels: Ints, clip: bool) -> None:
    """Numbers span 0 to 1, and gaps take the mean. Text keeps its codes, and gaps get their own.

    The columns are the rows of `block`, with text last, and change in place.
    """
    n_numeric = len(block) - np.count_nonzero(n_levels)
    numbers, text = block[:n_numeric], block[n_numeric:]
    if len(text):
        np.fmin(text, n_levels[n_numeric:, None], out=text)
    left_over = np.zeros(n_numeric, bool)
    if _scale(numbers, clip, left_over):
        suspects = numbers[left_over]
        clip_columns(suspects)
        _scale(suspects, False, left_over)
        numbers[left_over] = suspects


@kernel(reorder=True, borrow=True)
def _scale(block: Floats, clip: bool, left_over: Mask) -> int:
    """With `clip`, leave alone and flag the columns that may have wild values, and count them."""
    n_left = 0
    for j in range(len(block)):
        column = block[j]
        low, high = _extent(column)
        if clip and not _is_broad(column, low, high):
            left_over[j] = True
            n_left += 1
            continue
        if not 1e-300 < high - low < 1e300:  # The range or its inverse would overflow.
            factor = 2.0**-100 if high - low > 1 else 2.0**100
            for i in range(len(column)):
                column[i] *= factor
            low, high = _extent(column)
        n_present, total, inverse = 0, 0.0, 1 / (high - low) if high > low else 0.0
        for i in range(len(column)):
            value = column[i] = _place(column[i], low, inverse)
            n_present += value == value
            total += value if value == value else 0.0
        if n_present < len(column):
            for i in range(len(column)):
                column[i] = column[i] if column[i] == column[i] else total / n_present
    return n_left


@inner
@kernel(inline=True)
def _place(value: float, low: float, inverse: float) -> float:
    # Apart from its caller, so that the subtraction is not reordered.
    return (value - low) * inverse


@inner
@kernel(inline=True, borrow=True)
def _extent(column: Floats) -> tuple[float, float]:
    """The least and the greatest value. Gaps fail every comparison, and so are passed over."""
    if len(column) < _WIDTH:
        low, high = np.inf, -np.inf
        for i in range(len(column)):
            low = column[i] if column[i] < low else low
            high = column[i] if column[i] > high else high
        return low, high
    lows = spread(load(column, 0), np.inf)
    highs = spread(lows, -np.inf)
    for i in range(0, len(column), _WIDTH):
        values = load(column, min(i, len(column) - _WIDTH))
        lows, highs = smaller(values, lows), larger(values, highs)
    return least(lows), greatest(highs)


@inner
@kernel(inline=True, borrow=True)
def _is_broad(column: Floats, low: float, high: float) -> bool:
    """Whether the first rows show that no value is wild, which spares most columns the clipping.

    Enough values on each side of a band prove that the inner range spans it.
    """
    n_outer = max(1, len(column) // _ONE_IN)
    if len(column) < _WIDTH:
        return False
    first = load(column, 0)
    middle = least(first) / 2 + greatest(first) / 2
    margin = (high - low) * _NARROW / 2
    floor, ceiling = spread(first, middle - margin), spread(first, middle + margin)
    n_below = n_above = 0
    for i in range(0, len(column) - _WIDTH + 1, _WIDTH):
        n_below += popcount(bits(load(column, i) <= floor))
        n_above += popcount(bits(ceiling <= load(column, i)))
        if min(n_below, n_above) > n_outer:
            return True
    return False
