"""`ForestImportance` against published orders, scikit-learn's forest, and traps for forests."""

import _thread
import queue
import signal
import threading
import time
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits, make_friedman1
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from featsift import ForestImportance
from featsift.models.trees import forest
from featsift.models.trees.forest import IMPORTANCES
from tests.forest.twin import engine_tree, leaves


@pytest.fixture(params=["classification", "regression"])
def with_peer(request):
    """X, y, the task, and scikit-learn's forest with our default settings."""
    options = {"n_estimators": 100, "oob_score": True, "random_state": 0}
    if request.param == "classification":
        X, y = load_digits(return_X_y=True)
        return X, y, request.param, RandomForestClassifier(**options).fit(X, y)
    X, y = make_friedman1(600, 12, noise=1, random_state=0)
    return X, y, request.param, RandomForestRegressor(max_features=1 / 3, **options).fit(X, y)


def test_score_gini_and_tree_size_match_scikit_learn(with_peer):
    X, y, task, peer = with_peer
    ours = ForestImportance(importance="gini", n_estimators=100).fit(X, y)
    assert ours.oob_score_ == pytest.approx(peer.oob_score_, abs=0.02)
    assert_allclose(ours.scores_, peer.feature_importances_, atol=0.025)
    assert np.corrcoef(ours.scores_, peer.feature_importances_)[0, 1] > 0.97
    assert ours.scores_.sum() == pytest.approx(1)

    X = X[:, np.ptp(X, axis=0) > 0]
    trees = [engine_tree(X, y, task, seed=seed, max_features="auto") for seed in range(20)]
    n_leaves = np.mean([len(leaves(tree)) for tree in trees])
    assert n_leaves == pytest.approx(np.mean([t.get_n_leaves() for t in peer]), rel=0.06)


def test_permutation_importance_matches_one_made_from_scikit_learns_trees(with_peer):
    X, y, task, peer = with_peer
    rng, rises = np.random.default_rng(0), []
    for tree, drawn in zip(peer, peer.estimators_samples_, strict=True):
        out = np.setdiff1d(np.arange(len(X)), drawn)
        copies = np.tile(X[out].astype(np.float32), (X.shape[1] + 1, 1, 1))
        for column in range(X.shape[1]):
            rng.shuffle(copies[column, :, column])
        misses = tree.predict(np.vstack(copies)).reshape(-1, len(out)) - y[out]
        errors = np.mean(misses**2 / y.var() if task == "regression" else misses != 0, axis=1)
        rises.append(errors[:-1] - errors[-1])
    ours = ForestImportance("all", n_estimators=100, balanced=False).fit(X, y)
    spread = np.std(rises, axis=0, ddof=1) / np.sqrt(len(rises))
    assert (abs(ours.scores_ - np.mean(rises, axis=0)) < 6 * spread + 1e-3).all()
    assert ours.summary()["standard_error"].sum() == pytest.approx(spread.sum(), rel=0.15)


def test_the_boston_order(data_folder):
    X = pd.read_csv(data_folder / "boston.csv")
    y = X.pop("MEDV")
    summary = ForestImportance("all", importance="gini", max_features=1.0).fit(X, y).summary()
    order = summary["feature"].tolist()
    assert set(order[:2]) == {"RM", "LSTAT"}
    assert summary["score"][:2].sum() == pytest.approx(0.8, abs=0.02)
    assert order[2:4] == ["DIS", "CRIM"]
    assert set(order[-2:]) == {"ZN", "CHAS"}


@pytest.mark.parametrize(
    ("name", "accuracy", "slack"),
    [("madelon", 0.73, 0.02), ("COIL20", 0.999, 0.003), ("ALLAML", 0.97, 0.02)],
)
def test_out_of_bag_accuracy_is_rangers(public_data, name, accuracy, slack):
    selector = ForestImportance().fit(*public_data(name))
    assert selector.oob_score_ == pytest.approx(accuracy, abs=slack)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("importance", ["oob_permutation", "corrected_gini"])
def test_many_valued_noise_does_not_outrank_a_weak_binary_signal(importance, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "id": rng.permutation(2000),
            "zip": rng.integers(800, size=2000).astype(str),
            "noise": rng.normal(size=2000),
            "weak": rng.integers(2, size=2000),
        }
    )
    y = rng.random(2000) < 0.38 + 0.24 * X["weak"]
    assert ForestImportance(1, importance=importance, n_estimators=100).fit(X, y).order_ == [3]


@pytest.mark.parametrize("n_classes", [0, 2, 12])
def test_text_with_many_levels_is_found_when_it_matters(n_classes):
    rng = np.random.default_rng(0)
    level = rng.integers(60, size=1200)
    y = rng.normal(size=60)[level] + rng.normal(size=1200)
    X = pd.DataFrame(rng.normal(size=(1200, 8))).add_prefix("c")
    X = X.assign(decoy=rng.permutation(level).astype(str), town=level.astype(str))
    y = pd.qcut(y, n_classes, labels=False) if n_classes else y
    assert ForestImportance(1, n_estimators=50).fit(X, y).order_ == [9]


def test_a_rare_class_is_not_ignored():
    rng = np.random.default_rng(0)
    y = np.where(np.arange(1000) < 50, 2, np.arange(1000) % 2)
    X = rng.normal(size=(1000, 20))
    X[:, 3] += 0.8 * (y == 1)
    X[:, 7] += 2.0 * (y == 2)
    assert ForestImportance(1, n_estimators=200).fit(X, y).order_ == [7]
    assert ForestImportance(1, n_estimators=200, balanced=False).fit(X, y).order_ == [3]


