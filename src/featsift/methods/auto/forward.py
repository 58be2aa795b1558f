"""Greedy ridge regression, a column at a time."""

from typing import NamedTuple

import numpy as np

from featsift.methods.association import NEAR_COPY
from featsift.methods.ranking import best_first
from featsift.runtime.arrays import Floats, Ints, Mask
from featsift.runtime.kernel import inner, kernel
from featsift.runtime.sums import add_times, dot
from featsift.table.encoder import MOST_LEVELS


def forward_ridge(
    features: Floats,
    owners: Ints,
    luck: Floats,
    lesson: Floats,
    penalty: float,
    n_kept: int,
    n_steps: int,
) -> Ints:
    """All the columns in order. A product brings both its `owners`, and its gain is shared out."""
    squares = np.einsum("vi,vi->v", features, features)
    state = _Fit(
        residuals=features @ lesson.T,
        lengths=squares + penalty,
        squares=squares,
        likeness=np.zeros(len(features)),
        is_in=np.zeros(len(features), bool),
        basis=np.empty((min(len(features), MOST_LEVELS * (n_steps + 2)), features.shape[1])),
        shares=np.empty(len(lesson)),
    )
    (picks, partners), merits = np.empty((2, len(luck)), np.int64), np.zeros(len(luck))
    columns = _Columns(luck, np.zeros(len(luck), bool), picks, merits, merits.copy(), partners)
    n_steps, lesson = min(n_steps, len(luck)), np.ascontiguousarray(lesson)
    count = _add_columns(features, owners, lesson, float(penalty), n_kept, n_steps, state, columns)
    return np.concatenate([picks[:count], best_first(merits)[: len(luck) - count]])


class _Fit(NamedTuple):
    """`residuals` and `lengths` are each feature's products with the lesson and with itself, under
    the inverse of the chosen features' kernel, which `basis` holds as rank-one corrections."""

    residuals: Floats
    lengths: Floats
    squares: Floats
    likeness: Floats  # The greatest squared correlation with a chosen feature.
    is_in: Mask
    basis: Floats
    shares: Floats


class _Columns(NamedTuple):
    """A column's `partners` entry shares its best feature, which gains `best_gains`."""

    luck: Floats
    is_picked: Mask
    picks: Ints
    merits: Floats
    best_gains: Floats
    partners: Ints


@kernel(borrow=True)
def _add_columns(
    features: Floats,
    owners: Ints,
    lesson: Floats,
    penalty: float,
    n_kept: int,
    n_steps: int,
    fit: _Fit,
    columns: _Columns,
) -> int:
    count = size = 0
    while True:
        best = _weigh_columns(owners, fit, columns)
        if count >= n_steps:
            return count
        for column in (count, count) if count < n_kept else (best, columns.partners[best]):
            if not columns.is_picked[column]:
                columns.picks[count], columns.is_picked[column] = column, True
                count += 1
        for v in range(len(features)):
            is_owned = columns.is_picked[owners[v, 0]] and columns.is_picked[owners[v, 1]]
            if is_owned and not fit.is_in[v] and size < len(fit.basis):
                _enter(features, lesson, penalty, v, size, fit)
                size += 1


@inner
@kernel(borrow=True)
def _weigh_columns(owners: Ints, fit: _Fit, columns: _Columns) -> int:
    for column in range(len(columns.luck)):
        columns.merits[column] = -1.0 if columns.is_picked[column] else 0.0
        columns.best_gains[column], columns.partners[column] = 0.0, column
    for v in range(len(owners)):
        first, second = owners[v, 0], owners[v, 1]
        first = second if columns.is_picked[first] else first
        second = first if columns.is_picked[second] else second
        if columns.is_picked[first]:
            continue
        gain = 0.0
        for out in range(fit.residuals.shape[1]):
            gain += fit.residuals[v, out] ** 2
        # A near-copy would gain only by splitting its twin's penalty.
        novelty = min((1 - fit.likeness[v]) / (1 - NEAR_COPY**2), 1.0) ** 2
        gain *= novelty / (fit.lengths[v] * (1 + (first != second)) * columns.luck[first])
        columns.merits[first] += gain
        if gain > columns.best_gains[first]:
            columns.best_gains[first], columns.partners[first] = gain, second
    best = 0
    for column in range(len(columns.luck)):
        best = column if columns.merits[column] > columns.merits[best] + 1e-11 else best
    return best


@inner
@kernel(borrow=True, reorder=True)
def _enter(features: Floats, lesson: Floats, penalty: float, v: int, size: int, fit: _Fit) -> None:
    own, axis, scale = features[v], fit.basis[size], fit.lengths[v] ** -0.5
    fit.is_in[v] = True
    for i in range(len(own)):
        axis[i] = scale * own[i]
    for earlier in range(size):
        add_times(axis, -scale * dot(fit.basis[earlier], own), fit.basis[earlier])
    for out in range(len(lesson)):
        fit.shares[out] = dot(lesson[out], axis)
    for other in range(len(features)):
        overlap = product = 0.0
        for i in range(len(own)):
            overlap += features[other, i] * axis[i]
            product += features[other, i] * own[i]
        for out in range(len(lesson)):
            fit.residuals[other, out] -= overlap * fit.shares[out]
        fit.lengths[other] = max(fit.lengths[other] - overlap * overlap, penalty)
        alike = product * product / (fit.squares[other] * fit.squares[v] + 1e-300)
        fit.likeness[other] = max(fit.likeness[other], alike)
