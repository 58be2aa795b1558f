import numpy as np
import pandas as pd
import pytest

import featsift as fs


def test_catboost_takes_its_own_lists_and_leaves_no_logs(tmp_path, monkeypatch, capfd):
    kind = pytest.importorskip("catboost").CatBoostClassifier
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a b": rng.normal(size=200), "noise": rng.normal(size=200)})
    X["town"], X["kind"] = rng.choice(["x", "y", None], 200), rng.choice(["p", "q"], 200)
    y = np.where(X["a b"] + 2 * (X["town"] == "x") > 0.5, "hi", "lo")
    params = {"iterations": 10, "thread_count": 1, "class_weights": {"hi": 2, "lo": 1}}
    result = fs.select(X, y, k=2, model=kind(**params, cat_features=["town", "kind"]))
    assert sorted(result.features) == ["a b", "town"]
    assert (result.predict(X) == y).mean() > 0.85
    assert not list(tmp_path.iterdir())
    assert not capfd.readouterr().out
    with pytest.raises(ValueError, match="cat_features names 'a b'"):
        fs.select(X, y, k=2, model=kind(**params, cat_features=["a b"]))
