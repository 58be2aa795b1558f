"""Tables that are awkward to split, and ways to split them."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
from numpy.testing import assert_allclose
from sklearn.base import clone


def awkward_frame(n_rows=600, seed=0):
    """The last rows alone hold the class "rare" and the city "Oslo"."""
    rng = np.random.default_rng(seed)
    label = rng.integers(3, size=n_rows)
    signal = label + rng.normal(size=n_rows)
    frame = pd.DataFrame(
        {
            "signal": signal,
            "echo": signal + rng.normal(size=n_rows) / 2,
            "gappy": np.where(rng.random(n_rows) < 0.1 + label / 4, np.nan, rng.random(n_rows)),
            "wild": label + rng.normal(0, 2, n_rows),
            "far": 1e9 + label + rng.normal(0, 3, n_rows),
            "count": rng.poisson(1 + label),
            "flag": rng.random(n_rows) < 0.3 + label / 8,
            "city": np.array(["Rome", "Lima", "Kyiv", None])[(label + rng.poisson(1, n_rows)) % 4],
            "shop": pd.Categorical((label + rng.geometric(0.15, n_rows)) % 25),
            "day": pd.Timestamp("2020") + pd.to_timedelta(rng.integers(90, size=n_rows), "D"),
            "half": np.where(np.arange(n_rows) < 200, "early", "late"),
            "noise": rng.normal(size=n_rows),
            "id": [f"row {i}" for i in range(n_rows)],
            "constant": 1.0,
            "empty": np.nan,
            "label": np.array(["b", "a", "c"])[label],
            "amount": signal + rng.normal(size=n_rows),
        }
    )
    frame.loc[[7, n_rows - 9], "wild"] = 1e6, -1e7
    frame.loc[n_rows - 8 :, ["label", "city"]] = "rare", "Oslo"
    return frame


def split(frame, limits):
    """A partition between each two limits; equal limits give an empty one."""
    spans = list(zip([0, *limits], [*limits, len(frame)], strict=True))
    return dd.from_map(lambda span: frame.iloc[span[0] : span[1]], spans, meta=frame.iloc[:0])


def assert_same_fit(selector, lazy, in_memory):
    ours, theirs = (clone(selector).fit(*data) for data in (lazy, in_memory))
    assert ours.order_.tolist() == theirs.order_.tolist()
    if selector.criterion in ("f", "fcd", "fcq"):  # Floats are added in another order.
        assert_allclose(ours.scores_, theirs.scores_, rtol=1e-6)
        pd.testing.assert_frame_equal(ours.summary(), theirs.summary(), rtol=1e-6)
    else:
        assert ours.scores_.tolist() == theirs.scores_.tolist()
        pd.testing.assert_frame_equal(ours.summary(), theirs.summary(), check_exact=True)
