import json
import os
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat
from typer.testing import CliRunner

from featsift.cli import app

QUICK = "-m f-test --model 1nn --max-k 3"


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a command in a folder that holds table.csv."""
    rng = np.random.default_rng(0)
    y = np.arange(80) % 2
    columns = {
        "id": [f"{i:05d}" for i in range(80)],
        "[red]": [f"{value:.3f}0" for value in 3 * y + rng.normal(size=80)],
        "noise": rng.normal(size=80),
        "a,b": rng.normal(size=80),
        "status": np.array(["well", "ill"])[y],
    }
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(columns).to_csv("table.csv", index=False)

    def invoke(command, *more, status=0):
        outcome = CliRunner().invoke(app, [*command.split(), *more], catch_exceptions=False)
        assert outcome.exit_code == status, outcome.output
        return outcome

    return invoke


def test_rank_prints_results_and_notes_apart(run):
    outcome = run("rank table.csv -t STATUS")
    assert outcome.stdout.splitlines()[1].split()[:2] == ["1", "[red]"]
    assert "'id'" in outcome.stderr
    assert "Classification" in outcome.stderr
    found = run("rank table.csv -t status -k 2 --json --set bins=4 --keep", '"a,b"')
    assert json.loads(found.stdout)["features"] == ["a,b", "[red]"]


@pytest.mark.parametrize("method", ["laplacian", "trace-ratio"])
def test_rank_without_a_target(run, method):
    assert len(json.loads(run(f"rank table.csv -m {method} --json").stdout)["features"]) == 4


def test_a_mat_file_needs_no_target(run):
    y = np.arange(150) % 30 + 1
    X = np.column_stack([np.random.default_rng(0).normal(size=150), y**2 % 31 + 0.5])
    savemat("faces.mat", {"X": X, "Y": y[:, None]})
    outcome = run("rank faces.mat -k 1 --json")
    assert json.loads(outcome.stdout)["features"] == ["x1"]
    assert "30 classes" in outcome.stderr


def test_pengs_colon_file(run, data_folder):
    path = str(data_folder / "test_colon_s3.csv")
    assert json.loads(run("rank -t class -k 3 --json", path).stdout)["features"] == [
        "v765",
        "v1582",
        "v1672",
    ]
    assert (
        "rows that the selection never saw" in run("select -t class -m mrmr --max-k 6", path).stdout
    )


def test_select_then_apply_keeps_the_files_own_text(run, tmp_path):
    record = json.loads(run(f"select table.csv -t status {QUICK} --json --out kept").stdout)
    assert (record["features"][0], record["metric"]) == ("[red]", "roc_auc")
    assert record["score"] > 0.8
    assert (
        len(
            json.loads((tmp_path / "kept/selection.json").read_text())["data"]["files"]["table.csv"]
        )
        == 64
    )

    original = pd.read_csv("table.csv", dtype=str)
    original.iloc[:, ::-1].to_csv("next.csv", index=False)
    run("apply kept next.csv --out small.csv")
    for name in ("small.csv", "kept/reduced.csv"):
        assert pd.read_csv(name, dtype=str).equals(original[["id", "status", *record["features"]]])

    original.drop(columns="[red]").to_csv("short.csv", index=False)
    assert "'[red]'" in run("apply kept short.csv --out small.csv", status=2).stderr
    assert "replace the input" in run("apply kept next.csv --out next.csv", status=2).stderr
    assert (
        "replace the input" in run("select kept/reduced.csv -t status --out kept", status=2).stderr
    )


def test_apply_reads_values_as_select_did_and_keeps_ids_apart(run):
    run("select table.csv -t status -m f-test -k 1 --missing -1 --out kept")
    pd.DataFrame({"id": ["1.1", "1.10", "1E5"], "[red]": [2, -1, 3]}).to_csv(
        "next.csv", index=False
    )
    run("apply kept next.csv --out small.parquet")
    small = pd.read_parquet("small.parquet")
    assert small["id"].tolist() == ["1.1", "1.10", "1E5"]
    assert small["[red]"].isna().tolist() == [False, True, False]


def test_apply_changes_only_decimal_commas(run, tmp_path):
    run("select table.csv -t status -m f-test -k 1 --out kept")
    (tmp_path / "next.csv").write_text("id;[red]\na;86%\nb;1,5%\n")
    run("apply kept next.csv --out small.csv")
    assert (tmp_path / "small.csv").read_text() == "id,[red]\na,86%\nb,1.5 %\n"


def test_a_matrix_keeps_its_named_target_and_its_width(run):
    X = np.random.default_rng(0).normal(size=(60, 5))
    savemat("a.mat", {"X": X[:, :4], "Y": np.arange(60) % 2, "grade": np.arange(60) % 3})
    savemat("wider.mat", {"X": X})
    run(f"select a.mat -t grade {QUICK} --out kept")
    assert "grade" in pd.read_csv("kept/reduced.csv")
    assert "among 4" in run("apply kept wider.mat --out small.csv", status=2).stderr
    assert "3 classes" in run("compare a.mat -t grade --methods jmi --ks 1 --out kept").stderr
    run("apply kept a.mat --out small.csv")


def test_compare(run):
    outcome = run("compare table.csv -t status --methods mrmr,jmi --ks 1,2 --n-splits 3 --out c")
    assert "table, k = 1: no clear winner" in outcome.stdout
    assert len(pd.read_csv("c/summary.csv")) == 4


def test_demo(run):
    record = json.loads(run("demo --json").stdout)
    assert record["score"] > 0.9
    assert not [name for name in record["features"] if name.startswith("noise")]


def test_control_characters_cannot_steer_the_terminal(run):
    pd.read_csv("table.csv").rename(columns={"noise": "a\x1b[2Jb"}).to_csv("odd.csv", index=False)
    assert "a\\x1b[2Jb" in run("rank odd.csv -t status").stdout


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("rank tabel.csv -t status", "Did you mean 'table.csv'"),
        ("rank table.csv", "-t"),
        ("select table.csv", "-t"),
        ("compare table.csv", "-t"),
        ("rank table.csv -t statis", "Did you mean 'status'"),
        ("rank table.csv -t status -m mrnr", "Did you mean 'mrmr'"),
        ("rank table.csv -t status -k many", "k must be"),
        ("rank table.csv -t status --set p", "NAME=VALUE"),
        ("rank table.csv -t status --set seed=1", "no parameter 'seed'"),
        ("rank table.csv -t status -m nrfs --set p=2", "p must be"),
        ("rank table.csv -t status --decimal x", "--decimal"),
        ("select table.csv -t status --task regression", "holds text"),
        ("select table.csv -t status --out table.csv", "table.csv"),
        ("compare absent.csv --methods mrmr,best", "Unknown method 'best'"),
        ("apply table.csv table.csv --out small.csv", "not a selection"),
    ],
)
def test_a_mistake_gets_one_message_and_status_2(run, command, message):
    outcome = run(command, status=2)
    assert not outcome.stdout
    assert message in outcome.stderr.splitlines()[-1]


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "featsift", "--help"]
    outcome = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "select" in outcome.stdout
    assert not [name for name in ("numpy", "pandas", "numba", "sklearn") if name in outcome.stderr]


@pytest.mark.skipif(sys.platform == "win32", reason="It needs a pseudo-terminal.")
def test_progress_on_a_terminal_spares_the_results():
    import pty

    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "featsift", "demo", "--json"]
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=theirs, env=environment) as job:
        os.close(theirs)
        shown = b""
        with suppress(OSError):  # Linux ends a terminal's output with an error.
            while part := os.read(ours, 2**16):
                shown += part
        assert "flavanoids" in json.load(job.stdout)["features"]
    os.close(ours)
    assert b"Working" in shown
    assert b"Scoring each k" in shown
    assert b"tell three wines apart?" in shown
