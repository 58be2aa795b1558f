"""LightGBM, XGBoost and CatBoost, which take text as categories and gaps as they are."""

import re
from typing import Any

import pandas as pd
from sklearn.base import clone

from featsift.runtime.arrays import Array, Floats
from featsift.table.names import listing


def is_booster(estimator: Any) -> bool:
    return _library(estimator) in ("lightgbm", "xgboost", "catboost")


def numbers_classes(estimator: Any) -> bool:
    """Whether it takes only the classes 0, 1, 2, ..., with none left out."""
    return _library(estimator) == "xgboost"


def unfitted(estimator: Any) -> Any:
    """`clone`, which refuses CatBoost's estimators if they were given a list or a dict.

    Unless told otherwise, those would also log each of our many fits, on screen and in a folder.
    """
    if _library(estimator) != "catboost":
        return clone(estimator)
    params = {"allow_writing_files": False} | estimator.get_params()
    if params.keys().isdisjoint(["verbose", "silent", "logging_level"]):
        params["silent"] = True
    return type(estimator)(**params)


def booster_frame(frame: pd.DataFrame) -> pd.DataFrame:
    """Names without the marks that they refuse, and numbered levels, of which a gap is one."""
    names = list(map(_plain, frame.columns))
    if len(set(names)) < len(names):
        names = [f"{name}_{j}" for j, name in enumerate(names)]
    frame = frame.set_axis(names, axis=1)
    for name, column in frame.select_dtypes("category").items():
        levels = pd.RangeIndex(len(column.cat.categories) + 1)
        frame[name] = pd.Categorical.from_codes(column.cat.codes.astype(int) + 1, levels)
    return frame


def fit_booster(estimator: Any, X: pd.DataFrame, y: Array, weights: Floats | None) -> Any:
    options: dict[str, Any] = {"sample_weight": weights}
    if _library(estimator) == "xgboost":
        estimator.set_params(enable_categorical=True)
    elif _library(estimator) == "catboost":
        params = estimator.get_params()
        if len(named := params.pop("cat_features", ())):
            estimator = type(estimator)(**params)  # Its list is of all columns, and X has some.
        options["cat_features"] = text = X.select_dtypes("category").columns.tolist()
        if numbers := [name for name in named if _plain(name) in X.columns.difference(text)]:
            raise ValueError(f"cat_features names {listing(numbers)}: make such columns text.")
    return estimator.fit(X, y, **options)


def _plain(name: object) -> str:
    return re.sub(r"\W", "_", str(name))


def _library(estimator: Any) -> str:
    return type(estimator).__module__.partition(".")[0]
