"""Ridge regression on any loss, for the first few features, the first few more, and so on.

Near its start a loss is a weighted sum of squares. One Cholesky factor of that holds the fit of
every prefix of the features, with its exact leave-one-out scores, which choose the penalty. Any
other loss then takes its scale from those scores, and descends to its own minimum.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import lapack

from featsift.models.descent import calibrate, descend
from featsift.runtime.arrays import Floats, Ints
from featsift.runtime.blas import whiten
from featsift.runtime.kernel import kernel
from featsift.runtime.seeds import generator
from featsift.runtime.stopping import check_wanted
from featsift.table.rows import Rows
from featsift.table.targets.amounts import SquaredLoss
from featsift.table.targets.loss import constant_raw, derivatives

_JUDGED_ROWS, _BAND_ROWS = 3_000, 8_192
_STRONGEST, _STEP, _USUAL, _N_PENALTIES = 150, 5.0, 3, 11  # The first counts rows.
_FREE = 1e-9  # The intercept's penalty, as a share of the rows' weight.
_SCALE_DOUBT = 0.3
_ROUNDS, ROUGH_ROUNDS = 30, 6  # Of the descent; the second suffices to compare fits.


class RidgeFit(NamedTuple):
    """`coef` has a row per output: the intercept, then the features' coefficients.

    `left_out` has the raw scores of the `judged` rows, each from a fit without that row.
    """

    coef: Floats
    left_out: Floats

    def scores(self, features: Floats) -> Floats:
        """What it adds to the starting raw scores. `features` may have more rows than it needs."""
        return np.asarray(self.coef[:, 1:] @ features[: self.coef.shape[1] - 1] + self.coef[:, :1])


class Ridge:
    """What all fits to some training rows share."""

    def __init__(self, rows: Rows, squares: SquaredLoss | None = None) -> None:
        """`squares` takes the place of the rows' own loss and offsets."""
        self.loss = rows.loss() if squares is None else squares
        self.base = constant_raw(self.loss, rows.offsets if squares is None else None)
        gradients, curvatures = derivatives(self.loss, self.base)
        self.pulls, self.weights = -gradients, curvatures.mean(axis=0)
        self.judged, self._judged_loss = np.arange(len(self.weights)), self.loss
        if len(self.judged) > _JUDGED_ROWS:
            drawn = generator(0).permutation(self.judged)[:_JUDGED_ROWS]
            self.judged = np.sort(drawn)
            self._judged_loss = rows.take(self.judged).loss()

    def fit(self, features: Floats, rounds: int = _ROUNDS) -> RidgeFit:
        """`features` has one per row, of about the same variance. They may outnumber the rows."""
        if len(features) <= features.shape[1]:
            return self.path(features, np.array([len(features)]), rounds)[0]
        products = features.T @ features
        products[np.diag_indices_from(products)] += 1e-9 * products.trace() / len(products) + 1e-12
        # The factor's rows are features with those products.
        factor: Any = np.linalg.cholesky(products).T
        (fit,) = self.path(factor, np.array([len(factor)]), rounds=0)
        slopes = features @ lapack.dtrtrs(factor, fit.coef[:, 1:].T)[0]
        return fit._replace(coef=np.column_stack([fit.coef[:, 0], slopes.T]))

    def path(self, features: Floats, sizes: Ints, rounds: int = _ROUNDS) -> list[RidgeFit]:
        """A fit for each of the ascending `sizes`."""
        design = np.vstack([np.ones(features.shape[1]), features[: sizes[-1]]])
        gram, pulled = self._gram(design), np.asfortranarray(design @ self.pulls.T)
        judged = (design, self.pulls, self.weights)
        if len(self.judged) < len(self.weights):
            judged = tuple(part.take(self.judged, axis=-1) for part in judged)  # type: ignore[assignment]

        errors, choices = np.full(len(sizes), np.inf), np.zeros(len(sizes), np.int64)
        left_out = np.zeros((len(sizes), *judged[1].shape))
        shape = np.append(0, np.ones(sizes[-1]))
        per_row = (gram.trace() - gram[0, 0] or gram[0, 0]) / len(self.weights)
        strongest = per_row * min(2 * len(self.weights), _STRONGEST)
        tried: list[tuple[Floats, Floats, Floats]] = []
        # From a usual penalty down while the error falls, and then up for the sizes that stayed.
        for rungs in (range(_USUAL, _N_PENALTIES), range(_USUAL - 1, -1, -1)):
            live = sizes[: np.flatnonzero(choices == 0).max(initial=-1) + 1]
            for rung in rungs:
                if not len(live):
                    break
                check_wanted()
                end = live[-1] + 1
                penalties = strongest / _STEP**rung * shape[:end] + _FREE * gram[0, 0]
                root, whitened = gram[:end, :end].copy(), judged[0][:end].copy()
                root.ravel()[:: end + 1] += penalties
                whiten(root, whitened)
                loadings = pulled[:end].T @ root.T
                tried.append((penalties, root, loadings))
                best = errors, choices, left_out, len(tried) - 1, np.zeros((3, *judged[1].shape))
                live = live[: _leave_one_out(whitened, loadings, judged[1], judged[2], live, *best)]
        return [
            self._finish(design[: size + 1], *tried[choice], scores, rounds)
            for size, choice, scores in zip(sizes, choices, left_out, strict=True)
        ]

    def _gram(self, design: Floats) -> Floats:
        """The lower triangle of the weighted products. Bands of rows spare a copy of the design."""
        gram = np.zeros((len(design), len(design)))
        for start in range(0, design.shape[1], _BAND_ROWS):
            band = slice(start, start + _BAND_ROWS)
            rooted = design[:, band] * np.sqrt(self.weights[band])
            gram += rooted @ rooted.T
        return np.tril(gram)

    def _finish(
        self,
        design: Floats,
        penalties: Floats,
        root: Floats,
        loadings: Floats,
        left_out: Floats,
        rounds: int,
    ) -> RidgeFit:
        size, base = len(design), self.base[:, self.judged]
        root = root[:size, :size]
        coef = loadings[:, :size] @ root
        if self.loss.link == "identity":
            return RidgeFit(coef, base + left_out)
        slope, shifts = calibrate(self._judged_loss, base, left_out, _SCALE_DOUBT)
        coef *= slope
        coef[:, 0] += shifts
        if rounds:  # Scores that are `slope` times as large have as much less curvature.
            raw, softer = self.base + coef @ design, penalties[:size] / slope
            descend(self.loss, raw, design, root.T @ root, softer, coef, rounds)
        return RidgeFit(coef, base + slope * left_out + shifts[:, None])


