"""The table of kinds, and which kind a column of labels is."""

from typing import Any

import numpy as np
import pandas as pd

from featsift.runtime.arrays import Array
from featsift.runtime.options import check_choice
from featsift.table.column import as_series, encode_column
from featsift.table.targets.amounts import Amounts
from featsift.table.targets.base import Target
from featsift.table.targets.classes import FEW_CLASSES, Classes

KINDS: dict[str, type[Target]] = {kind.task: kind for kind in (Classes, Amounts)}
TASKS = ("auto", *KINDS)
_PERHAPS_CLASSES, _ROWS_PER_CLASS = 200, 5


def as_target(y: Any, task: str = "auto") -> Target:
    check_choice("task", task, TASKS)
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
    _check_finite(numbers, title)

    if task == "auto" and (is_text or is_flag):
        task = Classes.task
    elif task == "auto":
        task = Amounts.task if is_date else _task_of_numbers(numbers, title)
    return KINDS[task].parse(labels, None if is_text else numbers, title)


def _check_finite(numbers: Array, title: str) -> None:
    for cause, flags in (("missing (NaN)", np.isnan(numbers)), ("infinity", np.isinf(numbers))):
        if flags.any():
            raise ValueError(
                f"{title} is {cause} in {flags.sum():,} row(s), first at position "
                f"{flags.argmax()}. Leave those rows out, or label them."
            )


def _task_of_numbers(numbers: Array, title: str) -> str:
    if (numbers != np.rint(numbers)).any():
        return Amounts.task
    n_distinct = len(pd.unique(numbers))
    if n_distinct <= FEW_CLASSES:
        return Classes.task
    if n_distinct <= _PERHAPS_CLASSES and len(numbers) >= _ROWS_PER_CLASS * n_distinct:
        raise ValueError(
            f"{title} holds {n_distinct} different whole numbers, which could be classes or "
            "amounts. Set task (--task) to 'classification' or 'regression'."
        )
    return Amounts.task
