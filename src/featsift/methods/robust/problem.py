"""The objective and its data.

    J(W) = sum_i ||a_i W - b_i||^p + gamma sum_j ||w_j||^p

A text column owns several variables, whose rows of W share one norm.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import helmert

from featsift.methods.robust.products import Matrix, multiply, norms
from featsift.runtime.arrays import Floats, Ints
from featsift.runtime.memory import require_memory
from featsift.table.scaling import standardize_columns
from featsift.table.standardized import standardize
from featsift.table.table import Table
from featsift.table.target import Target

_KEPT_SCALE = 1e3  # A kept column is this much cheaper to use, so the others must add to it.
ROUNDING = 1e-8  # For p < 1, smaller residuals count as zero: 1e-16 ** 0.25 would swamp J.
_NO_ENTRIES = (np.empty(0), np.empty(0, np.uint32), np.empty(0, np.int64))


@dataclass(frozen=True, eq=False)
class Design:
    """Some columns of A. `source` is an array or CSR, with `widths[j]` rows for `columns[j]`."""

    source: Any
    offsets: Floats
    columns: Ints
    widths: Ints

    @cached_property
    def matrix(self) -> Matrix:
        source = self.source
        if isinstance(source, np.ndarray):
            return Matrix(source, *_NO_ENTRIES, self.offsets)
        indices, indptr = source.indices.astype(np.uint32), source.indptr.astype(np.int64)
        return Matrix(np.empty((0, source.shape[1])), source.data, indices, indptr, self.offsets)

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum(self.widths) - self.widths

    @property
    def has_groups(self) -> bool:
        return len(self.offsets) > len(self.columns)

    def times(self, coef: Floats) -> Floats:
        return multiply(self.matrix, coef, True)

    def transpose_times(self, residual: Floats) -> Floats:
        return multiply(self.matrix, residual, False)

    def norms(self, coef: Floats) -> Floats:
        """A norm per column, over its variables and the outputs."""
        lengths = norms(coef)
        return np.sqrt(np.add.reduceat(lengths**2, self.starts)) if self.has_groups else lengths

    def spread(self, values: Floats) -> Floats:
        """A value per column becomes a value per variable."""
        return np.repeat(values, self.widths) if self.has_groups else values

    def variables(self, positions: Ints) -> Ints:
        """The variables of the columns at `positions`."""
        if not self.has_groups:
            return positions
        widths = self.widths[positions]
        shifts = self.starts[positions] - (np.cumsum(widths) - widths)
        return np.asarray(np.repeat(shifts, widths) + np.arange(widths.sum()))

    def take(self, positions: Ints, dense: bool) -> "Design":
        """The columns at `positions`, which ascend; as an array if `dense`."""
        whole = len(positions) == len(self.columns)
        variables = self.variables(positions)
        source, offsets = self.source if whole else self.source[variables], self.offsets[variables]
        if dense and sparse.issparse(source):
            require_memory(
                16 * source.shape[0] * source.shape[1],
                f"A dense copy of {source.shape[0]:,} columns of this sparse table",
                "The method nrfs solves the same problem and keeps the table sparse.",
            )
            source = source.toarray()
            source -= offsets[:, None]
        return Design(source, offsets, self.columns[positions], self.widths[positions])


@dataclass(frozen=True, eq=False)
class Solution:
    """W on the columns of `design`, its residual B - A W, and the multipliers U of the step.

    `value` is the least weighted sum of squares. At a fixed point, U is the loss's gradient over p.
    """

    design: Design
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
class Problem:
    """A and B. Column j of A is a standardised column times `scales[j]`.

    Centred one-hot labels span one dimension less than the classes. Rotating them into that space
    changes no norm and saves a right-hand side; `rotation` turns W back.
    """

    design: Design
    scales: Floats
    targets: Floats
    rotation: Floats

    @classmethod
    def of(cls, table: Table, keep: Ints, clip: bool) -> "Problem":
        n_outputs = max(1, table.y.n_classes)
        require_memory(
            120 * n_outputs * (table.n_rows + table.n_columns + n_outputs),
            f"A regression on {n_outputs:,} classes",
            "Merge rare classes, or choose another method.",
        )
        standardized = standardize(table, clip)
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
        design = Design(source, offsets, np.arange(table.n_columns), np.diff(starts))
        return cls(design, scales, *_targets(table.y, clip))

    def pulls(self, dual: Floats) -> Floats:
        """||a_j' U|| per column. For p = 1, a column enters when that exceeds gamma."""
        return self.design.norms(self.design.transpose_times(dual))

    @cached_property
    def first_pulls(self) -> Floats:
        """The pulls at W = 0 for p = 1."""
        return self.pulls(self.targets / np.maximum(norms(self.targets), ROUNDING))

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


def _targets(target: Target, clip: bool) -> tuple[Floats, Floats]:
    if target.classes is None:
        values = np.array(target.values, np.float64, ndmin=2)
        standardize_columns(values, clip)
        return values, np.ones((1, 1))
    rotation = helmert(target.n_classes)
    values = rotation.take(target.values, axis=1)
    return values - values.mean(axis=1, keepdims=True), rotation
