"""What a method returns, and the one rule for ties."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from featsift.runtime.arrays import Array, Floats, Ints


@dataclass(frozen=True)
class Ranking:
    """`order` lists columns best first. `scores` and each of `details` hold a value per column.

    If the best few are not the first of the order, `resize` gives them for a smaller size.
    """

    order: Ints
    scores: Floats
    details: dict[str, Array] = field(default_factory=dict)
    resize: Callable[[int], Ints] | None = None

    def subset(self, size: int) -> Ints:
        """The method's choice for a size, best first. It may hold fewer columns, or none."""
        if self.resize is None or size >= len(self.order):
            return self.order[:size]
        return self.resize(size)


def best_first(scores: Floats, count: int | None = None) -> Ints:
    """The top `count` columns. Scores equal to 11 digits tie, and ties go to the lower column."""
    fraction, exponent = np.frexp(scores)
    losses = -np.ldexp(np.rint(fraction * 2.0**36), exponent - 36)
    if count is None or not 0 < count < len(losses):
        return np.argsort(losses, kind="stable")[:count]
    contenders = np.flatnonzero(losses <= np.partition(losses, count - 1)[count - 1])
    return contenders[np.argsort(losses[contenders], kind="stable")[:count]]
