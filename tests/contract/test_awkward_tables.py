import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from tests.contract.selectors import RANDOMISED, SEE_MISSING, UNSUPERVISED

pytestmark = pytest.mark.filterwarnings("error")


def assert_same(make, first, second, k=4):
    one, other = make(k=k).fit(*first), make(k=k).fit(*second)
    assert_array_equal(one.order_, other.order_)
    assert_allclose(one.scores_, other.scores_, rtol=1e-3, atol=1e-3 * abs(one.scores_).max())


def test_useless_columns_rank_last(make, planted):
    X, y = planted
    useless = {"flat": 7.0, "empty": np.nan, "id": [f"r{i}" for i in range(160)], "word": "same"}
    frame = pd.concat([pd.DataFrame(useless), pd.DataFrame(X).add_prefix("c")], axis=1)
    selector = make(k="all").fit(frame, y)
    assert selector.order_[-4:].tolist() == [0, 1, 2, 3]
    assert np.isfinite(selector.scores_).all()
    assert selector.scores_[:4].max() <= selector.scores_[4:].min()


def test_a_table_of_constants_still_gives_k_columns(make, planted):
    assert make(k=2).fit(np.ones((160, 3)), planted[1]).order_.tolist() == [0, 1]


@pytest.mark.usefixtures("supervised")
@pytest.mark.parametrize("kind", ["number", "text", "regression"])
def test_a_copy_of_the_label_ranks_first(make, planted, kind):
    X, y = planted
    y = X[:, 2] + X[:, 3] if kind == "regression" else y
    copy = np.array(["no", "yes"])[y] if kind == "text" else y
    selector = make(k=3).fit(pd.DataFrame(X).add_prefix("c").assign(copy=copy), y)
    assert selector.order_[0] == 8
    assert np.isfinite(selector.scores_).all()


def test_noise_gives_k_distinct_columns(make):
    rng = np.random.default_rng(2)
    selector = make(k=6).fit(rng.normal(size=(40, 60)), np.arange(40) % 2)
    assert len(set(selector.order_)) == 6
    assert np.isfinite(selector.scores_).all()


def test_all_spellings_of_missing_agree(make, planted):
    X, y = planted
    gaps = np.random.default_rng(3).random(X.shape) < 0.1
    with_nan = np.where(gaps, np.nan, X)
    for other in (
        np.where(gaps, None, X),
        np.where(gaps, pd.NA, X),
        np.ma.MaskedArray(X, gaps),
        pd.DataFrame(with_nan).astype("Float64"),
        pl.DataFrame(with_nan).fill_nan(None),
    ):
        assert_same(make, (with_nan, y), (other, y))
    assert 2 in make(k=2).fit(with_nan, y).order_


def test_being_missing_can_be_the_signal(name, make, planted):
    if name not in SEE_MISSING:
        pytest.skip("fills gaps")
    X, y = planted
    X = X[:, [1, 3, 4, 6]]
    X[y == 1, 2] = np.nan
    assert make(k=1).fit(X, y).order_[0] == 2


@pytest.mark.usefixtures("supervised")
@pytest.mark.parametrize("kind", ["text", "category", "boolean", "date", "object array"])
def test_columns_of_every_type_are_used(make, planted, kind):
    X, y = planted
    level = np.digitize(X[:, 2], [0, 1.5, 3])
    words = np.array(["b", "d", "a", "c"])[level]
    column = {
        "category": pd.Categorical(words),
        "boolean": level > 1,
        "date": pd.Timestamp("2020-01-01") + pd.to_timedelta(X[:, 2].round(2), "D"),
    }.get(kind, words)
    frame = pd.DataFrame(X[:, [1, 3, 4]]).add_prefix("c").assign(signal=column)
    assert make(k=1).fit(frame.to_numpy() if kind == "object array" else frame, y).order_[0] == 3


def test_renaming_or_reordering_levels_changes_nothing(make, planted):
    X, y = planted
    level = np.digitize(X[:, 2], [0, 1.5, 3])
    frame = pd.DataFrame(X[:, 3:]).add_prefix("c")
    first = frame.assign(word=np.array(["a", "b", "c", "d"])[level])
    renamed = pd.Categorical(np.array(["y", "z", "w", "x"])[level], ["z", "unused", "x", "y", "w"])
    assert_same(make, (first, y), (frame.assign(word=renamed), y))
    assert_same(make, (first, y), (pl.from_pandas(first), y))


@pytest.mark.parametrize("labels", [["no", "yes"], [False, True], [10, 30], [10.0, 30.0]])
def test_labels_of_any_type_are_classes(make, planted, labels):
    X, y = planted
    assert_same(make, (X, y), (X, np.array(labels)[y]))


