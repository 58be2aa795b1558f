"""The verdict, the folds that `cv` gives, the checks, and options that users bring."""

import threading
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import get_scorer, make_scorer, matthews_corrcoef
from sklearn.model_selection import KFold, RepeatedKFold, TimeSeriesSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    OneHotEncoder,
    PowerTransformer,
    StandardScaler,
)
from threadpoolctl import threadpool_info, threadpool_limits

import featsift as fs
from featsift.runtime.threads import threads

QUICK = {"method": "f-test", "model": "linear", "k": 2}


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.fixture
def X(rng):
    return pd.DataFrame(rng.normal(size=(300, 8)), columns=list("abcdefgh"))


@pytest.fixture
def y(X, rng):
    return (X["a"] + X["b"] + 0.7 * rng.normal(size=300)).to_numpy()


def kinds(result):
    return [check.kind for check in result.checks]


@pytest.mark.parametrize("scoring", ["neg_log_loss", "neg_brier_score", "average_precision"])
def test_a_rare_class_gains_under_any_metric(X, y, scoring):
    result = fs.select(X, np.where(y > 1.8, "ill", "well"), scoring=scoring, **QUICK)
    assert result.beats_chance
    assert 0 < result.gain_interval[0] < result.gain < result.gain_interval[1]


def test_a_heavy_tail_is_scored_as_it_is_and_judged_by_rank(X, y, tmp_path):
    result = fs.select(X, np.exp(3 * y), **QUICK)
    assert result.score < 0.4 < 0.7 < result.rank_score
    assert "rank correlation" in result.answer
    result.save(tmp_path)
    assert fs.load(tmp_path).beats_chance


def test_a_spread_out_signal_leads_the_answer(rng):
    X = rng.normal(size=(300, 60))
    assert fs.select(X, X.sum(axis=1), **QUICK).answer.startswith("The signal is spread out")
    assert "spread" not in fs.select(X, X[:, :2].sum(axis=1), **QUICK).answer


def test_classes_of_one_row_do_not_drag_the_score(X):
    labels = np.select([X["a"] < -0.5, X["a"] > 0.5], ["low", "high"], "mid").astype(object)
    labels[:10] = list("ABCDEFGHIJ")
    result = fs.select(X, labels, "f-test", k=1, keep="a", model="1nn")
    assert result.score > 0.9
    assert "not scored: 'A'" in str(result)


@pytest.mark.parametrize("cv", [KFold(4), TimeSeriesSplit(3, gap=7)], ids=["plain", "forward"])
@pytest.mark.parametrize("as_pairs", [False, True])
def test_given_folds_score_as_in_scikit_learn(X, y, cv, as_pairs):
    options = {"k": "all", "model": LinearRegression(), "cv": cv.split(X) if as_pairs else cv}
    expected = cross_val_score(LinearRegression(), X, y, cv=cv).mean()
    assert fs.select(X, y, "f-test", **options).score == pytest.approx(expected)


def test_pairs_count_unlabelled_rows_too(X, y):
    rows, gappy = np.arange(300), np.where(np.arange(300) < 50, np.nan, y)
    whole = fs.select(X, gappy, cv=[(rows[:200], rows[200:])], **QUICK)
    assert whole.score == fs.select(X[50:], y[50:], cv=[(rows[:150], rows[150:250])], **QUICK).score


def test_a_count_sets_the_folds_and_repeats_bring_no_certainty(X, y):
    once = fs.select(X, y, cv=3, **QUICK)
    often = fs.select(X, y, cv=RepeatedKFold(n_splits=3, n_repeats=6, random_state=0), **QUICK)
    assert "over 3 outer folds" in once.methods
    assert np.ptp(often.interval) > 0.7 * np.ptp(once.interval)


@pytest.mark.parametrize("cv", [1, 2.5, "five", [], [([0, 1], [1, 2])], [([0], [999])]], ids=str)
def test_bad_folds_are_refused(X, y, cv):
    with pytest.raises(ValueError, match="cv"):
        fs.select(X, y, cv=cv, **QUICK)


@pytest.mark.parametrize("as_text", [False, True])
def test_shuffled_dates_get_their_forward_score(X, rng, as_text):
    days = rng.permutation(300)
    dates = pd.Timestamp("2020") + pd.to_timedelta(days, "D")
    frame = X.assign(when=dates.strftime("%Y-%m-%d") if as_text else dates, y=np.sin(days / 90))
    options = {"method": "mrmr", "k": 1, "model": "1nn"}
    result = fs.select(frame, "y", **options)
    forward = fs.select(frame, "y", time="when", keep="when", **options)
    assert result.features == ["when"]
    assert f"{forward.score:.3f}" in result.checks[kinds(result).index("time")].message
    assert "time" not in kinds(forward)


def test_many_leaks_do_not_hide_each_other(X, y, rng):
    leaks = {f"later{i}": (y > 0) * (3 + rng.random(300)) for i in range(15)}
    check = fs.select(X.assign(**leaks), y > 0, **QUICK).checks[0]
    assert (check.kind, set(check.columns)) == ("leak", set(leaks))


