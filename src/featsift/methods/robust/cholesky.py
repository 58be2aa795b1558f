"""The direct solver: Cholesky on the short side of a dense system."""

import numpy as np
from scipy.linalg.lapack import dpocon

from featsift.methods.robust.lsqr import MOST_STEPS
from featsift.methods.robust.preconditioning import Preconditioner
from featsift.methods.robust.products import System, apply
from featsift.runtime.arrays import Floats

_EPSILON = 1e-16
_EXACT_ENOUGH = 1e-9  # A relative error.


def cholesky(system: System, sides: Floats, tolerance: float) -> Floats:
    """What `lsqr` approaches, from the equations T T' z = b or T T' x = T b."""
    factored = Preconditioner.of(system)
    short = sides if system.wide else apply(system, sides, True)
    if not system.wide:
        # Forming T T' squares the condition, and similar columns can then leave no digit right.
        error = _EPSILON / max(dpocon(factored.factor.T, 1.0, "L")[0], _EPSILON)
        if error > _EXACT_ENOUGH and error * np.linalg.norm(short) > tolerance:
            return factored.lsqr(system, sides, tolerance, MOST_STEPS)[0]
    solved = factored.divide(factored.divide(short, False), True)
    return apply(system, solved, False) if system.wide else solved
