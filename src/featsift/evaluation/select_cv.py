"""Choose k, and a method's parameters, by cross-validation."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.model_selection import ParameterGrid
from sklearn.utils.validation import check_is_fitted

from featsift.evaluation.curve import RULES, TOLERANCE, Curve
from featsift.evaluation.folds import is_count
from featsift.evaluation.judge import Judge
from featsift.evaluation.metrics import metric_title
from featsift.evaluation.problem import prepare_as_given
from featsift.evaluation.procedure import N_FOLDS, Procedure, Setting, size_limits
from featsift.methods.base import Selector
from featsift.methods.factory import make_selector
from featsift.methods.transformer import ColumnKeeper
from featsift.models.covariates import as_covariates
from featsift.models.pipelines import with_columns_named
from featsift.runtime.options import check_choice
from featsift.runtime.seeds import Seed, as_seed
from featsift.runtime.threads import threads
from featsift.table.table import column_names

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ESTIMATOR = "estimator__"


class SelectCV(ColumnKeeper):
    """Cross-validate a selector's top 1, 2, ... `max_k`, ranking anew inside each fold.

    `best_score_` is optimistic, being the best of many; `featsift.select` gives an honest score.

    Parameters
    ----------
    selector : a featsift selector, or a method's name. Its own `k` is ignored.
    estimator : a scikit-learn estimator, or a model's name as for `select`. None suits the
        table. Text reaches it as indicators, and gaps are filled unless it takes them.
    cv : a number of folds, which are made as for `select`; a splitter; or pairs of training and
        test rows.
    scoring : a scorer or its name. None is AUC, balanced accuracy or R squared, by the target.
    max_k : the largest k to score, or "all". None is 50, or all if there are fewer.
    rule : "best" takes the best mean; "1se" the smallest k within a standard error of it;
        "tolerance" the smallest that gives up at most that share of the best lead over chance.
    param_grid : the selector's parameters to try, as for GridSearchCV. Those that start with
        "estimator__" go to the estimator.

    Attributes
    ----------
    k_, best_params_, best_score_ : the choice, and its mean score.
    order_, scores_, selector_ : from the selector, refitted on all rows.
    n_scored_rows_ : the rows that the folds were cut from. Of a large Dask table they are a sample,
        and one ranking, made on the other rows, serves all folds.
    cv_results_ : arrays with an entry per setting and k: "k", "params", "mean_test_score",
        "std_test_score", and "split0_test_score" and so on.
    """

    def __init__(
        self,
        selector: Selector | str,
        estimator: Any = None,
        cv: Any = 5,
        scoring: Any = None,
        max_k: int | str | None = None,
        rule: str = "1se",
        param_grid: Any = None,
        *,
        tolerance: float = TOLERANCE,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.selector = selector
        self.estimator = estimator
        self.cv = cv
        self.scoring = scoring
        self.max_k = max_k
        self.rule = rule
        self.param_grid = param_grid
        self.tolerance = tolerance
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None, groups: Any = None, sample_weight: Any = None) -> Self:
        """With `groups` and a number for `cv`, no group is split between training and test rows.

        `sample_weight` counts in ranking, fitting and scoring.
        """
        check_choice("rule", self.rule, RULES)
        check_tolerance(self.tolerance)
        selector, seed = make_selector(self.selector), as_seed(self.random_state)
        selector.check_roles(sample_weight is not None, False, True)
        with threads(self.n_jobs):
            problem = prepare_as_given(
                X, y, groups, sample_weight, selector.adjust, selector.task, is_count(self.cv)
            )
            table, grid = problem.table, list(ParameterGrid(self.param_grid or {}))
            if len(covariates := selector.roles(table).covariates):
                table = table.with_rows(covariates=as_covariates(table.take_columns(covariates)))
            least, most = size_limits(selector, table, self.max_k)
            estimator = with_columns_named(self.estimator, table.names())
            judge = Judge.of(estimator, self.scoring, table.y, seed, table.rows.weights is not None)
            folds = problem.folds(N_FOLDS if self.cv is None else self.cv, seed)
            settings = [_as_setting(params, selector, judge) for params in grid]
            sizes = np.arange(least, most + 1)
            procedure = Procedure(
                selector.set_params(k=most),
                settings,
                sizes,
                self.rule,
                seed,
                tolerance=self.tolerance,
            )
            curves = procedure.ranked_on(problem.rest).validate(table, folds).curves
            best, self.selector_, self.order_, _ = procedure.final_pick(problem.whole, curves)
        self._curve, choice = curves[best], curves[best].choose(self.rule, self.tolerance)
        self.k_, self.scores_ = int(self._curve.ks[choice]), self.selector_.scores_
        self.best_params_, self.best_score_ = grid[best], float(self._curve.means[choice])
        self.metric_, self.cv_results_ = judge.metric.name, _results(grid, curves)
        self.n_scored_rows_ = table.n_rows
        self._remember_columns(table)
        return self

    def summary(self) -> pd.DataFrame:
        """The selector's summary of the chosen columns."""
        check_is_fitted(self, "order_")
        rows = self.selector_.summary(all_columns=True).set_index("feature", drop=False)
        names = column_names(self._names, self.order_)
        ranks = rows.loc[names, "rank"]
        return rows.loc[names].reset_index(drop=True).assign(rank=pd.factorize(ranks)[0] + 1)

    def plot(self) -> "Figure":  # noqa: UP037
        """A Matplotlib figure of the score against k."""
        from featsift.report.figures import curve

        check_is_fitted(self, "order_")
        return curve(self._curve.frame(), self.k_, metric_title(self.metric_)).figure()


def check_tolerance(tolerance: Any) -> None:
    if not isinstance(tolerance, Real) or not 0 <= float(tolerance) < 1:
        raise ValueError(f"tolerance (--tolerance) must be from 0 to below 1; got {tolerance!r}.")


def _as_setting(params: dict[str, Any], selector: Selector, judge: Judge) -> Setting:
    """One point of the grid as the selector's parameters, and a judge with the estimator's."""
    own = {
        n.removeprefix("selector__"): v for n, v in params.items() if not n.startswith(_ESTIMATOR)
    }
    for name in own.keys() & {"adjust", "blocks"}:
        raise ValueError(f"param_grid cannot set {name}: the scores would answer other questions.")
    if "k" in own:
        raise ValueError("param_grid cannot set k: every k up to max_k is scored.")
    make_selector(selector, **own).check()
    rest = {n.removeprefix(_ESTIMATOR): v for n, v in params.items() if n.startswith(_ESTIMATOR)}
    return Setting(own, replace(judge, model=judge.model.with_params(rest)))


def _results(grid: Sequence[dict[str, Any]], curves: Sequence[Curve]) -> dict[str, Any]:
    params = [each for each, curve in zip(grid, curves, strict=True) for _ in curve.ks]
    scores = np.vstack([curve.scores for curve in curves])
    return {
        "k": np.concatenate([curve.ks for curve in curves]),
        "params": params,
        **{
            f"param_{name}": np.fromiter((each.get(name) for each in params), object)
            for name in dict.fromkeys(name for each in grid for name in each)
        },
        "mean_test_score": np.concatenate([curve.means for curve in curves]),
        "std_test_score": np.nanstd(scores, axis=1),
        **{f"split{i}_test_score": column for i, column in enumerate(scores.T)},
    }
