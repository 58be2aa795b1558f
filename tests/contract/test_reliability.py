"""Fits under threads, forks and worker processes, and from an install that cannot be written to."""

import multiprocessing
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline

import featsift as fs
from tests.contract.selectors import build

ONE_PER_FAMILY = ["auto", "jmi", "forest", "nrfs", "relieff", "laplacian"]
X = np.random.default_rng(0).normal(size=(400, 200))  # Large enough for several blocks.
y = X[:, :3].sum(axis=1) > 0


def scores(name):
    return build(name, k=5, n_jobs=2).fit(X, y).scores_.tolist()


@pytest.fixture(scope="module")
def expected():
    return [scores(name) for name in ONE_PER_FAMILY]


def test_fits_from_several_threads_at_once(expected):
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(scores, ONE_PER_FAMILY * 2)) == expected * 2


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_fits_after_a_fork(expected):
    child = multiprocessing.get_context("fork").Process(
        target=lambda: os._exit([scores(name) for name in ONE_PER_FAMILY] != expected), daemon=True
    )
    child.start()
    child.join(120)
    assert child.exitcode == 0


@pytest.mark.usefixtures("expected")
def test_fits_in_grid_search_workers():
    pipeline = Pipeline([("pick", "passthrough"), ("model", GaussianNB())])
    grid = {"pick": [build(name, k=3) for name in ONE_PER_FAMILY]}
    serial, parallel = (
        GridSearchCV(pipeline, grid, cv=2, n_jobs=n, error_score="raise").fit(X, y) for n in (1, 2)
    )
    assert (
        parallel.cv_results_["mean_test_score"].tolist()
        == serial.cv_results_["mean_test_score"].tolist()
    )


def test_fits_where_no_cache_can_be_written(tmp_path):
    # Even root cannot make a folder where a file stands.
    package = tmp_path / "featsift"
    shutil.copytree(Path(fs.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    for folder in [package, *filter(Path.is_dir, package.rglob("*"))]:
        (folder / "__pycache__").touch()
    nowhere = str(package / "__pycache__")
    blocked = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], nowhere)
    program = (
        "import featsift as fs; X = [[1., 0], [0, .1], [1, 1], [0, 1.1]];"
        "print(fs.__file__, fs.Univariate(1, criterion='f').fit(X, [0, 0, 1, 1]).order_)"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", program], cwd=tmp_path, env=os.environ | blocked, text=True
    )
    assert output.split() == [str(package / "__init__.py"), "[1]"]
    assert not list(tmp_path.rglob("*.nbi"))
