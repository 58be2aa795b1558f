"""What is to be predicted, from the user's columns: one target, several, or a time and an event."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from featsift.runtime.arrays import Floats
from featsift.table.convert import as_frame, check_paired
from featsift.table.patterns import expand_patterns
from featsift.table.source import Source
from featsift.table.table import Table
from featsift.table.targets.base import Target
from featsift.table.targets.counts import Counts
from featsift.table.targets.kinds import as_target
from featsift.table.targets.survival import Survival


def split_outcome(source: Source, y: Any, event: Any) -> tuple[list[Any], Any]:
    """Each target and any event, as a column's name or a value per row."""
    if isinstance(y, np.ndarray) and y.dtype.names:
        if event is not None:
            raise ValueError("y already holds the events, so event (--event) must not be set.")
        if len(y.dtype.names) != 2:
            raise ValueError("A structured y must have two fields: the event and the time.")
        flag, time = y.dtype.names[::-1] if y.dtype[1].kind == "b" else y.dtype.names
        return [pd.Series(y[time], name=time)], pd.Series(y[flag], name=flag)
    targets = [] if y is None else _each_target(source, y)
    if event is not None and len(targets) != 1:
        raise ValueError("event (--event) needs one target (-t): the time until the event.")
    return targets, event


def _each_target(source: Source, y: Any) -> list[Any]:
    if isinstance(y, str):
        return expand_patterns([y], source.names)
    if isinstance(y, list | tuple | pd.Index) and not source.is_name(y) and len(y):
        if np.ndim(y[0]) == 1:
            y = pd.DataFrame(list(y))
        elif all(isinstance(each, str) for each in y) and len(set(y)) == len(y):
            return expand_patterns(y, source.names)  # As labels, they would all differ.
    shape: Any = getattr(y, "shape", ())
    if len(shape) != 2 or shape[1] < 2:
        return [y]
    if (frame := as_frame(y)) is None:
        columns = (y.toarray() if hasattr(y, "toarray") else np.asarray(y)).T
        return [pd.Series(column, name=f"y{j}") for j, column in enumerate(columns)]
    check_paired(source.given, y, "y")
    if len(set(frame.columns)) < shape[1]:
        raise ValueError("y has the same name for two targets.")
    return [frame[name] if frame is y else frame[name].to_native() for name in frame.columns]


def as_outcome(
    targets: Sequence[pd.Series],
    event: pd.Series | None,
    weights: Floats | None,
    task: str,
    table: Table,
) -> Target:
    """All have a value for each row of the table."""
    if event is not None:
        if task not in ("auto", Survival.task):
            raise ValueError(f"event (--event) means survival, and not task (--task) {task!r}.")
        return Survival.of(targets[0], event)
    if len(targets) > 1:
        columns: dict[Hashable, Any] = {each.name: each.array for each in targets}
        return as_target(pd.DataFrame(columns), task, table)
    target = as_target(targets[0], task, table)
    if isinstance(target, Counts) and weights is not None and not _are_whole(target.values):
        counts = target.values * weights
        if _are_whole(counts):  # Rates, with the exposure as their weight, vary as their counts do.
            return replace(target, power=Counts.parse(counts, np.rint(counts), "").power)
    return target


def _are_whole(values: Floats) -> bool:
    return np.allclose(values, np.rint(values), rtol=1e-4, atol=1e-9)
