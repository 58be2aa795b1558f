"""Counts whose depth goes with the label, marker panels, and a large sparse table of cells."""

import resource
import sys
import time
import warnings

import numpy as np
import pandas as pd
from scipy import sparse, stats
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import featsift as fs
from benchmarks.workloads import data_folder
from featsift.table.assay import Assay

N_TRUE = 10
LEVELS = {"deep": 5.0, "middling": 3.0, "shallow": 1.0}  # The mean log count of a gene.


def bulk_counts(seed, level, fold):
    """60 samples by 1,000 genes. Cases are twice as deep, and the first genes differ by `fold`."""
    rng, y = np.random.default_rng(seed), np.arange(60) % 2
    means = rng.lognormal(level, 1.8, 1000) * rng.gamma(10, 0.1, (60, 1000))
    means[:, :N_TRUE] *= fold ** y[:, None]
    depths = rng.lognormal(0, 0.2, 60) * (1 + y)
    return pd.DataFrame(rng.poisson(depths[:, None] * means)), y


def forms(counts):
    return {
        "default": Assay().mark(counts.copy()),
        "log-CPM by hand": np.log2(1 + 1e6 * counts.div(counts.sum(axis=1), axis=0)),
    }


def depth():
    for fold, n_seeds in ((1, 20), (2, 6)):
        rows = []
        for i, (name, level) in enumerate(LEVELS.items()):
            for seed in range(n_seeds):
                counts, y = bulk_counts([seed, i, fold], level, fold)
                for form, X in forms(counts).items():
                    found = fs.select(X, y, k=None if fold == 1 else N_TRUE)
                    n_true = sum(gene < N_TRUE for gene in found.features) * (fold > 1)
                    rows.append((name, form, found.beats_chance, found.score, n_true))
        table = pd.DataFrame(rows, columns=["counts", "form", "claims", "AUC", "true genes"])
        print(f"Fold change {fold}, {n_seeds} seeds each")
        print(table.groupby(["counts", "form"], sort=False).mean().round(3), flush=True)


def single_cells(seed, depths, fold, n_cells=600, n_genes=800):
    """Two cohorts of mostly zero counts. Each type has a depth, and four markers up by `fold`."""
    rng, y = np.random.default_rng(seed), np.arange(n_cells) % len(depths)
    rates = np.tile(rng.lognormal(-2, 1.3, n_genes), (len(depths), 1))
    rates[:, : 4 * len(depths)] = 0.3 * fold ** np.repeat(np.eye(len(depths)), 4, axis=1)
    for _ in range(2):
        sizes = np.array(depths)[y] * rng.lognormal(0, 0.35, n_cells)
        means = rates[y] * rng.gamma(3, 1 / 3, (n_cells, n_genes)) * sizes[:, None]
        yield pd.DataFrame(rng.poisson(means)), y


def pbmc_counts():
    """Five splits of the counts, which the file's log-normalized `raw` and totals give back."""
    import anndata

    cells = anndata.read_h5ad(data_folder() / "omics/pbmc68k_reduced.h5ad")
    counts = np.expm1(cells.raw.X.toarray()) * cells.obs[["n_counts"]].to_numpy() / 1e4
    counts, y = pd.DataFrame(counts.round()), cells.obs["bulk_labels"].to_numpy(str)
    for split in StratifiedKFold(5, shuffle=True, random_state=0).split(counts, y):
        yield [(counts.iloc[rows], y[rows]) for rows in split]


