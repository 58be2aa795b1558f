"""The rows that stand for a tall table when its columns are binned."""

import numpy as np

from featsift.runtime.arrays import Ints

SAMPLE_ROWS = 200_000


def sample_rows(n_rows: int) -> Ints | slice:
    """Positions fixed by the number of rows alone, so that partitions make no difference."""
    return slice(None) if n_rows <= SAMPLE_ROWS else spread_rows(n_rows, SAMPLE_ROWS)


def spread_rows(n_rows: int, count: int) -> Ints:
    """One row from each of `count` equal stretches, at an irregular place to miss no period."""
    places = np.arange(count)
    limits = np.arange(count + 1) * n_rows // count
    fractions = places * places * 0.6180339887498949 % 1
    return np.asarray(limits[:-1] + fractions * np.diff(limits), np.int64)
