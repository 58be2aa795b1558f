"""The F statistic and correlations on a Dask table, from sums that workers add up.

Nothing is kept between passes, as the values would take as much room as the table. Each pass
therefore brings the correlations of many likely picks at once.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from featsift.distributed.batched import BatchedTerms, bounds
from featsift.distributed.fences import find_fences, no_fences
from featsift.distributed.graphs import combined
from featsift.distributed.table import Block, PartitionedTable
from featsift.methods.information.criteria import LEAST_CORRELATION, Candidates
from featsift.methods.scatter import f_statistic
from featsift.runtime.arrays import Array, Floats, Ints, Mask
from featsift.table.encoder import MOST_LEVELS
from featsift.table.levels import pool_levels
from featsift.table.wild import Fences

_MOST_PICKS, _MOST_CELLS = 256, 2**21  # In one pass.
_BAND_CELLS = 2**19


class Recipe(NamedTuple):
    """How columns become variables, as in `standardize`, but only roughly centred and scaled."""

    positions: Ints
    fences: Fences
    centre: Floats
    unit: Floats
    text: dict[int, tuple[Floats, Ints]]  # The levels, and their states; last, that of any other.
    starts: Ints

    def bands(self, block: Block) -> Iterator[tuple[slice, Floats]]:
        """Yield some rows at a time, and their variables, one per row. Gaps stay NaN."""
        height = max(16, _BAND_CELLS // int(self.starts[-1]))
        for start in range(0, block.table.n_rows, height):
            rows = slice(start, start + height)
            values = block.table.source[rows][:, self.positions].T.astype(np.float64, order="C")
            numbers = (self.fences.tame(values) - self.centre[:, None]) / self.unit[:, None]
            variables = np.repeat(numbers, np.diff(self.starts), axis=0) if self.text else numbers
            for j, (levels, states) in self.text.items():
                found = states[pd.Index(levels).get_indexer(values[j])]
                is_state = found == np.arange(states.max() + 1)[:, None]
                own = slice(self.starts[j], self.starts[j + 1])
                variables[own] = np.where(np.isnan(values[j]), np.nan, is_state)
            yield rows, variables


class PartitionedCorrelations(BatchedTerms):
    def __init__(self, table: PartitionedTable, clip: bool) -> None:
        super().__init__(table.n_rows)
        self._table, self._recipe = table, _recipe(table, clip)
        self._correlations: dict[int, Floats] = {}
        n_rows, n_classes, starts = table.n_rows, table.y.n_classes, self._recipe.starts

        sample = np.arange(2.0) if n_classes else table.target_sample()
        scaling = np.median(sample), np.ptp(table.y.values)
        work = partial(_moments, self._recipe, n_classes, scaling)
        present, totals, squares, gram = combined(_add_each, table.source.map(work))
        # The basis is the class indicators, or else a constant and the target.
        ones = np.ones(n_classes) if n_classes else np.array([1.0, 0.0])
        total = totals @ ones
        self._means = total / np.maximum(present @ ones, 1)
        is_text = np.repeat(table.extent.is_text, np.diff(starts))
        spread = np.where(is_text, total, squares - total * self._means)
        self._scales = np.divide(1, np.sqrt(abs(spread)), np.zeros(len(spread)), where=spread > 0)
        self._dimensions = np.maximum(np.add.reduceat(spread > 0, starts[:-1]) - 1, 1)

        products = (totals - present * self._means[:, None]) * self._scales[:, None]
        if n_classes:
            shares = products**2 @ (1 / np.maximum(gram[0], 1))
        else:
            shares = products[:, 1] ** 2 / (gram[1, 1] - gram[0, 1] ** 2 / n_rows)
        shares = np.add.reduceat(shares, starts[:-1])
        self.relevance = f_statistic(shares, self._dimensions, n_rows, table.y.dimensions)
        self.self_redundancy = np.ones(table.n_columns)

    def terms(self, candidates: Candidates, columns: Ints, picks: Ints) -> Floats:
        found = np.empty(len(columns))
        for pick in pd.unique(picks).tolist():
            if pick not in self._correlations:
                self._fetch(pick, candidates)
            found[picks == pick] = self._correlations[pick][columns[picks == pick]]
        return found

    def _fetch(self, pick: int, candidates: Candidates) -> None:
        starts, dimensions = self._recipe.starts, self._dimensions
        others = np.setdiff1d(np.flatnonzero(candidates.n_terms >= 0), list(self._correlations))
        hopes = bounds(candidates, others, len(self.picks) - 1)
        others = others[np.lexsort((-candidates.relevance[others], -hopes))]
        room = min(_MOST_PICKS, _MOST_CELLS // starts[-1])
        chosen = np.sort(np.append(others[np.cumsum(np.diff(starts)[others]) < room], pick))
        widths = np.diff(starts)[chosen]
        variables = np.concatenate([np.arange(starts[j], starts[j + 1]) for j in chosen.tolist()])

        work = partial(_products, self._recipe, self._means, variables)
        products = combined(sum, self._table.source.map(work))
        squares = (products * np.outer(self._scales[variables], self._scales)) ** 2
        squares = np.add.reduceat(
            np.add.reduceat(squares, np.cumsum(widths) - widths), starts[:-1], 1
        )
        found = np.sqrt(squares / np.minimum.outer(dimensions[chosen], dimensions))
        self._correlations.update(
            zip(chosen.tolist(), np.maximum(found, LEAST_CORRELATION), strict=True)
        )


def _recipe(table: PartitionedTable, clip: bool) -> Recipe:
    centres, levels = zip(
        *(each for block in table.map_sample(_describe) for each in block), strict=True
    )
    text = {j: found for j, found in enumerate(levels) if found is not None}
    fences = find_fences(table) if clip else no_fences(table.n_columns)
    low, high = fences.tame(np.column_stack(table.extent[:2])).T
    widths = np.ones(table.n_columns, np.int64)
    widths[list(text)] = [states.max() + 1 for _, states in text.values()]
    centre = np.where(np.isnan(centres), low, centres)
    unit = np.where(high > low, high - low, 1)
    return Recipe(table.positions, fences, centre, unit, text, np.append(0, np.cumsum(widths)))


def _describe(sample: Floats, is_text: Mask) -> list[tuple[float, Any]]:
    """Per column, a middle value; and for text, the levels and their states."""
    found = []
    for values, has_levels in zip(sample, is_text, strict=True):
        values, text = values[~np.isnan(values)], None
        if has_levels:
            codes, levels = pd.factorize(values)
            text = levels, pool_levels(np.bincount(codes, minlength=len(levels) + 1), MOST_LEVELS)
        found.append((float(np.median(values)) if len(values) else np.nan, text))
    return found


def _moments(recipe: Recipe, n_classes: int, scaling: tuple[float, float], block: Block) -> Any:
    """Per variable: its presence and its values times the basis, and its squares.

    Last come the sums of the basis and of its squares.
    """
    n_rows = len(block.y)
    if n_classes:
        basis = sparse.csr_array(
            (np.ones(n_rows), block.y, np.arange(n_rows + 1)), (n_rows, n_classes)
        )
    else:
        basis = np.column_stack([np.ones(n_rows), (block.y - scaling[0]) / scaling[1]])
    sums: list[Any] = []
    for rows, variables in recipe.bands(block):
        is_gap, own = np.isnan(variables), basis[rows]
        variables[is_gap] = 0
        present = own.sum(axis=0) - (is_gap @ own if is_gap.any() else np.zeros((len(is_gap), 1)))
        sums = [_add_each([*sums, (present, variables @ own, np.vecdot(variables, variables))])]
    return *sums[0], np.array([basis.sum(axis=0), (basis * basis).sum(axis=0)])


def _products(recipe: Recipe, means: Floats, chosen: Ints, block: Block) -> Floats:
    total = np.zeros((len(chosen), len(means)))
    for _, variables in recipe.bands(block):
        variables -= means[:, None]
        variables[np.isnan(variables)] = 0
        total += variables[chosen] @ variables.T
    return total


def _add_each(parts: Sequence[Sequence[Array]]) -> list[Any]:
    return [sum(arrays) for arrays in zip(*parts, strict=True)]
