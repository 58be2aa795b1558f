"""Events, counts, several targets, weights, covariates and blocks, through each job."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import config_context, metrics
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold, PredefinedSplit
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from typer.testing import CliRunner

import featsift as fs
from featsift.cli import app
from featsift.evaluation import formulas
from featsift.evaluation.evidence import weigh_evidence
from featsift.evaluation.interval import estimate
from featsift.evaluation.judge import Judge
from featsift.evaluation.per_target import target_scores
from featsift.evaluation.problem import Aside, prepare
from featsift.table.targets.kinds import as_target

N = 240
QUICK = {"method": "f-test", "model": "linear", "k": 2}


def make(case):
    """A table in which the role changes the answer; the target, the options, and that answer."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(N, 8)), columns=list("abcdefgh"))
    signal, noise = frame["a"] + frame["b"], rng.normal(size=N)
    if case == "event":
        ends, leaves = rng.exponential(np.exp(-signal)), rng.exponential(2 * np.exp(frame["c"]))
        died = np.where(ends < leaves, "dead", "alive")
        return frame.assign(y=np.minimum(ends, leaves), died=died), "y", {"event": "died"}, "ab"
    if case == "count":
        return frame.assign(y=rng.poisson(np.exp(signal / 2))), "y", {"task": "count"}, "ab"
    if case == "several":
        frame = frame.assign(y=1e6 * (frame["a"] + noise), z=frame["b"] + rng.normal(size=N))
        return frame, ["y", "z"], {}, "ab"
    if case == "weight":
        counts = np.arange(N) % 3 == 0
        y = np.where(counts, signal, 2 * (frame["c"] + frame["d"])) + noise / 3
        return frame.assign(y=y, w=np.where(counts, 100, 1)), "y", {"weight": "w"}, "ab"
    if case == "adjust":
        age = 3 * (frame["c"] + frame["d"]) + rng.normal(size=N) / 9
        return frame.assign(y=signal + age + noise, age=age), "y", {"adjust": "ag?"}, "ab"
    town = rng.integers(3, size=N)
    frame = frame.assign(**{f"town_{j}": 1 * (town == j) for j in range(3)})
    frame["y"] = frame["a"] + 2 * town + noise
    return frame, "y", {"blocks": {"town": ["town_*"]}}, ["a", "town_0", "town_1", "town_2"]


each_case = pytest.mark.parametrize(
    "case", ["event", "count", "several", "weight", "adjust", "blocks"]
)


@each_case
def test_select_finds_the_columns_that_the_role_points_to(case):
    frame, y, options, wanted = make(case)
    result = fs.select(frame, y, k=2, **options)
    assert sorted(result.features) == list(wanted)
    assert result.beats_chance
    assert result.gain_interval[0] > 0
    assert not result.checks


@each_case
def test_compare_scores_as_select_does(case):
    frame, y, options, _ = make(case)
    found = fs.compare({"t": (frame, y)}, ["f-test"], 2, n_splits=5, model="linear", **options)
    expected = fs.select(frame, y, **QUICK, **options).score
    assert found.summary()["score"].mean() == pytest.approx(expected, abs=0.12)


@each_case
def test_select_cv_takes_each_role(case):
    frame, y, options, wanted = make(case)
    y, weights = frame[y], frame.get("w")
    if case == "event":
        y = np.rec.fromarrays([frame["died"] == "dead", y], names=["died", "y"])
    X = frame.drop(columns=["y", "z", "w", "died"], errors="ignore")
    own = {name: options[name] for name in options.keys() - {"event", "weight"}}
    search = fs.SelectCV(fs.Lasso(**own), "linear", max_k=2).fit(X, y, sample_weight=weights)
    assert sorted(search.get_feature_names_out()) == list(wanted)
    assert search.k_ == search.summary()["rank"].max() == 2


