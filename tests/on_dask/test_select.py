"""SelectCV, select and the commands on a Dask table."""

import json

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import featsift as fs
from featsift.cli import app
from featsift.distributed import holdout
from featsift.distributed.table import as_partitioned
from tests.on_dask.tables import split

pytestmark = pytest.mark.usefixtures("client")


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    monkeypatch.setattr(holdout, "MOST_ROWS", 600)


@pytest.fixture(scope="module")
def frame():
    """Two columns set the label. The rows are sorted by it, so the counter `n` gives it away."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(3000, 6)), columns=list("abcdef"))
    frame["label"] = np.where(frame["b"] + frame["e"] + rng.normal(size=3000) / 2 > 0, "up", "down")
    frame = frame.sort_values("label", ignore_index=True)
    frame.loc[[5, 2000], "label"] = None
    ties = {"site": rng.integers(60, size=3000), "week": rng.integers(50, size=3000)}
    return frame.assign(n=np.arange(3000), **ties)


@pytest.mark.parametrize("ties", [{}, {"group": 8}, {"time": 9}, {"group": 8, "time": 9}], ids=str)
def test_the_sample_shares_nothing_with_the_rest(frame, ties):
    lazy = split(frame, [0, 700])
    sample, rest = holdout.hold_out(as_partitioned(lazy, lazy["label"], "auto", True), **ties)
    sample, rest = sample.X, rest.collect(np.arange(rest.n_rows)).X
    assert 300 < len(sample) <= 600 < len(rest)
    assert set(sample["n"]).isdisjoint(rest["n"])
    assert set(sample["site"]).isdisjoint(rest["site"]) == ("group" in ties)
    assert (sample["week"].min() > rest["week"].max()) == ("time" in ties)


def test_select(frame):
    lazy = split(frame, [700])
    result = fs.select(lazy, "label", group="site", drop="week", max_k=3, model="linear")
    assert sorted(result.features) == ["b", "e"]
    assert result.score == pytest.approx(0.96, abs=0.03)
    assert result.id_columns == ["n"]
    n_rows, size = result.data["n_rows"], result.data["sample_rows"]
    assert size <= 600 < n_rows == 2998
    for words in (f"a sample of {size} rows", "2 row(s) without a label", "'auto' is 'mrmr'"):
        assert words in " ".join(result.notes)
    assert isinstance(result.transform(lazy), dd.DataFrame)


@pytest.mark.filterwarnings("ignore:Sending large graph")
def test_select_finds_no_signal_in_noise():
    """A ranking that had seen the sample would beat chance here."""
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(900, 1500)), rng.integers(2, size=900)
    result = fs.select(da.from_array(X, (500, -1)), y, "f-test", k=40, model="linear")
    assert not result.beats_chance
    assert result.stability < 0.75
    assert result.features == [f"x{j}" for j in fs.Univariate(40, criterion="f").fit(X, y).order_]


@pytest.mark.filterwarnings("ignore:Sending large graph")
@pytest.mark.parametrize("repeats", ["subjects", "copies", "numbered copies"])
def test_repeats_that_nobody_declared_do_not_reach_the_ranking(repeats):
    rng = np.random.default_rng(0)
    subjects = rng.permutation(np.repeat(np.arange(150), 12))
    frame = pd.DataFrame(rng.normal(size=(150, 1000))[subjects]).add_prefix("x")
    if repeats == "subjects":
        frame = (frame + 0.1 * rng.normal(size=frame.shape)).assign(patient_id=subjects)
    if repeats == "numbered copies":
        frame["n"] = np.arange(len(frame))
    frame["label"] = subjects % 2
    result = fs.select(split(frame, [700]), "label", "f-test", k=30, model="linear")
    assert result.score == pytest.approx(0.5, abs=0.2)
    assert result.id_columns == [name for name in ("patient_id", "n") if name in frame]
    assert "never split between folds" in " ".join(result.notes)


def test_select_cv(frame):
    frame = frame.dropna()
    lazy, columns = split(frame, [700]), list("abcdef")
    search = fs.SelectCV("mrmr", "linear", cv=3, max_k=3, param_grid={"bins": [2, 5]})
    search.fit(lazy[columns], lazy["label"], groups=lazy["site"])
    assert sorted(search.summary()["feature"][:2]) == ["b", "e"]
    assert 500 < search.n_scored_rows_ <= 600
    in_memory = fs.MRMR(3, **search.best_params_).fit(frame[columns], frame["label"])
    assert search.scores_.tolist() == in_memory.scores_.tolist()


def test_a_small_table_gives_the_answer_that_memory_does(frame):
    frame = frame.dropna()[::6]
    found = [
        fs.SelectCV("relieff", "1nn", max_k=3).fit(f[list("abcdef")], f["label"])
        for f in (frame, split(frame, [100]))
    ]
    assert found[0].best_score_ == found[1].best_score_


@pytest.fixture(scope="module")
def folder(frame, tmp_path_factory):
    folder = tmp_path_factory.mktemp("parts")
    for start in (0, 1500):
        frame[start : start + 1500].to_parquet(folder / f"{start}.parquet", index=False)
    frame.to_parquet(folder.with_suffix(".parquet"))
    return folder


def run(*arguments):
    return CliRunner().invoke(app, [*map(str, arguments), "-t", "label", "--json"])


def test_rank_on_a_folder(client, folder):
    spread = run("rank", folder, "-k", 4, "--dask", client.scheduler.address)
    alone = run("rank", folder.with_suffix(".parquet"), "-k", 4)
    assert (spread.exit_code, spread.stdout) == (0, alone.stdout)
    assert "2,998 rows" in spread.stderr

    refused = run("rank", folder)
    assert (refused.exit_code, "add --dask local" in refused.stderr) == (2, True)


def test_select_on_a_file(client, folder, tmp_path):
    options = ["-k", 2, "--model", "linear", "--time", "week", "--out", tmp_path / "out"]
    done = run(
        "select", folder.with_suffix(".parquet"), *options, "--dask", client.scheduler.address
    )
    assert sorted(json.loads(done.stdout)["features"]) == ["b", "e"]
    assert "a sample of 600 rows" in done.stderr
    assert len(pd.read_csv(tmp_path / "out" / "reduced.csv")) == 600


def test_compare_on_a_folder(client, folder):
    options = ["--methods", "mrmr,f-test", "--ks", 2, "--n-splits", 2, "--model", "linear"]
    spread = run("compare", folder, *options, "--dask", client.scheduler.address)
    alone = run("compare", folder.with_suffix(".parquet"), *options)
    scores = [[row["score"] for row in json.loads(d.stdout)["summary"]] for d in (spread, alone)]
    assert scores[0] == scores[1]
