"""Rows that belong together are found, and ordinary tables are left alone."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import featsift as fs
from featsift.evaluation.problem import prepare


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def same_partition(first, second):
    return pd.factorize(first)[0].tolist() == pd.factorize(second)[0].tolist()


def replicates(rng, kind, subjects):
    shape = subjects.max() + 1, 300
    if kind == "genotypes":
        return rng.integers(3, size=shape)[subjects]
    if kind == "genotypes with errors":
        X = rng.integers(3, size=shape)[subjects]
        return np.where(rng.random(X.shape) < 0.03, 0, X)
    if kind.startswith("sparse"):
        X = rng.poisson(0.03, (shape[0], 2000))[subjects]
        return sparse.csr_array(X + (rng.random(X.shape) < 0.001 * (kind != "sparse")))
    X = rng.normal(size=shape)[subjects] + 0.2 * rng.normal(size=(len(subjects), 300))
    return {
        "noisy": X,
        "narrow": X[:, :8] / 10 + rng.normal(size=(shape[0], 8))[subjects],
        "gappy": np.where(rng.random(X.shape) < 0.05, np.nan, X),
        "huge": X * 1e307,
    }[kind]


@pytest.mark.parametrize(
    "kind",
    "genotypes|genotypes with errors|sparse|sparse with errors|noisy|narrow|gappy|huge".split("|"),
)
@pytest.mark.parametrize("has_time", [False, True])
def test_replicates_share_a_group(rng, kind, has_time):
    subjects = rng.permutation(150) // 3
    time = rng.random(150) if has_time else None
    problem = prepare(replicates(rng, kind, subjects), subjects % 2, time=time)
    assert same_partition(problem.table.rows.groups, subjects)


def test_scattered_replicates_in_a_tall_table(rng):
    subjects = rng.permutation(4000) // 2
    X = rng.normal(size=(2000, 30))[subjects] + 0.1 * rng.normal(size=(4000, 30))
    assert same_partition(prepare(X, subjects % 2).table.rows.groups, subjects)


@pytest.mark.parametrize("place", ["text", "number", "index", "dropped"])
def test_a_subject_is_found_by_its_rows_and_not_by_its_name(rng, place):
    subjects = rng.permutation(200) // 5
    frame = pd.DataFrame(rng.normal(size=(40, 12))[subjects] + rng.normal(size=(200, 12)))
    frame["w"] = subjects if place == "number" else [f"s{each}" for each in subjects]
    X = frame.set_index("w") if place == "index" else frame
    problem = prepare(X, rng.integers(2, size=200), drop="w" if place == "dropped" else None)
    assert same_partition(problem.table.rows.groups, subjects)
    assert "w" not in problem.table.names()


def ordinary(rng, kind):
    X = pd.DataFrame(rng.normal(size=(600, 6)))
    y = X[0] + X[1] + 0.3 * rng.normal(size=600)
    if kind == "zip code":
        zips = rng.integers(60, size=600)
        return X.assign(zip=zips.astype(str), north=np.sin(zips)), rng.normal(size=60)[zips] + y / 9
    if kind == "flags":
        return X > 0.8, y
    if kind == "ratings":
        return X.add(y, axis=0).round(), y
    if kind == "tight classes":
        classes = np.arange(600) // 20
        return rng.normal(size=(30, 40))[classes] + 0.05 * rng.normal(
            size=(600, 40)
        ), classes.astype(str)
    X = X.add(y, axis=0)
    order = np.argsort(X[0] if kind == "sorted by a column" else y)
    if kind == "two sorted files":
        order = np.append(order[::2], order[1::2])
    return X.to_numpy()[order], (y > 0 if kind == "sorted by class" else y).to_numpy()[order]


@pytest.mark.parametrize(
    "kind",
    "zip code|flags|ratings|tight classes|sorted by class|sorted by amount|sorted by a column|"
    "two sorted files".split("|"),
)
def test_ordinary_tables_are_left_alone(rng, kind):
    assert not prepare(*ordinary(rng, kind)).together


@pytest.mark.parametrize("dates", [None, 1, -1])
def test_drifting_rows_are_tested_forward(rng, dates):
    frame = pd.DataFrame(rng.normal(size=(200, 6)).cumsum(axis=0))
    if dates:
        frame.index = pd.date_range("2020", periods=200)[::dates]
    for train, test in prepare(frame, 0).folds(5, 0):
        assert frame.index[train].max() < frame.index[test].min()


def test_select_cv_and_compare_keep_replicates_together(rng):
    subjects = np.arange(120) // 3
    X, y = replicates(rng, "noisy", subjects), subjects % 2
    assert fs.SelectCV("f-test", "1nn", max_k=20).fit(X, y).best_score_ < 0.8
    contest = fs.compare({"a": (X, y)}, ["f-test"], 20, model="1nn", n_splits=4)
    assert contest.summary()["score"].max() < 0.8


@pytest.mark.parametrize("kind", ["keyed", "unkeyed", "keyed with time", "drifting"])
def test_neighbours_that_a_dask_sample_parts_are_still_found(rng, kind, monkeypatch):
    dd = pytest.importorskip("dask.dataframe")
    monkeypatch.setattr("featsift.distributed.holdout.MOST_ROWS", 400)
    subjects = np.arange(2400) // 3
    frame = pd.DataFrame(replicates(rng, "noisy", subjects)[:, :20]).add_prefix("x")
    frame = frame.assign(y=rng.normal(size=800)[subjects])
    frame = frame.cumsum() if kind == "drifting" else frame
    frame = frame.assign(who=subjects) if kind.startswith("keyed") else frame
    time = "x0" if "time" in kind else None
    problem = prepare(dd.from_pandas(frame, 3), "y", time=time)
    assert problem.together
    assert (problem.table.rows.times is not None) == (kind in ("drifting", "keyed with time"))
    if kind.startswith("keyed"):
        rest = problem.sample.rest
        ranked = rest.collect(np.arange(rest.n_rows)).X["who"]
        assert set(ranked).isdisjoint(problem.sample.source.column("who"))
    else:
        assert problem.rest is None
