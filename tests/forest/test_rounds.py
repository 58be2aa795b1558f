"""The selectors that grow forest after forest: `ForestElimination` and `Boruta`."""

from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from featsift import Boruta, ForestElimination
from featsift.methods.forest import selectors
from featsift.methods.forest.elimination import smallest_good_round

SIGNALS = {3, 11, 17}


@pytest.fixture
def planted():
    """Three columns set the class together; column 0 is constant and 26 more are noise."""
    X = np.random.default_rng(0).normal(size=(300, 30))
    X[:, 0] = 1
    return X, X[:, list(SIGNALS)].sum(axis=1) > 0


@pytest.fixture(scope="module")
def madelon(public_data):
    """X, y, and a mask of the columns that matter: each is strongly correlated with another."""
    X, y = public_data("madelon")
    matters = (abs(np.corrcoef(X.T)) > 0.5).sum(axis=0) > 1
    assert matters.sum() == 20
    return X, y, matters


def test_each_round_drops_the_weakest_fifth(planted):
    selector = ForestElimination(3, n_estimators=50).fit(*planted)
    path = selector.path_
    assert path["n_features"].tolist() == [29, 24, 20, 16, 13, 11, 9, 8, 7, 6, 5, 4, 3]
    for before, after in pairwise(path["columns"]):
        assert set(after) == set(before[: len(after)])
    assert_array_equal(selector.order_, path["columns"].iloc[-1])
    assert_array_equal(selector.order_, np.argsort(-selector.scores_)[:3])
    assert set(selector.order_) == SIGNALS


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_the_error_chooses_the_size_and_the_whole_path_is_kept(planted, task):
    X, y = planted
    y = X[:, list(SIGNALS)].sum(axis=1) if task == "regression" else y
    selector = ForestElimination(n_estimators=100).fit(X, y)
    assert set(selector.order_) == SIGNALS
    assert selector.path_["n_features"].iloc[-1] == 1


def test_the_smallest_set_within_one_standard_error_wins():
    errors = np.array([0.5, 0.2, 0.4, 0.29, 0.31])
    assert smallest_good_round(errors, np.array([0, 0.1, 0, 0, 0.5])) == 3


def test_a_kept_column_is_in_every_forest(planted):
    selector = ForestElimination(4, keep=[5], n_estimators=50).fit(*planted)
    assert all(5 in columns for columns in selector.path_["columns"])
    assert set(selector.order_) == SIGNALS | {5}


@pytest.mark.parametrize("kind", [ForestElimination, Boruta])
def test_the_table_is_coded_once(planted, monkeypatch, kind):
    calls, code_table = [], selectors.code_table
    monkeypatch.setattr(selectors, "code_table", lambda *a: calls.append(a) or code_table(*a))
    kind(n_estimators=10).fit(*planted)
    assert len(calls) == 1


def test_boruta_gives_every_column_one_verdict(planted):
    selector = Boruta(n_estimators=100).fit(*planted)
    assert set(selector.confirmed_) >= SIGNALS
    assert len(selector.rejected_) >= 24
    assert_array_equal(selector.order_, selector.confirmed_)
    verdicts = np.concatenate([selector.confirmed_, selector.tentative_, selector.rejected_])
    assert sorted(verdicts) == list(range(30))
    assert_array_equal(Boruta("all", n_estimators=100).fit(*planted).order_, verdicts)


def test_boruta_decides_in_the_first_round_that_the_binomial_tail_allows(planted):
    # With 29 usable columns, 2**-12 is the first power of a half under 0.01 / 29.
    early = Boruta(max_iter=11, n_estimators=50).fit(*planted)
    assert len(early.tentative_) == 29
    assert early.summary()["decision"].tolist() == ["tentative"]

    summary = Boruta(max_iter=12, n_estimators=50).fit(*planted).summary(all_columns=True)[:29]
    expected = summary["hits"].map({12: "confirmed", 0: "rejected"}).fillna("tentative")
    assert summary["decision"].tolist() == expected.tolist()
    assert set(expected) >= {"confirmed", "rejected"}


@pytest.mark.parametrize(("seed", "borutapy_confirms"), [(0, 3), (1, 7), (2, 6), (3, 13)])
def test_on_noise_boruta_confirms_no_more_than_borutapy(seed, borutapy_confirms):
    # The counts are from `python -m benchmarks.studies.forest noise`.
    X = np.random.default_rng(seed).normal(size=(60, 2000))
    assert len(Boruta().fit(X, np.arange(60) % 2).confirmed_) <= borutapy_confirms


def test_elimination_finds_madelons_columns(madelon):
    X, y, matters = madelon
    selector = ForestElimination(n_estimators=100).fit(X, y)
    assert matters[selector.order_].sum() >= 8
    assert (~matters[selector.order_]).sum() <= 2
    path = selector.path_
    assert matters[path["columns"][path["n_features"] >= 20].iloc[-1][:20]].sum() >= 18


def test_boruta_finds_madelons_columns(madelon):
    X, y, matters = madelon
    some = matters | (np.arange(500) < 100)  # The study in benchmarks/ takes the whole table.
    found = matters[some][Boruta(n_estimators=100, max_iter=20).fit(X[:, some], y).confirmed_]
    assert found.sum() >= 18
    assert (~found).sum() <= 2


@pytest.mark.parametrize(
    ("kind", "option", "value"),
    [
        (ForestElimination, "step", 0),
        (ForestElimination, "importance", None),
        (Boruta, "alpha", 0.7),
        (Boruta, "max_iter", 0),
        (Boruta, "n_estimators", 1),
    ],
)
def test_a_bad_option_is_named(planted, kind, option, value):
    with pytest.raises(ValueError, match=option):
        kind(**{option: value}).fit(*planted)
