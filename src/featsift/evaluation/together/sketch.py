"""The rows as points of few dimensions, in which every kind of column counts alike."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from featsift.runtime.arrays import Array, Ints
from featsift.table.sample import spread_rows
from featsift.table.table import Table

_MOST_COLUMNS, _MOST_CELLS, _LEAST_COLUMNS = 256, 2**23, 32
_JUDGED_ROWS, _REACH = 500, 4


class Sketch(NamedTuple):
    """`points` has a standardised row per row, from the table's `columns` (-1 for a blend).

    `step` is the squared distance that the finest column can tell apart.
    """

    points: Array
    columns: Ints
    step: float

    @classmethod
    def of(cls, table: Table) -> Sketch:
        width = int(np.clip(_MOST_CELLS // table.n_rows, _LEAST_COLUMNS, _MOST_COLUMNS))
        columns = spread_rows(table.n_columns, min(width, table.n_columns))
        rng = np.random.default_rng(0)
        if table.is_sparse and table.n_columns > width:  # Any few columns would be mostly empty.
            columns, places = np.full(width, -1), np.arange(table.n_columns)
            blend = sparse.csr_array((rng.choice([-1, 1], len(places)), (places, places % width)))
            cells = np.zeros((width, table.n_rows))
            for start, block in table.csc_blocks():
                block.data = np.nan_to_num(np.sign(block.data) * np.log1p(np.abs(block.data)))
                cells += (block @ blend[start : start + block.shape[1]]).toarray().T
        else:
            cells = table.columns(columns)
            n_levels = table.n_levels[columns]
            for j in np.flatnonzero(n_levels):  # Codes rise in file order, and mean nothing.
                codes = np.nan_to_num(cells[j], nan=n_levels[j]).astype(np.int64)
                cells[j] = rng.permutation(n_levels[j] + 1)[codes]

        judged = spread_rows(table.n_rows, min(_JUDGED_ROWS, table.n_rows))
        cells /= np.fmax(np.fmax.reduce(np.abs(cells), axis=1), 1e-300)[:, None]
        ordered = np.sort(cells[:, judged], axis=1)
        counts = (ordered == ordered).sum(axis=1, keepdims=True)
        centres = np.take_along_axis(ordered, counts // 2, axis=1)
        distances = np.sort(np.abs(ordered - centres), axis=1)
        # A high quantile of the distances that are not 0 suits flags and wild values alike.
        n_moved = (distances > 0).sum(axis=1, keepdims=True)
        units = np.take_along_axis(distances, counts - 1 - n_moved // 4, axis=1)
        varies = units[:, 0] > 0
        units[~varies] = 1
        cells -= centres
        cells /= units
        points = np.clip(cells, -_REACH, _REACH, out=cells)[varies].T.astype(np.float32, "C")
        points[np.isnan(points)] = 0
        n_values = (np.diff(ordered[varies], axis=1) > 0).sum(axis=1).max(initial=1)
        return cls(points, columns[varies], float(1 / n_values**2))

    def squares(self, first: Ints, second: Ints) -> Array:
        """The squared difference in each column, for each pair of rows."""
        return np.asarray(np.square(self.points[first] - self.points[second]))
