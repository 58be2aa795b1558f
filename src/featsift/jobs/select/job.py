"""The whole job: rank, choose k, estimate the score, and check the table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from featsift.diagnostics.checks import run_checks
from featsift.diagnostics.drift import Profile
from featsift.diagnostics.likeness import MOST_COMPARED, Likeness
from featsift.diagnostics.stability import frequencies, nogueira_index, resampled_choices
from featsift.diagnostics.stand_ins import try_swaps
from featsift.evaluation.folds import Fold, make_folds
from featsift.evaluation.interval import score_interval
from featsift.evaluation.judge import Judge, Outcome, score_fold
from featsift.evaluation.problem import Problem, prepare
from featsift.evaluation.procedure import (
    LARGEST,
    N_FOLDS,
    Procedure,
    Setting,
    run_trials,
    size_limits,
)
from featsift.jobs.notes import decisions, outline
from featsift.jobs.select import prose
from featsift.jobs.select.provenance import describe_data, describe_settings, reduced_table
from featsift.jobs.select.reasons import explain_columns
from featsift.jobs.select.result import Selection
from featsift.methods.auto.selector import Auto
from featsift.methods.base import Selector
from featsift.methods.factory import make_selector
from featsift.methods.information.selectors import MRMR, Univariate
from featsift.runtime.arrays import Ints
from featsift.runtime.options import check_count
from featsift.runtime.seeds import Seed, as_seed
from featsift.runtime.tasks import run_tasks
from featsift.runtime.threads import threads
from featsift.table.anndata_source import on_layer
from featsift.table.table import Table
from featsift.table.usable import find_flaws

_MOST_BASELINE_CELLS = 25_000_000
_SHUFFLES = 8


def select(
    X: Any,
    y: Any,
    method: str | Selector = "auto",
    *,
    k: int | str | None = None,
    max_k: int | str | None = None,
    group: Any = None,
    time: Any = None,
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
    method : a method's name, or a selector.
    k : how many columns to choose. None leaves it to cross-validation, or to a method that decides.
    max_k : the most that may be chosen when `k` is None, or "all". None is 50.
    group : a column's name, or a value per row. Rows of one group are never split between folds.
    time : likewise. Folds then train on the past and test on what follows.
    keep, drop : columns to force in, and to rule out.
    task : "classification", "regression", or "auto" to judge by the target.
    normalize : "logcpm" turns counts into log2(1 + counts per million), and None leaves them.
        "auto" does so for raw counts in an AnnData object, or in expression data from `read`.
    layer : the layer of an AnnData object to use in place of its `X`, or "raw".
    model : "svm", "boosting", "forest", "linear", "1nn", an estimator, or None to suit the table.
    scoring : a scorer or its name. None is AUC, balanced accuracy or R squared, by the target.
    random_state : the seed of the folds, the model and a method given by name.
    n_jobs : threads. It never changes the result.
    """
    if y is None:
        raise ValueError("select needs a target: y (-t) is a column's name, or a value per row.")
    seed = as_seed(random_state)
    selector = make_selector(method, seed)
    selector.check()
    with threads(n_jobs):
        keep = selector.keep if keep is None else keep
        task = selector.task if task == "auto" else task
        roles = {"group": group, "time": time, "keep": keep, "drop": drop, "task": task}
        problem = prepare(on_layer(X, layer), y, normalize=normalize, **roles)
        notes = decisions(problem)
        if problem.sample.rest is not None and isinstance(selector, Auto):
            notes.append("On a Dask table of this size, the method 'auto' is 'mrmr'.")
            selector = MRMR(selector.k, n_jobs=selector.n_jobs)
        judge = replace(Judge.of(model, scoring, problem.table.y, seed), n_shuffles=_SHUFFLES)
        procedure = _plan(problem, selector, judge, k, max_k, seed)
        if isinstance(k, int) and k > problem.table.n_columns:
            notes.append(
                f"k={k} is above the {procedure.sizes[-1]} candidate columns; all are kept."
            )
        return _run(problem, procedure.ranked_on(problem.rest), notes)


