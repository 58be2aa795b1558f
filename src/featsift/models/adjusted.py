"""Any model, with the rows' covariates in it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from featsift.models.base import ConstantModel, FittedModel, Model, Outputs, Prediction
from featsift.models.covariates import CovariateModel, as_covariates, covariate_table
from featsift.models.effects import LevelEffects
from featsift.models.linear import LinearModel
from featsift.models.scoring import Forms, ScoringModel
from featsift.runtime.arrays import Floats, Ints
from featsift.table.rows import Rows
from featsift.table.scaling import clip_columns
from featsift.table.table import Table

_STEADYING = 1e-3  # A ridge penalty, in rows, since a text's indicators sum to a constant.


def fit_adjusted(model: Model, table: Table, subsets: Sequence[Ints]) -> FittedModel:
    """`model.fit`, with any covariates. With an empty subset, it fits those alone, or a constant.

    Our own models add to the scores of the covariates' model, from what the covariates leave of
    each column. An estimator gets the covariates as more columns.
    """
    is_empty = not all(map(len, subsets))
    if table.rows.covariates is None:
        return (ConstantModel() if is_empty else model).fit(table, subsets)
    if not isinstance(model, ScoringModel):
        wider = _beside_covariates(table)
        added = np.arange(table.n_columns, wider.n_columns)
        return FittedAdjusted(None, model.fit(wider, [np.append(added, own) for own in subsets]))
    # Text of many levels becomes a number, in which a training row's own target has no part.
    effects, own = LevelEffects.fit(covariate_table(table.rows).with_rows(target=table.y.tamed()))
    first = LinearModel(is_balanced=model.is_balanced).fit(own, [np.arange(own.n_columns)])
    training, rows = CovariateModel(first), replace(table.rows, covariates=as_covariates(own))
    loadings = None if is_empty else _loadings(table, _variables(training, rows))
    left = _left(replace(table, rows=rows), training, loadings)
    rest = (ConstantModel() if is_empty else model).fit(left, subsets)
    return FittedAdjusted(CovariateModel(replace(first, effects=effects)), rest, loadings)


@dataclass(frozen=True, eq=False)
class FittedAdjusted(FittedModel):
    """The `rest` adds to the scores of the `covariates`, or without those has them as last columns.

    `loadings` has a row per column, with a number for each variable of the covariates' model.
    The `rest` sees a column less its loadings times those variables.
    """

    covariates: CovariateModel | None
    rest: FittedModel
    loadings: Floats | None = None

    def predict(self, table: Table) -> list[Prediction]:
        if self.covariates is None:
            return self.rest.predict(_beside_covariates(table))
        found = self.rest.predict(_left(table, self.covariates, self.loadings))
        shares = self.covariates.fitted.shares
        return [replace(each, shares=shares) for each in found if isinstance(each, Outputs)]


def _variables(covariates: CovariateModel, rows: Rows) -> Floats:
    table = covariates.fitted.effects.transform(covariate_table(rows))
    return np.asarray(Forms(table, covariates.fitted.encoder).variables.matrix)


def _loadings(table: Table, variables: Floats) -> Floats:
    """Each numeric column's weighted least squares on the variables, in the rows that it has."""
    weights = np.ones(table.n_rows) if table.rows.weights is None else table.rows.weights
    design = np.vstack([variables, np.ones(table.n_rows)])
    weighted, cells = design * (weights / weights.mean()), table.dense()
    clip_columns(cells)
    gaps = np.isnan(cells)
    cells[gaps] = 0
    # Centred, so that the penalty takes no part of a large mean for an effect.
    cells -= cells.sum(axis=1, keepdims=True) / np.maximum((~gaps).sum(axis=1, keepdims=True), 1)
    cells[gaps] = 0
    products, sums = weighted @ design.T + _STEADYING * np.eye(len(design)), cells @ weighted.T
    loadings = np.linalg.solve(products, sums.T).T
    for j in np.flatnonzero(gaps.any(axis=1)):
        absent = weighted[:, gaps[j]] @ design[:, gaps[j]].T
        loadings[j] = np.linalg.solve(products - absent, sums[j])
    loadings[table.n_levels > 0] = 0
    return np.ascontiguousarray(loadings[:, :-1])


def _left(table: Table, covariates: CovariateModel, loadings: Floats | None) -> Table:
    if loadings is not None:
        table = table.compact(dense=True)
        table.source[...] -= (loadings @ _variables(covariates, table.rows)).T
    return table.with_rows(offsets=covariates.offsets(table.rows), covariates=None)


def _beside_covariates(table: Table) -> Table:
    own, table = covariate_table(table.rows), table.compact(dense=True)
    return Table(
        np.hstack([table.source, own.source]),
        np.arange(table.n_columns + own.n_columns),
        table.has_missing or own.has_missing,
        [*table.names(), *own.names()],
        table.source_levels | {table.n_columns + j: v for j, v in own.source_levels.items()},
        replace(table.rows, covariates=None),
    )
