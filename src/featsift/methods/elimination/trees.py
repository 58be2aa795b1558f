"""Boosted trees for the elimination: binned once, and quick rather than exact."""

from typing import NamedTuple

import numpy as np

from featsift.methods.elimination.halves import halves
from featsift.methods.elimination.search import Refit
from featsift.methods.products import multiply, telling_pairs
from featsift.methods.ranking import best_first
from featsift.models.effects import LevelEffects
from featsift.models.trees.bins import GAP, Bins
from featsift.models.trees.boosting import Booster, Schedule
from featsift.models.trees.leafwise import as_columns
from featsift.runtime.arrays import Array, Floats, Ints
from featsift.runtime.blocks import run_blocks
from featsift.runtime.kernel import kernel
from featsift.table.encoder import standardize
from featsift.table.sample import spread_rows
from featsift.table.table import Table
from featsift.table.targets.loss import Loss, constant_raw, derivatives, row_losses

_N_TREES, _RATE, _LEAVES = 20, 0.4, (12, 5, 3)
_MOST_REFITTED_ROWS, _TUNED_FROM = 6_000, 45
_PROBING_TREES = 8
_MULTIPLIED_COLUMNS, _MULTIPLIED_ROWS, _MOST_PRODUCTS = 600, 3_000, 4


class _Side(NamedTuple):
    codes: Array
    loss: Loss
    raw: Floats


