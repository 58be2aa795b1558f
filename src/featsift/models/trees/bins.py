"""Columns as 64 codes, for boosting. The cuts are learned once per training set, and kept."""

from dataclasses import dataclass

import numpy as np

from featsift.models.trees.codes import code_column, find_edges
from featsift.models.trees.state import N_CODES as FOREST_CODES
from featsift.models.trees.state import signed
from featsift.runtime.arrays import Array, Floats, Ints
from featsift.runtime.kernel import kernel
from featsift.runtime.lanes import WIDTH
from featsift.table.levels import level_counts, pool_levels, recode
from featsift.table.table import Table

N_CODES = 64
GAP = N_CODES - 1
_JUDGED_ROWS = 32_000


@dataclass(frozen=True, eq=False)
class Bins:
    """Column j's code c starts at `edges[j, c]`, for text after `states` has pooled its levels."""

    edges: Floats
    n_codes: Ints
    states: dict[int, Ints]

    @classmethod
    def fit(cls, table: Table) -> tuple[Bins, Array]:
        """The bins, and the codes of the rows that they were learned from."""
        n_levels = table.n_levels
        states = {
            j: pool_levels(level_counts(table.columns([j])[0], n_levels[j]), GAP)
            for j in np.flatnonzero(n_levels).tolist()
        }
        edges = np.zeros((table.n_columns, N_CODES))
        bins = cls(edges, np.empty(table.n_columns, np.int64), states)
        return bins, bins._code(table, learns=True)

    def codes(self, table: Table) -> Array:
        """A row of bytes per column."""
        return self._code(table, learns=False)

    @property
    def is_text(self) -> Array:
        return np.isin(np.arange(len(self.edges)), list(self.states))

    def _code(self, table: Table, learns: bool) -> Array:
        table.require_dense(3)
        codes, rows = np.empty((table.n_columns, table.n_rows), np.uint8), np.arange(table.n_rows)

        def code_block(start: int, stop: int, block: Floats) -> None:
            edges, n_codes = self.edges[start:stop], self.n_codes[start:stop]
            if learns:
                _learn(np.sort(block[:, :: -(-len(rows) // _JUDGED_ROWS)]), edges, n_codes)
            for j in self.states.keys() & range(start, stop):
                block[j - start] = recode(block[j - start], self.states[j])
                if learns:
                    edges[j - start], n_codes[j - start] = range(N_CODES), self.states[j].max() + 1
            _apply(block, rows, edges, n_codes, np.empty(FOREST_CODES + WIDTH), codes[start:stop])

        table.map_columns(code_block)
        return codes


@kernel(borrow=True)
def _learn(ordered: Floats, edges: Floats, n_codes: Ints) -> None:
    for j in range(len(ordered)):
        n_codes[j] = find_edges(ordered[j], edges[j], signed(GAP))
        at = 0
        for code in range(1, n_codes[j]):  # A new value between two known ones takes the nearer.
            while ordered[j, at + 1] < edges[j, code]:
                at += 1
            middle = ordered[j, at] / 2 + edges[j, code] / 2
            edges[j, code] = middle if middle > ordered[j, at] else edges[j, code]
        edges[j, 0] = 0  # It is not used: the first code has no lower end.


@kernel(borrow=True)
def _apply(
    block: Floats, rows: Ints, edges: Floats, n_codes: Ints, scratch: Floats, codes: Array
) -> None:
    for j in range(len(block)):
        for code in range(n_codes[j]):
            scratch[code] = edges[j, code] if code else -np.inf
        code_column(block[j], rows, scratch, n_codes[j], codes[j])
        for i in range(len(rows)):
            codes[j, i] &= GAP
