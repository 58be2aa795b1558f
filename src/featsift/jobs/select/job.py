"""The whole job: rank, choose k, estimate the score, and check the table."""

from dataclasses import replace
from typing import Any

import numpy as np

from featsift.evaluation.curve import TOLERANCE
from featsift.evaluation.folds import is_count
from featsift.evaluation.judge import Judge
from featsift.evaluation.problem import Problem, prepare
from featsift.evaluation.procedure import (
    LARGEST,
    N_FOLDS,
    Procedure,
    Setting,
    run_trials,
    size_limits,
)
from featsift.evaluation.select_cv import check_tolerance
from featsift.jobs.notes import decisions
from featsift.jobs.select.assemble import assemble
from featsift.jobs.select.result import Selection
from featsift.jobs.select.survey import Survey
from featsift.methods.auto.selector import Auto
from featsift.methods.base import Selector
from featsift.methods.elimination.selectors import ModelElimination
from featsift.methods.factory import make_selector
from featsift.methods.information.selectors import MRMR
from featsift.models.pipelines import with_columns_named
from featsift.runtime.options import check_count
from featsift.runtime.seeds import Seed, as_seed
from featsift.runtime.tasks import beside
from featsift.runtime.threads import threads
from featsift.table.anndata_source import on_layer

_SHUFFLES = 8


def select(
    X: Any,
    y: Any,
    method: str | Selector = "auto",
    *,
    k: int | str | None = None,
    max_k: int | str | None = None,
    tolerance: float = TOLERANCE,
    event: Any = None,
    weight: Any = None,
    adjust: Any = None,
    blocks: Any = None,
    group: Any = None,
    time: Any = None,
    cv: Any = None,
    keep: Any = None,
    drop: Any = None,
    task: str = "auto",
    normalize: str | None = "auto",
    layer: str | None = None,
    model: Any = None,
    scoring: Any = None,
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> Selection:
    """Choose the columns of `X` that predict `y`, and score the choice on rows that it never saw.

    Parameters
    ----------
    X : a data frame, array or sparse matrix. A Dask table is scored on a sample of its rows.
    y : the target: a column's name, or a value per row. Rows without a label are left out.
        A frame, or a list of names, gives several targets, for which one set of columns is chosen.
    method : a method's name, or a selector.
    k : how many columns to choose. None leaves it to cross-validation, or to a method that decides.
    max_k : the most that may be chosen when `k` is None, or "all". None is 50.
    tolerance : the share of the best lead over chance that may be given up for fewer columns.
    event : a column's name, or a value per row. `y` is then the time until the event or censoring.
    weight : likewise. A whole number counts as that many copies of the row, and 0 leaves it out.
    adjust : covariates. They are in every model, and columns are chosen for what they add.
    blocks : a name for each set of columns that are chosen together and count once in `k`.
    group : a column's name, or a value per row. Rows of one group are never split between folds.
    time : likewise. Folds then train on the past and test on what follows.
    cv : how many folds; None is 5. Rows that turn out to belong together then share one. A
        splitter, or pairs of training and test positions, gives the folds as they are.
    keep, drop : columns to force in, and to rule out. Like `adjust` and `blocks`, they take
        patterns such as "town_*".
    task : "classification", "regression", "count", or "auto" to judge by the target.
    normalize : "logcpm" turns counts into log2(1 + counts per million), and None leaves them.
        "auto" does so for raw counts in an AnnData object, or in expression data from `read`.
    layer : the layer of an AnnData object to use in place of its `X`, or "raw".
    model : "linear", "kernel", "boosting", "forest", "1nn", an estimator, or None to suit.
    scoring : a scorer or its name. None is AUC, balanced accuracy, R squared, deviance explained
        or the C-index, by the target.
    random_state : the seed of the folds, the model and a method given by name.
    n_jobs : threads. It never changes the result.
    """
    if y is None:
        raise ValueError("select needs a target: y (-t) is a column's name, or a value per row.")
    check_tolerance(tolerance)
    seed = as_seed(random_state)
    selector = make_selector(method, seed)
    selector.check()
    selector.check_roles(weight is not None, False, True)
    with threads(n_jobs):
        roles = {"event": event, "weight": weight, "group": group, "time": time, "drop": drop}
        for name, given in (("keep", keep), ("adjust", adjust), ("blocks", blocks)):
            roles[name] = getattr(selector, name) if given is None else given
        roles["task"] = selector.task if task == "auto" else task
        problem = prepare(
            on_layer(X, layer), y, normalize=normalize, seeks_together=is_count(cv), **roles
        )
        notes = decisions(problem)
        if problem.sample.whole is not None and isinstance(selector, Auto):
            notes.append("On a Dask table of this size, the method 'auto' is 'mrmr'.")
            selector = MRMR(selector.k, n_jobs=selector.n_jobs)
        model = with_columns_named(model, problem.input_names)
        is_weighted = problem.table.rows.weights is not None
        judge = Judge.of(model, scoring, problem.table.y, seed, is_weighted)
        judge = replace(judge, n_shuffles=_SHUFFLES)
        if isinstance(selector, ModelElimination) and selector.estimator is None:
            selector.set_params(estimator=model)
        procedure = replace(_plan(problem, selector, judge, k, max_k, seed), tolerance=tolerance)
        if isinstance(k, int) and k > procedure.sizes[-1]:
            notes.append(
                f"k={k} is above the {procedure.sizes[-1]} candidate columns; all are kept."
            )
        if not is_count(cv):
            notes.append("The folds are those that cv gives.")
            problem = replace(problem, dates=[])
        folds = problem.folds(N_FOLDS if cv is None else cv, seed)
        procedure = procedure.ranked_on(problem.rest)
        tested, survey = beside(
            lambda: run_trials(procedure, problem.table, folds),
            lambda: Survey.of(problem, procedure, folds),
        )
        return assemble(problem, procedure, folds, *tested, survey, notes)


def _plan(
    problem: Problem, selector: Selector, judge: Judge, k: Any, max_k: Any, seed: int
) -> Procedure:
    check_count("k (-k)", k, also=["all", None])
    if k is not None and max_k is not None:
        raise ValueError("Set k (-k) or max_k (--max-k), not both.")
    if k is None and max_k is None and selector.has_given_k:
        k = selector.k
    table = problem.table
    selector.set_params(**problem.selector_roles, task=table.y.task)
    if isinstance(selector, Auto):  # Every fold must use the same search.
        selector.set_params(search=selector.search_for(table))
    selector.check(problem.sample.whole or table)
    decides = k is None and selector.k is None
    least, most = size_limits(selector, table, "all" if decides and max_k is None else max_k)
    if k is not None:
        n_units = selector.roles(table).n_units
        most = n_units if k == "all" else min(k, n_units)
    selector.set_params(k=None if decides else most)
    sizes, rule = np.arange(min(least, most), most + 1), LARGEST if k or decides else "tolerance"
    return Procedure(selector, [Setting({}, judge)], sizes, rule, seed, is_coarse=True)
