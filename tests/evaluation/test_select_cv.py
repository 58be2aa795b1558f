import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import make_classification, make_regression
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GroupKFold, KFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import featsift as fs

CLASSES = make_classification(120, 12, n_informative=4, random_state=0)
AMOUNTS = make_regression(120, 12, n_informative=4, noise=5, random_state=0)


@pytest.mark.parametrize(
    ("data", "selector", "model", "scoring"),
    [
        (CLASSES, fs.MRMR(), KNeighborsClassifier(1), "accuracy"),
        (CLASSES, fs.MRMR(), LogisticRegression(), "roc_auc"),
        (CLASSES, fs.TraceRatio(standardize=False), LogisticRegression(), "neg_log_loss"),
        (AMOUNTS, fs.Univariate(criterion="f"), Ridge(), "r2"),
    ],
)
def test_the_curve_is_that_of_a_pipeline_refitted_per_fold(data, selector, model, scoring):
    groups, cv = np.arange(120) // 4, GroupKFold(3)
    fitted = fs.SelectCV(selector, model, cv, scoring, max_k=6, rule="best").fit(*data, groups)
    expected = [
        cross_val_score(
            make_pipeline(selector.set_params(k=k), model),
            *data,
            groups=groups,
            cv=cv,
            scoring=scoring,
        ).mean()
        for k in range(1, 7)
    ]
    assert fitted.cv_results_["k"].tolist() == [1, 2, 3, 4, 5, 6]
    assert_allclose(fitted.cv_results_["mean_test_score"], expected, atol=1e-6)
    assert fitted.k_ == np.argmax(expected) + 1 == fitted.transform(data[0]).shape[1]


def test_a_grid_reaches_the_selector_and_the_estimator():
    grid = {"criterion": ["fcd", "mid"], "estimator__alpha": [1e6, 1.0]}
    fitted = fs.SelectCV("mrmr", Ridge(), KFold(3), max_k=5, param_grid=grid).fit(*AMOUNTS)
    assert fitted.best_params_["estimator__alpha"] == 1.0
    assert fitted.selector_.criterion == fitted.best_params_["criterion"]
    assert len(pd.DataFrame(fitted.cv_results_)) == 20


def test_kept_columns_set_the_least_k():
    fitted = fs.SelectCV(fs.MRMR(keep=[7, 9]), max_k="all").fit(*CLASSES)
    assert fitted.cv_results_["k"].tolist() == list(range(2, 13))
    assert fitted.summary()["feature"][:2].tolist() == ["x7", "x9"]
    assert fitted.plot().axes[0].lines[0].get_xdata()[0] == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rule": "worst"}, "rule"),
        ({"max_k": 0}, "max_k"),
        ({"cv": 1}, "cv"),
        ({"scoring": "acuracy"}, "'accuracy'"),
        ({"scoring": "r2"}, "does not suit"),
        ({"estimator": Ridge()}, "does not suit"),
        ({"param_grid": {"k": [1]}}, "cannot set k"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        fs.SelectCV("mrmr", **options).fit(*CLASSES)


@parametrize_with_checks([fs.SelectCV(fs.MRMR(), "1nn", cv=2, max_k=2)])
def test_it_is_a_scikit_learn_estimator(estimator, check):
    check(estimator)
