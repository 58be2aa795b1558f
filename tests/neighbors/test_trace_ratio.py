import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.feature_selection import f_classif

from featsift import LaplacianScore, TraceRatio, Univariate
from featsift.methods.neighbors.trace import Scatter
from tests.neighbors import twins


def scaled_table(seed):
    rng = np.random.default_rng(seed)
    y = rng.choice(3, 80, p=[0.6, 0.3, 0.1])
    return (rng.normal(size=(80, 9)) + np.outer(y, rng.random(9))) * rng.lognormal(size=9), y


def test_the_best_set_need_not_hold_the_best_columns():
    scatter = Scatter(np.array([10, 100, 0.9]), np.array([1, 20, 0.2]))
    assert set(scatter.best_set(2, np.empty(0, int))) == {0, 2}


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("keep", [[], [4]])
@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("supervised", [True, False])
def test_matches_brute_force_at_every_k(seed, keep, standardize, supervised):
    X, y = scaled_table(seed)
    Z = twins.standardized(X)
    columns, y = Z if standardize else X, y if supervised else None
    if supervised:
        terms = twins.class_scatter(columns, y)
    else:
        terms = twins.graph_terms(columns, twins.heat_graph(Z, 5))
    whole = TraceRatio("all", standardize=standardize, keep=keep).fit(X, y)
    for k in range(1, 10):
        best, ratio = twins.best_ratio(*terms, k, keep)
        selector = TraceRatio(k, standardize=standardize, keep=keep).fit(X, y)
        assert sorted(selector.order_) == best
        assert selector.ratio_ == pytest.approx(ratio)
        assert_array_equal(whole.subset(k), selector.order_)


def test_top_counts_unusable_columns():
    X, y = scaled_table(0)
    X[:, [1, 6]] = 3
    whole = TraceRatio("all", standardize=False, keep=[6, 2]).fit(X, y)
    for k in range(2, 10):
        alone = TraceRatio(k, standardize=False, keep=[6, 2]).fit(X, y)
        assert_array_equal(whole.subset(k), alone.order_)


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_standardized_columns_give_the_order_of_the_f_test(task):
    X, y = scaled_table(1)
    rng = np.random.default_rng(1)
    words = {f"w{n}": ((y + rng.integers(n, size=80)) // 2).astype(str) for n in (3, 6, 20)}
    frame = pd.DataFrame(X).assign(copy=X[:, 0], **words)
    expected = Univariate("all", criterion="f", task=task).fit(frame, y).order_
    for selector in TraceRatio("all", task=task), LaplacianScore("all", graph="class", task=task):
        assert_array_equal(selector.fit(frame, y).order_, expected)


def test_the_order_is_that_of_scikit_learns_f():
    X, y = scaled_table(2)
    assert_array_equal(TraceRatio("all").fit(X, y).order_, np.argsort(-f_classif(X, y)[0]))


@pytest.mark.parametrize("standardize", [True, False])
def test_a_sparse_table_gives_the_dense_answer(standardize):
    X, y = scaled_table(3)
    X[X < 0.3] = 0
    dense, stored = (
        TraceRatio(4, standardize=standardize).fit(form(X), y)
        for form in (np.array, sparse.csr_array)
    )
    assert_array_equal(stored.order_, dense.order_)
    assert_allclose(stored.scores_, dense.scores_, atol=1e-12)


@pytest.mark.parametrize("standardize", [True, False])
def test_a_sparse_table_stays_sparse(standardize):
    y = np.arange(50_000) % 2
    noise = sparse.random_array((50_000, 100_000), density=2e-5, rng=0)
    X = sparse.hstack([noise, sparse.csc_array(y[:, None] * 2.0)], format="csc")
    tracemalloc.start()
    selector = TraceRatio(5, standardize=standardize).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert selector.order_[0] == 100_000
    assert peak < 200e6


def test_without_a_target_a_huge_sparse_table_is_refused():
    X = sparse.eye_array(1_000_000, format="csc")
    with pytest.raises(ValueError, match="GB of memory"):
        TraceRatio(5).fit(X)


@pytest.mark.parametrize("form", [np.array, sparse.csc_array])
def test_gaps_take_the_mean_in_a_columns_own_units(form):
    X, y = scaled_table(4)
    X[np.random.default_rng(4).random(X.shape) < np.linspace(0, 0.6, 9)] = np.nan
    filled = np.where(np.isnan(X), np.nanmean(X, axis=0), X)
    _, ratio = twins.best_ratio(*twins.class_scatter(filled, y), 6)
    assert TraceRatio(6, standardize=False).fit(form(X), y).ratio_ == pytest.approx(ratio)
