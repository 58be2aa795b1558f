"""The models that judge a set of columns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.utils import get_tags

from featsift.runtime.arrays import Floats
from featsift.runtime.options import check_choice
from featsift.table.target import Target
from featsift.validation.encoding import Style
from featsift.validation.metrics import Metric

MODELS = {
    "svm": "a support vector machine with a Gaussian and a linear kernel",
    "boosting": "gradient-boosted trees",
    "forest": "extremely randomised trees",
    "linear": "a linear model",
    "1nn": "the nearest neighbour",
}
_BOOSTING_ROWS, _BOOSTING_CLASSES = 2_000, 5


@dataclass(frozen=True)
class Model:
    """An unfitted estimator, and the `style` of matrix that it takes; None means a data frame."""

    estimator: Any
    style: Style | None
    description: str

    @property
    def is_nearest_neighbour(self) -> bool:
        if type(self.estimator) not in (KNeighborsClassifier, KNeighborsRegressor):
            return False
        plain = {"n_neighbors": 1, "metric": "minkowski", "p": 2, "metric_params": None}
        return all(getattr(self.estimator, name) == value for name, value in plain.items())


def as_model(model: Any, target: Target, metric: Metric, seed: int) -> Model:
    """From a name in MODELS, a scikit-learn estimator, or None for one that suits the table."""
    if model is None:
        is_small = len(target.values) < _BOOSTING_ROWS
        # Boosting grows a tree per class in each round.
        trees = "boosting" if target.n_classes <= _BOOSTING_CLASSES else "forest"
        model = "svm" if is_small and not metric.needs_probabilities else trees
    if isinstance(model, str):
        check_choice("model (--model)", model, MODELS)
        estimator = _named(model, target, metric, seed)
        return Model(estimator, "gaps" if model == "boosting" else "scaled", MODELS[model])
    if not hasattr(model, "fit") or isinstance(model, type):
        raise ValueError(f"model must be an estimator or one of {list(MODELS)}; got {model!r}.")
    if is_classifier(model) if target.classes is None else is_regressor(model):
        raise ValueError(f"{type(model).__name__} does not suit {target.task}; check task.")
    return Model(model, _style_for(model), " ".join(repr(model).split()))


def chance_model(target: Target) -> Model:
    estimator = DummyRegressor() if target.classes is None else DummyClassifier()
    return Model(estimator, "filled", "a constant guess")


def mixed_kernel(first: Floats, second: Floats) -> Floats:
    """A Gaussian kernel for interactions, plus a linear one so that trends go on past the data.

    BLAS makes it many times faster on wide tables than the machine's own loop.
    """
    products = first @ second.T
    exponents = 2 * products - np.einsum("ij,ij->i", first, first)[:, None]
    exponents -= np.einsum("ij,ij->i", second, second)
    exponents /= first.shape[1]
    products /= first.shape[1]
    return np.asarray(np.add(np.exp(exponents, out=exponents), products, out=products))


def _named(name: str, target: Target, metric: Metric, seed: int) -> Any:
    is_regression = target.classes is None
    weights = "balanced" if metric.name == "balanced_accuracy" else None
    if name == "1nn":
        return KNeighborsRegressor(1) if is_regression else KNeighborsClassifier(1)
    if name == "linear":
        return Ridge() if is_regression else LogisticRegression(class_weight=weights, max_iter=500)
    if name == "svm" and is_regression:
        machine = SVR(kernel=mixed_kernel)
        return TransformedTargetRegressor(
            machine, transformer=StandardScaler(), check_inverse=False
        )
    if name == "svm":
        return SVC(
            kernel=mixed_kernel, class_weight=None if metric.name == "accuracy" else "balanced"
        )
    if name == "forest":
        forest = (
            ExtraTreesRegressor() if is_regression else ExtraTreesClassifier(class_weight=weights)
        )
        return forest.set_params(n_estimators=50, min_samples_leaf=3, random_state=seed)
    # Small trees on coarse bins vary less from fold to fold, so k is chosen more surely.
    options = {
        "max_iter": 50,
        "learning_rate": 0.2,
        "max_leaf_nodes": 8,
        "max_bins": 63,
        "l2_regularization": min(10.0, len(target.values) / 300),
        "min_samples_leaf": min(40, max(2, len(target.values) // 30)),
        "early_stopping": False,
        "random_state": seed,
    }
    if is_regression:
        return HistGradientBoostingRegressor(**options)
    return HistGradientBoostingClassifier(class_weight=weights, **options)


def _style_for(estimator: Any) -> Style | None:
    while isinstance(estimator, Pipeline):
        if isinstance(estimator[0], ColumnTransformer):
            return None
        steps = [step for _, step in estimator.steps if step not in (None, "passthrough")]
        # Scalers let gaps through, so the first step that does more must take them.
        estimator = next(step for step in steps if not type(step).__name__.endswith("Scaler"))
    return "gaps" if get_tags(estimator).input_tags.allow_nan else "filled"
