"""Grow one small tree on gradients, always splitting the leaf that gains most.

A row's gradient and curvature are whole numbers in the two halves of one word, so one addition
updates a histogram, sums are exact in any order, and a leaf's sibling costs only a subtraction.
"""

from typing import NamedTuple

import numpy as np

from featsift.models.trees.bins import GAP, N_CODES
from featsift.models.trees.state import signed
from featsift.runtime.arrays import Array, Floats, Ints, Mask
from featsift.runtime.bits import trailing_zeros
from featsift.runtime.kernel import inner, kernel
from featsift.runtime.lanes import WIDTH, bits, floats, greatest, lane_of, load, unzip, where

BLOCK = N_CODES * WIDTH  # The words in the histogram of WIDTH columns: by code, then by column.
LOW_HALF = 2**32 - 1
_PAIRS = 2 * WIDTH
_FREE_LEVELS, _LUCK_PER_LEVEL = 4, 0.7  # Sorted levels gain this much noise each by chance alone.


class Columns(NamedTuple):
    """`codes` has a row per column, and `words` one per eight columns. The rest is per column,
    padded to whole blocks."""

    codes: Array
    words: Array
    n_codes: Ints
    n_levels: Ints  # 0 for numbers.
    is_number: Array  # 1 or 0, as float32.
    has_gap: Mask


class Limits(NamedTuple):
    """In the units of the words. `noise` is what a split gains by chance."""

    ridge: float
    least_curvature: float
    noise: float


class Leaves(NamedTuple):
    """Per leaf: its range in `rows`, its histogram and total, and its best split."""

    rows: Array
    spare_rows: Array
    starts: Ints
    stops: Ints
    histograms: Ints
    slots: Ints
    totals: Ints
    gains: Floats
    columns: Ints
    sides: Ints
    levels: Ints  # Room to sort a text column's levels,
    means: Floats  # by these.


class Tree(NamedTuple):
    """Split s moves the rows of leaf `leaves[s]` whose code in `columns[s]` has its bit set in
    `sides[s]` to the new leaf s + 1."""

    leaves: Ints
    columns: Ints
    sides: Ints


