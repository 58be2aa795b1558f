"""The one reweighting loop, and the papers' rule for the next weights."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from featsift.methods.robust.objective import Regression, Solution, objective
from featsift.methods.robust.steps import Weights
from featsift.runtime.arrays import Floats
from featsift.runtime.progress import track

_STEP_ACCURACY = 1e-9  # For p < 1, each round amplifies the errors of the last.
_MOST_FAILURES = 3
_VANISHED, _ALL_VANISHED = 1e-6, 1e-14


@dataclass(frozen=True)
class Settings:
    p: float
    gamma: float
    tol: float
    max_iter: int
    accelerate: bool
    dense: bool  # Whether the step needs its columns as an array.


class Rule(Protocol):
    weights: Weights

    def advance(self, solution: Solution, value: float, least: float) -> bool:
        """Set the next weights, or return True to stop. `value` is J, and `least` its record."""


@dataclass(frozen=True)
class Outcome:
    """`best` has the least J. `last` and `weights` are those of the final round."""

    best: Solution
    last: Solution
    weights: Weights
    rule: Rule
    objective: Floats
    converged: bool


def reweight(
    step: Callable[[Weights, Solution | None], Solution],
    rule: Rule,
    settings: Settings,
    last: Solution | None = None,
) -> Outcome:
    """Alternate steps and new weights. A step that raises J never becomes the answer."""
    history: list[float] = []
    with track("Reweighting", settings.max_iter) as advance:
        while True:
            weights = rule.weights
            last = step(weights, last)
            value = objective(last, settings.p, settings.gamma)
            if not history or value <= history[-1]:
                best, least = last, value
            history.append(least)
            advance(1)
            converged = rule.advance(last, value, least)
            if converged or len(history) == settings.max_iter:
                return Outcome(best, last, weights, rule, np.array(history), converged)


class PlainRule:
    """q_j = ||w_j||^(2-p) and r_i = ||a_i W - b_i||^(2-p), from q = r = 1.

    Each exact step lowers J. For p < 1 a row of W that nears zero never returns, so acceleration
    leaves it out of later steps, on the way to the same local minimum. Zero is then always a local
    minimum, so what tells how near a column came is its lifetime: the rounds for which it lasted.
    """

    def __init__(self, problem: Regression, settings: Settings) -> None:
        self.problem, self.settings, self.failures = problem, settings, 0
        design = problem.design.narrowed(problem.design.columns, settings.dense)
        q, r = np.ones(len(design.columns)), np.ones(problem.targets.shape[1])
        self.weights = Weights(design, q, r, _STEP_ACCURACY)
        self.n_rounds, self.lifetimes = 0, np.zeros(len(q))

    def advance(self, solution: Solution, value: float, least: float) -> bool:
        p, design, sizes = self.settings.p, solution.design, solution.sizes
        q = sizes ** (2 - p)
        # The last size gives the fraction of a round that orders columns that vanish together.
        share = sizes / max(_VANISHED * sizes.max(initial=0), _ALL_VANISHED)
        alive = np.flatnonzero((share >= 1) | ((q > self.weights.q) & (sizes > _ALL_VANISHED)))
        share = 1 / (1 - np.log(np.clip(share, 1e-300, 1)))
        share[alive] = 1
        lifetimes = self.lifetimes[design.columns]
        self.lifetimes[design.columns] = np.where(
            (lifetimes == self.n_rounds) | (share == 1), self.n_rounds + share, lifetimes
        )
        self.n_rounds += 1
        moving = (abs(q - self.weights.q) > self.settings.tol * q) & (
            lifetimes == self.n_rounds - 1
        )
        if self.settings.accelerate and len(alive) < len(q):
            design, q = design.narrowed(alive, self.settings.dense), q[alive]
        self.weights = Weights(design, q, solution.errors ** (2 - p), _STEP_ACCURACY)

        self.failures = self.failures + 1 if value > least else 0
        if p == 1:
            return gap_is_closed(self.problem, solution, least, self.settings)
        # J pauses while columns compete, so the test is on W. Only rounding can make J rise.
        return not moving.any() or self.failures == _MOST_FAILURES


def gap_is_closed(
    problem: Regression, solution: Solution, least: float, settings: Settings
) -> bool:
    bound = problem.lower_bound(solution.dual, problem.pulls(solution.dual), settings.gamma)
    return least - bound <= settings.tol * bound
