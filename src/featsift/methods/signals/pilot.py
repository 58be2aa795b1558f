"""A quick forward selection over all the terms. It tells the sampler where to look."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import linalg, special

from featsift.methods.ranking import best_first
from featsift.methods.signals.geometry import Geometry, row_squares, without
from featsift.methods.signals.terms import Terms
from featsift.runtime.arrays import Array, Floats, Ints
from featsift.table.sample import spread_rows

_NOTHING_LEFT = 1e-3
_MULTIPLIED, _PRODUCTS, _JUDGED_ROWS = 400, 200, 5_000


class Pilot(NamedTuple):
    """The `chosen` terms leave `residuals`. `rounds` holds each term's chi-square in each round:
    as the next to be added at each step, and in place of each chosen term.
    """

    chosen: Ints
    residuals: Floats
    rounds: list[Array]


def run_pilot(
    terms: Terms, scales: Floats, outputs: Floats, geometry: Geometry, most: int
) -> Pilot:
    """Add terms while the best is better than the best of as many terms of noise."""
    residuals, basis = geometry.residuals(outputs), geometry.known
    least_errors = _NOTHING_LEFT * row_squares(residuals) + 1e-300
    scores = geometry.inner(terms.matrix, residuals) * scales[:, None]
    left, hurdle = np.ones(len(terms)), special.chdtri(len(outputs), 1 / len(terms))
    chosen: list[int] = []
    rounds, alongs, steps = [], [], []

    def evidence(scores: Floats, left: Floats) -> Array:
        noise = np.maximum(row_squares(residuals), least_errors) / (geometry.freedom - len(chosen))
        return np.asarray(np.square(scores) @ (1 / noise) / (left.clip(0) + _NOTHING_LEFT), "f4")

    while True:
        rounds.append(evidence(scores, left))
        best = int(rounds[-1].argmax())
        if rounds[-1][best] <= hurdle or len(chosen) >= most:
            break
        new = without(geometry.whiten(terms.dense([best])), basis)
        new /= np.linalg.norm(new)
        alongs.append(geometry.inner(terms.matrix, new)[:, 0] * scales)
        steps.append(residuals @ new[0])
        scores -= np.outer(alongs[-1], steps[-1])
        left -= np.square(alongs[-1])
        residuals, basis = residuals - np.outer(steps[-1], new), np.vstack([basis, new])
        chosen.append(best)
    if len(chosen) > 1:
        along = np.array(alongs)
        # Each row is the direction that one chosen term alone brings to the model.
        own = linalg.solve_triangular(along[:, chosen], np.eye(len(chosen)))[:-1]
        own /= np.linalg.norm(own, axis=1, keepdims=True)
        for freed, step in zip(own @ along, own @ np.array(steps), strict=True):
            rounds.append(evidence(scores + np.outer(freed, step), left + np.square(freed)))
    return Pilot(np.array(chosen, np.int64), residuals, rounds)


def best_places(pilot: Pilot, odds: Floats, count: int) -> Ints:
    """Each term's best place in any round, up to `count`. A term with no `odds` has none."""
    places = np.full(len(odds), count)
    with np.errstate(divide="ignore"):
        leads = 2 * np.log(odds).astype(np.float32)
    count = min(count, int(np.count_nonzero(odds)))
    for evidence in pilot.rounds:
        losses = -(evidence + leads)
        best = np.argpartition(losses, count - 1)[:count]
        best = best[losses[best].argsort()]
        places[best] = np.minimum(places[best], np.arange(count))
    return places


def promising_pairs(terms: Terms, places: Ints, residuals: Floats) -> Ints:
    """Pairs of columns whose product follows the residuals, if any does so beyond luck.

    `places` has an entry per column. A factor of a product either predicts on its own, or tells
    how large the residuals are.
    """
    n_rows = residuals.shape[1]
    rows = spread_rows(n_rows, _JUDGED_ROWS) if n_rows > _JUDGED_ROWS else slice(None)
    lines, residuals = terms.matrix[: len(places)][:, rows], residuals[:, rows]
    factors = np.arange(len(places))
    if len(places) > 2 * _MULTIPLIED:
        sizes = np.square(residuals).sum(axis=0)
        spreads = np.abs(abs(lines) @ (sizes - sizes.mean()).astype(np.float32))
        predicting = np.argsort(places, kind="stable")[:_MULTIPLIED]
        factors = np.union1d(predicting, best_first(spreads, _MULTIPLIED))
    values = replace(terms, matrix=lines).dense(factors)
    values = (values - values.mean(axis=1, keepdims=True)).astype(np.float32)
    noise = np.square(residuals).mean(axis=1, keepdims=True) + 1e-300
    squares, standard = np.square(values), (residuals / np.sqrt(noise)).astype(np.float32)
    evidence = sum(np.square((values * output) @ values.T) for output in standard)
    evidence = np.triu(evidence / (squares @ squares.T + 1e-3 * values.shape[1])).ravel()
    if evidence.max() <= special.chdtri(len(residuals), 1 / len(factors) ** 2):
        return np.empty((0, 2), np.int64)
    best = np.sort(evidence.argsort()[-_PRODUCTS:])
    return np.asarray(factors[np.column_stack(np.divmod(best[evidence[best] > 0], len(factors)))])
