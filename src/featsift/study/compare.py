"""Methods side by side, on the same splits."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from featsift.files.options import StrPath
from featsift.files.staging import check_folder
from featsift.methods.base import Selector
from featsift.runtime.options import check_choice, check_count
from featsift.runtime.progress import track
from featsift.runtime.seeds import Seed, as_seed
from featsift.runtime.threads import threads
from featsift.study.comparison import FILE_NAMES, Comparison
from featsift.study.contest import Arena, Entrant, Play
from featsift.study.problem import Problem, prepare
from featsift.study.protocols import PROTOCOLS, as_list, enter
from featsift.study.schedule import play_all
from featsift.validation.judge import Judge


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
    drop, model, scoring, random_state, n_jobs : as for `select`.
    out : a folder for tables and a figure. Finished work is kept there, and a rerun skips it.
    """
    check_choice("protocol (--protocol)", protocol, PROTOCOLS)
    defaults, seed = PROTOCOLS[protocol], as_seed(random_state)
    n_splits = defaults["n_splits"] if n_splits is None else n_splits
    check_count("n_splits (--n-splits)", n_splits, least=2)
    sizes = as_list(defaults["ks"] if ks is None else ks, "ks")
    for k in sizes:
        check_count("ks (--ks)", k)
    entrants = enter(methods, param_grids or {}, fixed or {}, protocol, seed)
    if not isinstance(datasets, Mapping) or not datasets:
        raise ValueError('datasets must map names to tables, as in {"colon": (X, y)}.')
    if out is not None:
        check_folder(out, inputs=(), names=FILE_NAMES)

    with threads(n_jobs):
        arenas, notes = {}, []
        for name, data in datasets.items():
            its_task = task.get(name, "auto") if isinstance(task, Mapping) else task
            try:
                problem = _problem(data, drop, _one_task(its_task, entrants.values()))
                arenas[name], found = _arena(problem, sizes, protocol, model, scoring, seed)
                for entrant in entrants.values():
                    entrant.selector.check(problem.table)
                    if len(problem.table.locate(entrant.selector.keep, "keep")) > min(sizes):
                        raise ValueError(f"keep names more columns than k={min(sizes)}.")
            except ValueError as flaw:
                raise ValueError(f"Data set {name!r}: {flaw}") from None
            notes += [f"{name}: {note}" for note in found]
        splits = {name: arena.splits(n_splits) for name, arena in arenas.items()}

        rows = []
        with track("Comparing", len(arenas) * len(entrants) * n_splits) as advance:
            for name, arena in arenas.items():
                for label, plays in play_all(arena, entrants, splits[name], out, advance).items():
                    rows.append(_tidy(arena, plays).assign(dataset=name, method=label))
    overlaps = {name: len(folds[0][1]) / len(folds[0][0]) for name, folds in splits.items()}
    comparison = Comparison.of(pd.concat(rows, ignore_index=True), overlaps, protocol, notes)
    if out is not None:
        comparison.save(out)
    return comparison


def _one_task(task: str, entrants: Iterable[Entrant]) -> str:
    tasks = {task, *(entrant.selector.task for entrant in entrants)} - {"auto"}
    if len(tasks) > 1:
        raise ValueError(f"The methods must share one task; got {sorted(tasks)}.")
    return tasks.pop() if tasks else "auto"


def _problem(data: Any, drop: Any, task: str) -> Problem:
    if not isinstance(data, tuple | list) or len(data) not in (2, 3) or data[1] is None:
        raise ValueError("It needs a target (-t): give (X, y) or (X, y, group).")
    X, y, group = (*data, None)[:3]
    return prepare(X, y, group=group, drop=drop, task=task).with_tame_target()


def _arena(
    problem: Problem, ks: list[int], protocol: str, model: Any, scoring: Any, seed: int
) -> tuple[Arena, list[str]]:
    table, notes = problem.table, problem.remarks()
    if max(ks) > table.n_columns:
        notes.append(f"k is cut to its {table.n_columns} columns.")
    if protocol == "paper":
        model = "1nn" if model is None else model
        scoring = "accuracy" if scoring is None and table.y.classes is not None else scoring
    sizes = sorted({min(int(k), table.n_columns) for k in ks})
    return Arena(table, problem.design, Judge.of(model, scoring, table.y, seed), sizes, seed), notes


def _tidy(arena: Arena, plays: list[Play]) -> pd.DataFrame:
    """A row per split and k, of the setting that is best on average at that k."""
    scores = np.array([each["scores"] for each in plays])
    scores = scores[:, scores.mean(axis=0).argmax(axis=0), np.arange(len(arena.ks))]
    return pd.DataFrame(
        {
            "k": np.tile(arena.ks, len(plays)),
            "split": np.repeat(np.arange(len(plays)), len(arena.ks)),
            "score": scores.ravel(),
            "metric": arena.judge.metric.name,
            "seconds": np.repeat([each["seconds"] for each in plays], len(arena.ks)),
        }
    )
