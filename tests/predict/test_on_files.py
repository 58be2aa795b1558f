import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from typer.testing import CliRunner

import featsift as fs
from featsift.cli import app
from featsift.files import parts

COLUMNS = ["dose", "weight", "ward", "age"]


def run(*words, status=0):
    outcome = CliRunner().invoke(app, [str(word) for word in words], catch_exceptions=False)
    assert outcome.exit_code == status, outcome.output
    return outcome


@pytest.fixture(scope="module")
def home(patients, tmp_path_factory):
    home = tmp_path_factory.mktemp("commands")
    patients(300, 0)[["patient_id", *COLUMNS, "ill"]].to_csv(home / "train.csv", index=False)
    new = patients(3000, 1).rename(columns={"patient_id": "Sample ID"})
    new["Sample ID"] = [f"{i:05}" for i in range(3000)]
    new["remark"] = np.where(np.arange(3000) % 7, "fine", 'said "no",\nthen left')
    new.to_csv(home / "new.csv", index=False)
    new.to_csv(home / "new.tsv.gz", index=False, sep="\t", decimal=",")
    new.to_parquet(home / "new.parquet")
    options = "-t ill -m f-test -k 3 --adjust age --model linear --cv 2".split()
    run("select", home / "train.csv", *options, "--out", home / "panel")
    return home


@pytest.mark.parametrize("in_parts", [False, True])
@pytest.mark.parametrize(
    ("name", "out"),
    [("new.csv", "a.csv"), ("new.tsv.gz", "b.csv.gz"), ("new.parquet", "c.parquet")],
)
def test_the_command_predicts_as_python_does(patients, home, monkeypatch, name, out, in_parts):
    if in_parts:
        sizes = {
            "_FIRST_BYTES": 40_000,
            "_PART_BYTES": 200_000,
            "_FIRST_ROWS": 700,
            "_PART_CELLS": 1,
        }
        for constant, size in sizes.items():
            monkeypatch.setattr(parts, constant, size)
    assert parts.has_parts(home / name, parts.FileOptions()) == in_parts
    told = run(
        "predict", home / "panel", home / name, "--out", home / out, "--json", "--fail-on", "drift"
    )
    assert json.loads(told.stdout)["n_rows"] == 3000
    found = pd.read_parquet(home / out) if "parquet" in out else pd.read_csv(home / out, dtype=str)
    assert found.columns.tolist() == [
        "Sample ID",
        "prediction",
        "probability_no",
        "probability_yes",
    ]
    assert found["Sample ID"].tolist() == [f"{i:05}" for i in range(3000)]
    expected = fs.load(home / "panel").predict_proba(patients(3000, 1))[:, 1]
    assert_allclose(found["probability_yes"].astype(float), expected)


def test_validate_saves_a_report_and_fails_on_training_rows(patients, home):
    told = run("validate", home / "panel", home / "new.csv", "--json", "--out", home / "panel")
    expected = fs.load(home / "panel").validate(patients(3000, 1))
    assert json.loads(told.stdout)["score"] == pytest.approx(expected.score)
    assert 0.55 < expected.chance < expected.score - 0.1
    assert "Sample ID,observed,prediction" in (home / "panel" / "predictions.csv").read_text()
    assert "by the covariates alone" in (home / "panel" / "validation.html").read_text()
    told = run("validate", home / "panel", home / "train.csv", "--fail-on", "leak", status=3)
    assert "100.0% of these rows were among the training rows" in told.stdout


@pytest.mark.parametrize("command", ["apply", "predict"])
def test_drift_fails_a_job_after_its_work_and_no_input_is_replaced(patients, home, command):
    patients(200, 2).assign(dose=lambda f: f["dose"] + 4).to_csv(home / "moved.csv", index=False)
    start, out = [command, home / "panel", home / "moved.csv", "--out"], home / f"{command}.csv"
    told = run(*start, out, "--fail-on", "leak,drift", "--json", status=3)
    assert json.loads(told.stdout)["checks"][0]["columns"] == ["dose"]
    assert len(pd.read_csv(out)) == 200
    run(*start, out, "--fail-on", "drfit", status=2)
    for file in ("train.csv", "moved.csv", "panel/held_out.csv"):
        assert "would replace" in run(*start, home / file, status=2).stderr


def test_errors_are_shown_as_positive_numbers_and_chance_fails_a_job(patients, tmp_path):
    patients(100, 0)[["noise", "exposure", "level"]].to_csv(tmp_path / "noise.csv", index=False)
    options = "-t level -k 1 --scoring neg_mean_absolute_error --fail-on chance".split()
    told = run("select", tmp_path / "noise.csv", *options, status=3)
    assert "give mean absolute error 1." in told.stdout
    assert " -1." not in told.stdout
