"""The one table of model names."""

from typing import Any

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

from featsift.models.base import Model
from featsift.models.estimator import SCALED, WITH_GAPS, EstimatorModel
from featsift.runtime.arrays import Floats
from featsift.runtime.options import check_choice
from featsift.table.targets.base import Target

MODELS = {
    "svm": "a support vector machine with a Gaussian and a linear kernel",
    "boosting": "gradient-boosted trees",
    "forest": "extremely randomised trees",
    "linear": "a linear model",
    "1nn": "the nearest neighbour",
}


def as_model(model: Any, target: Target, metric: str, seed: int) -> Model:
    """From a name in MODELS, or a scikit-learn estimator."""
    if isinstance(model, str):
        check_choice("model (--model)", model, MODELS)
        style = WITH_GAPS if model == "boosting" else SCALED
        return EstimatorModel(_named(model, target, metric, seed), style, MODELS[model], tames=True)
    if not hasattr(model, "fit") or isinstance(model, type):
        raise ValueError(f"model must be an estimator or one of {list(MODELS)}; got {model!r}.")
    return EstimatorModel.of(model, target)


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


def _named(name: str, target: Target, metric: str, seed: int) -> Any:
    is_regression = not target.n_classes
    weights = "balanced" if metric == "balanced_accuracy" else None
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
        return SVC(kernel=mixed_kernel, class_weight=None if metric == "accuracy" else "balanced")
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
