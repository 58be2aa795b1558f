"""The lasso and the elastic net as a selector."""

from dataclasses import KW_ONLY, dataclass, replace
from numbers import Real

import numpy as np

from featsift.methods.abilities import Abilities
from featsift.methods.base import ClippingSelector
from featsift.methods.lasso.path import lasso_ranking
from featsift.methods.lasso.units import Units
from featsift.methods.ranking import Ranking
from featsift.runtime.arrays import Ints
from featsift.table.rows import Rows
from featsift.table.table import Table
from featsift.table.weights import standardize_weighted


@dataclass(eq=False, repr=False)
class Lasso(ClippingSelector):
    """The columns of a linear model whose penalty is lowered until `k` have entered.

    Parameters
    ----------
    l1_ratio : 1 is the lasso, which takes one of several alike columns. Toward 0 the elastic net
        takes them together, and is steadier.
    clip : tame wild values first.

    Covariates and kept columns have no penalty. `scores_` is the size of a column's standardised
    coefficients, or outside the model a number from -1 to 0 that tells how near it is to entering.
    """

    _: KW_ONLY
    l1_ratio: float = 1.0

    @property
    def abilities(self) -> Abilities:
        return Abilities(
            uses_loss=True, weights="read", avoids_repeats=self.l1_ratio == 1, stays_sparse=True
        )

    def _check_options(self) -> None:
        if not (isinstance(self.l1_ratio, Real) and 0 < self.l1_ratio <= 1):
            raise ValueError(f"l1_ratio must be above 0 and at most 1; got {self.l1_ratio!r}.")

    def _rank(self, table: Table, k: int | None, keep: Ints) -> Ranking:
        assert k is not None
        rows = table.with_rows(target=table.y.tamed()).rows if self.clip else table.rows
        rows = _in_deviations(rows) if rows.y.task == "regression" else rows
        variables = standardize_weighted(table, self.clip)
        units, variables = Units.of(variables, rows, self._roles, self._usable, keep)
        ranking = lasso_ranking(
            variables,
            rows.loss(),
            units.count(k),
            l1_ratio=self.l1_ratio,
            offsets=rows.offsets,
            free=units.free,
        )
        return units.as_columns(ranking, k)


def _in_deviations(rows: Rows) -> Rows:
    """Amounts and their offsets in units of the sd, by way of a size that can be squared."""
    exponent = -np.frexp(np.abs(rows.y.values).max())[1]
    values = np.ldexp(rows.y.values, exponent)
    squares = np.square(values - np.average(values, weights=rows.weights))
    sd = np.sqrt(np.average(squares, weights=rows.weights)) or 1.0
    offsets = None if rows.offsets is None else np.ldexp(rows.offsets, exponent) / sd
    return replace(rows, target=replace(rows.y, values=values / sd), offsets=offsets)
