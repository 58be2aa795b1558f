"""Ten columns for survival, beside glmnet's Cox path; and `select` beside nested cv.glmnet.

python -m benchmarks.studies.survival [columns] [select]

The averaged ranking was tuned on chop, nsbcd and gse7390. dbcd and nki70 had no part in that.
"""

import sys
import time

import numpy as np
import pandas as pd
from sklearn.model_selection import RepeatedStratifiedKFold
from sksurv.linear_model import CoxPHSurvivalAnalysis

import featsift as fs
from benchmarks.lasso import glmnet, real_table
from featsift.evaluation.concordance import c_index
from featsift.methods.lasso.averaging import averaged_ranking
from featsift.methods.lasso.selector import Lasso
from featsift.table.convert import as_table
from featsift.table.encoder import standardize
from featsift.table.targets.kinds import as_target

TABLES, K, REPEATS = ("chop", "nsbcd", "gse7390", "dbcd", "nki70"), 10, 6
RIDGE_PER_ROW = 0.1


def averaged(X, y):
    table = as_table(X, y)
    return averaged_ranking(standardize(table, True), table.rows.loss(), K).order


def by(selector):
    return lambda X, y: selector.fit(X, y).order_


CHOOSERS = {
    "lasso": by(Lasso(K, n_jobs=1)),
    "elastic-net": by(Lasso(K, l1_ratio=0.5, n_jobs=1)),
    "averaged": averaged,
    "auto": by(fs.Auto(K, n_jobs=1)),
}


def compare(X, y, choosers, judge, repeats):
    """Per chooser, the mean in points of `judge(columns of X, y, train, test)`."""
    target = as_target(y)
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=repeats, random_state=1)
    splits = list(folds.split(X, target.strata()))
    picks = {
        name: [choose(X[train], y[train]) for train, _ in splits]
        for name, choose in choosers.items()
    }
    bits = sum(np.isin(np.arange(len(X)), rows) * 2.0**i for i, (rows, _) in enumerate(splits))
    picks["glmnet"] = np.array(glmnet("picks", X, target, k=K, weights=bits)[1:], int)
    return {
        name: 100 * np.mean([judge(X[:, a], y, *b) for a, b in zip(own, splits, strict=True)])
        for name, own in picks.items()
    }


def ridge_cox(X, y, train, test):
    X = (X - X[train].mean(axis=0)) / X[train].std(axis=0)
    model = CoxPHSurvivalAnalysis(RIDGE_PER_ROW * len(train), ties="efron", tol=1e-5)
    return c_index(y[test], model.fit(X[train], y[train]).predict(X[test]))


def columns(name):
    return compare(*real_table(name), CHOOSERS, ridge_cox, REPEATS)


def select(name):
    X, y = real_table(name)
    (their_seconds,), (their_score, their_size) = glmnet("nested", X, as_target(y))
    shuffled = fs.select(X, np.random.default_rng(0).permutation(y), n_jobs=1)  # Also compiles.
    start = time.process_time()
    result = fs.select(X, y, n_jobs=1)
    return {
        "C-index": 100 * result.score,
        "columns": len(result.features),
        "seconds": time.process_time() - start,
        "shuffled": 100 * shuffled.score,
        "cv.glmnet's C-index": 100 * their_score,
        "its columns": their_size,
        "its seconds": their_seconds,
    }


def show(studies, tables):
    """Those that the command names, or else all."""
    for study in studies:
        if study.__name__ in sys.argv or len(sys.argv) == 1:
            found = pd.DataFrame({name: study(name) for name in tables})
            print(found.assign(mean=found.mean(axis=1)).round(1), flush=True)


if __name__ == "__main__":
    show([columns, select], TABLES)
