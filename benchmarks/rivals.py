"""What users run instead of `select`: LightGBM's elimination, and cv.glmnet."""

import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import KFold

QUIET = {"num_threads": 1, "verbose": -1, "seed": 0}


def points(y, guesses):
    """AUC or R squared, in points."""
    return 100 * (roc_auc_score if y.dtype == bool else r2_score)(y, guesses)


def lightgbm_fit(X, y, n_trees, **settings):
    import lightgbm

    settings |= QUIET | {"objective": "binary" if y.dtype == bool else "regression"}
    return lightgbm.train(settings, lightgbm.Dataset(X, y), n_trees)


def lightgbm_points(X, y, fold, columns):
    """The judge of a set of columns."""
    (train, test), X = fold, X.iloc[:, np.sort(columns)]
    fit = lightgbm_fit(X.iloc[train], y[train], 150, num_leaves=20, learning_rate=0.07)
    return points(y[test], fit.predict(X.iloc[test], num_threads=1))


def lightgbm_elimination(X, y):
    """All columns, best first. A round keeps half of them by gain; from 80 on, three quarters."""
    order, count = np.arange(X.shape[1]), X.shape[1]
    while count > 3:
        fit = lightgbm_fit(X.iloc[:, order[:count]], y, 100, learning_rate=0.1)
        order[:count] = order[np.argsort(-fit.feature_importance("gain"), kind="stable")]
        count = count // 2 if count > 80 else 3 * count // 4
    return order


def nested_lightgbm_seconds(X, y):
    """The eliminations alone, for five outer folds and all rows, each with three inner folds."""
    start, outer = time.process_time(), KFold(5, shuffle=True, random_state=0)
    for rows in [np.arange(len(y)), *(train for train, _ in outer.split(y))]:
        inner = KFold(3, shuffle=True, random_state=0).split(rows)
        for own in [rows, *(rows[train] for train, _ in inner)]:
            lightgbm_elimination(X.iloc[own], y[own])
    return time.process_time() - start


def nested_glmnet(X, y, deals):
    """Per deal of folds: the mean points, the columns chosen on all rows, and the CPU seconds."""
    parts = np.zeros((len(deals), len(y)))
    for part, folds in zip(parts, deals, strict=True):
        for number, (_, test) in enumerate(folds):
            part[test] = number
    with tempfile.TemporaryDirectory() as folder:
        for name, values in {"X": X.fillna(X.mean()), "y": y, "folds": parts}.items():
            np.asarray(values, np.float64).tofile(Path(folder, name))
        family = "binomial" if y.dtype == bool else "gaussian"
        command = ["Rscript", Path(__file__).with_name("nested_glmnet.R"), folder, family]
        lines = subprocess.run(command, capture_output=True, check=True).stdout.splitlines()
    found = np.loadtxt(lines, ndmin=2)
    return [
        (np.mean([points(y[test], row[2:][test]) for _, test in folds]), row[1], row[0])
        for row, folds in zip(found, deals, strict=True)
    ]
