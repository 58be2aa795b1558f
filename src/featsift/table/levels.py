"""Pooling the rare levels of a text column."""

import numpy as np

from featsift.runtime.arrays import Floats, Ints


def pool_levels(counts: Ints, most: int, least_rows: int = 2) -> Ints:
    """Map levels with these row counts to at most `most` states; the rare ones share the last.

    Levels that tie at the cut are pooled together, so that row order does not decide. Where that
    would waste most of the states, as in a balanced design, the earlier levels keep theirs.
    """
    common = counts >= least_rows
    if common.sum() + (counts[~common] > 0).any() > most:
        by_count = np.argsort(-counts, kind="stable")
        common = counts > counts[by_count[most - 1]]
        if 2 * common.sum() < most - 1:
            common[by_count[: most - 1]] = True
    return np.where(common, np.cumsum(common) - 1, common.sum())


def level_counts(codes: Floats, n_levels: int) -> Ints:
    return np.bincount(codes[~np.isnan(codes)].astype(np.int64), minlength=n_levels)


def recode(codes: Floats, states: Ints) -> Floats:
    """Replace each code by its state; gaps stay gaps."""
    lookup = np.append(states.astype(np.float64), np.nan)
    return lookup[np.nan_to_num(codes, nan=len(states)).astype(np.int64)]
