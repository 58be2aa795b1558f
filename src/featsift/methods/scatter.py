"""How much of each column's variance the target explains, and the F statistic of that."""

from typing import Any

import numpy as np
from scipy import sparse

from featsift.runtime.arrays import Floats, Ints
from featsift.runtime.blocks import run_blocks
from featsift.table.targets.base import Target
from featsift.table.variables import Variables

LEAST_RESIDUAL = 1e-12  # Keeps ratios finite for a column that equals the label.
_BLOCK_CELLS = 2**20


def unit_basis(target: Target, weights: Floats | None = None) -> Any:
    """The target's basis, scaled so that a product with it is the length of a projection."""
    basis = target.basis()
    if weights is None:
        basis = basis * np.asarray((basis * basis).sum(axis=0)) ** -0.5
    elif target.n_classes:
        basis = basis * weights[:, None] * (weights @ basis) ** -0.5
    else:
        roots = np.sqrt(weights)[:, None]
        basis = roots * np.linalg.qr(roots * (basis - weights @ basis / len(basis)))[0]
    return basis


def explained_share(columns: Variables, target: Target, weights: Floats | None = None) -> Floats:
    """Per column, the between-class share of its variance; for regression, R squared.

    For a text column this is summed over its dimensions, which makes it Pillai's trace. Any
    `weights` have a mean of 1, and are those under which the columns were standardised.
    """
    basis = unit_basis(target, weights)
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


def f_statistic(share: Floats, dimensions: Ints, n_rows: int, target_dimensions: int) -> Floats:
    """The ANOVA or regression F; for text, Pillai's approximation."""
    most = np.minimum(dimensions, target_dimensions)
    residual_freedom = most * np.maximum(n_rows - 1 - target_dimensions - dimensions + most, 1)
    residual = np.maximum(most - share, LEAST_RESIDUAL)
    return np.asarray(share / (dimensions * target_dimensions) / (residual / residual_freedom))
