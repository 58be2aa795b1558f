"""The tables that are timed: public ones from FEATSIFT_DATA, and generated ones."""

import os
from functools import lru_cache
from pathlib import Path

import numpy as np
from scipy.io import loadmat

GENERATED = {"omics": (1_000, 20_000), "mid": (10_000, 500), "tall": (100_000, 500)}
STANDARD = ("ALLAML", "COIL20", "madelon", *GENERATED)


class Unavailable(Exception):
    """A data set or a peer is missing, so the row is skipped."""


def data_folder():
    if "FEATSIFT_DATA" not in os.environ:
        raise Unavailable("FEATSIFT_DATA is not set")
    return Path(os.environ["FEATSIFT_DATA"])


@lru_cache(maxsize=1)
def load(name):
    """X as float64, in the layout that its source gives, and y as whole numbers."""
    if name in GENERATED:
        return generate(*GENERATED[name])
    content = loadmat(data_folder() / f"{name}.mat")
    return content["X"].astype(np.float64), content["Y"].ravel().astype(np.int64)


def generate(n_rows, n_columns, n_classes=4, seed=0):
    """Ten of 20 hidden factors set the class; a fifth of the columns are a factor plus noise."""
    rng = np.random.default_rng(seed)
    factors = rng.normal(size=(n_rows, 20))
    y = (factors[:, :10] @ rng.normal(size=(10, n_classes))).argmax(axis=1)
    X = rng.normal(size=(n_rows, n_columns))
    for column in rng.choice(n_columns, n_columns // 5, replace=False):
        X[:, column] += factors[:, rng.integers(20)]
    return X, y


def three_levels(X):
    """-1, 0 or 1, cut at the mean +/- half an sd, as the 32-bit integers that R uses."""
    mean, half_sd = X.mean(axis=0), X.std(axis=0) / 2
    return (X > mean + half_sd).astype(np.int32) - (X < mean - half_sd)  # noqa: SIM300
