import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from scipy.io import loadmat

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_folder():
    if "FEATSIFT_DATA" not in os.environ:
        pytest.skip("FEATSIFT_DATA does not name the folder of public data sets")
    return Path(os.environ["FEATSIFT_DATA"])


@pytest.fixture(scope="session")
def public_data(data_folder):
    """public_data("colon") gives X and y."""

    def load(name):
        content = loadmat(data_folder / f"{name}.mat")
        return content["X"], content["Y"].ravel().astype(np.int64)

    return load
