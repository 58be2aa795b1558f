"""Held-out accuracy of Auto beside the single methods, with 1-NN and with a linear model."""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits

from benchmarks.studies.tables import GENERATORS
from benchmarks.workloads import load
from featsift.evaluation.judge import Judge
from featsift.jobs.compare.contest import Contest
from featsift.methods.factory import make_selector
from featsift.runtime.tasks import run_tasks
from featsift.runtime.threads import threads
from featsift.table.convert import as_table

METHODS = "auto mrmr mrmr-fcq jmi jmim cmim disr f-test forest relieff rfs"
CLASSES = """colon GLIOMA Prostate-GE lung_small TOX-171 warpAR10P madelon BASEHOCK redundant rare
ALLAML lung_4level lymphoma Yale COIL20 digits interactions factors"""
REGRESSION = "friedman linear"
KS, MODELS, N_SPLITS = (10, 20), ("1nn", "linear"), 20


def table_of(name):
    if isinstance(name, Path):
        cells = pd.read_csv(name)
        return as_table(cells.iloc[:, 1:], cells.iloc[:, 0], "classification")
    if name in GENERATORS:
        return as_table(*GENERATORS[name](np.random.default_rng(0)))
    return as_table(*(load_digits(return_X_y=True) if name == "digits" else load(name)))


def scores(table, task):
    method, fold = task
    order = make_selector(method, k=max(KS)).fit(table.take_rows(fold[0])).order_
    scoring = "accuracy" if table.y.n_classes else None
    return [
        (method, model, k, 100 * outcome.score)
        for model in MODELS
        for k in KS
        for outcome in Judge.of(model, scoring, table.y, 0).outcomes(table, fold, [order[:k]])
    ]


def main(methods, files):
    warnings.simplefilter("ignore")
    frames = []
    parts = (
        {"accuracy": files} if files else {"accuracy": CLASSES.split(), "R²": REGRESSION.split()}
    )
    for part, names in parts.items():
        for name in names:
            table = table_of(name)
            splits = Contest(table, None, KS, seed=0).splits(N_SPLITS)
            with threads(None):
                found = run_tasks(scores, table, [(m, fold) for m in methods for fold in splits])
            rows = pd.DataFrame(
                [r for each in found for r in each], columns=["method", "model", "k", "score"]
            )
            frames.append(rows.assign(part=part, table=name))
            at_20 = rows[rows["k"] == 20].groupby("method", sort=False)["score"].mean()
            print(name, at_20.round(1).to_dict(), flush=True)
    rows = pd.concat(frames)
    print(
        rows.pivot_table("score", "method", ["part", "k", "model"], sort=False).round(1).to_string()
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="*", default=METHODS.split())
    parser.add_argument("--files", nargs="+", type=Path, help="other CSV tables, the class first")
    main(**vars(parser.parse_args()))
