"""The objective and the papers' rounds, written plainly."""

import numpy as np
from scipy import linalg


def matrices(X, y):
    """A and B. A float target is for regression."""
    A = (X - X.mean(axis=0)) / X.std(axis=0)
    if y.dtype.kind == "f":
        return A, ((y - y.mean()) / y.std())[:, None]
    B = (y[:, None] == np.unique(y)).astype(float)
    return A, B - B.mean(axis=0)


def lengths(rows):
    return np.linalg.norm(rows, axis=1)


def objective(A, B, W, p, gamma):
    """For p < 1, residuals at the level of rounding count as zero."""
    errors = lengths(A @ W - B)
    return (errors[(errors > 1e-8) | (p == 1)] ** p).sum() + gamma * (lengths(W) ** p).sum()


def direct_rounds(A, B, p, gamma, n_rounds):
    """W after each round, from q = r = 1."""
    q, r = np.ones(A.shape[1]), np.ones(len(A))
    for _ in range(n_rounds):
        W = (q * A).T @ np.linalg.solve((q * A) @ A.T + gamma * np.diag(r), B)
        q, r = lengths(W) ** (2 - p), lengths(A @ W - B) ** (2 - p)
        yield W


def stable_rounds(A, B, p, gamma, n_rounds):
    """The last W of the same rounds by pivoted QR, heaviest rows first, which no weight upsets."""
    q, r = np.ones(A.shape[1]), np.ones(len(A))
    W = np.zeros((A.shape[1], B.shape[1]))
    for _ in range(n_rounds):
        # Centring makes one row redundant, and a greater weight would fit its rounding errors.
        roots = np.concatenate([r + 1e-20, q / gamma + 1e-40])[:, None] ** -0.5
        M, sides = roots * np.vstack([A, np.eye(len(W))]), roots * np.vstack([B, 0 * W])
        rows = np.argsort(-roots[:, 0])
        Q, R, columns = linalg.qr(M[rows], mode="economic", pivoting=True)
        W[columns] = linalg.solve_triangular(R, Q.T @ sides[rows])
        q, r = lengths(W) ** (2 - p), lengths(A @ W - B) ** (2 - p)
    return W


def projection_step(A, B, W, q, r, p, gamma):
    """The next W, from the weights q of W's rows and r of the residual's."""
    g = gamma ** (1 / p)
    M, Y = np.hstack([A, -g * np.eye(len(A))]), np.vstack([W, (A @ W - B) / g])
    D = np.diag(np.concatenate([1 / q, g ** (2 - p) / r]))
    S = -(np.eye(len(Y)) - np.linalg.pinv(M) @ M) @ D @ Y
    return (Y - S * np.trace(S.T @ D @ Y) / np.trace(S.T @ D @ S))[: len(W)]


def random_table(n_rows, n_columns, n_classes, seed=0):
    """Three columns set the target, which is a number if `n_classes` is 0."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns)) + 0.5 * rng.normal(size=(n_rows, 1))
    signal = X[:, :3] @ [1.5, -1.0, 0.7] + 0.5 * rng.normal(size=n_rows)
    if not n_classes:
        return X, signal
    return X, np.digitize(signal, np.quantile(signal, np.arange(1, n_classes) / (n_classes + 0.5)))
