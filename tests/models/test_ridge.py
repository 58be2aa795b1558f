"""The linear and the kernel model, against scikit-learn and refitting."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge as TheirRidge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from featsift.models.kernel import gaussian
from featsift.models.names import as_model
from featsift.models.ridge import Ridge
from featsift.table.convert import as_table
from featsift.table.targets.loss import derivatives


def penalty_of(ridge, features, fit):
    """At a minimum, each coefficient's gradient is the same multiple of it."""
    raw = ridge.base + fit.coef[:, 1:] @ features + fit.coef[:, :1]
    gradients = derivatives(ridge.loss, raw)[0]
    assert_allclose(gradients.sum(axis=1), 0, atol=0.05)
    pulls, slopes = -gradients @ features.T, fit.coef[:, 1:]
    penalty = (pulls * slopes).sum() / np.square(slopes).sum()
    assert_allclose(pulls, penalty * slopes, atol=0.05)
    return penalty


@pytest.mark.parametrize("n_columns", [6, 90])
def test_each_size_is_scikit_learns_ridge_with_its_leave_one_out_scores(n_columns):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, n_columns))
    y = X[:, :4].sum(axis=1) + rng.normal(size=40)
    ridge = Ridge(as_table(X, y).rows)
    fits = ridge.path(X.T.copy(), np.array([2, 6])) if n_columns < 40 else [ridge.fit(X.T.copy())]
    for fit in fits:
        own = X[:, : fit.coef.shape[1] - 1]
        theirs = TheirRidge(penalty_of(ridge, own.T, fit))
        assert_allclose(fit.coef[0, 1:], theirs.fit(own, y).coef_, atol=1e-5)
        left_out = cross_val_predict(theirs, own, y, cv=LeaveOneOut())
        assert_allclose(fit.left_out[0], left_out, atol=1e-5)


@pytest.mark.parametrize("n_classes", [2, 5])
def test_classes_reach_a_penalised_minimum(n_classes):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 6))
    y = (X @ rng.normal(size=(6, n_classes)) + rng.gumbel(size=(300, n_classes))).argmax(axis=1)
    ridge = Ridge(as_table(X, y, "classification").with_rows(weights=0.5 + rng.random(300)).rows)
    assert penalty_of(ridge, X.T, ridge.fit(X.T.copy())) > 0


def test_the_kernel_is_scikit_learns():
    first, second = np.random.default_rng(0).normal(size=(2, 20, 7))
    assert_allclose(gaussian(first.T, second.T), rbf_kernel(first, second, 0.5 / 7))


def held_out(name, table, n_train):
    model, rows = as_model(name, table.y, "", 0), np.arange(table.n_rows)
    fitted = model.fit(table.take_rows(rows[:n_train]), [np.arange(table.n_columns)])
    return fitted, fitted.predict(table.take_rows(rows[n_train:]))[0].values


@pytest.mark.parametrize("name", ["linear", "kernel", "boosting", "auto"])
def test_probabilities_are_near_the_true_ones(name):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 3))
    truth = 1 / (1 + np.exp(1 - X[:, 0] - X[:, 1]))
    found = held_out(name, as_table(X, rng.random(4000) < truth), 1500)[1][:, 1]
    assert np.abs(found - truth[1500:]).mean() < 0.06


@pytest.mark.parametrize("name", ["linear", "kernel", "boosting"])
def test_offsets_gaps_and_many_levels_are_seen(name):
    rng = np.random.default_rng(0)
    zips, offsets, is_gap = (
        rng.integers(400, size=5000),
        rng.normal(size=5000),
        rng.random(5000) < 0.3,
    )
    y = 2 * rng.normal(size=400)[zips] + 2 * offsets + 2 * is_gap + 0.3 * rng.normal(size=5000)
    frame = pd.DataFrame({"zip": zips.astype(str), "x": np.where(is_gap, np.nan, rng.random(5000))})
    table = as_table(frame, y).with_rows(offsets=2 * offsets[:, None])
    assert np.var(held_out(name, table, 4000)[1] - y[4000:]) < 0.05 * y.var()


@pytest.mark.parametrize(
    ("signal", "n_rows", "kind"),
    [(np.sum, 100, "Linear"), (np.prod, 150, "Kernel"), (lambda x: sum(x > 1), 4000, "Tree")],
)
def test_the_default_picks_the_model_that_suits(signal, n_rows, kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows + 1, 2))
    y = np.array([signal(row) for row in X]) + 0.2 * rng.normal(size=n_rows + 1)
    assert type(held_out(None, as_table(X, y), n_rows)[0].scorers[0]).__name__ == f"{kind}Scorer"
