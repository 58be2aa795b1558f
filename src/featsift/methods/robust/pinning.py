"""For p < 1, a row that is fitted exactly stays so, just as a column that has vanished stays out.

Each such row is an equation, which fixes one row of W in terms of the others. What is left is a
step of the same form in fewer unknowns: the fixed row of W takes the place of the residual, and is
weighted by its penalty. That is quicker, and spares the solver the largest weights.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from featsift.methods.robust.objective import ROUNDING, DesignMatrix, Solution
from featsift.methods.robust.steps import TALL_FLOOR, ExactStep, Weights
from featsift.runtime.arrays import Floats, Ints, Mask
from featsift.runtime.blas import add_product, divide_by_triangle, factor_pivoted

_LEAST_PIVOT = 1e-10  # A row below it follows from the rows that are pinned already.


@dataclass(frozen=True)
class _Tableau:
    """y[bound] = targets - y[free] @ matrix, where y lists the rows of W and then the residuals."""

    free: Ints
    bound: Ints
    matrix: Floats
    targets: Floats

    @cached_property
    def design(self) -> DesignMatrix:
        return DesignMatrix.plain(self.matrix)

    def without(self, gone: Mask, freedom: Floats) -> _Tableau:
        """Set y[gone] to zero. The entries with the most `freedom` become bound in their place."""
        stays = ~gone[self.free]
        free, matrix = self.free[stays], self.matrix if stays.all() else self.matrix[stays]
        others = np.flatnonzero(~gone[self.bound])
        scales = np.sqrt(freedom[free] / freedom[free].max(initial=0))
        pinned, order, factors = _eliminate(matrix, scales, np.flatnonzero(gone[self.bound]))
        fixed, rest = np.split(order, [len(pinned)])

        # The targets ride along below the matrix, since the same elimination applies to them.
        stacked = np.empty((len(rest) + len(self.targets), len(self.bound)))
        matrix.take(rest, axis=0, out=stacked[: len(rest)], mode="clip")  # Unbuffered.
        stacked[len(rest) :] = self.targets
        square, sides = factors[:, : len(pinned)].copy(), self.targets.take(pinned, axis=1)
        effects = np.zeros((len(stacked), len(pinned)))
        if len(pinned):
            divide_by_triangle(sides, square.T.copy(), False)
            effects[: len(rest)] = (factors[:, len(pinned) :] / scales[rest]).T
            effects[len(rest) :] = sides
            np.fill_diagonal(square, 1)
            divide_by_triangle(effects, square, True)
            effects *= scales[fixed]
            add_product(-1.0, effects, matrix[fixed], False, stacked)
        bound = self.bound.copy()
        stacked[:, pinned], bound[pinned] = effects, free[fixed]
        if len(others) + len(pinned) < len(bound):
            kept = np.union1d(others, pinned)
            stacked, bound = stacked.take(kept, axis=1), bound[kept]
        return _Tableau(free[rest], bound, stacked[: len(rest)], stacked[len(rest) :])


def _eliminate(matrix: Floats, scales: Floats, rows: Ints) -> tuple[Ints, Ints, Floats]:
    """The independent ones of `rows`, and the order and LU factors of their scaled equations."""
    while len(some := rows[: len(scales)]):
        factors = np.ascontiguousarray(matrix[:, some].T * scales)
        order = factor_pivoted(factors)
        redundant = np.flatnonzero(np.abs(factors.diagonal()) < _LEAST_PIVOT)
        if not len(redundant):
            return some, order, factors
        rows = np.delete(rows, redundant)
    return some, np.arange(len(scales)), np.empty((0, len(scales)))


class PinningStep:
    """`step` on a dense design, in fewer unknowns as rows come to be fitted exactly."""

    def __init__(self, step: ExactStep, whole: DesignMatrix) -> None:
        self.step, self.whole = step, whole
        self.tableau: _Tableau | None = None

    def __call__(self, weights: Weights, last: Solution | None) -> Solution:
        step, design, n_rows = self.step, weights.design, len(weights.r)
        if last is None:
            return step(weights, last)
        exact = (last.errors <= ROUNDING) | (weights.r < TALL_FLOOR * weights.r.max())
        n_exact, n_variables = np.count_nonzero(exact), len(self.whole.offsets)
        if self.tableau is None and not (n_exact and len(design.offsets) - n_exact < n_rows):
            return step(weights, last)

        alive, rows = self.whole.of_columns(design.columns), n_variables + np.arange(n_rows)
        freedom = np.zeros(n_variables + n_rows)
        freedom[alive], freedom[rows] = design.spread(weights.q), step.gamma * weights.r * ~exact
        gone = freedom == 0
        tableau = self.tableau or _Tableau(alive, rows, design.matrix, step.targets)
        if gone[tableau.free].any() or gone[tableau.bound].any():
            tableau = tableau.without(gone, freedom)
        self.tableau = tableau

        coef = np.zeros((len(step.targets), len(freedom)))
        coef[:, self.whole.of_columns(last.design.columns)] = last.coef
        start = coef.take(tableau.free, axis=1)
        residual = tableau.targets - tableau.design.times(start)
        reduced = replace(step, targets=tableau.targets).for_coefficients(
            tableau.design,
            freedom[tableau.free],
            freedom[tableau.bound] / step.gamma,
            weights.accuracy,
            Solution(tableau.design, start, residual, residual, np.nan),
        )
        coef[:, tableau.free], coef[:, tableau.bound] = reduced.coef, reduced.residual
        coef = coef.take(alive, axis=1)
        residual = step.targets - design.times(coef)
        return Solution(design, coef, residual, residual, np.nan)
