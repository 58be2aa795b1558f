"""Which public tables `select` regroups or tests forward, with that score and the shuffled one."""

import os
import time
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.io

import featsift as fs
from featsift.evaluation.judge import Judge
from featsift.evaluation.problem import prepare
from featsift.evaluation.procedure import LARGEST, Procedure, Setting, run_trials


def tables():
    """Name, X, y and options. A table's group column is left in, and not declared."""
    folder = Path(os.environ["FEATSIFT_DATA"])
    for path in sorted(folder.glob("*.mat")):
        held = scipy.io.loadmat(path)
        yield path.stem, held["X"], held["Y"].ravel(), {"task": "classification"}
    yield "boston", pd.read_csv(folder / "boston.csv"), "MEDV", {}
    for entry in pd.read_csv(folder / "tables/catalog.csv").fillna("").itertuples():
        frame = pd.read_csv(folder / f"tables/{entry.name}.csv.gz")
        drop, target, task = entry.drop.split(), entry.target, entry.task
        if task == "survival":
            drop, target, task = [target], entry.event, "classification"
        elif task == "several":
            (target, *drop), task = frame.filter(regex="^y_").columns, "auto"
        yield entry.name, frame, target, {"drop": drop, "task": task}


def score(problem):
    """What `select(X, y, "mrmr", k=20)` scores, without the work on its report."""
    table = problem.table
    k, judge = min(20, table.n_columns), Judge.of(None, None, table.y, 0)
    selector = fs.MRMR(k, task=table.y.task)
    procedure = Procedure(selector, [Setting({}, judge)], np.array([k]), LARGEST, 0)
    trials, _ = run_trials(procedure, table, problem.folds(5, 0))
    return np.mean([trial.outcomes[0].score for trial in trials])


if __name__ == "__main__":
    for name, X, y, options in tables():
        start = time.process_time()
        problem = prepare(X, y, **options)
        found, rows = problem.together, problem.table.rows
        signs = ["copies"] * found.has_copies + ["near-copies"] * found.has_near_copies
        signs += [f"subject {found.subject.name}"] if found.subject else []
        signs += ["drift"] * (found.times is not None)
        line = f"{name} ({time.process_time() - start:.2f} s): {', '.join(signs) or 'unchanged'}"
        if found:
            line += f"; {len(rows.units()):,} rows count as {rows.units().max() + 1:,}"
            mixed = prepare(X, y, seeks_together=False, **options)
            line += f"; {score(problem):.3f}, and {score(mixed):.3f} shuffled"
        print(line, flush=True)
