"""The minimum at one penalty, over a few columns, by proximal Newton steps."""

from typing import Any

import numpy as np

from featsift.methods.lasso.descent import descend
from featsift.runtime.arrays import Floats, Ints
from featsift.table.targets.loss import Loss, derivatives, row_losses
from featsift.table.variables import Variables

_MOST_STEPS, _MOST_HALVINGS, _STALE_STEPS = 100, 30, 6
_DENSE_CELLS, _GRAM_CELLS = 2**16, 2**24
# Softmax's Hessian is up to twice its diagonal, where full steps would swing for ever.
_CAUTION = {"softmax": 1.3}


class Fit:
    """Coefficients of all the `variables`, a row per output, and the loss's gradients there."""

    def __init__(self, variables: Variables, loss: Loss, offsets: Floats | None) -> None:
        self.variables, self.loss, self.total = variables, loss, loss.weights.sum()
        start = loss.start()
        self.intercepts = start if offsets is None else np.zeros_like(start)
        self.base = np.zeros((len(start), 1)) if offsets is None else offsets.T.copy()
        self.coef = np.zeros((len(start), len(variables.offsets)))
        self.is_quadratic = loss.link == "identity"
        self._move_to(self.base + self.intercepts[:, None] + np.zeros(len(loss.weights)))

    def forces(self) -> Floats:
        """Per column, the norm of the mean loss's gradient."""
        slopes = self.variables.matrix @ self.gradients.T
        if not isinstance(self.variables.matrix, np.ndarray):
            slopes -= np.outer(self.variables.offsets, self.gradients.sum(axis=1))
        squares = self.variables.per_column(np.einsum("vo,vo->v", slopes, slopes))
        return np.asarray(np.sqrt(squares) / self.total)

    def solve(self, columns: Ints, pulls: Floats, ridges: Floats, enough: float) -> Floats:
        """Minimise over `columns`, and return their norms. All others must be zero."""
        own = self.variables.of_columns(columns)
        starts = np.append(0, np.cumsum(self.variables.widths[columns]))
        design, coef = self._design(own), self.coef.take(own, axis=1)
        pulls, ridges, enough = pulls * self.total, ridges * self.total, enough * self.total
        scratch = np.empty((2, *coef.shape))

        def norms(coef: Floats) -> Floats:
            return np.asarray(np.sqrt(np.add.reduceat(np.square(coef).sum(axis=0), starts[:-1])))

        def cost(coef: Floats) -> float:
            sizes = norms(coef)
            return float(self.value + sizes @ (pulls + ridges * sizes / 2))

        self._move_to(self.base + self.intercepts[:, None] + coef @ design)
        least, age = cost(coef), _STALE_STEPS
        for _ in range(_MOST_STEPS):
            if age >= _STALE_STEPS:
                (grams, means, masses), age = self._hessians(design), 0
            # The intercepts follow the coefficients, which is to centre the variables.
            sums, new = self.gradients.sum(axis=1), coef.copy()
            slopes = np.ascontiguousarray(self.gradients @ design.T - sums[:, None] * means)
            share = 0.0 if self.is_quadratic else 0.03
            off = descend(grams, slopes, new, starts, pulls, ridges, enough / 2, share, scratch)
            if max(off, np.abs(sums).max()) <= enough and age:
                break
            step, raw = new - coef, self.raw
            shifts = -sums / masses - (step * means).sum(axis=1)
            move, age = step @ design + shifts[:, None], age + 1
            for _ in range(_MOST_HALVINGS):
                self._move_to(raw + move)
                if (now := cost(coef + step)) <= least + 1e-12 * abs(least):
                    break
                step, shifts, move, age = step / 2, shifts / 2, move / 2, _STALE_STEPS
            coef, self.intercepts, least = coef + step, self.intercepts + shifts, now
            if self.is_quadratic:
                break
        self.coef[:, own] = coef
        return norms(coef)

    def _move_to(self, raw: Floats) -> None:
        self.raw = np.ascontiguousarray(raw)
        self.value = row_losses(self.loss, self.raw).sum()
        self.gradients, self.curvatures = derivatives(self.loss, self.raw)

    def _design(self, own: Ints) -> Any:
        """A sparse table's variables are not centred, so its intercepts hold their means."""
        design = self.variables.matrix[own]
        if isinstance(design, np.ndarray):
            return design
        is_cheap = design.shape[0] * design.shape[1] < max(_DENSE_CELLS, 20 * design.nnz)
        return design.toarray() if is_cheap else design

    def _hessians(self, design: Any) -> tuple[Floats, Floats, Floats]:
        """Per output, or one that bounds them all: that of the centred variables, their means
        under the curvatures, and the sum of those.
        """
        size, curvatures = design.shape[0], self.curvatures
        if self.is_quadratic or len(curvatures) * size**2 > _GRAM_CELLS:
            curvatures = curvatures.max(axis=0, keepdims=True)
        curvatures = curvatures * _CAUTION.get(self.loss.link, 1.0)
        curvatures += 1e-10 * curvatures.mean() + 1e-100
        masses = curvatures.sum(axis=1)
        means = np.asarray(curvatures @ design.T) / masses[:, None]
        grams = np.empty((len(curvatures), size, size))
        for gram, roots, mean, mass in zip(grams, np.sqrt(curvatures), means, masses, strict=True):
            if isinstance(design, np.ndarray):
                rooted = design * roots
                np.matmul(rooted, rooted.T, out=gram)
            else:
                rooted = design.multiply(roots).tocsr()
                (rooted @ rooted.T).toarray(out=gram)
            gram -= mean[:, None] * (mass * (1 - 1e-12) * mean)  # Rounding must leave it definite.
        return grams, means, masses
