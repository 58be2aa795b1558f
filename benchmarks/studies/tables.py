"""Generated tables on which selectors go wrong in different ways."""

import numpy as np

from benchmarks.workloads import generate


def redundant(rng):
    """Twelve factors of falling strength; the strongest have the most noisy copies."""
    factors = rng.normal(size=(300, 12))
    y = (factors @ 0.88 ** np.arange(12) + 0.3 * rng.logistic(size=300) > 0).astype(int)
    copies = np.repeat(factors, [30, 25, 20, 15, 10, 5, 3, 3, 2, 2, 1, 1], axis=1)
    return _padded(copies + 0.35 * rng.normal(size=copies.shape), 500, rng), y


def interactions(rng):
    """Two products, a square and two plain terms."""
    x = rng.normal(size=(1000, 7))
    score = 1.5 * x[:, 0] * x[:, 1] + x[:, 2] * x[:, 3] + 0.6 * x[:, 4] ** 2 + 0.7 * x[:, 5:].sum(1)
    copies = np.repeat(x, 3, axis=1) + 0.4 * rng.normal(size=(1000, 21))
    return _padded(copies, 200, rng), (score > np.median(score)).astype(int)


def rare(rng):
    """Two common classes with many markers, and three rare ones with few."""
    y = rng.choice(5, 600, p=[0.5, 0.35, 0.06, 0.05, 0.04])
    marked = np.repeat(np.arange(5), [25, 25, 4, 4, 4])
    markers = (y[:, None] == marked) * np.where(marked < 2, 1.3, 1.8)
    return _padded(markers + rng.normal(size=markers.shape), 800, rng), y


def factors(rng):
    return generate(400, 2000, seed=rng.integers(2**31))


def friedman(rng):
    """Regression: Friedman's first function, with noisy copies of its five inputs."""
    x = rng.random((600, 5))
    y = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2 + x[:, 3:] @ [10, 5]
    copies = np.repeat(x, 6, axis=1) + 0.1 * rng.normal(size=(600, 30))
    return _padded(copies, 300, rng), y + rng.normal(size=600)


def linear(rng):
    """Regression on 15 of 1,000 columns, each correlated with its neighbours."""
    X = rng.normal(size=(250, 1000))
    for j in range(1, 1000):
        X[:, j] = 0.8 * X[:, j - 1] + 0.6 * X[:, j]
    return X, X[:, rng.choice(1000, 15, False)] @ np.linspace(1, 0.3, 15) + rng.normal(size=250)


def _padded(signal, n_columns, rng):
    noise = rng.normal(size=(len(signal), n_columns - signal.shape[1]))
    return np.hstack([signal, noise])[:, rng.permutation(n_columns)]


GENERATORS = {f.__name__: f for f in (redundant, interactions, rare, factors, friedman, linear)}
