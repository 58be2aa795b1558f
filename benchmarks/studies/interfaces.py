"""Milliseconds for each feature, through each interface, on tables of several shapes and kinds.

A command's time includes reading a CSV file, and leaves out starting Python.
"""

import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse
from typer.testing import CliRunner

import featsift as fs
from benchmarks.workloads import generate
from featsift.cli import app
from featsift.methods.factory import make_selector

METHODS = "auto boosting lasso mrmr jmi mrmr-fcq forest rfs nrfs relieff multisurf laplacian"
SHAPES = {"tiny": (40, 12), "base": (700, 300), "10x rows": (7000, 300), "10x columns": (700, 3000)}


def cases(folder):
    """Each case's name, table and target. The variants are of the base table."""
    for shape, size in SHAPES.items():
        X, y = generate(*size, n_classes=2, seed=7)
        frame = pd.DataFrame(X := X.round(5)).add_prefix("c")
        frame.assign(y=y).to_csv(path := folder / "table.csv", index=False)
        forms = {
            "NumPy": X,
            "pandas": frame,
            "polars": pl.from_pandas(frame),
            "sparse": sparse.csr_array(X * (X > 1.28)),
            "AnnData": anndata.AnnData(frame),
            "command": path,
        }
        yield from ((f"{shape}, {name}", form, y) for name, form in forms.items())
    X, y = generate(*SHAPES["base"], n_classes=2, seed=7)
    yield "5 classes", *generate(*SHAPES["base"], n_classes=5, seed=7)
    yield "regression", X, X[:, :5].sum(axis=1)
    yield "gaps", np.where(np.random.default_rng(0).random(X.shape) < 0.3, np.nan, X), y
    yield "text", pd.DataFrame(X.round().astype(str)), y


def command(*arguments):
    outcome = CliRunner().invoke(app, list(map(str, arguments)))
    assert outcome.exit_code == 0, outcome.output


def call_of(feature, X, y, folder):
    saved = folder / "saved"
    if isinstance(X, Path):
        if feature == "predict":
            command("select", X, "-t", "y", "--out", saved)
            return partial(command, "predict", saved, X, "--out", folder / "new.csv")
        own = {
            "save": ["select", "--out", saved],
            "compare": ["compare", "--methods", "mrmr,lasso"],
        }
        own |= {
            "select": ["select"],
            "discover": ["discover"],
            "SelectCV": ["select", "-m", "mrmr"],
        }
        return partial(command, *own.get(feature, ["rank", "-m", feature]), X, "-t", "y")
    if feature in ("predict", "save"):
        result = fs.select(X, y)
        return partial(result.predict, X) if feature == "predict" else partial(result.save, saved)
    if feature == "compare":
        return partial(fs.compare, {"table": (X, y)}, ["mrmr", "lasso"])
    if feature in ("select", "discover"):
        return lambda: str(getattr(fs, feature)(X, y))
    selector = fs.SelectCV(fs.MRMR()) if feature == "SelectCV" else make_selector(feature)
    return partial(selector.fit, X, y)


def milliseconds(call):
    timings = []
    while len(timings) < 5 and (len(timings) < 2 or sum(timings[1:]) < 0.3):
        start = time.perf_counter()
        call()
        timings.append(time.perf_counter() - start)
    return 1000 * min(timings)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    features = sys.argv[1:] or f"select save predict discover SelectCV compare {METHODS}".split()
    print(" " * 20, *(f"{name:>9}" for name in features))
    with tempfile.TemporaryDirectory() as folder:
        for name, X, y in cases(folder := Path(folder)):
            row = (milliseconds(call_of(feature, X, y, folder)) for feature in features)
            print(f"{name:20}", *(f"{each:9.1f}" for each in row), flush=True)