def _plan(
    problem: Problem, selector: Selector, judge: Judge, k: Any, max_k: Any, seed: int
) -> Procedure:
    check_count("k (-k)", k, also=["all", None])
    if k is not None and max_k is not None:
        raise ValueError("Set k (-k) or max_k (--max-k), not both.")
    if k is None and max_k is None and selector.k != type(selector)().k:
        k = selector.k
    table = problem.table
    selector.set_params(keep=problem.keep or None, task=table.y.task)
    selector.check(problem.sample.whole or table)
    decides = k is None and selector.k is None
    least, most = size_limits(selector, table, "all" if decides and max_k is None else max_k)
    if k is not None:
        most = table.n_columns if k == "all" else min(k, table.n_columns)
    selector.set_params(k=None if decides else most)
    sizes, rule = np.arange(min(least, most), most + 1), LARGEST if k or decides else "1se"
    return Procedure(selector, [Setting({}, judge)], sizes, rule, seed, is_coarse=True)


def _run(problem: Problem, procedure: Procedure, notes: list[str]) -> Selection:
    table, judge = problem.table, replace(procedure.judge, n_shuffles=0)
    folds = make_folds(table.rows, N_FOLDS, procedure.seed)
    trials = run_trials(procedure, table, folds)
    # The outer folds are to all the rows what inner folds are to a training set.
    (curve,) = procedure.validate(table, folds, [[t.picks[0].ranking] for t in trials]).curves
    _, ranking, chosen = procedure.final_pick(problem.whole, [curve])
    why_k, cut = prose.explain_k(procedure, curve, len(chosen), table.n_columns)

    outcomes = [trial.outcomes[0] for trial in trials]
    score = float(np.mean([outcome.score for outcome in outcomes]))
    if not np.isfinite(score):
        raise ValueError(f"{judge.metric.name} is undefined on some test rows; set scoring.")
    chance = _chance(table, folds, judge, outcomes)
    with_all = None
    if table.n_rows * table.n_columns <= _MOST_BASELINE_CELLS:
        with_all = _mean_score(table, folds, judge, np.arange(table.n_columns))

    flaws = find_flaws(table, sees_missing=True)
    by_relevance = Univariate(min(MOST_COMPARED, table.n_columns)).fit(table).order_
    by_relevance = by_relevance[flaws[by_relevance] == 0]
    likeness = Likeness.of(table, chosen, by_relevance)
    swaps = try_swaps(table, chosen, likeness, folds, judge, abs(score - chance))
    subsets = resampled_choices(procedure, table, folds, trials, len(chosen))
    frequency = frequencies(subsets, table.n_columns)
    features = table.names(chosen)
    return Selection(
        features=features,
        score=score,
        metric=judge.metric.name,
        interval=score_interval(
            judge.metric, table.y.values, table.rows.units(), folds, outcomes, procedure.seed
        ),
        chance=chance,
        task=table.y.task,
        id_columns=problem.identifiers,
        profiles=[Profile.of(table, j) for j in chosen.tolist()],
        settings=describe_settings(problem, procedure),
        data=describe_data(problem),
        all_columns_score=with_all,
        stability=nogueira_index(np.delete(frequency, chosen[: len(problem.keep)]), len(subsets)),
        checks=run_checks(problem, by_relevance, flaws, likeness, folds, chosen),
        notes=[*notes, outline(problem), *prose.explain_sample(problem)],
        curve=curve.frame(),
        stand_ins=swaps,
        redundancy=pd.DataFrame(likeness.among_chosen, features, features),
        why_k=why_k,
        methods=prose.describe_methods(problem, procedure, len(folds), len(subsets)),
        reduced=reduced_table(problem, features),
        _columns=explain_columns(problem, ranking, chosen, cut, flaws, likeness, frequency, swaps),
    )


def _chance(
    table: Table, folds: Sequence[Fold], judge: Judge, outcomes: Sequence[Outcome]
) -> float:
    """The better of a constant guess, and of the model's own guesses against shuffled labels."""
    if judge.metric.name == "r2":  # A constant guess scores below 0 by its bad luck alone.
        return 0.0
    constant = _mean_score(table, folds, judge, np.arange(0))
    return max(constant, float(np.mean([outcome.shuffled for outcome in outcomes])))


def _mean_score(table: Table, folds: Sequence[Fold], judge: Judge, columns: Ints) -> float:
    tasks = [(fold, [columns]) for fold in folds]
    return float(np.mean(run_tasks(score_fold, (table, judge), tasks, "Scoring the baselines")))
