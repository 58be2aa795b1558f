"""The share of planted columns that RFS and a squared loss recover when labels are flipped."""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.linear_model import MultiTaskLasso

import featsift as fs
from benchmarks.robust import matrices

N_PLANTED, N_CLASSES, N_SEEDS, FLIPPED = 10, 3, 30, 0.15
SHARES, DEFAULT_SHARE = (0.2, 0.4, 0.6, 0.8), 0.4


def shifted_means(rng, strength):
    """In each planted column, one class's mean is `strength` sd from the others'."""
    X, y = rng.normal(size=(100, 500)), np.arange(100) % N_CLASSES
    X[:, :N_PLANTED] += strength * (y[:, None] == np.arange(N_PLANTED) % N_CLASSES)
    return X, y


def linear_rule(rng):
    """The class is the largest of three sums of planted columns."""
    X = rng.normal(size=(200, 200))
    return X, (X[:, :N_PLANTED] @ np.eye(N_CLASSES)[np.arange(N_PLANTED) % N_CLASSES]).argmax(1)


TABLES = {
    "means 1.5 sd apart": partial(shifted_means, strength=1.5),
    "means 3 sd apart": partial(shifted_means, strength=3.0),
    "linear rule": linear_rule,
}


def with_flips(make, seed):
    rng = np.random.default_rng(seed)
    X, y = make(rng)
    wrong = rng.choice(len(y), round(FLIPPED * len(y)), replace=False)
    y[wrong] = (y[wrong] + rng.integers(1, N_CLASSES, len(wrong))) % N_CLASSES
    return X, y


def squared_loss_orders(X, y):
    """As for RFS, columns without weight follow by how near they are to entering."""
    A, B = matrices(X, y)
    largest = np.linalg.norm(A.T @ B, axis=1).max() / len(A)
    for share in SHARES:
        W = MultiTaskLasso(share * largest, fit_intercept=False, max_iter=10_000).fit(A, B).coef_.T
        pulls = np.linalg.norm(A.T @ (B - A @ W), axis=1)
        yield np.lexsort((-pulls, -np.linalg.norm(W, axis=1)))[:N_PLANTED]


def robust_orders(X, y):
    largest = fs.RFS().fit(X, y).gamma_ / DEFAULT_SHARE
    for share in SHARES:
        yield fs.RFS(N_PLANTED, gamma=share * largest).fit(X, y).order_


def main():
    rows = [
        (table, name, share, 100 * np.mean(order < N_PLANTED))
        for table, make in TABLES.items()
        for seed in range(N_SEEDS)
        for name, orders in (("RFS", robust_orders), ("MultiTaskLasso", squared_loss_orders))
        for share, order in zip(SHARES, orders(*with_flips(make, seed)), strict=True)
    ]
    found = pd.DataFrame(rows, columns=["table", "method", "share", "found"])
    print(found.pivot_table("found", ["table", "method"], "share").round(1))


if __name__ == "__main__":
    main()
