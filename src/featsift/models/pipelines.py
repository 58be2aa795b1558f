"""What a user's pipeline takes as input, and the same pipeline for fewer columns."""

from collections.abc import Collection, Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.compose import ColumnTransformer
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags


def steps_of(estimator: Any) -> list[Any]:
    """In order, and through nested pipelines. A plain estimator is its own only step."""
    if not isinstance(estimator, Pipeline):
        return [estimator]
    own = (step for _, step in estimator.steps if step not in (None, "passthrough"))
    return [inner for step in own for inner in steps_of(step)]


def takes_frames(estimator: Any) -> bool:
    return isinstance(steps_of(estimator)[0], ColumnTransformer)


def takes_gaps(estimator: Any) -> bool:
    """Many steps only pass gaps on, so all must allow them, up to one that fills them."""
    for step in steps_of(estimator):
        if not get_tags(step).input_tags.allow_nan:
            return False
        if type(step).__name__.endswith("Imputer"):
            break
    return True


def with_columns_named(model: Any, names: Sequence[Hashable]) -> Any:
    """A copy whose ColumnTransformer has names for positions, slices and masks among `names`."""
    if not takes_frames(model):
        return model
    model, index = clone(model), pd.Series(names, pd.Index(names, tupleize_cols=False), object)

    def named(columns: Any) -> Any:
        given = [columns.start, columns.stop] if isinstance(columns, slice) else columns
        if callable(columns) or any(isinstance(each, str) for each in np.ravel(given).tolist()):
            return index.loc[columns].tolist() if isinstance(columns, slice) else columns
        found = index.iloc[columns]
        return found.tolist() if isinstance(found, pd.Series) else found

    splitter = steps_of(model)[0]
    splitter.transformers = [(name, step, named(own)) for name, step, own in splitter.transformers]
    return model


def for_columns(estimator: Any, frame: pd.DataFrame) -> Any:
    """An unfitted copy whose ColumnTransformer lists only the frame's columns."""
    estimator = clone(estimator)
    splitter = steps_of(estimator)[0]
    splitter.transformers = [
        (name, step, _present(columns, frame)) for name, step, columns in splitter.transformers
    ]
    is_fed = any(step != "drop" and own != [] for _, step, own in splitter.transformers)
    if is_fed or splitter.remainder != "drop":
        return estimator
    return DummyClassifier() if is_classifier(estimator) else DummyRegressor()


def _present(columns: Any, frame: pd.DataFrame) -> Any:
    columns = columns(frame) if callable(columns) else columns
    if isinstance(columns, str) or not isinstance(columns, Collection):
        return columns if columns in frame else []
    # The transformer would take a name that is a number for a position.
    kept = [name for name in columns if name in frame]
    return (
        kept if all(isinstance(name, str) for name in kept) else [*map(frame.columns.get_loc, kept)]
    )
