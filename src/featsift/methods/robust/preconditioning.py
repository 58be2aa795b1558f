"""LSQR for a series of systems, each much like the last.

With many classes and a small gamma, LSQR alone needs its whole Krylov space in every round. The
weights change slowly, so a matrix that made one round's T orthogonal leaves the next rounds' nearly
so, and they take a few steps. That matrix comes from products too, and is made only when LSQR has
already spent as much as it costs, and where it takes about as much room as the table or less.
"""

from typing import NamedTuple

import numpy as np

from featsift.methods.robust.gram import dense_gram, probed_gram
from featsift.methods.robust.lsqr import MOST_STEPS, basis_size, lsqr
from featsift.methods.robust.products import System, apply
from featsift.runtime.arrays import Floats
from featsift.runtime.blas import divide_by_triangle, factor_positive

_MOST_RESTARTS, _DRIFT = 3, 100
_LEAST_SIDE = 128  # Smaller systems are solved sooner than a preconditioner is made.
_USUAL_STEPS = 6  # What a good preconditioner leaves.
_LEAST_SHIFT = 1e-14


class Preconditioner(NamedTuple):
    """The upper triangle of `factor` is the Cholesky factor of `system`'s T T'."""

    system: System
    factor: Floats

    @classmethod
    def of(cls, system: System) -> Preconditioner:
        """Duplicates can make T T' singular to rounding. Later steps correct the shift."""
        gram = dense_gram(system) if len(system.matrix.dense) else probed_gram(system)
        shift = _LEAST_SHIFT
        while not factor_positive(factor := gram.copy()):
            gram.flat[:: len(gram) + 1] *= 1 + shift
            shift *= 100
            if shift > 1e6:
                raise FloatingPointError("The weighted system is not finite.")
        return cls(system, factor)

    def divide(self, vectors: Floats, transpose: bool) -> Floats:
        vectors = vectors.copy()
        divide_by_triangle(vectors, self.factor, transpose)
        return vectors

    def suits(self, other: System) -> bool:
        """Whether the short side is the same: the rows, or the very same columns."""
        return self.system.wide == other.wide and (other.wide or self.system.matrix is other.matrix)

    def lsqr(
        self, system: System, sides: Floats, tolerance: float, most_steps: int
    ) -> tuple[Floats, int]:
        outer = self.system.outer
        mixed, rescale = system._replace(outer=outer, factor=self.factor), outer / system.outer
        error = _short_side(system, sides)
        size, mixed_error = np.linalg.norm(error), self.divide(error * rescale, False)
        tolerance *= float(np.linalg.norm(mixed_error) / size) if size else 1.0
        if system.wide:
            return lsqr(mixed, mixed_error, tolerance, most_steps)
        solution, n_steps = lsqr(mixed, sides, tolerance, most_steps)
        return self.divide(solution, True) * rescale, n_steps


class LsqrSeries:
    def __init__(self) -> None:
        self.preconditioner: Preconditioner | None = None
        self.extra_steps = 0  # Since the preconditioner was made.

    def __call__(self, system: System, sides: Floats, tolerance: float) -> Floats:
        """What `lsqr` gives, checked against the true residual, from which its own can drift."""
        solution, error = self._solve(system, sides, tolerance), np.inf
        for _ in range(_MOST_RESTARTS):
            residual = sides - apply(system, solution, system.wide)
            before, error = error, float(np.linalg.norm(_short_side(system, residual)))
            if error <= _DRIFT * tolerance or error > before / 2:
                break
            solution += self._solve(system, residual, _DRIFT * tolerance)
        return solution

    def _solve(self, system: System, sides: Floats, tolerance: float) -> Floats:
        n_short = len(system.outer)
        if n_short < _LEAST_SIDE or basis_size(system) < n_short:
            return lsqr(system, sides, tolerance, MOST_STEPS)[0]
        is_dense = len(system.matrix.dense) > 0
        # In steps. Wide blocks multiply faster, and so does a dense table with itself.
        price = int((0.6 if is_dense else 2) * n_short / (8 + 5 * len(sides)))
        allowed = _USUAL_STEPS + max(1, price - self.extra_steps)
        solution, n_steps = self._run(system, sides, tolerance, allowed)
        self.extra_steps += max(0, n_steps - _USUAL_STEPS)
        if n_steps < allowed:
            return solution
        self.preconditioner, self.extra_steps = Preconditioner.of(system), 0
        residual = sides - apply(system, solution, system.wide)
        return solution + self._run(system, residual, tolerance, MOST_STEPS)[0]

    def _run(
        self, system: System, sides: Floats, tolerance: float, most_steps: int
    ) -> tuple[Floats, int]:
        if self.preconditioner is None or not self.preconditioner.suits(system):
            return lsqr(system, sides, tolerance, most_steps)
        return self.preconditioner.lsqr(system, sides, tolerance, most_steps)


def _short_side(system: System, residual: Floats) -> Floats:
    """What a solution makes zero: the residual of T x = b, or that of the normal equations."""
    return residual if system.wide else apply(system, residual, True)
