import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from sklearn.feature_selection import f_classif, f_regression

import featsift as fs
from benchmarks.information import praznik, same_up_to_a_tie
from benchmarks.workloads import Unavailable, generate, three_levels
from featsift.methods.information import (
    binning,
    correlated,
    counted,
    counting,
    planes,
    screened,
    sweeps,
)
from tests.information import twin

COUNTED = ["mid", "miq", "jmi", "jmim", "cmim", "disr"]


def selector(criterion, k, **options):
    kind = fs.MRMR if criterion in ("mid", "miq", "fcd", "fcq") else fs.JointInformation
    return kind(k, criterion=criterion, **options)


@pytest.mark.parametrize(
    ("name", "criterion", "published"),
    [
        ("colon", "mid", [765, 1582, 1672, 513, 1671, 1325, 1381, 1972, 1423, 1412]),
        ("colon", "miq", [765, 1123, 1772, 286, 467, 377, 513, 1325, 1972, 1412]),
        ("lung_small", "mid", [23, 126, 244, 133, 243, 30, 151, 167, 19, 270]),
        ("lymphoma", "mid", [2819, 760, 237, 3015, 3703, 2748, 2842, 394, 2863, 3793]),
    ],
)
def test_pengs_picks(public_data, name, criterion, published):
    assert (selector(criterion, 10).fit(*public_data(name)).order_ + 1).tolist() == published


def test_pengs_criterion_values(public_data):
    values = fs.MRMR().fit(*public_data("colon")).summary()["criterion"].round(3)
    assert values.tolist() == [0.375, 0.172, 0.081, 0.137, 0.058, 0.077, 0.072, 0.077, 0.093, 0.066]


@pytest.mark.parametrize("criterion", ["mid", "jmi", "jmim", "cmim", "disr"])
def test_agrees_with_praznik(criterion):
    X, y = generate(400, 300)
    X = three_levels(X)
    try:
        theirs = praznik("MRMR" if criterion == "mid" else criterion.upper(), X, y, 20).result
    except Unavailable as reason:
        pytest.skip(str(reason))
    assert same_up_to_a_tie(selector(criterion, 20).fit(X, y), theirs) == (True, "same 20 picks")


