"""The minimum at one penalty, over a few columns, by proximal Newton steps."""

from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import blas

from featsift.methods.lasso.descent import descend, norms_into
from featsift.runtime.arrays import Floats, Ints
from featsift.table.targets.loss import Loss, derivatives, row_losses
from featsift.table.variables import Variables

_MOST_STEPS, _MOST_HALVINGS, _STALE_STEPS = 100, 30, 12
_DENSE_CELLS, _GRAM_CELLS, _FEW_VARIABLES = 2**16, 2**24, 500
# Softmax's Hessian is up to twice its diagonal, where full steps would swing for ever.
_CAUTION = {"softmax": 1.3}


class Penalty(NamedTuple):
    """Column j begins at variable `starts[j]`, and costs pulls[j] |w| + ridges[j] |w|² / 2."""

    starts: Ints
    pulls: Floats
    ridges: Floats

    def norms(self, coef: Floats) -> Floats:
        norms = np.empty(len(self.pulls))
        norms_into(coef, *self, norms)
        return norms

    def cost(self, coef: Floats) -> float:
        return norms_into(coef, *self, np.empty(len(self.pulls)))

    def descend(
        self, grams: Floats, slopes: Floats, coef: Floats, enough: float, share: float = 0.0
    ) -> float:
        return descend(grams, slopes, coef, *self, enough / 2, share, np.empty((2, *coef.shape)))


def start_fit(variables: Variables, loss: Loss, offsets: Floats | None) -> Fit:
    if loss.link != "identity":
        return Fit(variables, loss, offsets)
    is_narrow = len(variables.offsets) <= min(_FEW_VARIABLES, len(loss.weights))
    return (_NarrowSquares if is_narrow else _Squares)(variables, loss, offsets)


class Fit:
    """Coefficients of all the `variables`, a row per output, and the loss's gradients there."""

    n_entrants = 40  # How many new columns are worth trying in one solve.

    def __init__(self, variables: Variables, loss: Loss, offsets: Floats | None) -> None:
        self.variables, self.loss = variables, loss
        start = loss.start()
        self.intercepts = start if offsets is None else np.zeros_like(start)
        self.base = np.zeros((len(start), 1)) if offsets is None else offsets.T.copy()
        self.coef = np.zeros((len(start), len(variables.offsets)))
        self._move_to(self.base + self.intercepts[:, None] + np.zeros(len(loss.weights)))

    def slopes(self) -> Floats:
        """The loss's derivative by each coefficient."""
        slopes = self.gradients @ self.variables.matrix.T
        if not isinstance(self.variables.matrix, np.ndarray):
            slopes -= np.outer(self.gradients.sum(axis=1), self.variables.offsets)
        return np.asarray(slopes)

    def solve(self, own: Ints, coef: Floats, penalty: Penalty, enough: float) -> Floats:
        """The best coefficients of the variables `own`, from a guess. All others are zero."""
        design = self._design(own)
        self._move_to(self.base + self.intercepts[:, None] + coef @ design)
        least, age = self.value + penalty.cost(coef), _STALE_STEPS
        step = before = coef
        for _ in range(_MOST_STEPS):
            if age >= _STALE_STEPS:
                (grams, means, masses), age = self._hessians(design), 0
            # The intercepts follow the coefficients, which is to centre the variables.
            sums, new = self.gradients.sum(axis=1), coef.copy()
            slopes = np.ascontiguousarray(self.gradients @ design.T - sums[:, None] * means)
            if age and len(coef) == 1:
                _learn_curvature(grams[0], step[0], slopes[0] - before[0])
            before = slopes.copy()
            off = penalty.descend(grams, slopes, new, enough, 0.03)
            if age and off <= enough and sums @ sums <= enough**2:
                break
            step, raw = new - coef, self.raw
            shifts = -sums / masses - (step * means).sum(axis=1)
            move, age = step @ design + shifts[:, None], age + 1
            for _ in range(_MOST_HALVINGS):
                self._move_to(raw + move)
                if (now := self.value + penalty.cost(coef + step)) <= least + 1e-12 * abs(least):
                    break
                step, shifts, move, age = step / 2, shifts / 2, move / 2, _STALE_STEPS
            coef, self.intercepts, least = coef + step, self.intercepts + shifts, now
        return coef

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
        """Per output, or one that bounds them all: `_centred_gram`, and the curvatures' sum."""
        curvatures = self.curvatures
        if len(curvatures) * design.shape[0] ** 2 > _GRAM_CELLS:
            curvatures = curvatures.max(axis=0, keepdims=True)
        curvatures = curvatures * _CAUTION.get(self.loss.link, 1.0)
        curvatures += 1e-10 * curvatures.max() + 1e-100
        grams, means = zip(*(_centred_gram(design, each) for each in curvatures), strict=True)
        return np.array(grams), np.array(means), curvatures.sum(axis=1)


