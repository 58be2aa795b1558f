"""Each kind of target and each role that a method declares, and the refusal of the rest."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

import featsift as fs
from featsift.methods.names import METHODS, by_name
from featsift.models.covariates import as_covariates
from featsift.table.convert import as_table
from tests.contract.selectors import RANDOMISED

pytestmark = pytest.mark.filterwarnings("error")
N = 240


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def frame(rng):
    return pd.DataFrame(rng.normal(size=(N, 6))).add_prefix("c")


@pytest.fixture
def weighs(make):
    if not make().abilities.takes_weights:
        pytest.skip("refuses weights")


def target_of(kind, signal, rng):
    noisy = signal[:, None] + 0.4 * rng.normal(size=(N, 2))
    if kind == "survival":
        ends, censored = np.exp(-noisy[:, 0]), rng.exponential(4, N)
        return np.rec.fromarrays([ends < censored, np.minimum(ends, censored)], names="event,time")
    return {
        "classification": noisy[:, 0] > 0,
        "regression": noisy[:, 0],
        "count": rng.poisson(np.exp(1 + 0.7 * signal)),
        "several": noisy * [1, 1000],
        "several flags": noisy > 0,
    }[kind]


KINDS = ["classification", "regression", "count", "survival", "several", "several flags"]


@pytest.mark.usefixtures("supervised")
@pytest.mark.parametrize("kind", KINDS)
def test_each_target_with_each_role(make, frame, rng, kind):
    """The batch drives the target most, and `echo` follows it. Only c4 adds to it."""
    batch, task = rng.integers(3, size=N), kind.split()[0]
    y = target_of(kind, frame.c4.to_numpy() + 1.5 * (batch - 1), rng)
    X = frame.assign(echo=batch + 0.2 * frame.c0.to_numpy()[::-1], batch=np.array([*"abc"])[batch])
    selector = make(k=1, task=task)
    if task not in selector.abilities.tasks:
        with pytest.raises(ValueError, match=f"cannot do {task}.*auto"):
            selector.fit(X, y)
        return
    if kind not in KINDS[:2]:
        assert selector.fit(frame, target_of(kind, frame.c3.to_numpy(), rng)).order_[0] == 3
    weights = rng.uniform(0.5, 2, N) if selector.abilities.takes_weights else None
    assert selector.set_params(adjust="batch").fit(X, y, sample_weight=weights).order_[0] == 4


@pytest.mark.usefixtures("supervised")
def test_covariates_are_never_chosen_and_may_come_with_the_rows(make, frame, rng):
    y = frame.c0 + frame.c1 + 0.3 * rng.normal(size=N)
    selector = make(k="all", adjust=["c0"]).fit(frame, y)
    assert sorted(selector.order_) == [1, 2, 3, 4, 5]
    assert selector.summary(all_columns=True)["note"].iloc[-1] == "covariate"
    table = as_table(frame.iloc[:, 1:], y).with_rows(
        covariates=as_covariates(as_table(frame[["c0"]]))
    )
    assert_array_equal(make(k="all").fit(table).order_ + 1, selector.order_)


@pytest.mark.usefixtures("supervised")
def test_a_target_that_the_covariates_fix_is_refused(make, frame):
    batch = np.arange(N) % 4  # As a number, so that the rule is not linear.
    with pytest.raises(ValueError, match="fixed entirely by the covariates 'batch'"):
        make(k=1, adjust="batch").fit(frame.assign(batch=batch), batch % 2)


@pytest.mark.usefixtures("supervised")
def test_blocks_are_chosen_together_and_count_once(make, frame, rng):
    town = rng.integers(4, size=N)
    X = frame.join(pd.get_dummies(town, prefix="town"))
    y = 3 * (town % 2) + 1.5 * frame.c2 + 0.2 * rng.normal(size=N)
    selector = make(k=3, blocks={"town": "town_*", "pair": ["c2", "c5"]}).fit(X, y)
    assert (selector.k_, len(selector.order_)) == (3, 7)
    assert sorted(selector.subset(2)) == [2, 5, 6, 7, 8, 9]
    assert sorted(selector.subset(1)) in ([2, 5], [6, 7, 8, 9])
    assert selector.summary()["rank"].max() == 3


def test_a_subset_is_a_fit_at_that_k(make, rng):
    X = rng.normal(size=(100, 14))
    y = X[:, 0] * X[:, 1] + 0.5 * X[:, 2] + 0.3 * rng.normal(size=100) > 0
    ranking = make(k=13).fit(X, y)
    for k in (2, 9):
        assert set(ranking.subset(k)) == set(make(k=k).fit(X, y).order_)


@pytest.mark.usefixtures("weighs")
@pytest.mark.parametrize("kind", ["classification", "regression"])
def test_a_whole_weight_is_that_many_copies(name, make, frame, rng, kind):
    if name in RANDOMISED:
        pytest.skip("equal only on average")
    X = frame.assign(word=rng.choice([*"abcd"], N), gappy=frame.c1.where(frame.c0 < 1))
    y = target_of(kind, (frame.c1 + frame.c2 + (X.word == "a")).to_numpy(), rng)
    weights = rng.integers(4, size=N)
    rows = np.repeat(np.arange(N), weights)
    weighted, copied = make(k=3).fit(X, y, weights), make(k=3).fit(X.iloc[rows], y[rows])
    assert_array_equal(weighted.order_, copied.order_)
    assert_allclose(weighted.scores_, copied.scores_, atol=0.02 * copied.scores_.max())


@pytest.mark.usefixtures("weighs")
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array], ids=["dense", "sparse"])
def test_the_heavy_rows_decide(make, frame, store):
    is_heavy = np.arange(N) % 4 == 0
    X, y = store(frame.to_numpy()), np.where(is_heavy, frame.c1, frame.c4) > 0
    assert make(k=1).fit(X, y, np.where(is_heavy, 1e-3, 3e-5)).order_[0] == 1


@pytest.mark.usefixtures("weighs")
def test_a_weight_of_zero_leaves_the_row_out(make, planted):
    X, y = planted
    X[:20], y[:20] = 1e9, 2
    weighted = make(k=3).fit(X, y, np.arange(160) >= 20)
    assert_array_equal(weighted.scores_, make(k=3).fit(X[20:], y[20:]).scores_)


def test_refusals_come_before_any_work_and_name_other_methods(make):
    dask_array = pytest.importorskip("dask.array")
    X = dask_array.zeros((8, 2)).map_blocks(
        lambda _block: 1 / 0, dtype=float, meta=np.empty((0, 0))
    )
    can, y = make().abilities, np.arange(8) % 2
    elsewhere = "No method takes .* on Dask" if can.on_dask else "runs on Dask: mrmr"
    with pytest.raises(ValueError, match=elsewhere if can.takes_weights else "weigh.*forest"):
        make(k=1).fit(X, y, sample_weight=y + 1)
    with pytest.raises(ValueError, match=elsewhere):
        make(k=1, adjust=[0]).fit(X, y)
    with pytest.raises(ValueError, match=elsewhere):
        make(k=1, task="count").fit(X, y)
    with pytest.raises(ValueError, match=elsewhere):
        make(k=1).fit(X, np.column_stack([y, y]))


# What follows happens in the base selector, so one method shows it.


def test_the_methods_that_must_take_weights_do():
    refusing = {name for name in METHODS if not by_name(name).abilities.takes_weights}
    assert refusing - {"signals"} == {"relieff", "multisurf", "laplacian", "trace-ratio"}


def test_a_given_k_is_told_from_the_default():
    assert fs.MRMR().k == 10
    assert [clone(each).has_given_k for each in (fs.MRMR(), fs.MRMR(10), fs.Boruta())] == [0, 1, 0]


def test_weights_are_routed(frame):
    weights, y = np.arange(N) % 2, np.where(np.arange(N) % 2, frame.c1, frame.c4) > 0
    with config_context(enable_metadata_routing=True):
        model = GaussianNB().set_fit_request(sample_weight=False)
        pipeline = make_pipeline(fs.MRMR(1).set_fit_request(sample_weight=True), model)
        for given, expected in ((weights, 1), (1 - weights, 4)):
            assert pipeline.fit(frame, y, sample_weight=given)[0].order_[0] == expected


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (np.arange(N) - 1.0, "negative in 1 row"),
        ([None, *range(1, N)], "missing in 1 row"),
        (np.full(N, np.inf), "infinite"),
        (np.zeros(N), "zero in every row"),
        (["heavy"] * N, "must hold numbers"),
        (np.ones(N - 1), "sample_weight has 239"),
        (pd.Series(np.ones(N))[::-1], "another order"),
    ],
)
def test_bad_weights_get_a_cause(frame, weights, message):
    with pytest.raises(ValueError, match=message):
        fs.MRMR(1).fit(frame, frame.c0, sample_weight=weights)


@pytest.mark.parametrize(
    ("roles", "message"),
    [
        ({"adjust": "age"}, "adjust names 'age', which is not a column"),
        ({"keep": "d*"}, r"keep names 'd\*', which is not a column"),
        ({"adjust": "c?"}, "none to choose"),
        ({"adjust": "c0", "keep": "c0"}, "'c0' is in both adjust and keep"),
        ({"blocks": {"a": ["c0", "c1"], "b": "c1"}}, "both the block 'a' and the block 'b'"),
        ({"blocks": {"a": []}}, "names no column"),
        ({"blocks": ["c0", "c1"]}, "blocks must map"),
    ],
)
def test_bad_roles_get_a_cause(frame, roles, message):
    with pytest.raises(ValueError, match=message):
        fs.MRMR(1, **roles).fit(frame, frame.c5)


def test_an_exact_name_wins_over_a_pattern(frame):
    X = frame.set_axis(["a*", "ab", "b[1]x", "b1x", "b[1]y", "z"], axis=1)
    assert fs.MRMR(3, keep=["a*", "b[1]*"]).fit(X, X.z).order_.tolist() == [0, 2, 4]


@pytest.mark.parametrize("keep", ["pair", "c3"])
def test_a_block_is_kept_by_its_name_or_by_any_column(frame, keep):
    selector = fs.MRMR(2, keep=keep, blocks={"pair": ["c1", "c3"]}).fit(frame, frame.c5)
    assert selector.order_.tolist() == [1, 3, 5]


def test_a_column_that_repeats_a_chosen_block_is_redundant(frame):
    X, y = frame.assign(c2=frame.c1), 3 * frame.c0 + 2 * frame.c1 + 1.5 * frame.c3
    selector = fs.JointInformation(2, criterion="cmim", blocks={"pair": ["c0", "c2"]})
    assert selector.fit(X, y).order_.tolist() == [0, 2, 3]


def test_indicators_are_judged_jointly(rng):
    town = rng.integers(8, size=600)
    X, y = pd.get_dummies(town, prefix="town"), town % 2
    X["other"] = y ^ (rng.random(600) < 0.2)  # Better than any one indicator, and worse than all.
    assert fs.Univariate(1).fit(X, y).order_.tolist() == [8]
    assert len(fs.Univariate(1, blocks={"town": "town_*"}).fit(X, y).order_) == 8


@pytest.mark.parametrize("method", ["info-gain", "jmi", "f-test", "forest", "rfs"])
def test_flags_and_text_that_follow_the_batch_do_not_win(method, rng):
    batch, gene = rng.integers(4, size=800), rng.normal(size=800)
    y = rng.logistic(size=800) < 1.5 * (batch - 1.5) + gene
    near = np.array([*"abcd"])[np.where(rng.random(800) < 0.9, batch, 0)]
    X = pd.DataFrame({"batch": batch.astype(str), "near": near, "flag": near == "d", "gene": gene})
    selector = by_name(method).set_params(k=4, adjust="batch").fit(X.assign(copy=-batch), y)
    assert selector.order_[[0, -1]].tolist() == [3, 4]
    assert selector.summary()["note"].iloc[-1] == "fixed by the covariates"


@pytest.mark.parametrize("selector", [fs.Auto, fs.Boosting])
def test_a_surveys_large_weights_do_not_make_noise_look_sure(selector):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(240, 30)), rng.integers(1_000, 3_000, 240)
    y = X[:, :3].sum(axis=1) + rng.normal(size=240)
    large, relative = (selector(5).fit(X, y, w).order_ for w in (weights, weights / weights.mean()))
    assert sorted(large[:3]) == [0, 1, 2]
    assert large.tolist() == relative.tolist()
