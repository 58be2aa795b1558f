"""T T' for a weighted system."""

import numpy as np

from featsift.methods.robust.products import System, apply
from featsift.runtime.arrays import Floats
from featsift.runtime.blas import add_gram
from featsift.runtime.blocks import run_blocks
from featsift.runtime.kernel import kernel

_TILE = 512  # Terms of the Gram sum that are scaled at a time.
_PROBES = 128  # Unit vectors that are multiplied at a time.
_LEAST_BLOCK_WORK, _MOST_BLOCK_WORK = 2**26, 2**33


def dense_gram(system: System) -> Floats:
    """The upper triangle of T T'."""
    return _complete(_gram(system), system)


def probed_gram(system: System) -> Floats:
    """T T' from products alone, which keeps a sparse table sparse."""
    n_short = len(system.outer)
    gram = np.empty((n_short, n_short))
    for first in range(0, n_short, _PROBES):
        probes = np.eye(min(_PROBES, n_short - first), n_short, first)
        gram[first : first + _PROBES] = apply(system, apply(system, probes, False), True)
    return gram


def _gram(system: System) -> Floats:
    n_terms = len(system.inner)
    work = n_terms * len(system.outer) ** 2
    if work < 2 * _LEAST_BLOCK_WORK:
        return _partial_gram(system, 0, n_terms)
    # An even number of blocks, few enough that their results take no more room than the table.
    most = min(work // _LEAST_BLOCK_WORK, max(8, work // _MOST_BLOCK_WORK))
    n_blocks = 2 * max(1, min(most, n_terms // len(system.outer)) // 2)
    first, *others = run_blocks(
        lambda start, stop: _partial_gram(system, start, stop), n_terms, -(-n_terms // n_blocks)
    )
    for other in others:
        first += other
    return first


@kernel
def _partial_gram(system: System, start: int, stop: int) -> Floats:
    """The upper triangle of F diag(inner^2) F', summed over some columns of F."""
    dense, n_short = system.matrix.dense, len(system.outer)
    gram, room = np.zeros((n_short, n_short)), np.empty(n_short * min(_TILE, stop - start))
    for first in range(start, stop, _TILE):
        scales = system.inner[first : min(first + _TILE, stop)]
        shape = (len(scales), n_short) if system.wide else (n_short, len(scales))
        tile = room[: len(scales) * n_short].reshape(shape)
        for j in range(len(tile)):
            if system.wide:
                for i in range(n_short):
                    tile[j, i] = dense[first + j, i] * scales[j]
            else:
                values = dense[j, first:]
                for i in range(len(scales)):
                    tile[j, i] = values[i] * scales[i]
        add_gram(tile, not system.wide, gram)
    return gram


@kernel
def _complete(gram: Floats, system: System) -> Floats:
    outer = system.outer
    for i in range(len(gram)):
        row, scales = gram[i, i:], outer[i:]
        for j in range(len(row)):
            row[j] = row[j] * scales[j] * scales[0]
        row[0] += (outer[i] * system.diagonal[i]) ** 2
    return gram
