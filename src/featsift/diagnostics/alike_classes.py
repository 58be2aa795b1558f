"""Classes that no column tells apart, so that no panel could."""

from itertools import combinations

import numpy as np
from scipy import sparse, stats

from featsift.runtime.arrays import Floats, Ints, Mask
from featsift.table.names import listing
from featsift.table.table import Table

_LEVEL = 0.01  # For a pair of classes, over all the columns.
_MOST_CLASSES, _N_BINS, _BLOCK_CELLS, _MOST_SHOWN = 200, 4, 2**21, 6


def alike_classes(table: Table, chosen: Ints) -> list[tuple[object, object]]:
    """The pairs that differ neither in any column's mean, nor in a text or chosen column's shape.

    The chosen columns were picked for looking different, so all columns count as tried.
    """
    if not 2 < table.y.n_classes <= _MOST_CLASSES:
        return []
    _, examples, classes = np.unique(table.y.values, return_index=True, return_inverse=True)
    pairs = np.array(list(combinations(range(len(examples)), 2)), np.int64).reshape(-1, 2)
    level = _LEVEL / table.n_columns
    numbers = np.flatnonzero(table.n_levels == 0)
    numbers = np.r_[np.intersect1d(chosen, numbers), np.setdiff1d(numbers, chosen)]
    width = max(_BLOCK_CELLS // max(table.n_rows // (1 + 9 * table.is_sparse), len(pairs)), 1)
    for start in range(0, len(numbers), width):
        if len(pairs):
            block = table.take_columns(numbers[start : start + width])
            pairs = pairs[~_means_differ(block, classes, pairs, level)]
    for column in np.union1d(chosen, np.flatnonzero(table.n_levels)).tolist():
        if len(pairs):
            counts = _bin_counts(table, column, classes)
            pairs = pairs[~_counts_differ(counts[pairs[:, 0]], counts[pairs[:, 1]], level)]
    labels = table.y.labels[examples].tolist()
    return [(labels[a], labels[b]) for a, b in pairs.tolist()]


def alike_message(pairs: list[tuple[object, object]]) -> str:
    shown = "; ".join(f"{listing([a])} and {listing([b])}" for a, b in pairs[:_MOST_SHOWN])
    rest = dict.fromkeys(label for pair in pairs[_MOST_SHOWN:] for label in pair)
    more = f"; and {len(pairs) - _MOST_SHOWN} more pairs among {listing(rest)}" if rest else ""
    return f"No column tells these classes apart, on the rows there are: {shown}{more}."


def _means_differ(block: Table, classes: Ints, pairs: Ints, level: float) -> Mask:
    """By the weaker of Welch's and Student's tests, as skew misleads each in its own way."""
    members = sparse.csr_array((np.ones(len(classes)), (classes, np.arange(len(classes)))))
    sizes = members.sum(axis=1)[:, None]
    if block.is_sparse and not block.has_missing:
        cells = block.csc()
        sums, squares = (members @ cells).toarray(), (members @ cells.power(2)).toarray()
    else:
        cells = block.columns(slice(None)).T
        is_known = ~np.isnan(cells)
        centre = np.nansum(cells, axis=0) / np.maximum(is_known.sum(axis=0), 1)
        cells = np.where(is_known, cells - centre, 0)
        sizes, sums, squares = members @ is_known.astype(float), members @ cells, members @ cells**2
    with np.errstate(all="ignore"):
        means = sums / sizes
        # The floor keeps rounding from passing for a difference between constants.
        scatter = np.maximum(squares - sums * means, 1e-12 * squares)
        (m, n), (left, right) = sizes[pairs.T], scatter[pairs.T]
        welch = left / (m * (m - 1)) + right / (n * (n - 1))
        student = (left + right) / (m + n - 2) * (1 / m + 1 / n)
        t = np.abs(means[pairs[:, 0]] - means[pairs[:, 1]]) / np.sqrt(np.fmax(welch, student))
    best = np.nan_to_num(t).argmax(axis=1)[:, None]
    freedom = np.take_along_axis(np.broadcast_to(m + n - 2, t.shape), best, axis=1)
    return np.asarray(2 * stats.t.sf(np.take_along_axis(t, best, axis=1), freedom) < level).ravel()


def _bin_counts(table: Table, column: int, classes: Ints) -> Floats:
    """Classes by levels, or by ranges of the values. Gaps have a bin of their own."""
    values = table.columns([column])[0]
    is_known = ~np.isnan(values)
    if not table.n_levels[column] and is_known.any():
        values = np.searchsorted(np.nanquantile(values, np.arange(1, _N_BINS) / _N_BINS), values)
    bins = np.where(is_known, values + 1, 0).astype(np.int64)
    return np.asarray(sparse.coo_array((np.ones(len(bins)), (classes, bins))).toarray())


def _counts_differ(first: Floats, second: Floats, level: float) -> Mask:
    """Pearson's test of two rows of counts."""
    m, n, both = first.sum(axis=1), second.sum(axis=1), first + second
    gaps = (first * n[:, None] - second * m[:, None]) ** 2 / np.maximum(both, 1)
    freedom = np.maximum((both > 0).sum(axis=1) - 1, 1)
    return np.asarray(stats.chi2.sf(gaps.sum(axis=1) / (m * n), freedom) < level)
