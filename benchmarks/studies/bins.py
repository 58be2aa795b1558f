"""Held-out score of the top 20 columns against the number of bins, on tables of many heights."""

import argparse
import warnings

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification, make_friedman1
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.preprocessing import StandardScaler

import featsift as fs
from benchmarks.workloads import generate, load

BINS = (2, 3, 4, 5, 6, 8, 10)
KS = (5, 10, 20)
PUBLIC = "GLIOMA ALLAML Prostate-GE warpAR10P Yale TOX-171 COIL20 madelon"
_MOST_TEST_ROWS, _MOST_MODEL_ROWS = 500, 1000


def generated(n_rows, seed):
    """Hidden factors; clusters that interact; and a curved numeric target."""
    yield "factors", *generate(n_rows, 200, seed=seed)
    shape = {"n_informative": 8, "n_redundant": 8, "n_classes": 3, "n_clusters_per_class": 4}
    yield "clusters", *make_classification(n_rows, 200, **shape, random_state=seed)
    yield "friedman", *make_friedman1(n_rows, 200, noise=2, random_state=seed)


def scores(X, y, seed):
    """Per number of bins: accuracy, or R squared, averaged over mRMR, JMI, the models and KS."""
    is_numeric = y.dtype.kind == "f"
    size = min(_MOST_TEST_ROWS, len(y) // 4)
    train, test, known, truth = train_test_split(
        X, y, test_size=size, random_state=seed, stratify=None if is_numeric else y
    )
    scaler = StandardScaler().fit(train)
    rows, test = scaler.transform(train[:_MOST_MODEL_ROWS]), scaler.transform(test)
    models = [KNeighborsRegressor()] if is_numeric else [KNeighborsClassifier(1), RidgeClassifier()]
    found, score_of = {}, {}
    for bins in BINS:
        orders = [
            kind(20, bins=bins).fit(train, known).order_ for kind in (fs.MRMR, fs.JointInformation)
        ]
        subsets = [tuple(sorted(order[:k])) for order in orders for k in KS]
        for subset in set(subsets) - score_of.keys():
            fits = (model.fit(rows[:, subset], known[:_MOST_MODEL_ROWS]) for model in models)
            score_of[subset] = np.mean([fit.score(test[:, subset], truth) for fit in fits])
        found[bins] = 100 * np.mean([score_of[subset] for subset in subsets])
    return found


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.studies.bins", description=__doc__)
    parser.add_argument("--splits", type=int, default=8)
    parser.add_argument("--public", default=PUBLIC, help="data sets in FEATSIFT_DATA")
    parser.add_argument("--rows", default="200 1000 10000", help="heights of generated tables")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    results, seeds = {}, range(arguments.splits)
    for name in arguments.public.split():
        X, y = load(name)
        results[f"{name}, {len(y):,} rows"] = [scores(X, y, seed) for seed in seeds]
    for n_rows in map(int, arguments.rows.split()):
        results[f"generated, {n_rows:,} rows"] = [
            scores(X, y, seed) for seed in seeds for _, X, y in generated(n_rows, seed)
        ]
    table = pd.DataFrame({name: pd.DataFrame(rows).mean() for name, rows in results.items()}).T
    table.loc["mean"] = table.mean()
    print(table.round(1).to_string())


if __name__ == "__main__":
    main()
