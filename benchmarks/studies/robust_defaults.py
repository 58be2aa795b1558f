"""Held-out accuracy of GRFS by p and by gamma, as a share of the gamma that makes W zero."""

import sys

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler

import featsift as fs
from benchmarks.workloads import load
from featsift.methods.robust.objective import Regression
from featsift.table.convert import as_table

TABLES = (
    "ALLAML colon GLIOMA Prostate-GE lung_4level lung_small lymphoma TOX-171 warpAR10P Yale "
    "COIL20 madelon BASEHOCK mid"
)
POWERS, SHARES, SIZES = (0.5, 0.75, 1.0), (0.05, 0.1, 0.2, 0.3, 0.4, 0.6), (10, 20)
N_SPLITS, MOST_TRAINING_ROWS = 8, 300


def accuracies(X, y, train, test):
    table = as_table(X[train], y[train], "classification")
    largest = Regression.of(table, np.empty(0, np.int64), clip=True).largest_gamma
    grid = [(p, share) for p in POWERS for share in SHARES]
    settings = [{"p": p, "gamma": share * largest} for p, share in grid]
    Z = StandardScaler().fit(X[train]).transform(X)
    for (p, share), fit in zip(grid, fs.GRFS(max(SIZES)).fit_each(table, settings), strict=True):
        for k in SIZES:
            chosen = Z[:, fit.subset(k)]
            for model in (KNeighborsClassifier(1), LogisticRegression(max_iter=1000, tol=1e-2)):
                predicted = model.fit(chosen[train], y[train]).predict(chosen[test])
                yield p, share, 100 * np.mean(predicted == y[test])


def measure(names):
    rows = []
    for name in names:
        X, y = load(name)
        X, y = X[:2000], y[:2000]
        n_train = min(int(0.8 * len(y)), MOST_TRAINING_ROWS)
        for split in StratifiedShuffleSplit(N_SPLITS, train_size=n_train, random_state=0).split(
            X, y
        ):
            rows += [(name, *row) for row in accuracies(X, y, *split)]
    return pd.DataFrame(rows, columns=["table", "p", "share", "accuracy"])


if __name__ == "__main__":
    found = measure(sys.argv[1:] or TABLES.split())
    print(found.pivot_table("accuracy", "p", "share").round(1))
