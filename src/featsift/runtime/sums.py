"""Sums over vectors, for kernels to call."""

from featsift.runtime.arrays import Floats
from featsift.runtime.kernel import inner, kernel


@inner
@kernel(reorder=True, inline=True, borrow=True)
def dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@inner
@kernel(inline=True, borrow=True)
def add_times(total: Floats, factor: float, values: Floats) -> None:
    for i in range(len(total)):
        total[i] += factor * values[i]
