"""The objective and its data.

    J(W) = sum_i ||a_i W - b_i||^p + gamma sum_j ||w_j||^p

A text column owns several variables, whose rows of W share one norm.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from featsift.methods.robust.products import Matrix, multiply, norms
from featsift.runtime.arrays import Floats, Ints
from featsift.runtime.memory import require_memory
from featsift.table.table import Table
from featsift.table.variables import Variables
from featsift.table.weights import relative_weights, standardize_weighted

_KEPT_SCALE = 1e3  # A kept column is this much cheaper to use, so the others must add to it.
ROUNDING = 1e-8  # For p < 1, smaller residuals count as zero: 1e-16 ** 0.25 would swamp J.
_LEAST_FACTOR = 1e-12
_NO_ENTRIES = (np.empty(0), np.empty(0, np.uint32), np.empty(0, np.int64))


class DesignMatrix(Variables):
    """Some columns of A."""

    @cached_property
    def packed(self) -> Matrix:
        matrix = self.matrix
        if isinstance(matrix, np.ndarray):
            return Matrix(matrix, *_NO_ENTRIES, self.offsets)
        indices, indptr = matrix.indices.astype(np.uint32), matrix.indptr.astype(np.int64)
        return Matrix(np.empty((0, matrix.shape[1])), matrix.data, indices, indptr, self.offsets)

    def times(self, coef: Floats) -> Floats:
        return multiply(self.packed, coef, True)

    def transpose_times(self, residual: Floats) -> Floats:
        return multiply(self.packed, residual, False)

    def norms(self, coef: Floats) -> Floats:
        """A norm per column, over its variables and the outputs."""
        lengths = norms(coef)
        return np.sqrt(self.per_column(lengths**2)) if self.has_groups else lengths

    def narrowed(self, positions: Ints, dense: bool) -> DesignMatrix:
        """The columns at `positions`, which ascend; as an array if `dense`."""
        design = self if len(positions) == len(self.columns) else self.take(positions)
        if not (dense and sparse.issparse(design.matrix)):
            return design
        n_variables, n_rows = design.matrix.shape
        require_memory(
            16 * n_variables * n_rows,
            f"A dense copy of {n_variables:,} columns of this sparse table",
            "The method nrfs solves the same problem.",
        )
        matrix = design.matrix.toarray()
        matrix -= design.offsets[:, None]
        return replace(design, matrix=matrix)


@dataclass(frozen=True, eq=False)
class Solution:
    """W on the columns of `design`, its residual B - A W, and the multipliers U of the step.

    `value` is the least weighted sum of squares. At a fixed point, U is the loss's gradient over p.
    """

    design: DesignMatrix
    coef: Floats
    residual: Floats
    dual: Floats
    value: float

    @cached_property
    def sizes(self) -> Floats:
        return self.design.norms(self.coef)

    @cached_property
    def errors(self) -> Floats:
        return norms(self.residual)


@dataclass(frozen=True, eq=False)
class Regression:
    """A and B. Column j of A is a standardised column times `scales[j]`.

    Centred one-hot labels span one dimension less than the classes. Rotating them into that space
    changes no norm and saves a right-hand side; `rotation` turns W back.

    A row of weight w is multiplied by w^(1/p), which multiplies its term of J by w.
    """

    design: DesignMatrix
    scales: Floats
    targets: Floats
    rotation: Floats
    leverage: Floats | float = 1.0  # A row's weight, over the factor by which it was multiplied.

    @classmethod
    def of(cls, table: Table, keep: Ints, clip: bool, p: float = 1.0) -> Regression:
        n_outputs, weights = table.y.dimensions + 1, relative_weights(table)
        require_memory(
            120 * n_outputs * (table.n_rows + table.n_columns + n_outputs),
            f"A regression on {n_outputs:,} classes",
            "Merge rare classes, or choose another method.",
        )
        if weights is not None and table.is_sparse:  # Its offsets would differ from row to row.
            table = table.compact(dense=True)
        standardized = standardize_weighted(table, clip)
        # Levels would otherwise win by their number: each adds chance correlation.
        scales = 1 / np.sqrt(standardized.dimensions)
        scales[keep] *= _KEPT_SCALE
        source, offsets, starts = standardized.matrix, standardized.offsets, standardized.starts
        for j in np.flatnonzero(scales != 1):
            if table.is_sparse:
                source.data[source.indptr[j] : source.indptr[j + 1]] *= scales[j]
                offsets[j] *= scales[j]
            else:
                source[starts[j] : starts[j + 1]] *= scales[j]
        rotation = table.y.contrasts()
        targets = ((table.y.tamed() if clip else table.y).basis() @ rotation.T).T.copy()
        targets -= np.average(targets, axis=1, weights=weights, keepdims=True)
        design = DesignMatrix(**vars(replace(standardized)))
        if weights is None:
            return cls(design, scales, targets, rotation)
        if not table.y.n_classes:
            targets /= np.sqrt((np.square(targets) @ weights).sum() / targets.size)
        factors = np.maximum(weights ** (1 / p), _LEAST_FACTOR)
        source *= factors
        return cls(design, scales, targets * factors, rotation, weights / factors)

    def pulls(self, dual: Floats) -> Floats:
        """||a_j' U|| per column. For p = 1, a column enters when that exceeds gamma."""
        return self.design.norms(self.design.transpose_times(dual))

    @cached_property
    def first_pulls(self) -> Floats:
        """The pulls at W = 0 for p = 1."""
        return self.pulls(self.leverage * self.targets / np.maximum(norms(self.targets), ROUNDING))

    @property
    def largest_gamma(self) -> float:
        """The gamma from which W = 0 is optimal for p = 1, were no column kept."""
        return float((self.first_pulls / np.where(self.scales > 1, _KEPT_SCALE, 1)).max())

    def lower_bound(self, dual: Floats, pulls: Floats, gamma: float) -> float:
        """For p = 1, J >= <U, B> whenever every ||u_i|| <= 1 and every pull <= gamma."""
        excess = max(1.0, norms(dual).max(), pulls.max(initial=0) / gamma)
        return float(np.vdot(dual, self.targets) / excess)


def objective(solution: Solution, p: float, gamma: float) -> float:
    errors, sizes = solution.errors, solution.sizes
    if p < 1:
        errors, sizes = errors[errors > ROUNDING] ** p, sizes**p
    return float(errors.sum() + gamma * sizes.sum())
