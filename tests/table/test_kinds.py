import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import loadmat
from sklearn import datasets, metrics

from featsift.evaluation.concordance import c_index
from featsift.evaluation.deviance import d2
from featsift.evaluation.formulas import each_target, r2
from featsift.table.convert import as_table
from featsift.table.targets.kinds import as_target
from featsift.table.targets.loss import constant_raw, derivatives, row_losses
from featsift.table.targets.survival import Survival

rng = np.random.default_rng(0)
X = rng.normal(size=(500, 10))
CAUSE = X[:, 3] + X[:, 8]
TIMES, EVENTS, WEIGHTS = rng.integers(0, 12, 40), rng.random(40) < 0.7, rng.random(40) + 0.1
RAW = rng.normal(size=(1, 40))
COUNTS, CLAIMS = rng.poisson(2, 40), rng.lognormal(3, 1, 40) * (rng.random(40) < 0.3)


def task_of(X, y):
    return as_target(y, "auto", as_table(X)).task


@pytest.mark.parametrize(
    "y",
    [
        *(rng.poisson(np.exp(level + 0.45 * CAUSE)) for level in (-1, 0.2, 2)),
        *(np.rint(middle + CAUSE).clip(1, 5) for middle in (3, 4)),
        rng.poisson(2, 500),
    ],
)
def test_counts_and_ratings_are_amounts(y):
    assert task_of(X, y) == "regression"


def test_class_codes_are_classes():
    loaders = datasets.load_digits, datasets.load_wine, datasets.load_iris
    tables = [load(return_X_y=True) for load in loaders]
    tables.append((X, 10 * np.rint(3 + CAUSE).clip(1, 5)))
    for shares in ([0.6, 0.2, 0.1, 0.06, 0.04], [0.1, 0.2, 0.4, 0.2, 0.1]):
        options = {"n_informative": 5, "n_classes": 5, "weights": shares, "random_state": 0}
        tables.append(datasets.make_classification(400, **options))
    for path in Path(os.environ.get("FEATSIFT_DATA", __file__)).glob("*.mat"):
        tables.append((loadmat(path)["X"], loadmat(path)["Y"].ravel()))
    assert {task_of(*table) for table in tables} == {"classification"}


def test_many_level_whole_numbers_ask_for_the_task():
    with pytest.raises(ValueError, match="could be classes or amounts"):
        task_of(X, rng.integers(1, 31, 500))


def efron(times, events, weights, raw):
    risks, total = weights * np.exp(raw), -(weights * events) @ raw
    for time in np.unique(times[events]):
        dying = events & (times == time)
        gone = np.arange(dying.sum()) / dying.sum() * risks[dying].sum()
        total += weights[dying].mean() * np.log(risks[times >= time].sum() - gone).sum()
    return total


def test_the_cox_loss_is_efrons_and_whole_weights_are_copies():
    target, copies = Survival.of(TIMES, EVENTS), np.arange(40) % 4
    total = row_losses(target.loss(WEIGHTS), RAW).sum()
    assert total == pytest.approx(efron(TIMES, EVENTS, WEIGHTS, RAW[0]))
    copied = (np.repeat(part, copies) for part in (TIMES, EVENTS, np.ones(40), RAW[0]))
    assert row_losses(target.loss(copies * 1.0), RAW).sum() == pytest.approx(efron(*copied))


@pytest.mark.parametrize(
    "target", [Survival.of(TIMES, EVENTS), as_target(COUNTS, "count"), as_target(CLAIMS, "count")]
)
def test_derivatives_are_the_differences_of_the_loss(target):
    loss = target.loss(WEIGHTS)
    assert derivatives(loss, constant_raw(loss))[0].sum() == pytest.approx(0, abs=1e-9)
    low, here, high = (
        np.array([row_losses(loss, RAW + step).sum() for step in size * np.eye(40)])
        for size in (-1e-3, 0, 1e-3)
    )
    gradients, curvatures = derivatives(loss, RAW)
    assert_allclose(gradients[0], (high - low) / 2e-3, atol=1e-4)
    assert_allclose(curvatures[0], (high - 2 * here + low) / 1e-6, atol=1e-4)


def test_the_stand_in_of_survival_is_the_event_less_the_nelson_aalen_hazard():
    target = Survival.of([3, 0, 2, 5], ["dead", "Dead", "alive", "alive"])
    assert_allclose(target.stand_in().values, [1 - 3 / 4, 1 - 1 / 4, -1 / 4, -3 / 4])


def test_a_structured_array_is_survival_in_either_order():
    for fields in ([EVENTS, TIMES], [TIMES, EVENTS]):
        assert_array_equal(as_target(np.rec.fromarrays(fields)).times, TIMES)


@pytest.mark.parametrize(
    ("times", "events", "message"),
    [
        ([1, 2, 3], [1, 2, 2], "which rows had the event"),
        ([1, -2, 3], [1, 0, 1], "negative"),
        ([1, 2, 3], [1, None, 1], "missing"),
        (["a", "b", "c"], [1, 0, 1], "durations"),
        ([1, 2, 3], [0, 0, 1], "at least 2 events"),
    ],
)
def test_bad_survival_is_refused(times, events, message):
    with pytest.raises(ValueError, match=message):
        Survival.of(times, events).check_varies()


def test_c_index_counts_weighted_pairs_as_scikit_survival_does():
    truth, risks = Survival.of(TIMES, EVENTS).values, RAW[0].round(1)
    outlasts = (TIMES[:, None] < TIMES) | ((TIMES[:, None] == TIMES) & ~EVENTS)
    pairs = outlasts * np.outer(WEIGHTS * EVENTS, WEIGHTS)
    right = (1 + np.sign(risks[:, None] - risks)) / 2
    assert c_index(truth, risks, WEIGHTS) == pytest.approx((pairs * right).sum() / pairs.sum())
    theirs = pytest.importorskip("sksurv.metrics").concordance_index_censored
    assert c_index(truth, risks) == pytest.approx(theirs(EVENTS, TIMES, risks)[0])


@pytest.mark.parametrize(("y", "power"), [(COUNTS, 1), (CLAIMS, 1.5)])
def test_deviance_explained_is_scikit_learns(y, power):
    assert as_target(y, "count").power == power
    expected = metrics.d2_tweedie_score(y, np.exp(RAW[0]), sample_weight=WEIGHTS, power=power)
    assert d2(y, np.exp(RAW[0]), WEIGHTS, power) == pytest.approx(expected)


def test_several_targets_are_free_of_units_and_scored_one_by_one():
    given = X[:, :3] * [1, 1e6, 1e-3]
    target = as_target(given)
    assert_allclose(target.values, as_target(X[:, :3]).values)
    assert_allclose(target.labels, given)
    products = target.basis().T @ target.basis() / 500
    assert_allclose(products, np.diag(np.linalg.eigvalsh(np.corrcoef(given.T))[::-1]), atol=1e-9)
    each = metrics.r2_score(given, X[:, :3], multioutput="raw_values")
    found = each_target(r2, target, X[:, :3] / target.units, np.ones((1, 500)))
    assert_allclose(found[:, 0], each)


def test_several_flags_keep_their_labels_and_a_mixture_is_refused():
    frame = pd.DataFrame(np.where(X[:, :2] > 0, "yes", "no"), columns=["a", "b"])
    target = as_target(frame)
    assert_array_equal(target.labels, frame)
    assert target.stand_in().n_classes == 4
    with pytest.raises(ValueError, match="all flags or all numbers"):
        as_target(frame.assign(c=CAUSE))
