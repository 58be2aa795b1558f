"""Which public tables `select` regroups or tests forward, with that score and the shuffled one."""

import os
import sys
import time
from pathlib import Path

import pandas as pd
import scipy.io
from sklearn.model_selection import KFold, StratifiedKFold

import featsift as fs
from featsift.evaluation.problem import prepare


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
        if found and "--no-scores" not in sys.argv:
            mixed = (StratifiedKFold if rows.y.n_classes else KFold)(
                5, shuffle=True, random_state=0
            )
            scores = [fs.select(X, y, cv=cv, **options).score for cv in (None, mixed)]
            line += f"; {scores[0]:.3f}, and {scores[1]:.3f} shuffled"
        print(line, flush=True)
