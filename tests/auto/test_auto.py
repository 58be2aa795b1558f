import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.stats.contingency import association as cramers_v

import featsift as fs
from featsift.methods.association import association
from featsift.methods.auto.gains import MOST_ROWS, draw_rows, gains, squared_distances, whole_gains
from featsift.table.convert import as_table
from featsift.table.targets.kinds import as_target


@given(st.integers(0, 10**6))
def test_gains_are_the_slope_and_the_change_of_the_neighbours_log_likelihood(seed):
    rng = np.random.default_rng(seed)
    values, y = rng.normal(size=(5, 25)), rng.integers(3, size=25)
    same, temperature = (y[:, None] == y) * 1.0, 1.5 * np.sqrt(3)
    squares = np.square(values[:, :, None] - values[:, None, :])

    def likelihood(distances):
        weights = np.exp(-distances / temperature) * (1 - np.eye(25))
        return np.log((weights * same).sum(axis=1) / weights.sum(axis=1) + 0.05).sum()

    start = squares[:2].sum(axis=0)
    slopes = [(likelihood(start + 1e-6 * each) - likelihood(start)) / 1e-6 for each in squares]
    found = gains(values, squared_distances(values[:2]), same, 2) / temperature
    np.testing.assert_allclose(found, slopes, atol=1e-3)

    changes = [likelihood(start + each) - likelihood(start) for each in squares]
    found = whole_gains(values, squared_distances(values[:2]), same, 2) / temperature
    np.testing.assert_allclose(found, changes, atol=0.3)


def test_a_column_that_parts_all_classes_beats_one_that_sets_one_far_apart():
    rng = np.random.default_rng(0)
    y = np.arange(400) % 4
    X = np.column_stack([y == 0, y, np.zeros(400)]) + rng.normal(size=(400, 3)) * [0.01, 0.3, 1]
    assert fs.Auto(1).fit(X, y).order_.tolist() == [1]


@pytest.mark.parametrize("n_columns", [100, 400])
@pytest.mark.parametrize("is_text", [False, True])
def test_it_finds_an_xor_and_a_square(n_columns, is_text):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1200, n_columns))
    y = 2 * np.sign(X[:, 5] * X[:, 60]) + 1.5 * X[:, 30] ** 2 + rng.normal(size=1200) > 1.5
    frame = pd.DataFrame(X)
    if is_text:
        frame[5] = np.where(X[:, 5] > 0, "up", "down")
    assert set(fs.Auto(3).fit(frame, y).order_) == {5, 30, 60}


def test_copies_come_last_even_with_gaps():
    rng = np.random.default_rng(1)
    drivers = rng.normal(size=(2000, 3))
    copies = 30 * drivers + 1.5 * rng.normal(size=(2000, 3))
    X = np.hstack([drivers, copies, rng.normal(size=(2000, 10))])
    X[rng.random(X.shape) < 0.1] = np.nan
    order = fs.Auto("all").fit(X, drivers.sum(axis=1) > 2).order_
    assert sorted(order[:3] % 3) == sorted(order[-3:] % 3) == [0, 1, 2]
    assert max(*order[:3], *order[-3:]) < 6


def test_a_nearly_constant_column_is_nobodys_partner():
    rng = np.random.default_rng(1)
    y = rng.integers(2, size=3000)
    signal = rng.random((3000, 9)) < 0.4 + 0.25 * y[:, None]
    X = sparse.hstack([signal * 1.0, sparse.random_array((3000, 50_000), density=0.001, rng=0)])
    assert sorted(fs.Auto(9).fit(X, y).order_) == list(range(9))


def test_rare_words_are_counted_on_all_rows_and_copies_still_come_last():
    rng = np.random.default_rng(5)
    y = rng.integers(2, size=60_000)
    words = rng.random((60_000, 40)) < 0.001 * (1 + 4 * np.outer(y, np.arange(40) < 4))
    X = sparse.csr_array(np.column_stack([words, 2 * words[:, 0]]) * 1.0)
    order = fs.Auto("all", keep=[9]).fit(X, y).order_
    assert (order[0], sorted(order[1:5]), order[-1]) == (9, [0, 1, 2, 3], 40)


def test_many_levels_neither_help_noise_nor_hide_a_signal():
    rng = np.random.default_rng(4)
    frame = pd.DataFrame(rng.normal(size=(2000, 30))).add_prefix("x")
    region = rng.integers(20, size=2000)
    y = 1.5 * (region % 2) + 0.5 * frame["x0"] + 0.25 * frame["x1"] + rng.normal(size=2000) > 0.75
    codes = {f"code{n}": rng.integers(n, size=2000).astype(str) for n in (10, 30, 800)}
    selector = fs.Auto(3).fit(frame.assign(region=region.astype(str), **codes), y)
    assert selector.summary()["feature"].tolist() == ["region", "x0", "x1"]


def test_a_smaller_k_gives_the_start_of_a_larger_one():
    rng = np.random.default_rng(2)
    X, y = rng.normal(size=(80, 300)), rng.integers(3, size=80)
    assert fs.Auto(7).fit(X, y).order_.tolist() == fs.Auto("all").fit(X, y).order_[:7].tolist()


def test_thinning_a_tall_table_spares_the_rare_class():
    y = np.arange(100_000) % 200 == 0
    rows = draw_rows(as_target(y), np.random.default_rng(0))
    assert y[rows].sum() == 500
    assert len(rows) == pytest.approx(2000, rel=0.05)
    even = as_target(np.arange(100_000) % 3)
    assert len(draw_rows(even, np.random.default_rng(0))) == pytest.approx(MOST_ROWS, rel=0.05)


def test_association_is_correlation_and_cramers_v():
    rng = np.random.default_rng(3)
    a = rng.normal(size=500)
    b = a + rng.normal(size=500)
    words = {"c": pd.cut(a, 3).astype(str), "d": pd.qcut(b, 4).astype(str)}
    frame = pd.DataFrame(
        {"a": a, "b": b, **words, "gappy": np.where(rng.random(500) < 0.3, np.nan, b)}
    )
    found = association(as_table(frame), np.arange(5))
    assert found[0, 1] == pytest.approx(np.corrcoef(a, b)[0, 1], abs=1e-5)
    assert found[2, 3] == pytest.approx(cramers_v(pd.crosstab(frame.c, frame.d)), abs=1e-5)
    assert found[0, 4] == pytest.approx(frame["a"].corr(frame["gappy"]), abs=0.005)
