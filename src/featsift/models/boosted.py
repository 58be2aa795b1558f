"""The boosted model. Rows that are held back choose the number of its trees."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from featsift.models.scoring import Forms, Scorer, ScoringModel
from featsift.models.trees.boosting import Booster, Ensemble, Schedule
from featsift.models.trees.leafwise import as_columns
from featsift.runtime.arrays import Floats, Ints
from featsift.runtime.seeds import generator
from featsift.table.rows import Rows
from featsift.table.targets.loss import constant_raw, row_losses

_HELD_SHARE, _MOST_TRIED_ROWS = 0.25, 12_000
_RATE, _QUICK_RATE, _MOST_TREES, _STRIDE, _PATIENCE = 0.15, 0.35, 250, 8, 2
_LEAST_PROGRESS = 0.002  # Per stride, as a share of all the loss that has been removed.


@dataclass(frozen=True, eq=False)
class TreeScorer(Scorer):
    columns: Ints
    ensemble: Ensemble

    description = "gradient-boosted trees"

    def scores(self, rows: Forms) -> Floats:
        scores = np.zeros((self.ensemble.values.shape[2], rows.table.n_rows))
        return self.ensemble.add_to(scores, rows.codes[self.columns])


class BoostedModel(ScoringModel):
    description = TreeScorer.description

    def scorers(self, training: Forms, subsets: Sequence[Ints]) -> Sequence[Scorer]:
        held = held_rows(training)
        trials = (try_trees(training, own, held, len(subsets)) for own in subsets)
        return [tree_fit(training, own, t.schedule) for own, t in zip(subsets, trials, strict=True)]


class TreeTrial(NamedTuple):
    """The best `schedule`, and the raw scores that it gave the held rows."""

    schedule: Schedule
    raw: Floats


def held_rows(training: Forms) -> Ints:
    """Whole groups, or the latest rows, among those that have leave-one-out scores too."""
    rows, judged = training.table.rows, training.ridge.judged
    units = rows.units()
    keys = generator(training.seed).permutation(units.max() + 1)[units]
    keys = keys if rows.times is None else rows.times
    share = min(_HELD_SHARE * len(keys) / len(judged), 0.9)
    return np.asarray(
        judged[keys[judged] >= np.quantile(keys[judged], 1 - min(share, _HELD_SHARE))]
    )


def try_trees(training: Forms, columns: Ints, held: Ints, n_fits: int) -> TreeTrial:
    """Several fits are there to be compared, and take larger steps."""
    rows, codes = training.table.rows, training.codes[columns]
    units = rows.units()
    others = np.flatnonzero(~np.isin(units, units[held]))
    if len(others) < 2:  # One group or one time: nothing can be held back.
        others = held
    share = min(1, _MOST_TRIED_ROWS / len(others))
    others = others[generator(training.seed).random(len(others)) < share]
    n_leaves = int(np.clip(np.sqrt(training.table.n_rows) / 4, 4, 32))
    schedule = Schedule(_MOST_TREES, n_leaves, _QUICK_RATE if n_fits > 1 else _RATE)
    booster = _booster(training, columns, codes.take(others, axis=1), rows.take(others), schedule)
    tested, codes = rows.take(held), codes.take(held, axis=1)
    loss = tested.loss()
    raw = constant_raw(loss, tested.offsets)
    if tested.offsets is None:
        raw[:] = booster.loss.start()[:, None]
    first = least = row_losses(loss, raw).sum()
    best, n_best = raw.copy(), 0
    while booster.n_grown < min(_MOST_TREES, n_best + _PATIENCE * _STRIDE):
        start = booster.n_grown
        now = row_losses(loss, booster.grow(_STRIDE).add_to(raw, codes, start)).sum()
        if now < least - _LEAST_PROGRESS * (first - least):
            least, best, n_best = now, raw.copy(), booster.n_grown
    return TreeTrial(schedule._replace(n_trees=max(n_best + n_best // 4, 2)), best)


def tree_fit(training: Forms, columns: Ints, schedule: Schedule) -> TreeScorer:
    booster = _booster(training, columns, training.codes[columns], training.table.rows, schedule)
    return TreeScorer(columns, booster.grow())


def _booster(
    training: Forms, columns: Ints, codes: Ints, rows: Rows, schedule: Schedule
) -> Booster:
    assert training.bins is not None
    table = as_columns(codes, training.bins.n_codes[columns], training.bins.is_text[columns])
    loss = rows.loss()
    return Booster(table, loss, constant_raw(loss, rows.offsets), schedule)
