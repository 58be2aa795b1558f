import inspect
import pickle
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.utils.estimator_checks import estimator_checks_generator

from benchmarks.workloads import generate
from featsift.methods.names import METHODS
from tests.contract.selectors import RANDOMISED


def test_k_comes_first_and_the_rest_by_keyword(make):
    first, *rest = inspect.signature(type(make())).parameters.values()
    assert first.name == "k"
    assert all(parameter.kind is parameter.KEYWORD_ONLY for parameter in rest)


def test_finds_planted_columns(make, planted):
    selector = make(k=3).fit(*planted)
    assert 2 in selector.order_
    assert len({0, 2, 5} & set(selector.order_)) >= 2
    assert selector.scores_.shape == (8,)
    assert selector.scores_[2] > selector.scores_[[1, 3, 4, 6, 7]].max()
    assert selector.summary()["feature"].tolist() == [f"x{j}" for j in selector.order_]
    assert sorted(selector.summary(all_columns=True)["feature"]) == [f"x{j}" for j in range(8)]


@pytest.mark.usefixtures("supervised")
def test_regression(make):
    X = np.random.default_rng(1).normal(size=(200, 8))
    y = 3 * X[:, 6] + X[:, 1]
    assert make(k=2).fit(X, y).order_[0] == 6


def test_all_is_a_permutation(make, planted):
    assert sorted(make(k="all").fit(*planted).order_) == list(range(8))


def test_kept_columns_come_first_and_count(make, planted):
    X, y = planted
    frame = pd.DataFrame(X, columns=list("abcdefgh")).assign(flat=1.0)
    selector = make(k=4, keep=["h", "flat"]).fit(frame, y)
    assert selector.order_[:2].tolist() == [7, 8]
    assert len(set(selector.order_)) == 4
    assert 2 in selector.order_
    assert make(k=1, keep=[3]).fit(X, y).order_.tolist() == [3]


def test_transform_keeps_values_types_and_order(make, planted, frame_type):
    X, y = planted
    frame = frame_type(
        {
            "count": np.arange(160, dtype=np.int16) % 7,
            "word": np.array(["p", "q", "r", "s"])[np.arange(160) % 4].tolist(),
            "signal": X[:, 2].astype(np.float32),
            "flag": X[:, 1] > 0,
        }
    )
    selector = make(k=3, keep=["flag", "word"]).fit(frame, y)
    names = selector.get_feature_names_out().tolist()
    assert names == [name for name in frame.columns if name in names]
    assert selector.transform(frame).equals(frame[names])
    assert list(selector.transform(frame).dtypes) == list(frame[names].dtypes)
    with pytest.raises(ValueError, match="same order"):
        selector.transform(frame[list(frame.columns)[::-1]])


def test_transform_keeps_sparse_sparse(make, planted):
    X, y = planted
    selector = make(k=2).fit(X, y)
    assert_array_equal(selector.transform(sparse.csr_array(X)).toarray(), selector.transform(X))


def test_same_answer_at_any_thread_count_and_after_pickling(make):
    X, y = generate(300, 500)
    one, three = (make(k=8, n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 3))
    assert_array_equal(one.order_, three.order_)
    assert_array_equal(one.scores_, three.scores_)
    assert_array_equal(pickle.loads(pickle.dumps(one)).transform(X), three.transform(X))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 0}, "k must"),
        ({"k": 2.5}, "k must"),
        ({"k": "some"}, "k must"),
        ({"task": "ranking"}, "task must"),
        ({"n_jobs": 0}, "n_jobs must"),
        ({"k": 3, "keep": ["signl"]}, "keep names 'signl'.*Did you mean 'signal'"),
        ({"k": 1, "keep": ["signal", "noise"]}, "more than k=1"),
    ],
)
def test_bad_options_are_named(make, planted, options, message):
    X, y = planted
    with pytest.raises(ValueError, match=message):
        make(**options).fit(pl.DataFrame({"signal": X[:, 2], "noise": X[:, 1]}), y)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_scikit_learn_checks(name, make):
    if METHODS[name][1]:
        pytest.skip("another name covers this class")
    passed = 0
    for estimator, check in estimator_checks_generator(make(k=2)):
        title = (check.func if isinstance(check, partial) else check).__name__
        # As for scikit-learn's own forests, weights equal copies only on average.
        if not ("array_api" in title or (name in RANDOMISED and "weight_equivalence" in title)):
            check(estimator)
            passed += 1
    assert passed > 30
