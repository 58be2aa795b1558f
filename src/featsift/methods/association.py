"""How alike columns are, from 0 to 1, whatever their kinds."""

import numpy as np
from scipy import sparse

from featsift.runtime.arrays import Floats, Ints
from featsift.table.encoder import standardize
from featsift.table.table import Table
from featsift.table.variables import Variables

NEAR_COPY = 0.95
SAME = 0.995  # Two columns this alike are one measurement.
_MOST_ROWS = 20_000
_LEAST_SHARED_ROWS = 10


def association(table: Table, columns: Ints) -> Floats:
    """A row per one of `columns`, against every column of the table, on rows that both have.

    Between numbers it is the absolute correlation, between text and a number the correlation
    ratio, and between text columns Cramér's V.
    """
    if table.n_rows > _MOST_ROWS and not table.is_sparse:
        table = table.take_rows(np.random.default_rng(0).choice(table.n_rows, _MOST_ROWS, False))
    whole = standardize(table, clip=True)
    is_whole = not table.is_sparse and np.array_equal(columns, np.arange(table.n_columns))
    own = whole if is_whole else standardize(table.take_columns(columns).compact(dense=True), True)
    # `own` is centred, so a sparse table's offsets add nothing.
    squares = np.square(np.asarray(whole.matrix @ own.matrix.T) / table.n_rows)
    squares = own.per_column(whole.per_column(squares).T)
    found = np.sqrt(squares / np.minimum.outer(own.dimensions, whole.dimensions))
    if table.has_missing and not sparse.issparse(whole.matrix):
        found *= _gap_correction(table, whole, columns)
    return np.asarray(np.minimum(found, 1.0))


def _gap_correction(table: Table, whole: Variables, columns: Ints) -> Floats:
    """Filling gaps shrinks a correlation by the variance in rows that only one column has."""
    present = np.concatenate(table.map_columns(lambda _a, _b, block: block == block), dtype="f4")
    shares = whole.per_column(np.square(whole.matrix)).astype(np.float32)
    shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1)
    shared = (shares[columns] @ present.T) * (present[columns] @ shares.T)
    has_enough = (present[columns] @ present.T >= _LEAST_SHARED_ROWS) & (shared > 0)
    return np.asarray(np.where(has_enough, shared, 1.0) ** -0.5)
