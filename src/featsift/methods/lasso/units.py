"""What the path takes for columns: the table's, with each block as one, and then the covariates."""

from bisect import bisect_left
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse

from featsift.methods.ranking import Ranking, best_first
from featsift.methods.roles import Roles
from featsift.models.covariates import Span
from featsift.runtime.arrays import Ints
from featsift.table.rows import Rows
from featsift.table.variables import Variables


@dataclass(frozen=True)
class Units:
    """`owners` has the unit of each `usable` column. `free` has the covariates, then the kept."""

    roles: Roles
    usable: Ints
    owners: Ints
    free: Ints
    n_covariates: int

    @classmethod
    def of(
        cls, variables: Variables, rows: Rows, roles: Roles, usable: Ints, keep: Ints
    ) -> tuple[Units, Variables]:
        owners = np.arange(len(usable))
        if roles.blocks:
            owners = pd.factorize(roles.leaders[usable])[0]
            variables = _joined(variables, owners)
        n_units = len(variables.columns)
        if rows.covariates is not None:
            variables = _with_covariates(variables, Span(rows))
        covariates = np.arange(n_units, len(variables.columns))
        free = np.append(covariates, pd.unique(owners[keep]))
        return cls(roles, usable, owners, free, len(covariates)), variables

    def count(self, n_columns: int) -> int:
        """Undo `count_to_rank`, which allows for methods that take a block column by column."""
        if not self.roles.blocks:
            return n_columns + self.n_covariates
        totals = range(len(self.roles.kept), self.roles.n_units)
        to_rank = partial(self.roles.count_to_rank, usable=self.usable)
        n_units = len(self.free) + bisect_left(totals, n_columns, key=to_rank)
        return max(n_units, self.n_covariates + 1)

    def as_columns(self, ranking: Ranking, n_columns: int) -> Ranking:
        scores = ranking.scores[self.owners]
        order = np.append(self._columns(ranking.order), best_first(scores, n_columns))
        details = {name: values[self.owners] for name, values in ranking.details.items()}
        return Ranking(pd.unique(order), scores, details, partial(self._subset, ranking))

    def _subset(self, ranking: Ranking, n_columns: int) -> Ints:
        return self._columns(ranking.subset(self.count(n_columns)))

    def _columns(self, units: Ints) -> Ints:
        """One of each unit, which stands for the rest of its block."""
        units = units[self.n_covariates :]
        return np.unique(self.owners, return_index=True)[1][units] if self.roles.blocks else units


def _joined(variables: Variables, owners: Ints) -> Variables:
    widths, dimensions = (
        np.bincount(owners, each).astype(np.int64)
        for each in (variables.widths, variables.dimensions)
    )
    moved = variables.take(np.argsort(owners, kind="stable"))
    return replace(moved, columns=np.arange(len(widths)), widths=widths, dimensions=dimensions)


def _with_covariates(variables: Variables, span: Span) -> Variables:
    """They come as uncorrelated variables, without the constant that their span holds."""
    constant = span.roots / np.linalg.norm(span.roots)
    centred = span.axes - np.outer(span.axes @ constant, constant)
    _, sizes, axes = np.linalg.svd(centred, full_matrices=False)
    added = axes[sizes > 0.5] / constant
    if sparse.issparse(variables.matrix):
        matrix = sparse.vstack([variables.matrix, sparse.csr_array(added)], "csr")
    else:
        matrix = np.vstack([variables.matrix, added])
    widths, dimensions = (
        np.pad(each, (0, len(added)), constant_values=1)
        for each in (variables.widths, variables.dimensions)
    )
    offsets = np.pad(variables.offsets, (0, len(added)))
    return Variables(matrix, offsets, np.arange(len(widths)), widths, dimensions)
