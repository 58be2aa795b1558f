"""The inner product under which the rows' noise is independent and the covariates are gone."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import sparse

from featsift.runtime.arrays import Array, Floats

_LEAST_LEFT = 1e-3  # Of a term's sum of squares. float32 leaves less than that to rounding.


@dataclass(frozen=True, eq=False)
class Geometry:
    """Generalised least squares. Terms are never changed themselves, so sparse ones stay sparse.

    To whiten a vector, multiply it by the sparse `mixing`, or take the share `shrinks` off its
    part along each of the orthonormal rows of `sums`, or with neither do nothing. `known` has
    orthonormal rows, which span the whitened covariates.
    """

    mixing: Any = None
    sums: Any = None
    shrinks: Floats = field(default_factory=lambda: np.empty(0))
    known: Floats = field(default_factory=lambda: np.empty((0, 0)))

    def knowing(self, covariates: Floats) -> Geometry:
        return replace(self, known=orthonormal(self.whiten(covariates)))

    @property
    def freedom(self) -> int:
        return int(self.known.shape[1] - len(self.known))

    def whiten(self, rows: Floats) -> Floats:
        if self.sums is not None:
            return np.asarray(rows - (rows @ self.sums.T * self.shrinks) @ self.sums)
        return np.asarray(self._mixed(rows))

    def pull_back(self, whitened: Floats) -> Floats:
        """The transpose of `whiten`."""
        return self.whiten(whitened) if self.mixing is None else np.asarray(whitened @ self.mixing)

    def residuals(self, rows: Floats) -> Floats:
        return without(self.whiten(rows), self.known)

    def inner(self, matrix: Any, whitened: Floats) -> Floats:
        """A row per term of `matrix`, and a column per row of `whitened`."""
        return np.asarray(matrix @ self.pull_back(whitened).T.astype(matrix.dtype), np.float64)

    def scales(self, matrix: Any) -> Floats:
        """What gives each term's residual the length 1, or 0 if nothing is left of it."""
        whole = row_squares(self._mixed(matrix))
        left = whole - sum(row_squares(part) for part in self._removed(matrix))
        return np.asarray(np.where(left > _LEAST_LEFT * whole, left, np.inf) ** -0.5)

    def gram(self, matrix: Any) -> Array:
        gram = _outer(self._mixed(matrix))
        for part in self._removed(matrix):
            gram -= _outer(part)
        return gram

    def _mixed(self, matrix: Any) -> Any:
        return matrix if self.mixing is None else matrix @ self.mixing.T.astype(matrix.dtype)

    def _removed(self, matrix: Any) -> list[Any]:
        parts = [self.inner(matrix, self.known).astype(matrix.dtype)]
        if self.sums is not None:
            lost = sparse.diags_array(np.sqrt(1 - np.square(1 - self.shrinks))) @ self.sums
            parts.append(matrix @ lost.T.astype(matrix.dtype))
        return parts


def orthonormal(rows: Floats) -> Floats:
    """Rows that span the same space. Each counts alike, whatever its length."""
    lengths = np.linalg.norm(rows, axis=1)
    rows = rows[lengths > 1e-9] / lengths[lengths > 1e-9, None]
    squares, axes = np.linalg.eigh(rows @ rows.T)
    kept = squares > 1e-9
    return np.asarray((axes[:, kept] / np.sqrt(squares[kept])).T @ rows)


def without(rows: Floats, basis: Floats) -> Floats:
    """What orthonormal rows leave unexplained."""
    return np.asarray(rows - rows @ basis.T @ basis)


def row_squares(matrix: Any) -> Floats:
    if sparse.issparse(matrix):
        return np.asarray(matrix.power(2).sum(axis=1), np.float64)
    return np.asarray(np.einsum("ti,ti->t", matrix, matrix), np.float64)


def _outer(matrix: Any) -> Array:
    product = matrix @ matrix.T
    return np.asarray(product.toarray(order="C") if sparse.issparse(product) else product)
