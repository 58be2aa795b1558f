"""A class per row."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import linalg, sparse

from featsift.runtime.arrays import Array, Floats, Ints
from featsift.table.targets.base import Target

MAX_CLASSES = 10_000
FEW_CLASSES = 20
_DENSE_CLASSES = 32


@dataclass(frozen=True)
class Classes(Target):
    """`values` holds int64 positions in `classes`."""

    classes: Array

    task = "classification"
    least_to_split = "at least 3 {} in two classes"

    @classmethod
    def parse(cls, labels: Array, numbers: Floats | None, title: str) -> Self:
        codes, classes = pd.factorize(labels, sort=True)
        if len(classes) > MAX_CLASSES or len(classes) == len(codes) > FEW_CLASSES:
            raise ValueError(
                f"{title} has {len(classes):,} different values in {len(codes):,} rows, too many "
                f"for classes (the limit is {MAX_CLASSES:,}, and some must repeat). Is it the "
                "right column, and the right task?"
            )
        return cls(codes.astype(np.int64), title, np.asarray(classes))

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    @property
    def labels(self) -> Array:
        return np.asarray(self.classes[self.values])

    @property
    def estimator_labels(self) -> Array:
        """The user's own, which `pos_label` and `class_weight` name, if estimators take them."""
        labels = np.array(self.classes.tolist())
        are_whole = labels.dtype.kind == "f" and (labels == np.rint(labels)).all()
        are_taken = (labels.dtype.kind in "iubU" or are_whole) and (labels[1:] > labels[:-1]).all()
        return labels if are_taken else np.arange(self.n_classes)

    @property
    def dimensions(self) -> int:
        return max(1, self.n_classes - 1)

    @property
    def default_metric(self) -> str:
        return "roc_auc" if self.n_classes == 2 else "balanced_accuracy"

    def describe(self) -> str:
        return f"Classification, {self.n_classes} classes"

    def compact(self) -> Self:
        present = np.bincount(self.values, minlength=self.n_classes) > 0
        if present.all():
            return self
        values = (np.cumsum(present) - 1)[self.values]
        return replace(self, values=values, classes=self.classes[present])

    def mean(self) -> Floats:
        return np.bincount(self.values, minlength=self.n_classes) / len(self.values)

    def strata(self) -> Ints:
        return self.values

    def most_folds(self, units: Ints) -> int:
        """Each needs two classes."""
        pairs = np.unique(units * self.n_classes + self.values)
        return int(np.sort(np.bincount(pairs % self.n_classes, minlength=2))[-2])

    def basis(self) -> Any:
        """An indicator per class."""
        n_rows = len(self.values)
        if self.n_classes <= _DENSE_CLASSES:
            return np.eye(self.n_classes)[self.values]
        entries = np.ones(n_rows), self.values, np.arange(n_rows + 1)
        return sparse.csr_array(entries, (n_rows, self.n_classes))

    def contrasts(self) -> Floats:
        return np.asarray(linalg.helmert(self.n_classes))

    def states(self, cut: Callable[[Floats], Ints]) -> Ints:
        return self.values
