"""The table of kinds, and which kind a column of labels is."""

from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from featsift.runtime.arrays import Array
from featsift.runtime.options import check_choice
from featsift.table.column import as_array, as_series, encode_column
from featsift.table.targets.amounts import Amounts
from featsift.table.targets.base import Target, check_finite
from featsift.table.targets.classes import Classes
from featsift.table.targets.counts import Counts
from featsift.table.targets.several import Several
from featsift.table.targets.survival import Survival
from featsift.table.targets.whole import are_codes

KINDS: dict[str, type[Target]] = {
    kind.task: kind for kind in (Classes, Amounts, Counts, Survival, Several)
}
TASKS = ("auto", *KINDS)
_ARE_FLAGS = {"auto": None, Several.task: None, Classes.task: True, Amounts.task: False}


def as_target(y: Any, task: str = "auto", table: Any = None) -> Target:
    """The Table of the same rows, if it is given, helps to tell class codes from amounts."""
    check_choice("task", task, TASKS)
    if isinstance(y, Target):
        return y
    if isinstance(y, np.ndarray) and y.dtype.names:
        _check_task(task, ("auto", Survival.task), "events and times")
        return Survival.parse(y, None, "The target")
    if (frame := _as_columns(y)) is not None:
        _check_task(task, tuple(_ARE_FLAGS), f"{frame.shape[1]} columns")
        return Several.of(frame, _ARE_FLAGS[task])
    if type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "iuf":
        title, labels, numbers = "The target", y, y.astype(np.float64)  # Spares pandas' overhead.
        is_text = is_flag = is_date = False
    else:
        series = as_series(y, "y")
        title = "The target" if series.name is None else f"The target {series.name!r}"
        if isinstance(series.dtype, pd.CategoricalDtype) and task not in ("auto", Classes.task):
            series = series.astype(object)
        numbers, levels = encode_column(series)
        labels = series.infer_objects().to_numpy()
        is_text, is_flag, is_date = (
            levels is not None,
            labels.dtype == bool,
            labels.dtype.kind in "mM",
        )
    check_finite(numbers, title)

    if task == "auto" and (is_text or is_flag):
        task = Classes.task
    elif task == "auto":
        task = Amounts.task if is_date else _task_of_numbers(numbers, title, table)
    return KINDS[task].parse(labels, None if is_text else numbers, title)


def _check_task(task: str, possible: tuple[str, ...], content: str) -> None:
    if task not in possible:
        raise ValueError(f"The target holds {content}, which do not suit task (--task) {task!r}.")


def _as_columns(y: Any) -> pd.DataFrame | None:
    """A frame, if `y` has more than one column."""
    shape = as_array(y).shape if isinstance(y, list | tuple) else getattr(y, "shape", ())
    if len(shape) != 2 or shape[1] < 2:
        return None
    if isinstance(y, pd.DataFrame):
        return y
    if isinstance(frame := nw.from_native(y, pass_through=True), nw.DataFrame):
        return pd.DataFrame({name: frame[name].to_numpy() for name in frame.columns})
    return pd.DataFrame(y.toarray() if hasattr(y, "toarray") else as_array(y))


def _task_of_numbers(numbers: Array, title: str, table: Any) -> str:
    if (numbers != np.rint(numbers)).any():
        return Amounts.task
    is_paired = table is not None and table.n_rows == len(numbers) and table.is_in_memory
    verdict = are_codes(numbers, table if is_paired else None)
    if verdict is None:
        raise ValueError(
            f"{title} holds {len(pd.unique(numbers))} different whole numbers, which could be "
            "classes or amounts. Set task (--task) to 'classification' or 'regression'."
        )
    return Classes.task if verdict else Amounts.task