@each_case
@pytest.mark.parametrize("command", ["rank", "select", "compare"])
def test_the_commands_take_each_role(case, command, tmp_path):
    frame, y, options, wanted = make(case)
    frame.to_csv(path := tmp_path / "t.csv", index=False)
    flags = [word for name in np.atleast_1d(y) for word in ("-t", name)]
    for name, value in options.items():
        flags += ["--block", "town=town_*"] if name == "blocks" else [f"--{name}", value]
    flags += {
        "rank": "-m f-test -k 2",
        "select": f"-m f-test -k 2 --model linear --out {tmp_path / 'out'}",
        "compare": "--methods f-test --ks 2 --n-splits 2 --model linear",
    }[command].split()
    outcome = CliRunner().invoke(app, [command, str(path), *flags, "--json"])
    assert outcome.exit_code == 0, outcome.output
    printed = json.loads(outcome.stdout)
    if command == "compare":
        same = fs.compare({"t": (frame, y)}, ["f-test"], 2, n_splits=2, model="linear", **options)
        assert_allclose(pd.DataFrame(printed["summary"])["score"], same.summary()["score"], 1e-6)
    else:
        assert sorted(printed["features"]) == list(wanted)


def test_a_selectors_own_covariates_and_blocks_count_and_a_kept_column_brings_its_block():
    frame, y, options, wanted = make("blocks")
    selector = fs.Lasso(adjust="a", keep="town", **options)
    result = fs.select(frame, y, selector, k=1, model="linear")
    assert result.features == wanted[1:]
    assert result.chance > 0.1
    assert prepare(frame, y, keep="town_1", **options).keep == wanted[1:]


def judged(frame, y, folds, model="linear", scoring=None, **roles):
    table = prepare(frame, y, seeks_together=False, **roles).table
    judge = Judge.of(model, scoring, table.y, 0, "weight" in roles)
    folds = list(PredefinedSplit(folds).split())
    outcomes = [judge.outcomes(table, fold, [np.arange(2)])[0] for fold in folds]
    return table.rows, folds, outcomes, [judge.baseline(table, fold) for fold in folds], judge


@pytest.mark.parametrize(
    ("model", "scoring"),
    [
        (LinearRegression(), None),
        (make_pipeline(make_column_transformer(("passthrough", ["a"])), LinearRegression()), None),
        (LinearRegression(), "explained_variance"),
        (LogisticRegression(tol=1e-10), None),
        (LogisticRegression(tol=1e-10), "f1"),
    ],
)
@pytest.mark.parametrize("routes", [False, True])
def test_a_whole_weight_is_that_many_copies_in_one_fold(model, scoring, routes):
    frame = make("weight")[0].assign(w=np.arange(N) % 4 + 1, fold=np.arange(N) % 5, g=np.arange(N))
    if isinstance(model, LogisticRegression):
        frame["y"] = frame["y"] > 0
    copies, found = frame.loc[frame.index.repeat(frame["w"])], []
    for own, roles in ((frame, {"weight": "w"}), (copies, {"group": "g"})):
        with config_context(enable_metadata_routing=routes):
            *parts, judge = judged(own, "y", own["fold"], model, scoring, **roles)
        numbers = estimate(judge.metric, *parts, 0)
        found.append([numbers.score, *numbers.interval, *weigh_evidence(*parts)])
    assert_allclose(*found, rtol=1e-5)


def test_rows_without_weight_or_without_a_whole_outcome_are_left_out():
    frame, y, options, _ = make("event")
    frame = frame.assign(w=np.where(np.arange(N) < 30, 0.0, 1.0))
    frame.loc[30:39, ["died", "w"]] = np.nan
    result = fs.select(frame, y, weight="w", **QUICK, **options)
    assert result.score == fs.select(frame[40:], y, drop="w", **QUICK, **options).score
    assert "Left out 30 row(s) whose weight is 0." in result.notes
    assert "Left out 10 row(s) without a label." in result.notes


def test_a_surveys_large_weights_say_only_how_rows_compare():
    frame, y, *_ = make("weight")
    small, large = (fs.select(frame, y, k=2, weight=frame["w"] * s, drop="w") for s in (1e-3, 1e4))
    assert large.features == small.features
    assert large.score == pytest.approx(small.score, abs=1e-3)


