"""Run a data set's methods and splits as one queue, and keep each result for a rerun."""

import json
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from pickle import PicklingError

import joblib
from sklearn.exceptions import ConvergenceWarning

from featsift.evaluation.folds import Fold
from featsift.files.options import StrPath
from featsift.files.write import write_text
from featsift.jobs.compare.contest import Contest, SplitScores, TunedMethod, score_split
from featsift.runtime.tasks import runner_for
from featsift.runtime.version import VERSION
from featsift.table.checksum import checksum

_Key = tuple[str, int]  # A method's label, and a split's number.


def score_all(
    contest: Contest,
    tuned: Mapping[str, TunedMethod],
    splits: list[Fold],
    out: StrPath | None,
    advance: Callable[[int], None],
) -> dict[str, list[SplitScores]]:
    """Each method's scores on each split. Those that `out` holds are not computed again."""
    for method in tuned.values():
        method.selector.set_params(k=contest.ks[-1])
    tasks = {
        (label, split): (method, fold)
        for label, method in tuned.items()
        for split, fold in enumerate(splits)
    }
    records = {} if out is None else _record_paths(out, contest, tasks)
    results = {key: json.loads(path.read_text()) for key, path in records.items() if path.exists()}
    advance(len(results))
    runner = runner_for(contest)

    def keep(queue: list[_Key], position: int, result: SplitScores) -> None:
        key = queue[position]
        results[key] = result
        if key in records:
            write_text(records[key], json.dumps(result), inputs=())
        advance(1)

    for has_grid in (False, True):
        queue = [
            key
            for key, (method, _) in tasks.items()
            if key not in results and (len(method.settings) > 1) == has_grid
        ]
        with warnings.catch_warnings():
            if has_grid:  # A wide grid holds extremes on purpose.
                warnings.simplefilter("ignore", ConvergenceWarning)
            runner.run(score_split, [tasks[key] for key in queue], on_result=partial(keep, queue))
    return {label: [results[label, split] for split in range(len(splits))] for label in tuned}


def _record_paths(
    out: StrPath, contest: Contest, tasks: Mapping[_Key, tuple[TunedMethod, Fold]]
) -> dict[_Key, Path]:
    """Named after all that the scores depend on, so that nothing stale is ever resumed."""
    common = (VERSION, checksum(contest.table), contest.judge, contest.ks, contest.seed)
    rows = contest.table.rows
    ties = rows.y.task, rows.groups, rows.times, rows.weights, rows.covariates
    folder, paths = Path(out).expanduser() / "finished", {}
    for key, task in tasks.items():
        with suppress(PicklingError):  # A lambda has no lasting identity, so its work is redone.
            paths[key] = folder / f"{joblib.hash((common, ties, task))}.json"
    return paths
