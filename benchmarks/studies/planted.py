"""Targets planted in real columns, so that the truth is known and the correlations are real."""

from functools import lru_cache
from itertools import cycle

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.workloads import data_folder, load

N_EFFECTS, SIGNAL_TO_NOISE = 12, 1.5
KINDS = ("linear", "curved", "two classes", "skewed", "product", "survival", "shuffled", "wavy")
_CURVES = (np.abs, np.square, lambda x: np.tanh(2 * x), lambda x: np.maximum(x, 0), np.sign, np.cos)
# Shapes that no term of the model resembles, and that had no part in its design.
_WAVES = (lambda x: np.sin(2 * x), lambda x: x**3, lambda x: x > 0.7, lambda x: np.abs(x - 1))


@lru_cache(maxsize=1)
def columns_of(name):
    """Numeric columns that vary and have few gaps, standardised. "name:N" gives the first N."""
    name, _, most = name.partition(":")
    catalog = pd.read_csv(data_folder() / "tables/catalog.csv", index_col="name").fillna("")
    if name in catalog.index:
        frame = pd.read_csv(data_folder() / f"tables/{name}.csv.gz").select_dtypes("number")
        roles = " ".join(catalog.loc[name, ["target", "event", "group", "drop"]]).split()
        frame = frame.drop(columns=roles, errors="ignore").filter(regex="^(?!y_)")
        frame = frame.loc[:, frame.isna().mean() < 0.05]
        X = frame.fillna(frame.median()).to_numpy(float)
    else:
        X = load(name)[0]
    return np.asfortranarray(
        stats.zscore(X[:, np.ptp(X, axis=0) > 0][:, : int(most) if most else None])
    )


def plant(X, kind, seed):
    """A target, and the columns that it depends on. Effects are 0.5 to 1.5, of either sign."""
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    true = rng.choice(X.shape[1], N_EFFECTS, replace=False)
    parts = X[:, true]
    if kind in ("curved", "wavy"):
        shapes = cycle(_CURVES if kind == "curved" else _WAVES)
        parts = np.column_stack([next(shapes)(x.clip(-3, 3)) * 1.0 for x in parts.T])
        parts = np.where(parts.std(axis=0) > 1e-9, parts, X[:, true])  # A flag has no curve.
    parts = stats.zscore(parts) * rng.uniform(0.5, 1.5, N_EFFECTS) * rng.choice([-1, 1], N_EFFECTS)
    if kind == "product":  # Two of the columns act only together, as strongly as four others.
        parts = np.column_stack([parts[:, 2:], 2 * stats.zscore(X[:, true[0]] * X[:, true[1]])])
    signal = stats.zscore(parts.sum(axis=1)) * np.sqrt(SIGNAL_TO_NOISE)
    y = signal + rng.normal(size=len(X))
    if kind == "two classes":
        y = (y > np.median(y)).astype(int)
    elif kind == "skewed":
        y = np.exp(y)
    elif kind == "survival":  # Proportional hazards, with about a third of the rows censored.
        times = rng.exponential(size=len(X)) * np.exp(-signal * np.pi / np.sqrt(6))
        ends = rng.exponential(3 * np.median(times), len(X))
        y = np.rec.fromarrays([times <= ends, np.minimum(times, ends)], names="event,time")
        y = np.asarray(y)
    elif kind == "shuffled":
        y, true = rng.permutation(y), true[:0]
    return y, true


def score(sets, true):
    """The share of the true columns that lie in a set, and of the sets that hold none."""
    found = [np.isin(true, members) for members in sets]
    power = np.any(found, axis=0).mean() if len(sets) and len(true) else 0.0
    return power, sum(not each.any() for each in found) / max(1, len(sets))
