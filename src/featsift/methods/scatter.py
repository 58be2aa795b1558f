"""How much of each column's variance the target explains, and the F statistic of that."""

from typing import Any

import numpy as np
from scipy import sparse

from featsift.runtime.arrays import Floats, Ints
from featsift.runtime.blocks import run_blocks
from featsift.table.scaling import standardize_columns
from featsift.table.standardized import Standardized
from featsift.table.target import Target

LEAST_RESIDUAL = 1e-12  # Keeps ratios finite for a column that equals the label.
_DENSE_CLASSES = 32
_BLOCK_CELLS = 2**20


def explained_share(columns: Standardized, target: Target) -> Floats:
    """Per column, the between-class share of its variance; for regression, R squared.

    For a text column this is summed over its dimensions, which makes it Pillai's trace.
    """
    basis = _target_basis(target)
    n_variables, n_rows = columns.matrix.shape
    basis_sums = basis.sum(axis=0)

    def project(start: int, stop: int) -> Floats:
        products = columns.matrix[start:stop] @ basis
        products = products.toarray() if sparse.issparse(products) else products
        products -= np.outer(columns.offsets[start:stop], basis_sums)
        return np.asarray(np.einsum("vc,vc->v", products, products))

    cost = max(columns.matrix.size // n_variables, basis.shape[1])
    blocks = run_blocks(project, n_variables, max(8, _BLOCK_CELLS // cost))
    return columns.per_column(np.concatenate(blocks) / n_rows)


def f_statistic(share: Floats, dimensions: Ints, n_rows: int, n_classes: int) -> Floats:
    """The ANOVA F, or with `n_classes` 0 the regression F; for text, Pillai's approximation."""
    target_dimensions = max(1, n_classes - 1)
    most = np.minimum(dimensions, target_dimensions)
    residual_freedom = most * np.maximum(n_rows - 1 - target_dimensions - dimensions + most, 1)
    residual = np.maximum(most - share, LEAST_RESIDUAL)
    return np.asarray(share / (dimensions * target_dimensions) / (residual / residual_freedom))


def _target_basis(target: Target) -> Any:
    """Orthonormal columns that span the class indicators, or the centred target."""
    n_rows = len(target.values)
    if target.classes is None:
        values = target.values[None].copy()
        standardize_columns(values, False)
        return values.T / np.sqrt(n_rows)
    heights = np.bincount(target.values)[target.values] ** -0.5
    if target.n_classes > _DENSE_CLASSES:
        return sparse.csr_array((heights, target.values, np.arange(n_rows + 1)))
    basis = np.zeros((n_rows, target.n_classes))
    basis[np.arange(n_rows), target.values] = heights
    return basis
