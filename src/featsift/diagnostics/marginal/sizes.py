"""How large each column's effect is, in a unit that suits the target."""

from typing import Any

import numpy as np

from featsift.diagnostics.marginal.design import Design, residuals
from featsift.runtime.arrays import Floats, Ints
from featsift.runtime.kernel import kernel
from featsift.table.scaling import standardize_columns
from featsift.table.targets.base import Target
from featsift.table.targets.classes import Classes
from featsift.table.targets.counts import Counts
from featsift.table.targets.loss import constant_raw, derive_into
from featsift.table.targets.several import Several
from featsift.table.targets.survival import Survival

DIFFERENCE, SLOPE = "difference", "slope"
LOG_RATE_RATIO, LOG_HAZARD_RATIO = "log rate ratio", "log hazard ratio"
_MOST_STEPS = 30


def effect_unit(target: Target) -> str:
    if isinstance(target, Survival | Counts):
        return LOG_RATE_RATIO if isinstance(target, Counts) else LOG_HAZARD_RATIO
    has_sides = target.n_classes or (isinstance(target, Several) and target.are_flags)
    return DIFFERENCE if has_sides else SLOPE


def effects(design: Design, block: Floats, sides: Ints) -> Floats:
    """Of each row of `block`, which is overwritten, on the class or target at `sides`."""
    rows, span, roots = design.rows, design.straight, design.roots
    target, unit, is_there = rows.y, effect_unit(rows.y), block == block
    scales = standardize_columns(block, True)[1]
    if unit in (LOG_RATE_RATIO, LOG_HAZARD_RATIO):
        loss, found = rows.loss(), np.zeros(len(block))
        base, left = constant_raw(loss, rows.offsets), design.left_of(block, span)
        _fit_slopes(loss, base, left, np.empty((3, *base.shape)), found)
        return np.asarray(found * scales)
    wanted, places = np.unique(sides, return_inverse=True)
    if isinstance(target, Classes):
        known = target.classes.tolist()
        positions = np.array([known.index(design.names[side]) for side in wanted])
        values = (target.values == positions[:, None]) * 1.0
    else:
        values = target.tamed().values.reshape(len(roots), -1).T[wanted]
        values = values * (target.units[wanted, None] if isinstance(target, Several) else 1)
    # Each column is judged on the rows that it has.
    x, y, weights = design.left_of(block, span), residuals(values, span, roots), np.square(roots)
    x *= is_there
    own, has = (np.arange(len(x)), places), is_there.astype(np.float64)
    total, x_sum, y_sum = has @ weights, x @ weights, (has @ (y * weights).T)[own]
    with np.errstate(all="ignore"):
        products = (x @ (y * weights).T)[own] - x_sum * y_sum / total
        if unit != DIFFERENCE:
            return np.asarray(products / (np.square(x) @ weights - x_sum**2 / total) * scales)
        size = (has @ (y * y * weights).T)[own]
        spread = size - y_sum**2 / total
        return np.where(spread > 1e-12 * size, products / spread / scales, np.nan)


@kernel(borrow=True)
def _fit_slopes(loss: Any, base: Floats, block: Floats, work: Floats, slopes: Floats) -> None:
    """Newton's steps on an intercept and one slope, for each row of `block` in turn."""
    raw, gradients, curves = work[0], work[1], work[2]
    for j in range(len(block)):
        x, level = block[j], 0.0
        for _ in range(_MOST_STEPS):
            for i in range(len(x)):
                raw[0, i] = base[0, i] + level + slopes[j] * x[i]
            derive_into(loss, raw, gradients, curves)
            total, centre, drift, pull, bend, far = 1e-300, 0.0, 0.0, 0.0, 1e-300, 1e-300
            for i in range(len(x)):
                total, centre = total + curves[0, i], centre + curves[0, i] * x[i]
            centre /= total
            for i in range(len(x)):
                drift, far = drift + gradients[0, i], max(far, abs(x[i] - centre))
                pull += gradients[0, i] * (x[i] - centre)
                bend += curves[0, i] * (x[i] - centre) * (x[i] - centre)
            step = min(max(-pull / bend, -2 / far), 2 / far)
            slopes[j] += step
            level -= min(max(drift / total, -2.0), 2.0) + step * centre
            if abs(step) < 1e-6 and abs(drift) < 1e-6 * total:
                break
