"""The elastic net's solutions, from the penalty at which the first column enters, downward.

Each minimises loss / weight + penalty Σ_j (a √d_j |w_j| + (1 - a) |w_j|² / 2), where a is
`l1_ratio`, and w_j holds the coefficients of column j, with its d_j dimensions, for all outputs.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from featsift.methods.lasso.newton import Penalty, start_fit
from featsift.methods.ranking import Ranking, best_first
from featsift.runtime.arrays import Floats, Ints
from featsift.table.targets.loss import Loss
from featsift.table.variables import Variables

_STEP = 0.8
_LAST_IF_WIDE, _LAST_IF_TALL = 1e-2, 1e-4  # As shares of the first penalty.
_MOST_VARIABLES = 2_000
NO_COLUMNS: Ints = np.empty(0, np.int64)


class Point(NamedTuple):
    """`coef` has a row per output, for the variables of `columns`, whose norms are `sizes`.

    `pressures` has for every column its gradient's share of the one at which it enters.
    """

    penalty: float
    columns: Ints
    coef: Floats
    sizes: Floats
    pressures: Floats

    def scores(self) -> Floats:
        """Above zero in the model, and below zero outside it."""
        scores = np.minimum(self.pressures - 1, 0)
        scores[self.columns] = self.sizes
        return scores


def lasso_ranking(
    variables: Variables,
    loss: Loss,
    k: int,
    *,
    l1_ratio: float = 1.0,
    offsets: Floats | None = None,
    free: Ints = NO_COLUMNS,
) -> Ranking:
    """For each size up to `k`, the largest coefficients of the first model that holds so many.

    The `free` columns have no penalty, come first, and count toward the size.
    """
    chosen: list[Ints] = []
    entries = np.full(len(variables.columns), np.nan)
    for point in follow_path(variables, loss, l1_ratio=l1_ratio, offsets=offsets, free=free):
        others = ~np.isin(point.columns, free) if len(free) else slice(None)
        columns = point.columns[others]
        entries[columns] = np.fmax(entries[columns], point.penalty)
        chosen.append(np.concatenate([free, columns[best_first(point.sizes[others])]]))
        if len(chosen[-1]) >= k:
            break
    scores = point.scores()
    order = best_first(scores, k + len(chosen[-1]))
    order = np.append(chosen[-1], order[~np.isin(order, chosen[-1])])[:k]
    return Ranking(order, scores, {"entered_at": entries}, partial(_first_with, [*chosen, order]))


def _first_with(models: list[Ints], size: int) -> Ints:
    return next(each for each in models if len(each) >= size)[:size]


def follow_path(
    variables: Variables,
    loss: Loss,
    *,
    l1_ratio: float = 1.0,
    offsets: Floats | None = None,
    free: Ints = NO_COLUMNS,
    penalties: Iterable[float] | None = None,
    tolerance: float = 5e-3,
) -> Iterator[Point]:
    """The model of the `free` columns alone, then one per penalty, for as long as it is asked.

    `variables` are standardised. The optimality conditions hold to a `tolerance` of the penalty.
    """
    fit, total = start_fit(variables, loss, offsets), loss.weights.sum()
    is_penalised = np.ones(len(variables.columns), bool)
    is_penalised[free] = False
    widths = np.sqrt(variables.dimensions)
    # As if amounts had a deviation of 1: their units must not shift the balance of the penalties.
    unit = np.sqrt(2 * fit.value / total / len(fit.coef)) if loss.link == "identity" else 1.0
    pulls, ridges = is_penalised * widths * l1_ratio, is_penalised * (1 - l1_ratio) / (unit or 1)
    reaches = is_penalised / (widths * l1_ratio * total)
    faint = 1e-3 * np.abs(fit.gradients).sum() / total + 1e-300

    def solve(columns: Ints, penalty: float) -> tuple[Floats, Floats]:
        own, scale = variables.of_columns(columns), penalty * total
        starts = np.zeros(len(columns) + 1, np.int64)
        variables.widths[columns].cumsum(out=starts[1:])
        costs = Penalty(starts, scale * pulls[columns], scale * ridges[columns])
        enough = tolerance * total * (penalty * l1_ratio or faint)
        fit.coef[:, own] = coef = fit.solve(own, fit.coef.take(own, axis=1), costs, enough)
        squares = np.square(fit.slopes())
        squares = squares[0] if len(squares) == 1 else squares.sum(axis=0)
        return costs.norms(coef), np.sqrt(variables.per_column(squares)) * reaches

    def point(penalty: float) -> Point:
        coef = fit.coef[:, variables.of_columns(active)]
        return Point(penalty, active, coef, sizes / widths[active], thresholds / penalty)

    active = np.sort(free)
    sizes, thresholds = solve(active, 0.0)  # A column enters at a penalty below its threshold.
    last = float(thresholds.max()) or 1.0
    yield point(last)
    if last * l1_ratio < 1e-6 * faint or not thresholds.any():
        return
    if penalties is None:
        end = _LAST_IF_WIDE if len(variables.offsets) > len(loss.weights) else _LAST_IF_TALL
        penalties = last * _STEP ** np.arange(1, np.log(end) / np.log(_STEP) + 1)
    earlier = fit.coef.copy()
    for penalty in penalties:
        own = variables.of_columns(active)
        now, before = fit.coef[:, own], earlier[:, own]
        earlier[:, own] = now
        fit.coef[:, own] = now + _STEP * (now - before)  # The path is almost straight.
        # The strong rule guesses which columns will enter; all are checked afterwards.
        working, bar = active, 2 * penalty - last
        while True:
            may_enter = thresholds > max(bar, 0)
            may_enter[working] = False
            entrants = may_enter.nonzero()[0]
            if bar > penalty and not len(entrants):
                break
            most = max(fit.n_entrants, len(working))
            if len(entrants) > most:
                entrants = entrants[best_first(thresholds[entrants], most)]
            working = np.sort(np.concatenate([working, entrants]))
            (sizes, thresholds), bar = solve(working, penalty), penalty * (1 + tolerance)
        stays = (sizes > 0) | ~is_penalised[working]
        active, sizes, last = working[stays], sizes[stays], penalty
        yield point(penalty)
        if variables.widths[active].sum() > _MOST_VARIABLES:
            return
