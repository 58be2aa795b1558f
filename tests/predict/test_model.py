import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import roc_auc_score
from sklearn.svm import SVC

import featsift as fs
from featsift.jobs.predict.formula import linear_formula
from featsift.jobs.predict.model_file import as_text, model_record, parse_model
from featsift.models.stored.forest import PlainForest
from featsift.table.convert import as_table
from featsift.table.encoder import SCALED, Encoder

pytestmark = pytest.mark.filterwarnings("ignore::featsift.DriftWarning")

COLUMNS = ["dose", "weight", "ward", "town", "age"]
MODELS = ["linear", "kernel", "boosting", "forest", "1nn"]
TARGETS = {
    "two classes": ("ill", {}),
    "classes": ("grade", {"task": "classification"}),
    "amounts": ("level", {}),
    "counts": ("visits", {"task": "count", "weight": "exposure"}),
    "survival": ("months", {"event": "died"}),
    "flags": (["died", "flagged"], {}),
    "numbers": (["level", "months"], {}),
    "adjusted": ("ill", {"adjust": ["age", "ward"]}),
}
CASES = [
    (kind, model)
    for kind in TARGETS
    for model in MODELS
    if model not in ("forest", "1nn") or kind not in ("counts", "survival")
]


def select(frame, kind, model, columns=COLUMNS):
    y, options = TARGETS[kind]
    roles = [options[role] for role in ("event", "weight") if role in options]
    X = frame[["patient_id", *columns, *roles]]
    return fs.select(X, frame[y], "f-test", k="all", cv=2, model=model, n_jobs=1, **options)


def reopened(result):
    return parse_model(json.loads(as_text(model_record(result.predictor))))


@pytest.mark.parametrize(("kind", "model"), CASES)
def test_the_stored_model_predicts_as_the_live_one(patients, kind, model):
    result, new = select(patients(200, 0), kind, model), patients(80, 1)
    new.loc[:5, ["ward", "town"]], new.loc[6, "dose"], new.loc[7, "age"] = "new", 1e9, np.nan
    live = result.predictor.forecast(new[result.predictor.names]).frame()
    stored = reopened(result)
    pd.testing.assert_frame_equal(stored.forecast(new[stored.names]).frame(), live, rtol=1e-12)
    assert (live.nunique() > 1).all()
    assert len(result.predict(new)) == 80


def test_models_of_format_1_predict_as_they_did():
    stored = json.loads((Path(__file__).parent / "format_1.json").read_text())
    rows = pd.DataFrame(stored["rows"])
    assert len(stored["cases"]) >= 6
    for case in stored["cases"]:
        model = parse_model(case["model"])
        found = model.forecast(rows[model.names]).frame().iloc[:, -1]
        assert_allclose(found, case["expected"], rtol=1e-9)


def test_the_plain_forest_is_scikit_learns():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 4)), rng.choice([0, 1, 3], 300)
    encoder, variables = Encoder.fit(as_table(X[:200]), SCALED)
    forest = ExtraTreesClassifier(5, min_samples_leaf=3).fit(variables.matrix.T, y[:200])
    (found,) = PlainForest.of(encoder, forest, np.arange(4)).predict(as_table(X[200:]))
    expected = forest.predict_proba(encoder.transform(as_table(X[200:])).matrix.T)
    assert_allclose(found.values[:, [0, 1, 3]], expected)


@pytest.mark.parametrize("kind", ["two classes", "adjusted"])
def test_the_formula_gives_the_predictions(patients, kind):
    result = select(patients(200, 0), kind, "linear", ["dose", "weight", "ward", "age"])
    new, total = patients(50, 1), 0
    new = new.dropna() if kind == "adjusted" else new
    for term in linear_formula(result.predictor).terms:
        name, _, level = term.name.partition(" is ")
        if name == "Intercept":
            values = 1
        elif level:
            values = new[name].isna() if level == "missing" else new[name] == level
        else:
            values = new[name].fillna(term.filling or 0)
        total = total + term.factors[0] * values
    assert_allclose(special.expit(total), result.predict_proba(new)[:, 1])


