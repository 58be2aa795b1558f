"""The two solvers against SciPy's LSQR, and the implicit centring against a dense table."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.sparse.linalg import lsqr as scipy_lsqr

from featsift.methods.robust.cholesky import cholesky
from featsift.methods.robust.lsqr import MOST_STEPS, lsqr
from featsift.methods.robust.objective import DesignMatrix
from featsift.methods.robust.preconditioning import LsqrSeries
from featsift.methods.robust.products import System, gram_diagonal


def design_of(source, offsets):
    return DesignMatrix.plain(source, offsets)


def by_lsqr(system, sides, tolerance):
    return lsqr(system, sides, tolerance, MOST_STEPS)[0]


def weighted_system(rng, wide, stored, short=17, long=40):
    """A system, and the matrix N of its equations N x = b."""
    values = rng.normal(size=(long, short) if wide else (short, long))
    values[abs(values) < 1] = 0
    offsets = values.mean(axis=1)
    centred = values - offsets[:, None]
    design = design_of(sparse.csr_array(values) if stored == "sparse" else centred, offsets)
    outer, inner, diagonal = (10 ** rng.uniform(-1, 1, size) for size in (short, long, short))
    F = centred.T if wide else centred
    T = outer[:, None] * np.hstack([F * inner, np.diag(diagonal)])
    return System(design.packed, wide, outer, inner, diagonal), T if wide else T.T


def by_scipy(N, sides):
    return [scipy_lsqr(N, side, atol=1e-14, btol=1e-14, iter_lim=10_000)[0] for side in sides]


@pytest.mark.parametrize("n_sides", [1, 3, 20])
@pytest.mark.parametrize("wide", [True, False])
@pytest.mark.parametrize(
    ("solve", "stored"), [(by_lsqr, "dense"), (by_lsqr, "sparse"), (cholesky, "dense")]
)
def test_solvers_match_scipy(solve, stored, wide, n_sides):
    rng = np.random.default_rng(n_sides)
    system, N = weighted_system(rng, wide, stored)
    sides = rng.normal(size=(n_sides, len(N)))
    assert_allclose(solve(system, sides, 1e-12), by_scipy(N, sides), atol=1e-8)


@pytest.mark.parametrize("wide", [True, False])
def test_dependent_and_zero_sides_do_not_break_the_block(wide):
    rng = np.random.default_rng(0)
    system, N = weighted_system(rng, wide, "dense")
    first, second = rng.normal(size=(2, len(N)))
    sides = np.array([first, 0 * first, second, first - 2 * second, first])
    assert_allclose(by_lsqr(system, sides, 1e-12), by_scipy(N, sides), atol=1e-8)


def test_a_loose_tolerance_is_met_without_solving_exactly():
    rng = np.random.default_rng(0)
    system, N = weighted_system(rng, True, "dense")
    sides = rng.normal(size=(1, len(N)))
    assert 1e-6 < np.linalg.norm(by_lsqr(system, sides, 1.0) @ N.T - sides) <= 1.0


@pytest.mark.parametrize("stored", ["dense", "sparse"])
@pytest.mark.parametrize("wide", [True, False])
def test_a_series_reuses_its_preconditioner_and_stays_exact(wide, stored):
    rng = np.random.default_rng(0)
    system, N = weighted_system(rng, wide, stored, short=140, long=150)
    sides, solve = rng.normal(size=(3, len(N))), LsqrSeries()
    assert_allclose(solve(system, sides, 1e-11), sides @ np.linalg.pinv(N).T, atol=1e-7)
    first = solve.preconditioner
    assert first is not None

    outer, inner = rng.uniform(0.5, 2, 140), rng.uniform(0.999, 1.001, 150)
    T = outer[:, None] * (N if wide else N.T) * np.append(inner, np.ones(140))
    later = system._replace(outer=system.outer * outer, inner=system.inner * inner)
    expected = sides @ np.linalg.pinv(T if wide else T.T).T
    assert_allclose(solve(later, sides, 1e-11), expected, atol=1e-7)
    assert solve.preconditioner is first


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_gram_diagonals(store):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(5, 9)).clip(0)
    matrix, q, r = design_of(store(values), np.zeros(5)).packed, rng.random(5), rng.random(9)
    assert_allclose(gram_diagonal(matrix, q, True), q @ values**2)
    assert_allclose(gram_diagonal(matrix, r, False), values**2 @ r)
