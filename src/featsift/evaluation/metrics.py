"""The table of scores that are computed from kept predictions, and scikit-learn's for the rest."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn import metrics
from sklearn.metrics import get_scorer, get_scorer_names, make_scorer

from featsift.evaluation import formulas
from featsift.models.base import Outputs, Prediction
from featsift.runtime.arrays import Array, Floats
from featsift.runtime.options import nearest
from featsift.table.targets.amounts import Amounts
from featsift.table.targets.base import Target
from featsift.table.targets.classes import Classes

_OF_ONE_CLASS = ("f1", "precision", "recall", "jaccard")
_OF_ONE_KIND = ("d2", "c_index", "mean_roc_auc", "mean_r2")  # Each only where it is the default.
_TITLES = {"roc_auc": "AUC", "r2": "R²", "d2": "deviance explained", "c_index": "C-index"}
_REGRESSION_WORDS = ("error", "deviance", "r2", "explained_variance", "d2_absolute", "pinball")


def answers(prediction: Prediction, _truth: Target) -> Array:
    return prediction.answers()


def margins(prediction: Prediction, _truth: Target) -> Array:
    return prediction.margins()


def outputs(prediction: Prediction, _truth: Target) -> Array:
    return prediction.values if isinstance(prediction, Outputs) else prediction.answers()


def probabilities(prediction: Prediction, truth: Target) -> Floats:
    """A column per class, even one that training lacked. A model without any is always sure."""
    if isinstance(prediction, Outputs):
        return prediction.values
    labels, found = truth.estimator_labels, np.zeros((len(truth.values), truth.n_classes))
    assert labels is not None
    estimator, X = prediction.as_estimator(labels)
    if hasattr(estimator, "predict_proba"):
        found[:, labels.searchsorted(estimator.classes_)] = estimator.predict_proba(X)
    else:
        found[np.arange(len(found)), prediction.answers()] = 1
    return found


class Formula(NamedTuple):
    """`compute(truth, takes(prediction, truth), weights)` gives a score per row of `weights`.

    A `is_share` runs from 0 to 1. `least_chance` is what no column earns without bad luck.
    `plain` is a faster way to one score without weights.
    """

    takes: Callable[[Prediction, Target], Array]
    compute: Callable[[Target, Array, Floats], Floats]
    best: float = 0.0
    is_share: bool = False
    least_chance: float = -np.inf
    plain: Callable[[Target, Array], float] | None = None


FORMULAS = {
    "accuracy": Formula(answers, formulas.accuracy, 1, True, plain=formulas.plain_accuracy),
    "balanced_accuracy": Formula(
        answers, formulas.balanced_accuracy, 1, True, plain=formulas.plain_balanced_accuracy
    ),
    "roc_auc": Formula(margins, formulas.roc_auc, 1, True, plain=formulas.plain_roc_auc),
    "average_precision": Formula(margins, formulas.average_precision, 1, True),
    "neg_log_loss": Formula(probabilities, formulas.neg_log_loss),
    "neg_brier_score": Formula(probabilities, formulas.neg_brier_score),
    "r2": Formula(answers, formulas.r2, 1, least_chance=0, plain=formulas.plain_r2),
    "d2": Formula(outputs, formulas.deviance_explained, 1, least_chance=0),
    "c_index": Formula(outputs, formulas.concordance, 1, True),
    "mean_roc_auc": Formula(outputs, partial(formulas.mean_of_targets, formulas.roc_auc), 1, True),
    "mean_r2": Formula(outputs, partial(formulas.mean_of_targets, formulas.r2), 1, least_chance=0),
    "neg_mean_absolute_error": Formula(answers, formulas.neg_mean_absolute_error),
    "neg_mean_squared_error": Formula(answers, formulas.neg_mean_squared_error),
    "neg_root_mean_squared_error": Formula(answers, formulas.neg_root_mean_squared_error),
    "neg_mean_poisson_deviance": Formula(answers, formulas.neg_mean_poisson_deviance),
    "neg_mean_gamma_deviance": Formula(answers, formulas.neg_mean_gamma_deviance),
    "neg_mean_squared_log_error": Formula(answers, formulas.neg_mean_squared_log_error),
}


@dataclass(frozen=True)
class Metric:
    """Either a `formula` or a scikit-learn `scorer`."""

    name: str
    formula: Formula | None = None
    scorer: Any = None

    @property
    def needs_probabilities(self) -> bool:
        return any(word in self.name for word in ("log_loss", "brier", "_ov", "top_k"))

    @property
    def takes_weights(self) -> bool:
        if self.scorer is None:
            return True
        own = inspect.signature(getattr(self.scorer, "_score_func", self.scorer)).parameters
        return "sample_weight" in own or any(p.kind is p.VAR_KEYWORD for p in own.values())


def as_metric(scoring: Any, target: Target) -> Metric:
    if scoring is None:
        scoring = target.default_metric
    if callable(scoring):
        if next(iter(inspect.signature(scoring).parameters), "") in ("y_true", "labels_true"):
            raise ValueError("scoring must be a scorer, not a metric: wrap it in make_scorer.")
        state = getattr(scoring, "__dict__", None)
        names = [name for name in FORMULAS.keys() & get_scorer_names() if _is_scorer(state, name)]
        if not names:
            return Metric(getattr(scoring, "__name__", repr(scoring)), scorer=scoring)
        (scoring,) = names
    known = sorted({*get_scorer_names(), *FORMULAS})
    if not isinstance(scoring, str) or scoring not in known:
        raise ValueError(
            f"scoring (--scoring) must be a scorer or the name of one of scikit-learn's; got "
            f"{scoring!r}.{nearest(scoring, known)}"
        )
    _check_suits(scoring, target)
    if isinstance(target, Classes) and scoring in (*_OF_ONE_CLASS, "average_precision"):
        return _of_positive_class(scoring, target)
    if scoring in FORMULAS:
        return Metric(scoring, FORMULAS[scoring])
    return Metric(scoring, scorer=get_scorer(scoring))


def _is_scorer(state: Any, name: str) -> bool:
    return bool(state == vars(get_scorer(name)))


def _check_suits(scoring: str, target: Target) -> None:
    is_for_numbers = any(word in scoring for word in _REGRESSION_WORDS)
    flaw = None
    suits = (
        isinstance(target, Amounts if is_for_numbers else Classes) and scoring not in _OF_ONE_KIND
    )
    if not suits and scoring != target.default_metric:
        flaw = f"does not suit {target.task}"
    elif target.n_classes > 2 and scoring in ("roc_auc", *_OF_ONE_CLASS):
        flaw = f"needs two classes; try '{scoring}_{'ovr' if scoring == 'roc_auc' else 'macro'}'"
    elif "gamma" in scoring and target.values.min() <= 0:
        flaw = "needs a target above 0"
    elif ("poisson" in scoring or "log_error" in scoring) and target.values.min() < 0:
        flaw = "needs a target of 0 or more"
    if flaw:
        raise ValueError(f"scoring (--scoring) {scoring!r} {flaw}.")


def _of_positive_class(scoring: str, target: Classes) -> Metric:
    """The positive class is 1 or True, as in scikit-learn; failing that, the rarer one."""
    if target.n_classes > 2:
        return Metric(scoring, scorer=get_scorer(scoring))
    is_one = [label == 1 for label in target.classes.tolist()]
    positive = is_one.index(True) if any(is_one) else int(np.bincount(target.values).argmin())
    if scoring in FORMULAS:
        compute = partial(formulas.average_precision, positive=positive)
        return Metric(scoring, FORMULAS[scoring]._replace(compute=compute))
    score, label = getattr(metrics, f"{scoring}_score"), target.estimator_labels[positive]
    return Metric(scoring, scorer=make_scorer(score, pos_label=label, zero_division=0))


def metric_title(name: str) -> str:
    if name in ("mean_roc_auc", "mean_r2"):
        return f"mean {metric_title(name.removeprefix('mean_'))}"
    return _TITLES.get(name, name.replace("_", " "))
