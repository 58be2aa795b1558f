"""Boosted trees against a plain twin, and beside LightGBM."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from featsift.models.trees.bins import GAP, Bins
from featsift.models.trees.boosting import Booster, Schedule
from featsift.models.trees.leafwise import as_columns
from featsift.table.convert import as_table
from featsift.table.targets.loss import constant_raw, derivatives, row_losses


def boost(table, schedule):
    bins, codes = Bins.fit(table)
    loss = table.rows.loss()
    columns = as_columns(codes, bins.n_codes, bins.is_text)
    booster = Booster(columns, loss, constant_raw(loss, table.rows.offsets), schedule)
    return bins, codes, booster, booster.grow()


def plain_tree(codes, gradients, curvatures, schedule):
    """Each row's step, from trying every threshold with the gaps on either side."""
    ridge, least = schedule.ridge, schedule.least_rows

    def worth(rows):
        return gradients[rows].sum() ** 2 / (curvatures[rows].sum() + ridge)

    def splits(leaf):
        for column in codes:
            for code in np.unique(column[leaf & (column != GAP)]):
                for gaps_stay in (False, True):
                    low = leaf & ((column <= code) | (gaps_stay & (column == GAP)))
                    high = leaf & ~low
                    if min(curvatures[low].sum(), curvatures[high].sum()) >= 0.99 * least:
                        yield worth(low) + worth(high) - worth(leaf), low, high

    leaves = [np.ones(len(gradients), bool)]
    while len(leaves) < schedule.n_leaves:
        found = [(*split, i) for i, leaf in enumerate(leaves) for split in splits(leaf)]
        gain, low, high, i = max(found, key=lambda split: split[0], default=(0,) * 4)
        if gain <= 0:
            break
        leaves[i : i + 1] = low, high
    steps = [-gradients[leaf].sum() / (curvatures[leaf].sum() + ridge) for leaf in leaves]
    return schedule.rate * (np.array(steps) @ np.array(leaves))


@given(st.integers(0, 10**6), st.sampled_from([2, 7, 19]))
def test_a_tree_is_the_plain_twins(seed, n_columns):
    rng = np.random.default_rng(seed)
    X = rng.integers(7, size=(150, n_columns)) * 1.0
    y = X[:, 0] * X[:, -1] + rng.normal(size=150)
    X[rng.random(X.shape) < 0.1 * (seed % 2)] = np.nan
    table, schedule = as_table(X, y).with_rows(weights=1 + rng.random(150)), Schedule(1, 4, 0.5)
    _, codes, booster, ensemble = boost(table, schedule)
    start = constant_raw(booster.loss)
    gradients, curvatures = derivatives(booster.loss, start)
    expected = plain_tree(codes, gradients[0], curvatures[0], booster.schedule)
    assert_allclose(booster.raw[0] - start[0], expected, atol=1e-5)
    assert_allclose(ensemble.add_to(start, codes), booster.raw)


def test_one_split_parts_any_set_of_levels_and_new_values_take_the_nearer_side():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"town": rng.choice(list("abcdefgh"), 400), "x": np.arange(400) % 2 * 10})
    for y in (frame["town"].isin(list("adg")) * 1.0, frame["x"] / 10):
        table = as_table(frame, y, "regression")
        bins, _, booster, _ = boost(table, Schedule(1, 2, 1.0, ridge=0))
        assert_allclose(booster.raw[0], y, atol=1e-5)
    new = as_table(frame[:5].assign(x=[-99, 4, 6, 99, np.nan]))
    assert bins.codes(new)[1].tolist() == [0, 0, 1, 1, GAP]


def test_a_whole_weight_is_as_many_copies():
    rng = np.random.default_rng(0)
    X, copies = rng.integers(9, size=(200, 5)), rng.integers(1, 4, 200)
    table = as_table(
        X, np.digitize(X[:, 0] + X[:, 1] + rng.normal(size=200), [6, 10]), "classification"
    )
    rows, schedule = np.repeat(np.arange(200), copies), Schedule(6, 4, 0.3)
    weighted = boost(table.with_rows(weights=copies * 1.0), schedule)[2].raw
    assert_allclose(weighted[:, rows], boost(table.take_rows(rows), schedule)[2].raw, atol=1e-4)


@pytest.mark.parametrize("objective", ["regression", "binary"])
def test_held_out_loss_is_level_with_lightgbms(objective):
    lightgbm, rng = pytest.importorskip("lightgbm"), np.random.default_rng(0)
    X = rng.normal(size=(6000, 8))
    y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + 0.5 * rng.normal(size=6000)
    y = y > 0 if objective == "binary" else y
    train, test = (as_table(X, y).take_rows(np.arange(side, 6000, 2)) for side in (0, 1))
    bins, _, booster, ensemble = boost(train, Schedule(100, 16, 0.1))
    ours = ensemble.add_to(constant_raw(booster.loss), bins.codes(test))
    settings = {"objective": objective, "num_leaves": 16, "num_threads": 1, "verbose": -1}
    settings |= {"max_bin": 63, "min_data_in_leaf": 5, "lambda_l2": 5 * booster._work.units[0]}
    theirs = lightgbm.train(settings, lightgbm.Dataset(X[::2], y[::2]), 100)
    theirs = theirs.predict(X[1::2], raw_score=True)[None]
    losses = [row_losses(test.rows.loss(), raw).sum() for raw in (ours, theirs)]
    assert losses[0] < 1.05 * losses[1]
