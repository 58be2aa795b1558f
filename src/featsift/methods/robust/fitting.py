"""Put a step and a rule together, and read the result back in the table's terms."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from featsift.methods.robust.cholesky import cholesky
from featsift.methods.robust.objective import Regression
from featsift.methods.robust.pinning import PinningStep
from featsift.methods.robust.preconditioning import LsqrSeries
from featsift.methods.robust.projection import ProjectionStep, Projector, SmoothedRule
from featsift.methods.robust.quasi_newton import QuasiNewtonRule
from featsift.methods.robust.reweighting import Outcome, PlainRule, Settings, reweight
from featsift.methods.robust.steps import ExactStep
from featsift.runtime.arrays import Floats

_MOST_CONTENDERS, _MOST_SHARE = 5_000, 0.6


def auto_gamma(problem: Regression, p: float) -> float:
    """The best share of the largest gamma was measured as 0.4 at p = 1, and 0.25 below it.

    On a very wide table with little signal, that share lets in about as many noise columns as
    there are rows, which is slow and of no use to a ranking. There the share is raised.
    """
    largest, pulls = problem.largest_gamma, problem.first_pulls
    gamma = (0.4 if p == 1 else 0.25) * largest
    if len(pulls) > _MOST_CONTENDERS:
        crowded = np.partition(pulls, -_MOST_CONTENDERS)[-_MOST_CONTENDERS]
        gamma = float(np.clip(crowded, gamma, _MOST_SHARE * largest))
    return gamma or 1.0


@dataclass(frozen=True)
class Fit:
    """`coef` is outputs by columns. `weights` holds ||w_j||, and `nearness` orders its zeros."""

    coef: Floats
    weights: Floats
    nearness: Floats
    objective: Floats
    converged: bool


class Fitter:
    """Fits one problem under many settings, reusing what does not change the answer."""

    def __init__(self, problem: Regression) -> None:
        self.problem = problem
        self.optima: dict[str, Outcome] = {}  # Per step, the latest for p = 1.

    @cached_property
    def projector(self) -> Projector:
        return Projector(self.problem)

    def fit(self, step_name: str, settings: Settings) -> Fit:
        problem, outcome = self.problem, self._minimise(step_name, settings)
        design, scales = outcome.best.design, problem.scales[outcome.best.design.columns]
        by_variable = problem.rotation.T @ outcome.best.coef
        by_column = by_variable
        if design.has_groups:
            pooled = np.sqrt(np.add.reduceat(by_variable**2, design.starts[:-1], axis=1))
            by_column = np.where(design.widths > 1, pooled, by_variable[:, design.starts[:-1]])
        coef = np.zeros((len(by_variable), len(problem.scales)))
        weights = np.zeros(len(problem.scales))
        coef[:, design.columns] = by_column * scales
        weights[design.columns] = outcome.best.sizes * scales
        if isinstance(outcome.rule, PlainRule) and settings.p < 1:
            nearness = outcome.rule.lifetimes
            weights[nearness < outcome.rule.n_rounds] = 0
        else:
            nearness = problem.pulls(outcome.last.dual)
        return Fit(coef, weights, nearness, outcome.objective, outcome.converged)

    def _minimise(self, step_name: str, settings: Settings) -> Outcome:
        problem = self.problem
        if step_name == "projection":
            projection = ProjectionStep(self.projector, problem.targets, settings)
            return reweight(projection, SmoothedRule(problem, self.projector, settings), settings)
        solve = LsqrSeries() if step_name == "lsqr" else cholesky
        step = ExactStep(solve, problem.targets, settings.gamma)
        if settings.p < 1 or not settings.accelerate:
            rule = PlainRule(problem, settings)
            whole = rule.weights.design
            can_pin = settings.accelerate and len(whole.packed.dense)
            return reweight(PinningStep(step, whole) if can_pin else step, rule, settings)
        start = self.optima.get(step_name)
        faster = QuasiNewtonRule(problem, settings, start)
        self.optima[step_name] = reweight(step, faster, settings, start.last if start else None)
        return self.optima[step_name]
