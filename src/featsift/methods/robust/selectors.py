"""RFS, GRFS and NRFS: presets of one objective and one reweighting loop."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self, cast

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from featsift.methods.abilities import Abilities
from featsift.methods.base import ClippingSelector
from featsift.methods.ranking import Ranking, best_first
from featsift.methods.robust.fitting import Fitter, auto_gamma
from featsift.methods.robust.objective import Regression
from featsift.methods.robust.reweighting import Settings
from featsift.runtime.arrays import Ints
from featsift.runtime.blas import check_integers
from featsift.runtime.options import check_choice, check_count, check_positive
from featsift.table.table import Table

_ROUNDS, _PROJECTION_ROUNDS = 2_000, 300
_BELOW_ANY_WEIGHT = 1e-12


@dataclass(eq=False, repr=False)
class _RobustSelector(ClippingSelector):
    """Rank columns by ||w_j|| at a minimum of sum_i ||a_i W - b_i||^p + gamma sum_j ||w_j||^p.

    Parameters
    ----------
    gamma : the penalty's weight. "auto" is a fixed share of the gamma that makes W zero.
    max_iter : the most rounds of reweighting. None means 2,000, or 300 projection steps.
    tol : for p = 1, the relative duality gap. For p < 1, the last relative change of any weight.
    accelerate : False gives the papers' plain rounds.
    clip : whether to tame wild values before standardising.

    Attributes
    ----------
    coef_ : W transposed, for standardised columns. A text column has its levels' norm.
    objective_ : J after each round.
    n_iter_, converged_ : the rounds taken, and whether they met `tol`.
    gamma_ : the gamma that was used.
    """

    _: KW_ONLY
    gamma: float | str = "auto"
    max_iter: int | None = None
    tol: float = 1e-4
    accelerate: bool = True

    p = 1.0
    _fitters = cast("dict[Any, Fitter] | None", None)  # `fit_each` lends it to each copy.

    @property
    def abilities(self) -> Abilities:
        return Abilities(
            uses_basis=True,
            weights="read",
            avoids_repeats=True,
            sees_spread=True,
            stays_sparse=self._step_name() == "lsqr",
        )

    def _step_name(self) -> str:
        return "direct"

    def _check_options(self) -> None:
        check_integers()
        check_positive("p", self.p, most=1)
        check_positive("gamma", self.gamma, also=["auto"])
        check_count("max_iter", self.max_iter, also=[None])
        check_positive("tol", self.tol)

    def _rank(self, table: Table, k: int | None, keep: Ints) -> Ranking:
        fitters = {} if self._fitters is None else self._fitters
        p, weights = float(self.p), table.rows.weights
        key = (
            self.clip,
            self.task,
            None if weights is None else p,
            repr((self.adjust, self.blocks)),
            *keep,
        )
        if key not in fitters:
            fitters[key] = Fitter(Regression.of(table, keep, bool(self.clip), p))
        fitter, step = fitters[key], self._step_name()
        unit = 1.0 if weights is None else float(weights.mean())  # J is solved in this unit.
        gamma = auto_gamma(fitter.problem, p) if self.gamma == "auto" else float(self.gamma) / unit
        max_iter = self.max_iter or (_PROJECTION_ROUNDS if step == "projection" else _ROUNDS)
        settings = Settings(p, gamma, self.tol, max_iter, self.accelerate, step != "lsqr")
        fit = fitter.fit(step, settings)

        self.coef_ = self._widen(fit.coef, 0.0)
        self.objective_, self.n_iter_ = unit * fit.objective, len(fit.objective)
        self.converged_, self.gamma_ = fit.converged, unit * gamma
        if not fit.converged:
            warnings.warn(
                f"{self!r} did not reach tol={self.tol:g} in max_iter={max_iter} rounds. "
                + (
                    "The projection step rarely does; solver='direct' reaches the minimum."
                    if step == "projection"
                    else "Raise max_iter or tol."
                ),
                ConvergenceWarning,
                stacklevel=4,
            )
        # Columns without weight follow all the others, nearest to entering first.
        ceiling = _BELOW_ANY_WEIGHT * fit.weights.min(initial=1.0, where=fit.weights > 0)
        nearness = fit.nearness / (fit.nearness.max() or 1.0)
        scores = np.where(fit.weights > 0, fit.weights, ceiling * nearness)
        details = {"weight": fit.weights, "nearness": np.where(fit.weights > 0, 1.0, nearness)}
        return Ranking(best_first(scores, k), scores, details)

    def _fit_table(self, table: Table) -> Self:
        # What stands if no column is usable, and so nothing is solved.
        self.coef_ = np.zeros((max(1, table.y.n_classes), table.n_columns))
        self.objective_, self.n_iter_, self.converged_ = np.empty(0), 0, True
        self.gamma_ = 0.0 if isinstance(self.gamma, str) else float(self.gamma)
        return super()._fit_table(table)

    def fit_each(self, table: Table, settings: Sequence[dict[str, Any]]) -> Iterator[Self]:
        """Standardise once and follow gamma downward, each p = 1 fit starting from the last.

        For p < 1 the minimum depends on the start, so those fits start as `fit` does.
        """
        copies = [clone(self).set_params(**setting) for setting in settings]
        for copy in copies:
            copy.check()
        fitters: dict[Any, Fitter] = {}
        for copy in sorted(copies, key=lambda c: -np.inf if c.gamma == "auto" else -c.gamma):
            copy._fitters = fitters
            copy.fit(table)
            del copy._fitters
        fitters.clear()
        yield from copies


@dataclass(eq=False, repr=False)
class RFS(_RobustSelector):
    """Robust feature selection (Nie et al. 2010): l2,1 loss and penalty, by direct steps."""


@dataclass(eq=False, repr=False)
class GRFS(_RobustSelector):
    """Generalised RFS (Wang, Chen and Wang 2014): l2,p loss and penalty, for 0 < p <= 1.

    `solver="direct"` solves each round exactly; `"projection"` takes one gradient step instead.
    """

    _: KW_ONLY
    p: float = 1.0
    solver: str = "direct"

    def _step_name(self) -> str:
        return self.solver

    def _check_options(self) -> None:
        super()._check_options()
        check_choice("solver", self.solver, ("direct", "projection"))


@dataclass(eq=False, repr=False)
class NRFS(_RobustSelector):
    """GRFS's objective with each round solved by LSQR (Zhi and Wu 2019). Sparse stays sparse."""

    _: KW_ONLY
    p: float = 1.0

    def _step_name(self) -> str:
        return "lsqr"
