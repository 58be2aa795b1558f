"""Choose k, and a method's parameters, by cross-validation."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid, check_cv
from sklearn.utils.validation import check_is_fitted

from featsift.methods.base import Selector
from featsift.methods.names import make_selector
from featsift.methods.transformer import ColumnKeeper
from featsift.runtime.arrays import Ints
from featsift.runtime.options import check_choice, check_count
from featsift.runtime.seeds import Seed, as_seed
from featsift.runtime.tasks import run_tasks
from featsift.runtime.threads import threads
from featsift.table.convert import as_table, is_lazy
from featsift.table.table import Table, column_names
from featsift.validation.curve import RULES, Curve, full_curve
from featsift.validation.folds import Fold, as_design
from featsift.validation.judge import Judge
from featsift.validation.metrics import metric_title

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DEFAULT_MAX_K = 50
_ESTIMATOR = "estimator__"
_GROUP = "featsift group"


class SelectCV(ColumnKeeper):
    """Cross-validate a selector's top 1, 2, ... `max_k`, ranking anew inside each fold.

    `best_score_` is optimistic, being the best of many; `featsift.select` gives an honest score.

    Parameters
    ----------
    selector : a featsift selector, or a method's name. Its own `k` is ignored.
    estimator : a scikit-learn estimator, or a model's name as for `select`. None suits the
        table. Text reaches it as indicators, and gaps are filled unless it takes them.
    cv : a number of shuffled, stratified folds; a splitter; or pairs of training and test rows.
    scoring : a scorer or its name. None is AUC, balanced accuracy or R squared, by the target.
    max_k : the largest k to score, or "all". None is 50, or all if there are fewer.
    rule : "best" takes the best mean; "1se" the smallest k within a standard error of it.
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
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """With `groups` and a number for `cv`, no group is split between training and test rows."""
        check_choice("rule", self.rule, RULES)
        selector, seed = make_selector(self.selector), as_seed(self.random_state)
        with threads(self.n_jobs):
            if is_lazy(X):
                whole, rest, X, y, groups = self._sample(X, y, groups, selector.task)
                table = as_table(X, y, whole.y.task)
            else:
                whole = table = as_table(X, y, selector.task)
                rest = None
            table.y.check_varies()
            least, most = size_limits(selector, table, self.max_k)
            selector.set_params(k=most)
            judge = Judge.of(self.estimator, self.scoring, table.y, seed)
            folds = self._folds(X, table, groups, seed)

            grid = list(ParameterGrid(self.param_grid or {}))
            settings, judges = zip(*(_split(each, selector, judge) for each in grid), strict=True)
            distinct = [each for i, each in enumerate(settings) if each not in settings[:i]]
            if rest is None:
                shared = table, selector, distinct
                fits = run_tasks(fit_fold, shared, folds, "Ranking in each fold")
            else:
                fits = [list(selector.fit_each(rest, distinct))] * len(folds)
            curves = []
            for setting, its_judge in zip(settings, judges, strict=True):
                tops = [per_setting[distinct.index(setting)].top for per_setting in fits]
                curves.append(full_curve(table, folds, tops, its_judge, np.arange(least, most + 1)))

            best = int(np.argmax([curve.means.max() for curve in curves]))
            selector.set_params(**settings[best])
            self.selector_: Selector = selector.fit(table if rest is None else whole)
        choice = curves[best].choose(self.rule)
        self.k_ = int(curves[best].ks[choice])
        self.best_params_, self.best_score_ = grid[best], float(curves[best].means[choice])
        self.order_, self.scores_ = self.selector_.top(self.k_), self.selector_.scores_
        self.metric_, self.cv_results_ = judge.metric.name, _results(grid, curves)
        self._curve, self.n_scored_rows_ = curves[best], table.n_rows
        self._remember_columns(table)
        return self

    def _sample(self, X: Any, y: Any, groups: Any, task: str) -> tuple[Table, Any, Any, Any, Any]:
        """A Dask table and its rows to rank on; then X, y and the groups of those to score on."""
        from featsift.table.partitioned import as_partitioned
        from featsift.validation.holdout import hold_out

        if not (self.cv is None or isinstance(self.cv, Integral) or hasattr(self.cv, "split")):
            raise ValueError("On a Dask table, cv must be a number of folds or a splitter.")
        if groups is None:
            whole = as_partitioned(X, y, task)
            sample, rest = hold_out(whole)
            return whole, rest, sample.X, sample.y, None
        if not (is_lazy(groups) and hasattr(groups, "index") and hasattr(X, "assign")):
            raise ValueError("On a Dask table, groups must be a series from the same frame as X.")
        whole, own = as_partitioned(X.assign(**{_GROUP: groups}), y, task), np.arange(X.shape[1])
        sample, rest = hold_out(whole, group=len(own))
        groups = sample.X.pop(_GROUP)
        return whole.narrowed(own), rest and rest.narrowed(own), sample.X, sample.y, groups

    def _folds(self, X: Any, table: Table, groups: Any, seed: int) -> list[Fold]:
        design = as_design(X, table, groups)
        if isinstance(self.cv, Integral):
            check_count("cv", self.cv, least=2)
            return design.folds(table.y, int(self.cv), seed)
        splitter = check_cv(self.cv, table.y.values, classifier=table.y.classes is not None)
        rows = np.arange(table.n_rows)
        splits = splitter.split(rows[:, None], table.y.values, groups)
        return [(rows[train], rows[test]) for train, test in splits]

    def summary(self) -> pd.DataFrame:
        """The selector's summary of the chosen columns."""
        check_is_fitted(self, "order_")
        rows = self.selector_.summary(all_columns=True).set_index("feature", drop=False)
        names = column_names(self._names, self.order_)
        return rows.loc[names].reset_index(drop=True).assign(rank=np.arange(1, self.k_ + 1))

    def plot(self) -> "Figure":
        """A Matplotlib figure of the score against k."""
        from featsift.report.figures import curve

        check_is_fitted(self, "order_")
        return curve(self._curve.frame(), self.k_, metric_title(self.metric_)).figure()