@pytest.mark.usefixtures("supervised")
def test_many_classes_and_a_class_of_one_row(make):
    rng = np.random.default_rng(4)
    y = np.append(np.arange(280) % 14, 14)
    X = rng.normal(size=(281, 6))
    X[:, 4] += 2 * rng.permutation(15)[y]
    selector = make(k=2).fit(X, y)
    assert selector.order_[0] == 4
    assert np.isfinite(selector.scores_).all()


def test_integer_names_are_never_positions(make, planted):
    X, y = planted
    frame = pd.DataFrame(X, columns=range(7, -1, -1))
    selector = make(k=2, keep=[0]).fit(frame, y)
    assert selector.order_[0] == 7
    assert selector.get_feature_names_out().tolist() == [7 - selector.order_[1], 0]
    assert selector.transform(frame).columns.tolist() == [7 - selector.order_[1], 0]


@pytest.mark.parametrize(
    "change",
    [
        lambda X: X.astype(np.uint8),
        lambda X: X.astype(np.int64) + 3_000_000_000,
        lambda X: X / 32 + 1e9,
        lambda X: X * 2.0**-47,
        lambda X: X * 2.0**600,
        lambda X: (X - 128) * 2.0**1016,
        lambda X: X * 2.0**-1074,
        lambda X: X.astype(np.float32),
    ],
    ids=["uint8", "3e9", "mean 1e9", "1e-12", "1e182", "largest", "smallest", "float32"],
)
def test_shift_and_scale_change_nothing(make, planted, change):
    X, y = planted
    pixels = np.rint(X * 25 + 100).clip(0, 255)
    assert_same(make, (pixels, y), (change(pixels), y))


@pytest.mark.usefixtures("supervised")
@pytest.mark.parametrize("unit", [1.79e308, 1e-320])
def test_columns_and_targets_may_fill_the_range_of_floats(make, unit):
    X = np.random.default_rng(6).uniform(-1, 1, size=(100, 5)) * unit
    selector = make(k=1, task="regression").fit(X, X[:, 3] / 1.1 + X[::-1, 0] / 20)
    assert selector.order_[0] == 3
    assert np.isfinite(selector.scores_).all()


@pytest.mark.parametrize("wild", [1e6, -1.79e308])
def test_one_wild_value_does_not_cost_a_column_its_place(make, planted, wild):
    X, y = planted
    X[17, 2] = wild
    assert 2 in make(k=2).fit(X, y).order_


def test_k_above_the_columns_warns(make, planted):
    with pytest.warns(UserWarning, match="above the 8 columns"):
        assert len(make(k=9).fit(*planted).order_) == 8


def test_four_rows_are_enough(make):
    X = np.array([[0.0, 5, 1], [0.1, 3, 2], [1, 4, 2.5], [1.1, 6, 0]])
    assert np.isfinite(make(k=2).fit(X, [0, 0, 1, 1]).scores_).all()


def test_shuffling_changes_nothing(name, make, planted):
    if name in RANDOMISED:
        pytest.skip("draws rows and columns at random")
    X, y = planted
    rng = np.random.default_rng(5)
    rows, columns = rng.permutation(160), rng.permutation(8)
    expected = make(k=4).fit(X, y).order_
    assert_array_equal(columns[make(k=4).fit(X[rows][:, columns], y[rows]).order_], expected)


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


@pytest.mark.parametrize(
    "store",
    [sparse.csr_matrix, sparse.csc_array, sparse.coo_array, read_only, np.asfortranarray,
     lambda X: np.repeat(X, 2, axis=1)[:, ::2]],
    ids=["csr", "csc", "coo", "read-only", "fortran", "strided"],
)  # fmt: skip
def test_storage_changes_nothing_and_is_not_changed(make, planted, store):
    X, y = planted
    X[abs(X) < 0.5] = 0
    X[3, 2], X[5, 0] = 1e6, np.nan
    stored = store(X.copy())
    assert_same(make, (X, y), (stored, y))
    assert_array_equal(stored.toarray() if sparse.issparse(stored) else stored, X)


def test_bad_tables_get_a_cause(name, make, planted):
    X, y = planted
    frame = pd.DataFrame(X, columns=list("abcdefgh"))
    cases = [
        (frame.assign(c=np.inf), y, "'c' holds infinity"),
        (frame[:0], y[:0], "no rows"),
        (frame.set_axis(list("abcdefga"), axis=1), y, "duplicate.*'a'"),
        (frame.assign(d=["n/a", *X[1:, 3]]), y, "'d' mixes numbers with text"),
    ]
    if name not in UNSUPERVISED:
        cases += [
            (frame, pd.Series([np.nan, *y[1:]], name="status"), "'status' is missing"),
            (frame, [None, *map(str, y[1:])], "missing"),
            (frame, np.zeros(160), "one class"),
            (frame, y[:-1], "160 rows but y has 159"),
            (frame, pd.Series(y)[::-1], "another order"),
            (frame, np.arange(160) % 30, "task"),
        ]
    for table, target, message in cases:
        with pytest.raises(ValueError, match=message):
            make(k=2).fit(table, target)
