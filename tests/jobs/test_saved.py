import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from scipy import sparse

import featsift as fs
from featsift import DriftWarning

pytestmark = pytest.mark.filterwarnings("error::featsift.DriftWarning")


@pytest.fixture(scope="module")
def folder(result, tmp_path_factory):
    result.save(folder := tmp_path_factory.mktemp("saved"))
    return folder


def test_it_opens_whole(result, folder):
    saved = fs.load(folder)
    for name in ("features", "score", "metric", "interval", "settings", "data", "profiles"):
        assert getattr(saved, name) == getattr(result, name)
    assert pd.read_csv(folder / "features.csv")["feature"][:3].tolist() == result.features
    reduced = pd.read_csv(folder / "reduced.csv")
    assert reduced.columns.tolist() == ["customer_id", *result.features, "left"]


def test_transform_needs_only_the_chosen_columns_in_any_order(customers, result, folder):
    saved, expected = fs.load(folder), customers[["customer_id", *result.features]]
    assert_frame_equal(saved.transform(customers.iloc[:, ::-1]), expected)
    assert_frame_equal(saved.transform(expected.iloc[:1, :0:-1]), expected.iloc[:1, 1:])
    assert saved.transform(pl.from_pandas(customers)).equals(pl.from_pandas(expected))
    with pytest.raises(ValueError, match="lacks the chosen column 'visits'"):
        saved.transform(customers.drop(columns="visits"))
    with pytest.raises(ValueError, match="by name"):
        saved.transform(customers.to_numpy())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame.replace({"plan": {"plus": "pro"}}), "'plan' has new levels: 'pro'"),
        (lambda frame: frame.assign(visits=frame["visits"] * 100), "'visits' has changed scale"),
        (lambda frame: frame.assign(visits=frame["visits"] + 32), "'visits' has changed scale"),
        (lambda frame: frame.assign(visits=0.0), "'visits' has changed scale"),
        (lambda frame: frame.assign(visits=np.nan), "'visits' is empty"),
        (lambda frame: frame.assign(visits="many"), "'visits' holds text"),
    ],
)
def test_gross_changes_warn_and_are_carried_along(customers, result, change, message):
    with pytest.warns(DriftWarning, match=message):
        reduced = result.transform(change(customers))
    assert_frame_equal(reduced, change(customers)[reduced.columns])


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array, pd.DataFrame])
def test_unnamed_and_numbered_columns_survive_saving(customers, store, tmp_path):
    X = customers[["a", "b", "visits"]].to_numpy()
    fs.select(store(X), customers["left"], "f-test", k=1, model="1nn").save(tmp_path)
    reduced = fs.load(tmp_path).transform(store(X))
    assert np.array_equal(reduced.toarray() if sparse.issparse(reduced) else reduced, X[:, [2]])


def test_a_newer_format_is_refused(folder, tmp_path):
    record = json.loads((folder / "selection.json").read_text())
    (tmp_path / "selection.json").write_text(json.dumps(record | {"format_version": 2}))
    with pytest.raises(ValueError, match="newer featsift"):
        fs.load(tmp_path)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=2)
    ),
    max_leaves=4,
)


@given(st.data())
def test_a_damaged_file_gives_a_selection_or_a_clear_error(customers, folder, data):
    record = place = json.loads((folder / "selection.json").read_text())
    while True:
        key = data.draw(
            st.sampled_from(list(place) if isinstance(place, dict) else range(len(place)))
        )
        if not (place[key] and isinstance(place[key], dict | list) and data.draw(st.booleans())):
            break
        place = place[key]
    place[key] = data.draw(JSON)
    (folder / "damaged.json").write_text(json.dumps(record))
    try:
        saved = fs.load(folder / "damaged.json")
        outcome = saved.changes(saved.cut(customers).iloc[:, -saved.k :])
    except ValueError as error:
        outcome = str(error)
    assert isinstance(outcome, list) or ".json is not" in outcome or "lacks" in outcome


def test_a_selection_from_release_0_1_0_opens_whole(customers):
    path = Path(__file__).parent / "release_0_1_0"
    saved, record = fs.load(path), json.loads((path / "selection.json").read_text())
    assert record["featsift_version"] == "0.1.0"
    for name in ("features", "score", "metric", "chance", "beats_chance", "settings", "data"):
        assert getattr(saved, name) == record[name]
    assert list(saved.interval) == record["interval"]
    assert saved.cut(customers).columns.tolist() == ["customer_id", *record["features"]]
