"""What the filters see under covariates and weights, against plain least squares and copies."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import featsift as fs
from featsift.methods.names import by_name
from featsift.models.covariates import Span, as_covariates, with_offsets
from featsift.table.convert import as_table


@pytest.fixture
def clinic():
    rng = np.random.default_rng(0)
    known = pd.DataFrame({"age": rng.normal(60, 9, 300), "site": rng.choice([*"abc"], 300)})
    design = pd.get_dummies(known).to_numpy(float)
    X = rng.normal(size=(300, 4)) + design @ rng.normal(size=(4, 4)) / 4
    return known, design, X, design @ [0.1, 0, 2, -1] + X[:, 1] + rng.normal(size=300), rng


def test_residuals_are_those_of_weighted_least_squares_on_the_rows_present(clinic):
    known, design, X, y, rng = clinic
    X[rng.random(X.shape) < [0, 0, 0.1, 0.5]] = np.nan
    weights, block = rng.lognormal(size=300), X.T.copy()
    table = as_table(X, y).with_rows(covariates=as_covariates(as_table(known)), weights=weights)
    assert not Span(table.rows).remove(block).any()
    for column, found in zip(X.T, block, strict=True):
        has, roots = ~np.isnan(column), np.sqrt(weights)
        slopes = np.linalg.lstsq((design * roots[:, None])[has], (column * roots)[has])[0]
        expected = column - design @ slopes
        assert_allclose(found / np.nanstd(found), expected / np.nanstd(expected), atol=1e-8)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_the_adjusted_f_is_that_of_the_partial_correlation(clinic, store):
    _, design, X, y, _ = clinic
    left = np.column_stack([X, y]) - design @ np.linalg.lstsq(design, np.column_stack([X, y]))[0]
    squares = np.corrcoef(left.T)[-1, :-1] ** 2
    selector = fs.Univariate(1, criterion="f", adjust=range(4, 8))
    found = selector.fit(store(np.hstack([X, design])), y).scores_[:4]
    assert_allclose(found, 298 * squares / (1 - squares), rtol=1e-6)


def test_offsets_come_from_the_training_rows_alone(clinic):
    known, design, X, y, _ = clinic
    y[200:] = 1e6
    table = as_table(X, y).with_rows(covariates=as_covariates(as_table(known)))
    _, test = with_offsets(table.take_rows(np.arange(200)), table.take_rows(np.arange(200, 300)))
    expected = design[200:] @ np.linalg.lstsq(design[:200], y[:200])[0]
    assert abs(test.rows.offsets[:, 0] - expected).max() < 0.15 * expected.std()


def test_a_third_class_is_not_lost_under_covariates(clinic):
    known, *_, rng = clinic
    y = rng.integers(3, size=300)
    frame = pd.DataFrame(rng.normal(size=(300, 20))).add_prefix("c").join(known)
    frame["c3"] += 2.5 * (y == 0)
    frame["c7"] += 1.5 * (y == 1) - 1.5 * (y == 2)
    for selector in (fs.JointInformation(2), fs.RFS(2), fs.ForestImportance(2, n_estimators=60)):
        assert set(selector.set_params(adjust=["age", "site"]).fit(frame, y).order_) == {3, 7}


@pytest.mark.parametrize("p", [1, 0.5])
def test_a_weight_multiplies_its_term_of_the_robust_objective(clinic, p):
    _, _, X, y, rng = clinic
    weights = rng.uniform(0.1, 5, 300)
    selector = fs.GRFS(2, p=p, gamma=7.0, clip=False).fit(X, y, weights)
    cells = np.column_stack([X, y]) - np.average(np.column_stack([X, y]), 0, weights)
    cells /= np.sqrt(np.average(cells**2, 0, weights))
    errors = abs(cells[:, :-1] @ selector.coef_[0] - cells[:, -1])
    value = weights @ np.where(errors > 1e-8, errors, 0) ** p + 7 * (abs(selector.coef_) ** p).sum()
    assert selector.objective_[-1] == pytest.approx(value, rel=1e-4)


def test_a_forest_weighs_rows_as_it_would_their_copies():
    """Many rows and large leaves, so that a copy in the bag tells little about one outside it."""
    X = np.random.default_rng(0).normal(size=(2_000, 3))
    weights = np.where(np.arange(2_000) % 2, 3, 1)
    y, rows = np.where(weights > 1, X[:, 0], X[:, 1]), np.repeat(np.arange(2_000), weights)
    forest = fs.ForestImportance(1, n_estimators=60, max_features=3, min_samples_leaf=50)
    expected, score = forest.fit(X[rows], y[rows]).scores_, forest.oob_score_
    assert_allclose(forest.fit(X, y, weights).scores_, expected, atol=0.06)
    assert forest.oob_score_ == pytest.approx(score, abs=0.04)


@pytest.mark.parametrize("method", ["auto", "lasso", "mrmr", "f-test", "rfs"])
def test_pairs_gaps_and_useless_covariates_are_adjusted_for(method):
    rng = np.random.default_rng(0)
    patient, is_tumour = np.arange(120) // 2, np.arange(120) % 2
    X = pd.DataFrame(rng.normal(size=(120, 30)) + 4 * rng.normal(size=(60, 30))[patient])
    X[7] += 2.5 * is_tumour
    age = np.where(patient % 5, patient, np.nan)
    X = X.assign(patient=[f"p{each}" for each in patient], age=age, flat=1.0, empty=np.nan)
    selector = by_name(method).set_params(k=1, adjust=["patient", "age", "flat", "empty"])
    assert selector.fit(X, is_tumour).order_.tolist() == [7]


def test_a_selector_adds_its_covariates_to_those_of_the_rows(clinic):
    known, _, X, y, _ = clinic
    frame = pd.DataFrame(X).join(known)
    table = as_table(frame.iloc[:, :5], y)
    table = table.with_rows(covariates=as_covariates(as_table(known[["site"]])))
    expected = fs.Univariate(1, criterion="f", adjust=["age", "site"]).fit(frame, y).scores_
    found = fs.Univariate(1, criterion="f", adjust="age").fit(table).scores_
    assert_allclose(found[:4], expected[:4])
