import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse

import featsift as fs
from featsift.methods.information.binning import WORD, Rule, code_table
from featsift.methods.information.edges import PADDING
from featsift.methods.information.tiles import MOST_ROWS
from featsift.table.convert import as_table
from featsift.table.sample import SAMPLE_ROWS, sample_rows
from tests.information import twin


def states(column, bins="auto", store=np.asarray):
    column = np.asarray(column, float)
    coded = code_table(as_table(store(column[:, None])), Rule.of(bins, len(column), 2, True))
    if store is np.asarray:
        return coded.codes[: len(column)]
    codes = np.full(len(column), coded.zero_states[0])
    codes[coded.rows] = coded.codes
    return codes


@pytest.mark.parametrize("bins", [2, 3, 5, 20])
def test_equal_frequency_matches_qcut(bins):
    column = np.random.default_rng(0).lognormal(size=300)
    assert_array_equal(states(column, bins), pd.qcut(column, bins, labels=False))


def test_sd_cuts_at_half_an_sd():
    column = np.random.default_rng(0).normal(5, 2, 200)
    z = (column - column.mean()) / column.std()
    assert_array_equal(states(column, "sd"), 1 + (z > 0.5) - (z < -0.5))


@pytest.mark.parametrize("values", [[-64, 0, 63], [0.5, 1e6, 2e6], range(10), [-65, 64, 200]])
def test_few_values_stay_apart(values):
    positions = np.minimum(np.arange(40), len(values) - 1)
    assert_array_equal(states(np.array(values)[positions]), positions)


def test_mostly_zero_columns_keep_their_information():
    column = np.append(np.zeros(900), np.arange(1, 101))
    assert np.bincount(states(column, 5)).tolist() == [900, 25, 25, 25, 25]


@given(
    st.integers(0, 10**6),
    st.sampled_from(["auto", "sd", 2, 7]),
    st.floats(0, 0.95),
    st.integers(0, 2),
)
def test_states_keep_order_and_ties_and_ignore_storage(seed, bins, zeros, digits):
    rng = np.random.default_rng(seed)
    column = rng.normal(0, 3, 150).round(digits) * (rng.random(150) > zeros)
    column[:2], column[rng.integers(2, 150, 3)] = [-1, 1], np.nan
    found = states(column, bins).astype(int)
    assert_array_equal(found, states(column, bins, sparse.csc_array))
    order = np.argsort(column)[: np.isfinite(column).sum()]
    steps = np.diff(found[order])
    assert (steps >= 0).all()
    assert steps.any()
    assert not steps[np.diff(column[order]) == 0].any()
    assert (found[np.isnan(column)] > found[order].max()).all()


def test_many_levels_give_no_advantage():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=1000)
    weak = np.where(rng.random(1000) < 0.2, y, rng.integers(2, size=1000))
    noise = {f"zip{n}": rng.integers(n, size=1000).astype(str) for n in (40, 200, 800)}
    assert fs.Univariate(1).fit(pd.DataFrame(noise).assign(weak=weak), y).order_[0] == 3


