"""What a model said of some rows, as plain arrays and in the user's labels and units."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from featsift.evaluation.metrics import outputs, probabilities
from featsift.models.base import Prediction
from featsift.runtime.arrays import Array, Floats, Ints
from featsift.table.targets.base import Target
from featsift.table.targets.classes import Classes
from featsift.table.targets.several import Several


@dataclass(frozen=True, eq=False)
class Forecast:
    """`answers` are like the values of `target`, of which only the kind and the labels are used.

    `chances` has a column per class or per flag, if the model gives any.
    """

    target: Target
    answers: Array
    chances: Floats | None

    @classmethod
    def of(cls, prediction: Prediction, target: Target, gives_chances: bool, n_rows: int) -> Self:
        if not target.n_classes:
            values = np.asarray(outputs(prediction, target), np.float64)
            are_flags = isinstance(target, Several) and target.are_flags
            return cls(target, values, values if are_flags else None)
        sized = replace(target, values=np.zeros(n_rows, np.int64))
        chances = probabilities(prediction, sized) if gives_chances else None
        return cls(target, prediction.answers(), chances)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        chances = [part.chances for part in parts if part.chances is not None]
        answers = np.concatenate([part.answers for part in parts])
        return cls(parts[0].target, answers, np.concatenate(chances) if chances else None)

    def take(self, rows: Ints) -> Forecast:
        chances = None if self.chances is None else self.chances[rows]
        return Forecast(self.target, self.answers[rows], chances)

    @property
    def labels(self) -> Array:
        if isinstance(self.target, Classes):
            return np.asarray(self.target.classes[self.answers])
        if isinstance(self.target, Several):
            return self.target.restore(self.answers)
        return self.answers

    def frame(self) -> pd.DataFrame:
        """`prediction`, or one per target; and a `probability_` for each class or flag."""
        names = outcome_names(self.target)
        columns = named_columns("prediction", self.labels, names)
        if self.chances is not None:
            columns |= named_columns("probability", self.chances, names)
        return pd.DataFrame(columns)


def outcome_names(target: Target) -> list[Any]:
    """The classes, or the several targets."""
    if isinstance(target, Classes):
        return list(target.classes.tolist())
    return list(target.names) if isinstance(target, Several) else []


def named_columns(stem: str, values: Array, names: Sequence[Any]) -> dict[str, Array]:
    if values.dtype.names:
        return {f"{stem}_{name}": values[name] for name in values.dtype.names}
    if values.ndim == 1:
        return {stem: values}
    return {f"{stem}_{name}": own for name, own in zip(names, values.T, strict=True)}


def beside(ids: pd.DataFrame, found: pd.DataFrame) -> pd.DataFrame:
    """The ids, with their row names, and then `found`, whose names they give way to."""
    ids = ids.rename(columns={name: f"{name} (input)" for name in found.columns})
    return pd.concat([ids, found.set_axis(ids.index)], axis=1)
