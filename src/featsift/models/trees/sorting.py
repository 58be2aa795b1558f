"""The best cut in a small node: sort its rows in all lanes at once, then try each boundary.

A sort key is a row's code (8 bits), its bootstrap copies (4 bits), and then its class or its
place in the node's range of targets (20 bits).
"""

from functools import cache

import numpy as np

from featsift.models.trees.cuts import Search, better_cuts, fill_tile, no_cuts
from featsift.models.trees.state import GAP, MOST_COPIES, SORTED_ROWS, Batch, Node, signed
from featsift.runtime.arrays import Array
from featsift.runtime.kernel import inner, kernel
from featsift.runtime.lanes import WIDTH, Lanes, floats, load, store, where, words

COPIES_SHIFT, CODE_SHIFT = 20, 24
TARGET_MASK = 2**COPIES_SHIFT - 1


@cache
def sorting_networks() -> Array:
    """Batcher's odd-even merge sort for each number of rows, laid out as `Plan.network` says.

    A word holds four comparators, of two bytes each. Spare ones compare a row past the end.
    """
    pairs = []
    for run in (2**power for power in range((SORTED_ROWS - 1).bit_length())):
        for reach in (run >> power for power in range(run.bit_length())):
            lows = np.arange(reach % run, SORTED_ROWS - reach)
            lows = lows[(lows - reach % run) % (2 * reach) < reach]
            lows = lows[lows // (2 * run) == (lows + reach) // (2 * run)]
            pairs.append([lows, lows + reach])
    low, high = np.concatenate(pairs, axis=1)
    # Rows past the end would hold infinity and never move, so their comparators are left out.
    networks = []
    for size in range(SORTED_ROWS + 1):
        comparators = (low | high << 8)[high < size]
        spare = np.full(-len(comparators) % 4, SORTED_ROWS | SORTED_ROWS << 8)
        networks.append(np.append(comparators, spare).astype("<u2").view("<i8"))
    starts = np.cumsum([SORTED_ROWS + 2, *map(len, networks)])
    return np.concatenate([starts, *networks, [0]])


@inner
@kernel(borrow=True, inline=True)
def sort_rows(codes: Array, network: Array, search: Search, node: Node, batch: Batch) -> None:
    tile, keys, n_rows = batch.tile, batch.keys, search.n_rows
    fill_tile(codes, signed(0), n_rows, search, node, batch)
    for i in range(n_rows):
        store(keys, i * WIDTH, words(load(tile, i * WIDTH, WIDTH)) << CODE_SHIFT | node.tags[i])

    first, last = signed(network[n_rows]), signed(network[n_rows + 1])
    upcoming = network[first]
    for step in range(first + 1, last + 1):
        word, upcoming = upcoming, network[np.uint64(step)]  # Early, as it gives addresses.
        for shift in range(0, 64, 16):
            low, high = WIDTH * (word >> shift & 255), WIDTH * (word >> shift + 8 & 255)
            one, other = load(keys, low, WIDTH), load(keys, high, WIDTH)
            store(keys, low, where(one > other, other, one))
            store(keys, high, where(one > other, one, other))


@inner
@kernel(borrow=True, inline=True)
def cut_sorted(search: Search, node: Node, batch: Batch, downward: bool) -> tuple[Lanes, Lanes]:
    """Each lane's best gain, and the last code on the side that grows; gaps are never on it."""
    keys, counts = batch.keys, batch.sums
    n_classes = search.n_classes
    for group in range(n_classes):
        store(counts, group * WIDTH, floats(0))
    at, step = ((search.n_rows - 1) * WIDTH, -WIDTH) if downward else (0, WIDTH)
    best = no_cuts()
    weight, key = floats(0), load(keys, at, WIDTH)
    total = key & 0  # Whole numbers, so that equal cuts tie whatever the order of their rows.
    for _ in range(search.n_rows - 1):
        at += step
        code, target = key >> CODE_SHIFT, key & TARGET_MASK
        copies = where(code != GAP, key >> COPIES_SHIFT & MOST_COPIES, 0)
        key = load(keys, at, WIDTH)
        weight += floats(copies)
        if n_classes:
            squares, share = floats(0), weight * (1 / search.weight)
            for group in range(n_classes):
                count = load(counts, group * WIDTH, WIDTH)
                count = where(target == group, count + floats(copies), count)
                store(counts, group * WIDTH, count)
                excess = count - share * node.group_weights[group]
                squares += excess * excess
        else:
            total += copies * target
            excess = floats(total) - weight * search.mean
            squares = excess * excess
        gain = squares / (weight * (floats(search.weight) - weight))
        is_boundary = (code != key >> CODE_SHIFT) & (code != GAP)
        best = better_cuts(best, where(is_boundary, gain, -1), floats(code), weight, search)
    return best
