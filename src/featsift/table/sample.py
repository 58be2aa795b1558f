"""Which rows stand for a tall table, and how rows are dealt into parts."""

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


def deal_units(values: Ints, units: Ints, n_splits: int, rng: np.random.Generator) -> Ints:
    """A fold per row. Units are dealt in turn, like cards, sorted by stratum and then by size.

    A unit counts as its rarest stratum.
    """
    rarity = np.argsort(np.argsort(np.bincount(values), kind="stable"))[values]
    sizes = np.bincount(units)
    strata = np.full(len(sizes), len(rarity))
    np.minimum.at(strata, units, rarity)
    order = np.lexsort((rng.random(len(sizes)), -np.log2(sizes).astype(int), strata))
    part = np.empty(len(sizes), np.int64)
    part[order] = np.arange(len(sizes)) % n_splits
    return part[units]
