"""What is believed before the target is seen."""

import math

import numpy as np

from featsift.methods.signals.geometry import Geometry, row_squares
from featsift.methods.signals.sampler import Model
from featsift.methods.signals.terms import FINE_CURVES, Shape, Terms
from featsift.runtime.arrays import Floats, Mask

ONE_MORE = 0.95  # The odds of k + 1 columns against k. The data soon outweigh them.
_PRODUCT_SHARE = 0.5  # All pairs together, against all columns.
_ODDS = np.array([1.0, 0.04, 0.08, 2.0, 0.3, 1.0, 0.03, 0.03, 0.03])  # By Shape.
_VARIANCES = np.array([7.0, 24, 80, 400, 3000])  # The chi-square that a true term would have.
_VARIANCE_COUNTS = np.array([1.0, 1.0, 0.5, 0.3, 0.2])


class Prior:
    """The sampler's `odds` and `entry`, such that every column is as likely as any other.

    It is spread over the whole table, so that a term gains nothing from having been picked.
    """

    def __init__(self, terms: Terms, is_possible: Mask) -> None:
        columns = terms.columns[:, 0]
        self.n_levels = np.bincount(columns, terms.shapes == Shape.LEVEL).clip(1)
        self.can_curve = np.bincount(columns, (terms.shapes == Shape.BOWL) & is_possible) > 0
        fine = np.log1p(_ODDS[list(FINE_CURVES)]).sum() * self.can_curve
        any_term = np.expm1(np.bincount(columns, np.log1p(self.odds(terms) * is_possible)) + fine)
        self.entries = ONE_MORE / len(any_term) / np.where(any_term > 0, any_term, 1)

    def odds(self, terms: Terms) -> Floats:
        """A column's levels share theirs."""
        sharing = np.where(terms.shapes == Shape.LEVEL, self.n_levels[terms.columns[:, 0]], 1)
        return np.asarray(_ODDS[terms.shapes] / sharing)

    def entry(self, terms: Terms) -> Floats:
        of_pair = ONE_MORE * _PRODUCT_SHARE / math.comb(len(self.entries) + 1, 2)
        return np.where(terms.shapes == Shape.PRODUCT, of_pair, self.entries[terms.columns[:, 0]])


def build_model(
    pool: Terms, odds: Floats, entry: Floats, residuals: Floats, geometry: Geometry
) -> Model:
    """`pool` has each column's terms side by side. A product is a family of its own."""
    is_first = (np.diff(pool.columns[:, 0], prepend=-1) != 0) | (pool.shapes == Shape.PRODUCT)
    scales, gram = geometry.scales(pool.matrix), geometry.gram(pool.matrix)
    gram *= scales.astype(gram.dtype)
    gram *= scales.astype(gram.dtype)[:, None]
    np.fill_diagonal(gram, 1)
    scores = geometry.inner(pool.matrix, residuals).T * scales
    return Model(
        gram.astype(np.float32, copy=False),
        np.ascontiguousarray(scores / np.sqrt(row_squares(residuals))[:, None]),
        float(geometry.freedom),
        np.cumsum(is_first) - 1,
        np.append(np.flatnonzero(is_first), len(pool)),
        odds,
        entry,
        _VARIANCES / np.sqrt(len(residuals)),
        _VARIANCE_COUNTS,
    )


def price(prior_odds: float, n_outputs: int) -> float:
    """The half chi-square at which a modest effect is as likely as not."""
    variance = _VARIANCES[1] / np.sqrt(n_outputs)
    return float((n_outputs * np.log1p(variance) / 2 - np.log(prior_odds)) * (1 + 1 / variance))
