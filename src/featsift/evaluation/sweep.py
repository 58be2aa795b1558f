"""Fit every size on one training set, score it on test rows, and join the folds into a curve."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from featsift.evaluation.curve import Curve
from featsift.evaluation.folds import thinned
from featsift.evaluation.judge import Judge
from featsift.methods.shaping import as_ranks, is_heavy_tailed
from featsift.models.adjusted import fit_adjusted
from featsift.models.base import Outputs, Prediction
from featsift.models.descent import calibrate
from featsift.runtime.arrays import Floats, Ints
from featsift.table.rows import Rows
from featsift.table.table import Table
from featsift.table.targets.loss import derivatives

_DOUBT_ROWS, _STEEPEST = 2, 1.2


class Sweep(NamedTuple):
    """Each size's score on some test `rows`. Raw `outputs` are scored once they have a slope."""

    rows: Ints
    truth: Rows
    scores: list[float]
    outputs: list[Outputs]
    chance: float


def sweep(
    table: Table,
    judge: Judge,
    train: Ints,
    tests: Sequence[Ints],
    subsets: Sequence[Ints],
    is_coarse: bool,
    needs_chance: bool,
) -> list[Sweep]:
    """A coarse sweep only compares the sizes, so it thins the rows, and evens out the target."""
    columns = np.unique(np.concatenate(subsets))
    table, places = table.take_columns(columns), [columns.searchsorted(own) for own in subsets]
    if is_coarse:
        tests = [thinned((train, rows), table.y)[1] for rows in tests]
        train = thinned((train, train), table.y)[0]
    training, *tested = (table.take_rows(rows) for rows in (train, *tests))
    if is_coarse:
        by_rank = judge.metric.name == "r2" and is_heavy_tailed(training)
        training, *tested = (
            each.with_rows(target=as_ranks(each.y) if by_rank else each.y.tamed())
            for each in (training, *tested)
        )
    # A method that decides for itself gives the same set for all the larger sizes.
    n_repeats = sum(len(own) == len(subsets[-1]) for own in subsets) - 1
    places = places[: len(places) - n_repeats]
    fitted = fit_adjusted(judge.model, training, places)
    guess = None
    if needs_chance:
        guess = fit_adjusted(judge.model, training.take_columns(columns[:0]), [columns[:0]])
    found = []
    for rows, test in zip(tests, tested, strict=True):
        predictions = fitted.predict(test)
        raw = [each for each in predictions if is_coarse and isinstance(each, Outputs) and each.raw]
        scores = [] if raw else [_score(judge, each, test.rows) for each in predictions]
        chance = np.nan
        if guess is not None:
            chance = _score(judge, guess.predict(test.take_columns(columns[:0]))[0], test.rows)
        scores, raw = scores + scores[-1:] * n_repeats, raw + raw[-1:] * n_repeats
        found.append(Sweep(rows, test.rows, scores, raw, chance))
    return found


def as_curve(table: Table, judge: Judge, ks: Ints, sweeps: Sequence[Sweep]) -> Curve:
    chance = float(
        np.mean([each.chance for each in sweeps if each.chance == each.chance] or np.nan)
    )
    is_wide = table.n_columns > table.n_rows
    if not all(each.outputs for each in sweeps):
        scores = [
            each.scores or [_score(judge, own, each.truth) for own in each.outputs]
            for each in sweeps
        ]
        return Curve(ks, np.array(scores).T, chance, is_wide=is_wide)
    slopes = _slopes(table, sweeps)
    scores = [
        [
            _score(judge, own.times(s), each.truth)
            for own, s in zip(each.outputs, slopes, strict=True)
        ]
        for each in sweeps
    ]
    return Curve(ks, np.array(scores).T, chance, slopes, is_wide)


def _slopes(table: Table, sweeps: Sequence[Sweep]) -> Floats:
    """Per size, the multiple of the raw scores that has the least loss on all the test rows."""
    rows = table.rows.take(np.concatenate([each.rows for each in sweeps]))
    values = np.concatenate([each.truth.y.values for each in sweeps])
    loss = replace(rows, target=replace(rows.y, values=values)).loss()
    slopes: list[float] = []
    for outputs in zip(*(each.outputs for each in sweeps), strict=True):
        base, added = (np.hstack([own.raw[part] for own in outputs if own.raw]) for part in (0, 1))
        if not slopes:
            curvatures = derivatives(loss, base)[1]
        doubt = _DOUBT_ROWS * np.vdot(curvatures, added * added) / added.shape[1]
        slopes.append(calibrate(loss, base, added, doubt)[0])
    return np.minimum(slopes, _STEEPEST)


def _score(judge: Judge, prediction: Prediction, truth: Rows) -> float:
    return judge.score(prediction, truth.y, truth.weights).score
