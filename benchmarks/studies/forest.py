"""The accuracy figures of docs/methods/forest.md. Name the parts to run, or none for all."""

import argparse
import warnings

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import featsift as fs
from benchmarks.forest import N_TREES, borutapy, pyfru_importance
from benchmarks.workloads import data_folder, load
from featsift.models.trees.forest import IMPORTANCES

SMALL = 600  # Below this many rows one row moves a score visibly, so seeds are averaged.


def public_tables():
    """Each table's name, X, y, and whether y holds classes."""
    for path in sorted(data_folder().glob("*.mat")):
        yield path.stem, *load(path.stem), True
    frame = pd.read_csv(data_folder() / "boston.csv")
    yield "boston", frame.iloc[:, :-1].to_numpy(float), frame.iloc[:, -1].to_numpy(), False


def accuracy():
    """Out-of-bag accuracy (R^2 for boston) beside scikit-learn's."""
    for name, X, y, has_classes in public_tables():
        peer = (
            RandomForestClassifier() if has_classes else RandomForestRegressor(max_features=1 / 3)
        )
        peer.set_params(n_estimators=N_TREES, oob_score=True)
        seeds = range(3 if len(X) < SMALL else 1)
        ours = [fs.ForestImportance(random_state=seed).fit(X, y).oob_score_ for seed in seeds]
        theirs = [peer.set_params(random_state=seed).fit(X, y).oob_score_ for seed in seeds]
        yield {"table": name, "featsift": np.mean(ours), "scikit-learn": np.mean(theirs)}


def agreement():
    """The correlation of permutation importances with pyfru's, and of pyfru's across two seeds."""
    for name, X, y, has_classes in public_tables():
        ours = [
            fs.ForestImportance(balanced=balanced, random_state=seed).fit(X, y).scores_
            for balanced in (True, False)
            for seed in range(2)
        ]
        theirs = [pyfru_importance(X, y, has_classes, seed)() for seed in (1, 2)]
        found = np.corrcoef(ours + theirs)
        yield {
            "table": name,
            "default": found[:2, 4:].mean(),
            "balanced=False": found[2:4, 4:].mean(),
            "pyfru": found[4, 5],
        }


def madelon():
    """How many of the 20 columns that matter are chosen, and how many others."""
    X, y = load("madelon")
    matters = (abs(np.corrcoef(X.T)) > 0.5).sum(axis=0) > 1
    for selector in (
        fs.ForestImportance(20),
        fs.ForestElimination(20),
        fs.ForestElimination(),
        fs.Boruta(),
    ):
        found = matters[selector.fit(X, y).order_]
        yield {"selector": repr(selector), "that matter": found.sum(), "others": (~found).sum()}


def decoys():
    """In how many of 20 tables a weak binary signal outranks noise with many values."""
    for importance in IMPORTANCES:
        wins = np.zeros(2, int)
        for seed in range(20):
            rng = np.random.default_rng(seed)
            weak = rng.integers(2, size=2000)
            y = rng.random(2000) < 0.4 + 0.2 * weak
            X = pd.DataFrame(rng.normal(size=(2000, 5))).add_prefix("noise")
            X = X.assign(weak=weak, id=rng.permutation(2000))
            X["zip"] = rng.integers(800, size=2000).astype(str)
            scores = fs.ForestImportance(1, importance=importance).fit(X, y).scores_
            wins += scores[-3] > scores[-2:]
        yield {"importance": importance, "above the id": wins[0], "above 800 levels": wins[1]}


def noise():
    """The columns that Boruta confirms on 60 x 2,000 noise."""
    for seed in range(4):
        X, y = np.random.default_rng(seed).normal(size=(60, 2000)), np.arange(60) % 2
        ours, theirs = fs.Boruta().fit(X, y), borutapy(X, y, 100, n_jobs=1)
        yield {"seed": seed, "featsift": len(ours.confirmed_), "BorutaPy": theirs.support_.sum()}


def main():
    parts = {part.__name__: part for part in (accuracy, agreement, madelon, decoys, noise)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=parts, help=", ".join(parts))
    warnings.simplefilter("ignore")
    for name in parser.parse_args().parts:
        print(parts[name].__doc__, flush=True)
        print(pd.DataFrame(parts[name]()).round(3).to_string(index=False), end="\n\n")


if __name__ == "__main__":
    main()