def discrete_table(seed, n_rows, n_classes):
    """Columns of 2 to 9 values that follow the class more or less, with one exact copy."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(n_rows) % n_classes)
    n_values = rng.integers(2, 10, 12)
    X = np.where(
        rng.random((n_rows, 12)) < rng.random(12), y[:, None], rng.integers(9, size=(n_rows, 12))
    )
    X = X % n_values - 1
    X[:2] = [[-1], [0]]
    X[:, 7] = X[:, 3]
    return X, y


@given(
    st.sampled_from(COUNTED),
    st.integers(0, 10**6),
    st.sampled_from([25, 64, 65, 130]),
    st.sampled_from([2, 3, 17]),
    st.sampled_from([np.asarray, np.asfortranarray, sparse.csr_array, lambda X: X / 3]),
    st.sampled_from([[], [5, 0]]),
    st.sampled_from([0, 64]),
    st.sampled_from([1, 2**22]),
)
def test_counting_matches_the_twin(
    criterion, seed, n_rows, n_classes, store, keep, break_even, cost
):
    X, y = discrete_table(seed, n_rows, n_classes)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(counting, "BREAK_EVEN", break_even)  # Histograms, or bit planes.
        patch.setattr(binning, "_MOST_PLANES", break_even)
        patch.setattr(sweeps, "_BLOCK_COST", cost)
        patch.setattr(planes, "_BLOCK_COST", cost)
        patch.setattr(counted, "_BLOCK_COST", cost)  # Many lazy batches, or one.
        fitted = selector(criterion, 6, keep=keep, task="classification").fit(store(X), y)
    picks, values = twin.greedy(criterion, X, y, 6, keep)
    assert fitted.order_.tolist() == picks
    assert_allclose(fitted.summary()["criterion"], values, atol=1e-9)


@pytest.mark.parametrize("criterion", ["mid", "jmi"])
def test_tall_tables_match_the_twin(criterion):
    X, y = discrete_table(0, 9000, 3)  # More rows than one chunk of words.
    fitted = selector(criterion, 3).fit(X, y)
    assert_allclose(fitted.summary()["criterion"], twin.greedy(criterion, X, y, 3)[1])


@given(
    st.sampled_from(["fcd", "fcq"]),
    st.integers(0, 10**6),
    st.booleans(),
    st.sampled_from([np.asarray, sparse.csr_array]),
    st.sampled_from([1, 2**20]),
)
def test_correlation_matches_the_twin(criterion, seed, regression, store, cells):
    X, y = generate(50, 15, seed=seed)
    X[X < 0] = 0
    y = y + X[:, 0] / 3 if regression else y
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(correlated, "_BLOCK_CELLS", cells)
        patch.setattr(screened, "_BLOCK_CELLS", cells)
        patch.setattr(screened, "_LEAST_ROWS", seed % 2 * 1000)
        fitted = selector(criterion, 6).fit(store(X), y)
    picks, values = twin.greedy(criterion, X, y, 6, regression=regression)
    assert fitted.order_.tolist() == picks
    assert_allclose(fitted.summary()["criterion"], values, rtol=1e-8)


@pytest.mark.parametrize("criterion", ["fcd", "fcq"])
@pytest.mark.parametrize("n_rows", [200, 4500])
@pytest.mark.parametrize("keep", [[], [9, 2]])
def test_correlations_that_16_bits_cannot_tell_apart(criterion, n_rows, keep):
    rng = np.random.default_rng(n_rows)
    y = rng.integers(3, size=n_rows)
    X = np.tile(rng.normal(size=(n_rows, 4)) + y[:, None] / 9, 6)
    X[:, 8:] += 1e-6 * rng.normal(size=(n_rows, 16))
    X[0, 3::4] = 300  # One far value makes the steps coarse for the others.
    fitted = selector(criterion, 9, keep=keep, clip=False).fit(X, y)
    picks, values = twin.greedy(criterion, X, y, 9, keep)
    assert fitted.order_.tolist() == picks
    assert_allclose(fitted.summary()["criterion"], values, rtol=1e-8)


def test_relevance_and_redundancy_of_the_set():
    X, y = discrete_table(1, 80, 3)
    fitted = fs.MRMR(4).fit(X, y)
    chosen = X[:, fitted.order_].T
    assert fitted.relevance_ == pytest.approx(np.mean([twin.shared([f], [y]) for f in chosen]))
    pairs = [twin.shared([f], [g]) for f in chosen for g in chosen]
    assert fitted.redundancy_ == pytest.approx(np.mean(pairs))


@pytest.mark.parametrize("n_classes", [3, 40])
def test_f_matches_scikit_learn(n_classes):
    X, _ = generate(200, 30)
    y = np.arange(200) % n_classes
    f_test = fs.Univariate(criterion="f", task="classification")
    assert_allclose(f_test.fit(X, y).scores_, f_classif(X, y)[0])
    assert_allclose(f_test.fit(sparse.csc_array(X), y).scores_, f_classif(X, y)[0])
    amount = X[:, 0] + X[:, 1]
    assert_allclose(fs.Univariate(criterion="f").fit(X, amount).scores_, f_regression(X, amount)[0])


def test_text_columns_use_anova_and_cramers_v():
    rng = np.random.default_rng(0)
    first = rng.integers(4, size=300)
    second = np.where(rng.random(300) < 0.5, first % 3, rng.integers(3, size=300))
    y = first + rng.normal(size=300)
    fitted = fs.MRMR(2, criterion="fcd").fit(pd.DataFrame({"a": first, "b": second}).astype(str), y)
    assert fitted.scores_[0] == pytest.approx(twin.f_value(y, first, regression=False))
    cramers_v = stats.contingency.association(pd.crosstab(first, second).to_numpy())
    assert fitted.summary()["redundancy"][1] == pytest.approx(cramers_v)


def test_word_counts_give_the_same_answer_sparse_and_dense(public_data):
    X, y = public_data("BASEHOCK")
    for criterion in ("mid", "cmim", "fcq"):
        dense, kept_sparse = (selector(criterion, 50).fit(t, y) for t in (X, sparse.csr_array(X)))
        assert_array_equal(dense.order_, kept_sparse.order_)
        assert_allclose(dense.scores_, kept_sparse.scores_, atol=1e-9)


@pytest.mark.parametrize("options", [{"criterion": "jmi"}, {"bins": 1}, {"bins": "x"}, {"clip": 2}])
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} must"):
        fs.MRMR(**options).fit(*generate(30, 12))


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_fractional_weights_match_the_definitions(store):
    rng = np.random.default_rng(0)
    X, y, weights = rng.integers(4, size=(90, 3)) * 1.0, np.arange(90) % 3, rng.lognormal(size=90)
    shares, gains, f_values = weights / weights.sum(), [], []
    for column in X.T:
        joint = np.histogram2d(column, y, (4, 3), weights=shares)[0]
        gains.append((joint * np.log2(joint / np.outer(joint.sum(1), joint.sum(0)))).sum())
        means = np.bincount(y, shares * column) / np.bincount(y, shares)
        within = shares @ (column - means[y]) ** 2
        f_values.append(shares @ (means[y] - shares @ column) ** 2 / 2 / (within / 87))
    assert fs.Univariate(1).fit(store(X), y, weights).scores_ == pytest.approx(gains, abs=1e-4)
    assert fs.Univariate(1, criterion="f").fit(store(X), y, weights).scores_ == pytest.approx(
        f_values
    )
