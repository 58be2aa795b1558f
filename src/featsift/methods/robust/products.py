"""Products with the standardised table A, dense or sparse, and with a weighted system built on it.

Every block of vectors holds one vector per row, so W and B are stored transposed.
"""

from typing import NamedTuple

import numpy as np

from featsift.runtime.arrays import Array, Floats, Ints
from featsift.runtime.blas import add_product, divide_by_triangle
from featsift.runtime.kernel import kernel


class Matrix(NamedTuple):
    """A', a variable per row: `dense`, or if that has no rows, CSR less `offsets`."""

    dense: Floats
    data: Floats
    indices: Array
    indptr: Ints
    offsets: Floats


class System(NamedTuple):
    """T = diag(outer) [F diag(inner), diag(diagonal)], where F is A if `wide` and else A'.

    T has fewer rows than columns: it maps long vectors to short ones. If `factor` has rows, it is
    an upper triangle U, and the inverse of U' multiplies T from the left.
    """

    matrix: Matrix
    wide: bool
    outer: Floats
    inner: Floats
    diagonal: Floats
    factor: Floats = np.empty((0, 0))


@kernel
def multiply(matrix: Matrix, vectors: Floats, to_rows: bool) -> Floats:
    """A times each vector (`to_rows`), or A' times each."""
    n_variables, n_rows = len(matrix.offsets), matrix.dense.shape[1]
    out = np.zeros((len(vectors), n_rows if to_rows else n_variables))
    if len(matrix.dense):
        add_product(1.0, vectors, matrix.dense, not to_rows, out)
        return out
    data, indices, indptr, offsets = matrix.data, matrix.indices, matrix.indptr, matrix.offsets
    for t in range(len(vectors)):
        given, result, total = vectors[t], out[t], 0.0
        if to_rows:
            for j in range(n_variables):
                value = given[j]
                total += offsets[j] * value
                for entry in range(np.uint64(indptr[j]), np.uint64(indptr[j + 1])):
                    result[indices[entry]] += data[entry] * value
            for i in range(n_rows):
                result[i] -= total
        else:
            for i in range(n_rows):
                total += given[i]
            for j in range(n_variables):
                value = -offsets[j] * total
                for entry in range(np.uint64(indptr[j]), np.uint64(indptr[j + 1])):
                    value += data[entry] * given[indices[entry]]
                result[j] = value
    return out


@kernel(reorder=True)
def gram_diagonal(matrix: Matrix, weights: Floats, of_rows: bool) -> Floats:
    """The diagonal of A diag(weights) A' (`of_rows`), or of A' diag(weights) A."""
    n_variables, n_rows = len(matrix.offsets), matrix.dense.shape[1]
    out = np.zeros(n_rows if of_rows else n_variables)
    for j in range(len(matrix.dense)):
        values, total = matrix.dense[j], 0.0
        if of_rows:
            weight = weights[j]
            for i in range(n_rows):
                out[i] += weight * values[i] * values[i]
        else:
            for i in range(n_rows):
                total += weights[i] * values[i] * values[i]
            out[j] = total
    # A sparse matrix's offsets are left out: they add one direction, which costs LSQR one step.
    for j in range(len(matrix.indptr) - 1):
        for entry in range(matrix.indptr[j], matrix.indptr[j + 1]):
            row, square = matrix.indices[entry], matrix.data[entry] ** 2
            if of_rows:
                out[row] += square * weights[j]
            else:
                out[j] += square * weights[row]
    return out


@kernel
def apply(system: System, vectors: Floats, to_short: bool) -> Floats:
    """T times each vector (`to_short`), or T' times each."""
    outer, inner, diagonal = system.outer, system.inner, system.diagonal
    n_short, n_inner = len(outer), len(inner)
    scale = inner if to_short else outer
    if len(system.factor) and not to_short:
        vectors = vectors.copy()
        divide_by_triangle(vectors, system.factor, True)
    scaled = np.empty((len(vectors), len(scale)))
    for t in range(len(vectors)):
        for i in range(len(scale)):
            scaled[t, i] = vectors[t, i] * scale[i]
    product = multiply(system.matrix, scaled, system.wide == to_short)
    if to_short:
        for t in range(len(vectors)):
            tail = vectors[t, n_inner:]
            for i in range(n_short):
                product[t, i] = outer[i] * (product[t, i] + diagonal[i] * tail[i])
        if len(system.factor):
            divide_by_triangle(product, system.factor, False)
        return product
    out = np.empty((len(vectors), n_inner + n_short))
    for t in range(len(vectors)):
        tail = out[t, n_inner:]
        for i in range(n_inner):
            out[t, i] = inner[i] * product[t, i]
        for i in range(n_short):
            tail[i] = diagonal[i] * scaled[t, i]
    return out


@kernel
def norms(vectors: Floats) -> Floats:
    """The length of each column of `vectors`: the row norms of W, of B or of a residual."""
    out = np.zeros(vectors.shape[1])
    for t in range(len(vectors)):
        for i in range(len(out)):
            out[i] += vectors[t, i] * vectors[t, i]
    for i in range(len(out)):
        out[i] = np.sqrt(out[i])
    return out
