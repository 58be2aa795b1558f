"""The real tables that the defaults are judged on, each as a frame and an array of targets."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io import loadmat
from sklearn.model_selection import KFold, ShuffleSplit, StratifiedKFold

TALL = "ames chicago coil2000 communities_crime lending_club musk2 splice_dna".split()
WIDE = "riboflavin eyedata wheat covid colon".split()
# These had no part in any choice of a default.
TALL_ASIDE, WIDE_ASIDE = (
    ["cells", "solubility", "spambase"],
    ["labor_proteomics", "ALLAML", "Prostate-GE"],
)
MOST_ROWS = 8_000


def real_table(name):
    """Two classes become flags, and text becomes categories. Group columns are left out."""
    folder = Path(os.environ["FEATSIFT_DATA"])
    if (folder / f"{name}.mat").exists():
        content = loadmat(folder / f"{name}.mat")
        y = content["Y"].ravel()
        return pd.DataFrame(content["X"] * 1.0).add_prefix("x"), y == y.max()
    entry = pd.read_csv(folder / "tables/catalog.csv", index_col="name").fillna("").loc[name]
    frame = pd.read_csv(folder / f"tables/{name}.csv.gz")
    if len(frame) > MOST_ROWS:
        frame = frame.sample(MOST_ROWS, random_state=0).sort_index(ignore_index=True)
    X = frame.drop(columns=[entry.target, *entry.group.split(), *entry["drop"].split()])
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude=["number", "bool"]), "category"))
    y = frame[entry.target].to_numpy()
    return X, y == np.unique(y)[-1] if entry.task == "classification" else y.astype(np.float64)


def splits(y, count=3):
    return list(ShuffleSplit(count, test_size=0.25, random_state=0).split(y))


def shuffled_folds(y, seed):
    kind = StratifiedKFold if y.dtype == bool else KFold
    return list(kind(5, shuffle=True, random_state=seed).split(y, y))
