"""The target: classes or numbers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from featsift.runtime.arrays import Array, Ints
from featsift.runtime.options import check_choice
from featsift.table.column import as_series, encode_column

CLASSIFICATION, REGRESSION = "classification", "regression"
MAX_CLASSES = 10_000
_SURELY_CLASSES, _PERHAPS_CLASSES, _ROWS_PER_CLASS = 20, 200, 5


@dataclass(frozen=True)
class Target:
    """`values` holds float64 numbers, or int64 positions in `classes`, each of which occurs."""

    values: Array
    classes: Array | None = None
    title: str = "The target"

    @property
    def task(self) -> str:
        return REGRESSION if self.classes is None else CLASSIFICATION

    @property
    def n_classes(self) -> int:
        return 0 if self.classes is None else len(self.classes)

    @property
    def labels(self) -> Array:
        """The values as the user gave them."""
        return self.values if self.classes is None else self.classes[self.values]

    def take(self, rows: Ints) -> "Target":
        values = self.values[rows]
        if self.classes is None:
            return Target(values, None, self.title)
        present = np.bincount(values, minlength=self.n_classes) > 0
        return Target((np.cumsum(present) - 1)[values], self.classes[present], self.title)

    def check_varies(self) -> None:
        if self.values.min() == self.values.max():
            what = "value" if self.classes is None else "class"
            raise ValueError(
                f"{self.title} has only one {what} ({self.labels[0]}) in {len(self.values)} "
                "sample(s), so there is nothing to predict."
            )


def as_target(y: Any, task: str = "auto") -> Target:
    check_choice("task", task, ("auto", CLASSIFICATION, REGRESSION))
    if type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "iuf":
        title, labels, numbers = "The target", y, y.astype(np.float64)  # Spares pandas' overhead.
        is_text = is_flag = is_date = False
    else:
        series = as_series(y, "y")
        title = "The target" if series.name is None else f"The target {series.name!r}"
        if isinstance(series.dtype, pd.CategoricalDtype) and task == REGRESSION:
            series = series.astype(object)
        numbers, levels = encode_column(series)
        labels = series.infer_objects().to_numpy()
        is_text, is_flag, is_date = (
            levels is not None,
            labels.dtype == bool,
            labels.dtype.kind in "mM",
        )
    _check_finite(numbers, title)

    if task == "auto":
        numeric_task = REGRESSION if is_date or is_text else _task_of_numbers(numbers, title)
        task = CLASSIFICATION if is_text or is_flag else numeric_task
    if task == REGRESSION:
        if is_text:
            raise ValueError(
                f"{title} holds text, such as {labels[0]!r}; regression needs numbers."
            )
        return Target(numbers, None, title)

    codes, classes = pd.factorize(labels, sort=True)
    if len(classes) > MAX_CLASSES or len(classes) == len(codes) > _SURELY_CLASSES:
        raise ValueError(
            f"{title} has {len(classes):,} different values in {len(codes):,} rows, too many for "
            f"classes (the limit is {MAX_CLASSES:,}, and some must repeat). Is it the right "
            "column, and the right task?"
        )
    return Target(codes.astype(np.int64), np.asarray(classes), title)


def _check_finite(numbers: Array, title: str) -> None:
    for cause, flags in (("missing (NaN)", np.isnan(numbers)), ("infinity", np.isinf(numbers))):
        if flags.any():
            raise ValueError(
                f"{title} is {cause} in {flags.sum():,} row(s), first at position "
                f"{flags.argmax()}. Leave those rows out, or label them."
            )


def _task_of_numbers(numbers: Array, title: str) -> str:
    if (numbers != np.rint(numbers)).any():
        return REGRESSION
    n_distinct = len(pd.unique(numbers))
    if n_distinct <= _SURELY_CLASSES:
        return CLASSIFICATION
    if n_distinct <= _PERHAPS_CLASSES and len(numbers) >= _ROWS_PER_CLASS * n_distinct:
        raise ValueError(
            f"{title} holds {n_distinct} different whole numbers, which could be classes or "
            "amounts. Set task (--task) to 'classification' or 'regression'."
        )
    return REGRESSION
