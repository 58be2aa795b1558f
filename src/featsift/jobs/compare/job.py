"""Methods side by side, on the same splits."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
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
from featsift.methods.factory import make_selector
from featsift.methods.roles import Roles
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
    event: Any = None,
    weight: Any = None,
    adjust: Any = None,
    blocks: Any = None,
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
    event, weight, adjust, blocks : as for `select`, for every data set and every method.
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

    roles = {"event": event, "weight": weight, "drop": drop, "normalize": normalize}
    roles |= {
        "adjust": _shared("adjust", adjust, tuned),
        "blocks": _shared("blocks", blocks, tuned),
    }
    if methods is None and weight is not None:
        tuned = {name: m for name, m in tuned.items() if m.selector.abilities.takes_weights}
    for method in tuned.values():
        method.selector.check_roles(weight is not None, False, True)

    with threads(n_jobs):
        contests, entrants, notes = {}, {}, []
        for name, data in datasets.items():
            its_task = task.get(name, "auto") if isinstance(task, Mapping) else task
            try:
                problem = _problem(data, task=_one_task(its_task, tuned.values()), **roles)
                contests[name], found = _contest(problem, sizes, protocol, model, scoring, seed)
                entrants[name] = {
                    label: _entered(method, problem, min(sizes)) for label, method in tuned.items()
                }
            except ValueError as flaw:
                raise ValueError(f"Data set {name!r}: {flaw}") from None
            notes += [f"{name}: {note}" for note in found]
        splits = {name: contest.splits(n_splits) for name, contest in contests.items()}

        rows = []
        with track("Comparing", len(contests) * len(tuned) * n_splits) as advance:
            for name, contest in contests.items():
                scored = score_all(contest, entrants[name], splits[name], out, advance)
                for label, results in scored.items():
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


def _shared(role: str, given: Any, tuned: Mapping[str, TunedMethod]) -> Any:
    """Methods that differ in their covariates or blocks would answer different questions."""
    own = [getattr(method.selector, role) for method in tuned.values()]
    if given is not None:
        own = [given, *(each for each in own if each is not None)]
    if len(set(map(repr, own))) > 1:
        raise ValueError(f"The methods must share one {role}: give it to compare itself.")
    return own[0]


def _entered(method: TunedMethod, problem: Problem, least_k: int) -> TunedMethod:
    selector = make_selector(method.selector, adjust=None, blocks=problem.blocks or None)
    selector.check(problem.table)
    if len(selector.roles(problem.table).kept) > least_k:
        raise ValueError(f"keep names more columns than k={least_k}.")
    return replace(method, selector=selector)


def _problem(data: Any, **roles: Any) -> Problem:
    if not isinstance(data, tuple | list) or len(data) not in (2, 3) or data[1] is None:
        raise ValueError("It needs a target (-t): give (X, y) or (X, y, group).")
    X, y, group = (*data, None)[:3]
    if is_lazy(X):
        raise ValueError("This needs its table in memory: pass X.compute(), or a sample of it.")
    return prepare(X, y, group=group, **roles)


def _contest(
    problem: Problem, ks: list[int], protocol: str, model: Any, scoring: Any, seed: int
) -> tuple[Contest, list[str]]:
    table, notes = problem.table, remarks(problem)
    n_units = Roles.of(table, None, None, problem.blocks).n_units
    if max(ks) > n_units:
        notes.append(f"k is cut to its {n_units} columns{' and blocks' * bool(problem.blocks)}.")
    if protocol == "paper":
        model = "1nn" if model is None else model
        scoring = "accuracy" if scoring is None and table.y.n_classes else scoring
    sizes = sorted({min(int(k), n_units) for k in ks})
    model = with_columns_named(model, problem.input_names)
    judge = Judge.of(model, scoring, table.y, seed, table.rows.weights is not None)
    return Contest(table, judge, sizes, seed), notes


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
