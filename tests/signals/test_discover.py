import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from typer.testing import CliRunner

import featsift as fs
from benchmarks.studies.planted import columns_of, plant, score
from featsift.cli import app

pytestmark = pytest.mark.filterwarnings("error")
TRICKY = "<b>$x$</b>"


@pytest.fixture(scope="module")
def frame():
    """A signal of every shape, a near copy, a column that only follows a signal, and noise."""
    rng = np.random.default_rng(0)
    names = [TRICKY, "falls", "bowl", "left", "right", "gappy", *(f"n{j}" for j in range(20))]
    frame = pd.DataFrame(rng.normal(size=(500, 26)), columns=names)
    frame["twin"] = frame["falls"] + 0.005 * rng.normal(size=500)
    frame["echo"] = frame[TRICKY] + 0.7 * rng.normal(size=500)
    frame["town"] = rng.choice(list("abcde"), 500)
    frame.loc[rng.random(500) < 0.3, "gappy"] = np.nan
    signal = frame.eval("bowl**2 / 2 - falls + left * right") + frame[TRICKY]
    signal += 1.5 * frame["gappy"].isna() + 1.5 * frame["town"].isin(["a", "d"])
    return frame.assign(y=signal + rng.normal(size=500))


@pytest.fixture(scope="module")
def found(frame):
    return fs.discover(frame, "y", fdr=0.02)


def test_each_signal_is_found_once_with_its_direction(found):
    assert sorted(map(sorted, found.sets)) == sorted(
        [[TRICKY], ["falls", "twin"], ["bowl"], ["left"], ["right"], ["gappy"], ["town"]]
    )
    summary = found.summary().set_index("feature")
    assert summary["direction"].to_dict() == {
        TRICKY: "up", "falls": "down", "twin": "down", "bowl": "curved", "left": "joint",
        "right": "joint", "gappy": "by gap", "town": "by level",
    }  # fmt: skip
    assert summary.loc[["falls", "twin"], "probability"].between(0.2, 0.8).all()
    assert summary["q"].is_monotonic_increasing
    assert found.probabilities["echo"] < 0.5


def test_the_answer_depends_on_neither_threads_nor_the_rate(frame, found):
    for n_jobs in (1, 3):
        again = fs.discover(frame, "y", fdr=0.3, n_jobs=n_jobs)
        assert again.probabilities.equals(found.probabilities)
        assert again.sets[: len(found.sets)] == found.sets


def test_the_selector_agrees_with_discover(frame, found):
    X = frame.drop(columns="y")
    selector = fs.Signals(fdr=0.02).fit(X, frame["y"])
    assert X.columns[selector.order_].tolist() == [names[0] for names in found.sets]
    assert [X.columns[members].tolist() for members in selector.sets_] == found.sets


@pytest.mark.parametrize("kind", ["two", "many", "count", "survival", "several"])
def test_every_kind_of_target(kind):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(300, 30))
    risk, task = X[:, 3] - X[:, 7], "count" if kind == "count" else "auto"
    times = rng.exponential(np.exp(-risk))
    event = times < 2 if kind == "survival" else None
    y = {
        "two": np.where(risk + rng.logistic(size=300) > 0, "yes", "no"),
        "many": (2 * X[:, [3, 7, 7]] * [1, 1, 0] + rng.gumbel(size=(300, 3))).argmax(axis=1),
        "count": rng.poisson(np.exp(risk / 2)),
        "survival": times.clip(max=2),
        "several": pd.DataFrame(X[:, [3, 7]] + rng.normal(size=(300, 2)), columns=["a", "b"]),
    }[kind]
    found = fs.discover(X, y, event=event, task=task, fdr=0.02)
    directions = found.summary().set_index("feature")["direction"].to_dict()
    is_plain = kind not in ("many", "several")
    assert directions == (
        {"x3": "up", "x7": "down"} if is_plain else {"x3": "mixed", "x7": "mixed"}
    )
    assert kind != "two" or "'yes'" in found.legend
    assert json.loads(found.to_json())["task"] == found.task


def noise(rng):
    return rng.normal(size=(60, 100)), rng.normal(size=60), {}


def rare_flags_and_a_rare_class(rng):
    return sparse.csr_array((rng.random((300, 400)) < 0.015) * 1.0), np.arange(300) % 19 == 7, {}


def labelled_subjects(rng):
    subjects = np.arange(240) // 8
    X = rng.normal(size=(30, 60))[subjects] + rng.normal(size=(240, 60))
    return X, subjects % 2, {"group": subjects}


def undeclared_replicates(rng):
    subjects = rng.permutation(160) // 4
    X = rng.normal(size=(40, 60))[subjects] + 0.05 * rng.normal(size=(160, 60))
    return X, rng.normal(size=40)[subjects] + 0.3 * rng.normal(size=160), {}


def random_walks(rng):
    return rng.normal(size=(300, 30)).cumsum(axis=0), rng.normal(size=300).cumsum(), {}


@pytest.mark.parametrize(
    "make",
    [noise, rare_flags_and_a_rare_class, labelled_subjects, undeclared_replicates, random_walks],
)
def test_tables_without_signal_seldom_give_a_discovery(make):
    cases = (make(np.random.default_rng(seed)) for seed in range(10))
    assert sum(bool(fs.discover(X, y, **options).sets) for X, y, options in cases) <= 2


