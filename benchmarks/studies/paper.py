"""Rerun the NRFS paper's experiment under its own protocol and the honest one.

python -m benchmarks.studies.paper OUT [DATA SET ...]. An interrupted run resumes from OUT.
"""

import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import featsift as fs
from benchmarks.workloads import load
from featsift.jobs.compare.protocols import PROTOCOLS
from featsift.report import figures

DATASETS = ("ALLAML", "colon", "GLIOMA", "lung_4level", "Prostate-GE", "COIL20")
PAPER = PROTOCOLS["paper"]
ROUNDS = 30


def convergence(datasets, out):
    """The objective over plain rounds at p = 1 and gamma = 10, against its optimum."""
    drawings, rows = [], []
    for name, (X, y) in datasets.items():
        best = fs.RFS(20, gamma=10).fit(X, y)
        sixth = fs.NRFS(20, p=1, gamma=10, accelerate=False, max_iter=7).fit(X, y)
        plain = {"p": 1, "gamma": 10, "accelerate": False, "max_iter": ROUNDS}
        curves = {
            "NRFS": fs.NRFS(**plain).fit(X, y).objective_,
            "GRFS, projection": fs.GRFS(solver="projection", **plain).fit(X, y).objective_,
            "optimum": np.full(ROUNDS, best.objective_[-1]),
        }
        points = pd.concat(
            pd.DataFrame({"round": np.arange(len(values)), "J": values, "method": method})
            for method, values in curves.items()
        )
        drawings.append(figures.lines(points, "round", "J", "method", name, "Objective"))
        excess = sixth.objective_[-1] / best.objective_[-1] - 1
        rows.append(
            {
                "Data set": name,
                "Rows": len(X),
                "Columns": X.shape[1],
                "Classes": len(set(y)),
                "Above the optimum after 6 rounds": f"{excess:.0%}",
                "Its top 20 found by then": len(set(best.order_) & set(sixth.order_)),
            }
        )
    figures.side_by_side(drawings).savefig(out / "convergence.png", dpi=70)
    return pd.DataFrame(rows)


def accuracy(summary):
    cells = summary.assign(
        cell=[f"{100 * r.score:.1f} ± {100 * r.sd:.1f}" for r in summary.itertuples()]
    )
    means = summary.groupby(["method", "k"], sort=False, as_index=False)["score"].mean()
    cells = pd.concat([cells, means.assign(dataset="Mean", cell=(100 * means["score"]).round(1))])
    table = cells.pivot_table("cell", ["dataset", "k"], "method", aggfunc="first", sort=False)
    return table.reset_index()


def markdown(frame):
    lines = [frame.columns, ["---"] * frame.shape[1], *frame.to_numpy()]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def main(out, *names):
    warnings.simplefilter("ignore")
    (out := Path(out)).mkdir(parents=True, exist_ok=True)
    datasets = {name: load(name) for name in names or DATASETS}
    print(markdown(convergence(datasets, out)), flush=True)
    for protocol in PROTOCOLS:
        start = time.perf_counter()
        result = fs.compare(
            datasets,
            [*PAPER["methods"], *["auto"] * (protocol == "honest")],
            PAPER["ks"],
            protocol=protocol,
            n_splits=PAPER["n_splits"],
            model="1nn",
            scoring="accuracy",
            out=out / protocol,
        )
        verdicts = result.verdicts()
        print(f"Protocol: {result.protocol}; {time.perf_counter() - start:.0f} s")
        print("Clear winners:", verdicts[verdicts["is_clear"]].to_numpy()[:, :3].tolist())
        print(markdown(accuracy(result.summary())), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
