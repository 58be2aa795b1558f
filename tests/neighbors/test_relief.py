import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from featsift import MultiSURF, ReliefF
from featsift.methods.neighbors import relief, space
from tests.neighbors import twins

seeds = st.integers(0, 2**32 - 1)


def awkward_table(seed):
    """Unbalanced classes; any mix of smooth, tied and text columns, with gaps or without."""
    rng = np.random.default_rng(seed)
    n_rows = rng.choice([9, 33, 70, 200])
    y = rng.permutation(np.append([0, 1, 2, 3], rng.choice(3, n_rows - 4, p=[0.7, 0.2, 0.1])))
    makers = [
        lambda: rng.normal(size=n_rows) + y * rng.random(),
        lambda: rng.permutation(np.arange(n_rows) % rng.integers(3, 8)) * 0.1,
        lambda: rng.permutation(np.arange(n_rows) % rng.integers(3, 6)).astype(str),
    ]
    kinds = rng.choice(rng.choice(3, rng.integers(1, 4)), rng.choice([2, 5, 9, 40, 140]))
    frame = pd.DataFrame({f"c{j}": makers[kind]() for j, kind in enumerate(kinds)})
    return frame.mask(rng.random(frame.shape) < (n_rows > 9) * rng.choice([0, 0.1])), y


@given(seeds, st.sampled_from([1, 3, 10, 40, 1000]))
def test_relieff_matches_its_twin(seed, n_neighbors):
    frame, y = awkward_table(seed)
    scores = ReliefF(1, n_neighbors=n_neighbors, clip=False).fit(frame, y.astype(str)).scores_
    assert_allclose(scores, twins.relief(frame, y, twins.nearest(n_neighbors)), atol=1e-12)


@given(seeds)
def test_multisurf_matches_its_twin(seed):
    frame, y = awkward_table(seed)
    scores = MultiSURF(1, clip=False).fit(frame, y.astype(str)).scores_
    assert_allclose(scores, twins.relief(frame, y, twins.within_radius), atol=1e-12)


@pytest.mark.parametrize("seed", range(12))
def test_regression_matches_the_twin(seed):
    frame, y = awkward_table(seed)
    y = y + np.random.default_rng(seed).normal(size=len(y))
    for selector, weigh in (ReliefF, twins.nearest(10)), (MultiSURF, twins.within_radius):
        scores = selector(1, clip=False).fit(frame, y).scores_
        assert_allclose(scores, twins.regression_relief(frame, y, weigh), atol=1e-12)


def test_distances_that_float32_cannot_tell_apart():
    rng = np.random.default_rng(0)
    X, y = rng.integers(3, size=(300, 6)) + 1e-7 * rng.random((300, 6)), rng.integers(3, size=300)
    assert_allclose(ReliefF(1).fit(X, y).scores_, twins.relief(X, y, twins.nearest(10)), atol=1e-12)


@pytest.mark.parametrize("selector", [ReliefF, MultiSURF])
def test_strips_give_what_the_whole_square_gives(selector, monkeypatch):
    rng = np.random.default_rng(1)
    X, y = rng.integers(4, size=(700, 150)), rng.integers(3, size=700)
    expected = selector(1).fit(X, y).scores_
    monkeypatch.setattr(space, "_SQUARE_BYTES", 0)
    assert_array_equal(selector(1).fit(X, y).scores_, expected)


