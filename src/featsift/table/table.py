"""The one form in which methods see data."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from featsift.runtime.arrays import Array, Floats, Ints
from featsift.runtime.bits import prefetch
from featsift.runtime.blocks import run_blocks
from featsift.runtime.kernel import kernel
from featsift.runtime.lanes import SQUARE, transpose
from featsift.runtime.memory import require_memory
from featsift.runtime.options import nearest
from featsift.table.rows import Rows
from featsift.table.targets.base import Target

_BLOCK_CELLS = 2**16  # 512 KB of float64 stays in the L2 cache.
_BLOCK_ENTRIES = 2**23
_LEAST_BLOCK_WIDTH = 16  # Narrower blocks would waste the cache lines of a row-major source.


@dataclass(frozen=True, eq=False)
class Table:
    """Rows by columns of finite numbers, with NaN for gaps and codes 0, 1, ... for text.

    `source` may be the caller's own array, of any numeric type, and is never written to. A sparse
    source is canonical float64 CSC. The table shows the source's columns at `positions`, so
    leaving columns out copies nothing.
    """

    source: Any
    positions: Ints
    has_missing: bool
    source_names: Sequence[Hashable] | None = None
    source_levels: dict[int, Array] = field(default_factory=dict)
    rows: Rows = field(default_factory=Rows)

    is_in_memory = True

    @property
    def n_rows(self) -> int:
        return int(self.source.shape[0])

    @property
    def n_columns(self) -> int:
        return len(self.positions)

    @property
    def is_sparse(self) -> bool:
        return not isinstance(self.source, np.ndarray)

    @property
    def y(self) -> Target:
        return self.rows.y

    def with_rows(self, **changes: Any) -> Table:
        """The same columns with another target, other groups or other times."""
        return replace(self, rows=replace(self.rows, **changes))

    @property
    def n_levels(self) -> Ints:
        """Per column: a bound on its codes if it is text, else 0. Some levels may not occur."""
        counts = np.zeros(self.source.shape[1], np.int64)
        for position, levels in self.source_levels.items():
            counts[position] = len(levels)
        return counts[self.positions]

    def levels(self, column: int) -> Array | None:
        return self.source_levels.get(int(self.positions[column]))

    def names(self, columns: Any = slice(None)) -> list[Hashable]:
        return column_names(self.source_names, self.positions[columns])

    def locate(self, names: Any, option: str) -> Ints:
        """The columns called `names`. Only where columns have no names may numbers stand in."""
        if names is None:
            return np.empty(0, np.int64)
        wanted = (
            [names] if isinstance(names, str) or not isinstance(names, Iterable) else list(names)
        )
        if not wanted:
            return np.empty(0, np.int64)
        if self.source_names is None:
            wanted = [f"x{name}" if isinstance(name, Integral) else name for name in wanted]
        column_of = {name: column for column, name in enumerate(self.names())}
        for name in wanted:
            if name not in column_of:
                raise ValueError(
                    f"{option} names {name!r}, which is not a column.{nearest(name, column_of)}"
                )
        return np.array([column_of[name] for name in dict.fromkeys(wanted)], np.int64)

    def take_columns(self, columns: Any) -> Table:
        return replace(self, positions=self.positions[columns])

    def only(self, columns: Ints) -> Table:
        """`take_columns` for good: a table that is not in memory then never reads the others."""
        return self.take_columns(columns)

    def take_rows(self, rows: Ints) -> Table:
        """A copy of the rows. Columns that are not shown are left behind, if they are many."""
        height, width = self.source.shape
        is_narrow = 2 * self.n_columns < width
        are_few = 0 < len(rows) * width < height * self.n_columns
        cuts_first = is_narrow and (self.is_sparse or not are_few)
        table = self.compact() if cuts_first else self
        if self.is_sparse:
            source = table.source[rows].sorted_indices()
        elif table.source.flags.c_contiguous:
            source = table.source.take(rows, axis=0)
        else:
            source = table.source.T.take(rows, axis=1).T
        table = replace(table, source=source, rows=self.rows.take(rows))
        return table.compact() if is_narrow and not cuts_first else table

    def compact(self, dense: bool = False) -> Table:
        """The same table over a source that holds its columns alone."""
        text = np.flatnonzero(self.n_levels)
        return replace(
            self,
            source=self.csc() if self.is_sparse and not dense else self.dense().T,
            positions=np.arange(self.n_columns),
            source_names=self.names(),
            source_levels={int(j): self.source_levels[self.positions[j]] for j in text},
        )

    def columns(self, columns: Any, out: Floats | None = None) -> Floats:
        """A float64 copy of some columns (a slice or positions), one per row of the result."""
        positions = self.positions[columns]
        if out is None:
            out = np.empty((len(positions), self.n_rows))
        if self.is_sparse:
            self.source[:, positions].T.toarray(out=out)
        elif len(positions):
            by_rows = self.source.flags.c_contiguous
            frozen = (self.source if by_rows else self.source.T).view()
            frozen.flags.writeable = False  # One compiled form serves both kinds of array.
            gather = _gather_from_rows if by_rows else _gather_from_columns
            gather(frozen, np.ascontiguousarray(positions), out)
        return out

    def map_columns[Result](
        self, work: Callable[[int, int, Floats], Result], out: Floats | None = None
    ) -> list[Result]:
        """Call `work(start, stop, block)` on threads, for cache-sized blocks of `columns`.

        `work` may overwrite its block. With `out`, the blocks are its rows.
        """

        def on_block(start: int, stop: int) -> Result:
            block = self.columns(slice(start, stop), None if out is None else out[start:stop])
            return work(start, stop, block)

        width = max(_BLOCK_CELLS // self.n_rows, min(_LEAST_BLOCK_WIDTH, self.n_columns // 4), 1)
        return run_blocks(on_block, self.n_columns, width)

    def dense(self) -> Floats:
        """All the `columns` at once."""
        self.require_dense(8)
        out = np.empty((self.n_columns, self.n_rows))
        self.map_columns(lambda *_: None, out)
        return out

    def require_dense(self, bytes_per_cell: float) -> None:
        """Refuse a method that keeps something for every cell, if that cannot fit."""
        require_memory(
            bytes_per_cell * self.n_rows * self.n_columns,
            f"A dense copy of this {self.n_rows:,} x {self.n_columns:,} table",
            "Use fewer rows or columns.",
        )

    def csc(self) -> sparse.csc_array:
        """A fresh copy of a sparse table."""
        return self.source[:, self.positions]

    def csc_blocks(self) -> Iterator[tuple[int, sparse.csc_array]]:
        """`csc` in pieces that keep temporaries small, each with the place of its first column."""
        width = max(_BLOCK_ENTRIES * self.source.shape[1] // max(self.source.nnz, 1), 1)
        for start in range(0, self.n_columns, width):
            yield start, self.source[:, self.positions[start : start + width]]

    def to_frame(self) -> pd.DataFrame:
        """Float columns, and category columns for text."""
        frame = pd.DataFrame(self.dense().T, columns=self.names())
        for j in np.flatnonzero(self.n_levels).tolist():
            codes = frame.iloc[:, j].fillna(-1).to_numpy(np.int64)
            frame.isetitem(j, pd.Categorical.from_codes(codes, self.levels(j)))
        return frame


def column_names(names: Sequence[Hashable] | None, positions: Ints) -> list[Hashable]:
    """Unnamed columns are x0, x1, ..."""
    return [f"x{j}" if names is None else names[j] for j in positions.tolist()]


@kernel(borrow=True)
def _gather_from_columns(source: Array, positions: Ints, out: Floats) -> None:
    for j in range(len(positions)):
        column, copy = source[positions[j]], out[j]
        for i in range(len(column)):
            copy[i] = column[i]


@kernel(borrow=True)
def _gather_from_rows(source: Array, positions: Ints, out: Floats) -> None:
    # Tiles of rows stay in the L1 cache while each of their columns is written in one run.
    n_rows, width = source.shape
    for first in range(0, n_rows, 32):
        tile = source[first : first + 32]
        for j in range(0, len(positions) + 7, 8):  # The processor cannot foresee so long a stride.
            position = positions[min(j, len(positions) - 1)]
            for i in range(first + 32, first + 64):
                prefetch(source, i * width + position)
        for left in range(0, len(positions), SQUARE):
            right, position = min(left + SQUARE, len(positions)), positions[left]
            n_adjacent = 0
            for j in range(left, right):
                n_adjacent += positions[j] == position + j - left
            if n_adjacent == SQUARE and len(tile) == 32:
                for i in range(first, first + 32, SQUARE):
                    transpose(source, i * width + position, width, out, left * n_rows + i, n_rows)
                continue
            for j in range(left, right):
                column, copy = np.uint64(positions[j]), out[j, first : first + 32]
                for i in range(len(copy)):
                    copy[i] = tile[i, column]