def test_text_whose_levels_are_all_rare_is_picked_last():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=200)
    signal = y + rng.normal(size=200)
    X = pd.DataFrame({"name": (np.arange(200) // 2).astype(str), "a": signal, "copy": signal})
    assert fs.MRMR(3).fit(X, y).order_.tolist() == [1, 2, 0]


def test_a_balanced_column_of_many_levels_keeps_information():
    level = np.arange(400) % 20
    fitted = fs.Univariate(1).fit(pd.DataFrame({"site": level.astype(str)}), level % 2)
    assert fitted.scores_[0] > 0.4


def test_a_copy_of_fifteen_classes_keeps_them_all():
    y = np.arange(150) % 15
    fitted = fs.Univariate(1).fit(pd.DataFrame({"a": y, "b": y.astype(str)}), y)
    assert fitted.scores_ == pytest.approx(twin.entropy(y))


def test_edge_rows_miss_no_period():
    rows = sample_rows(4 * SAMPLE_ROWS)
    assert len(np.unique(rows)) == SAMPLE_ROWS
    assert np.bincount(rows % 4) == pytest.approx(SAMPLE_ROWS / 4, rel=0.05)
    column = np.arange(2 * SAMPLE_ROWS) % 2 * 1000 + np.random.default_rng(0).random(
        2 * SAMPLE_ROWS
    )
    assert np.bincount(states(column, 4)) == pytest.approx(SAMPLE_ROWS / 2, rel=0.03)


@given(st.integers(0, 10**6), st.integers(2, 12), st.sampled_from([400, 1_001, 30_000]))
def test_edges_without_a_sort_are_those_with_one(seed, bins, n_rows):
    rng = np.random.default_rng(seed)
    normal = rng.normal(size=n_rows)
    sample = np.array(
        [
            normal,
            np.sort(normal),
            np.exp(5 * normal),
            np.rint(normal * rng.uniform(1, 30)),
            np.where(rng.random(n_rows) < rng.random(), np.nan, normal),
            np.where(rng.random(n_rows) < rng.uniform(0, 2 / bins), 0.3, normal),
            np.where(rng.random(n_rows) < 0.01, 1.7e308 * np.sign(normal), normal),
            1e9 + normal * 1e-6,
        ]
    )
    rule = Rule.of(bins, n_rows, 2, True)
    edges, n_edges, _ = rule.cuts(sample, np.zeros(len(sample), bool))
    expected, counts = rule.edges(np.sort(sample).ravel(), np.arange(len(sample) + 1) * n_rows)
    assert_array_equal(n_edges, counts)
    for ours, theirs, count in zip(edges, expected, counts, strict=True):
        assert_array_equal(ours[:count], theirs[:count])


def coded_by_sorting(X, rule):
    """Each column's states, and how many it has, from a plain sort and a search among the edges."""
    for column in X.T.astype(float):
        edges, n_edges = rule.edges(np.sort(column), np.array([0, len(column)]))
        found = np.searchsorted(edges[0, : n_edges[0]], column, "right")
        is_gap = np.isnan(column)
        yield np.where(is_gap, n_edges[0] + 1, found), n_edges[0] + 1 + is_gap.any()


@given(
    st.integers(0, 10**6),
    st.sampled_from(["auto", 2, 3, 7, 100]),
    st.integers(2, 140) | st.sampled_from([255, 256, 700, MOST_ROWS, MOST_ROWS + 1]),
    st.sampled_from(["C", "F"]),
    st.booleans(),
)
def test_tiles_give_the_states_of_a_sort(seed, bins, n_rows, order, hides_some):
    rng = np.random.default_rng(seed)
    normal, chance = rng.normal(size=(n_rows, 4)), rng.random((n_rows, 4))
    kinds = [
        normal,
        np.exp(9 * normal),
        normal.round(seed % 3),
        np.where(chance < rng.random(4), np.nan, normal),
        np.where(chance < rng.random(4), 0.0 * normal, normal),
        np.where(chance < 0.4, 1.7e308 * np.sign(normal), np.where(chance > 0.9, np.nan, normal)),
        np.where(chance < 0.5, 1e9 + normal * 1e-6, normal),
        normal.round() + normal[::-1] * 1e-12,
        normal * 1e-310,
        np.full((n_rows, 1), np.nan),
    ]
    X = np.asarray(rng.permutation(np.hstack(kinds), axis=1), order=order)
    shown = np.flatnonzero(rng.random(X.shape[1]) > 0.1 * hides_some)
    assert_codes_of_a_sort(X, shown, Rule.of(bins, n_rows, 2, True))


@pytest.mark.parametrize("dtype", [np.float32, np.int16, np.uint8])
@pytest.mark.parametrize("order", ["C", "F"])
def test_tiles_read_any_type(dtype, order):
    X = np.random.default_rng(0).uniform(0 if dtype == np.uint8 else -250, 250, (75, 35))
    assert_codes_of_a_sort(X.astype(dtype, order), np.arange(35), Rule.of("auto", 75, 2, True))


def assert_codes_of_a_sort(X, shown, rule):
    coded = code_table(as_table(X).take_columns(shown), rule)
    for j, (expected, n_states) in enumerate(coded_by_sorting(X[:, shown], rule)):
        found = coded.codes[coded.starts[j] :][: -(-len(X) // WORD) * WORD]
        assert_array_equal(found[: len(X)], expected)
        assert (found[len(X) :] == PADDING).all()
        assert coded.n_states[j] == n_states
