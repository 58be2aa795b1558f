"""`select` under its defaults, beside LightGBM's elimination and cv.glmnet, on real tables.

Times are CPU seconds on one thread. Tables marked * had no part in any choice of a default.
"""

import argparse
import json
import os
import subprocess
import sys
import time

import numpy as np
import pandas as pd

import featsift as fs
from benchmarks import rivals
from benchmarks.real_tables import (
    TALL,
    TALL_ASIDE,
    WIDE,
    WIDE_ASIDE,
    real_table,
    shuffled_folds,
    splits,
)
from benchmarks.workloads import generate
from featsift.models.trees.bins import Bins
from featsift.models.trees.boosting import Booster, Schedule
from featsift.models.trees.leafwise import as_columns
from featsift.table.convert import as_table
from featsift.table.targets.loss import constant_raw, row_losses

N_DEALS = 4


def timed(call, clock=time.process_time):
    start = clock()
    return call(), clock() - start


def select(X, y, n_jobs=1, **options):
    task = "classification" if y.dtype == bool else "regression"
    return fs.select(X, y, task=task, n_jobs=n_jobs, **options)


def ranking(name):
    """LightGBM's points on the columns that each side chose, over three splits."""
    (X, y), found = real_table(name), []
    for fold in splits(y):
        training = X.iloc[fold[0]], y[fold[0]]
        ours = fs.Auto(task="auto" if y.dtype == bool else "regression").fit(*training)
        sides = {
            "Auto": ours.subset,
            "LightGBM": rivals.lightgbm_elimination(*training).__getitem__,
        }
        found.append(
            {
                f"{side} {k}": rivals.lightgbm_points(
                    X, y, fold, of(k if side == "Auto" else slice(k))
                )
                for k in (5, 10)
                for side, of in sides.items()
            }
        )
    row = pd.DataFrame(found).mean()
    return {**row, **{f"lead {k}": row[f"Auto {k}"] - row[f"LightGBM {k}"] for k in (5, 10)}}


def tall(name):
    X, y = real_table(name)
    result, seconds = timed(lambda: select(X, y))
    peer = rivals.nested_lightgbm_seconds(X, y)
    return {
        "k": result.k,
        "points": 100 * result.score,
        "all columns": 100 * result.all_columns_score,
        "seconds": seconds,
        "peer's": peer,
        "ratio": peer / seconds,
    }


def wide(name):
    """Both sides get the same plain shuffled folds, dealt several times."""
    X, y = real_table(name)
    deals = [shuffled_folds(y, seed) for seed in range(N_DEALS)]
    runs = [
        timed(lambda cv=cv, i=i: select(X, y, cv=cv, random_state=i)) for i, cv in enumerate(deals)
    ]
    points, size, peer = np.mean(rivals.nested_glmnet(X, y, deals), axis=0)
    seconds = timed(lambda: select(X, y))[1]
    return {
        "points": np.mean([100 * result.score for result, _ in runs]),
        "glmnet's": points,
        "k": np.mean([result.k for result, _ in runs]),
        "glmnet's k": size,
        "seconds": seconds,
        "peer's": peer,
        "ratio": peer / seconds,
    }


def fit(shape):
    """100 trees of 16 leaves on ready bins, and their held-out losses."""
    import lightgbm

    n_rows, n_columns = map(int, shape.split(" x "))
    X, y = generate(2 * n_rows, n_columns, n_classes=2)
    train, test = (as_table(X, y).take_rows(np.arange(side, len(y), 2)) for side in (0, 1))
    (bins, codes), loss = Bins.fit(train), train.rows.loss()
    columns, settings = as_columns(codes, bins.n_codes, bins.is_text), rivals.QUIET.copy()
    settings |= {"objective": "binary", "num_leaves": 16, "max_bin": 63}
    data = lightgbm.Dataset(X[::2], y[::2], params=settings).construct()
    schedule = Schedule(100, 16, 0.1)
    ours, seconds = timed(lambda: Booster(columns, loss, constant_raw(loss), schedule).grow())
    theirs, peer = timed(lambda: lightgbm.train(settings, data, 100))
    raws = (
        ours.add_to(constant_raw(loss), bins.codes(test)),
        theirs.predict(X[1::2], raw_score=True),
    )
    losses = [row_losses(test.rows.loss(), raw.reshape(1, -1)).mean() for raw in raws]
    return {"loss": losses[0], "LightGBM's": losses[1], "seconds": seconds, "ratio": peer / seconds}


_IN_A_FRESH_PROCESS = """
import json, resource, sys, time, featsift as fs
from benchmarks.workloads import generate
n_rows, n_columns = map(int, sys.argv[1].split(" x "))
fs.select(*generate(min(n_rows, 5000), min(n_columns, 300), 2), n_jobs=1)
table, start = generate(n_rows, n_columns, 2), time.process_time()
score = fs.select(*table, n_jobs=1).score
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
print(json.dumps({"points": 100 * score, "seconds": time.process_time() - start, "MB": peak}))
"""


def large(shape):
    """FEATSIFT_RELEASE may name the `src` folder of release 0.1.0, to compare with."""

    def run(**environment):
        command = [sys.executable, "-c", _IN_A_FRESH_PROCESS, shape]
        return json.loads(subprocess.check_output(command, env=os.environ | environment))

    row = run()
    if "FEATSIFT_RELEASE" in os.environ:
        old = run(PYTHONPATH=os.environ["FEATSIFT_RELEASE"])
        row |= {f"0.1.0's {name}": value for name, value in old.items()}
        row["ratio"] = old["seconds"] / row["seconds"]
    return row


def threads(name):
    """Wall-clock seconds."""
    X, y = real_table(name)
    one, two = (timed(lambda n=n: select(X, y, n), time.perf_counter)[1] for n in (1, 2))
    return {"one thread": one, "two": two, "ratio": one / two}


PARTS = {
    large: ["200000 x 100", "200 x 200000"],  # First, since a child inherits our peak memory.
    ranking: TALL + TALL_ASIDE,
    tall: TALL + TALL_ASIDE,
    wide: WIDE + WIDE_ASIDE,
    fit: ["1000 x 10", "1000 x 500", "10000 x 100", "100000 x 10", "100000 x 500"],
    threads: ["ames", "musk2", "spambase", "wheat"],
}


def main(parts):
    for name in ("communities_crime", "cells", "colon", "eyedata"):  # Loads the kernels.
        select(*real_table(name))
    for part, names in PARTS.items():
        if part.__name__ not in parts:
            continue
        try:
            rows = pd.DataFrame([part(name) for name in names], names)
        except (ImportError, FileNotFoundError) as missing:
            print(f"{part.__name__}: skipped ({missing})\n")
            continue
        aside = rows.index.isin(TALL_ASIDE + WIDE_ASIDE)
        groups = {"mean": rows, "mean *": rows[aside]} if aside.any() else {"mean": rows}
        means = pd.DataFrame({label: own.mean() for label, own in groups.items()}).T
        if "ratio" in rows:
            means["ratio"] = [np.exp(np.log(own["ratio"]).mean()) for own in groups.values()]
        rows.index += np.where(aside, " *", "")
        print(
            part.__name__, pd.concat([rows, means]).round(3).to_string(), "", sep="\n", flush=True
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=[part.__name__ for part in PARTS])
    main(parser.parse_args().parts)