def test_sample_weight_is_routed_to_select_cv():
    frame = make("weight")[0]
    with config_context(enable_metadata_routing=True):
        search = fs.SelectCV("f-test", "linear", KFold(3), max_k=2)
        last = LinearRegression().set_fit_request(sample_weight=False)
        pipeline = make_pipeline(search.set_fit_request(sample_weight=True), last)
        pipeline.fit(frame[list("abcdefgh")], frame["y"], sample_weight=frame["w"])
    assert sorted(search.get_feature_names_out()) == ["a", "b"]


def test_each_target_gets_scikit_learns_score():
    frame = make("several")[0]
    rows, folds, outcomes, *_ = judged(frame, ["y", "z"], np.arange(N) % 4, LinearRegression())
    X, y = frame[["a", "b"]].to_numpy(), frame[["y", "z"]].to_numpy()
    expected = [
        metrics.r2_score(
            y[b], LinearRegression().fit(X[a], y[a]).predict(X[b]), multioutput="raw_values"
        )
        for a, b in folds
    ]
    found = target_scores(rows, folds, outcomes)
    assert list(found) == ["y", "z"]
    assert_allclose(list(found.values()), np.mean(expected, axis=0))


def test_a_classifier_fits_each_of_several_flags():
    frame = make("several")[0]
    flags = frame[["y", "z"]] > 0
    result = fs.select(frame, flags, "f-test", k=2, model=LogisticRegression())
    assert sorted(result.features) == ["a", "b"]
    assert result.score == pytest.approx(fs.select(frame, flags, **QUICK).score, abs=0.02)


def batched(seed, kind):
    """The batch alone sets the target, and shifts every column."""
    rng = np.random.default_rng(seed)
    batch = rng.integers(5, size=150)
    frame = pd.DataFrame(rng.normal(size=(150, 30)) + 2 * rng.normal(size=(5, 30))[batch])
    frame = frame.add_prefix("g").assign(plate_id=np.array(list("pqrst"))[batch])
    level = batch - 2 + rng.logistic(size=150)
    y = {"flags": level > 0, "classes": np.digitize(level, [-1, 1]), "amounts": level}
    if kind == "survival":
        return frame, np.rec.fromarrays([rng.random(150) < 0.7, np.exp(level)])
    return frame, y[kind]


@pytest.mark.parametrize(
    ("kind", "model"),
    [
        *((kind, "linear") for kind in ("flags", "classes", "amounts", "survival")),
        ("amounts", LinearRegression()),
    ],
)
def test_columns_that_only_follow_a_batch_add_nothing_to_it(kind, model):
    options = QUICK | {"model": model, "k": 5}
    plain = fs.select(*batched(0, kind), drop="plate_id", **options)
    assert plain.beats_chance
    (check,) = [check for check in plain.checks if check.kind == "batch"]
    assert "--adjust plate_id" in check.message
    results = [fs.select(*batched(seed, kind), adjust="plate_id", **options) for seed in range(5)]
    assert sum(each.beats_chance for each in results) <= 1
    assert not any(check.kind == "batch" for each in results for check in each.checks)
    assert np.mean([each.gain for each in results]) < 0.01


def test_a_batch_that_the_target_does_not_follow_is_not_reported():
    frame, _ = batched(0, "flags")
    y = np.random.default_rng(1).random(150)
    assert not fs.select(frame, y, drop="plate_id", **QUICK).checks


def test_chance_is_the_covariates_held_out_score():
    frame, y, options, _ = make("adjust")
    result = fs.select(frame, y, cv=KFold(4), **QUICK, **options)
    X, y = frame[["age"]].to_numpy(), frame[y].to_numpy()
    scores = [LinearRegression().fit(X[a], y[a]).score(X[b], y[b]) for a, b in KFold(4).split(X)]
    assert result.chance == pytest.approx(np.mean(scores), abs=0.005)


