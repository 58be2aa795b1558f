"""Every test here runs once per row of the table of method names."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest

from tests.contract.selectors import ALL, UNSUPERVISED, build


@pytest.fixture(params=ALL)
def name(request):
    return request.param


@pytest.fixture
def make(name):
    """make(k=3) builds the selector under test."""
    if name == "grfs-projection":  # It is documented to run out of rounds, and to say so.
        warnings.filterwarnings("ignore", "(?s).*did not reach tol")
    return partial(build, name)


@pytest.fixture
def supervised(name):
    if name in UNSUPERVISED:
        pytest.skip("needs no target")


@pytest.fixture(params=[pd.DataFrame, pl.DataFrame], ids=["pandas", "polars"])
def frame_type(request):
    return request.param


@pytest.fixture
def planted():
    """Columns 2, 5 and 0 carry the class, in that order of strength; five more are noise."""
    rng = np.random.default_rng(0)
    y = rng.permutation(np.arange(160) % 2)
    X = rng.normal(size=(160, 8))
    X[:, [2, 5, 0]] += np.outer(y, [3.0, 2.2, 1.6])
    return X, y
