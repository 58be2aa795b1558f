import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from featsift.evaluation.curve import Curve, coarse_sizes
from featsift.models.nearest import nearest_rows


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
