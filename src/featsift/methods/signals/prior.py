"""What is believed before the target is seen."""

import numpy as np

from featsift.methods.signals.geometry import Geometry, row_squares
from featsift.methods.signals.sampler import Model
from featsift.methods.signals.terms import Shape, Terms
from featsift.runtime.arrays import Floats, Mask

ONE_MORE = 0.95  # The odds of k + 1 columns against k. The data soon outweigh them.
_PRODUCT_SHARE = 0.2
_ODDS = np.array([1.0, 0.05, 0.1, 2.0, 0.3])  # By Shape. A column's levels share theirs.
_VARIANCES = np.array([12.0, 36, 110, 400, 3000])  # The chi-square that a true term would have.
_VARIANCE_COUNTS = np.array([1.0, 1.0, 0.5, 0.3, 0.2])


def term_odds(terms: Terms, is_possible: Mask) -> tuple[Floats, Floats]:
    """The sampler's `odds` and `entry`, such that every column is as likely as any other."""
    columns, is_level = terms.columns[:, 0], terms.shapes == Shape.LEVEL
    odds = _ODDS[terms.shapes] * is_possible
    odds[is_level] /= np.bincount(columns[is_level])[columns[is_level]]
    any_term = np.expm1(np.bincount(columns, np.log1p(odds)))
    return odds, ONE_MORE / len(any_term) / np.where(any_term > 0, any_term, 1)[columns]


def product_entry(n_columns: int) -> float:
    """It is spread over all the pairs, so that one gains nothing from having been picked."""
    return ONE_MORE * _PRODUCT_SHARE / (n_columns * (n_columns + 1) / 2)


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
