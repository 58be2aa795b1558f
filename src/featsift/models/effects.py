"""A text column of many levels as one number: how its level's other rows pull on the loss."""

from dataclasses import dataclass, replace

import numpy as np

from featsift.runtime.arrays import Array, Floats, Ints
from featsift.runtime.seeds import generator
from featsift.table.encoder import MOST_LEVELS
from featsift.table.table import Table
from featsift.table.targets.loss import constant_raw, derivatives

_N_PARTS = 10


@dataclass(frozen=True, eq=False)
class LevelEffects:
    """Per such column, each level's effect, and last that of a gap."""

    effects: dict[int, Floats]

    @classmethod
    def fit(cls, table: Table) -> tuple[LevelEffects, Table]:
        """In the table that is returned, no row's own target has a part in its number."""
        columns = np.flatnonzero(table.n_levels > MOST_LEVELS).tolist()
        if not columns:
            return cls({}), table
        loss = table.rows.loss()
        gradients, curvatures = derivatives(loss, constant_raw(loss, table.rows.offsets))
        pulls, weights, units = -gradients, curvatures.mean(axis=0), table.rows.units()
        parts = generator(0).permutation(units.max() + 1)[units] % _N_PARTS
        effects, numbers = {}, {}
        for j in columns:
            size = table.n_levels[j] + 1
            levels = _levels(table, j, size)
            sizes = np.bincount(levels, weights, size)
            pull = _leading(pulls, levels, sizes)
            totals = np.bincount(levels, pull, size)
            prior = _prior_weight(pull, weights, totals, sizes)
            cells = levels * _N_PARTS + parts
            own_total, own_size = (np.bincount(cells, each)[cells] for each in (pull, weights))
            effects[j] = totals / (sizes + prior)
            numbers[j] = (totals[levels] - own_total) / (sizes[levels] - own_size + prior)
        return cls(effects), _with_numbers(table, numbers)

    def transform(self, table: Table) -> Table:
        numbers = {j: each[_levels(table, j, len(each))] for j, each in self.effects.items()}
        return _with_numbers(table, numbers) if numbers else table


def _levels(table: Table, column: int, size: int) -> Ints:
    return np.asarray(np.nan_to_num(table.columns([column])[0], nan=size - 1), np.int64)


def _leading(pulls: Floats, levels: Ints, sizes: Array) -> Floats:
    """The mix of the outputs in which the levels differ most."""
    if len(pulls) == 1:
        return np.asarray(pulls[0])
    totals = np.array([np.bincount(levels, each, len(sizes)) for each in pulls])
    return np.asarray(np.linalg.eigh(totals / (sizes + 1e-300) @ totals.T)[1][:, -1] @ pulls)


def _prior_weight(pull: Floats, weights: Floats, totals: Array, sizes: Array) -> float:
    """The variance within levels over that between them, as in a one-way analysis of variance."""
    seen, row = sizes > 0, weights.mean()
    between = (totals[seen] ** 2 / sizes[seen]).sum()
    whole = np.square(pull).sum() / row
    within = max(whole - between, 1e-3 * whole) / max(len(pull) - seen.sum(), 1)
    spread = (between - seen.sum() * within) / sizes.sum()
    return float(min(within / spread, 100 * row) if spread > 0 else 100 * row) or 1.0


def _with_numbers(table: Table, numbers: dict[int, Floats]) -> Table:
    table = table.compact()
    for j, values in numbers.items():
        table.source[:, j] = values
    return replace(
        table, source_levels={j: v for j, v in table.source_levels.items() if j not in numbers}
    )
