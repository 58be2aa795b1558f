"""Scores and targets as people read them."""

from typing import NamedTuple

import numpy as np

from featsift.evaluation.metrics import metric_title
from featsift.jobs.predict.forecast import outcome_names
from featsift.table.rows import Rows
from featsift.table.targets.survival import Survival

_MOST_COUNTED = 12


class Scale(NamedTuple):
    """scikit-learn negates an error so that more is better. Here it is an error again."""

    metric: str

    @property
    def sign(self) -> int:
        return -1 if self.metric.startswith("neg_") else 1

    @property
    def title(self) -> str:
        return metric_title(self.metric.removeprefix("neg_"))

    def of(self, score: float) -> str:
        value = self.sign * score
        is_small_error = self.sign < 0 and 0 < abs(value) < 0.1
        return f"{value:.3g}" if is_small_error else f"{value:z,.3f}"

    def between(self, interval: tuple[float, float]) -> str:
        low, high = interval[:: self.sign]
        return f"95% interval {self.of(low)} to {self.of(high)}"


def census(rows: Rows) -> str:
    """How many rows there are, in how many groups, and of which classes."""
    target, words = rows.y, f"{len(rows.y.values):,} rows"
    if rows.groups is not None:
        words += f" in {rows.units().max() + 1:,} groups"
    if isinstance(target, Survival):
        return f"{words}: {target.events.sum():,} events and {(~target.events).sum():,} censored."
    if not target.n_classes:
        return f"{words}."
    sizes = np.bincount(target.values, minlength=target.n_classes)
    if target.n_classes > _MOST_COUNTED:
        return f"{words}: {target.n_classes:,} classes of {sizes.min():,} to {sizes.max():,} rows."
    pairs = zip(outcome_names(target), sizes, strict=True)
    return f"{words}: " + ", ".join(f"{size:,} in class {name}" for name, size in pairs) + "."


def q_text(q: float) -> str:
    return "" if np.isnan(q) else f"{q:.3f}" if q >= 0.001 else f"{max(q, 1e-300):.0e}"
