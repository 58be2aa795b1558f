"""The exact step: minimise  sum_i ||a_i W - b_i||^2 / r_i + gamma sum_j ||w_j||^2 / q_j.

It is posed on the smaller side, scaled to a nearly unit diagonal, as a correction to the last
round's solution. The direct step and the LSQR step differ only in the solver.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import sqrt
from typing import NamedTuple

import numpy as np

from featsift.methods.robust.objective import DesignMatrix, Solution
from featsift.methods.robust.products import System, gram_diagonal
from featsift.runtime.arrays import Floats

TALL_FLOOR = 1e-11  # The least r, as a share of the largest, that the equations for W can bear.
_WIDE_FLOOR, _TINY = 1e-13, 1e-40
_PRECISION = 1e-13
_LEAST_MEAN_SQUARE = 1e-3  # An empty row of a sparse table still holds the offsets.


class Weights(NamedTuple):
    """A step's input. An iterative solver may leave a relative error of about `accuracy`."""

    design: DesignMatrix
    q: Floats
    r: Floats
    accuracy: float


@dataclass(frozen=True)
class ExactStep:
    solve: Callable[[System, Floats, float], Floats]
    targets: Floats
    gamma: float

    def __call__(self, weights: Weights, last: Solution | None) -> Solution:
        design = weights.design
        q = np.maximum(design.spread(weights.q), _TINY)
        if len(q) < len(weights.r):
            r = np.maximum(weights.r, max(TALL_FLOOR * weights.r.max(), _TINY))
            return self.for_coefficients(design, q, r, weights.accuracy, last)
        return self._for_multipliers(design, q, weights.r, weights.accuracy, last)

    def _for_multipliers(
        self, design: DesignMatrix, q: Floats, r: Floats, accuracy: float, last: Solution | None
    ) -> Solution:
        """W = Q A' L with (A Q A' + gamma R) L = B: the shortest solution of a wide system."""
        targets, gamma = self.targets, self.gamma
        # Centring makes A Q A' singular, so r cannot be allowed to vanish beside it.
        damping = np.maximum(gamma * r, _WIDE_FLOOR * q.sum())
        root_q, root_damping = np.sqrt(q), np.sqrt(damping)
        outer = _scaling(design, q, True, damping)

        start = targets if last is None else last.dual
        gradient = design.transpose_times(start)
        fitted = design.times(q * gradient) + damping * start
        multiple = np.vdot(start, targets) / max(float(np.vdot(start, fitted)), _TINY**2)
        sides = outer * (targets - multiple * fitted)
        # An error in the equations goes straight into J, so it must be small beside every residual.
        allowed = max(min(0.01 * r.min(), accuracy * r.sum() / len(r)), _PRECISION)
        system = System(design.packed, True, outer, root_q, root_damping)
        change = self.solve(system, sides, allowed * sqrt(outer @ outer))

        gradient = multiple * gradient + change[:, : len(q)] / root_q
        multipliers = multiple * start + change[:, len(q) :] / root_damping
        coef = q * gradient
        residual = targets - design.times(coef)
        # In this form, the solver's error enters the value only when squared.
        value = gamma * np.vdot(multipliers, targets + residual - damping * multipliers)
        return Solution(design, coef, residual, gamma * multipliers, value)

    def for_coefficients(
        self, design: DesignMatrix, q: Floats, r: Floats, accuracy: float, last: Solution | None
    ) -> Solution:
        """The least-squares solution of [R^-1/2 A; (gamma / Q)^1/2] W = [R^-1/2 B; 0]."""
        row_weights = 1 / r
        penalties = self.gamma / q
        coef, residual = self._resume(design, last)
        if len(q):
            inner, diagonal = np.sqrt(row_weights), np.sqrt(penalties)
            outer = _scaling(design, row_weights, False, penalties)
            sides = np.concatenate([inner * residual, -diagonal * coef], axis=1)
            allowed = accuracy * min(self.gamma, sqrt(len(r))) * float(outer.mean())
            allowed = max(allowed, 0.1 * _PRECISION * sqrt(np.vdot(sides, sides)))
            system = System(design.packed, False, outer, inner, diagonal)
            change = outer * self.solve(system, sides, allowed)
            # Updating keeps the digits of tiny residuals, which the multipliers divide by r.
            coef, residual = coef + change, residual - design.times(change)
        dual = row_weights * residual
        value = np.vdot(dual, residual) + np.vdot(coef, penalties * coef)
        return Solution(design, coef, residual, dual, float(value))

    def _resume(self, design: DesignMatrix, last: Solution | None) -> tuple[Floats, Floats]:
        """The last W on these columns, and its residual."""
        if last is not None and last.design is design:
            return last.coef, last.residual
        coef = np.zeros((len(self.targets), len(design.offsets)))
        if last is not None:
            _, here, there = np.intersect1d(design.columns, last.design.columns, True, True)
            coef[:, design.of_columns(here)] = last.coef[:, last.design.of_columns(there)]
        return coef, self.targets - design.times(coef)


def _scaling(design: DesignMatrix, weights: Floats, of_rows: bool, damping: Floats) -> Floats:
    """What gives the equations a unit diagonal. On sparse columns it saves LSQR many steps."""
    squares = gram_diagonal(design.packed, weights, of_rows)
    return (squares + _LEAST_MEAN_SQUARE * float(weights.sum()) + damping) ** -0.5