def test_a_weak_signal_of_a_five_percent_class_is_found():
    rng = np.random.default_rng(0)
    y = np.arange(2000) < 100
    X = rng.normal(size=(2000, 30))
    X[:, [4, 9]] += 0.8 * y[:, None]
    assert set(ForestImportance(2, n_estimators=200).fit(X, y).order_) == {4, 9}


def test_an_interaction_with_no_main_effect_is_found():
    X = np.random.default_rng(0).normal(size=(600, 12))
    assert set(ForestImportance(2).fit(X, X[:, 3] * X[:, 8] > 0).order_) == {3, 8}


@pytest.mark.parametrize("importance", IMPORTANCES)
def test_the_standard_error_is_the_spread_across_seeds(importance):
    X, y = make_friedman1(150, 6, random_state=0)
    selector = ForestImportance(1, importance=importance, n_estimators=40)
    scores = [selector.set_params(random_state=seed).fit(X, y).scores_ for seed in range(30)]
    stated = selector.summary(all_columns=True)["standard_error"]
    assert stated.sum() == pytest.approx(np.std(scores, axis=0).sum(), rel=0.3)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_the_targets_unit_changes_nothing(scale):
    X, y = make_friedman1(100, 6, random_state=0)
    selector = ForestImportance(5, n_estimators=100)
    expected = selector.fit(X, y).order_
    assert_array_equal(selector.fit(X, y * scale).order_, expected)


def test_one_wild_target_does_not_hide_the_signal():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 10))
    y = np.append(1e6, X[1:, 4] + 0.3 * rng.normal(size=299))
    tamed, textbook = (ForestImportance(1, clip=clip).fit(X, y) for clip in (True, False))
    assert tamed.order_ == [4]
    assert tamed.oob_score_ > 0.7 > textbook.oob_score_


def test_max_samples_takes_a_count_or_a_share():
    X, y = make_friedman1(200, 6, random_state=0)
    count, share, whole = (
        ForestImportance(3, n_estimators=50, max_samples=amount).fit(X, y)
        for amount in (10, 0.05, None)
    )
    assert_array_equal(count.scores_, share.scores_)
    assert count.oob_score_ < whole.oob_score_ - 0.2


def test_memory_does_not_grow_with_the_trees():
    X, y = make_friedman1(500, 6, random_state=0)

    def peak(n_trees):
        tracemalloc.start()
        ForestImportance(3, n_estimators=n_trees, n_jobs=1).fit(X, y)
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    peak(1)  # Loads the kernels.
    assert peak(1000) < 1.1 * peak(10)


@pytest.fixture
def press_ctrl_c():
    """Call it from any thread."""
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield _thread.interrupt_main
    signal.signal(signal.SIGINT, handler)


def test_ctrl_c_leaves_the_remaining_trees_ungrown(monkeypatch, press_ctrl_c):
    X, y = make_friedman1(5000, 6, random_state=0)
    grown, grow_trees = [], forest.grow_trees

    def interrupt_and_grow(plan, seeds, *rest):
        grown.extend(seeds)
        if threading.current_thread() is threading.main_thread():
            press_ctrl_c()
        grow_trees(plan, seeds, *rest)

    monkeypatch.setattr(forest, "grow_trees", interrupt_and_grow)
    with pytest.raises(KeyboardInterrupt):
        ForestImportance(3, n_estimators=10_000, n_jobs=2).fit(X, y)
    assert len(grown) < 5000


def test_ctrl_c_ends_a_slow_tree_before_it_is_grown(monkeypatch, press_ctrl_c):
    X, y = make_friedman1(150_000, 5, random_state=0)
    root_children, grow_trees = queue.Queue(), forest.grow_trees

    def interrupt_and_grow(plan, seeds, bag, node, batch, tree, *rest):
        press_ctrl_c()
        while not plan.is_cancelled[0]:
            time.sleep(0.01)
        grow_trees(plan, seeds, bag, node, batch, tree, *rest)
        root_children.put(tree.left[0])

    monkeypatch.setattr(forest, "grow_trees", interrupt_and_grow)
    with pytest.raises(KeyboardInterrupt):
        ForestImportance(3, n_jobs=1).fit(X, y)
    assert root_children.get(timeout=60) == 0


def test_slow_trees_give_the_same_answer_at_any_thread_count():
    X = np.random.default_rng(0).normal(size=(150_000, 3))
    one, two = (ForestImportance(1, n_estimators=3, n_jobs=n).fit(X, X[:, 1] > 0) for n in (1, 2))
    assert one.order_ == [1]
    assert_array_equal(one.scores_, two.scores_)


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("importance", "mdi"),
        ("n_estimators", 0),
        ("max_features", 1.5),
        ("max_features", "half"),
        ("max_features", True),
        ("min_samples_leaf", 0.5),
        ("max_samples", 0),
        ("balanced", "yes"),
        ("clip", 1),
        ("random_state", -1),
    ],
)
def test_a_bad_option_is_named(option, value):
    with pytest.raises(ValueError, match=option):
        ForestImportance(1, **{option: value}).fit(np.eye(4), [0, 1, 0, 1])
