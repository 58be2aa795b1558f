"""LSQR for a series of systems, each much like the last.

With many classes and a small gamma, LSQR alone needs its whole Krylov space in every round. The
weights change slowly, so a matrix that made one round's T orthogonal leaves the next rounds' nearly
so, and they take a few steps. That matrix comes from products too, and is made only when LSQR has
already spent as much as it costs, and where it takes about as much room as the table or less.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from featsift.methods.robust.lsqr import MOST_STEPS, basis_size, lsqr
from featsift.methods.robust.products import System, apply
from featsift.runtime.arrays import Floats

_MOST_RESTARTS, _DRIFT = 3, 100
_LEAST_SIDE = 128  # Smaller systems are solved sooner than a preconditioner is made.
_USUAL_STEPS = 6  # What a good preconditioner leaves.
_PROBES = 128  # Unit vectors that are multiplied at a time.
_SHIFT = 1e-15  # Times the side: more than rounding takes from the least eigenvalue.


class _Preconditioner(NamedTuple):
    system: System
    mix: Floats

    def suits(self, other: System) -> bool:
        """Whether the short side is the same: the rows, or the very same columns."""
        return self.system.wide == other.wide and (other.wide or self.system.matrix is other.matrix)


class LsqrSeries:
    def __init__(self) -> None:
        self.preconditioner: _Preconditioner | None = None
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
        price = 2 * n_short // (8 + 5 * len(sides))  # In steps. Wide blocks multiply faster.
        allowed = _USUAL_STEPS + max(1, price - self.extra_steps)
        solution, n_steps = self._run(system, sides, tolerance, allowed)
        self.extra_steps += max(0, n_steps - _USUAL_STEPS)
        if n_steps < allowed:
            return solution
        self.preconditioner, self.extra_steps = _orthogonaliser(system), 0
        residual = sides - apply(system, solution, system.wide)
        return solution + self._run(system, residual, tolerance, MOST_STEPS)[0]

    def _run(
        self, system: System, sides: Floats, tolerance: float, most_steps: int
    ) -> tuple[Floats, int]:
        if self.preconditioner is None or not self.preconditioner.suits(system):
            return lsqr(system, sides, tolerance, most_steps)
        earlier, mix = self.preconditioner
        mixed, rescale = system._replace(outer=earlier.outer, mix=mix), earlier.outer / system.outer
        error = _short_side(system, sides)
        size, mixed_error = np.linalg.norm(error), (error * rescale) @ mix.T
        tolerance *= float(np.linalg.norm(mixed_error) / size) if size else 1.0
        if system.wide:
            return lsqr(mixed, mixed_error, tolerance, most_steps)
        solution, n_steps = lsqr(mixed, sides, tolerance, most_steps)
        return solution @ mix * rescale, n_steps


def _short_side(system: System, residual: Floats) -> Floats:
    """What a solution makes zero: the residual of T x = b, or that of the normal equations."""
    return residual if system.wide else apply(system, residual, True)


def _orthogonaliser(system: System) -> _Preconditioner | None:
    """The inverse of the Cholesky factor of T T', unless rounding leaves it none."""
    n_short = len(system.outer)
    gram = np.empty((n_short, n_short))
    for first in range(0, n_short, _PROBES):
        probes = np.eye(min(_PROBES, n_short - first), n_short, first)
        gram[first : first + _PROBES] = apply(system, apply(system, probes, False), True)
    gram.flat[:: n_short + 1] += _SHIFT * n_short
    factor, failed = dpotrf(gram.T, overwrite_a=True)
    return None if failed else _Preconditioner(system, dtrtri(factor, overwrite_c=True)[0].T)
