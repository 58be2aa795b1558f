"""LightGBM, XGBoost and CatBoost, which take text as categories and gaps as they are."""

import re
from typing import Any

import pandas as pd

from featsift.runtime.arrays import Array, Floats


def is_booster(estimator: Any) -> bool:
    return _library(estimator) in ("lightgbm", "xgboost", "catboost")


def numbers_classes(estimator: Any) -> bool:
    """Whether it takes only the classes 0, 1, 2, ..., with none left out."""
    return _library(estimator) == "xgboost"


def booster_frame(frame: pd.DataFrame) -> pd.DataFrame:
    """Names without the marks that they refuse, and numbered levels, of which a gap is one."""
    names = [re.sub(r"\W", "_", str(name)) for name in frame.columns]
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
        options["cat_features"] = X.select_dtypes("category").columns.tolist()
    return estimator.fit(X, y, **options)


def _library(estimator: Any) -> str:
    return type(estimator).__module__.partition(".")[0]
