"""A class per row."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import linalg, sparse

from featsift.runtime.arrays import Array, Floats, Ints
from featsift.runtime.elementary import exp, log
from featsift.runtime.kernel import kernel
from featsift.table.targets.base import Target
from featsift.table.targets.loss import Loss, derive_into, losses_into

MAX_CLASSES = 10_000
FEW_CLASSES = 20
_DENSE_CLASSES = 32
_LEAST_SHARE = 1e-9  # Of a class without a row, so that its raw score is finite.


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

    def loss(self, weights: Floats) -> Loss:
        if self.n_classes == 2:
            return LogisticLoss(self.values[None] * 1.0, weights)
        return SoftmaxLoss(self.values, self.n_classes, weights)

    def strata(self) -> Ints:
        return self.values

    def most_folds(self, units: Ints) -> int:
        """Each needs two classes, so a unit outside the largest one."""
        pairs = np.unique(units * self.n_classes + self.values)
        n_others = len(pairs) - np.bincount(pairs % self.n_classes).max()
        return int(min(n_others, units.max() + 1))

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


class LogisticLoss(NamedTuple):
    """`flags` has a row of 0 and 1 per output."""

    flags: Floats
    weights: Floats

    @property
    def link(self) -> str:
        return "logit"

    def start(self) -> Floats:
        shares = (self.flags @ self.weights / self.weights.sum()).clip(
            _LEAST_SHARE, 1 - _LEAST_SHARE
        )
        return np.asarray(np.log(shares / (1 - shares)))


@derive_into.register(LogisticLoss)
@kernel(borrow=True)
def _derive_logistic(loss: LogisticLoss, raw: Floats, gradients: Floats, curves: Floats) -> None:
    for out in range(len(raw)):
        for i in range(raw.shape[1]):
            chance = 1 / (1 + exp(-raw[out, i]))
            gradients[out, i] = loss.weights[i] * (chance - loss.flags[out, i])
            curves[out, i] = loss.weights[i] * chance * (1 - chance)


@losses_into.register(LogisticLoss)
@kernel(borrow=True)
def _logistic_losses(loss: LogisticLoss, raw: Floats, losses: Floats) -> None:
    losses[:] = 0
    for out in range(len(raw)):
        for i in range(len(losses)):
            against = raw[out, i] * (1 - 2 * loss.flags[out, i])
            losses[i] += loss.weights[i] * log(1 + exp(against))


class SoftmaxLoss(NamedTuple):
    """An output per class."""

    classes: Ints
    n_classes: int
    weights: Floats

    @property
    def link(self) -> str:
        return "softmax"

    def start(self) -> Floats:
        sizes = np.bincount(self.classes, self.weights, self.n_classes)
        return np.asarray(np.log(np.maximum(sizes / sizes.sum(), _LEAST_SHARE)))


@derive_into.register(SoftmaxLoss)
@kernel(borrow=True)
def _derive_softmax(loss: SoftmaxLoss, raw: Floats, gradients: Floats, curves: Floats) -> None:
    totals = curves[0]  # The first output comes last, and only then overwrites them.
    totals[:] = 0
    for out in range(len(raw)):
        for i in range(len(totals)):
            gradients[out, i] = exp(raw[out, i])
            totals[i] += gradients[out, i]
    for out in range(len(raw) - 1, -1, -1):
        for i in range(len(totals)):
            chance = gradients[out, i] / totals[i]
            gradients[out, i] = loss.weights[i] * (chance - (loss.classes[i] == out))
            curves[out, i] = loss.weights[i] * chance * (1 - chance)


@losses_into.register(SoftmaxLoss)
@kernel(borrow=True)
def _softmax_losses(loss: SoftmaxLoss, raw: Floats, losses: Floats) -> None:
    losses[:] = 0
    for out in range(len(raw)):
        for i in range(len(losses)):
            losses[i] += exp(raw[out, i])
    for i in range(len(losses)):
        losses[i] = loss.weights[i] * (log(losses[i]) - raw[loss.classes[i], i])