def test_follow_up_time_is_flagged(X, rng):
    death, end = rng.exponential(size=300), 0.5 + rng.random(300)
    result = fs.select(X.assign(os_months=np.minimum(death, end)), death < end, **QUICK)
    assert result.checks[0].columns == ["os_months"]


def test_the_columns_that_do_the_work_are_shown_without_comfort(X, y):
    result = fs.select(X, y, **QUICK)
    assert set(result.reliance["feature"]) == {"a", "b"}
    assert result.reliance["alone"].tolist() == pytest.approx(
        result.reliance["without"][::-1].tolist(), abs=0.01
    )
    assert "2 columns do nearly all the work" in result.to_html()
    assert "No sign" not in replace(result, checks=[]).to_html()


@pytest.mark.parametrize("part", ["mostly empty", "coarser"])
def test_part_of_a_column_is_no_near_copy(X, y, rng, part):
    town = rng.integers(12, size=300)
    other = (
        X["a"].where(rng.random(300) < 0.1) if part == "mostly empty" else (town % 2).astype(str)
    )
    assert "near-copy" not in kinds(fs.select(X.assign(town=town.astype(str), z=other), y, **QUICK))


def test_scorer_objects(X, y):
    named, given = (fs.select(X, y, scoring=each, **QUICK) for each in ("r2", get_scorer("r2")))
    assert given.interval == named.interval
    assert fs.select(X, y > 0, scoring=make_scorer(matthews_corrcoef), **QUICK).score > 0.5


@pytest.mark.parametrize("columns", [(["a", "b", "c"], ["town"]), (slice(0, 3), [8])], ids=str)
def test_a_column_transformer_that_lists_its_columns(X, y, rng, columns):
    X = X.assign(town=rng.choice(["x", "y"], 300))
    steps = [("n", StandardScaler(), columns[0]), ("t", OneHotEncoder(), columns[1])]
    model = make_pipeline(ColumnTransformer(steps), LinearRegression())
    result = fs.select(X, y + 3 * (X["town"] == "x").to_numpy(), "f-test", model=model, max_k=4)
    assert {"a", "b", "town"} <= set(result.features)


def test_gaps_are_filled_for_a_pipeline_that_only_passes_them_on(X, y, rng):
    model = make_pipeline(PowerTransformer(), LogisticRegression())
    assert (
        fs.select(X.mask(rng.random(X.shape) < 0.03), y > 0, "f-test", k=2, model=model).score
        > 0.85
    )


@pytest.mark.parametrize(("library", "kind"), [("xgboost", "XGB"), ("lightgbm", "LGBM")])
def test_boosters_take_any_labels_names_and_text(X, y, library, kind):
    model = getattr(pytest.importorskip(library), f"{kind}Classifier")(n_estimators=5, n_jobs=1)
    X = X.assign(a=X["a"].round().astype(str).mask(X["c"] > 2)).rename(columns={"b": "b[0], <1"})
    assert fs.select(X, np.where(y > 0, 7, 3), "f-test", k=2, model=model).score > 0.8


def test_a_k_that_equals_the_default_is_obeyed(X, y):
    X = X.join(X[::-1].reset_index(drop=True), rsuffix="2")
    assert fs.select(X, y, clone(fs.MRMR(10)), model="linear").k == 10
    assert fs.select(X, y, clone(fs.MRMR()), model="linear").k < 10


def test_tuples_name_columns(X, y):
    X = X.assign(y=y).set_axis(pd.MultiIndex.from_product([list("pqr"), list("uvw")]), axis=1)
    assert fs.select(X, ("r", "w"), drop=("p", "u"), **QUICK).features[0] == ("p", "v")


@pytest.mark.parametrize("scale", [1e300, 1e-300])
def test_extreme_floats_and_dates(X, y, scale):
    X = (X * scale).assign(until=np.array(["9999-12-31", "2021-03-04"] * 150, "M8[us]"))
    assert set(fs.select(X, y, **QUICK).features) == {"a", "b"}


def test_dask_refuses_a_reordered_target(X, y):
    dd = pytest.importorskip("dask.dataframe")
    with pytest.raises(ValueError, match="another order"):
        fs.MRMR(1).fit(dd.from_pandas(X, 3), pd.Series(y)[::-1])


def test_scikit_learns_settings_reach_the_threads(X, y):
    by_label = FunctionTransformer(lambda frame: frame.iloc[:, :])
    model = make_pipeline(StandardScaler(), by_label, LinearRegression())
    with config_context(transform_output="pandas"):
        assert fs.select(X, y, "f-test", k=2, model=model, n_jobs=2).beats_chance


def test_overlapping_fits_give_blas_its_threads_back():
    entered, leave = threading.Event(), threading.Event()

    def later_fit():
        with threads(1):
            entered.set()
            leave.wait()

    with threadpool_limits(2, "blas"):
        before, other = threadpool_info(), threading.Thread(target=later_fit)
        with threads(1):
            other.start()
            entered.wait()
        leave.set()
        other.join()
        assert threadpool_info() == before