class _Squares(Fit):
    """A quadratic loss needs one step, and its gradients follow from the first ones."""

    def __init__(self, variables: Variables, loss: Loss, offsets: Floats | None) -> None:
        super().__init__(variables, loss, offsets)
        shares = loss.weights / loss.weights.sum()
        self.first = self.gradients = self.gradients - np.outer(self.gradients.sum(axis=1), shares)

    def solve(self, own: Ints, coef: Floats, penalty: Penalty, enough: float) -> Floats:
        design = self._design(own)
        gram, means = _centred_gram(design, self.loss.weights)
        slopes = np.ascontiguousarray(self.first @ design.T + coef @ gram)
        penalty.descend(gram[None], slopes, coef, enough)
        self.gradients = self.first + (coef @ design - (coef @ means)[:, None]) * self.loss.weights
        return coef


class _NarrowSquares(_Squares):
    """With the products of all the variables, the rows are not needed again."""

    n_entrants = _FEW_VARIABLES

    def __init__(self, variables: Variables, loss: Loss, offsets: Floats | None) -> None:
        super().__init__(variables, loss, offsets)
        self.gram = _centred_gram(variables.matrix, loss.weights)[0]
        self.first_slopes = self.last_slopes = np.ascontiguousarray(super().slopes())

    def slopes(self) -> Floats:
        return self.last_slopes

    def solve(self, own: Ints, coef: Floats, penalty: Penalty, enough: float) -> Floats:
        products = self.gram[own]
        slopes = (self.first_slopes + coef @ products).take(own, axis=1)
        penalty.descend(products.take(own, axis=1)[None], slopes, coef, enough)
        self.last_slopes = self.first_slopes + coef @ products
        return coef


def _centred_gram(design: Any, weights: Floats) -> tuple[Floats, Floats]:
    """The weighted products of the variables about their weighted means, and those means."""
    mass = weights.sum()
    means = design @ weights / mass
    if isinstance(design, np.ndarray):
        rooted = design if (weights == 1).all() else design * np.sqrt(weights)
        gram = rooted @ rooted.T
    else:
        gram = (design.multiply(weights).tocsr() @ design.T).toarray(order="C")
    _add_square(gram, -mass * (1 - 1e-12), means)  # Rounding must leave it definite.
    return gram, means


def _learn_curvature(gram: Floats, step: Floats, change: Floats) -> None:
    """The BFGS update. Cox's loss ties rows together, which its curvatures per row leave out."""
    expected = gram @ step
    seen, foreseen = float(change @ step), float(expected @ step)
    if seen > 1e-4 * foreseen > 0:
        _add_square(gram, 1 / seen, change)
        _add_square(gram, -1 / foreseen, expected)


def _add_square(gram: Floats, factor: float, vector: Floats) -> None:
    if len(vector):
        blas.dger(factor, vector, vector, a=gram.T, overwrite_a=True)
