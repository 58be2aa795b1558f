"""A fit on Dask, with worker processes, against the same fit in memory."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import featsift as fs
from benchmarks.workloads import generate
from featsift.distributed import batched, correlations, counts
from featsift.table.sample import SAMPLE_ROWS
from tests.on_dask.tables import assert_same_fit, awkward_frame, split

pytestmark = pytest.mark.usefixtures("client")
SELECTORS = [
    *(fs.MRMR(8, criterion=name) for name in ("mid", "miq", "fcd", "fcq")),
    *(fs.JointInformation(5, criterion=name) for name in ("jmi", "jmim", "cmim", "disr")),
    *(fs.Univariate("all", criterion=name) for name in ("info_gain", "f")),
]
UNEVEN = [0, 1, 200, 200, 590]


def features_and(frame, target):
    return frame.drop(columns=["label", "amount"]), frame[target]


def check_frame(selector, frame, limits, target="label"):
    assert_same_fit(selector, *(features_and(f, target) for f in (split(frame, limits), frame)))


@pytest.mark.parametrize("selector", SELECTORS, ids=lambda selector: selector.criterion)
def test_every_criterion_on_uneven_partitions(selector):
    check_frame(selector, awkward_frame(), UNEVEN)


@pytest.mark.parametrize(
    "selector",
    [
        fs.MRMR(4, bins="sd", keep=["noise", "constant", "city"]),
        fs.JointInformation(4, bins=100),
        fs.MRMR(5, criterion="fcq", clip=False, keep=["noise", "shop"]),
    ],
    ids=["sd", "many bins", "fcq"],
)
def test_regression_and_options(selector):
    check_frame(selector, awkward_frame(), [300], "amount")


@pytest.mark.parametrize("limits", [[], list(range(30, 600, 30))], ids=["one", "twenty"])
def test_any_number_of_partitions(limits):
    check_frame(fs.MRMR(3), awkward_frame(), limits)


@pytest.mark.parametrize("criterion", ["mid", "fcd"])
def test_small_batches_change_nothing(monkeypatch, criterion):
    monkeypatch.setattr(batched, "_LEAST_ROW_TERMS", 0)
    monkeypatch.setattr(counts, "_MOST_CELLS", 1000)
    monkeypatch.setattr(correlations, "_MOST_PICKS", 3)
    X, y = generate(300, 80)
    assert_same_fit(fs.MRMR(6, criterion=criterion), (da.from_array(X, (160, -1)), y), (X, y))


@pytest.mark.filterwarnings("ignore:Sending large graph")
@pytest.mark.parametrize("criterion", ["mid", "fcd"])
def test_a_table_taller_than_the_sample(criterion):
    n_rows = SAMPLE_ROWS + 50_000
    frame = awkward_frame(n_rows).drop(columns=["day", "half", "far", "flag", "empty", "id"])
    check_frame(fs.MRMR(5, criterion=criterion), frame, [1000, 130_000])


@pytest.mark.parametrize(
    "lazy",
    [
        lambda X, y: (da.from_array(X, (70, 5)), da.from_array(y[:, None], 45)),
        lambda X, y: (da.from_array(X, (70, -1)).map_blocks(sparse.csr_array), y.tolist()),
        lambda X, y: (dd.from_array(X, 70).values, dd.from_array(y, 120)),
    ],
    ids=["other chunks", "sparse chunks", "unknown chunks"],
)
def test_arrays(lazy):
    X, y = generate(200, 12)
    X = np.maximum(X, 0).astype(np.float32)
    assert_same_fit(fs.MRMR(3), lazy(X, y), (X, y))


def test_rows_keep_their_labels_through_a_shuffle():
    frame = awkward_frame()[["signal", "count", "noise", "label"]]
    shuffled = split(frame, [200, 400]).shuffle("count")
    data = ((f.drop(columns="label"), f["label"]) for f in (shuffled, frame))
    assert_same_fit(fs.Univariate(2), *data)


def test_transform_stays_lazy():
    frame = awkward_frame()
    X, y = features_and(frame, "label")
    fitted = fs.MRMR(6).fit(X, y)
    reduced = fitted.transform(split(X, UNEVEN))
    assert isinstance(reduced, dd.DataFrame)
    pd.testing.assert_frame_equal(
        reduced.compute(), fitted.transform(X), check_dtype=False, check_categorical=False
    )

    X, y = generate(50, 12)
    reduced = fs.MRMR(3).fit_transform(da.from_array(X, (20, -1)), y)
    assert isinstance(reduced, da.Array)
    assert (reduced.compute() == fs.MRMR(3).fit_transform(X, y)).all()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda X, y: (X.assign(noise=np.inf), y), "'noise' holds infinity"),
        (lambda X, y: (X, y.where(y != "rare")), r"missing \(NaN\) in 8 row"),
        (lambda X, y: (X, y.where(y == "a", "a")), "only one class"),
        (lambda X, y: (X, np.arange(600) % 30), "classes or amounts"),
        (lambda X, y: (X, np.arange(599) % 2), "600 rows but y has 599"),
        (lambda X, y: (X, y.map_partitions(lambda part: part[::-1])), "in another order"),
        (lambda X, y: (X[X["count"] < 0], y[X["count"] < 0]), "no rows"),
        (lambda X, y: (X, None), "y is None"),
    ],
)
def test_bad_input_is_named(spoil, message):
    with pytest.raises(ValueError, match=message):
        fs.MRMR(2).fit(*spoil(*features_and(split(awkward_frame(), [300]), "label")))


def test_other_methods_say_what_would_work():
    with pytest.raises(ValueError, match=r"ReliefF needs its table in memory.*mrmr"):
        fs.ReliefF().fit(*features_and(split(awkward_frame(), [300]), "label"))
