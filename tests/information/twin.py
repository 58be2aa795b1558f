"""The criteria written plainly from their definitions: no bounds, no bits, no reuse."""

from collections import Counter
from math import log2

import numpy as np
from scipy import stats


def entropy(*columns):
    n = len(columns[0])
    return -sum(c / n * log2(c / n) for c in Counter(zip(*columns, strict=True)).values())


def shared(first, second):
    """I(first; second), each a list of columns."""
    return entropy(*first) + entropy(*second) - entropy(*first, *second)


def f_value(f, y, regression):
    if regression:
        r2 = np.corrcoef(f, y)[0, 1] ** 2
        return r2 / (1 - r2) * (len(y) - 2)
    return stats.f_oneway(*(f[y == label] for label in np.unique(y))).statistic


def score(criterion, f, chosen, y, regression=False):
    if criterion in ("fcd", "fcq"):
        relevance = f_value(f, y, regression)
        pairs = [max(abs(np.corrcoef(f, s)[0, 1]), 0.001) for s in chosen]
    else:
        relevance, pairs = shared([f], [y]), [shared([f], [s]) for s in chosen]
    if not chosen:
        return relevance
    return {
        "mid": lambda: relevance - np.mean(pairs),
        "fcd": lambda: relevance - np.mean(pairs),
        "miq": lambda: relevance / (np.mean(pairs) + 1e-4),
        "fcq": lambda: relevance / np.mean(pairs),
        "jmi": lambda: sum(shared([f, s], [y]) for s in chosen),
        "jmim": lambda: min(shared([f, s], [y]) for s in chosen),
        "cmim": lambda: min(relevance, *(shared([f, s], [y]) - shared([s], [y]) for s in chosen)),
        "disr": lambda: sum(shared([f, s], [y]) / entropy(f, s, y) for s in chosen),
    }[criterion]()


def greedy(criterion, X, y, k, keep=(), regression=False):
    picks, values = [], []
    for step in range(k):
        options = keep[step : step + 1] or [j for j in range(X.shape[1]) if j not in picks]
        chosen = [X[:, j] for j in picks]
        scores = np.array([score(criterion, X[:, j], chosen, y, regression) for j in options])
        best = np.argmax(scores >= scores.max() - 1e-10 * max(1, abs(scores.max())))
        picks.append(options[best])
        values.append(scores[best])
    return picks, values