@pytest.fixture(scope="module")
def result(patients):
    return select(patients(300, 0), "two classes", "linear")


@pytest.fixture(scope="module")
def folder(result, tmp_path_factory):
    result.save(folder := tmp_path_factory.mktemp("model"))
    return folder


def test_any_form_of_the_same_rows_gets_the_same_answers(patients, result, folder):
    saved, new = fs.load(folder), patients(60, 1)
    expected = result.predict_proba(new)
    assert saved.classes == ["no", "yes"]
    assert_allclose(saved.predict_proba(new[COLUMNS[::-1]][::-1]), expected[::-1])
    assert_allclose(saved.predict_proba(pl.from_pandas(new)), expected)
    assert_allclose(saved.predict_proba(new.astype({"ward": "category", "dose": str})), expected)
    assert_allclose(saved.predict_proba(new[7:8]), expected[7:8])
    assert_allclose(pickle.loads(pickle.dumps(result)).predict_proba(new), expected)
    assert saved.predict_proba(new[:0]).shape == (0, 2)
    assert_array_equal(saved.predict(new), np.where(expected[:, 1] > 0.5, "yes", "no"))
    with pytest.raises(ValueError, match="'dose' held numbers"):
        saved.predict(new.assign(dose="high"))
    with pytest.raises(ValueError, match="lacks the chosen column 'age'"):
        saved.predict(new.drop(columns="age"))


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_matrices_are_predicted_by_position(store):
    X = np.random.default_rng(0).normal(size=(400, 6))
    result = fs.select(store(X), 3 * X[:, 4] - X[:, 1], "f-test", k=2, cv=2, model="linear")
    assert_allclose(result.predict(store(X)), 3 * X[:, 4] - X[:, 1], atol=0.1)
    assert result.validate(store(X + 0.01), 3 * X[:, 4] - X[:, 1]).score > 0.99
    with pytest.raises(ValueError, match="no probabilities"):
        result.predict_proba(store(X))


def test_held_out_rows_give_the_score(patients):
    frame = patients(150, 0)
    frame.loc[:9, "ill"] = None
    result = select(frame, "two classes", "linear")
    rows = result.held_out
    assert rows["patient_id"].equals(frame["patient_id"])
    assert rows["prediction"].isna().tolist() == frame["ill"].isna().tolist()
    scores = [
        roc_auc_score(frame["ill"][own.index], own["probability_yes"])
        for _, own in rows.groupby("fold")
    ]
    assert np.mean(scores) == pytest.approx(result.score)


def test_validation_scores_the_predictions_and_notices_training_rows(patients, folder):
    saved, new = fs.load(folder), patients(300, 1)
    found = saved.validate(new)
    assert found.score == pytest.approx(roc_auc_score(new["ill"], saved.predict_proba(new)[:, 1]))
    assert found.interval[0] < found.score < found.interval[1] < found.score + 0.07
    assert found.beats_chance
    assert not found.checks
    assert saved.validate(new[COLUMNS], new["ill"].tolist()).score == found.score
    assert not saved.validate(new, new["ill"].to_numpy()[::-1]).beats_chance
    (check,) = saved.validate(pd.concat([new[:90], patients(300, 0)[:10]])).checks
    assert (check.kind, check.message[:5]) == ("overlap", "10.0%")
    tripled = saved.validate(pd.concat([new] * 3), group="patient_id")
    assert tripled.interval == pytest.approx(found.interval, abs=0.01)
    with pytest.raises(ValueError, match="knows only 'no', 'yes'"):
        saved.validate(new.replace({"ill": {"yes": "maybe"}}))


def test_rows_that_match_by_chance_are_no_finding(patients):
    result = select(patients(300, 0), "two classes", "linear", ["ward"])
    assert not result.validate(patients(300, 1)).checks
    assert not result.validate(patients(300, 0)).is_independent


