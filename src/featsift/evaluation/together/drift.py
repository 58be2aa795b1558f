"""Rows that are like their neighbours in the file, as those of a time series are."""

import numpy as np

from featsift.evaluation.together.sketch import Sketch
from featsift.runtime.arrays import Array, Ints
from featsift.table.sample import spread_rows
from featsift.table.targets.base import Target

_LEAST_ROWS, _MOST_PAIRS, _LAG = 30, 2_000, 8
# Squared differences between neighbours, against those between rows that lie further apart.
_DRIFTS, _DRIFTS_SORTED, _WANDERS = 0.7, 0.4, 0.2
_SHARE_OF_COLUMNS = 0.4


def unlike(target: Target, first: Ints, second: Ints) -> float:
    """How much the target differs in these pairs of rows. Amounts should be ranks."""
    steps = target.values[first] - target.values[second]
    return float(np.mean(steps != 0 if target.n_classes else np.square(steps)))


def drifts(sketch: Sketch, target: Target, rows: Ints, sorted_columns: Array) -> bool:
    """Whether both the target and the columns change slowly along `rows`, and not by sorting."""
    if len(rows) < _LEAST_ROWS or not sketch.points.shape[1]:
        return False
    places = spread_rows(len(rows) - _LAG, min(len(rows) - _LAG, _MOST_PAIRS))
    here, beside, further = rows[places], rows[places + 1], rows[places + _LAG]
    anywhere = np.random.default_rng(0).choice(rows, (4, len(places)))
    own = unlike(target, here, beside) / (unlike(target, np.tile(here, (4, 1)), anywhere) or 1)
    if own > min(_DRIFTS, 1 - 4 / np.sqrt(len(places))):
        return False
    steps = np.diff(target.values[rows])
    if target.n_classes:
        n_runs = np.count_nonzero(steps) + 1
        if n_runs <= target.n_classes:
            return False
        is_sorted = bool(n_runs <= 4 * target.n_classes)
    else:
        n_against = min((steps > 0).sum(), (steps < 0).sum())
        is_sorted = bool(n_against <= 0.05 * np.count_nonzero(steps))
    # Sorting makes far rows differ, but leaves a row no more like the next than the eighth next.
    is_sorted = is_sorted or bool(sorted_columns.any())
    near = sketch.squares(here, beside).mean(axis=0)[~sorted_columns]
    far = sketch.squares(here, further if is_sorted else anywhere[0]).mean(axis=0)[~sorted_columns]
    if not len(near):
        return False
    is_widespread = (
        np.mean(near < (_DRIFTS_SORTED if is_sorted else _DRIFTS) * far) >= _SHARE_OF_COLUMNS
    )
    return bool(is_widespread or (own < _WANDERS and not is_sorted and any(near < _WANDERS * far)))


def is_monotone(values: Array) -> Array:
    """For each column, whether it only rises or only falls."""
    steps = np.diff(values, axis=0)
    return np.asarray((steps > 0).any(axis=0) != (steps < 0).any(axis=0))
