"""Reading each format, beside the plain library call that judges and checks nothing."""

import atexit
import shutil
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.io import loadmat, savemat
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from benchmarks.harness import Contest, Job
from benchmarks.workloads import generate
from featsift.files.options import FileOptions
from featsift.files.read import read_dataset

NUMBERS = ("100 x 10000", "50000 x 20")
MIXED = (*NUMBERS, "50000 x 20 mixed")
SHEETS = ("20 x 10000", "10000 x 20 mixed")  # Writing larger workbooks would take minutes.


TEXT = ("50000 x 40 levels", "50000 x 20 ids", "500 x 2000 levels")


def words(workload):
    """All text, with 5% gaps: eight levels, or ids that hardly ever repeat."""
    rng, (n_rows, _, n_columns, kind) = np.random.default_rng(0), workload.split()
    codes = rng.integers(8 if kind == "levels" else 10**9, size=(int(n_rows), int(n_columns)))
    frame = pd.DataFrame(codes).map("word-{:x}".format).mask(rng.random(codes.shape) < 0.05)
    return frame.add_prefix("c").assign(y=codes[:, 0] % 2)


def table(workload):
    if workload in TEXT:
        return words(workload)
    X, y = generate(*map(int, workload.split()[::2]))
    frame = pd.DataFrame(X.round(4)).add_prefix("c")
    if workload.endswith("mixed"):
        for name in frame.columns[:8]:
            frame[name] = "level " + (3 * frame[name]).round().astype(int).astype(str)
        frame["c8"] = frame["c8"].where(frame["c8"] < 1)
    return pd.concat([frame, pd.Series(y, name="y")], axis=1)


def as_text(**form):
    return (
        lambda frame, path: frame.to_csv(path, index=False, **form),
        lambda path: pd.read_csv(path, low_memory=False, **form).iloc[:, :-1],
    )


def arrays(frame):
    return {"X": frame.iloc[:, :-1].to_numpy(), "y": frame["y"].to_numpy()}


FORMATS = {
    "csv": ("pandas", *as_text()),
    "semicolons.csv": ("pandas", *as_text(sep=";", decimal=",")),
    "tsv.gz": ("pandas", *as_text(sep="\t")),
    "xlsx": (
        "pandas with calamine",
        lambda frame, path: frame.to_excel(path, index=False),
        lambda path: pd.read_excel(path, engine="calamine").iloc[:, :-1],
    ),
    "parquet": ("pandas", pd.DataFrame.to_parquet, lambda path: pd.read_parquet(path).iloc[:, :-1]),
    "mat": (
        "SciPy",
        lambda frame, path: savemat(path, arrays(frame), do_compression=True),
        lambda path: loadmat(path)["X"],
    ),
    "npz": (
        "NumPy",
        lambda frame, path: np.savez_compressed(path, **arrays(frame)),
        lambda path: np.load(path)["X"],
    ),
    "svm": (
        "scikit-learn",
        lambda frame, path: dump_svmlight_file(**arrays(frame), f=str(path)),
        lambda path: load_svmlight_file(path)[0],
    ),
}


def same_cells(ours, theirs):
    ours, theirs = (pd.DataFrame(X.toarray() if sparse.issparse(X) else X) for X in (ours, theirs))
    is_same = ours.shape == theirs.shape and ((ours == theirs) | ours.isna() & theirs.isna())
    return bool(np.all(is_same)), "the same cells"


def against_the_library(suffix, workload):
    _, write, read_plainly = FORMATS[suffix]
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    write(table(workload), path := folder / f"table.{suffix}")
    return Contest(
        lambda: read_dataset(path, FileOptions(), "y").X, lambda: read_plainly(path), same_cells
    )


JOBS = [
    Job(
        f"Read {suffix}",
        peer,
        SHEETS if suffix == "xlsx" else MIXED if peer == "pandas" else NUMBERS,
        partial(against_the_library, suffix),
    )
    for suffix, (peer, *_) in FORMATS.items()
]
JOBS.append(
    Job("Read csv of text", "pandas", TEXT, partial(against_the_library, "csv"), (0.4, 0.4))
)
