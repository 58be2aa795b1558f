"""What the rounds reach: published optima, CVXPY's, and the plain twin's path."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import featsift as fs
from featsift.methods.factory import make_selector
from featsift.methods.robust.objective import Regression, Solution
from featsift.methods.robust.projection import ProjectionStep, Projector
from featsift.methods.robust.reweighting import Settings
from featsift.methods.robust.steps import Weights
from featsift.table.convert import as_table
from tests.robust import twin

OPTIMA = {"colon": 21.2588, "GLIOMA": 30.8922, "ALLAML": 13.8762, "Prostate-GE": 22.8989}
SHAPES = [(20, 60, 2), (24, 40, 4), (25, 50, 0), (60, 12, 3), (50, 8, 0), (30, 30, 2)]
PAPERS_GRID = [{"p": p, "gamma": 10.0**e} for p in (0.25, 0.5, 0.75, 1) for e in range(-6, 7)]
runs_out = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def convex_optimum(A, B, gamma, groups=None):
    cp = pytest.importorskip("cvxpy")
    W = cp.Variable((A.shape[1], B.shape[1]))
    if groups is None:
        penalty = cp.sum(cp.norm(W, axis=1))
    else:
        penalty = sum(weight * cp.norm(W[rows], "fro") for rows, weight in groups)
    value = cp.Problem(cp.Minimize(cp.sum(cp.norm(A @ W - B, axis=1)) + gamma * penalty)).solve()
    return value, W.value


@pytest.mark.parametrize("selector", [fs.RFS, fs.GRFS, fs.NRFS])
@pytest.mark.parametrize("name", OPTIMA)
def test_reference_optima(public_data, name, selector):
    X, y = public_data(name)
    fit = selector(gamma=10, clip=False).fit(X, y)
    reached = twin.objective(*twin.matrices(X.astype(float), y), fit.coef_.T, 1, 10)
    assert fit.converged_
    assert_allclose([reached, fit.objective_[-1]], OPTIMA[name], rtol=1e-4)


def test_reference_optimum_with_twenty_classes(public_data):
    fit = fs.RFS(gamma=10, clip=False).fit(*public_data("COIL20"))
    assert_allclose(fit.objective_[-1], 550.32, rtol=1e-4)


@pytest.mark.parametrize("gamma", [0.05, 1.0, 6.0])
@pytest.mark.parametrize("shape", SHAPES)
def test_cvxpy_agrees(shape, gamma):
    X, y = twin.random_table(*shape)
    A, B = twin.matrices(X, y)
    optimum, W = convex_optimum(A, B, gamma)
    for selector in (fs.RFS, fs.NRFS):
        fit = selector(3, gamma=gamma).fit(X, y)
        assert_allclose(twin.objective(A, B, fit.coef_.T, 1, gamma), optimum, rtol=1e-4)
        assert_allclose(fit.scores_, twin.lengths(W), atol=0.03 * abs(W).max())


@pytest.mark.parametrize("selector", [fs.RFS, fs.NRFS])
def test_the_levels_of_a_text_column_share_one_norm(selector):
    X, y = twin.random_table(60, 5, 3)
    level = np.digitize(X[:, 0], [-1, 0, 1])
    frame = pd.DataFrame(X[:, 1:]).add_prefix("c").assign(word=np.array(list("abcd"))[level])
    A, B = twin.matrices(X[:, 1:], y)
    indicators = level[:, None] == np.arange(4)
    shares = indicators.mean(axis=0)
    A = np.hstack([A, (indicators - shares) / np.sqrt(shares)])
    groups = [(slice(j, j + 1), 1) for j in range(4)] + [(slice(4, 8), np.sqrt(3))]
    optimum, W = convex_optimum(A, B, 3, groups)
    fit = selector(2, gamma=3).fit(frame, y)
    assert_allclose(fit.objective_[-1], optimum, rtol=1e-4)
    assert_allclose(fit.scores_[4], np.linalg.norm(W[4:]), rtol=0.02)


@pytest.mark.parametrize("selector", [fs.RFS, fs.NRFS])
@pytest.mark.parametrize("shape", [(12, 20, 3), (30, 4, 2)])
def test_duplicate_rows_and_columns_reach_the_optimum(selector, shape):
    X, y = twin.random_table(*shape)
    X, y = np.tile(X, (2, 2)), np.tile(y, 2)
    for gamma in (1e-3, 2.0):
        fit = selector(2, gamma=gamma).fit(X, y)
        assert fit.converged_
        assert_allclose(fit.objective_[-1], convex_optimum(*twin.matrices(X, y), gamma)[0], 1e-4)


@runs_out
@pytest.mark.parametrize("selector", [fs.GRFS, fs.NRFS])
@pytest.mark.parametrize("p", [0.5, 1.0])
@pytest.mark.parametrize("shape", SHAPES)
def test_plain_rounds_are_the_papers(shape, p, selector):
    X, y = twin.random_table(*shape)
    A, B = twin.matrices(X, y)
    path = list(twin.direct_rounds(A, B, p, 2.0, 4))
    fit = selector(3, p=p, gamma=2.0, accelerate=False, max_iter=4).fit(X, y)
    assert_allclose(fit.objective_, [twin.objective(A, B, W, p, 2.0) for W in path], rtol=1e-5)
    assert_allclose(fit.coef_.T, path[-1], atol=1e-6)


@pytest.mark.parametrize("shape", SHAPES)
def test_below_one_every_route_ends_at_the_same_local_minimum(shape):
    X, y = twin.random_table(*shape)
    plain = fs.GRFS(3, p=0.5, accelerate=False).fit(X, y)
    for selector in (fs.GRFS, fs.NRFS):
        fit = selector(3, p=0.5).fit(X, y)
        assert fit.converged_
        assert_allclose(fit.coef_, plain.coef_, atol=1e-3)


@pytest.mark.parametrize("selector", [fs.GRFS, fs.NRFS])
def test_text_kept_columns_and_repeated_rows_leave_that_minimum_where_it_is(selector):
    X, y = twin.random_table(40, 20, 3)
    frame = pd.DataFrame(X).add_prefix("x")
    for j in (0, 7):
        frame[f"x{j}"] = pd.qcut(X[:, j], 4, labels=list("abcd"))
    frame, y = pd.concat([frame, frame[:15]]), np.append(y, y[:15])
    options = {"k": 3, "p": 0.5, "gamma": 2.0, "keep": ["x9"]}
    plain = fs.GRFS(accelerate=False, **options).fit(frame, y)
    assert_allclose(selector(**options).fit(frame, y).coef_, plain.coef_, atol=1e-3)


def similar_columns(*shape):
    X, y = twin.random_table(*shape)
    return X.cumsum(axis=1).cumsum(axis=1), y


@runs_out
@pytest.mark.parametrize("selector", [fs.GRFS, fs.NRFS])
@pytest.mark.parametrize(("p", "gamma"), [(0.25, 1e-6), (0.5, 1e-3), (0.75, 0.1)])
@pytest.mark.parametrize("n_columns", [60, 140, 190])
def test_rows_that_are_fitted_exactly_do_not_bend_the_path(n_columns, p, gamma, selector):
    X, y = (similar_columns if n_columns < 150 else twin.random_table)(150, n_columns, 5)
    A, B = twin.matrices(X, y)
    fit = selector(p=p, gamma=gamma, max_iter=25, clip=False).fit(X, y)
    W = twin.stable_rounds(A, B, p, gamma, fit.n_iter_)
    assert (twin.lengths(A @ W - B) < 1e-8).any()
    assert_allclose(fit.coef_.T, W, atol=1e-4 * abs(W).max())


@pytest.mark.parametrize("selector", [fs.GRFS, fs.NRFS])
def test_a_tiny_gamma_converges_on_a_nearly_square_table(selector):
    assert selector(gamma=1e-6).fit(*similar_columns(150, 140, 5)).converged_


@pytest.mark.parametrize("p", [0.25, 0.5, 0.75])
def test_lsqr_ends_where_the_direct_step_does_once_every_row_is_fitted(public_data, p):
    direct, lsqr = (each(p=p, gamma=1).fit(*public_data("GLIOMA")) for each in (fs.GRFS, fs.NRFS))
    assert_allclose(lsqr.coef_, direct.coef_, atol=1e-5)


@runs_out
def test_six_plain_rounds_after_the_ridge_start_are_far_from_the_optimum(public_data):
    fit = fs.NRFS(gamma=10, clip=False, accelerate=False, max_iter=7).fit(*public_data("colon"))
    assert 1.11 < fit.objective_[-1] / OPTIMA["colon"] < 1.17


@pytest.mark.parametrize("p", [0.5, 1.0])
@pytest.mark.parametrize("shape", [(15, 30, 0), (30, 6, 0)])
def test_the_projection_step_is_the_papers(shape, p):
    X, y = twin.random_table(*shape)
    X[:, 4] = X[:, 3]
    A, B = twin.matrices(X, y)
    W = next(twin.direct_rounds(A, B, p, 2.0, 1)) + 0.01 * np.arange(shape[1])[:, None]
    q, r = twin.lengths(W) ** (2 - p), twin.lengths(A @ W - B) ** (2 - p)
    problem = Regression.of(as_table(X, y, "auto"), np.empty(0, np.int64), clip=False)
    settings = Settings(p, 2.0, tol=1e-4, max_iter=1, accelerate=False, dense=True)
    step = ProjectionStep(Projector(problem), problem.targets, settings)
    last = Solution(problem.design, W.T, (B - A @ W).T, B.T, np.nan)
    stepped = step(Weights(problem.design, q, r, 0.0), last)
    assert_allclose(stepped.coef.T, twin.projection_step(A, B, W, q, r, p, 2.0), atol=1e-9)


@runs_out
@pytest.mark.parametrize(("accelerate", "excess"), [(True, 0.005), (False, 0.05)])
def test_the_projection_step_gets_close(public_data, accelerate, excess):
    selector = fs.GRFS(gamma=10, solver="projection", clip=False, accelerate=accelerate)
    assert 0 < selector.fit(*public_data("colon")).objective_[-1] / OPTIMA["colon"] - 1 < excess


@runs_out
@pytest.mark.parametrize("name", ["grfs", "grfs-projection", "nrfs"])
@pytest.mark.parametrize("kind", ["wide", "tall", "duplicates"])
def test_the_objective_falls_over_the_papers_grid(kind, name):
    X, y = twin.random_table(*((40, 8, 2) if kind == "tall" else (14, 40, 3)))
    if kind == "duplicates":
        X, y = np.tile(X, (2, 2)), np.tile(y, 2)
    A, B = twin.matrices(X, y)
    selector = make_selector(name, k=5, max_iter=60 if "projection" in name else None)
    for fit in selector.fit_each(as_table(X, y, "auto"), PAPERS_GRID):
        assert np.isfinite(np.concatenate([fit.objective_, fit.scores_, *fit.coef_])).all()
        assert (np.diff(fit.objective_) <= 0).all()
        assert fit.converged_ or "projection" in name
        reached = twin.objective(A, B, fit.coef_.T, fit.p, fit.gamma)
        assert_allclose(fit.objective_[-1], reached, rtol=1e-5)
