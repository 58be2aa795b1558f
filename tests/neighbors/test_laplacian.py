import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from featsift import LaplacianScore, MultiSURF, ReliefF
from tests.neighbors import twins


def twin_scores(X, n_neighbors=5):
    Z = twins.standardized(X)
    total, along_edges = twins.graph_terms(Z, twins.heat_graph(Z, n_neighbors))
    return 1 - along_edges / total


@given(
    st.integers(0, 2**32 - 1),
    st.sampled_from([6, 33, 150, 400]),
    st.sampled_from([2, 7, 300]),
    st.sampled_from([1, 5, 500]),
    st.sampled_from([2, 3, 10**6]),
)
def test_matches_its_twin(seed, n_rows, n_columns, n_neighbors, n_values):
    X = np.random.default_rng(seed).integers(n_values, size=(n_rows, n_columns)).astype(float)
    X[0], X[1] = 0, 1
    scores = LaplacianScore(1, n_neighbors=n_neighbors, clip=False).fit(X).scores_
    assert_allclose(scores, twin_scores(X, n_neighbors), atol=1e-9)


def test_a_text_column_sums_the_terms_of_its_levels():
    rng = np.random.default_rng(0)
    X, level = rng.normal(size=(90, 4)), rng.integers(4, size=90)
    indicators = np.eye(4)[level]
    Z = np.hstack([twins.standardized(X), indicators / np.sqrt(indicators.mean(axis=0))])
    total, along_edges = np.add.reduceat(twins.graph_terms(Z, twins.heat_graph(Z, 5)), range(5), 1)
    frame = pd.DataFrame(X).assign(word=level.astype(str))
    assert_allclose(LaplacianScore(1).fit(frame).scores_, 1 - along_edges / total)


def test_a_column_that_varies_only_at_an_outlier_keeps_its_digits():
    X = np.random.default_rng(1).normal(size=(400, 4))
    X[:, 0] = np.arange(400) == 0
    assert abs(LaplacianScore(1).fit(X).scores_[0]) < 1e-9


def test_finds_clusters_and_ignores_the_target():
    rng = np.random.default_rng(2)
    X = rng.normal(size=(300, 20))
    X[:, [4, 9, 13]] += 5 * rng.integers(2, size=(300, 1))
    selector = LaplacianScore(3).fit(X)
    assert set(selector.order_) == {4, 9, 13}
    assert_array_equal(LaplacianScore(3).fit(X, X[:, 0] > 0).scores_, selector.scores_)


def test_the_class_graph_gives_one_over_one_plus_the_fisher_score():
    rng = np.random.default_rng(3)
    y = rng.choice(4, 120, p=[0.6, 0.25, 0.1, 0.05])
    X = rng.normal(size=(120, 9)) + np.outer(y, rng.random(9))
    laplacian = 1 - LaplacianScore(1, graph="class", task="classification").fit(X, y).scores_
    between, within = twins.class_scatter(X, y)
    assert_allclose(laplacian, 1 / (1 + between / within))
    total, along_edges = twins.graph_terms(X, (y[:, None] == y) / np.bincount(y)[y])
    assert_allclose(laplacian, along_edges / total)


def test_the_class_graph_gives_r_squared_for_regression():
    X = np.random.default_rng(4).normal(size=(60, 5))
    y = X[:, 1] + X[:, 2]
    scores = LaplacianScore(1, graph="class").fit(X, y).scores_
    assert_allclose(scores, np.corrcoef(y, X.T)[0, 1:] ** 2)


def test_shuffling_the_rows_of_colon_changes_nothing(public_data):
    X, _ = public_data("colon")
    shuffled = np.random.default_rng(5).permutation(X)
    assert_array_equal(*(LaplacianScore("all").fit(table).order_ for table in (X, shuffled)))


@pytest.mark.parametrize("selector", [LaplacianScore, ReliefF, MultiSURF])
@pytest.mark.parametrize("n_values", [2, 1000], ids=["thousands of ties", "few ties"])
def test_memory_is_far_below_a_square(selector, n_values):
    rng = np.random.default_rng(6)
    X, y = rng.integers(n_values, size=(10_000, 2)), rng.integers(2, size=10_000)
    selector(1).fit(X[:50], y[:50])
    tracemalloc.start()
    selector(1, n_jobs=1).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(X) ** 2 / 2


def test_bad_options_are_named():
    with pytest.raises(ValueError, match="graph must"):
        LaplacianScore(1, graph="heat").fit(np.eye(4))
    with pytest.raises(ValueError, match="requires y"):
        LaplacianScore(1, graph="class").fit(np.eye(4))
