"""Scores. The usual ones are computed here, a hundred times faster than by a general scorer."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import metrics
from sklearn.metrics import get_scorer, get_scorer_names, make_scorer

from featsift.runtime.arrays import Array
from featsift.runtime.options import nearest
from featsift.table.targets.base import Target
from featsift.table.targets.classes import Classes

_OF_ONE_CLASS = ("f1", "precision", "recall", "jaccard", "average_precision")
_REGRESSION_WORDS = ("error", "deviance", "r2", "explained_variance", "d2_absolute", "pinball")


@dataclass(frozen=True)
class Metric:
    """Either `formula(truth, prediction)`, with classes as codes, or a scikit-learn `scorer`."""

    name: str
    formula: Callable[[Array, Array], float] | None = None
    scorer: Any = None

    @property
    def needs_probabilities(self) -> bool:
        return self.name not in get_scorer_names() or any(
            word in self.name for word in ("log_loss", "brier", "_ov", "top_k")
        )


def as_metric(scoring: Any, target: Target) -> Metric:
    if scoring is None:
        scoring = target.default_metric
    if callable(scoring):
        if "y_true" in inspect.signature(scoring).parameters:
            raise ValueError("scoring must be a scorer, not a metric: wrap it in make_scorer.")
        return Metric(getattr(scoring, "__name__", repr(scoring)), scorer=scoring)
    if not isinstance(scoring, str) or scoring not in get_scorer_names():
        raise ValueError(
            f"scoring (--scoring) must be a scorer or the name of one of scikit-learn's; got "
            f"{scoring!r}.{nearest(scoring, get_scorer_names())}"
        )
    is_for_numbers = any(word in scoring for word in _REGRESSION_WORDS)
    if is_for_numbers != (not target.n_classes) and "brier" not in scoring:
        raise ValueError(f"scoring (--scoring) {scoring!r} does not suit {target.task}.")
    if scoring == "roc_auc" and target.n_classes != 2:
        raise ValueError("scoring (--scoring) 'roc_auc' needs two classes; try 'roc_auc_ovr'.")
    if scoring in _FORMULAS:
        return Metric(scoring, formula=_FORMULAS[scoring])
    if scoring in _OF_ONE_CLASS and isinstance(target, Classes):
        if target.n_classes == 2:
            return Metric(scoring, scorer=_of_positive_class(scoring, target))
        if scoring != "average_precision":
            raise ValueError(
                f"scoring (--scoring) {scoring!r} needs two classes; try '{scoring}_macro'."
            )
    return Metric(scoring, scorer=get_scorer(scoring))


def _of_positive_class(scoring: str, target: Classes) -> Any:
    """The positive class is 1 or True, as in scikit-learn; failing that, the rarer one."""
    is_one = [label == 1 for label in target.classes.tolist()]
    positive = is_one.index(True) if any(is_one) else np.bincount(target.values).argmin()
    ranks = scoring == "average_precision"
    return make_scorer(
        getattr(metrics, f"{scoring}_score"),
        pos_label=target.estimator_labels[positive],
        response_method=("decision_function", "predict_proba") if ranks else "predict",
        **({} if ranks else {"zero_division": 0}),
    )


def metric_title(name: str) -> str:
    return {"roc_auc": "AUC", "r2": "R²"}.get(name, name.replace("_", " "))


def accuracy(truth: Array, prediction: Array) -> float:
    return np.count_nonzero(truth == prediction) / len(truth)


def balanced_accuracy(truth: Array, prediction: Array) -> float:
    sizes, hits = np.bincount(truth), np.bincount(truth, truth == prediction)
    return float((hits[sizes > 0] / sizes[sizes > 0]).mean())


def roc_auc(truth: Array, prediction: Array) -> float:
    negatives, positives = np.sort(prediction[truth == 0]), prediction[truth == 1]
    if not (len(negatives) and len(positives)):
        return np.nan
    beaten = negatives.searchsorted(positives, "left") + negatives.searchsorted(positives, "right")
    return float(beaten.sum() / (2 * len(negatives) * len(positives)))


def r2(truth: Array, prediction: Array) -> float:
    if truth.min() == truth.max():
        return np.nan
    return float(1 - np.square(truth - prediction).mean() / truth.var())


_FORMULAS = {formula.__name__: formula for formula in (accuracy, balanced_accuracy, roc_auc, r2)}
