"""The lasso and the elastic net as a selector."""

from dataclasses import KW_ONLY, dataclass
from numbers import Real

from featsift.methods.abilities import Abilities
from featsift.methods.base import ClippingSelector
from featsift.methods.lasso.path import lasso_ranking
from featsift.methods.ranking import Ranking
from featsift.runtime.arrays import Ints
from featsift.table.encoder import standardize
from featsift.table.table import Table
from featsift.table.targets.kinds import KINDS


@dataclass(eq=False, repr=False)
class Lasso(ClippingSelector):
    """The columns of a linear model whose penalty is lowered until `k` have entered.

    Parameters
    ----------
    l1_ratio : 1 is the lasso, which takes one of several alike columns. Toward 0 the elastic net
        takes them together, and is steadier.
    clip : tame wild values first.

    Kept columns have no penalty. `scores_` is the size of a column's standardised coefficients, or
    for a column outside the model a number from -1 to 0 that tells how near it is to entering.
    """

    _: KW_ONLY
    l1_ratio: float = 1.0

    @property
    def abilities(self) -> Abilities:
        return Abilities(tasks=tuple(KINDS), avoids_repeats=self.l1_ratio == 1, stays_sparse=True)

    def _check_options(self) -> None:
        if not (isinstance(self.l1_ratio, Real) and 0 < self.l1_ratio <= 1):
            raise ValueError(f"l1_ratio must be above 0 and at most 1; got {self.l1_ratio!r}.")

    def _rank(self, table: Table, k: int | None, keep: Ints) -> Ranking:
        assert k is not None
        rows = table.with_rows(target=table.y.tamed()).rows if self.clip else table.rows
        variables = standardize(table, self.clip)
        return lasso_ranking(
            variables, rows.loss(), k, l1_ratio=self.l1_ratio, offsets=rows.offsets, free=keep
        )
