"""mRMR, JMI and CMIM beside praznik, and FCQ beside mrmrs."""

import shutil
import subprocess
import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np

import featsift as fs
from benchmarks.harness import THREADS, Contest, Job, SelfTimed
from benchmarks.workloads import STANDARD, Unavailable, load, three_levels

K = 50


def praznik(function, X, y, k=K):
    """praznik's picks, and its criterion at each step in bits."""
    if shutil.which("Rscript") is None:
        raise Unavailable("Rscript with praznik is not on PATH")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.bin")
        np.vstack([X.T, y]).astype(np.int32).tofile(path)
        script = Path(__file__).with_name("praznik.R")
        command = ["Rscript", script, function, path, *map(str, (*X.shape, k, THREADS))]
        done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise Unavailable("praznik did not run")
    (seconds, *picks), scores = (line.split() for line in done.stdout.splitlines())
    return SelfTimed((np.array(picks, int), np.array(scores, float)), float(seconds))


@cache
def praznik_on(function, workload):
    X, y = load(workload)
    return praznik(function, three_levels(X), y)


def same_up_to_a_tie(selector, theirs):
    """After a tie the paths may part, so the picks must match until the criteria are equal."""
    picks, scores = theirs
    parted = np.flatnonzero(selector.order_[: len(picks)] != picks)
    if not len(parted):
        return True, f"same {len(picks)} picks"
    ours = selector.summary()["criterion"].iloc[parted[0]]
    return abs(ours - scores[parted[0]]) < 1e-9, f"same {parted[0]} picks, then a tie"


def against_praznik(function, selector, workload):
    X, y = load(workload)
    levels = three_levels(X)
    peer = partial(praznik_on, function, workload)
    return Contest(lambda: selector.fit(levels, y), peer, same_up_to_a_tie)


def floats_against_praznik(function, selector, workload):
    X, y = load(workload)
    return Contest(
        lambda: selector.fit(X, y),
        partial(praznik_on, function, workload),
        lambda ours, _: (len(set(ours.order_)) == K, "other bins; praznik's come ready-made"),
    )


def against_mrmrs(workload):
    import mrmrs
    import polars as pl

    X, y = load(workload)
    frame, labels = pl.DataFrame(X, schema=[str(j) for j in range(X.shape[1])]), pl.Series(y)

    def agree(ours, theirs):
        same = ours.order_.tolist() == [int(feature.name) for feature in theirs]
        return same, f"same {K} picks"

    return Contest(
        lambda: fs.MRMR(K, criterion="fcq").fit(X, y),
        lambda: mrmrs.mrmr(frame, labels, K, "classification"),
        agree,
    )


def _praznik_job(name, function, selector, reach, contest=against_praznik):
    return Job(name, "praznik", STANDARD, partial(contest, function, selector), reach)


JOBS = [
    _praznik_job("mRMR", "MRMR", fs.MRMR(K), (30, 8)),
    _praznik_job("mRMR from floats", "MRMR", fs.MRMR(K), (14, 7), floats_against_praznik),
    _praznik_job("JMI", "JMI", fs.JointInformation(K), (8, 3)),
    _praznik_job("JMI from floats", "JMI", fs.JointInformation(K), (10, 4), floats_against_praznik),
    _praznik_job("CMIM", "CMIM", fs.JointInformation(K, criterion="cmim"), (3, 2)),
    Job("FCQ", "mrmrs", STANDARD, against_mrmrs, (8, 4)),
]
