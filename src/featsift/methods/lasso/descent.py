"""Coordinate descent on a penalised quadratic. It knows no loss, so it compiles once."""

import numpy as np

from featsift.runtime.arrays import Floats, Ints
from featsift.runtime.kernel import kernel

_MOST_SWEEPS = 2_000
_COPY = 1 - 1e-10  # The squared correlation from which two variables are one.


@kernel(borrow=True, reorder=True)
def descend(
    grams: Floats,
    slopes: Floats,
    coef: Floats,
    starts: Ints,
    pulls: Floats,
    ridges: Floats,
    enough: float,
    share: float,
    scratch: Floats,
) -> float:
    """Move `coef` to the minimum, and return how far from optimal it was, in units of slope.

    `coef` and its `slopes` have a row per output, and `grams` a Hessian for each or one for all.
    Column j, from `starts[j]` to `starts[j + 1]`, costs pulls[j] |w| + ridges[j] |w|² / 2.
    It stops when that distance is `enough`, or has fallen to a `share`.
    """
    n_outputs, n_variables = coef.shape
    stride = 1 if len(grams) > 1 else 0
    bounds, aims = scratch[0], scratch[1]
    for j in range(len(pulls)):  # Gershgorin's bound frees a column's variables from each other.
        for out in range(n_outputs):
            for v in range(starts[j], starts[j + 1]):
                bound = 1e-100
                for u in range(starts[j], starts[j + 1]):
                    bound += abs(grams[out * stride, v, u])
                bounds[out, v] = bound
    first, sees_all = 0.0, True
    for sweep in range(_MOST_SWEEPS):
        worst = 0.0
        for j in range(len(pulls)):
            low, high = starts[j], starts[j + 1]
            size, force, stiffest = 0.0, 0.0, 0.0
            for out in range(n_outputs):
                for v in range(low, high):
                    aims[out, v] = bounds[out, v] * coef[out, v] - slopes[out, v]
                    size += coef[out, v] ** 2
                    force += aims[out, v] ** 2
                    stiffest = max(stiffest, bounds[out, v])
            if size == 0 and not (sees_all and force > pulls[j] ** 2):
                continue
            if size == 0 and high - low == 1 and not ridges[j] and _is_copy(grams[0], coef, low):
                continue
            length = max(np.sqrt(force) - pulls[j], 0.0) / (stiffest + ridges[j])
            if length > 0 and pulls[j] > 0 and n_outputs * (high - low) > 1:
                length = _length(aims, bounds, low, high, pulls[j], ridges[j], length)
            for out in range(n_outputs):
                for v in range(low, high):
                    stiffness = bounds[out, v] + ridges[j]
                    new = aims[out, v] * length / (stiffness * length + pulls[j]) if length else 0.0
                    step, coef[out, v] = new - coef[out, v], new
                    worst = max(worst, abs(step) * stiffness)
                    row, own = grams[out * stride, v], slopes[out]
                    for u in range(n_variables):
                        own[u] += step * row[u]
        first = first if sweep else worst
        is_settled = worst <= max(enough, share * first)
        if is_settled and sees_all:
            break
        sees_all = is_settled or sweep % 8 == 7
    return first


@kernel(borrow=True)
def _length(
    aims: Floats, bounds: Floats, low: int, high: int, pull: float, ridge: float, length: float
) -> float:
    """The new norm t of a column, at which |aims / ((bounds + ridge) t + pull)| is 1.

    Newton's method on the reciprocal, which is almost linear, from a `length` that is too short.
    """
    for _ in range(20):
        total, fall = 0.0, 0.0
        for out in range(len(aims)):
            for v in range(low, high):
                stiffness = bounds[out, v] + ridge
                inverse = 1 / (stiffness * length + pull)
                total += (aims[out, v] * inverse) ** 2
                fall += (aims[out, v] * inverse) ** 2 * stiffness * inverse
        step = total * (np.sqrt(total) - 1) / fall
        length += step
        if step < 1e-5 * length:
            break
    return length


@kernel(borrow=True)
def _is_copy(gram: Floats, coef: Floats, v: int) -> bool:
    """Of a variable in the model. The lasso may split a weight between the two, but need not."""
    for u in range(len(gram)):
        if coef[0, u] and gram[v, u] ** 2 > _COPY * gram[u, u] * gram[v, v]:
            return True
    return False


@kernel(borrow=True)
def norms_into(coef: Floats, starts: Ints, pulls: Floats, ridges: Floats, norms: Floats) -> float:
    """Write each column's norm, and return what they all cost."""
    cost = 0.0
    for j in range(len(norms)):
        squares = 0.0
        for out in range(len(coef)):
            for v in range(starts[j], starts[j + 1]):
                squares += coef[out, v] ** 2
        norms[j] = np.sqrt(squares)
        cost += pulls[j] * norms[j] + ridges[j] * squares / 2
    return cost
