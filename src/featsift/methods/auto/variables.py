"""Columns of any kind as coordinates: variables in which no few rows decide every distance."""

from dataclasses import replace

import numpy as np
from scipy import sparse, special

from featsift.methods.products import rescale
from featsift.runtime.arrays import Array, Floats, Ints
from featsift.table.encoder import Encoder, Style
from featsift.table.table import Table
from featsift.table.targets.base import Target
from featsift.table.variables import Variables

_CLIPPED_SDS, _LARGEST = 3, 6
_LUCKY_SDS = 2
_GAP_P_VALUE = 1e-3
_TARGET_DIRECTIONS = 4


def coordinates(table: Table, directions: Floats) -> tuple[Variables, Array]:
    """float32 variables, and a weight for each. Gaps that go with the target get one more.

    A text column spreads a variance of about 1 over its variables, and the weights give each its
    full worth back.
    """
    marked = np.zeros(table.n_columns, bool)
    if table.has_missing:
        gaps = soften(np.concatenate(table.map_columns(lambda _a, _b, b: b != b), dtype="f4"))
        evidence = np.square(gaps @ directions).sum(axis=1)
        marked = evidence > special.chdtri(directions.shape[1], _GAP_P_VALUE)
    variables = Encoder.fit(table, Style(trims=True, whitens=True), marked)[1]
    values, marks = soften(variables.matrix.astype(np.float32)), variables.starts[1:][marked] - 1
    shares, weights = variables.spread(variables.widths - marked), variables.dimensions * 1.0
    weights = variables.spread(weights)
    shares[marks] = weights[marks] = 1
    if variables.has_groups:
        values /= np.sqrt(shares, dtype=np.float32)[:, None]
    return replace(variables, matrix=values), weights


def gains_per_column(variables: Variables, live: Ints, gains: Floats) -> Floats:
    """Add up the `live` variables' gains, less the extra luck that many levels have."""
    totals = np.bincount(variables.owners[live], gains, len(variables.columns))
    if variables.dimensions.max() == 1:
        return np.asarray(totals, np.float64)
    scatter = 1.48 * np.median(np.abs(gains - np.median(gains)))
    return np.asarray(totals - _LUCKY_SDS * scatter * (np.sqrt(variables.dimensions) - 1))


def soften(values: Array) -> Array:
    """Bound what each value adds to a distance, and standardise each row, in place."""
    for limit in (_CLIPPED_SDS, _LARGEST):
        rescale(values).clip(-limit, limit, out=values)
    return values


def target_directions(target: Target) -> Floats:
    """A few centred, orthonormal columns: the ranks, or contrasts of the commonest classes."""
    basis = target.ranked().basis()
    commonest = np.argsort(-basis.sum(axis=0), kind="stable")
    basis = basis[:, commonest[: min(target.dimensions, _TARGET_DIRECTIONS)]]
    basis = basis.toarray() if sparse.issparse(basis) else basis
    return np.asarray(np.linalg.qr(basis - basis.mean(axis=0))[0])
