"""Spoil one fold's test rows: nothing that was chosen or fitted for that fold may change."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import featsift as fs
from featsift.distributed import holdout
from featsift.evaluation import folds, procedure
from featsift.evaluation.judge import Judge
from featsift.evaluation.sweep import sweep

N_ROWS = 900
OPTIONS = {"n_jobs": 1, "random_state": 0}


def select(X, y):
    fs.select(X, y, "mrmr", max_k=5, **OPTIONS)


def select_cv(X, y):
    fs.SelectCV("mrmr", max_k=5, **OPTIONS).fit(X, y)


def compare(X, y):
    grid = {"mrmr": {"bins": [2, 5]}}
    data = (X, y) if isinstance(X, pd.DataFrame) else (X.compute(), y.compute())
    fs.compare({"table": data}, "mrmr", [2, 4], param_grids=grid, n_splits=2, **OPTIONS)


def first_fold(job, frame, is_lazy, monkeypatch):
    """The first outer fold's test rows; and its sets of columns, with each one's model's say."""
    calls, outcomes = [], Judge.outcomes

    def spy(judge, table, fold, subsets):
        calls.append((judge, table, fold, subsets))
        return outcomes(judge, table, fold, subsets)

    def spy_on_sweep(table, judge, train, tests, subsets, *manner):
        calls.append((judge, table, (train, tests[0]), subsets))
        return sweep(table, judge, train, tests, subsets, *manner)

    with monkeypatch.context() as patch:
        if job is select_cv:  # Its folds are swept, and have no trial.
            patch.setattr(procedure, "sweep", spy_on_sweep)
        else:
            patch.setattr(Judge, "outcomes", spy)
        given = dd.from_pandas(frame, 3) if is_lazy else frame
        job(given.drop(columns="y"), given["y"])
    most = max(table.n_rows for _, table, *_ in calls)
    judge, table, (train, test), subsets = next(call for call in calls if call[1].n_rows == most)
    said = judge.fit(table, train, subsets).predict(table, train)
    tested = np.flatnonzero(frame["key"].isin(table.columns([0])[0, test]))
    return tested, [s.tolist() for s in subsets], [each.answers().tolist() for each in said]


@pytest.mark.parametrize("is_lazy", [False, True], ids=["memory", "dask"])
@pytest.mark.parametrize("job", [select, select_cv, compare])
def test_test_rows_reach_no_choice(job, is_lazy, monkeypatch):
    monkeypatch.setattr(holdout, "MOST_ROWS", 250)
    # Folds are balanced by the target, so spoiling it would otherwise deal them anew.
    deal = folds.deal_units
    monkeypatch.setattr(folds, "deal_units", lambda strata, *rest: deal(0 * strata, *rest))
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(N_ROWS, 9)), columns=["key", *"abcdefgh"])
    frame["y"] = frame["a"] + frame["b"] * frame["c"] + rng.normal(size=N_ROWS)

    tested, *before = first_fold(job, frame, is_lazy, monkeypatch)
    spoiled = frame.copy()
    spoiled.iloc[tested, 1:] = 3 * rng.normal(size=(len(tested), 9)) + 1
    spoiled.loc[tested, "h"] = spoiled.loc[tested, "y"]
    tested_again, *after = first_fold(job, spoiled, is_lazy, monkeypatch)
    assert tested_again.tolist() == tested.tolist() != []
    assert after == before