@kernel(reorder=True, borrow=True)
def _leave_one_out(
    whitened: Floats,
    loadings: Floats,
    pulls: Floats,
    weights: Floats,
    sizes: Ints,
    errors: Floats,
    choices: Ints,
    left_out: Floats,
    choice: int,
    zeros: Floats,
) -> int:
    """Keep the scores of each size whose error falls, and count the sizes up to the last such."""
    n_outputs, n_rows = pulls.shape
    fitted, scores, reach, done, n_live = zeros[0], zeros[1], zeros[2, 0], 0, 0
    for step in range(len(sizes)):
        for j in range(done, sizes[step] + 1):
            for i in range(n_rows):
                reach[i] += whitened[j, i] * whitened[j, i]
            for out in range(n_outputs):
                for i in range(n_rows):
                    fitted[out, i] += loadings[out, j] * whitened[j, i]
        done, error = sizes[step] + 1, 0.0
        for out in range(n_outputs):
            for i in range(n_rows):
                free = max(1 - weights[i] * reach[i], 1e-9)
                score = scores[out, i] = (fitted[out, i] - reach[i] * pulls[out, i]) / free
                error += score * (weights[i] * score - 2 * pulls[out, i])
        if error < errors[step] - 2e-4 * abs(error):
            errors[step], choices[step], n_live = error, choice, step + 1
            for out in range(n_outputs):
                for i in range(n_rows):
                    left_out[step, out, i] = scores[out, i]
    return n_live
