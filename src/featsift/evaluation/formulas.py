"""Scores of a prediction per row. Each row of `weights` gives one, so resampling is a product."""

from collections.abc import Callable

import numpy as np
from scipy import special

from featsift.evaluation.concordance import c_index
from featsift.evaluation.deviance import d2
from featsift.runtime.arrays import Array, Floats
from featsift.table.targets.amounts import Amounts
from featsift.table.targets.base import Target
from featsift.table.targets.counts import Counts

_LEAST_RATE = 0.05  # Of the mean prediction: a deviance has no value for a rate of 0 or less.


def accuracy(truth: Target, answers: Array, weights: Floats) -> Floats:
    return _mean(truth.values == answers, weights)


def balanced_accuracy(truth: Target, answers: Array, weights: Floats) -> Floats:
    sizes, hits = _sums_by(truth.values, truth.values == answers, weights)
    return _ratio(np.nansum(_ratio(hits, sizes), axis=1), (sizes > 0).sum(axis=1))


def roc_auc(truth: Target, margins: Array, weights: Floats) -> Floats:
    sizes, positives = _sums_by(margins, truth.values == 1, weights)
    negatives = sizes - positives
    beaten = (positives * (negatives.cumsum(axis=1) - negatives / 2)).sum(axis=1)
    return _ratio(beaten, positives.sum(axis=1) * negatives.sum(axis=1))


def average_precision(truth: Target, margins: Array, weights: Floats, positive: int = 1) -> Floats:
    sizes, hits = _sums_by(-margins if positive else margins, truth.values == positive, weights)
    precisions = _ratio(hits.cumsum(axis=1), sizes.cumsum(axis=1))
    return _ratio(np.nansum(hits * precisions, axis=1), hits.sum(axis=1))


def neg_log_loss(truth: Target, chances: Floats, weights: Floats) -> Floats:
    return _mean(np.log(np.maximum(_of_true_class(truth, chances), np.finfo(float).eps)), weights)


def neg_brier_score(truth: Target, chances: Floats, weights: Floats) -> Floats:
    squares = np.square(chances).sum(axis=1) - 2 * _of_true_class(truth, chances) + 1
    return -_mean(squares / (2 if truth.n_classes == 2 else 1), weights)


def r2(truth: Target, answers: Floats, weights: Floats) -> Floats:
    unit = np.abs(truth.values).max() or 1.0  # Squares of very large or small floats would be lost.
    values = truth.values / unit
    errors, values = values - answers / unit, values - values.mean()
    squares = _mean(np.square(values), weights)
    variances = squares - np.square(_mean(values, weights))
    variances[variances <= 1e-12 * squares] = 0
    return 1 - _ratio(_mean(np.square(errors), weights), variances)


def neg_mean_absolute_error(truth: Target, answers: Floats, weights: Floats) -> Floats:
    return -_mean(np.abs(truth.values - answers), weights)


def neg_mean_squared_error(truth: Target, answers: Floats, weights: Floats) -> Floats:
    return -_mean(np.square(truth.values - answers), weights)


def neg_root_mean_squared_error(truth: Target, answers: Floats, weights: Floats) -> Floats:
    return -np.sqrt(-neg_mean_squared_error(truth, answers, weights))


def neg_mean_squared_log_error(truth: Target, answers: Floats, weights: Floats) -> Floats:
    return -_mean(np.square(np.log1p(truth.values) - np.log1p(np.maximum(answers, 0))), weights)


def neg_mean_poisson_deviance(truth: Target, answers: Floats, weights: Floats) -> Floats:
    return -2 * _mean(special.kl_div(truth.values, _as_rates(answers)), weights)


def neg_mean_gamma_deviance(truth: Target, answers: Floats, weights: Floats) -> Floats:
    ratios = truth.values / _as_rates(answers)
    return -2 * _mean(ratios - np.log(ratios) - 1, weights)


def deviance_explained(truth: Target, means: Floats, weights: Floats) -> Floats:
    assert isinstance(truth, Counts)
    return np.array([d2(truth.values, means, each, truth.power) for each in weights])


def concordance(truth: Target, risks: Floats, weights: Floats) -> Floats:
    return np.array([c_index(truth.values, risks, each) for each in weights])


def each_target(
    formula: Callable[..., Floats], truth: Target, outputs: Floats, weights: Floats
) -> Floats:
    """A row of scores for each of several targets. NaN where these rows cannot score it."""
    pairs = zip(truth.values.T, outputs.T, strict=True)
    return np.array([formula(Amounts(own, truth.title), guess, weights) for own, guess in pairs])


def mean_of_targets(
    formula: Callable[..., Floats], truth: Target, outputs: Floats, weights: Floats
) -> Floats:
    return mean_of_scored(each_target(formula, truth, outputs, weights))


def mean_of_scored(scores: Floats) -> Floats:
    """Down each column, without its NaNs."""
    return _ratio(np.nansum(scores, axis=0), np.isfinite(scores).sum(axis=0))


def plain_roc_auc(truth: Target, margins: Array) -> float:
    """`roc_auc` without weights, in a third of the steps: each fold is scored at every size."""
    is_positive = truth.values == 1
    positives, negatives = margins[is_positive], margins[~is_positive]
    positives.sort()  # Searches in order are many times faster in large arrays.
    negatives.sort()
    beaten = (negatives.searchsorted(positives) + negatives.searchsorted(positives, "right")).sum()
    n_pairs = len(positives) * len(negatives)
    return int(beaten) / (2 * n_pairs) if n_pairs else np.nan


def plain_r2(truth: Target, answers: Floats) -> float:
    """`r2` without weights, likewise."""
    unit = np.abs(truth.values).max() or 1.0
    values = truth.values / unit
    errors, values = values - answers / unit, values - values.sum() / len(values)
    spread = float(values @ values)
    return 1 - float(errors @ errors) / spread if spread > 0 else np.nan


def plain_accuracy(truth: Target, answers: Array) -> float:
    return int(np.count_nonzero(truth.values == answers)) / len(answers)


def plain_balanced_accuracy(truth: Target, answers: Array) -> float:
    sizes, hits = np.bincount(truth.values), np.bincount(truth.values, truth.values == answers)
    return float((hits / np.maximum(sizes, 1)).sum() / np.count_nonzero(sizes))


def _as_rates(answers: Floats) -> Floats:
    return np.where(answers > 0, answers, _LEAST_RATE * np.abs(answers).mean() or 1e-12)


def _of_true_class(truth: Target, chances: Floats) -> Floats:
    return np.asarray(chances[np.arange(len(chances)), truth.values])


def _mean(values: Array, weights: Floats) -> Floats:
    return _ratio(weights @ values, weights.sum(axis=1))


def _ratio(above: Array, below: Array) -> Floats:
    """NaN where there is nothing to divide by."""
    return np.asarray(above / np.where(below > 0, below, np.nan))


def _sums_by(keys: Array, flags: Array, weights: Floats) -> tuple[Floats, Floats]:
    """For each distinct key, in rising order: the weight of all its rows, and of the flagged."""
    order = np.argsort(keys)
    keys, weights = keys[order], weights.take(order, axis=1)
    starts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
    if len(starts) == len(keys):
        return weights, weights * flags[order]
    return np.add.reduceat(weights, starts, 1), np.add.reduceat(weights * flags[order], starts, 1)
