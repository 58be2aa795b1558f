import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.model_selection import KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC

import featsift as fs
from featsift.diagnostics.stability import frequencies, nogueira_index

QUICK = {"method": "f-test", "model": "1nn", "max_k": 6}


def test_it_finds_the_drivers_and_one_of_two_copies(result):
    assert {name.removesuffix("_cents") for name in result.features} == {"spend", "visits", "plan"}
    assert (result.k, result.metric, result.chance) == (3, "roc_auc", 0.5)
    assert 0.85 < result.interval[0] < result.score < result.interval[1] <= 1
    assert result.beats_chance


def test_every_column_has_a_reason(customers, result):
    summary = result.summary().set_index("feature")
    assert sorted(summary.index) == sorted(customers.columns.drop("left"))
    assert summary.index[summary["chosen"]].tolist() == result.features
    (copy,) = {"spend", "spend_cents"} - set(result.features)
    reasons = {
        copy: "near-copy",
        "flat": "constant",
        "refund": "dropped",
        "customer_id": "id",
        "a": "ranked",
    }
    assert all(summary["reason"][name].startswith(reason) for name, reason in reasons.items())
    assert copy in summary["stand_ins"].tolist()
    assert [check.kind for check in result.checks] == ["id", "constant", "near-copy"]


@pytest.mark.parametrize("leaks", [["refund"], ["refund", "closed"]])
def test_leaks_are_flagged_first(customers, leaks):
    closed = customers["left"].map({"yes": "closed"})
    frame = customers.assign(closed=closed) if "closed" in leaks else customers
    check = fs.select(frame, "left", **QUICK).checks[0]
    assert (check.kind, sorted(check.columns)) == ("leak", sorted(leaks))
    assert f"--drop {','.join(check.columns)}" in check.message


def test_many_strong_genes_are_no_leak(public_data):
    assert "leak" not in [check.kind for check in fs.select(*public_data("ALLAML"), **QUICK).checks]


def test_noise_reports_chance():
    results = []
    for seed in range(30):
        rng = np.random.default_rng(seed)
        results.append(fs.select(rng.normal(size=(60, 500)), rng.permutation(60) % 2, **QUICK))
    assert np.mean([each.score for each in results]) == pytest.approx(0.5, abs=0.06)
    assert sum(each.beats_chance for each in results) <= 3
    assert all(each.beats_chance or "Nothing beats chance" in str(each) for each in results)


def test_replicates_flatter_the_score_of_shuffled_folds():
    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(40), 4)
    X, y = rng.normal(size=(40, 50))[patient] + 0.05 * rng.normal(size=(160, 50)), patient % 2
    assert fs.select(X, y, cv=KFold(shuffle=True, random_state=0), **QUICK).score > 0.9
    assert not fs.select(X, y, group=patient, **QUICK).beats_chance


def test_a_drifting_clock_flatters_the_score_unless_folds_run_forward():
    rng = np.random.default_rng(0)
    day = np.arange(400)
    frame = pd.DataFrame({"clock": day + rng.random(400), "noise": rng.normal(size=400)})
    frame = frame.assign(y=day // 20 % 2, date=pd.Timestamp("2026") + pd.to_timedelta(day, "D"))
    mixed = KFold(shuffle=True, random_state=0)
    assert fs.select(frame, "y", drop="date", keep="clock", cv=mixed, **QUICK).score > 0.8
    assert not fs.select(frame, "y", time="date", keep="clock", **QUICK).beats_chance


def test_the_target_is_never_a_candidate(customers):
    derived = fs.select(customers, customers["left"] == "yes", **QUICK)
    assert "left" not in derived.features
    assert "Set aside 'left'" in derived.notes[0]
    assert (
        "left" not in fs.select(customers, customers["left"], **QUICK).summary()["feature"].tolist()
    )


def test_every_kind_of_table_and_thread_count_gives_one_answer(customers):
    frame, y = customers[["spend", "visits", *"abc"]], customers["left"].to_numpy()
    expected = fs.select(frame, y, "mrmr", max_k=4, n_jobs=1)
    for X in (pl.from_pandas(frame), frame.to_numpy(), sparse.csr_array(frame.to_numpy())):
        found = fs.select(X, y, "mrmr", max_k=4, n_jobs=2)
        assert found.score == pytest.approx(expected.score)
        assert (
            found.reduced.iloc[:, :-1].to_numpy().tolist()
            == frame[expected.features].to_numpy().tolist()
        )


def test_unlabelled_rows_are_left_out_and_counted(customers):
    gappy = customers.assign(left=customers["left"].mask(customers.index < 7))
    found = fs.select(gappy, "Left", **QUICK)
    assert found.score == fs.select(customers[7:], "left", **QUICK).score
    assert "7 row(s)" in found.notes[0]


def test_the_task_is_settled_before_folding():
    rng = np.random.default_rng(0)
    y = rng.permutation(np.append(np.arange(21), np.arange(39) % 5))
    found = fs.select(y[:, None] + rng.normal(size=(60, 3)), y, **QUICK)
    assert (found.task, found.metric) == ("regression", "r2")


def test_k_keep_model_and_scoring_are_obeyed(customers):
    options = {
        "keep": ["f"],
        "drop": ["refund"],
        "model": GaussianNB(),
        "scoring": "neg_log_loss",
    }
    found = fs.select(customers, "left", "mrmr", k=5, **options)
    assert (found.k, found.features[0], found.metric) == (5, "f", "neg_log_loss")
    assert found.chance == pytest.approx(-np.log(2), abs=0.02)
    assert fs.select(customers, "left", fs.MRMR(k=4), model="1nn").k == 4


def test_words_as_labels_make_the_rarer_class_positive(customers):
    frame, is_rare = customers[["spend", "visits"]], customers["spend"] + customers["a"] > 1
    scores = [
        fs.select(frame, y, scoring="f1", **QUICK).score
        for y in (is_rare, np.where(is_rare, "ill", "well"), np.where(is_rare, "ill", "healthy"))
    ]
    assert scores == pytest.approx([scores[0]] * 3)


def test_few_subjects_prove_nothing_but_few_sites_can(customers):
    frame, unit = customers[["spend", "a"]], np.arange(300) % 4
    assert fs.select(frame, (frame["spend"] > 0).to_numpy(), group=unit, **QUICK).beats_chance
    assert not fs.select(frame.assign(a=unit % 2), unit % 2, group=unit, **QUICK).beats_chance
    assert np.ptp(fs.select(frame, np.arange(300) < 2, **QUICK).interval) > 0.5


@pytest.mark.parametrize("scoring", ["f1", "recall", "neg_median_absolute_error"])
def test_noise_does_not_beat_chance_under_other_scorers(scoring):
    claims = 0
    for rng in map(np.random.default_rng, range(6)):
        y = rng.lognormal(size=120) if "error" in scoring else rng.integers(2, size=120)
        claims += fs.select(
            rng.normal(size=(120, 5)), y, "f-test", k=2, scoring=scoring
        ).beats_chance
    assert claims <= 1


@pytest.mark.parametrize("sign", ["patient_id", "copies"])
def test_repeats_that_show_are_kept_together_unasked(sign):
    rng = np.random.default_rng(0)
    patient = np.tile(np.arange(50), 3)
    frame = pd.DataFrame(rng.normal(size=(50, 20))[patient])
    if sign == "patient_id":
        frame = (frame + 0.05 * rng.normal(size=frame.shape)).assign(patient_id=patient)
    found = fs.select(frame, rng.permutation(50)[patient] % 2, **QUICK)
    assert not found.beats_chance
    assert "patient_id" not in found.features
    assert "never split" in found.notes[0]


def test_a_store_id_and_natural_repeats_are_left_alone():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"store_id": rng.integers(12, size=400).astype(str), "flag": rng.random(400) < 0.5}
    )
    found = fs.select(
        frame, rng.random(400) < np.where(frame["store_id"] < "4", 0.9, 0.1), "jmi", k=1
    )
    assert (found.features, len(found.notes)) == (["store_id"], 1)