@pytest.mark.parametrize("kind", list(TARGETS)[1:])
def test_every_kind_of_target_is_saved_reported_and_validated(patients, kind, tmp_path):
    result = select(patients(300, 0), kind, "linear", ["dose", "ward", "age"])
    result.save(tmp_path)
    found = fs.load(tmp_path).validate(patients(600, 1))
    assert found.beats_chance
    assert found.score == pytest.approx(result.score, abs=0.2)
    assert "<img" in found.to_html()
    assert len(found.predictions) == 600
    assert pd.read_csv(tmp_path / "features.csv").set_index("feature")["q"]["dose"] < 1e-4


def test_an_own_estimator_predicts_live_and_replaces_an_earlier_model(patients, result, tmp_path):
    result.save(tmp_path)
    own = select(patients(100, 0), "two classes", SVC(), ["dose"])
    assert set(own.predict(patients(50, 1))) == {"no", "yes"}
    assert own.validate(patients(200, 1)).score > 0.6
    own.save(tmp_path)
    assert not (tmp_path / "model.json").exists()
    with pytest.raises(ValueError, match="no model: it was made with your own estimator"):
        fs.load(tmp_path).predict(patients(5, 1))


def test_a_selection_from_release_0_1_0_says_that_it_has_no_model(patients):
    saved = fs.load(Path(__file__).parents[1] / "jobs" / "release_0_1_0")
    assert not saved.has_model
    with pytest.raises(ValueError, match="has no model"):
        saved.predict(patients(5, 0))


def test_choosing_nothing_is_a_result(patients, tmp_path):
    frame = patients(120, 0)
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(120, 8))).add_prefix("n")
    result = fs.select(noise, frame["ill"], "signals")
    result.save(tmp_path)
    saved = fs.load(tmp_path)
    assert saved.features == []
    assert saved.transform(noise).shape == (120, 0)
    assert_allclose(saved.predict_proba(noise)[:, 1], (frame["ill"] == "yes").mean())


@pytest.mark.parametrize("change", [lambda text: text[:-9], lambda text: text.replace("0.", "1.")])
def test_a_changed_file_is_refused(folder, tmp_path, change):
    (tmp_path / "selection.json").write_text((folder / "selection.json").read_text())
    (tmp_path / "model.json").write_text(change((folder / "model.json").read_text()))
    with pytest.raises(ValueError, match=r"model\.json is not a model"):
        fs.load(tmp_path)


STORED = (Path(__file__).parent / "format_1.json").read_text()
HARMFUL = st.sampled_from([-1, 0, 1, 2, 63, 64, 10**6, -(10**6), 2**70, 1e308, float("nan")])


@settings(max_examples=200)
@given(st.data())
def test_a_tampered_model_predicts_or_gives_a_clear_error(data):
    """Even with a checksum to match. Under NUMBA_BOUNDSCHECK=1, a kernel's stray read fails it."""
    stored = json.loads(STORED)
    record = data.draw(st.sampled_from(stored["cases"]))["model"]
    place = record["model"] if data.draw(st.booleans()) else record
    while True:
        keys = list(place) if isinstance(place, dict) else range(len(place))
        key = data.draw(st.sampled_from(keys))
        if not (
            place[key] and isinstance(place[key], dict | list) and data.draw(st.integers(0, 5))
        ):
            break
        place = place[key]
    shorter = st.just(place[key][1:] if isinstance(place[key], list) else None)
    place[key] = data.draw(HARMFUL | shorter | st.sampled_from(["-1", "", [], {}, [[]], True]))
    rows = pd.DataFrame(stored["rows"])
    try:
        model = parse_model(record)
        outcome = len(model.forecast(rows.reindex(columns=model.names)).frame())
    except ValueError as error:
        outcome = str(error)
    assert outcome == len(rows) or any(
        w in outcome for w in ('"', "overflows", "split", "format", "held numbers", "no columns")
    )
