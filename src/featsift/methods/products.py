"""Pairs of variables that predict together, and single ones whose spread does."""

import numpy as np
from scipy import special, stats

from featsift.runtime.arrays import Array, Floats, Ints
from featsift.runtime.blocks import run_blocks

_MOST_PAIRS = 60
_FALSE_PAIRS = 0.1  # Expected in a table of noise.
_LEAST_VARIANCE = 0.05
_CLIPPED_SDS = 4
_BLOCK = 128
_MOST_MULTIPLIED, _MULTIPLIED_PER_ROW, _DIRECTIONS = 600, 1.5, 4


def telling_pairs(features: Array, pulls: Floats) -> Ints:
    """`telling_products` of the first features, for a row of `pulls` per output.

    Few rows can show few products, so few are tried.
    """
    n_rows = pulls.shape[1]
    scores = special.ndtri(stats.rankdata(pulls[:_DIRECTIONS], axis=1) / (n_rows + 1))
    directions = np.linalg.qr((scores - scores.mean(axis=1, keepdims=True)).T)[0]
    count = min(_MOST_MULTIPLIED, int(_MULTIPLIED_PER_ROW * n_rows))
    return telling_products(features[:count].astype(np.float32).clip(-3, 3), directions)


def telling_products(values: Array, directions: Floats) -> Ints:
    """Two columns: variables, each with its best partner or itself, whose product predicts.

    Each variable brings one pair at most, so that a few strong ones cannot crowd out the rest.
    The most telling come first.
    """
    n_variables, n_rows = values.shape
    values = rescale(values.copy())
    squares, contrasts = np.square(values), directions.T.astype(np.float32)

    def best_partners(start: int, stop: int) -> tuple[Ints, Floats]:
        own = values[start:stop]
        variances = squares[start:stop] @ squares.T / n_rows - np.square(own @ values.T / n_rows)
        evidence = sum(np.square((own * contrast) @ values.T) for contrast in contrasts)
        evidence /= variances + _LEAST_VARIANCE
        return evidence.argmax(axis=1), evidence.max(axis=1)

    blocks = run_blocks(best_partners, n_variables, _BLOCK)
    partners, evidence = (np.concatenate(parts) for parts in zip(*blocks, strict=True))
    least = special.chdtri(len(contrasts), _FALSE_PAIRS / (n_variables * (n_variables + 1) / 2))
    best = np.argsort(-evidence, kind="stable")[:_MOST_PAIRS]
    best = best[evidence[best] > least]
    pairs = np.sort(np.column_stack([best, partners[best]]))
    return np.asarray(pairs[np.sort(np.unique(pairs @ [n_variables, 1], return_index=True)[1])])


def multiply(values: Array, pairs: Ints) -> Array:
    """A row per pair: what the product holds beyond its two factors.

    Without that, a nearly constant factor would pass for a partner of any strong variable.
    """
    first, second = rescale(values[pairs[:, 0]]), rescale(values[pairs[:, 1]])
    products = first * second
    apart = rescale(second - first * (first * second).mean(axis=1, keepdims=True))
    for factor in (first, apart):
        products -= factor * (products * factor).mean(axis=1, keepdims=True)
    return rescale(products).clip(-_CLIPPED_SDS, _CLIPPED_SDS)


def rescale(values: Array) -> Array:
    """Give each row mean 0 and sd 1, in place. A row that is flat, but for rounding, becomes 0."""
    values -= values.mean(axis=1, keepdims=True)
    sds = np.sqrt(np.einsum("vi,vi->v", values, values) / values.shape[1])[:, None]
    values /= np.where(sds > 1e-4, sds, np.inf)
    return values
