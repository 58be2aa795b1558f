"""The best cut in a large node: add up its rows by code, then try each code in all lanes."""

import numpy as np

from featsift.models.trees.cuts import Search, better_cuts, fill_tile, no_cuts
from featsift.models.trees.state import GAP, SORTED_ROWS, Batch, Node, signed
from featsift.runtime.arrays import Array
from featsift.runtime.kernel import inner, kernel
from featsift.runtime.lanes import WIDTH, Lanes, floats, lane_of, load, store, unzip, where

BIN = 2 * WIDTH  # The floats of one code: a pair per lane.


@inner
@kernel(borrow=True)
def add_rows(codes: Array, start: int, stop: int, search: Search, node: Node, batch: Batch) -> None:
    """Add these rows' pairs to the histogram."""
    histogram, fours = batch.histogram, batch.tile.view(np.uint32)
    for first in range(start, stop, SORTED_ROWS):
        last = min(first + SORTED_ROWS, stop)
        fill_tile(codes, first, last, search, node, batch)
        for four in range((search.n_lanes + 3) // 4):
            upcoming = signed(fours[four])
            for i in range(last - first):
                word = upcoming  # Read a row early, as it gives addresses.
                upcoming = signed(fours[np.uint64((i + 1) * (WIDTH // 4) + four)])
                pair = load(node.pairs, 2 * (first + i), 2)
                for k in range(4):
                    at = (word >> 8 * k & 255) * BIN + 2 * (4 * four + k)
                    store(histogram, at, load(histogram, at, 2) + pair)


@inner
@kernel(borrow=True, inline=True)
def _take_bin(histogram: Array, code: int, empties: bool) -> tuple[Lanes, Lanes]:
    first, second = unzip(load(histogram, code * BIN, BIN))
    if empties:
        store(histogram, code * BIN, floats(0))
        store(histogram, code * BIN + WIDTH, floats(0))
    return first, second


@inner
@kernel(borrow=True, inline=True)
def cut_by_mean(search: Search, batch: Batch, downward: bool, empties: bool) -> tuple[Lanes, Lanes]:
    """Like `cut_sorted`, from a histogram of (weight, weighted deviation from the mean)."""
    best, weight, excess = no_cuts(), floats(0), floats(0)
    for step in range(search.n_codes):
        code = search.n_codes - 1 - step if downward else step
        more_weight, more_excess = _take_bin(batch.histogram, code, empties)
        weight += more_weight
        excess += more_excess
        gain = excess * excess / (weight * (floats(search.weight) - weight))
        best = better_cuts(best, gain, floats(code), weight, search)
    _take_bin(batch.histogram, GAP, empties)
    return best


@inner
@kernel(borrow=True, inline=True)
def cut_by_classes(
    codes: Array, search: Search, node: Node, batch: Batch, downward: bool
) -> tuple[Lanes, Lanes]:
    """Like `cut_sorted`. Classes pass through the histogram two at a time, so it stays in cache.

    The sides' means are unknown until the last class, so this adds up their squared class weights.
    """
    unsplit = 0.0
    sums, best, start = batch.sums, no_cuts(), signed(0)
    for group in range(0, search.n_classes, 2):
        last = min(group + 1, search.n_classes - 1)
        add_rows(codes, start, signed(node.group_stops[last]), search, node, batch)
        start = signed(node.group_stops[last])
        all_first = floats(node.group_weights[group])
        all_second = floats(node.group_weights[last] if last > group else 0.0)
        unsplit += lane_of(all_first * all_first + all_second * all_second, 0) / search.weight
        first, second = floats(0), floats(0)
        for step in range(search.n_codes):
            code, at = search.n_codes - 1 - step if downward else step, 3 * WIDTH * step
            more_first, more_second = _take_bin(batch.histogram, code, True)
            first += more_first
            second += more_second
            rest_first, rest_second = all_first - first, all_second - second
            weight, near = first + second, first * first + second * second
            far = rest_first * rest_first + rest_second * rest_second
            if group > 0:
                weight += load(sums, at, WIDTH)
                near += load(sums, at + WIDTH, WIDTH)
                far += load(sums, at + 2 * WIDTH, WIDTH)
            if last < search.n_classes - 1:
                store(sums, at, weight)
                store(sums, at + WIDTH, near)
                store(sums, at + 2 * WIDTH, far)
            else:
                gain = near / weight + far / (floats(search.weight) - weight)
                best = better_cuts(best, gain, floats(code), weight, search)
        _take_bin(batch.histogram, GAP, True)
    gains = (best[0] - unsplit) * (1 / search.weight)
    return where(best[0] >= 0, where(gains > 0, gains, 0), -1), best[1]
