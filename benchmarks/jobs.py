"""Whole jobs through the command line, from starting Python to the saved report."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Contest, Job
from benchmarks.workloads import Unavailable, data_folder, load

DRIVERS = "tenure usage tickets late rise discount logins contract plan survey".split()


def churn_table(rng, n_rows):
    """5% leave. Ten drivers act linearly, or as a product, a square, levels or a gap."""
    frame = pd.DataFrame(rng.normal(size=(n_rows, 10)), columns=DRIVERS)
    is_silent = rng.random(n_rows) < 0.1
    risk = frame[DRIVERS[:4]] @ [0.8, 0.6, 0.6, 0.4] + rng.logistic(size=n_rows) + 1.3 * is_silent
    risk += 0.9 * frame["rise"] * frame["discount"] + 0.4 * frame["logins"] ** 2
    for name, n_levels in (("contract", 3), ("plan", 4)):
        frame[name] = rng.choice(list("abcd"[:n_levels]), n_rows)
        risk += 0.9 * (frame[name] == "a")
    others = {
        f"{name} {i}": frame[name] + rng.normal(0, 0.05, n_rows)
        for name in DRIVERS[:3]
        for i in (2, 3)
    }
    others |= {f"word{j}": rng.choice(list("vwxyz"), n_rows) for j in range(10)}
    others |= {f"noise{j}": rng.normal(size=n_rows) for j in range(90)}
    frame = pd.concat([frame, pd.DataFrame(others)], axis=1)
    frame = frame.mask(rng.random(frame.shape) < 0.1).assign(survey=frame["survey"].mask(is_silent))
    dates = pd.Timestamp("2026") + pd.to_timedelta(rng.integers(300, size=n_rows), "D")
    return frame.assign(date=dates, left=risk > risk.quantile(0.95))


IMPORTS = [sys.executable, "-c", "import numba, pandas, scipy.io, sklearn.feature_selection"]


def command(*arguments, **environment):
    return subprocess.run(
        [sys.executable, "-m", "featsift", *map(str, arguments)],
        capture_output=True,
        text=True,
        check=True,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | environment,  # As once installed.
    ).stdout


def select_job(write, judge):
    folder = tempfile.TemporaryDirectory()
    arguments = write(Path(folder.name))
    return Contest(
        lambda: json.loads(command("select", *arguments, "--json", "--out", f"{folder.name}/out")),
        None,
        lambda found, _: judge(found),
    )


def gene_panel(_workload):
    def write(folder):
        X, y = load("Prostate-GE")
        rng = np.random.default_rng(0)
        patients = np.append(np.arange(len(y)), np.arange(30))
        values = X[patients] + 0.1 * X.std(axis=0) * rng.normal(size=(len(patients), X.shape[1]))
        values[rng.random(values.shape) < 0.01] = np.nan
        matrix = pd.DataFrame(values.T).add_prefix("s").add_prefix("g", axis=0)
        matrix.to_csv(folder / "genes.tsv", sep="\t", float_format="%.4f")
        sheet = pd.DataFrame({"status": y[patients], "patient": patients}, matrix.columns)
        sheet[::-1].to_csv(folder / "sheet.csv", index_label="sample")
        options = "--features-in-rows -t status --group patient --samples"
        return [folder / "genes.tsv", *options.split(), folder / "sheet.csv"]

    return select_job(write, lambda found: (found["score"] > 0.9, f"AUC {found['score']:.2f}"))


def churn(_workload):
    def write(folder):
        churn_table(np.random.default_rng(0), 20_000).to_csv(
            folder / "churn.csv", index=False, float_format="%.4f"
        )
        return [folder / "churn.csv", "-t", "left", "--time", "date"]

    def judge(found):
        count = len({name.split()[0] for name in found["features"]} & set(DRIVERS))
        return count >= 8, f"{count} of the 10 drivers in {found['k']} columns"

    return select_job(write, judge)


def help_page(_workload):
    return Contest(lambda: command("--help"), None, lambda text, _: ("select" in text, ""))


def rank(workload):
    path = data_folder() / f"{workload}.mat"
    return Contest(
        lambda: json.loads(command("rank", path, "--json")),
        lambda: subprocess.run(IMPORTS, check=True),
        lambda found, _: (len(found["features"]) == 20, ""),
    )


def warm_demo(_workload):
    return Contest(
        lambda: command("demo"),
        lambda: subprocess.run(IMPORTS, check=True),
        lambda text, _: ("flavanoids" in text, ""),
    )


def first_demo(_workload):
    """FEATSIFT_RELEASE names the `src` folder of release 0.1.0."""
    if "FEATSIFT_RELEASE" not in os.environ:
        raise Unavailable("FEATSIFT_RELEASE is not set")

    def run(**environment):
        with tempfile.TemporaryDirectory() as cache:
            return command("demo", NUMBA_CACHE_DIR=cache, **environment)

    return Contest(
        run,
        lambda: run(PYTHONPATH=os.environ["FEATSIFT_RELEASE"]),
        lambda text, _: ("flavanoids" in text, ""),
    )


JOBS = [
    Job("featsift demo", "importing its libraries", ("warm",), warm_demo, (1 / 1.7, 1 / 1.7)),
    Job("featsift demo, empty cache", "release 0.1.0", ("cold",), first_demo, (1, 1)),
    Job("featsift --help", "", ("none",), help_page),
    Job("featsift rank", "importing its libraries", ("ALLAML",), rank),
    Job("featsift select", "", ("gene panel",), gene_panel),
    Job("featsift select", "", ("churn",), churn),
]