class TreeFits:
    def __init__(self, table: Table, seed: int) -> None:
        table = LevelEffects.fit(table)[1]
        self._n_columns, self._pairs = table.n_columns, np.empty((0, 2), np.int64)
        in_memory = np.argsort(table.positions)  # In that order, columns are read much faster.
        (bins, codes), back = Bins.fit(table.take_columns(in_memory)), np.argsort(in_memory)
        self._n_codes, self._is_text = bins.n_codes[back], bins.is_text[back]
        loss = table.rows.loss()
        self._whole = _Side(codes[back], loss, constant_raw(loss, table.rows.offsets))
        least = float(np.clip(table.n_rows / 40, 2, 10))
        self._schedule = Schedule(_N_TREES, _LEAVES[0], _RATE, least, least)
        self._is_tuned, self._first = False, self._fit_all_rows(np.arange(table.n_columns))
        self._add_products(table)

        parts = halves(table.rows, _MOST_REFITTED_ROWS, seed)
        codes, _, raw = self._whole
        self._halves = [
            _Side(codes.take(rows, 1), table.rows.take(rows).loss(), raw.take(rows, 1))
            for rows in parts
        ]
        self.share = min(1.0, sum(map(len, parts)) / table.n_rows)

    def _add_products(self, table: Table) -> None:
        """Trees miss a pair of columns that tell nothing apart, so they get its product as well."""
        importance, gradients = self._first
        columns = np.sort(best_first(importance, _MULTIPLIED_COLUMNS))
        rows = spread_rows(table.n_rows, min(table.n_rows, _MULTIPLIED_ROWS))
        variables = standardize(
            table.take_columns(columns).take_rows(rows).compact(True), clip=True
        )
        pairs = telling_pairs(variables.matrix, gradients[:, rows])
        owners = columns[variables.owners[pairs]]
        apart = np.flatnonzero(owners[:, 0] != owners[:, 1])[:_MOST_PRODUCTS]
        if len(apart):
            self._pairs, places = (
                owners[apart],
                pairs[apart] - variables.starts[variables.owners[pairs[apart]]],
            )
            factors = standardize(table.take_columns(self._pairs.ravel()).compact(True), clip=True)
            firsts = factors.starts[:-1] + np.minimum(places.ravel(), factors.widths - 1)
            products = multiply(factors.matrix, firsts.reshape(-1, 2))
            bins, codes = Bins.fit(Table(products.T, np.arange(len(apart)), has_missing=False))
            self._n_codes = np.append(self._n_codes, bins.n_codes)
            self._is_text = np.append(self._is_text, bins.is_text)
            self._whole = self._whole._replace(codes=np.vstack([self._whole.codes, codes]))

    def importance(self, columns: Ints) -> Floats:
        if len(columns) == self._n_columns and not len(self._pairs):
            return self._first[0].copy()
        self._tune(columns)
        return self._fit_all_rows(columns)[0]

    def _fit_all_rows(self, columns: Ints) -> tuple[Floats, Floats]:
        """Importances, and the last gradients. A trend in those adds what splits miss."""
        booster = self._boost(self._whole, columns, self._schedule)
        gradients, curvatures = derivatives(booster.loss, booster.raw)
        trends = _trend_gains(booster.table.codes[: len(columns)], gradients) / curvatures.mean()
        falls = self._falls(booster, columns) + trends * ~self._is_text[columns] / 2
        return falls / gradients.shape[1], gradients

    def refit(self, columns: Ints) -> Refit:
        self._tune(columns)
        return self._refit(columns, self._schedule)

    def promising(self, columns: Ints, others: Ints) -> Ints:
        both, gains = np.append(columns, others), np.zeros(len(others))
        for side in self._halves:
            rest = side._replace(raw=self._boost(side, columns, self._schedule).raw)
            probe = self._boost(rest, both, self._schedule._replace(n_trees=_PROBING_TREES))
            gains += self._falls(probe, both)[len(columns) :]
        return others[np.argsort(-gains, kind="stable")]

    def _tune(self, columns: Ints) -> None:
        """Once the columns are few, the held-out loss sets the size of the trees."""
        if not self._is_tuned and len(columns) <= _TUNED_FROM:
            schedules = [self._schedule._replace(n_leaves=count) for count in _LEAVES]
            self._schedule = min(schedules, key=lambda s: self._refit(columns, s).losses.sum())
            self._is_tuned = True

    def _refit(self, columns: Ints, schedule: Schedule) -> Refit:
        def on_half(index: int, _stop: int) -> tuple[Floats, Floats]:
            booster, test = (
                self._boost(self._halves[index], columns, schedule),
                self._halves[~index],
            )
            raw = booster.grow().add_to(test.raw.copy(), test.codes[self._inputs(columns)])
            return row_losses(test.loss, raw), self._falls(booster, columns)

        losses, falls = zip(*run_blocks(on_half, 2, 1), strict=True)
        return Refit(np.concatenate(losses), (falls[0] + falls[1]) / sum(map(len, losses)))

    def _boost(self, side: _Side, columns: Ints, schedule: Schedule) -> Booster:
        inputs = self._inputs(columns)
        table = as_columns(side.codes[inputs], self._n_codes[inputs], self._is_text[inputs])
        # Each output needs trees of its own.
        schedule = schedule._replace(n_trees=schedule.n_trees + 2 * min(len(side.raw) - 1, 25))
        booster = Booster(table, side.loss, side.raw.copy(), schedule)
        booster.grow()
        return booster

    def _inputs(self, columns: Ints) -> Ints:
        """The columns, then each product of two of them."""
        if not len(self._pairs):
            return columns
        has_both = (self._pairs[:, :, None] == columns).any(axis=2).all(axis=1)
        return np.append(columns, self._n_columns + np.flatnonzero(has_both))

    def _falls(self, booster: Booster, columns: Ints) -> Floats:
        """What each column's splits, and its products', took off the loss."""
        gains, rate = booster.gains[: len(columns)], booster.schedule.rate
        if len(shared := booster.gains[len(columns) :]):
            pairs = self._pairs[self._inputs(columns)[len(columns) :] - self._n_columns]
            gains = gains + shared @ (pairs[:, :, None] == columns).any(axis=1)
        return np.asarray(gains * rate * (1 - rate / 2))


@kernel(reorder=True)
def _trend_gains(codes: Array, gradients: Floats) -> Floats:
    gains = np.zeros(len(codes))
    for j in range(len(codes)):
        count = total = squares = 0
        for i in range(codes.shape[1]):
            code = codes[j, i] * (codes[j, i] != GAP)
            count, total, squares = (
                count + (codes[j, i] != GAP),
                total + code,
                squares + code * code,
            )
        mean = total / max(count, 1)
        for out in range(len(gradients)):
            pull = 0.0
            for i in range(codes.shape[1]):
                pull += (codes[j, i] - mean) * (codes[j, i] != GAP) * gradients[out, i]
            gains[j] += pull * pull / max(squares - total * mean, 1e-9)
    return gains