@pytest.mark.parametrize("is_regression", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_pairs_held_for_a_wide_table_give_what_strips_give(seed, is_regression, monkeypatch):
    rng = np.random.default_rng(seed)
    X, y = pd.DataFrame(rng.normal(size=(300, 270))), rng.integers(3, size=300)
    X[seed], y = (X[seed] > 0).astype(str), y + is_regression * rng.random(300)
    for selector in ReliefF(1), MultiSURF(1):
        expected = selector.fit(X, y).scores_
        with monkeypatch.context() as patch:
            patch.setattr(relief, "_HELD_PAIRS", 0)
            assert_allclose(selector.fit(X, y).scores_, expected, atol=1e-13)


def test_a_sample_of_rows_takes_its_neighbours_from_all_rows():
    rng = np.random.default_rng(2)
    X, y = rng.normal(size=(150, 5)), rng.integers(3, size=150)
    sample = np.random.default_rng(7).choice(150, 31, replace=False)
    scores = ReliefF(1, n_samples=31, random_state=7).fit(X, y).scores_
    assert_allclose(scores, twins.relief(X, y, twins.nearest(10), sample), atol=1e-12)
    assert_array_equal(ReliefF(1, n_samples=999).fit(X, y).scores_, ReliefF(1).fit(X, y).scores_)


def test_two_classes_of_continuous_data_agree_with_skrebate():
    skrebate = pytest.importorskip("skrebate")
    rng = np.random.default_rng(3)
    X = rng.normal(size=(90, 12))
    y = (X[:, 0] * X[:, 1] + X[:, 2] > 0.4).astype(int)
    for ours, theirs in (
        (ReliefF(), skrebate.ReliefF(n_neighbors=10)),
        (MultiSURF(), skrebate.MultiSURF()),
    ):
        assert_allclose(ours.fit(X, y).scores_, theirs.fit(X, y).feature_importances_, atol=1e-12)


@pytest.mark.parametrize("selector", [ReliefF, MultiSURF])
@pytest.mark.parametrize("kind", ["binary", "continuous"])
@pytest.mark.parametrize("seed", range(3))
def test_finds_an_xor_among_100_noise_columns(selector, kind, seed):
    X = np.random.default_rng(seed).normal(size=(1600, 102))
    y = (X[:, 17] > 0) ^ (X[:, 60] > 0)
    assert set(selector(2).fit(X > 0 if kind == "binary" else X, y).order_) == {17, 60}


@pytest.mark.parametrize("selector", [ReliefF, MultiSURF])
def test_shuffling_the_rows_of_colon_changes_nothing(selector, public_data):
    X, y = public_data("colon")
    expected = selector("all").fit(X, y)
    for seed in range(5):
        rows = np.random.default_rng(seed).permutation(len(y))
        shuffled = selector("all").fit(X[rows], y[rows])
        assert_allclose(shuffled.scores_, expected.scores_, atol=1e-13)
        assert_array_equal(shuffled.order_, expected.order_)


@pytest.mark.parametrize("selector", [ReliefF, MultiSURF])
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_a_flag_that_all_neighbours_share_still_gets_its_place(selector, task):
    rng = np.random.default_rng(5)
    frame = pd.DataFrame(rng.normal(size=(2000, 2)), columns=["noise", "strong"])
    frame[["idle flag", "flag"]] = rng.random((2000, 2)) < 0.5
    if selector is MultiSURF:  # Its wider reach would cross one of two flags now and then.
        frame = frame.drop(columns="idle flag")
    y = frame["strong"] + frame["flag"] + rng.normal(size=2000) / 2
    fitted = selector("all").fit(frame, y > 0.5 if task == "classification" else y)
    summary = fitted.summary().set_index("feature")
    assert summary.index[:2].tolist() == ["strong", "flag"]
    assert summary.loc["flag", "score"] == 0
    assert 0 < summary.loc["flag", "ranked_by"] < summary.loc["strong", "score"]


@pytest.mark.parametrize("selector", [ReliefF, MultiSURF])
@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize(("n_numbers", "n_flags"), [(2, 2), (4, 2), (8, 5), (16, 2), (16, 5)])
def test_so_does_a_flag_that_only_a_few_neighbours_differ_in(selector, task, n_numbers, n_flags):
    rng = np.random.default_rng(0)
    X = np.hstack([rng.normal(size=(2000, n_numbers)), rng.random((2000, n_flags)) < 0.5])
    y = X[:, 0] + X[:, -1] + rng.normal(size=2000) / 2
    fitted = selector(2).fit(X, y > 0.5 if task == "classification" else y)
    assert set(fitted.order_) == {0, X.shape[1] - 1}


def test_hits_and_misses_that_cancel_are_not_taken_for_unseen():
    fitted = ReliefF(1).fit([[0.0], [1], [0.5], [0.5]], [0, 0, 1, 1])
    assert fitted.scores_.tolist() == [0]
    assert "ranked_by" not in fitted.summary()


def test_one_wild_target_value_does_not_hide_the_signal():
    X = np.random.default_rng(4).normal(size=(300, 10))
    y = X[:, 3] + X[:, 7]
    y[0] = 1e6
    assert set(ReliefF(2).fit(X, y).order_) == {3, 7}


@pytest.mark.parametrize(
    "option", [{"n_neighbors": 0}, {"n_samples": 0.5}, {"clip": "no"}, {"random_state": -1}]
)
def test_bad_options_are_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        ReliefF(1, **option).fit(np.eye(4), [0, 0, 1, 1])
