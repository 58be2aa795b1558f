"""One-nearest-neighbour predictions for a growing set of variables, in one pass."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from featsift.models.base import FittedModel, Outputs, Prediction
from featsift.runtime.arrays import Array, Floats, Ints
from featsift.runtime.blocks import run_blocks
from featsift.runtime.kernel import kernel
from featsift.table.encoder import Encoder
from featsift.table.table import Table
from featsift.table.targets.base import Target
from featsift.table.variables import Variables

_TILE = 4  # Test rows that share each pass over a training variable.
_BLOCK_COST = 2**25


@dataclass(frozen=True)
class FittedNearest(FittedModel):
    encoder: Encoder
    training: Variables
    target: Target
    subsets: Sequence[Ints]

    def predict(self, table: Table) -> list[Prediction]:
        """Each run of subsets in which one extends the last takes a single pass."""
        train, test, subsets = self.training, self.encoder.transform(table), self.subsets
        found: list[Ints] = []
        for stop, last in enumerate(subsets, 1):
            if stop == len(subsets) or not _extends(subsets[stop], last):
                lasts = [len(subset) - 1 for subset in subsets[len(found) : stop]]
                sizes = np.cumsum(train.widths[last])[lasts]
                found.extend(nearest_rows(train.matrix, test.matrix, train.of_columns(last), sizes))
        return [_Neighbours(self.target, rows) for rows in found]


@dataclass(frozen=True)
class _Neighbours(Prediction):
    target: Target
    rows: Ints

    def answers(self) -> Array:
        return self.target.values[self.rows]

    margins = answers

    def take(self, rows: Ints) -> Prediction:
        return _Neighbours(self.target, self.rows[rows])

    def as_estimator(self, labels: Array | None) -> tuple[Any, Any]:
        answers = self.answers()
        outputs = answers if labels is None else np.eye(len(labels))[answers]
        return Outputs(outputs).as_estimator(labels)


def _extends(longer: Ints, shorter: Ints) -> bool:
    return len(longer) > len(shorter) and longer[: len(shorter)].tobytes() == shorter.tobytes()


def nearest_rows(train: Floats, test: Floats, variables: Ints, sizes: Ints) -> Ints:
    """Per size, each test row's nearest training row on the first `size` of `variables`.

    `train` and `test` hold a variable per row. Ties go to the earlier training row.
    """
    n_train, n_test = train.shape[1], test.shape[1]
    found = np.empty((len(sizes), n_test), np.int64)
    row_mask = 2 ** n_train.bit_length() - 1

    def search(start: int, stop: int) -> None:
        distances = np.empty((_TILE, n_train))
        _search(train, test, variables, sizes, start, stop, row_mask, distances, found)

    run_blocks(search, n_test, _TILE * max(1, _BLOCK_COST // (_TILE * n_train * len(variables))))
    return found


@kernel(borrow=True)
def _search(
    train: Floats,
    test: Floats,
    variables: Ints,
    sizes: Ints,
    start: int,
    stop: int,
    row_mask: int,
    distances: Floats,
    found: Ints,
) -> None:
    for first in range(start, stop, _TILE):
        distances[:] = 0
        done = 0
        for step in range(len(sizes)):
            for variable in variables[done : sizes[step]]:
                for row in range(first, min(first + _TILE, stop)):
                    totals = distances[row - first]
                    least = _add_squares(totals, train[variable], test[variable, row], row_mask)
                    found[step, row] = least & row_mask
            done = sizes[step]


@kernel(borrow=True, inline=True)
def _add_squares(totals: Floats, values: Floats, centre: float, row_mask: int) -> int:
    # Positive floats sort as their bits do. With the row in the lowest bits, one vectorised
    # integer minimum finds the least distance and its row, and rounding cannot split a tie.
    least = np.iinfo(np.int64).max
    for i in range(len(values)):
        total = totals[i] = totals[i] + (values[i] - centre) * (values[i] - centre)
        bits = int(np.float64(total).view(np.int64)) + (row_mask >> 1)
        least = min(least, bits & ~row_mask | i)
    return least
