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

import featsift
from featsift.files.options import StrPath
from featsift.files.write import write_text
from featsift.runtime.tasks import run_tasks, send_once
from featsift.study.contest import Arena, Entrant, Play, play
from featsift.study.provenance import checksum
from featsift.validation.folds import Fold

_Key = tuple[str, int]  # A method's label, and a split's number.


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
    tasks = {
        (label, split): (entrant, fold)
        for label, entrant in entrants.items()
        for split, fold in enumerate(splits)
    }
    records = {} if out is None else _record_paths(out, arena, tasks)
    plays = {key: json.loads(path.read_text()) for key, path in records.items() if path.exists()}
    advance(len(plays))
    shared = send_once(arena) if len(plays) < len(tasks) else arena

    def keep(queue: list[_Key], position: int, result: Play) -> None:
        key = queue[position]
        plays[key] = result
        if key in records:
            write_text(records[key], json.dumps(result), inputs=())
        advance(1)

    for has_grid in (False, True):
        queue = [
            key
            for key, (entrant, _) in tasks.items()
            if key not in plays and (len(entrant.settings) > 1) == has_grid
        ]
        with warnings.catch_warnings():
            if has_grid:  # A wide grid holds extremes on purpose.
                warnings.simplefilter("ignore", ConvergenceWarning)
            run_tasks(play, shared, [tasks[key] for key in queue], on_result=partial(keep, queue))
    return {label: [plays[label, split] for split in range(len(splits))] for label in entrants}


def _record_paths(
    out: StrPath, arena: Arena, tasks: Mapping[_Key, tuple[Entrant, Fold]]
) -> dict[_Key, Path]:
    """Named after all that the scores depend on, so that nothing stale is ever resumed."""
    common = (featsift.__version__, checksum(arena.table), arena.judge, arena.ks, arena.seed)
    folder, paths = Path(out).expanduser() / "finished", {}
    for key, task in tasks.items():
        with suppress(PicklingError):  # A lambda has no lasting identity, so its work is redone.
            paths[key] = folder / f"{joblib.hash((common, arena.design, task))}.json"
    return paths