@pytest.mark.parametrize(("case", "leak"), [("event", "died"), ("event", "y"), ("several", "z")])
def test_a_column_that_gives_part_of_the_outcome_away_is_a_leak(case, leak):
    frame, y, options, _ = make(case)
    checks = fs.select(frame.assign(later=frame[leak]), y, **QUICK, **options).checks
    assert [check.columns for check in checks if check.kind == "leak"] == [["later"]]


@each_case
def test_repeated_rows_share_a_fold(case):
    frame, y, options, _ = make(case)
    twice = pd.concat([frame, frame], ignore_index=True).sample(frac=1, random_state=0)
    assert prepare(twice, y, **options).table.rows.units().max() + 1 == N


def test_a_column_that_the_event_was_made_from_is_no_candidate():
    frame = make("event")[0]
    problem = prepare(frame, "y", event=frame["died"] == "dead")
    assert problem.set_aside == {"y": Aside.TARGET, "died": Aside.NAMESAKE}


def test_rates_with_their_exposure_are_poisson():
    rng = np.random.default_rng(0)
    years = rng.uniform(0.1, 1, N)
    rates = rng.poisson(years / 2) / years
    assert prepare(rng.normal(size=(N, 2)), rates, weight=years, task="count").table.y.power == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"event": "y"}, "both the target and the event"),
        ({"event": "w"}, "do not say which rows had the event"),
        ({"event": np.ones(N), "task": "count"}, "means survival"),
        ({"event": np.ones(N), "y": ["y", "a"]}, "needs one target"),
        ({"event": np.ones(N), "model": "forest"}, "does not fit survival"),
        ({"task": "survival"}, "needs an event"),
        ({"y": ["y", "nothing"]}, "not a column"),
        ({"weight": "a"}, "negative"),
        ({"weight": np.full(N, np.nan)}, "missing"),
        ({"weight": np.ones(3)}, "lengths must match"),
        ({"weight": "w", "method": "relieff"}, "cannot weigh rows. Use a method that can"),
        ({"weight": "w", "model": make_pipeline(StandardScaler(), KNeighborsRegressor())}, "weigh"),
        ({"weight": "w", "scoring": "neg_max_error"}, "takes no sample_weight"),
        ({"adjust": "y"}, "both the target and a covariate"),
        ({"adjust": "a", "keep": "a"}, "a covariate"),
        ({"adjust": "x*"}, "not a column"),
        ({"adjust": "w", "y": np.arange(N) % 3 == 0}, "fixed entirely by the covariates"),
        ({"adjust": [*"abcdefghw"]}, "No column is left"),
        ({"blocks": ["a"]}, "must map a name"),
        ({"blocks": {"p": ["a", "b"], "q": ["b"]}}, "is in both"),
        ({"blocks": {"p": ["a"]}, "drop": "a"}, "no column that may be chosen"),
    ],
)
def test_refusals_come_before_any_ranking(options, message, monkeypatch):
    monkeypatch.delattr("featsift.methods.base.Selector._fit_table")
    frame = make("weight")[0].assign(y=lambda own: own["y"].abs())
    with pytest.raises(ValueError, match=message):
        fs.select(frame, **{"y": "y"} | options)


@pytest.mark.parametrize("case", ["event", "count", "several", "weight", "adjust"])
def test_a_dask_table_refuses_what_needs_memory(case):
    frame, y, options, _ = make(case)
    with pytest.raises(ValueError, match="on Dask"):
        fs.select(pytest.importorskip("dask.dataframe").from_pandas(frame, 2), y, **options)


def test_the_plain_formulas_match_scikit_learn():
    rng = np.random.default_rng(0)
    flags, guesses, amounts = rng.random(50) < 0.3, rng.integers(6, size=50) * 1.0, rng.random(50)
    auc, r2 = metrics.roc_auc_score(flags, guesses), metrics.r2_score(amounts, guesses)
    assert formulas.plain_roc_auc(as_target(flags), guesses) == pytest.approx(auc)
    assert formulas.plain_r2(as_target(amounts), guesses) == pytest.approx(r2)
