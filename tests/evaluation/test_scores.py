import numpy as np
import pytest
import sklearn.metrics
from hypothesis import given
from hypothesis import strategies as st

from featsift.evaluation.curve import Curve, coarse_sizes
from featsift.evaluation.metrics import as_metric
from featsift.models.nearest import nearest_rows
from featsift.table.convert import as_table


@given(st.integers(0, 10**6), st.integers(1, 40), st.integers(1, 9))
def test_incremental_neighbours_are_those_of_brute_force(seed, n_train, n_test):
    rng = np.random.default_rng(seed)
    train, test = (rng.integers(3, size=(6, n)) * 1.0 for n in (n_train, n_test))
    variables, sizes = rng.permutation(6), np.array([1, 2, 4, 6])
    for size, found in zip(sizes, nearest_rows(train, test, variables, sizes), strict=True):
        gaps = test[variables[:size], :, None] - train[variables[:size], None, :]
        np.testing.assert_array_equal(found, np.square(gaps).sum(axis=0).argmin(axis=1))


def test_the_standard_error_is_of_the_paired_differences():
    fold_luck = np.array([0.0, 0.2, -0.2, 0.1, -0.1])
    wobble = np.array([0.02, -0.02, 0.02, -0.02, 0.0])
    scores = np.array([fold_luck + 0.65, fold_luck + 0.695 + wobble, fold_luck + 0.7])
    curve = Curve(np.array([1, 2, 3]), scores)
    assert (curve.choose("1se"), curve.choose("best")) == (1, 2)


def test_coarse_sizes_span_the_range():
    assert coarse_sizes(3, 20).tolist() == [*range(3, 13), 14, 17, 20]


@pytest.mark.parametrize("name", ["accuracy", "balanced_accuracy"])
def test_plain_accuracies_match_scikit_learn_where_a_class_is_absent(name):
    rng = np.random.default_rng(0)
    whole = as_table(np.zeros((90, 1)), np.arange(90) % 4, "classification").y
    truth, guesses = whole.take(np.flatnonzero(whole.values != 2)), rng.choice([0, 1, 3], 68)
    expected = getattr(sklearn.metrics, f"{name}_score")(truth.values, guesses)
    assert as_metric(name, truth).formula.plain(truth, guesses) == pytest.approx(expected)
