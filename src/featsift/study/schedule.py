"""Run a data set's methods and splits as one queue, and keep each result for a rerun."""

import json
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from pickle import PicklingError

import joblib
from sklearn.exceptions import ConvergenceWarning

import featsift
from featsift.files.options import StrPath
from featsift.files.write import write_text
from featsift.runtime.tasks import run_tasks, send_once
from featsift.study.contest import Arena, Entrant, Play, play
from featsift.study.provenance import checksum
from featsift.validation.folds import Fold


def play_all(
    arena: Arena,
    entrants: Mapping[str, Entrant],
    splits: list[Fold],
    out: StrPath | None,
    advance: Callable[[int], None],
) -> dict[str, list[Play]]:
    """Each entrant's play on each split. Those that `out` holds are not played again."""
    for entrant in entrants.values():
        entrant.selector.set_params(k=arena.ks[-1])
    tasks = [(entrant, fold) for entrant in entrants.values() for fold in splits]
    records = [None] * len(tasks) if out is None else _record_paths(out, arena, tasks)
    plays = {
        i: json.loads(path.read_text()) for i, path in enumerate(records) if path and path.exists()
    }
    advance(len(plays))
    shared = send_once(arena) if len(plays) < len(tasks) else arena

    def keep(position: int, result: Play) -> None:
        plays[queue[position]] = result
        if path := records[queue[position]]:
            write_text(path, json.dumps(result), inputs=())
        advance(1)

    for has_grid in (False, True):
        queue = [
            i
            for i, (entrant, _) in enumerate(tasks)
            if i not in plays and (len(entrant.settings) > 1) == has_grid
        ]
        with warnings.catch_warnings():
            if has_grid:  # A wide grid holds extremes on purpose.
                warnings.simplefilter("ignore", ConvergenceWarning)
            run_tasks(play, shared, [tasks[i] for i in queue], on_result=keep)
    return {
        label: [plays[i * len(splits) + j] for j in range(len(splits))]
        for i, label in enumerate(entrants)
    }


def _record_paths(
    out: StrPath, arena: Arena, tasks: list[tuple[Entrant, Fold]]
) -> list[Path | None]:
    """Named after all that the scores depend on, so that nothing stale is ever resumed."""
    common = (featsift.__version__, checksum(arena.table), arena.judge, arena.ks, arena.seed)

    def path_of(task: tuple[Entrant, Fold]) -> Path | None:
        try:
            key = joblib.hash((common, arena.design, task))
        except PicklingError:  # A lambda has no lasting identity, so its work is done again.
            return None
        return Path(out).expanduser() / "finished" / f"{key}.json"

    return [path_of(task) for task in tasks]
