import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse

from featsift.table.convert import as_table
from featsift.table.encoder import standardize


def plainly_standardized(column):
    present = np.sort(column[~np.isnan(column)])
    outer = max(1, len(present) // 100)
    low, high = present[outer], present[-1 - outer]
    if high > low:
        column = np.where(column < low - 20 * (high - low), low, column)
        column = np.where(column > high + 20 * (high - low), high, column)
    column = np.nan_to_num(column, nan=np.nanmean(column))
    return (column - column.mean()) / column.std()


@given(
    st.integers(0, 10**6),
    st.sampled_from([12, 99, 450]),
    st.sampled_from([0, 0.6, 0.99]),
    st.sampled_from([np.asarray, np.asfortranarray, sparse.csr_array]),
)
def test_standardize_matches_the_twin(seed, n_rows, zeros, store):
    rng = np.random.default_rng(seed)
    X = rng.standard_t([0.3, 0.5, 1, 2, 30], (n_rows, 5)) * (rng.random((n_rows, 5)) > zeros)
    X[:, 1] = abs(X[:, 1])
    X[0], X[1, ::2] = 1.0, np.nan
    found = standardize(as_table(store(X)), clip=True)
    matrix = found.matrix.toarray() if sparse.issparse(found.matrix) else found.matrix
    expected = [plainly_standardized(column) for column in X.T]
    assert_allclose(matrix - found.offsets[:, None], expected, atol=1e-9)
