"""Single trees against the plain twin."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from featsift.models.trees.codes import code_table
from featsift.models.trees.sorting import sorting_networks
from featsift.models.trees.state import GAP, SORTED_ROWS
from featsift.runtime.lanes import WIDTH
from featsift.table.convert import as_table
from tests.forest.twin import (
    best_split,
    engine_tree,
    impurity,
    leaves,
    plain_leaves,
    predict,
    visit,
)


def mixed_table(seed, n_rows, n_classes, *, n_numbers=3, gaps=0.0, text=False, n_values=12):
    """Classes, or a number if `n_classes` is 0, that depend on the first and last columns."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.integers(n_values, size=(n_rows, n_numbers)) / n_values).add_prefix("c")
    signal = 2 * X["c0"].to_numpy() + rng.normal(size=n_rows) / 2
    if text:
        level = rng.integers(5, size=n_rows)
        X["word"], signal = np.array(list("abcde"))[level], signal + level % 2
    X = X.mask(rng.random(X.shape) < gaps)
    if not n_classes:
        return X, signal, "regression"
    return X, pd.qcut(signal, n_classes, labels=False), "classification"


def assert_every_split_is_best(tree, least_leaf=1):
    gains = np.zeros(tree.X.shape[1])
    for node, rows, right in visit(tree, tree.codes, np.flatnonzero(tree.weights)):
        outputs, weights = tree.outputs[rows], tree.weights[rows]
        is_pure = not np.ptp(outputs, axis=0).any()
        best = is_pure or best_split(tree.X[rows], tree.is_text, outputs, weights, least_leaf)
        if right is None:
            assert is_pure or best is None
            continue
        assert not is_pure
        assert min(weights[right].sum(), weights[~right].sum()) >= least_leaf
        before = impurity(outputs, weights)
        gain = before - sum(impurity(outputs[side], weights[side]) for side in (right, ~right))
        assert gain == pytest.approx(best[0], abs=1e-5 * before)
        gains[tree.nodes.column[node]] += gain
    assert_allclose(tree.totals.importance, gains, atol=1e-9)


@pytest.mark.parametrize("n_classes", [0, 2, 3, 6])
@pytest.mark.parametrize("gaps", [0.0, 0.2])
@pytest.mark.parametrize(
    "shape",
    [
        {"n_rows": 120},
        {"n_rows": 40, "n_numbers": 2 * WIDTH + 3, "n_values": 4},
        {"n_rows": 240, "n_numbers": 2, "n_values": 250},
    ],
    ids=["few values", "three batches", "many values"],
)
def test_every_split_is_the_best_there_is(n_classes, gaps, shape):
    assert_every_split_is_best(
        engine_tree(*mixed_table(1, n_classes=n_classes, gaps=gaps, **shape))
    )


@pytest.mark.parametrize("n_classes", [0, 2])
@pytest.mark.parametrize("gaps", [0.0, 0.2])
def test_text_is_split_into_the_best_two_sets(n_classes, gaps):
    assert_every_split_is_best(engine_tree(*mixed_table(2, 150, n_classes, gaps=gaps, text=True)))