def as_columns(codes: Array, n_codes: Ints, is_text: Mask) -> Columns:
    n_columns, n_rows = codes.shape
    words = np.zeros((-(-n_columns // 8), n_rows, 8), np.uint8)
    for lane in range(min(8, n_columns)):
        words[: len(codes[lane::8]), :, lane] = codes[lane::8]
    facts = np.zeros((4, -(-n_columns // WIDTH) * WIDTH), np.int64)
    facts[:, :n_columns] = n_codes, n_codes * is_text, ~is_text, codes.max(axis=1) == GAP
    words = words.view("<u8")[..., 0]
    return Columns(codes, words, facts[0], facts[1], facts[2].astype(np.float32), facts[3] > 0)


def new_leaves(n_rows: int, n_columns: int, n_leaves: int) -> Leaves:
    rows, spare_rows = np.empty((2, n_rows + 1), np.uint32)
    starts, stops, slots, totals, columns, sides = np.empty((6, n_leaves), np.int64)
    histograms = np.empty((n_leaves, -(-n_columns // WIDTH) * BLOCK), np.int64)
    scratch = np.empty(N_CODES, np.int64), np.empty(N_CODES)
    gains = np.empty(n_leaves)
    return Leaves(
        rows, spare_rows, starts, stops, histograms, slots, totals, gains, columns, sides, *scratch
    )


@inner
@kernel(borrow=True)
def grow(
    table: Columns, pairs: Ints, limits: Limits, leaves: Leaves, tree: Tree, gains: Floats
) -> int:
    """Grow on the rows' `pairs`, add each split's gain to its column's, and count the splits."""
    total, root = 0, signed(0)
    for i in range(len(pairs)):
        leaves.rows[i] = i
        total += pairs[i]
    leaves.starts[0], leaves.stops[0], leaves.slots[0], leaves.totals[0] = 0, len(pairs), 0, total
    _fill(table, pairs, leaves.rows[: len(pairs)], leaves.histograms[0])
    _find_split(table, limits, leaves, root)
    for split in range(len(tree.leaves)):
        old, new = root, split + 1
        for leaf in range(1, new):
            old = leaf if leaves.gains[leaf] > leaves.gains[old] else old
        if leaves.gains[old] <= 0:
            return split
        column = leaves.columns[old]
        tree.leaves[split], tree.columns[split], tree.sides[split] = old, column, leaves.sides[old]
        gains[column] += leaves.gains[old]
        divide(table.codes, tree, split, leaves)
        n_old, n_new = (
            leaves.stops[old] - leaves.starts[old],
            leaves.stops[new] - leaves.starts[new],
        )
        small, large = (old, new) if n_old < n_new else (new, old)
        rows = leaves.rows[leaves.starts[small] : leaves.stops[small]]
        if new == len(tree.leaves):  # The last leaves need their totals alone.
            total = 0
            for i in range(len(rows)):
                total += pairs[rows[i]]
            leaves.totals[large], leaves.totals[small] = leaves.totals[old] - total, total
            break
        leaves.slots[large], leaves.slots[small] = leaves.slots[old], new
        own, other = leaves.histograms[new], leaves.histograms[leaves.slots[large]]
        _fill(table, pairs, rows, own)
        for cell in range(len(own)):
            other[cell] -= own[cell]
        total = 0
        for code in range(N_CODES):
            total += own[code * WIDTH]
        leaves.totals[large], leaves.totals[small] = leaves.totals[old] - total, total
        _find_split(table, limits, leaves, old)
        _find_split(table, limits, leaves, new)
    return len(tree.leaves)


@inner
@kernel(borrow=True)
def divide(codes: Array, tree: Tree, split: int, leaves: Leaves) -> None:
    """Hand a leaf's rows to its two parts, keeping their order."""
    old, column, sides = tree.leaves[split], codes[tree.columns[split]], tree.sides[split]
    rows, spare = leaves.rows[leaves.starts[old] : leaves.stops[old]], leaves.spare_rows
    n_moved = 0
    for i in range(len(rows)):  # Writing to both sides costs less than a branch on the side.
        row = rows[i]
        rows[np.uint64(i - n_moved)] = spare[np.uint64(n_moved)] = row
        n_moved += sides >> signed(column[row]) & 1
    moved = rows[len(rows) - n_moved :]
    for i in range(n_moved):
        moved[i] = spare[i]
    leaves.stops[split + 1] = leaves.stops[old]
    leaves.starts[split + 1] = leaves.stops[old] = leaves.stops[old] - n_moved


@inner
@kernel(borrow=True)
def _fill(table: Columns, pairs: Ints, rows: Array, histogram: Ints) -> None:
    for cell in range(len(histogram)):
        histogram[cell] = 0
    for eight in range(len(table.words)):
        words, cells = table.words[eight], histogram[(eight >> 1) * BLOCK + (eight & 1) * 8 :]
        if len(table.codes) - 8 * eight > 4:
            for i in range(len(rows)):
                word, pair = signed(words[rows[i]]), pairs[rows[i]]
                for lane in range(8):
                    cells[np.uint64((word >> 8 * lane & GAP) * WIDTH + lane)] += pair
        else:
            for i in range(len(rows)):
                word, pair = signed(words[rows[i]]), pairs[rows[i]]
                for lane in range(4):
                    cells[np.uint64((word >> 8 * lane & GAP) * WIDTH + lane)] += pair


@inner
@kernel(borrow=True)
def _find_split(table: Columns, limits: Limits, leaves: Leaves, leaf: int) -> None:
    histogram, total = leaves.histograms[leaves.slots[leaf]], leaves.totals[leaf]
    gradient, curvature = float(total >> 32), float(total & LOW_HALF)
    unsplit = gradient * gradient / (curvature + limits.ridge)
    leaves.gains[leaf], best = 0, unsplit * (1 + 1e-6)
    if curvature < 2 * limits.least_curvature:
        return
    halves, least = histogram.view(np.uint32), limits.least_curvature
    for first in range(0, len(table.n_codes), WIDTH):
        n_codes, has_gap, at = 0, False, 2 * first * N_CODES
        for column in range(first, first + WIDTH):
            n_codes = max(n_codes, table.n_codes[column])
            has_gap |= table.has_gap[column]
        for sweep in range(1 + has_gap):  # Gaps move in the first sweep, and stay in the second.
            below = load(halves, at + 2 * GAP * WIDTH, _PAIRS) * sweep
            gains, codes, weights = floats(0), floats(0), floats(0)
            for code in range(n_codes):
                below += load(halves, at + 2 * code * WIDTH, _PAIRS)
                low, high = unzip(below)
                weight, pull = floats(low), floats(high)
                other_weight, other_pull = floats(curvature) - weight, floats(gradient) - pull
                near, far = weight + limits.ridge, other_weight + limits.ridge
                gain = (pull * pull * far + other_pull * other_pull * near) / (near * far)
                is_better = (gain > gains) & (weight >= least) & (other_weight >= least)
                gains, codes = where(is_better, gain, gains), where(is_better, floats(code), codes)
                weights = where(is_better, weight, weights)
            gains = gains * load(table.is_number, first, WIDTH)
            if greatest(gains) > best:
                best = greatest(gains)
                lane = trailing_zeros(bits(gains == best))
                stays = sweep == 1
                if not histogram[first * N_CODES + GAP * WIDTH + lane]:  # It joins the most rows.
                    stays = 2 * lane_of(weights, lane) > curvature
                leaves.columns[leaf], leaves.gains[leaf] = first + lane, best - unsplit
                leaves.sides[leaf] = (-2 << signed(lane_of(codes, lane))) & ~(signed(stays) << GAP)
    for column in range(len(table.codes)):
        if table.n_levels[column]:
            cells = histogram[column // WIDTH * BLOCK + column % WIDTH :]
            merit, sides = _split_levels(cells, table.n_levels[column], total, limits, leaves)
            if merit > best:
                best, leaves.sides[leaf] = merit, sides
                leaves.columns[leaf], leaves.gains[leaf] = column, merit - unsplit


@inner
@kernel(borrow=True, inline=True)
def _split_levels(
    cells: Ints, n_levels: int, total: int, limits: Limits, leaves: Leaves
) -> tuple[float, int]:
    """The best cut among the levels in order of their means. Unseen ones join the most rows."""
    levels, means, n_seen = leaves.levels, leaves.means, signed(0)
    for code in range(n_levels + 1):
        level = code if code < n_levels else GAP
        cell = cells[level * WIDTH]
        if cell != 0:
            mean, at = (cell >> 32) / ((cell & LOW_HALF) + limits.least_curvature), n_seen
            while at > 0:
                if means[at - 1] <= mean:
                    break
                means[at], levels[at] = means[at - 1], levels[at - 1]
                at -= 1
            means[at], levels[at] = mean, level
            n_seen += 1
    best, sides, below, lower, seen = 0.0, 0, 0, 0, 0
    for i in range(n_seen):
        seen |= 1 << levels[i]
    for i in range(n_seen - 1):
        below += cells[levels[i] * WIDTH]
        lower |= 1 << levels[i]
        near, far = float(below & LOW_HALF), float(total - below & LOW_HALF)
        gain = float(below >> 32) ** 2 / (near + limits.ridge)
        gain += float(total - below >> 32) ** 2 / (far + limits.ridge)
        if gain > best and min(near, far) >= limits.least_curvature:
            best, sides = gain, lower if near < far else seen & ~lower
    return best - _LUCK_PER_LEVEL * limits.noise * max(0, n_seen - _FREE_LEVELS), sides
