"""What `adjust` does on tables with batches and clinical columns; and survival on a tall table.

python -m benchmarks.studies.covariates [batches] [sex] [clinical] [tall]
"""

import os
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

import featsift as fs

DATA = Path(os.environ["FEATSIFT_DATA"])
SEEDS = 60


def find(name):
    return pd.read_csv(next(DATA.rglob(name)))


def batches():
    """Labels drawn from the batch alone, with and without a planted gene."""
    frame = find("autism_batch.csv.gz").drop(columns="status")
    batch, rows = pd.factorize(frame["batch"])[0], []
    for seed in range(SEEDS):
        rng = np.random.default_rng(seed)
        odds = rng.permutation(np.linspace(-1.5, 1.5, batch.max() + 1))[batch]
        y = rng.logistic(size=len(frame)) < odds
        runs = {"adjusted": (y, {"adjust": "batch"})}
        if seed < SEEDS // 4:
            gene = frame.drop(columns="batch").iloc[:, rng.integers(1000)]
            gene = gene - gene.groupby(batch).transform("mean")
            planted = rng.logistic(size=len(frame)) < odds + (gene / gene.std()).to_numpy()
            runs |= {"dropped": (y, {"drop": "batch"}), "planted": (planted, {"adjust": "batch"})}
        for run, (labels, options) in runs.items():
            found = fs.select(frame, labels, random_state=seed, n_jobs=1, **options)
            warns = any(check.kind == "batch" for check in found.checks)
            rows.append((run, found.score, found.chance, found.beats_chance, warns))
    table = pd.DataFrame(rows, columns=["run", "score", "chance", "claims", "warns"])
    print(table.groupby("run").mean().round(3))


def sex():
    frame, genes = find("gse5859_batch.csv.gz"), find("gse5859_genes.csv")
    for k in (None, 5, 10):
        found = fs.select(frame, "group", adjust="month", k=k, n_jobs=1)
        print(k, found.answer, genes[genes.isin(found.features).any(axis=1)], sep="\n")


def clinical():
    frame = find("nki70.csv.gz")
    covariates = [name for name in frame if name.startswith("fac_") or name == "num_Age"]
    print(covariates, fs.select(frame, "time", event="event", adjust=covariates, n_jobs=1).answer)


def tall():
    frame = find("support2.csv.gz")
    fs.select(frame.sample(1000, random_state=0), "time", event="event", n_jobs=1)  # Compiles.
    start = time.process_time()
    found = fs.select(frame, "time", event="event", n_jobs=1)
    print(found.answer, [check.message for check in found.checks])
    print(f"{time.process_time() - start:.1f} CPU seconds")


if __name__ == "__main__":
    for study in (batches, sex, clinical, tall):
        if study.__name__ in sys.argv or len(sys.argv) == 1:
            study()
