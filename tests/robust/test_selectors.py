"""Defaults, paths, ordering, options and sparse input."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

import featsift as fs
from featsift.table.convert import as_table
from tests.robust import twin

pytestmark = pytest.mark.filterwarnings("error")


def test_auto_gamma_is_a_share_of_the_gamma_that_empties_the_model():
    X, y = twin.random_table(40, 30, 3)
    largest = fs.RFS().fit(X, y).gamma_ / 0.4
    assert not fs.RFS(gamma=1.01 * largest).fit(X, y).coef_.any()
    assert fs.RFS(gamma=0.97 * largest).fit(X, y).coef_.any()


@pytest.mark.parametrize("n_classes", [0, 3])
def test_auto_gamma_ignores_size_and_units(n_classes):
    X, y = twin.random_table(40, 30, n_classes)
    small = fs.RFS(5).fit(X, y)
    large = fs.RFS(5).fit(np.tile(X, (4, 1)) * np.logspace(-6, 6, 30), np.tile(y, 4) * 100)
    assert_allclose(large.gamma_, 4 * small.gamma_)
    assert_allclose(large.coef_, small.coef_, atol=5e-3)


def test_auto_gamma_rises_when_thousands_of_noise_columns_could_enter():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(60, 100_000)), np.arange(60) % 2
    A, B = twin.matrices(X, y)
    pulls = twin.lengths(A.T @ (B / twin.lengths(B)[:, None]))
    gamma = fs.RFS().fit(X, y).gamma_
    assert gamma > 0.4 * pulls.max()
    assert abs((pulls > gamma).sum() - 5_000) <= 1


@pytest.mark.parametrize("name", ["lung_small", "lymphoma", "Yale", "madelon", "BASEHOCK"])
def test_defaults_converge(public_data, name):
    direct, by_lsqr = (selector().fit(*public_data(name)) for selector in (fs.RFS, fs.NRFS))
    assert direct.converged_
    assert_allclose(by_lsqr.objective_[-1], direct.objective_[-1], rtol=1e-4)


@pytest.mark.parametrize("selector", [fs.GRFS(5), fs.NRFS(5)])
@pytest.mark.parametrize("shape", [(30, 120, 3), (90, 20, 4)])
def test_a_path_gives_what_cold_starts_give(selector, shape):
    X, y = twin.random_table(*shape)
    gammas = (0.01, 3, "auto", 1e-3, 1000, 0.1, 1)
    settings = [{"p": p, "gamma": gamma} for gamma in gammas for p in (1, 0.5)]
    warm = list(selector.fit_each(as_table(X, y, "auto"), settings))
    cold = [clone(selector).set_params(**setting).fit(X, y) for setting in settings]
    for one, other in zip(warm, cold, strict=True):
        assert one.get_params() == other.get_params()
        assert_allclose(one.objective_[-1], other.objective_[-1], rtol=1e-4)
        assert one.p == 1 or np.array_equal(one.coef_, other.coef_)
    assert sum(fit.n_iter_ for fit in warm) < sum(fit.n_iter_ for fit in cold)


def test_a_path_to_tiny_gammas_recovers_columns_that_it_dropped():
    X, y = twin.random_table(140, 300, 0, seed=10)
    settings = [{"gamma": 10.0**exponent} for exponent in range(-6, 2)]
    smallest = next(fs.RFS().fit_each(as_table(X, y, "auto"), settings))
    assert_allclose(smallest.objective_[-1], fs.RFS(gamma=1e-6).fit(X, y).objective_[-1], 1e-4)


def test_select_cv_tunes_gamma():
    X, y = twin.random_table(80, 30, 0)
    search = fs.SelectCV(fs.RFS(), max_k=5, param_grid={"gamma": [1, 10]}).fit(X, y)
    assert set(search.order_[:3]) == {0, 1, 2}


@pytest.mark.parametrize("selector", [fs.RFS, fs.NRFS])
def test_columns_without_weight_follow_by_nearness(selector):
    X, y = twin.random_table(60, 25, 3)
    A, B = twin.matrices(X, y)
    fit = selector("all", gamma=2 * selector().fit(X, y).gamma_).fit(X, y)
    n_used = fit.coef_.any(axis=0).sum()
    residual = B - A @ fit.coef_.T
    pulls = twin.lengths(A.T @ (residual / twin.lengths(residual)[:, None]))
    assert 0 < n_used < 10
    assert (np.diff(pulls[fit.order_[n_used:]]) < 1e-2).all()


@pytest.mark.parametrize(("p", "gamma"), [(1, 1e6), (0.5, 1e6), (0.5, 40), (0.25, "auto")])
def test_the_order_never_falls_back_on_position(p, gamma):
    X, y = twin.random_table(60, 25, 2)
    forward, backward = (fs.GRFS(20, p=p, gamma=gamma).fit(Z, y) for Z in (X, X[:, ::-1]))
    assert forward.coef_.any(axis=0).sum() < 20
    assert forward.order_[0] == 0
    assert_array_equal(forward.order_, 24 - backward.order_)


def test_a_kept_column_makes_its_copy_redundant():
    X, y = twin.random_table(200, 8, 0)
    X[:, 7] = X[:, 0] + 0.3 * np.random.default_rng(1).normal(size=200)
    assert fs.RFS(1).fit(X, y).order_[0] == 0
    assert fs.RFS(2, keep=[7]).fit(X, y).order_.tolist() == [7, 1]


@pytest.mark.parametrize("selector", [fs.RFS(), fs.GRFS(solver="projection"), fs.NRFS(p=0.5)])
def test_running_out_of_rounds_warns(selector):
    with pytest.warns(ConvergenceWarning, match="max_iter=2 rounds"):
        fit = clone(selector).set_params(max_iter=2).fit(*twin.random_table(30, 40, 2))
    assert (fit.n_iter_, len(fit.objective_), fit.converged_) == (2, 2, False)


@pytest.mark.parametrize(
    ("option", "value"),
    [("p", 0), ("p", 1.5), ("p", "1"), ("gamma", 0), ("gamma", -1), ("gamma", np.nan),
     ("gamma", "best"), ("solver", "lsqr"), ("max_iter", 0), ("tol", 0), ("accelerate", "no")],
)  # fmt: skip
def test_bad_options_are_named(option, value):
    with pytest.raises(ValueError, match=f"^{option} must"):
        fs.GRFS(2, **{option: value}).fit(*twin.random_table(20, 4, 2))


@pytest.mark.parametrize("p", [0.5, 1])
def test_sparse_input_gives_the_dense_answer(p):
    X, y = twin.random_table(40, 90, 3)
    X[X < 0.5] = 0
    dense, stored = fs.GRFS(5, p=p).fit(X, y), fs.NRFS(5, p=p).fit(sparse.csr_array(X), y)
    assert_array_equal(stored.order_, dense.order_)
    assert_allclose(stored.objective_[-1], dense.objective_[-1], rtol=1e-4)


def test_nrfs_never_makes_a_sparse_table_dense():
    rng = np.random.default_rng(0)
    X = sparse.random_array((4_000, 10_000), density=2e-3, format="csc", rng=rng)
    y = X[:, :10].sum(axis=1) > 0
    fs.NRFS(2).fit(X[:50, :200], np.arange(50) % 2)  # Compiling allocates too.
    tracemalloc.start()
    fit = fs.NRFS(10).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert set(fit.order_) == set(range(10))
    assert peak < 0.05 * 8 * X.shape[0] * X.shape[1]


@pytest.mark.parametrize("selector", [fs.GRFS, fs.NRFS])
def test_threads_change_nothing_on_a_table_that_is_split_into_blocks(selector):
    X, y = twin.random_table(1_500, 400, 8)
    with pytest.warns(ConvergenceWarning):
        one, two = (selector(gamma=1, max_iter=3, n_jobs=n).fit(X, y) for n in (1, 2))
    assert_array_equal(one.coef_, two.coef_)
