"""Block LSQR: Paige and Saunders' method, with one Krylov space shared by all right-hand sides.

For N = T or T', Golub-Kahan bidiagonalisation builds orthonormal blocks U and V with

    U' beta = N V - U alpha^T        V' alpha' = N^T U' - V beta^T

and plane rotations keep the small least-squares problem triangular. Rounding destroys the blocks'
orthogonality on these badly scaled systems, so the short side is reorthogonalised against its
earlier blocks. That ends the iteration after (short side / block size) steps at the latest.
"""

from typing import NamedTuple

import numpy as np

from featsift.methods.robust.products import System, apply
from featsift.runtime.arrays import Floats, Ints
from featsift.runtime.blas import add_product
from featsift.runtime.kernel import kernel
from featsift.runtime.sums import add_times, dot

MOST_STEPS = 2_000
_WORK_PER_CALL = 2**27  # Multiplications between two chances for Ctrl-C.
_FREE_BASIS_CELLS = 2**18
_NEGLIGIBLE = 1e-13


class _State(NamedTuple):
    """`small` is [[rho, theta, phi], [beta, alpha^T, 0]]; `counts` is (steps, basis vectors)."""

    left: Floats
    right: Floats
    direction: Floats
    solution: Floats
    alpha: Floats
    small: Floats
    basis: Floats
    counts: Ints


def lsqr(system: System, sides: Floats, tolerance: float, most_steps: int) -> tuple[Floats, int]:
    """The shortest solution of T x = b (`system.wide`), or the least-squares one of T' x = b.

    It stops once the residual of T x = b, or of the normal equations, is within `tolerance`, and
    also returns the steps taken.
    """
    n_sides, n_short = len(sides), len(system.outer)
    n_unknowns = n_short + len(system.inner) * system.wide
    right, direction, solution = np.zeros((3, n_sides, n_unknowns))
    state = _State(
        sides.copy(),
        right,
        direction,
        solution,
        np.zeros((n_sides, n_sides)),
        np.zeros((2 * n_sides, 3 * n_sides)),
        np.empty((basis_size(system), n_short)),
        np.zeros(2, np.int64),
    )
    per_call, taken = max(1, _WORK_PER_CALL // (_n_entries(system) * n_sides)), 0
    found = False
    while not found and taken < most_steps:
        found = _iterate(system, state, tolerance, min(per_call, most_steps - taken))
        taken = int(state.counts[0])
    return state.solution, taken


def basis_size(system: System) -> int:
    """The basis may cost about as much as the products. A large sparse system keeps its start."""
    n_short = len(system.outer)
    return min(n_short, max(2 * _n_entries(system), _FREE_BASIS_CELLS) // n_short)


def _n_entries(system: System) -> int:
    matrix = system.matrix
    return matrix.dense.size + len(matrix.data) + len(system.outer) + len(system.inner)


@kernel
def _iterate(system: System, state: _State, tolerance: float, n_steps: int) -> bool:
    """Take up to `n_steps` more steps, and say whether the solution is found."""
    left, right, alpha = state.left, state.right, state.alpha
    small, counts = state.small, state.counts
    wide, c = system.wide, len(left)
    beta = np.zeros((c, c))
    for _ in range(n_steps):
        first = counts[0] == 0
        counts[0] += 1
        _extend(left if first else apply(system, right, wide), alpha, left, beta, state, wide)
        for s in range(c):
            for t in range(c):
                small[c + s, t] = beta[s, t]
            # A vector that has run out leaves an unknown in no equation: set that unknown to 0.
            if alpha[s, s] == 0:
                small[c + s, s] = 1.0
        _extend(apply(system, left, not wide), beta, right, alpha, state, not wide)
        for s in range(c):
            for t in range(c):
                small[c + s, c + t] = alpha[t, s]
                small[c + s, 2 * c + t] = beta[s, t] if first else 0.0
        if not first:
            _triangularise(small)
        _advance(state, first)
        residual, gradient = _carry_over(small)
        if (residual if wide else gradient) <= tolerance or gradient == 0:
            return True
    return False


@kernel
def _extend(
    product: Floats, coupling: Floats, block: Floats, triangle: Floats, state: _State, short: bool
) -> None:
    """Replace `block` by the orthonormal Q of `product - coupling @ block = triangle^T Q`."""
    c, basis, counts = len(block), state.basis, state.counts
    sizes = np.empty(c)
    for s in range(c):
        sizes[s] = np.sqrt(dot(product[s], product[s]))
    if counts[0] > 1:
        add_product(-1.0, coupling, block, False, product)
    if short:
        overlap = np.zeros((c, counts[1]))
        add_product(1.0, product, basis[: counts[1]], True, overlap)
        add_product(-1.0, overlap, basis[: counts[1]], False, product)
    for s in range(c):
        vector = product[s]
        for t in range(c):
            triangle[t, s] = dot(block[t], vector) if t < s else 0.0
            if t < s:
                add_times(vector, -triangle[t, s], block[t])
        length = np.sqrt(dot(vector, vector))
        exhausted = length <= _NEGLIGIBLE * sizes[s] or (short and counts[1] == len(vector))
        triangle[s, s], inverse = (0.0, 0.0) if exhausted else (length, 1 / length)
        for i in range(len(vector)):
            block[s, i] = vector[i] * inverse
        if short and not exhausted and counts[1] < len(basis):
            for i in range(len(vector)):
                basis[counts[1], i] = block[s, i]
            counts[1] += 1


@kernel
def _triangularise(small: Floats) -> None:
    """Rotate rows until the first block column is upper triangular."""
    c = len(small) // 2
    for pivot in range(c):
        for row in range(pivot + 1, c + pivot + 1):
            if small[row, pivot] != 0:
                length = np.sqrt(small[pivot, pivot] ** 2 + small[row, pivot] ** 2)
                cosine, sine = small[pivot, pivot] / length, small[row, pivot] / length
                upper, lower = small[pivot, pivot:], small[row, pivot:]
                for t in range(len(upper)):
                    above, below = upper[t], lower[t]
                    upper[t] = cosine * above + sine * below
                    lower[t] = cosine * below - sine * above


@kernel
def _advance(state: _State, first: bool) -> None:
    """With D = direction / rho: solution += D phi, and the next direction is V - D theta."""
    direction, small, c = state.direction, state.small, len(state.direction)
    phi, theta = np.empty((c, c)), np.empty((c, c))
    scaled = np.empty_like(direction)
    for s in range(c):
        vector = direction[s]
        for t in range(s):
            add_times(vector, -small[t, s], scaled[t])
        inverse = 0.0 if first or small[s, s] == 0 else 1 / small[s, s]
        for i in range(len(vector)):
            scaled[s, i] = vector[i] * inverse
            vector[i] = state.right[s, i]
        for t in range(c):
            theta[t, s], phi[t, s] = small[s, c + t], small[s, 2 * c + t]
    add_product(1.0, phi, scaled, False, state.solution)
    add_product(-1.0, theta, scaled, False, direction)


@kernel
def _carry_over(small: Floats) -> tuple[float, float]:
    """Move the unfinished rows up; return the norms of the residual and of N^T times it."""
    c = len(small) // 2
    residual = gradient = 0.0
    for s in range(c):
        for t in range(c):
            small[s, t], small[s, c + t] = small[c + s, c + t], 0.0
            small[s, 2 * c + t] = small[c + s, 2 * c + t]
            total = 0.0
            for row in range(c, 2 * c):
                total += small[row, c + s] * small[row, 2 * c + t]
            residual += small[s, 2 * c + t] ** 2
            gradient += total**2
    return np.sqrt(residual), np.sqrt(gradient)