@pytest.mark.parametrize("n_rows", [60, 3000])
@pytest.mark.parametrize("n_classes", [0, 2])
def test_many_levels_are_cut_in_the_order_of_their_means(n_rows, n_classes):
    rng = np.random.default_rng(0)
    level = rng.integers(n_rows // 15, size=n_rows) + np.arange(n_rows) % 20
    y = 3 * rng.normal(size=300)[level] + rng.normal(size=n_rows)
    X = pd.DataFrame({"word": np.where(level == 10, None, level.astype(str))})
    tree = engine_tree(X, y > 0 if n_classes else y, "auto")
    _, rows, right = next(visit(tree, tree.codes, np.flatnonzero(tree.weights)))
    outputs, weights, codes = tree.outputs[rows], tree.weights[rows], tree.codes[rows, 0]
    means = np.bincount(codes, weights * outputs[:, -1])[codes] / np.bincount(codes, weights)[codes]
    best, _ = best_split(means[:, None], [False], outputs, weights, 1)
    after = sum(impurity(outputs[side], weights[side]) for side in (right, ~right))
    assert impurity(outputs, weights) - after == pytest.approx(best, rel=1e-5)


@pytest.mark.parametrize("n_classes", [0, 2, 5])
def test_leaves_keep_their_least_size(n_classes):
    tree = engine_tree(*mixed_table(3, 200, n_classes, gaps=0.1), least_leaf=7)
    assert_every_split_is_best(tree, 7)


@pytest.mark.parametrize("seed", range(5))
def test_a_tree_without_ties_equals_the_twin(seed):
    tree = engine_tree(*mixed_table(seed, 40, 0, gaps=0.1, text=True, n_values=1000), seed=seed)
    rows = np.flatnonzero(tree.weights)
    assert leaves(tree) == plain_leaves(tree.X, tree.is_text, tree.outputs, tree.weights, rows)


@pytest.mark.parametrize("n_rows", [30, 600])
def test_text_that_names_one_of_many_classes_gives_pure_leaves(n_rows):
    level = np.random.default_rng(0).permutation(n_rows) % 10
    tree = engine_tree(pd.DataFrame({"word": level.astype(str)}), level % 5, "classification")
    in_bag = tree.weights > 0
    assert_array_equal(predict(tree, tree.codes)[in_bag], tree.outputs[in_bag])


def test_a_node_draws_on_until_a_column_varies():
    X = np.eye(40)
    tree = engine_tree(X, np.arange(40) % 2, "classification", max_features=1)
    in_bag = tree.weights > 0
    assert_array_equal(predict(tree, tree.codes)[in_bag], tree.outputs[in_bag])


def test_a_threshold_lies_midway_and_new_gaps_go_with_the_most_rows():
    y = np.arange(60) >= 15
    for seed in range(10):
        tree = engine_tree(np.arange(60.0)[:, None], y, "classification", seed=seed)
        seen = np.flatnonzero(tree.weights)
        middle = (seen[seen < 15].max() + seen[seen >= 15].min()) / 2
        assert_array_equal(predict(tree, tree.codes)[:, 1], np.arange(60) > middle)
        assert predict(tree, np.array([[GAP]]))[0, 1] == 1


@pytest.mark.parametrize(
    ("n_classes", "least_leaf", "balanced"),
    [(0, 20, True), (2, 20, True), (3, 120, True), (2, 20, False)],
)
def test_out_of_bag_votes_and_permutations_match_plain_ones(n_classes, least_leaf, balanced):
    X, y, task = mixed_table(4, 6000, n_classes, gaps=0.1, text=True)
    y = np.where(np.arange(6000) % 3, 0, y) if n_classes else y  # Unequal classes.
    tree = engine_tree(
        X, y, task, least_leaf=least_leaf, max_features=2, permutes=True, balanced=balanced
    )
    out = tree.weights == 0
    codes, outputs = tree.codes[out], tree.outputs[out]
    assert_array_equal(tree.totals.n_votes, out)
    assert_allclose(tree.totals.votes[out], predict(tree, codes), atol=1e-12)

    def error(codes):
        answers = predict(tree, codes)
        if not n_classes:
            return np.mean((answers - outputs) ** 2)
        if not balanced:
            return 1 - (answers * outputs).sum(axis=1).mean()
        return 1 - np.mean((answers * outputs).sum(axis=0) / outputs.sum(axis=0))

    rng = np.random.default_rng(0)
    for column, found in enumerate(tree.totals.importance):
        rises = []
        for _ in range(12):
            permuted = codes.copy()
            rng.shuffle(permuted[:, column])
            rises.append(error(permuted) - error(codes))
        assert abs(found - np.mean(rises)) < 4 * np.std(rises)


def test_the_networks_sort():
    network, rng = sorting_networks(), np.random.default_rng(0)
    for size in range(SORTED_ROWS + 1):
        values = rng.random((SORTED_ROWS + 1, 50))
        expected = np.sort(values[:size], axis=0)
        for low, high in network[network[size] : network[size + 1]].view(np.uint8).reshape(-1, 2):
            pair = values[low], values[high]
            values[low], values[high] = np.minimum(*pair), np.maximum(*pair)
        assert_array_equal(values[:size], expected)


@pytest.mark.parametrize("n_values", [1, 2, 3, 128, 129, 255])
def test_codes_are_exact_ranks_while_they_fit(n_values):
    ranks = np.random.default_rng(0).permutation(1001) % (n_values + 1)
    values = np.where(ranks == n_values, np.nan, np.exp(ranks / 9.0) - 5)
    coded = code_table(as_table(values[:, None], np.arange(1001) > 500, "auto"))
    assert_array_equal(coded.codes[0], np.where(ranks == n_values, GAP, ranks))


def test_a_common_value_leaves_the_codes_to_the_others():
    values = np.append(np.zeros(90_000), np.arange(1.0, 10_001))
    codes = code_table(as_table(values[:, None], values > 5, "auto")).codes[0]
    assert (np.diff(codes.astype(int)) >= 0).all()
    assert codes.max() < GAP
    assert np.bincount(codes[90_000:]).max() < 80
    assert codes[90_000] > codes[0]
