"""Permutation importance beside pyfru, Gini importance beside oneDAL, and Boruta beside BorutaPy.

Every forest has 500 fully grown trees, and tries as many columns at each node as its peer does.
"""

from functools import partial

import numpy as np

import featsift as fs
from benchmarks.harness import THREADS, Contest, Job
from benchmarks.workloads import generate, load

N_TREES, BORUTA_ROUNDS = 500, 20
TABLES = ("ALLAML", "COIL20", "madelon", "omics", "mid")


def table(workload):
    """X, y, and whether y holds classes. Two tables exist only for the forests."""
    rng = np.random.default_rng(0)
    if workload == "regression":
        X = generate(5_000, 100)[0]
        return X, X[:, :5].sum(axis=1) + X[:, 5] * X[:, 6] + rng.normal(size=len(X)), False
    if workload == "text":
        import polars as pl

        # pyfru splits into sets only up to five levels, and reads more as numbers.
        levels = rng.integers(0, [3, 4, 5] * 20, (5_000, 60))
        y = (levels[:, :6] % 2).sum(axis=1) + rng.normal(size=len(levels)) > 2.5
        return pl.DataFrame(levels).cast(pl.String).cast(pl.Categorical), y.astype(int), True
    return *load(workload), True


def pyfru_importance(X, y, has_classes, seed=0):
    """A function that fits pyfru. Building its Arrow input is left out of the timing."""
    import polars as pl
    import pyfru

    frame = pl.DataFrame(X, orient="row") if isinstance(X, np.ndarray) else X
    target = pl.Series(y.astype(str), dtype=pl.Categorical) if has_classes else pl.Series(y)
    kind = pyfru.RandomForestClassifier if has_classes else pyfru.RandomForestRegressor
    tries = int(np.sqrt(X.shape[1])) if has_classes else X.shape[1] // 3

    def fit():
        forest = kind(N_TREES, tries, False, True, seed=seed, threads=THREADS)
        forest.fit(frame, target)
        return np.nan_to_num(forest.importance())  # A column that no tree used has none.

    return fit


def onedal_importance(X, y, has_classes):
    import daal4py

    options = {
        "method": "hist",
        "fptype": "float",
        "nTrees": N_TREES,
        "bootstrap": True,
        "minObservationsInLeafNode": 1,
        "minBinSize": 1,
        "varImportance": "MDI",
    }
    train = daal4py.decision_forest_regression_training
    if has_classes:
        classes, y = np.unique(y, return_inverse=True)
        train = partial(daal4py.decision_forest_classification_training, len(classes))
    cells, target = np.ascontiguousarray(X, np.float32), y.astype(np.float32)[:, None]
    daal4py.daalinit(THREADS)
    return lambda: train(**options).compute(cells, target).variableImportance.ravel()


def against_pyfru(workload):
    X, y, has_classes = table(workload)
    selector = fs.ForestImportance(n_estimators=N_TREES)

    def agree(ours, theirs):
        # Two forests differ by chance, so the yardstick is our own forest under another seed.
        other = fs.ForestImportance(n_estimators=N_TREES, random_state=1).fit(X, y)
        found, own = np.corrcoef([ours.scores_, theirs, other.scores_])[0, 1:]
        return found > own - 0.1, f"correlation {found:.3f}; across seeds {own:.3f}"

    return Contest(lambda: selector.fit(X, y), pyfru_importance(X, y, has_classes), agree)


def against_onedal(workload):
    X, y, has_classes = table(workload)
    selector = fs.ForestImportance(10, importance="gini", n_estimators=N_TREES)

    def agree(ours, theirs):
        # oneDAL's scores are flatter than the textbook's, so only places can be compared. On COIL20
        # they correlate 0.5 with scikit-learn's, which the tests hold ours to.
        beaten = np.mean(theirs[ours.order_, None] > theirs)
        return beaten > 0.75, f"by its scores, our top 10 beat {beaten:.0%} of the columns"

    return Contest(lambda: selector.fit(X, y), onedal_importance(X, y, has_classes), agree)


def borutapy(X, y, n_rounds, seed=0, n_jobs=THREADS):
    from boruta import BorutaPy
    from sklearn.ensemble import RandomForestClassifier

    forest = RandomForestClassifier(n_jobs=n_jobs)
    peer = BorutaPy(forest, N_TREES, alpha=0.01, max_iter=n_rounds + 1, random_state=seed)
    return peer.fit(X, y)


def against_borutapy(workload):
    X, y = load(workload)

    def agree(ours, theirs):
        # Its test is the laxer one, so after so few rounds ours has more still tentative.
        confirmed = np.flatnonzero(theirs.support_)
        n_kept = len(np.setdiff1d(confirmed, ours.rejected_))
        n_left = len(ours.confirmed_) + len(ours.tentative_)
        return 2 * n_kept > len(confirmed), (
            f"{n_kept} of its {len(confirmed)} confirmed are among our {n_left} not rejected"
        )

    selector = fs.Boruta(max_iter=BORUTA_ROUNDS, n_estimators=N_TREES)
    return Contest(lambda: selector.fit(X, y), lambda: borutapy(X, y, BORUTA_ROUNDS), agree)


JOBS = [
    Job("Forest, permutation", "pyfru", TABLES, against_pyfru, (5, 3)),
    Job("Forest, permutation, regression", "pyfru", ("regression",), against_pyfru),
    Job("Forest, permutation, text columns", "pyfru", ("text",), against_pyfru, (6, 6)),
    Job("Forest, Gini", "oneDAL", TABLES, against_onedal, (3, 2)),
    Job("Forest, Gini, other tables", "oneDAL", ("regression",), against_onedal),
    Job("Boruta", "BorutaPy", ("colon",), against_borutapy, (30, 30)),
]
