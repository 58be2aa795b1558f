"""The kernel model: ridge regression on a Gaussian kernel, for curves and interactions, plus a
linear one, so that trends go on past the data. A tall table is seen through some of its rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from featsift.models.scoring import Forms, Scorer, ScoringModel
from featsift.runtime.arrays import Floats, Ints
from featsift.runtime.blas import whiten
from featsift.runtime.seeds import generator

MOST_LANDMARKS = 160
_SHARPNESS, _LINEAR_SHARE = 0.5, 0.25
_BAND_ROWS = 4_096


@dataclass(frozen=True, eq=False)
class KernelScorer(Scorer):
    """`landmarks` are TRAINING ROWS, as variables. `coef` has a row per output: the intercept,
    then one for each landmark, and then one for each variable."""

    columns: Ints
    landmarks: Floats
    coef: Floats

    description = "ridge regression on a Gaussian and a linear kernel"

    def scores(self, rows: Forms) -> Floats:
        features, count = rows.features(self.columns), self.landmarks.shape[1]
        scores = self.coef[:, 1 + count :] @ features + self.coef[:, :1]
        for start in range(0, features.shape[1], _BAND_ROWS):
            band = slice(start, start + _BAND_ROWS)
            scores[:, band] += self.coef[:, 1 : 1 + count] @ gaussian(
                self.landmarks, features[:, band]
            )
        return np.asarray(scores)


class KernelModel(ScoringModel):
    description = KernelScorer.description

    def scorers(self, training: Forms, subsets: Sequence[Ints]) -> Sequence[Scorer]:
        return [kernel_fit(training, columns)[0] for columns in subsets]


def kernel_fit(training: Forms, columns: Ints) -> tuple[KernelScorer, Floats]:
    """The fit, and its leave-one-out scores."""
    features = training.features(columns)
    n_variables, n_rows = features.shape
    training.table.require_dense(32 * min(n_rows, MOST_LANDMARKS) / training.table.n_columns)
    drawn = generator(training.seed).permutation(n_rows)[:MOST_LANDMARKS]
    near = gaussian(features[:, drawn], features)
    # Pivoting drops the landmarks that add nothing, such as copies.
    _, pivots, rank, _ = lapack.dpstrf(near[:, drawn], tol=1e-4, lower=True)
    kept = pivots[:rank] - 1
    root, curved = np.tril(near[np.ix_(kept, drawn[kept])]), near[kept]
    whiten(root, curved)
    scale = np.sqrt(_LINEAR_SHARE / n_variables)
    coef, left_out = training.ridge.fit(np.vstack([curved, scale * features]), rounds=0)
    coef[:, 1 : 1 + rank] = coef[:, 1 : 1 + rank] @ root
    coef[:, 1 + rank :] *= scale
    return KernelScorer(columns, features[:, drawn[kept]], coef), left_out


def gaussian(first: Floats, second: Floats) -> Floats:
    """Between the rows of two tables, each with a variable per row."""
    sharpness = _SHARPNESS / len(first)
    exponents = (2 * sharpness * first).T @ second
    exponents -= sharpness * np.einsum("vi,vi->i", first, first)[:, None]
    exponents -= sharpness * np.einsum("vi,vi->i", second, second)
    return np.asarray(np.exp(np.maximum(exponents, -50, out=exponents), out=exponents))
