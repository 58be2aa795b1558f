"""Slow, plain versions of the methods, written from their definitions."""

from itertools import combinations

import numpy as np
import pandas as pd

TIE = 1e-9


def diffs(frame):
    """diffs[i, j, f] between rows i and j in column f."""
    layers = []
    for _, column in pd.DataFrame(frame).items():
        if pd.api.types.is_numeric_dtype(column):
            values = column.fillna(column.mean()).to_numpy(float)
            layers.append(abs(values[:, None] - values) / np.ptp(values))
        else:
            values = column.fillna("gap").to_numpy(str)
            layers.append(values[:, None] != values)
    return np.stack(layers, axis=2).astype(float)


def nearest(k):
    """Weights that sum to 1 over the k nearest candidates; those tied at the k-th share."""

    def weigh(distances, candidates, _others):
        count = min(k, candidates.sum())
        if count == 0:
            return np.zeros(len(distances))
        kth = np.sort(distances[candidates])[count - 1]
        inside = candidates & (distances < kth - TIE)
        tied = candidates & (abs(distances - kth) <= TIE)
        return (inside + tied * (count - inside.sum()) / tied.sum()) / count

    return weigh


def within_radius(distances, candidates, others):
    near = candidates & (distances < distances[others].mean() - distances[others].std() / 2 - TIE)
    return near / max(1, near.sum())


def relief(frame, y, weigh, rows=None):
    diff, scores = diffs(frame), []
    for i in range(len(y)) if rows is None else rows:
        others = np.arange(len(y)) != i
        near = {c: weigh(diff[i].sum(axis=1), others & (y == c), others) for c in np.unique(y)}
        score = -near.pop(y[i]) @ diff[i]
        priors = {c: np.mean(y == c) for c in near if near[c].any()}
        scores.append(
            score + sum(p / sum(priors.values()) * near[c] @ diff[i] for c, p in priors.items())
        )
    return np.mean(scores, axis=0)


def regression_relief(frame, y, weigh):
    diff = diffs(frame)
    n = n_c = n_f = n_cf = 0
    for i in range(len(y)):
        others, dy = np.arange(len(y)) != i, abs(y - y[i]) / np.ptp(y)
        weights = weigh(diff[i].sum(axis=1), others, others)
        n, n_c = n + weights.sum(), n_c + weights @ dy
        n_f, n_cf = n_f + weights @ diff[i], n_cf + (weights * dy) @ diff[i]
    return n_cf / n_c - (n_f - n_cf) / (n - n_c)


def heat_graph(Z, k):
    squares = np.array([((Z - row) ** 2).sum(axis=1) for row in Z])
    k = min(k, len(Z) - 1)
    joined = np.array(
        [k * nearest(k)(row, np.arange(len(Z)) != i, None) for i, row in enumerate(squares)]
    )
    joined = np.maximum(joined, joined.T)
    t = np.average(np.sqrt(squares), weights=joined)
    return joined * np.exp(-squares / (2 * t**2)) if t else joined


def graph_terms(Z, S):
    """g'Dg and g'Lg for each column."""
    degrees = S.sum(axis=1)
    G = Z - degrees @ Z / degrees.sum()
    return degrees @ G**2, np.sum(G * ((np.diag(degrees) - S) @ G), axis=0)


def standardized(X):
    return (X - X.mean(axis=0)) / X.std(axis=0)


def class_scatter(X, y):
    means = np.array([X[y == label].mean(axis=0) for label in y])
    return ((means - X.mean(axis=0)) ** 2).sum(axis=0), ((X - means) ** 2).sum(axis=0)


def best_ratio(between, within, k, keep=()):
    """The best set by brute force, and its ratio."""
    sets = [list(s) for s in combinations(range(len(between)), k) if set(keep) <= set(s)]
    ratios = [between[s].sum() / within[s].sum() for s in sets]
    return sets[np.argmax(ratios)], max(ratios)
