"""Which model `select` should use by default: held-out scores on Auto's top 12 columns."""

import warnings

import numpy as np
import pandas as pd

import featsift as fs
from benchmarks.jobs import churn_table
from benchmarks.studies.auto import table_of
from benchmarks.workloads import generate

SMALL = "colon GLIOMA Prostate-GE TOX-171 Yale redundant rare interactions friedman"


def main():
    warnings.simplefilter("ignore")
    tables = {name: table_of(name) for name in [*SMALL.split(), "madelon"]}
    datasets = {name: (table.to_frame(), table.y.labels) for name, table in tables.items()}
    for n_rows in (1_000, 3_000, 10_000):
        frame = churn_table(np.random.default_rng(0), n_rows).drop(columns="date")
        datasets[f"churn, {n_rows} rows"] = (frame, "left")
    datasets["15 classes, 4000 rows"] = generate(4_000, 100, n_classes=15)
    found = {
        model: fs.compare(datasets, "auto", 12, model=model, n_splits=6).summary()
        for model in ("svm", "boosting", "forest", "linear", "1nn")
    }
    scores = pd.DataFrame({m: each.set_index("dataset")["score"] for m, each in found.items()})
    scores.loc["mean of the small ones"] = scores.loc[SMALL.split()].mean()
    print(scores.round(3).to_string())


if __name__ == "__main__":
    main()
