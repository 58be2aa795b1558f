"""Short descents on any loss: along one direction, and to a ridge model's minimum."""

from typing import Any

import numpy as np

from featsift.runtime.arrays import Floats
from featsift.runtime.kernel import inner, kernel
from featsift.runtime.sums import add_times, dot
from featsift.table.targets.loss import Loss, derive_into

_CALIBRATION_ROUNDS, _TOLERANCE = 6, 1e-6
_BAND_ROWS = 256  # Of every output, so that they stay in the cache while the features pass.
LEAST_SLOPE = 0.02  # Even useless scores keep their order.


def calibrate(loss: Loss, base: Floats, scores: Floats, doubt: float) -> tuple[float, Floats]:
    """The slope and the shifts under which `base + slope * scores + shifts` has the least loss.

    A penalty of `doubt` holds the slope to 1, so that it is finite where the scores never err.
    """
    shifts, work = np.zeros(len(base)), np.empty((3, *base.shape))
    slope = _calibrate(loss, base + scores, np.ascontiguousarray(scores), doubt, shifts, work)
    return slope, shifts


def descend(
    loss: Loss,
    raw: Floats,
    features: Floats,
    inverse: Floats,
    penalties: Floats,
    coef: Floats,
    n_rounds: int,
) -> None:
    """Move `coef`, a row per output, to the minimum of loss + sum(penalties * coef^2) / 2.

    `raw` holds the scores at `coef`. `inverse` is near the inverse of every output's Hessian,
    and preconditions conjugate gradients, so that no other matrix is ever factorised.
    """
    work, steps = np.empty((3, *raw.shape)), np.zeros((4, *coef.shape))
    _descend(loss, raw, features, inverse, penalties, coef, work, steps, n_rounds)


@inner
@kernel(borrow=True, reorder=True)
def _slope_and_bend(work: Floats, along: Floats) -> tuple[float, float]:
    slope = bend = 0.0
    for out in range(len(along)):
        for i in range(along.shape[1]):
            slope += work[0, out, i] * along[out, i]
            bend += work[1, out, i] * along[out, i] * along[out, i]
    return slope, bend


@inner
@kernel(borrow=True)
def _move(loss: Any, raw: Floats, step: float, along: Floats, work: Floats) -> None:
    for out in range(len(raw)):
        add_times(raw[out], step, along[out])
    derive_into(loss, raw, work[0], work[1])


@inner
@kernel(borrow=True)
def _line_step(
    loss: Any, raw: Floats, along: Floats, pull: float, stiffness: float, work: Floats
) -> float:
    """A Newton step, shortened while it overshoots. `work` holds the derivatives, before and after.

    The penalty has the slope `pull` and the curvature `stiffness` along the line.
    """
    slope, bend = _slope_and_bend(work, along)
    if not bend + stiffness > 0:
        return 0.0
    first = slope + pull
    step = -first / (bend + stiffness)
    _move(loss, raw, step, along, work)
    for _ in range(12):
        now = _slope_and_bend(work, along)[0] + pull + step * stiffness
        if not now * first < -0.2 * first * first:
            break
        shorter = step * max(first / (first - now), 0.2)
        _move(loss, raw, shorter - step, along, work)
        step = shorter
    return step


@kernel(borrow=True)
def _calibrate(
    loss: Any, raw: Floats, scores: Floats, doubt: float, shifts: Floats, work: Floats
) -> float:
    slope, along = 1.0, work[2]
    derive_into(loss, raw, work[0], work[1])
    for _ in range(_CALIBRATION_ROUNDS):
        step = _line_step(loss, raw, scores, doubt * (slope - 1), doubt, work)
        if slope + step < LEAST_SLOPE:
            _move(loss, raw, LEAST_SLOPE - slope - step, scores, work)
        slope = max(slope + step, LEAST_SLOPE)
        for out in range(len(raw)):
            pull = weight = 1e-300
            for i in range(raw.shape[1]):
                pull, weight = pull - work[0, out, i], weight + work[1, out, i]
            along[out] = pull / (weight + 0.1 * doubt)
        step = _line_step(loss, raw, along, 0.0, 0.0, work)
        for out in range(len(raw)):
            shifts[out] += step * along[out, 0]
    return slope


@kernel(borrow=True)
def _descend(
    loss: Any,
    raw: Floats,
    features: Floats,
    inverse: Floats,
    penalties: Floats,
    coef: Floats,
    work: Floats,
    steps: Floats,
    n_rounds: int,
) -> None:
    gradient, guided, earlier, direction = steps[0], steps[1], steps[2], steps[3]
    n_outputs, n_features = coef.shape
    last = first = 0.0
    derive_into(loss, raw, work[0], work[1])
    for _ in range(n_rounds):
        size = overlap = pull = stiffness = 0.0
        for out in range(n_outputs):
            for j in range(n_features):
                gradient[out, j] = penalties[j] * coef[out, j]
        for start in range(0, raw.shape[1], _BAND_ROWS):
            stop = start + _BAND_ROWS
            for j in range(n_features):
                for out in range(n_outputs):
                    gradient[out, j] += dot(features[j, start:stop], work[0, out, start:stop])
        for out in range(n_outputs):
            for j in range(n_features):
                earlier[out, j], guided[out, j] = guided[out, j], dot(inverse[j], gradient[out])
            size += dot(gradient[out], guided[out])
            overlap += dot(gradient[out], earlier[out])
        first = max(first, size)
        if size <= _TOLERANCE * max(first, 1.0):
            return
        carried, last = max(0.0, (size - overlap) / last) if last else 0.0, size
        for out in range(n_outputs):
            work[2, out] = 0
            for j in range(n_features):
                along = direction[out, j] = carried * direction[out, j] - guided[out, j]
                pull += penalties[j] * coef[out, j] * along
                stiffness += penalties[j] * along * along
        for start in range(0, raw.shape[1], _BAND_ROWS):
            stop = start + _BAND_ROWS
            for j in range(n_features):
                for out in range(n_outputs):
                    add_times(work[2, out, start:stop], direction[out, j], features[j, start:stop])
        step = _line_step(loss, raw, work[2], pull, stiffness, work)
        for out in range(n_outputs):
            add_times(coef[out], step, direction[out])
