"""How often each column is chosen across resamples, and how alike the choices are."""

from collections.abc import Sequence

import numpy as np

from featsift.runtime.arrays import Floats, Ints


def frequencies(subsets: Sequence[Ints], n_columns: int) -> Floats:
    return np.bincount(np.concatenate(subsets), minlength=n_columns) / len(subsets)


def nogueira_index(shares: Floats, n_subsets: int) -> float | None:
    """1 if every resample chose alike, about 0 for random choices (Nogueira et al. 2018).

    None where there was no choice to make, or a single resample.
    """
    if n_subsets < 2 or not len(shares) or not 0 < shares.mean() < 1:
        return None
    variance = (shares * (1 - shares)).mean() * n_subsets / (n_subsets - 1)
    return float(1 - variance / (shares.mean() * (1 - shares.mean())))
