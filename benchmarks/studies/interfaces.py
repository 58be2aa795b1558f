"""Milliseconds per fit for each method, through each interface, on awkward tables."""

import sys
import time
import warnings

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse

from benchmarks.workloads import generate
from featsift.methods.factory import make_selector

METHODS = "auto mrmr jmi mrmr-fcq forest rfs nrfs relieff multisurf laplacian trace-ratio"
SHAPES = {"tiny": (40, 12), "wide": (90, 12_000), "tall": (8_000, 40), "square": (600, 500)}


def cases():
    """Each case's name, table and target. The variants are of the square table."""
    for shape, size in SHAPES.items():
        X, y = generate(*size, n_classes=3, seed=7)
        frame = pd.DataFrame(X).add_prefix("c")
        yield from (
            (shape, X, y),
            (f"{shape} pandas", frame, y),
            (f"{shape} polars", pl.from_pandas(frame), y),
        )
    yield "regression", X, X[:, :5].sum(axis=1)
    yield "sparse", sparse.csr_array(X * (X > 1.6)), y
    yield "gaps", np.where(np.random.default_rng(0).random(X.shape) < 0.3, np.nan, X), y
    yield "text", pd.DataFrame(X.round().astype(str)), y


def milliseconds(selector, X, y):
    timings = []
    while len(timings) < 5 and (len(timings) < 2 or sum(timings[1:]) < 0.3):
        start = time.perf_counter()
        selector.fit(X, y)
        timings.append(time.perf_counter() - start)
    return 1000 * min(timings)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    methods = sys.argv[1:] or METHODS.split()
    print(" " * 14, *(f"{name:>11}" for name in methods))
    for name, X, y in cases():
        row = (f"{milliseconds(make_selector(method), X, y):11.1f}" for method in methods)
        print(f"{name:14}", *row, flush=True)
