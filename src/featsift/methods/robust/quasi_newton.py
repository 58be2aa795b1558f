"""Faster weights for p = 1, where the problem is convex.

With x = (r, gamma q), the least J is the least value of

    f(x) = (weighted sum of squares left by a step + sum x) / 2

whose gradient is (1 - g^2) / 2, where g is the factor by which a plain round multiplies x. Plain
rounds are thus gradient descent in sqrt(x), and L-BFGS replaces them. A barrier, -mu sum log x / 2,
keeps weights off zero, where they would stick; mu shrinks with the duality gap. Steps see only a
working set of columns, which is checked against all of them whenever its own gap has narrowed.
"""

from math import sqrt

import numpy as np

from featsift.methods.ranking import best_first
from featsift.methods.robust.objective import DesignMatrix, Regression, Solution
from featsift.methods.robust.products import norms
from featsift.methods.robust.reweighting import Outcome, Settings
from featsift.methods.robust.steps import Weights
from featsift.runtime.arrays import Floats, Ints, Mask
from featsift.runtime.kernel import kernel
from featsift.runtime.sums import add_times, dot

_MEMORY = 10
_NARROWING = 0.3  # The working set is reviewed when its gap is this share of the whole gap.
_BARRIER = 0.3  # The share of the next gap that the barrier may take up.
_MOST_UNREVIEWED = 60  # Rounds. A set that lacks a column may be too ill-posed to narrow its gap.
_BACKTRACK = 0.3
_MOST_FIRST_COLUMNS, _LEAST_NEW_COLUMNS = 400, 50
_MOST_EXITS = 2  # A column that keeps returning stays, so the working set cannot cycle.
_STEP_ACCURACY = 0.05  # As a share of the gap.


