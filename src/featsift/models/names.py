"""The one table of model names."""

from typing import Any

from featsift.models.base import FittedModel, Model
from featsift.models.boosted import BoostedModel
from featsift.models.estimator import EstimatorModel, FittedEach, _FittedEstimators
from featsift.models.kernel import KernelModel
from featsift.models.linear import LinearModel
from featsift.models.scoring import ScoringModel
from featsift.models.stored.forest import PlainForest
from featsift.models.suited import SuitedModel
from featsift.runtime.options import check_choice
from featsift.table.encoder import SCALED
from featsift.table.targets.base import Target

_FOREST = "extremely randomised trees"


def _forest(target: Target, seed: int, is_balanced: bool) -> Model:
    from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

    forest = ExtraTreesRegressor()
    if target.n_classes:
        forest = ExtraTreesClassifier(class_weight="balanced" if is_balanced else None)
    forest.set_params(n_estimators=50, min_samples_leaf=3, random_state=seed)
    return EstimatorModel(forest, SCALED, _FOREST, tames=True)


def _nearest(target: Target, _seed: int, _is_balanced: bool) -> Model:
    from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

    estimator = KNeighborsClassifier(1) if target.n_classes else KNeighborsRegressor(1)
    return EstimatorModel(estimator, SCALED, "the nearest neighbour", tames=True)


# They fit any target's loss, with weights and offsets.
OWN_MODELS: dict[str, type[ScoringModel]] = {
    "auto": SuitedModel,
    "linear": LinearModel,
    "kernel": KernelModel,
    "svm": KernelModel,
    "boosting": BoostedModel,
}
_BORROWED = {"forest": _forest, "1nn": _nearest}
MODELS = (*OWN_MODELS, *_BORROWED)


def as_plain(model: Model, fitted: FittedModel) -> FittedModel:
    """The one fit of a model that has a name, without scikit-learn's objects."""
    if isinstance(fitted, FittedEach):
        return FittedEach([(as_plain(model, fit), is_flag) for fit, is_flag in fitted.fits])
    if model.description != _FOREST or not isinstance(fitted, _FittedEstimators):
        return fitted
    assert fitted.encoder is not None
    return PlainForest.of(fitted.encoder, fitted.fits[0], fitted.labels)


def as_model(model: Any, target: Target, metric: str, seed: int) -> Model:
    """From a name in MODELS, a scikit-learn estimator, or None for the default."""
    if model is None or isinstance(model, str):
        check_choice("model (--model)", model or "auto", MODELS)
        is_balanced = target.n_classes > 0 and metric in ("balanced_accuracy", "recall_macro")
        if model in _BORROWED:
            return _BORROWED[model](target, seed, is_balanced)
        return OWN_MODELS[model or "auto"](seed, is_balanced)
    if not hasattr(model, "fit") or isinstance(model, type):
        raise ValueError(f"model must be an estimator or one of {list(MODELS)}; got {model!r}.")
    return EstimatorModel.of(model, target)
