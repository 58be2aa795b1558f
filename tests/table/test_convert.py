import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import featsift as fs
from featsift.table.convert import as_table
from featsift.table.targets.kinds import as_target


@pytest.mark.parametrize(
    ("y", "task"),
    [
        (["a", "b"] * 20, "classification"),
        ([True, False] * 20, "classification"),
        (pd.Categorical(np.arange(120) % 30), "classification"),
        (np.arange(100.0) % 20 * 10, "classification"),
        (np.arange(100) % 21, "regression"),
        (np.arange(2010) % 201, "regression"),
        ([0.5, 1.5] * 20, "regression"),
        (pd.date_range("2020", periods=9), "regression"),
    ],
)
def test_the_task_follows_the_target(y, task):
    assert as_target(y).task == task


@pytest.mark.parametrize(
    ("y", "task", "message"),
    [
        (np.arange(105) % 21, "auto", "Set task"),
        (["a", "b"], "regression", "regression needs numbers"),
        (np.linspace(0, 1, 50), "classification", "too many for classes"),
        ([0, np.inf], "auto", "infinity"),
        (np.zeros((4, 2, 2)), "auto", "one value per row"),
    ],
)
def test_bad_targets(y, task, message):
    with pytest.raises(ValueError, match=message):
        as_target(y, task)


def test_pandas_and_polars_give_the_same_table():
    columns = {
        "count": [1, None, 3],
        "flag": [True, None, False],
        "word": ["NA", None, "EU"],
        "day": [dt.date(1970, 1, 2), None, dt.date(1970, 1, 3)],
        "moment": [dt.datetime(1970, 1, 1, 0, 1, tzinfo=dt.UTC), None, None],
        "wait": [dt.timedelta(seconds=5), None, dt.timedelta(0)],
        "nothing": [None, None, None],
    }
    nan = np.nan
    expected = [
        [1, nan, 3],
        [1, nan, 0],
        [0, nan, 1],
        [86400, nan, 172800],
        [60, nan, nan],
        [5, nan, 0],
        [nan] * 3,
    ]
    for frame in (
        pd.DataFrame(columns),
        pd.DataFrame(columns, dtype=object),
        pl.DataFrame(columns),
    ):
        table = as_table(frame)
        assert_array_equal(table.dense(), expected)
        assert table.n_levels.tolist() == [0, 0, 2, 0, 0, 0, 0]


def test_numbers_stacked_with_text_stay_numbers():
    table = as_table(np.array([[1.5, "a"], [2.5, "b"]]))
    assert_array_equal(table.dense(), [[1.5, 2.5], [0, 1]])


def test_a_numeric_array_is_not_copied():
    X = np.ones((5, 3), np.float32)
    assert np.shares_memory(as_table(X).source, X)


def test_too_large_for_dense_names_the_size_and_the_way_out():
    X = sparse.eye_array(3_000_000, 2_000_000, format="csc")
    with pytest.raises(MemoryError, match=r"48,000\.0 GB"):
        as_table(X).dense()
    with pytest.raises(MemoryError, match=r"GB.*keep a sparse table sparse: .*mrmr"):
        fs.ReliefF().fit(X, np.arange(3_000_000) % 2)


@pytest.mark.parametrize(
    "cells", [[None, "b", "a", None, "b", "c"], ["2024-05-06", None, "2023-01-01"], [None, None]]
)
def test_polars_categories_are_read_as_their_text(cells):
    pl = pytest.importorskip("polars")
    text = pl.DataFrame({"a": pl.Series(cells, dtype=pl.String)})
    expected = as_table(text)
    for kind in pl.Categorical, pl.Enum(["unused", *sorted(set(cells) - {None})]):
        found = as_table(text.cast(kind))
        np.testing.assert_array_equal(found.source, expected.source)
        np.testing.assert_equal(found.source_levels, expected.source_levels)
