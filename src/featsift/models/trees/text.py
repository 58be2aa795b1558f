"""A text column is cut like numbers, once its levels are ranked by their mean target in the node.

For two classes and for regression, the best of those cuts is the best of all sets of levels. With
more classes, the levels are ranked by their share of one class.
"""

from typing import Any

import numpy as np
from llvmlite import ir

from featsift.models.trees.histograms import BIN
from featsift.models.trees.sorting import TARGET_MASK
from featsift.models.trees.state import GAP, Batch, Node, signed
from featsift.runtime.arrays import Array
from featsift.runtime.bits import popcount
from featsift.runtime.kernel import inner, kernel
from featsift.runtime.lanes import (
    WIDTH,
    Lanes,
    LanesType,
    bits,
    floats,
    lane_of,
    load,
    operation,
    store,
    unzip,
    where,
)

FREE_LEVELS = 8  # These gain about as much by chance as the best threshold on numbers does.
_PLACE = 4 * WIDTH
_ROUNDER = 1.5 * 2**23  # A float32 of this size holds no fraction.


@inner
@kernel(borrow=True, inline=True)
def handicap(n_levels: int, n_rows: int) -> float:
    """The share of a node's impurity that so many levels remove by chance, beyond the first few.

    Parting pure noise by the sign of each level's mean explains 2 / pi of a row's variance per
    level, or 0.85 with bootstrap copies. Left in, that wins every node for a column of zip codes.
    """
    return 0.85 * max(0, n_levels - FREE_LEVELS) / n_rows


@inner
@kernel(borrow=True)
def rank_by_rows(
    codes: Array, n_rows: int, group: int, lane: int, node: Node, batch: Batch
) -> None:
    """Rank a lane's levels by their share of `group`, or by their mean if that is negative."""
    levels, sums, column = batch.levels[lane], batch.level_sums, batch.offsets[lane]
    n_levels = signed(0)
    for i in range(n_rows):
        level = codes[node.offsets[i] + column]
        at = np.uint64(2 * signed(level))
        weight, value = node.pairs[2 * i], node.pairs[2 * i + 1]
        if group >= 0:
            weight += value
            value = weight * np.float32(TARGET_MASK * (node.groups[i] == group))
        levels[np.uint64(n_levels)] = level
        n_levels += sums[at] == 0
        sums[at] += weight
        sums[at + np.uint64(1)] += value
    batch.n_levels[lane] = n_levels
    _rank(levels, n_levels, sums, batch.ranks[lane])
    for i in range(n_levels):
        sums[2 * (levels[i] & GAP)] = 0
        sums[2 * (levels[i] & GAP) + 1] = 0


@inner
@kernel(borrow=True)
def rank_bins(n_codes: int, lane: int, batch: Batch) -> None:
    """Put a lane's bins in the order of their means, which saves a second pass over the rows."""
    levels, sums, ranks = batch.levels[lane], batch.level_sums, batch.ranks[lane]
    bins, n_levels = batch.histogram[2 * lane :], signed(0)
    for code in range(n_codes + 1):
        level = code if code < n_codes else GAP
        levels[np.uint64(n_levels)] = level
        n_levels += lane_of(load(bins, level * BIN, 2), 0) > 0
        _move_pair(bins, level * BIN, sums, 2 * level)
    batch.n_levels[lane] = n_levels
    _rank(levels, n_levels, sums, ranks)
    for i in range(n_levels):
        level = levels[i] & GAP
        _move_pair(sums, 2 * level, bins, ranks[np.uint64(level)] * BIN)


@inner
@kernel(borrow=True)
def rank_few_bins(n_codes: int, batch: Batch) -> None:
    """`rank_bins` for all lanes at once, by exchanges of neighbours. Lanes of numbers stay put.

    Each place in `batch.sums` holds four vectors: keys, levels, weights and excesses.
    """
    sums, is_text = batch.sums, load(batch.n_levels, 0, WIDTH) > 0
    for place in range(n_codes + 1):
        level = place if place < n_codes else GAP
        weight, excess = unzip(load(batch.histogram, level * BIN, BIN))
        quarters = excess / weight * 4
        key = quarters + floats(_ROUNDER) - floats(_ROUNDER)
        key = where(weight > 0, where(key > quarters, key - 1, key), np.inf)
        held = where(is_text, key, 0), floats(level), weight, excess
        for at in range(place * _PLACE, 0, -_PLACE):  # The greater of each pair stays behind.
            before = at - _PLACE
            stays = load(sums, before, WIDTH) <= held[0]
            held = (
                _exchange(sums, at, held[0], stays),
                _exchange(sums, at + WIDTH, held[1], stays),
                _exchange(sums, at + 2 * WIDTH, held[2], stays),
                _exchange(sums, at + 3 * WIDTH, held[3], stays),
            )
        for part in range(4):
            store(sums, part * WIDTH, held[part])
    for place in range(n_codes + 1):
        at, level = place * _PLACE + 2 * WIDTH, place if place < n_codes else GAP
        pairs = _zip(load(sums, at, WIDTH), load(sums, at + WIDTH, WIDTH))
        store(batch.histogram, level * BIN, pairs)


@inner
@kernel(borrow=True, inline=True)
def _exchange(sums: Array, at: int, held: Lanes, stays: Lanes) -> Lanes:
    other = load(sums, at - _PLACE, WIDTH)
    store(sums, at, where(stays, held, other))
    return where(stays, other, held)


@inner
@kernel(borrow=True, inline=True)
def list_few_levels(n_codes: int, lane: int, batch: Batch) -> None:
    """After `rank_few_bins`, what `rank_bins` leaves in `batch`, for the one lane that needs it."""
    n_levels = 0
    while n_levels < n_codes and batch.sums[n_levels * _PLACE + 2 * WIDTH + lane] > 0:
        level = signed(batch.sums[n_levels * _PLACE + WIDTH + lane])
        batch.levels[lane, n_levels], batch.ranks[lane, level] = level, n_levels
        n_levels += 1
    batch.n_levels[lane] = n_levels


@operation
def _zip(_typing: Any, evens: Any, odds: Any) -> Any:
    """The reverse of `unzip`."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        picks = [lane // 2 + lane % 2 * evens.width for lane in range(2 * evens.width)]
        return builder.shuffle_vector(*arguments, ir.VectorType(ir.IntType(32), len(picks))(picks))

    return LanesType(evens.element, 2 * evens.width)(evens, odds), generate


@inner
@kernel(borrow=True, inline=True)
def _move_pair(source: Array, start: int, destination: Array, end: int) -> None:
    pair = load(source, start, 2)
    store(destination, end, pair)
    store(source, start, pair - pair)


@inner
@kernel(borrow=True, inline=True)
def _rank(levels: Array, n_levels: int, sums: Array, ranks: Array) -> None:
    """A level's rank is the number of lower keys. Counting them has no branch to mispredict."""
    for i in range(n_levels):
        pair = load(sums, 2 * levels[i], 2)
        mean = lane_of(pair, 1) / lane_of(pair, 0)  # Within +/- 2**20, so it fits in 24 bits.
        levels[i] |= signed(4 * (mean + 2.0**21)) << 8
    store(levels, n_levels, load(levels, 0, WIDTH) | 0xFFFFFFFF)
    for i in range(n_levels):
        rank = 0
        for first in range(0, n_levels, WIDTH):
            rank += popcount(bits(load(levels, first, WIDTH) < levels[i]))
        ranks[np.uint8(levels[i])] = rank