def test_an_effect_within_pairs_is_found_under_large_differences_between_them():
    rng = np.random.default_rng(2)
    pairs, X = np.arange(120) // 2, rng.normal(size=(120, 40))
    y = 5 * rng.normal(size=60)[pairs] + X[:, 5] + rng.normal(size=120)
    assert fs.discover(X, y, group=pairs, fdr=0.02).sets == [["x5"]]


def test_what_a_covariate_explains_is_no_discovery_even_through_a_curve():
    rng = np.random.default_rng(3)
    age, batch = rng.normal(size=400), rng.integers(4, size=400)
    X = pd.DataFrame(rng.normal(size=(400, 3)), columns=["aged", "batched", "gene"])
    X = X.assign(aged=X["aged"] + age**2, batched=X["batched"] + batch % 2, age=age)
    X["batch"] = np.array(list("pqrs"))[batch]
    y = age**2 + 2 * (batch % 2) + X["gene"] + rng.normal(size=400)
    selector = fs.Signals(adjust=["age", "batch"], fdr=0.02).fit(X, y)
    assert selector.get_feature_names_out().tolist() == ["gene"]
    assert fs.discover(X, y.rename("y"), adjust=["age", "batch"], fdr=0.02).sets == [["gene"]]
    assert len(fs.Signals().fit(X[["aged", "batched", "gene"]], y).order_) == 3


def test_an_empty_answer_says_truly_what_could_have_been_found():
    rng = np.random.default_rng(4)
    X, y = rng.normal(size=(100, 50)), rng.normal(size=100)
    empty = fs.discover(X, y)
    assert empty.sets == []
    assert empty.summary().empty
    assert f"{empty.detectable:.2g}" in empty.to_html()
    assert fs.Signals().fit(X, y).order_.tolist() == []
    slope = empty.detectable / np.sqrt(1 - empty.detectable**2)
    targets = (slope * X[:, j] + rng.normal(size=100) for j in range(40))
    power = np.mean([j in fs.Signals().fit(X, y).order_ for j, y in enumerate(targets)])
    assert 0.6 <= power <= 0.95


def test_a_sparse_table_stays_sparse():
    rng = np.random.default_rng(5)
    X = sparse.random_array((5_000, 20_000), density=0.001, rng=rng, format="csc")
    X = sparse.hstack([X, (rng.random((5_000, 1)) < 0.1) * 1.0], format="csc")
    y = X[:, [20_000]].toarray().ravel() + rng.normal(size=5_000)
    fs.discover(X[:200, -50:], y[:200])  # Compiling is not to be counted.
    tracemalloc.start()
    sets = fs.discover(X, y, fdr=0.02).sets
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert sets == [["x20000"]]
    assert peak < 2 * 5_000 * 20_000


@pytest.mark.usefixtures("data_folder")
def test_the_rate_holds_on_real_correlated_columns():
    X, scores = columns_of("communities_crime"), []
    for seed, kind in enumerate(["linear", "curved", "two classes", "product"] * 3):
        y, true = plant(X, kind, seed)
        scores.append(score(fs.Signals().fit(X, y).sets_, true))
    power, false_share = np.mean(scores, axis=0)
    assert power > 0.7
    assert false_share <= 0.12


@pytest.mark.parametrize("fdr", [0, 1, -0.1, 10, np.nan, "0.1", None, True])
def test_a_bad_rate_is_named(frame, fdr):
    with pytest.raises(ValueError, match="fdr must be a number between 0 and 1"):
        fs.discover(frame, "y", fdr=fdr)
    with pytest.raises(ValueError, match="fdr must"):
        fs.Signals(fdr=fdr).fit(frame[["bowl"]], frame["y"])


def test_too_few_rows_or_subjects_are_refused(frame):
    with pytest.raises(ValueError, match=r"12 labelled rows.*at least 20"):
        fs.discover(frame[:12], "y")
    subjects = np.arange(500) % 10
    with pytest.raises(ValueError, match=r"500 rows count as 10.*at least 20"):
        fs.discover(frame, subjects % 2, group=subjects)


def test_the_command_prints_and_saves(frame, found, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame.to_csv("table.csv", index=False)

    def run(options):
        return CliRunner().invoke(app, f"discover table.csv -t y {options}".split())

    record = json.loads(run("--fdr 0.02 --json --out out").stdout)
    sets = [{member["feature"] for member in each["members"]} for each in record["sets"]]
    assert sorted(map(sorted, sets)) == sorted(map(sorted, found.sets))
    assert json.loads((tmp_path / "out/discoveries.json").read_text())["sets"] == record["sets"]
    assert len(pd.read_csv("out/discoveries.csv")) == len(found.summary())
    page = (tmp_path / "out/discoveries.html").read_text("utf-8")
    assert page.count("<img") == len(sets)
    assert TRICKY not in page
    assert "&lt;b&gt;$x$" in page
    assert "by level" in run("").stdout
    refusal = run("--fdr 5")
    assert refusal.exit_code == 2
    assert "fdr must" in refusal.stderr


def test_where_most_columns_matter_a_copy_is_one_signal_and_noise_is_none():
    for seed in range(5):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(200, 7))
        X[:, 5], y = X[:, 0], X[:, :5].sum(axis=1) + rng.normal(size=200)
        X[:, 6] -= np.c_[X[:, :5], y] @ np.linalg.lstsq(np.c_[X[:, :5], y], X[:, 6])[0]
        sets = fs.Signals(fdr=0.3).fit(X, y).sets_
        assert sorted(map(sorted, sets)) == [[0, 5], [1], [2], [3], [4]]
