"""The projection step: one projected gradient step in place of a solve.

With g = gamma^(1/p), M = [A, -g I] and Y = [W; (A W - B) / g], J is gamma sum ||y_i||^p subject to
M Y = B. A step moves along S = -P D Y, where P projects onto M's null space and D holds the
weights, as far as lowers the weighted sum of squares. The lower block is kept as the residual
itself, since g can be anything from 1e-24 to 1e24.
"""

import numpy as np
from scipy.linalg import eigh

from featsift.methods.robust.objective import ROUNDING, Regression, Solution
from featsift.methods.robust.reweighting import Settings, gap_is_closed
from featsift.methods.robust.steps import Weights
from featsift.runtime.arrays import Floats

_RANK_CUTOFF = 1e-12
_LOG_RANGE = 50  # Of g, within which g^2 and 1 / g^2 stay finite.
_FIRST_SMOOTHING, _LEAST_SMOOTHING = 3.0, 1e-6  # Shares of the mean ||y||.
_MOMENTUM = 0.95
_SHRINKING_SHARE = 0.9  # Of the rounds.
_SETTLED = 0.01  # A round's change of J, as a share of the tolerance.


class Projector:
    """The eigenvectors of the smaller of A A' and A'A, which invert M M' for every gamma."""

    def __init__(self, problem: Regression) -> None:
        self.design = problem.design.narrowed(problem.design.columns, dense=True)
        source = self.design.matrix
        self.wide = source.shape[0] >= source.shape[1]
        gram = source.T @ source if self.wide else source @ source.T
        squares, vectors = eigh(gram, driver="evd", overwrite_a=True, check_finite=False)
        in_range = squares > _RANK_CUTOFF * squares[-1]
        self.squares, self.vectors = squares[in_range], np.ascontiguousarray(vectors[:, in_range])

    def ridge(self, targets: Floats, gamma: float) -> Floats:
        sides = targets if self.wide else self.design.transpose_times(targets)
        solved = (sides @ self.vectors / (self.squares + gamma)) @ self.vectors.T
        return self.design.transpose_times(solved) if self.wide else solved

    def project(self, upper: Floats, lower: Floats, g2: float) -> tuple[Floats, Floats]:
        """S = (A'A + g^2 I)^-1 g^2 (A' lower - upper), the upper block of -P D Y, and A S."""
        design, squares, vectors = self.design, self.squares, self.vectors
        if self.wide:
            seen, pushed = design.times(upper) @ vectors, lower @ vectors
            multipliers = (seen + g2 * pushed) / (squares + g2)
            moved = (squares * pushed - seen) * (g2 / (squares + g2))
            return design.transpose_times(multipliers @ vectors.T) - upper, moved @ vectors.T
        downhill = (design.transpose_times(lower) - upper) @ vectors
        step = (downhill * (g2 / (squares + g2))) @ vectors.T
        if len(squares) < len(vectors):
            step -= upper - upper @ vectors @ vectors.T  # What A cannot see only costs.
        return step, design.times(step)


class ProjectionStep:
    """Acceleration adds Nesterov's momentum.

    Conjugate directions get no closer, and amplify rounding until row order changes the ranking.
    """

    def __init__(self, projector: Projector, targets: Floats, settings: Settings) -> None:
        self.projector, self.targets, self.settings = projector, targets, settings
        self.g2 = _g(settings) ** 2
        self.previous: tuple[Floats, Floats] | None = None

    def __call__(self, weights: Weights, last: Solution | None) -> Solution:
        design, gamma = weights.design, self.settings.gamma
        if last is None:
            coef = self.projector.ridge(self.targets, gamma)
            residual = self.targets - design.times(coef)
            return Solution(design, coef, residual, residual, np.nan)
        column_weights, row_weights = 1 / design.spread(weights.q), 1 / (gamma * weights.r)
        upper, lower = column_weights * last.coef, row_weights * last.residual
        step, moved = self.projector.project(upper, lower, self.g2)
        dual = gamma * (lower - moved / self.g2)

        slope = np.vdot(lower, moved) - np.vdot(upper, step)
        curvature = np.vdot(step, column_weights * step) + np.vdot(moved, row_weights * moved)
        length = slope / curvature if curvature > 0 else 0.0
        coef, residual = last.coef + length * step, last.residual - length * moved
        if self.settings.accelerate:
            old_coef, old_residual = self.previous or (coef, residual)
            self.previous = coef, residual
            coef = coef + _MOMENTUM * (coef - old_coef)
            residual = residual + _MOMENTUM * (residual - old_residual)
        return Solution(design, coef, residual, dual, np.nan)


class SmoothedRule:
    """The plain weights with ||y||^2 + e^2 for ||y||^2.

    Without e, the first row to near zero has so large a weight that steps have no length. So e
    starts large and shrinks evenly over most of the rounds that are allowed.
    """

    def __init__(self, problem: Regression, projector: Projector, settings: Settings) -> None:
        self.problem, self.settings, self.g = problem, settings, _g(settings)
        # Smoothing by a share s adds about s^p to J, and that many rounds leave about 1 / rounds.
        self.least_smoothing = max(settings.max_iter ** (-1 / settings.p), _LEAST_SMOOTHING)
        self.smoothing = _FIRST_SMOOTHING
        n_rounds = _SHRINKING_SHARE * settings.max_iter
        self.shrinking = (self.least_smoothing / self.smoothing) ** (1 / n_rounds)
        self.weights = Weights(projector.design, np.empty(0), np.empty(0), 0.0)
        self.previous = np.inf

    def advance(self, solution: Solution, value: float, least: float) -> bool:
        p, sizes, errors = self.settings.p, solution.sizes, solution.errors
        total = sizes.sum() + errors.sum(where=errors > ROUNDING) / self.g
        e = self.smoothing * total / (len(sizes) + len(errors))
        q, r = (
            (y * y + (floor**2 + 1e-100)) ** (1 - p / 2)
            for y, floor in ((sizes, e), (errors, e * self.g))
        )
        self.weights = Weights(solution.design, q, r, 0.0)
        settled = abs(self.previous - value) <= _SETTLED * self.settings.tol * value
        self.previous = value
        self.smoothing = max(self.least_smoothing, self.shrinking * self.smoothing)
        if p == 1:
            return settled and gap_is_closed(self.problem, solution, least, self.settings)
        return settled and self.smoothing == self.least_smoothing


def _g(settings: Settings) -> float:
    return float(10 ** np.clip(np.log10(settings.gamma) / settings.p, -_LOG_RANGE, _LOG_RANGE))
