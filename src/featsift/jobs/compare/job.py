"""Methods side by side, on the same splits."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from featsift.evaluation.judge import Judge
from featsift.evaluation.problem import Problem, prepare
from featsift.files.options import StrPath
from featsift.files.staging import check_folder
from featsift.jobs.compare.contest import Contest, SplitScores, TunedMethod
from featsift.jobs.compare.protocols import PROTOCOLS, as_list, tuned_methods
from featsift.jobs.compare.result import FILE_NAMES, Comparison
from featsift.jobs.compare.schedule import score_all
from featsift.jobs.notes import remarks
from featsift.methods.base import Selector
from featsift.models.pipelines import with_columns_named
from featsift.runtime.options import check_choice, check_count
from featsift.runtime.progress import track
from featsift.runtime.seeds import Seed, as_seed
from featsift.runtime.threads import threads
from featsift.table.convert import is_lazy


def compare(
    datasets: Mapping[str, Sequence[Any]],
    methods: Iterable[str | Selector] | Mapping[str, str | Selector] | None = None,
    ks: Iterable[int] | int | None = None,
    *,
    protocol: str = "honest",
    n_splits: int | None = None,
    param_grids: Mapping[str, Any] | None = None,
    fixed: Mapping[str, Any] | None = None,
    drop: Any = None,
    task: str | Mapping[str, str] = "auto",
    normalize: str | None = "auto",
    model: Any = None,
    scoring: Any = None,
    random_state: Seed = 0,
    n_jobs: int | None = None,
    out: StrPath | None = None,
) -> Comparison:
    """Score each method's top `ks` columns on the same random 80/20 splits of each data set.

    Parameters
    ----------
    datasets : a name for each `(X, y)` or `(X, y, group)`, which are as for `select`.
    methods : names or selectors, or a mapping from labels to them.
    protocol : "honest" chooses a method's parameters inside the training rows. "paper" is that of
        the NRFS paper: one nearest neighbour, accuracy, and the best parameters on the TEST rows.
        It also sets the defaults of `methods`, `ks` and `n_splits`.
    param_grids : per method's label, the parameters to try. The l2,p methods have a default grid.
    fixed : parameters to set, and not to tune, in every method that has them.
    task : as for `select`, or a mapping from data sets' names to that.
    drop, normalize, model, scoring, random_state, n_jobs : as for `select`.
    out : a folder for tables and a figure. Finished work is kept there, and a rerun skips it.
    """
    check_choice("protocol (--protocol)", protocol, PROTOCOLS)
    defaults, seed = PROTOCOLS[protocol], as_seed(random_state)
    n_splits = defaults["n_splits"] if n_splits is None else n_splits
    check_count("n_splits (--n-splits)", n_splits, least=2)
    sizes = as_list(defaults["ks"] if ks is None else ks, "ks")
    for k in sizes:
        check_count("ks (--ks)", k)
    tuned = tuned_methods(methods, param_grids or {}, fixed or {}, protocol, seed)
    if not isinstance(datasets, Mapping) or not datasets:
        raise ValueError('datasets must map names to tables, as in {"colon": (X, y)}.')
    if out is not None:
        check_folder(out, inputs=(), names=FILE_NAMES)

    with threads(n_jobs):
        contests, notes = {}, []
        for name, data in datasets.items():
            its_task = task.get(name, "auto") if isinstance(task, Mapping) else task
            try:
                problem = _problem(data, drop, _one_task(its_task, tuned.values()), normalize)
                contests[name], found = _contest(problem, sizes, protocol, model, scoring, seed)
                for method in tuned.values():
                    method.selector.check(problem.table)
                    if len(problem.table.locate(method.selector.keep, "keep")) > min(sizes):
                        raise ValueError(f"keep names more columns than k={min(sizes)}.")
            except ValueError as flaw:
                raise ValueError(f"Data set {name!r}: {flaw}") from None
            notes += [f"{name}: {note}" for note in found]
        splits = {name: contest.splits(n_splits) for name, contest in contests.items()}

        rows = []
        with track("Comparing", len(contests) * len(tuned) * n_splits) as advance:
            for name, contest in contests.items():
                for label, results in score_all(contest, tuned, splits[name], out, advance).items():
                    rows.append(_tidy(contest, results).assign(dataset=name, method=label))
    overlaps = {name: len(folds[0][1]) / len(folds[0][0]) for name, folds in splits.items()}
    comparison = Comparison.of(pd.concat(rows, ignore_index=True), overlaps, protocol, notes)
    if out is not None:
        comparison.save(out)
    return comparison


def _one_task(task: str, tuned: Iterable[TunedMethod]) -> str:
    tasks = {task, *(method.selector.task for method in tuned)} - {"auto"}
    if len(tasks) > 1:
        raise ValueError(f"The methods must share one task; got {sorted(tasks)}.")
    return tasks.pop() if tasks else "auto"


def _problem(data: Any, drop: Any, task: str, normalize: str | None) -> Problem:
    if not isinstance(data, tuple | list) or len(data) not in (2, 3) or data[1] is None:
        raise ValueError("It needs a target (-t): give (X, y) or (X, y, group).")
    X, y, group = (*data, None)[:3]
    if is_lazy(X):
        raise ValueError("This needs its table in memory: pass X.compute(), or a sample of it.")
    return prepare(X, y, group=group, drop=drop, task=task, normalize=normalize)


def _contest(
    problem: Problem, ks: list[int], protocol: str, model: Any, scoring: Any, seed: int
) -> tuple[Contest, list[str]]:
    table, notes = problem.table, remarks(problem)
    if max(ks) > table.n_columns:
        notes.append(f"k is cut to its {table.n_columns} columns.")
    if protocol == "paper":
        model = "1nn" if model is None else model
        scoring = "accuracy" if scoring is None and table.y.n_classes else scoring
    sizes = sorted({min(int(k), table.n_columns) for k in ks})
    model = with_columns_named(model, problem.input_names)
    return Contest(table, Judge.of(model, scoring, table.y, seed), sizes, seed), notes


def _tidy(contest: Contest, results: list[SplitScores]) -> pd.DataFrame:
    """A row per split and k, of the setting that is best on average at that k."""
    scores = np.array([each["scores"] for each in results])
    scores = scores[:, scores.mean(axis=0).argmax(axis=0), np.arange(len(contest.ks))]
    return pd.DataFrame(
        {
            "k": np.tile(contest.ks, len(results)),
            "split": np.repeat(np.arange(len(results)), len(contest.ks)),
            "score": scores.ravel(),
            "metric": contest.judge.metric.name,
            "seconds": np.repeat([each["seconds"] for each in results], len(contest.ks)),
        }
    )