def size_limits(selector: Selector, table: Table, max_k: int | str | None) -> tuple[int, int]:
    """The least and the greatest k to try. Kept columns set the least."""
    check_count("max_k (--max-k)", max_k, also=["all", None])
    least = max(1, len(table.locate(selector.keep, "keep")))
    if max_k is None:
        return least, min(table.n_columns, max(DEFAULT_MAX_K, least + 10))
    most = table.n_columns if isinstance(max_k, str) else min(max_k, table.n_columns)
    if most < least:
        raise ValueError(f"keep names {least} columns, which is more than max_k={max_k}.")
    return least, most


def fit_fold(
    shared: tuple[Table, Selector, Sequence[dict[str, Any]]], fold: tuple[Ints, Any]
) -> list[Selector]:
    """The selector under each setting, fitted on a fold's training rows."""
    table, selector, settings = shared
    return list(selector.fit_each(table.take_rows(fold[0]), settings))


def _split(
    params: dict[str, Any], selector: Selector, judge: Judge
) -> tuple[dict[str, Any], Judge]:
    """One point of the grid as the selector's setting, and a judge with the estimator's."""
    own = {
        n.removeprefix("selector__"): v for n, v in params.items() if not n.startswith(_ESTIMATOR)
    }
    if "k" in own:
        raise ValueError("param_grid cannot set k: every k up to max_k is scored.")
    make_selector(selector, **own).check()
    rest = {n.removeprefix(_ESTIMATOR): v for n, v in params.items() if n.startswith(_ESTIMATOR)}
    estimator = clone(judge.model.estimator).set_params(**rest)
    return own, replace(judge, model=replace(judge.model, estimator=estimator))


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
