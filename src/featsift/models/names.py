"""The one table of model names."""

from collections.abc import Callable
from typing import Any

from featsift.models.base import Model
from featsift.models.boosted import BoostedModel
from featsift.models.estimator import EstimatorModel
from featsift.models.kernel import KernelModel
from featsift.models.linear import LinearModel
from featsift.models.suited import SuitedModel
from featsift.runtime.options import check_choice
from featsift.table.encoder import SCALED
from featsift.table.targets.base import Target


def _forest(target: Target, seed: int, is_balanced: bool) -> Model:
    from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

    forest = ExtraTreesRegressor()
    if target.n_classes:
        forest = ExtraTreesClassifier(class_weight="balanced" if is_balanced else None)
    forest.set_params(n_estimators=50, min_samples_leaf=3, random_state=seed)
    return EstimatorModel(forest, SCALED, "extremely randomised trees", tames=True)


def _nearest(target: Target, _seed: int, _is_balanced: bool) -> Model:
    from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

    estimator = KNeighborsClassifier(1) if target.n_classes else KNeighborsRegressor(1)
    return EstimatorModel(estimator, SCALED, "the nearest neighbour", tames=True)


def _own(kind: Callable[[int, bool], Model]) -> Callable[[Target, int, bool], Model]:
    return lambda _target, seed, is_balanced: kind(seed, is_balanced)


# Name: what makes the model from the target, the seed, and whether classes count equally.
MODELS = {
    "auto": _own(SuitedModel),
    "linear": _own(LinearModel),
    "kernel": _own(KernelModel),
    "svm": _own(KernelModel),
    "boosting": _own(BoostedModel),
    "forest": _forest,
    "1nn": _nearest,
}


def as_model(model: Any, target: Target, metric: str, seed: int) -> Model:
    """From a name in MODELS, a scikit-learn estimator, or None for the default."""
    if model is None or isinstance(model, str):
        check_choice("model (--model)", model or "auto", MODELS)
        is_balanced = target.n_classes > 0 and metric in ("balanced_accuracy", "recall_macro")
        return MODELS[model or "auto"](target, seed, is_balanced)
    if not hasattr(model, "fit") or isinstance(model, type):
        raise ValueError(f"model must be an estimator or one of {list(MODELS)}; got {model!r}.")
    return EstimatorModel.of(model, target)
