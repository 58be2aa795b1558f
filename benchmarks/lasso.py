"""The lasso's path to 50 columns beside glmnet's, for numbers, classes and survival."""

import shutil
import subprocess
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Contest, Job, SelfTimed
from benchmarks.workloads import Unavailable, data_folder, load
from featsift.methods.lasso.newton import Fit, Penalty
from featsift.methods.lasso.path import follow_path
from featsift.methods.lasso.selector import Lasso
from featsift.table.convert import as_table
from featsift.table.encoder import standardize

K = 50


def real_table(name):
    """A table of the catalogue as filled numbers, and its target as a selector takes it."""
    folder = data_folder() / "tables"
    entry = pd.read_csv(folder / "catalog.csv", index_col=0).fillna("").loc[name]
    frame = pd.read_csv(folder / f"{name}.csv.gz").drop(columns=entry["drop"].split())
    if entry.task == "several":
        y = frame.filter(regex="^y_")
        frame, y = frame.drop(columns=y.columns), y.to_numpy()
    else:
        y = frame.pop(entry.target).to_numpy()
    if entry.task == "survival":
        y = np.rec.fromarrays([frame.pop(entry.event) == 1, y * 1.0], names="event,time")
    X = pd.get_dummies(frame, drop_first=True).astype(float)
    return X.fillna(X.mean()).loc[:, X.std() > 0].to_numpy(), y


def glmnet(job, X, target, alpha=1.0, k=K, weights=1.0, offsets=0.0):
    """The lines of numbers that glmnet.R prints."""
    if shutil.which("Rscript") is None:
        raise Unavailable("Rscript with glmnet is not on PATH")
    y = target.values
    family = {"regression": "gaussian", "count": "poisson", "several": "mgaussian"}.get(target.task)
    if target.task == "survival":  # glmnet refuses a time of zero, and only the order matters.
        family, y = "cox", np.column_stack([target.times + 1, target.events])
    elif target.n_classes:
        family = "binomial" if target.n_classes == 2 else "multinomial"
    with tempfile.TemporaryDirectory() as folder:
        path, ones = Path(folder, "table.bin"), np.ones(len(X))
        np.vstack([X.T, weights * ones, offsets * ones, y.T]).tofile(path)
        script = Path(__file__).with_name("glmnet.R")
        command = ["Rscript", script, job, path, *map(str, (*X.shape, family, alpha, k))]
        done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise Unavailable(f"glmnet did not run: {done.stderr.strip()[-200:]}")
    return [np.array(line.split(), float) for line in done.stdout.splitlines()]


def coefficients(variables, loss, penalty, **options):
    """A row per output, at one penalty."""
    first = next(follow_path(variables, loss, **options)).penalty
    penalties = np.geomspace(first, penalty, 30)[1:]
    *_, point = follow_path(variables, loss, penalties=penalties, **options)
    coef = np.zeros((len(point.coef), len(variables.offsets)))
    coef[:, variables.of_columns(point.columns)] = point.coef
    return coef


def cost(variables, loss, penalty, coef):
    """The lasso's objective, at the best intercepts."""
    nothing = Penalty(np.zeros(1, np.int64), np.empty(0), np.empty(0))
    fit = Fit(variables, loss, (coef @ variables.matrix).T)
    fit.solve(np.empty(0, np.int64), coef[:, :0].copy(), nothing, 1e-6)
    return fit.value / len(loss.weights) + penalty * np.linalg.norm(coef, axis=0).sum()


def against_glmnet(read, task, workload):
    X, y = read(workload)
    table = as_table(X, y, task)

    def peer():
        seconds, *result = glmnet("path", X, table.y)
        return SelfTimed(result, seconds[0])

    def agree(_, theirs):
        """glmnet stops early by default, so ours must be as near the minimum, or nearer."""
        variables, loss, (penalty,) = standardize(table, False), table.rows.loss(), theirs[0]
        ours = coefficients(variables, loss, penalty)
        theirs = theirs[1].reshape(len(ours), -1) * X.std(axis=0)
        gap = np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)
        excess = cost(variables, loss, penalty, ours) / cost(variables, loss, penalty, theirs) - 1
        return excess < 1e-4, f"objective {excess:+.0e} of glmnet's; coefficients {gap:.1%} apart"

    def ours():
        """In CPU seconds on one thread, as glmnet is timed. BLAS's idle threads may still spin."""
        fit = partial(Lasso(K, task=task, n_jobs=1).fit, X, y)
        return SelfTimed(None, min(timeit.repeat(fit, timer=time.thread_time, number=1)))

    return Contest(ours, peer, agree)


JOBS = [
    Job(f"Lasso, {name}", "glmnet", tables, partial(against_glmnet, read, task), (2, 1))
    for name, read, task, tables in (
        ("numbers", real_table, "regression", ("riboflavin", "wheat", "solubility", "ames")),
        ("classes", load, "classification", ("ALLAML", "madelon", "TOX-171", "COIL20", "mid")),
        ("survival", real_table, "survival", ("chop", "dbcd", "nsbcd", "support2")),
    )
]
