"""RFS beside CVXPY, NRFS beside the paper's recipe, and both on the largest tables."""

import time

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, lsqr

import featsift as fs
from benchmarks.harness import THREADS, Contest, Job
from benchmarks.workloads import load

K, GAMMA, ACCURACY = 50, 10.0, 1e-4
OPTIMA = {"colon": 21.2588, "GLIOMA": 30.8922, "COIL20": 550.32}
RECIPE_SECONDS = 20  # It would run for many minutes, so its ratio is a lower bound.


def matrices(X, y):
    B = (y[:, None] == np.unique(y)).astype(float)
    return (X - X.mean(axis=0)) / X.std(axis=0), B - B.mean(axis=0)


def by_cvxpy(X, y):
    import cvxpy as cp

    A, B = matrices(X, y)
    W = cp.Variable((A.shape[1], B.shape[1]))
    cost = cp.sum(cp.norm(A @ W - B, axis=1)) + GAMMA * cp.sum(cp.norm(W, axis=1))
    return cp.Problem(cp.Minimize(cost)).solve()


def by_recipe(X, y, optimum):
    """Plain rounds, with SciPy's LSQR on the stacked system for one class at a time."""
    A, B = matrices(X, y)
    (n, d), deadline = A.shape, time.perf_counter() + RECIPE_SECONDS

    def step(errors, sizes):
        above, below = np.maximum(errors, 1e-12) ** -0.5, np.sqrt(GAMMA / np.maximum(sizes, 1e-12))
        stacked = LinearOperator(
            (n + d, d),
            matvec=lambda w: np.concatenate([above * (A @ w), below * w]),
            rmatvec=lambda u: (above * u[:n]) @ A + below * u[n:],
            dtype=float,
        )
        sides = np.vstack([above[:, None] * B, np.zeros((d, B.shape[1]))])
        return np.column_stack([lsqr(stacked, side, atol=1e-10, btol=1e-10)[0] for side in sides.T])

    errors, sizes, least = np.ones(n), np.ones(d), np.inf
    while least > optimum * (1 + ACCURACY) and time.perf_counter() < deadline:
        W = step(errors, sizes)
        errors, sizes = np.linalg.norm(A @ W - B, axis=1), np.linalg.norm(W, axis=1)
        least = min(least, errors.sum() + GAMMA * sizes.sum())
    return least


def to_the_optimum(selector, peer=None):
    def prepare(workload):
        (X, y), optimum = load(workload), OPTIMA[workload]
        ours = selector(K, gamma=GAMMA, clip=False, n_jobs=THREADS)

        def agree(value, theirs):
            evidence = f"J = {value:.4f}" + ("" if theirs is None else f", the peer's {theirs:.4f}")
            if peer is by_recipe and theirs > optimum * (1 + ACCURACY):
                evidence += f" when stopped after {RECIPE_SECONDS} s"
            return abs(value / optimum - 1) <= ACCURACY, evidence

        if peer is by_cvxpy:
            by_cvxpy(X[::5, :5], y[::5])  # Loads its solvers.
        arguments = (X, y, optimum) if peer is by_recipe else (X, y)
        return Contest(
            lambda: ours.fit(X, y).objective_[-1], peer and (lambda: peer(*arguments)), agree
        )

    return prepare


def large_sparse(_workload):
    """0.1% of the cells are filled, and 20 fuller columns set the class."""
    rng = np.random.default_rng(0)
    noise = sparse.random_array((20_000, 199_980), density=1e-3, format="csc", rng=rng)
    planted = sparse.random_array((20_000, 20), density=0.05, format="csc", rng=rng)
    X = sparse.hstack([planted, noise], format="csr")
    y = planted @ np.resize([1.0, -1.0], 20) + 0.1 * rng.normal(size=20_000) > 0

    def found(fit, _theirs):
        n_found = int((fit.order_ < 20).sum())
        return fit.converged_ and n_found == 20, f"{n_found} of 20 planted columns"

    return Contest(lambda: fs.NRFS(20, n_jobs=THREADS).fit(X, y), None, found)


JOBS = [
    Job("RFS", "CVXPY", ("colon", "GLIOMA"), to_the_optimum(fs.RFS, by_cvxpy), (100, 30)),
    Job("NRFS", "SciPy's lsqr", ("colon",), to_the_optimum(fs.NRFS, by_recipe), (200, 200)),
    Job("RFS, 20 classes", "none", ("COIL20",), to_the_optimum(fs.RFS)),
    Job("NRFS, 20 classes", "none", ("COIL20",), to_the_optimum(fs.NRFS)),
    Job("NRFS, sparse", "none", ("20000x200000",), large_sparse),
]
