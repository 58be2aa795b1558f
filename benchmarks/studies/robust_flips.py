"""The share of planted columns that RFS and a squared loss recover when labels are flipped."""

import numpy as np
import pandas as pd
from sklearn.linear_model import MultiTaskLasso

import featsift as fs
from benchmarks.robust import matrices

N_ROWS, N_COLUMNS, N_PLANTED, N_CLASSES, N_SEEDS = 100, 500, 10, 3, 40
SHARES, DEFAULT_SHARE = (0.1, 0.2, 0.4, 0.6, 0.8), 0.4


def planted_table(seed, strength, flipped):
    """The first columns have class means `strength` sd apart."""
    rng = np.random.default_rng(seed)
    y = np.arange(N_ROWS) % N_CLASSES
    X = rng.normal(size=(N_ROWS, N_COLUMNS))
    X[:, :N_PLANTED] += strength * (y[:, None] == np.arange(N_PLANTED) % N_CLASSES)
    wrong = rng.choice(N_ROWS, round(flipped * N_ROWS), replace=False)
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
        (flipped, strength, seed, name, share, 100 * np.mean(order < N_PLANTED))
        for flipped, strength in ((0.0, 1.0), (0.15, 1.0), (0.15, 1.5), (0.15, 3.0))
        for seed in range(N_SEEDS)
        for name, orders in (("RFS", robust_orders), ("MultiTaskLasso", squared_loss_orders))
        for share, order in zip(
            SHARES, orders(*planted_table(seed, strength, flipped)), strict=True
        )
    ]
    found = pd.DataFrame(rows, columns=["flipped", "strength", "seed", "method", "share", "found"])
    print(found.pivot_table("found", ["flipped", "strength", "method"], "share").round(1))


if __name__ == "__main__":
    main()