def cells():
    """Single cells whose types differ in depth: claims, markers, and the model on new cells."""

    def made(n_seeds, depths, fold):
        return (single_cells([seed, fold], depths, fold) for seed in range(n_seeds))

    cases = {
        "no marker, depths 1 and 2": (None, 0, made(20, [1, 2], 1)),
        "no marker, depths 1 and 1.2": (None, 0, made(10, [1, 1.2], 1)),
        "no marker, 5 types, depths 1 to 4": (None, 0, made(10, [1, 1.5, 2, 3, 4], 1)),
        "8 markers, depths 1 and 2": (8, 8, made(5, [1, 2], 3)),
        "20 markers, 5 types, depths 1 to 4": (20, 20, made(5, [1, 1.5, 2, 3, 4], 6)),
        "20 markers, one type a tenth as deep": (20, 20, made(5, [0.3, 3, 3, 3, 3], 6)),
        "pbmc68k counts": (20, 0, pbmc_counts()),
    }
    for name, (k, n_true, cohorts) in cases.items():
        rows = []
        for (old, y), (new, truth) in cohorts:
            for form, X in forms(old).items():
                found = fs.select(X, y, k=k, task="classification")
                on_new = balanced_accuracy_score(truth, found.predict(forms(new)[form]))
                n_found = sum(gene < n_true for gene in found.features)
                rows.append((form, found.beats_chance, found.score, n_found, on_new))
        table = pd.DataFrame(rows, columns=[name, "claims", "score", "markers", "on new cells"])
        print(table.groupby(name, sort=False).mean().round(3), flush=True)


def rank_sum_markers(X, y, per_type=2):
    scores = (stats.ranksums(X[y == kind], X[y != kind]).statistic for kind in np.unique(y))
    return np.unique([np.argsort(-score)[:per_type] for score in scores])


def markers():
    """Both panels are chosen on the same training rows, and scored with the same model."""
    import anndata

    cells = anndata.read_h5ad(data_folder() / "omics/pbmc68k_reduced.h5ad")
    X, y, rows = cells.X, cells.obs["bulk_labels"].to_numpy(str), []
    model = make_pipeline(
        StandardScaler(), LogisticRegression(class_weight="balanced", max_iter=999)
    )
    for seed in range(3):
        for train, test in StratifiedKFold(5, shuffle=True, random_state=seed).split(X, y):
            panels = {
                "20 genes": fs.Auto(20).fit(cells[train], "bulk_labels").order_,
                "two markers per type": rank_sum_markers(X[train], y[train]),
            }
            for name, genes in panels.items():
                guesses = model.fit(X[train][:, genes], y[train]).predict(X[test][:, genes])
                rows.append((name, balanced_accuracy_score(y[test], guesses)))
    print(pd.DataFrame(rows, columns=["panel", "score"]).groupby("panel").agg(["mean", "sem"]))


def large(n_cells=100_000, n_genes=20_000, n_types=20):
    """Counts at 5% fill. Each type has ten markers, which it shows eight times as often."""
    import anndata

    rng, blocks = np.random.default_rng(0), []
    kinds = rng.integers(n_types, size=n_cells)
    rates = np.tile(rng.gamma(1, 0.05, n_genes).astype(np.float32), (n_types, 1))
    for kind in range(n_types):
        rates[kind, 10 * kind : 10 * kind + 10] *= 8
    for part in np.array_split(kinds, n_cells // 500):
        block = sparse.csr_matrix(rng.random((len(part), n_genes), np.float32) < rates[part])
        block.data = rng.geometric(0.6, block.nnz).astype(np.float32)
        blocks.append(block)
    cells = anndata.AnnData(sparse.vstack(blocks), {"type": pd.Categorical(kinds)})
    del blocks
    start, cpu = time.perf_counter(), time.process_time()
    found = fs.select(cells, "type", k=100)
    covered = {int(gene) // 10 for gene in found.features if int(gene) < 10 * n_types}
    print(
        f"{cells.X.nnz / n_cells / n_genes:.1%} fill: {time.perf_counter() - start:.0f} s "
        f"({time.process_time() - cpu:.0f} CPU s), peak "
        f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB, markers of "
        f"{len(covered)} types. {found.answer}"
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    studies = {"depth": depth, "cells": cells, "markers": markers, "large": large}
    for name in sys.argv[1:] or studies:
        studies[name]()
