"""FCD and FCQ on a dense table of numbers, without a float64 copy of it.

The standardised columns are kept in 16 bits. Their products give each correlation a lower bound,
and so each score an upper one. Only a column that leads on those is read again, for exact terms.
"""

from typing import NamedTuple

import numpy as np

from featsift.methods.information.criteria import (
    LEAST_CORRELATION,
    Candidates,
    Lead,
    flag_rivals,
    fold,
    fold_next,
    visit,
)
from featsift.methods.information.greedy import RoughTerms
from featsift.methods.information.vectors import pair_products
from featsift.methods.scatter import f_statistic, unit_basis
from featsift.runtime.aligned import aligned
from featsift.runtime.arrays import Array, Floats, Ints
from featsift.runtime.kernel import inner, kernel
from featsift.runtime.lanes import floats, load, total
from featsift.runtime.memory import require_memory
from featsift.table.scaling import standardize_columns
from featsift.table.table import Table

_MOST_DIMENSIONS = 30  # Of the target. Its basis is dense up to there.
_LEAST_ROWS = 200  # An exact term of fewer costs less than its bound.
_BLOCK_CELLS, _CACHED_ROWS = 2**23, 768
_LEVELS, _STEP = 2**15 - 1, 64
_CHUNK, _ROUNDING = 4096, 1e-5  # The most that float32 loses in summing so many products.


def suits_screen(table: Table, k: int) -> bool:
    is_plain = not table.is_sparse and table.rows.weights is None and not table.n_levels.any()
    is_worth_it = k == 1 or table.n_rows >= _LEAST_ROWS
    return is_plain and is_worth_it and table.y.dimensions <= _MOST_DIMENSIONS


class _Screen(NamedTuple):
    """Column j is `units[j] * rounded[j]`, to within half a unit in each of its `n_rows`."""

    rounded: Array
    units: Floats
    picks: Ints
    n_rows: int


