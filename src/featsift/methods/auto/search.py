"""The search by neighbours: narrow the columns by halves, then add them one at a time."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from featsift.methods.association import SAME, association
from featsift.methods.auto.gains import (
    agreements,
    deal_batches,
    draw_rows,
    gains,
    squared_distances,
    whole_gains,
)
from featsift.methods.auto.variables import coordinates, gains_per_column, target_directions
from featsift.methods.information.selectors import JointInformation
from featsift.methods.products import multiply, telling_products
from featsift.methods.ranking import best_first
from featsift.runtime.arrays import Array, Floats, Ints
from featsift.runtime.blocks import run_blocks
from featsift.runtime.seeds import generator
from featsift.table.table import Table
from featsift.table.variables import Variables

_MULTIPLIED, _POOL, _JOINT_PICKS = 600, 150, 50
_FEWEST_HALVED = 20
_CAREFUL_STEPS, _FINALISTS = 10, 10  # Later, one column changes too little to bend the slope.
_COPY_COST = 1e6
_REDUNDANCY_COST = 0.7  # In sds of the gains, for a column that repeats a chosen one entirely.


def by_neighbours(table: Table, n_steps: int, n_kept: int, seed: int) -> Ints:
    """Order a table whose kept columns come first, and then the others by relevance."""
    rng = generator(seed)
    if len(rows := draw_rows(table.y, rng)) < table.n_rows:
        table = table.take_rows(rows)
    target, keep = table.y.compact(), np.arange(n_kept)
    if not target.varies():  # A rare amount can miss the sample.
        return keep
    directions, batches = target_directions(target), deal_batches(target, rng)
    variables, weights = coordinates(table, directions)
    search = Search(variables, weights, batches, agreements(target, batches))
    pairs = telling_products(variables.matrix[:_MULTIPLIED], directions)

    pool = rest = np.arange(table.n_columns)
    if table.n_columns > _POOL:
        rest, joint = search.halve(), JointInformation(_JOINT_PICKS).fit(table).order_
        in_turn = pd.unique(np.insert(rest, np.arange(_JOINT_PICKS), joint))
        pool = np.unique(np.concatenate([keep, in_turn[:_POOL], variables.owners[pairs.ravel()]]))
    alike = association(table.take_columns(pool), np.arange(len(pool)))
    return np.concatenate([search.grow(pool, pairs, alike, keep, n_steps), rest])


@dataclass(frozen=True)
class Search:
    variables: Variables
    weights: Floats
    batches: list[Ints]
    agreements: list[Array]

    def halve(self) -> Ints:
        """All columns, best first: judge them together, drop the weaker half, and repeat."""
        order = np.arange(len(self.variables.dimensions))
        count = len(order)
        while count > _FEWEST_HALVED:
            order[:count] = order[best_first(self._gains_together(order[:count]))]
            count //= 2
        return order

    def _gains_together(self, columns: Ints) -> Floats:
        live = self.variables.of_columns(np.sort(columns))
        values = self.variables.matrix[live]

        def in_batch(batch: int, _stop: int) -> Floats:
            own = values.take(self.batches[batch], axis=1)
            return gains(own, squared_distances(own), self.agreements[batch], 2 * len(columns))

        total = np.sum(run_blocks(in_batch, len(self.batches), 1), axis=0)
        return gains_per_column(self.variables, live, total * self.weights[live])[columns]

    def grow(self, pool: Ints, pairs: Ints, alike: Floats, keep: Ints, n_steps: int) -> Ints:
        """The pool in order: `keep`, the picks of `n_steps`, then the rest by their last gains.

        A product of the variables in `pairs` competes for its columns, at its gain per new column.
        `alike` holds the associations within the pool.
        """
        variables, live = self.variables, self.variables.of_columns(pool)
        place_of = np.zeros(len(variables.dimensions), np.int64)
        place_of[pool] = np.arange(len(pool))
        places, pair_places = place_of[variables.owners[live]], place_of[variables.owners[pairs]]
        widths, variable_of = np.bincount(places, minlength=len(pool)), np.zeros_like(pool)
        variable_of[places] = np.arange(len(places))
        stacked = np.vstack([variables.matrix[live], multiply(variables.matrix, pairs)])
        values = [stacked.take(rows, axis=1) for rows in self.batches]
        distances = [np.zeros((len(rows), len(rows)), np.float32) for rows in self.batches]
        weights = self.weights[live]
        picks, latest = place_of[keep].tolist(), place_of[keep].tolist()

        def in_batch(batch: int, _stop: int) -> Floats:
            distances[batch] += squared_distances(values[batch][entering])
            return gains(values[batch], distances[batch], self.agreements[batch], len(picks))

        def whole_in_batch(batch: int, _stop: int) -> Floats:
            own = values[batch][variable_of[finalists]]
            return whole_gains(own, distances[batch], self.agreements[batch], len(picks))

        while True:
            entering = np.flatnonzero(np.isin(places, latest))
            total = np.sum(run_blocks(in_batch, len(self.batches), 1), axis=0)
            single = gains_per_column(variables, live, total[: len(live)] * weights)[pool]
            nearest = alike[picks].max(axis=0, initial=0)
            spread = single.std() or 1.0
            costs = _REDUNDANCY_COST * nearest**2 + _COPY_COST * (nearest >= SAME)
            merits = single / spread - costs
            merits[picks] = -1e9
            if len(picks) >= min(n_steps, len(pool)):
                rest = best_first(merits)[: len(pool) - len(picks)]
                return np.asarray(pool[[*picks, *rest]])

            latest = best_first(merits, 1).tolist()
            best = merits[latest[0]]
            # Slopes and whole gains do not compare, so text and products compete by slopes alone.
            is_plain = (widths == 1) & (merits > -_COPY_COST / 2)
            if is_plain[latest[0]] and len(picks) < len(keep) + _CAREFUL_STEPS:
                finalists = np.flatnonzero(is_plain)[best_first(merits[is_plain], _FINALISTS)]
                whole = np.sum(run_blocks(whole_in_batch, len(self.batches), 1), axis=0)
                latest = finalists[best_first(whole / spread - costs[finalists], 1)].tolist()
            for pair, gain in zip(pair_places.tolist(), total[len(live) :], strict=True):
                new = [place for place in dict.fromkeys(pair) if place not in picks]
                if len(new) == 2 and alike[new[0], new[1]] >= SAME:
                    new = new[:1]
                if new and (merit := (gain / spread - costs[new].max()) / len(new)) > best:
                    latest, best = new, merit
            picks += latest
