"""Ten columns for several targets: chosen jointly, or in turn from each target's own ranking.

python -m benchmarks.studies.several [columns] [select]

The judge is scikit-learn's ridge regression; the score is the targets' mean AUC or R².
"""

import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeCV
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import featsift as fs
from benchmarks.lasso import real_table
from benchmarks.studies.survival import K, by, compare, show
from featsift.methods.lasso.selector import Lasso

TABLES, REPEATS = ("emotions", "scene", "atp1d"), 2


def in_turn(selector):
    def choose(X, y):
        task = "classification" if len(np.unique(y)) == 2 else "regression"
        orders = [selector.set_params(task=task).fit(X, each).order_ for each in y.T]
        return pd.unique(np.transpose(orders).ravel())[:K]

    return choose


CHOOSERS = {
    "auto": by(fs.Auto(K, n_jobs=1)),
    "auto, in turn": in_turn(fs.Auto(K, n_jobs=1)),
    "lasso": by(Lasso(K, n_jobs=1)),
    "lasso, in turn": in_turn(Lasso(K, n_jobs=1)),
}


def ridge(X, y, train, test):
    model = make_pipeline(StandardScaler(), RidgeCV(np.logspace(-2, 4, 13), alpha_per_target=True))
    score = roc_auc_score if len(np.unique(y)) == 2 else r2_score
    return score(y[test], model.fit(X[train], y[train]).predict(X[test]))


def columns(name):
    return compare(*real_table(name), CHOOSERS, ridge, REPEATS)


def select(name):
    return {"select, by its own model": 100 * fs.select(*real_table(name), k=K, n_jobs=1).score}


if __name__ == "__main__":
    show([columns, select], TABLES)