class QuasiNewtonRule:
    def __init__(self, problem: Regression, settings: Settings, start: Outcome | None) -> None:
        self.problem, self.settings = problem, settings
        self.gap, self.bound, self.barrier = 1.0, 0.0, 0.0
        self.exits = np.zeros(len(problem.scales), np.int64)
        self.until_review = _MOST_UNREVIEWED if start is None else 0
        if start is None or not len(start.weights.q):
            r, pulls = norms(problem.targets), problem.first_pulls
            columns = np.sort(
                _entering(pulls, settings.gamma, min(2 * len(r), _MOST_FIRST_COLUMNS))
            )
            design = problem.design.narrowed(columns, settings.dense)
            q = np.full(len(columns), 0.5 / max(1, len(columns))) / problem.scales[columns] ** 2
            r = np.maximum(r, 1e-8)
        else:
            design, q, r, _ = start.weights
            self.gap = settings.tol
        self.n_rows = len(r)
        self._move(design, np.sqrt(np.concatenate([r, settings.gamma * q])))
        self.moves, self.turns = np.zeros((2, _MEMORY, len(self.roots)))
        self.n_pairs = 0
        self.anchor: tuple[Floats, Floats, float] | None = None  # Roots, gradient and f.

    def _move(self, design: DesignMatrix, roots: Floats) -> None:
        self.roots, x, n = roots, roots * roots, self.n_rows
        accuracy = _STEP_ACCURACY * min(0.1, max(self.gap, self.settings.tol))
        self.weights = Weights(design, x[n:] / self.settings.gamma, x[:n], accuracy)

    def advance(self, solution: Solution, value: float, least: float) -> bool:
        roots, design = self.roots, solution.design
        growth = np.concatenate([norms(solution.dual), solution.sizes / self.weights.q])
        bound = np.vdot(solution.dual, self.problem.targets) / max(1.0, growth.max())
        own_gap = 1 - bound / value
        # The barrier holds a gap of its own open, so waiting for less could take for ever.
        held_open = 2 * self.barrier * len(roots) / value
        sought = max(_NARROWING * self.gap, 0.9 * self.settings.tol, held_open)
        self.until_review -= 1
        if self.until_review < 0 or own_gap < sought:
            return self._review(solution, growth[self.n_rows :], own_gap, least)

        merit = (solution.value + roots @ roots) / 2 - self.barrier * np.log(roots).sum()
        gradient = roots * (1 - growth * growth) - self.barrier / roots
        if self.anchor is not None:
            old_roots, old_gradient, old_merit = self.anchor
            move = roots - old_roots
            if merit > old_merit + 1e-13 * abs(old_merit):
                # An inexact step can understate f, so a point that cannot be beaten is given up.
                if move @ move < 1e-8 * own_gap**2 * value:
                    self.anchor, self.n_pairs = None, 0
                self._move(design, old_roots + _BACKTRACK * move)
                return False
            slot = self.n_pairs % _MEMORY
            self.moves[slot], self.turns[slot] = move, gradient - old_gradient
            self.n_pairs += 1
        self.anchor = roots, gradient, merit
        self._move(design, _descend(roots, gradient, self.moves, self.turns, self.n_pairs))
        return False

    def _review(self, solution: Solution, growth: Floats, own_gap: float, least: float) -> bool:
        """Measure the whole gap, then exchange columns and lower the barrier."""
        problem, settings, design, q = self.problem, self.settings, solution.design, self.weights.q
        pulls = problem.pulls(solution.dual)
        self.bound = max(self.bound, problem.lower_bound(solution.dual, pulls, settings.gamma))
        self.gap = (least - self.bound) / least
        typical = q.mean() if len(q) else 1.0
        # A column leaves if it would be short of entering even with its weight taken away.
        stays = growth * (1 + q / typical) > 1 - max(own_gap, settings.tol)
        stays |= (self.exits[design.columns] >= _MOST_EXITS) | (problem.scales[design.columns] > 1)
        if least - self.bound <= settings.tol * self.bound and stays.all():
            return True

        pulls[design.columns] = 0
        new = _entering(pulls, settings.gamma, max(_LEAST_NEW_COLUMNS, int(stays.sum()) // 2))
        seeds = typical * np.minimum(pulls[new] / settings.gamma - 1, 1) / sqrt(max(1, len(new)))
        roots = self.roots
        if len(new) or not stays.all():
            self.exits[design.columns[~stays]] += 1
            design, roots = self._exchange(design, stays, new, np.sqrt(settings.gamma * seeds))
        self.barrier = _BARRIER * max(_NARROWING * self.gap, settings.tol) * least / len(roots)
        self.anchor, self.until_review = None, _MOST_UNREVIEWED
        self._move(design, np.maximum(roots, sqrt(self.barrier)))
        return False

    def _exchange(
        self, design: DesignMatrix, stays: Mask, new: Ints, seeds: Floats
    ) -> tuple[DesignMatrix, Floats]:
        """The new working set and its roots. The L-BFGS memory follows the columns that stay."""
        n, columns = self.n_rows, np.concatenate([design.columns[stays], new])
        order = np.argsort(columns)
        sources = np.concatenate([n + np.flatnonzero(stays), len(self.roots) + np.arange(len(new))])
        sources = np.concatenate([np.arange(n), sources[order]])
        self.moves, self.turns = (
            np.hstack([pairs, np.zeros((_MEMORY, len(new)))]).take(sources, axis=1)
            for pairs in (self.moves, self.turns)
        )
        roots = np.concatenate([self.roots, seeds])[sources]
        return self.problem.design.narrowed(columns[order], self.settings.dense), roots


def _entering(pulls: Floats, gamma: float, most: int) -> Ints:
    violators = np.flatnonzero(pulls > gamma)
    return violators[best_first(pulls[violators], most)]


@kernel
def _descend(roots: Floats, gradient: Floats, moves: Floats, turns: Floats, n_pairs: int) -> Floats:
    """The next point by L-BFGS's two-loop recursion, kept inside the barrier."""
    n_used, direction = min(n_pairs, _MEMORY), gradient.copy()
    curvatures, shares, scale = np.zeros(_MEMORY), np.zeros(_MEMORY), 0.0
    for age in range(n_used):
        slot = (n_pairs - 1 - age) % _MEMORY
        curvatures[age] = dot(moves[slot], turns[slot])
        if curvatures[age] > 0:
            shares[age] = dot(moves[slot], direction) / curvatures[age]
            add_times(direction, -shares[age], turns[slot])
            scale = scale or curvatures[age] / dot(turns[slot], turns[slot])
    for i in range(len(direction)):
        direction[i] *= scale or 0.25  # A quarter of the gradient is a plain round.
    for age in range(n_used - 1, -1, -1):
        slot = (n_pairs - 1 - age) % _MEMORY
        if curvatures[age] > 0:
            share = dot(turns[slot], direction) / curvatures[age]
            add_times(direction, shares[age] - share, moves[slot])
    for i in range(len(roots)):
        direction[i] = min(direction[i], (1 - _BACKTRACK) * roots[i])
    if not dot(direction, gradient) > 0:
        for i in range(len(roots)):
            direction[i] = min(0.25 * gradient[i], (1 - _BACKTRACK) * roots[i])
    for i in range(len(roots)):
        direction[i] = roots[i] - direction[i]
    return direction
