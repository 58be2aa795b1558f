"""Power and false share of `discover` on targets planted in real columns, and on HIV resistance.

python -m benchmarks.studies.discoveries planted [SEEDS [TABLE ...]]
python -m benchmarks.studies.discoveries ipss [SEEDS [TABLE ...]]    (pip install ipss)
python -m benchmarks.studies.discoveries hiv
python -m benchmarks.studies.discoveries speed
"""

import sys
import time

import numpy as np
import pandas as pd

import featsift as fs
from benchmarks.studies.planted import KINDS, columns_of, plant, score
from benchmarks.workloads import data_folder

# The defaults were set on chop, Prostate-GE and COIL20, with seeds from 1,000.
TABLES = ("chop", "chop:1500", "Prostate-GE", "COIL20", "wheat", "communities_crime")
RATES = (0.05, 0.1, 0.2)
NEIGHBOUR = 0.5  # The correlation from which a column counts as its true neighbour.


def sets_by_rate(X, y):
    """The sets' positions at each of RATES. A q-value does not depend on the rate asked for."""
    if y.dtype.names:  # Survival, in the form that a selector takes.
        selector = fs.Signals(fdr=max(RATES), n_jobs=1).fit(X, y)
        sets, q_values = selector.sets_, selector.summary()["q"]
    else:
        found = fs.discover(X, y, fdr=max(RATES), n_jobs=1)
        sets, q_values = [[int(name[1:]) for name in names] for names in found.sets], found.q_values
    return {rate: sets[: sum(q <= rate for q in q_values)] for rate in RATES}


def planted(n_seeds=40, *tables):
    records = []
    for table in tables or TABLES:
        X = columns_of(table)
        for kind in KINDS:
            for seed in range(int(n_seeds)):
                y, true = plant(X, kind, seed)
                for rate, sets in sets_by_rate(X, y).items():
                    records.append((table, kind, rate, *score(sets, true), list(map(len, sets))))
        runs = pd.DataFrame(records, columns=["table", "kind", "fdr", "power", "false", "sizes"])
        own = runs[runs["table"] == table]
        means = own.pivot_table(["power", "false"], "fdr", "kind", sort=False)
        cells = means["power"].map("{:.2f} / ".format) + means["false"].map("{:.3f}".format)
        sizes = own[own["fdr"] == 0.1]["sizes"].explode().dropna()
        print(f"{table}: power / false share; median size {sizes.median():g}")
        print(cells.to_string(), flush=True)
    print(runs.groupby("fdr")[["power", "false"]].mean().round(3))


def with_neighbours(X, sets, true):
    """`score`, with each set widened to the true columns that are correlated with a member."""
    are_near = np.abs(X.T @ X[:, true]) / len(X) >= NEIGHBOUR
    return score([true[are_near[members].any(axis=0)] for members in sets], true)


def ipss(n_seeds=3, *tables):
    from ipss import ipss as peer

    def theirs(X, y):
        q_values = peer(X, y, selector="gb", n_jobs=1)["q_values"]
        return [[column] for column, q in q_values.items() if q <= 0.1]

    def ours(X, y):
        return sets_by_rate(X, y)[0.1]

    for table in tables or ("chop:1500", "wheat"):
        X = columns_of(table)
        ours(X, plant(X, "linear", 0)[0])  # Compiles.
        for kind in KINDS[:3]:
            records = []
            for seed in range(int(n_seeds)):
                y, true = plant(X, kind, seed)
                for method in (theirs, ours):
                    np.random.seed(seed)  # noqa: NPY002  IPSS takes no seed.
                    start = time.process_time()
                    sets = method(X, y)
                    seconds = time.process_time() - start
                    scores = *score(sets, true), *with_neighbours(X, sets, true)
                    records.append((method.__name__, *scores, seconds))
            names = ["method", "power", "false", "power near", "false near", "seconds"]
            means = pd.DataFrame(records, columns=names).groupby("method").mean().round(2)
            print(f"{table}, {kind}\n{means}", flush=True)


def hiv():
    """Positions of the protease, against those that treatment is known to select."""
    frame = pd.read_csv(data_folder() / "omics/hiv_pi.csv.gz")
    listed = pd.read_csv(data_folder() / "omics/hiv_tsm.csv").query("drug_class == 'PI'")
    listed, totals = set(listed["position"]), np.zeros(2, int)
    for drug in frame.filter(regex="^y_"):
        found = fs.discover(frame.filter(regex="^P"), np.log(frame[drug]), fdr=0.1)
        positions = {int(names[0][1:].split(".")[0]) for names in found.sets}
        counts = len(positions & listed), len(positions - listed)
        totals += counts
        print(f"{drug}: {counts[0]} listed, {counts[1]} others")
    print(f"In all, by each set's first column: {totals[0]} listed, {totals[1]} others")


def speed():
    rng = np.random.default_rng(0)
    for n_rows, n_columns in ((100, 4_000), (100, 4_000), (1_000, 20_000), (1_000, 200_000)):
        X = rng.standard_normal((n_rows, n_columns), np.float32)
        y, true = plant(X, "linear", 0)
        start = time.process_time()
        sets = sets_by_rate(X, y)[0.1]
        seconds = time.process_time() - start
        print(f"{n_rows:,} x {n_columns:,}: {seconds:.2f} CPU s, power {score(sets, true)[0]:.2f}")


if __name__ == "__main__":
    {f.__name__: f for f in (planted, ipss, hiv, speed)}[sys.argv[1]](*sys.argv[2:])
