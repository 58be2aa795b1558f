"""Pooling the rare levels of a text column."""

import numpy as np

from featsift.runtime.arrays import Floats, Ints


def pool_levels(counts: Ints, most: int, least_rows: int = 2) -> Ints:
    """Map levels with these row counts to at most `most` states; the rare ones share the last.

    Levels that tie at the cut are pooled together, so neither names nor row order decide.
    """
    common = counts >= least_rows
    if common.sum() + (counts[~common] > 0).any() > most:
        common = counts > np.sort(counts)[-most]
    return np.where(common, np.cumsum(common) - 1, common.sum())


def level_counts(codes: Floats, n_levels: int) -> Ints:
    return np.bincount(codes[~np.isnan(codes)].astype(np.int64), minlength=n_levels)


def recode(codes: Floats, states: Ints) -> Floats:
    """Replace each code by its state; gaps stay gaps."""
    lookup = np.append(states.astype(np.float64), np.nan)
    return lookup[np.nan_to_num(codes, nan=len(states)).astype(np.int64)]
