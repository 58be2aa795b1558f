"""Columns of any kind as tame, standardised variables."""

from dataclasses import dataclass

import numpy as np
from scipy import special, stats

from featsift.runtime.arrays import Array, Floats, Ints
from featsift.table.standardized import standardize
from featsift.table.table import Table
from featsift.table.tails import bulk_limits
from featsift.table.target import Target

_CLIPPED_SDS, _LARGEST = 3, 6
_LUCKY_SDS = 2
_GAP_P_VALUE = 1e-3
_TARGET_DIRECTIONS = 4


@dataclass(frozen=True)
class Variables:
    """A float32 variable per ROW of `values`. Variable v comes from the column `owners[v]`.

    A column's variables have a variance of about 1 together. A text column spreads that over
    `dimensions` of them, and `weights` give each its full worth back.
    """

    values: Array
    owners: Ints
    dimensions: Ints
    weights: Floats

    @classmethod
    def of(cls, table: Table, directions: Floats) -> "Variables":
        """A column whose gaps go with the target gets one more variable, which marks them."""
        table = table.compact(dense=True)
        cells, is_text = table.source.T, table.n_levels[:, None] > 0
        cells.clip(*bulk_limits(cells), out=cells, where=~is_text)
        columns = standardize(table, clip=True)
        owners = np.repeat(np.arange(table.n_columns), np.diff(columns.starts))
        values = tame(columns.matrix.astype(np.float32))
        if len(values) > table.n_columns:
            values /= np.sqrt(np.diff(columns.starts), dtype=np.float32)[owners, None]
        weights = columns.dimensions[owners].astype(np.float64)
        if table.has_missing:
            gaps = tame(np.concatenate(table.map_columns(lambda _a, _b, b: b != b), dtype="f4"))
            evidence = np.square(gaps @ directions).sum(axis=1)
            telling = np.flatnonzero(evidence > special.chdtri(directions.shape[1], _GAP_P_VALUE))
            values, owners = np.vstack([values, gaps[telling]]), np.append(owners, telling)
            weights = np.append(weights, np.ones(len(telling)))
        return cls(values, owners, columns.dimensions, weights)

    def of_columns(self, columns: Ints) -> Ints:
        return np.flatnonzero(np.isin(self.owners, columns))

    def per_column(self, variables: Ints, gains: Floats) -> Floats:
        """Add up the variables' gains, less the extra luck that many levels have."""
        gains = gains * self.weights[variables]
        totals = np.bincount(self.owners[variables], gains, len(self.dimensions))
        if self.dimensions.max() == 1:
            return np.asarray(totals, np.float64)
        scatter = 1.48 * np.median(np.abs(gains - np.median(gains)))
        return np.asarray(totals - _LUCKY_SDS * scatter * (np.sqrt(self.dimensions) - 1))


def tame(values: Array) -> Array:
    """Cut each row's tails and standardise it, in place."""
    for limit in (_CLIPPED_SDS, _LARGEST):
        rescale(values).clip(-limit, limit, out=values)
    return values


def rescale(values: Array) -> Array:
    """Give each row mean 0 and sd 1, in place. A row that is flat, but for rounding, becomes 0."""
    values -= values.mean(axis=1, keepdims=True)
    sds = np.sqrt(np.einsum("vi,vi->v", values, values) / values.shape[1])[:, None]
    values /= np.where(sds > 1e-4, sds, np.inf)
    return values


def standard_ranks(target: Target) -> Floats:
    ranks = stats.rankdata(target.values)
    return np.asarray((ranks - ranks.mean()) / (ranks.std() or 1))


def target_directions(target: Target) -> Floats:
    """A few centred, orthonormal columns: the ranks, or contrasts of the commonest classes."""
    if target.classes is None:
        return np.asarray(standard_ranks(target)[:, None] / np.sqrt(len(target.values)))
    commonest = np.argsort(-np.bincount(target.values), kind="stable")[:-1][:_TARGET_DIRECTIONS]
    indicators = (target.values[:, None] == commonest) * 1.0
    return np.asarray(np.linalg.qr(indicators - indicators.mean(axis=0))[0])