class ScreenedTerms(RoughTerms):
    def __init__(self, table: Table, clip: bool, k: int) -> None:
        n_rows, n_columns = table.n_rows, table.n_columns
        length = -(-n_rows // _STEP) * _STEP if k > 1 else 0
        table.require_dense(2 * (k > 1))
        require_memory(8 * k * n_rows, f"Keeping {k:,} columns", "Ask for a smaller k.")
        rounded, units = aligned((n_columns, length), np.int16), np.empty(n_columns)
        basis = np.ascontiguousarray(unit_basis(table.y).T)
        products = np.zeros((n_columns, len(basis)))

        def read(start: int, stop: int, block: Floats) -> None:
            standardize_columns(block, clip)
            _add_products(block, basis, products[start:stop])
            if k > 1:
                _round(block, rounded[start:stop], units[start:stop])

        table.map_columns(read)
        share = np.einsum("vc,vc->v", products, products) / n_rows
        self.relevance = f_statistic(share, np.ones(1, np.int64), n_rows, table.y.dimensions)
        self.self_redundancy = np.ones(n_columns)
        self.block_size = max(1, _BLOCK_CELLS // (n_rows + 200))
        self._table, self._clip = table, clip
        self._screen = _Screen(rounded, units, np.empty(k, np.int64), n_rows)
        # The picks in float64, and then the `_latest` column to have been read alone.
        self._picked, self._n_picks, self._latest = aligned((k, n_rows), np.float64), 0, -1
        self._exact_sums, self._n_exact = np.zeros(n_columns), np.zeros(n_columns, np.int64)

    def add_pick(self, column: int) -> None:
        self._read(column)
        self._screen.picks[self._n_picks] = column
        self._n_picks += 1

    def advance(self, candidates: Candidates, columns: Ints, n_picks: int, lead: Lead) -> Lead:
        return visit(self._screen, candidates, columns, n_picks, lead)

    def settle(self, candidates: Candidates, lead: Lead) -> Lead | None:
        column, n_picks = lead[1], self._n_picks
        if self._n_exact[column] == n_picks:
            return lead
        self._make_exact(candidates, column)
        is_rival = np.empty(len(self.relevance), bool)
        score, n_rivals = flag_rivals(candidates, column, n_picks, is_rival)
        if not n_rivals:
            return score, column
        for other in np.flatnonzero(is_rival & (candidates.n_terms == n_picks)).tolist():
            self._make_exact(candidates, other)
        return None

    def _read(self, column: int) -> Floats:
        own = self._picked[self._n_picks : self._n_picks + 1]
        if column != self._latest:
            standardize_columns(self._table.columns(slice(column, column + 1), own), self._clip)
            self._latest = column
        return own

    def _make_exact(self, candidates: Candidates, column: int) -> None:
        missing = self._picked[self._n_exact[column] : self._n_picks]
        if len(missing):
            products = np.zeros((1, len(missing)))
            _add_products(self._read(column), missing, products)
            folded, n_rows = float(self._exact_sums[column]), self._screen.n_rows
            for product in products[0].tolist():
                folded += max(abs(product) / n_rows, LEAST_CORRELATION)
            self._exact_sums[column] = candidates.folded[column] = folded
            self._n_exact[column] = self._n_picks


@kernel(reorder=True, borrow=True)
def _add_products(block: Floats, others: Floats, out: Floats) -> None:
    """Add block @ others.T, which BLAS is slow at when `others` are few."""
    last = len(others) - 1
    for start in range(0, block.shape[1], _CACHED_ROWS):
        for top in range(0, len(others), 4):
            first, second = others[top, start:], others[min(top + 1, last), start:]
            third, fourth = others[min(top + 2, last), start:], others[min(top + 3, last), start:]
            for j in range(len(block)):
                own, a, b, c, d = block[j, start : start + _CACHED_ROWS], 0.0, 0.0, 0.0, 0.0
                for i in range(len(own)):
                    a, b = a + own[i] * first[i], b + own[i] * second[i]
                    c, d = c + own[i] * third[i], d + own[i] * fourth[i]
                for step in range(min(4, len(others) - top)):
                    out[j, top + step] += (a, b, c, d)[step]


@kernel(borrow=True)
def _round(block: Floats, rounded: Array, units: Floats) -> None:
    patterns = block.view(np.int64)  # Without their signs, they order as the sizes do.
    for j in range(len(block)):
        column, out, top = block[j], rounded[j], 0
        for i in range(len(column)):
            top = max(top, patterns[j, i] & (2**63 - 1))
        units[j] = max(np.int64(top).view(np.float64), 1.0) / _LEVELS
        scale = 1 / units[j]
        for i in range(len(column)):
            out[i] = np.int32(np.rint(column[i] * scale))
        out[len(column) :] = 0


@fold_next.register(_Screen)
@inner
@kernel(inline=True, borrow=True)
def _fold_next(screen: _Screen, candidates: Candidates, column: int, n_picks: int) -> None:
    """A few terms, while the column is in the cache. Later steps will want them."""
    rounded, units, picks, n_rows = screen
    length, done = rounded.shape[1], candidates.n_terms[column]
    for slot in range(done, min(done + 4, n_picks)):
        pick, product = picks[np.uint64(slot)], 0.0
        for first in range(0, length, _CHUNK):
            low = high = floats(0)
            for i in range(first, min(first + _CHUNK, length), _STEP):
                ours, theirs = column * length + i, pick * length + i
                low += pair_products(load(rounded, ours, 32), load(rounded, theirs, 32))
                high += pair_products(load(rounded, ours + 32, 32), load(rounded, theirs + 32, 32))
            product += total(low + high)
        # By Cauchy and Schwarz, since a standardised column's mean square is at most 1.
        unit, other = units[np.uint64(column)], units[np.uint64(pick)]
        error = (1 + unit / 2) * (1 + other / 2) * (1 + _ROUNDING) - 1
        correlation = abs(product) * (unit * other / n_rows)
        fold(candidates, column, max(correlation - error, LEAST_CORRELATION))
