from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor

import featsift as fs
from featsift.methods.auto.forward import forward_ridge
from featsift.methods.elimination.estimator import ModelFits
from featsift.methods.elimination.selectors import Boosting, ModelElimination
from featsift.models.names import as_model
from featsift.table.convert import as_table


def loans(n_rows=4000):
    """The rate follows from three columns together, and each of ten others hints at it."""
    rng = np.random.default_rng(0)
    rate, amount = rng.uniform(0.05, 0.25, n_rows), rng.uniform(10, 14, n_rows)
    term = rng.choice([3, 5], n_rows)
    frame = pd.DataFrame(rate[:, None] + 0.25 * rng.normal(size=(n_rows, 10))).add_prefix("hint")
    return frame.assign(amount=amount, term=term, paid=amount * (rate + 1 / term)), rate


def test_it_keeps_columns_that_only_work_together():
    chosen = Boosting(3).fit(*loans()).get_feature_names_out()
    assert sorted(chosen) == ["amount", "paid", "term"]


def test_weak_effects_need_all_the_rows_and_get_them():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120_000, 30)).astype(np.float32)
    y = X[:, 0] + 0.02 * X[:, 10:14].sum(axis=1) + rng.normal(size=len(X))
    assert sorted(fs.Auto(5).fit(X, y).order_) == [0, 10, 11, 12, 13]


def test_the_loop_finds_what_brute_force_does():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(300, 7))
    y = X[:, 0] + X[:, 1] + 0.5 * X[:, 2] + 0.3 * rng.normal(size=300)
    X[:, 6] = X[:, 0] + X[:, 1] + 0.6 * X[:, 6]  # The best alone, and of no use beside its parts.
    table = as_table(X, y)
    fits = ModelFits(table, as_model(LinearRegression(), table.y, "", 0), 0)
    fitted = ModelElimination(3, estimator=LinearRegression()).fit(X, y)
    for k in (1, 3):
        best = min(combinations(range(7), k), key=lambda s: fits.refit(np.array(s)).losses.sum())
        assert sorted(fitted.subset(k)) == list(best)


def test_an_estimator_without_importances_is_asked_by_shuffling():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 24))
    fitted = ModelElimination(2, estimator=KNeighborsRegressor()).fit(X, X[:, 21] + X[:, 23])
    assert sorted(fitted.order_) == [21, 23]


@pytest.mark.parametrize("name", ["lightgbm.LGBMRegressor", "xgboost.XGBRegressor"])
def test_boosting_libraries_get_names_and_categories(name):
    module, kind = name.split(".")
    estimator = getattr(pytest.importorskip(module), kind)(n_estimators=8, n_jobs=1, verbosity=0)
    rng = np.random.default_rng(0)
    town = rng.integers(40, size=600)
    frame = pd.DataFrame({"size [m²]": rng.normal(size=600), "a": rng.normal(size=600)})
    y = rng.normal(size=40)[town] + frame["size [m²]"].to_numpy()
    table = as_table(frame.assign(town=town.astype(str)), y)
    fitted = as_model(estimator, table.y, "", 0).fit(table, [np.arange(3)])
    X = fitted.predict(table)[0].as_estimator(None)[1]
    assert (X.columns[1:].tolist(), X["town"].dtype) == (["a", "town"], "category")
    assert sorted(ModelElimination(2, estimator=estimator).fit(table).order_) == [0, 2]


def test_the_linear_search_is_greedy_ridge_regression():
    rng = np.random.default_rng(0)
    features, lesson, picks = rng.normal(size=(40, 25)), rng.normal(size=(1, 25)), []

    def least(columns):
        own = features[columns]
        return (lesson @ np.linalg.solve(own.T @ own + 7 * np.eye(25), lesson.T)).item()

    for _ in range(8):
        picks.append(min(set(range(40)) - set(picks), key=lambda j: least([*picks, j])))
    owners = np.tile(np.arange(40), (2, 1)).T
    assert forward_ridge(features, owners, np.ones(40), lesson, 7, 0, 8)[:8].tolist() == picks