@pytest.mark.parametrize("flaw", ["gap codes", "heavy tails", "wild target"])
def test_wild_values_do_not_hide_the_drivers(flaw):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 20))
    y = X[:, :3].sum(axis=1) + 0.3 * rng.normal(size=300)
    if flaw == "wild target":
        y[5] = 9999
    else:
        X = (
            np.exp(3 * X)
            if flaw == "heavy tails"
            else np.where(rng.random(X.shape) < 0.03, -999, X)
        )
    found = fs.select(X, y, max_k=5)
    assert sorted(found.features[:3]) == ["x0", "x1", "x2"]
    assert found.score > 0.5
    assert ("--missing -999" in str(found)) == (flaw == "gap codes")


def test_a_wild_target_is_tamed_on_a_dask_table_too(customers):
    dd = pytest.importorskip("dask.dataframe")
    frame = customers[["spend", "a"]].assign(y=customers["spend"].mask(customers.index == 5, 9999))
    lazy = fs.select(dd.from_pandas(frame, 2), "y", **QUICK)
    assert lazy.score == pytest.approx(fs.select(frame, "y", **QUICK).score)
    assert lazy.score > 0.5


def test_names_of_any_type_can_be_saved(customers, tmp_path):
    frame = customers[["spend", "a"]].set_axis(pd.MultiIndex.from_product([["x"], [1, 2]]), axis=1)
    fs.select(frame, customers["left"], "f-test", k=1).save(tmp_path)
    assert fs.load(tmp_path).transform(frame).columns.tolist() == [("x", 1)]
    numbered = pd.DataFrame(frame.to_numpy())
    assert fs.select(numbered, customers["left"].rename(0), "f-test", k=1).features == [0]


def test_a_method_that_decides_k_is_left_to(customers):
    found = fs.select(customers, "left", fs.Boruta(n_estimators=50), drop="refund", model="1nn")
    assert set(found.features) == {"spend", "spend_cents", "visits", "plan"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": "lef"}, "Did you mean 'left'"),
        ({"y": "flat"}, "only one class"),
        ({"y": [0, 1]}, "300 rows but y has 2"),
        ({"method": "mrmmr"}, "Did you mean 'mrmr'"),
        ({"keep": "a", "drop": "a"}, "'a', which is dropped"),
        ({"group": "left"}, "both the target and the group"),
        ({"group": "flat"}, "too little data"),
        ({"drop": ["spnd"]}, "--drop.*'spend'"),
        ({"k": 0}, "k .* whole number"),
        ({"k": 3, "max_k": 5}, "not both"),
        ({"k": 1, "keep": ["a", "b"]}, "keep names 2"),
        ({"model": "tree"}, "--model"),
        ({"model": SVC(), "scoring": "neg_log_loss"}, "needs probabilities"),
    ],
)
def test_mistakes_are_named(customers, options, message):
    with pytest.raises(ValueError, match=message):
        fs.select(customers, **{"y": "left", **options})


def test_stability_is_kunchevas_index_for_sets_of_one_size():
    rng = np.random.default_rng(0)
    subsets = [rng.choice(12, 5, replace=False) for _ in range(8)]
    shared = [len(set(a) & set(b)) for i, a in enumerate(subsets) for b in subsets[:i]]
    kuncheva = (np.mean(shared) * 30 - 25) / (5 * 25)
    assert nogueira_index(frequencies(subsets, 30), 8) == pytest.approx(kuncheva)
