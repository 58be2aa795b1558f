"""The whole job: rank, choose k, estimate the score, and check the table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from featsift.methods.base import Selector
from featsift.methods.information.selectors import Univariate
from featsift.methods.names import make_selector
from featsift.methods.select_cv import size_limits
from featsift.runtime.arrays import Ints
from featsift.runtime.options import check_count
from featsift.runtime.seeds import Seed, as_seed
from featsift.runtime.tasks import run_tasks
from featsift.runtime.threads import threads
from featsift.study import prose
from featsift.study.checks import run_checks
from featsift.study.likeness import MOST_COMPARED, Likeness
from featsift.study.nested import N_FOLDS, Procedure, Trial, run_trials
from featsift.study.problem import Problem, prepare
from featsift.study.profiles import Profile
from featsift.study.provenance import describe_data, describe_settings, reduced_table
from featsift.study.reasons import explain_columns
from featsift.study.result import Selection
from featsift.study.stability import frequencies, nogueira_index
from featsift.study.stand_ins import try_swaps
from featsift.table.convert import is_lazy
from featsift.table.table import Table
from featsift.table.usable import find_flaws
from featsift.validation.curve import score_fold
from featsift.validation.folds import Fold
from featsift.validation.interval import score_interval
from featsift.validation.judge import Judge, Outcome
from featsift.validation.models import chance_model

_MOST_BASELINE_CELLS = 25_000_000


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
        if is_lazy(X):
            from featsift.study.partitioned import take_sample

            sampled = take_sample(X, y, **roles)
            sampled = replace(sampled, problem=sampled.problem.with_tame_target())
            judge = Judge.of(model, scoring, sampled.problem.table.y, seed)
            plan = _plan(sampled.problem, sampled.suited(selector), judge, k, max_k, seed)
            return sampled.select(plan, _run)
        problem = prepare(X, y, **roles).with_tame_target()
        judge = Judge.of(model, scoring, problem.table.y, seed)
        return _run(X, problem, _plan(problem, selector, judge, k, max_k, seed))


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
    selector.check(table)
    decides = k is None and selector.k is None
    least, most = size_limits(selector, table, "all" if decides and max_k is None else max_k)
    if k is not None:
        most = table.n_columns if k == "all" else min(k, table.n_columns)
        if most != k != "all":
            problem.notes.append(f"k={k} is above the {most} candidate columns; all are kept.")
    selector.set_params(k=None if decides else most)
    return Procedure(selector, judge, least, most, table.n_columns, k is None and not decides, seed)


def _run(X: Any, problem: Problem, procedure: Procedure) -> Selection:
    table, judge = problem.table, procedure.judge
    folds = problem.design.folds(table.y, N_FOLDS, procedure.seed)
    ranking = procedure.rank(table)
    trials = run_trials(table, problem.design, procedure, folds)
    # The outer folds are to all the rows what inner folds are to a training set.
    curve = procedure.curve(table, folds, [trial.ranking for trial in trials])
    chosen = procedure.chosen(ranking, curve)
    why_k, cut = prose.explain_k(procedure, curve, len(chosen))

    outcomes = [trial.outcome for trial in trials]
    score = float(np.mean([outcome.score for outcome in outcomes]))
    if not np.isfinite(score):
        raise ValueError(f"{judge.metric.name} is undefined on some test rows; set scoring.")
    units = problem.design.units(table.n_rows)
    chance = _chance(table, folds, judge, outcomes)
    with_all = None
    if table.n_rows * table.n_columns <= _MOST_BASELINE_CELLS:
        with_all = _mean_score(table, folds, judge, np.arange(table.n_columns))

    flaws = find_flaws(table, sees_missing=True)
    by_relevance = Univariate(min(MOST_COMPARED, table.n_columns)).fit(table).order_
    by_relevance = by_relevance[flaws[by_relevance] == 0]
    likeness = Likeness.of(table, chosen, by_relevance)
    swaps = try_swaps(table, chosen, likeness, folds, judge, abs(score - chance))
    subsets = _resampled_choices(trials, procedure, len(chosen))
    frequency = frequencies(subsets, table.n_columns)
    features = table.names(chosen)
    return Selection(
        features=features,
        score=score,
        metric=judge.metric.name,
        interval=score_interval(
            judge.metric, table.y.values, units, folds, outcomes, procedure.seed
        ),
        chance=chance,
        task=table.y.task,
        id_columns=problem.identifiers,
        profiles=[Profile.of(table, j) for j in chosen.tolist()],
        settings=describe_settings(problem, procedure),
        data=describe_data(X, problem),
        all_columns_score=with_all,
        stability=nogueira_index(np.delete(frequency, chosen[: len(problem.keep)]), len(subsets)),
        checks=run_checks(problem, by_relevance, flaws, likeness, folds),
        notes=[*problem.notes, problem.describe()],
        curve=curve.frame(),
        stand_ins=swaps,
        redundancy=pd.DataFrame(likeness.among_chosen, features, features),
        why_k=why_k,
        methods=prose.describe_methods(problem, procedure, len(folds), len(subsets)),
        reduced=reduced_table(X, problem, features),
        _columns=explain_columns(problem, ranking, chosen, cut, flaws, likeness, frequency, swaps),
    )


def _chance(
    table: Table, folds: Sequence[Fold], judge: Judge, outcomes: Sequence[Outcome]
) -> float:
    """The better of a constant guess, and of the model's own guesses against shuffled labels."""
    if judge.metric.name == "r2":  # A constant guess scores below 0 by its bad luck alone.
        return 0.0
    constant = _mean_score(table, folds, replace(judge, model=chance_model(table.y)), np.arange(1))
    return max(constant, float(np.mean([outcome.shuffled for outcome in outcomes])))


def _mean_score(table: Table, folds: Sequence[Fold], judge: Judge, columns: Ints) -> float:
    tasks = [(fold, [columns]) for fold in folds]
    return float(np.mean(run_tasks(score_fold, (table, judge), tasks, "Scoring the baselines")))


def _resampled_choices(trials: Sequence[Trial], procedure: Procedure, k: int) -> list[Ints]:
    if not procedure.tunes_k:
        return [trial.chosen for trial in trials]
    inner = [order[:k] for trial in trials for order in trial.inner_orders]
    return [trial.ranking.top(k) for trial in trials] + inner
