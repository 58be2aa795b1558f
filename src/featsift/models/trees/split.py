"""Choose a node's split among randomly drawn columns, a batch of lanes at a time."""

import numpy as np

from featsift.models.trees.cuts import Search
from featsift.models.trees.draws import draw_below, draw_next, take_tickets
from featsift.models.trees.histograms import add_rows, cut_by_classes, cut_by_mean
from featsift.models.trees.sorting import COPIES_SHIFT, TARGET_MASK, cut_sorted, sort_rows
from featsift.models.trees.state import (
    GAP,
    SORTED_ROWS,
    Bag,
    Batch,
    Cells,
    Node,
    Plan,
    signed,
)
from featsift.models.trees.text import (
    FREE_LEVELS,
    handicap,
    list_few_levels,
    rank_bins,
    rank_by_rows,
    rank_few_bins,
)
from featsift.runtime.arrays import Array
from featsift.runtime.bits import trailing_zeros
from featsift.runtime.kernel import inner, kernel
from featsift.runtime.lanes import WIDTH, bits, greatest, lane_of, load, where

NO_SPLIT = -1
_LANE_NUMBERS = np.arange(WIDTH, dtype=np.uint32)


@inner
@kernel(borrow=True, inline=True)
def find_split(
    plan: Plan,
    cells: Cells,
    rows: Array,
    n_groups: int,
    weight: float,
    bag: Bag,
    node: Node,
    batch: Batch,
    sides: Array,
) -> int:
    """Return the best column and mark its codes that go right. The first drawn wins a tie."""
    n_rows, n_columns = len(rows), len(bag.columns)
    n_classes = n_groups if plan.n_classes and n_groups > 2 else 0
    sorts = n_rows <= min(SORTED_ROWS, 8 + plan.n_codes // (2 if n_classes else 3))
    by_mean = not sorts and not n_classes
    mean, spread, ceiling = _describe_rows(plan, cells, rows, n_classes, weight, sorts, bag, node)

    best_gain, best_column, n_drawn, n_wanted = -1.0, NO_SPLIT, 0, plan.n_candidates
    while n_drawn < n_wanted and best_gain < ceiling:
        n_lanes = min(WIDTH, n_wanted - n_drawn)
        most_levels, has_gap = 0, False
        ticket = take_tickets(bag.counter, 2 * WIDTH)
        for lane in range(n_lanes):
            column = draw_next(ticket + lane, bag.columns, n_drawn + lane, n_columns)
            batch.offsets[lane] = column * cells.column_step
            has_gap |= plan.has_gap[column]
            batch.n_levels[lane] = plan.n_levels[column]
            most_levels = max(most_levels, signed(plan.n_levels[column]))
        for lane in range(n_lanes, -(-n_lanes // 4) * 4):  # Lanes are read in fours.
            batch.offsets[lane], batch.n_levels[lane] = batch.offsets[0], 0

        are_few = by_mean and 0 < most_levels <= FREE_LEVELS  # So none has a handicap.
        has_text = most_levels > 0 and not are_few
        by_rank = has_text and not by_mean
        search = Search(
            n_rows, n_classes, weight, mean, plan.least_leaf, plan.n_codes, n_lanes, by_rank
        )
        if by_mean:
            add_rows(cells.codes, signed(0), n_rows, search, node, batch)
        if are_few:
            rank_few_bins(most_levels, batch)
        for lane in range(n_lanes if has_text else 0):
            n_codes = batch.n_levels[lane]
            if n_codes and by_mean:
                rank_bins(n_codes, lane, batch)
            elif n_codes:
                group = signed(node.groups[draw_below(ticket + WIDTH + lane, n_rows)])
                rank_by_rows(cells.codes, n_rows, group if n_classes else -1, lane, node, batch)
            batch.handicaps[lane] = spread * handicap(batch.n_levels[lane], n_rows)
        if sorts:
            sort_rows(cells.codes, plan.network, search, node, batch)
        # Gaps stay on the side that shrinks: the right on the way up, the left on the way down.
        for sweep in range(1 + has_gap):
            downward = sweep == 1
            if sorts:
                gains, codes = cut_sorted(search, node, batch, downward)
            elif n_classes:
                gains, codes = cut_by_classes(cells.codes, search, node, batch, downward)
            else:
                gains, codes = cut_by_mean(search, batch, downward, downward == has_gap)
            if has_text:
                fair = gains - load(batch.handicaps, 0, WIDTH)
                gains = where(gains >= 0, where(fair > 0, fair, 0), -1)
            gains = where(load(_LANE_NUMBERS, 0, WIDTH) < n_lanes, gains, -1)
            if greatest(gains) > best_gain:
                best_gain = greatest(gains)
                lane = trailing_zeros(bits(gains == best_gain))
                best_column = signed(bag.columns[n_drawn + lane])
                last_left = signed(lane_of(codes, lane)) - sweep
                if plan.n_levels[best_column]:
                    if are_few:
                        list_few_levels(most_levels, lane, batch)
                    _mark_levels(sides, batch, lane, last_left)
                else:
                    mark_threshold(sides, last_left, downward)
        n_drawn += n_lanes
        if n_drawn == n_wanted and best_column == NO_SPLIT:  # None of them varies here.
            n_wanted = min(n_columns, n_wanted + plan.n_candidates)
    return best_column


@inner
@kernel(borrow=True, inline=True)
def _describe_rows(
    plan: Plan,
    cells: Cells,
    rows: Array,
    n_classes: int,
    weight: float,
    sorts: bool,
    bag: Bag,
    node: Node,
) -> tuple[float, float, float]:
    """Fill in `node`. Return the target's mean and variance, and a gain that no cut can beat."""
    if n_classes:
        for i in range(len(rows)):
            copies, group = bag.copies[rows[i]], node.groups[i]
            node.offsets[i] = rows[i] * cells.row_step
            node.tags[i] = signed(copies) << COPIES_SHIFT | signed(group)
            node.pairs[2 * i] = copies * (1 - group % 2)
            node.pairs[2 * i + 1] = copies * (group % 2)
        gini = 1.0
        for group in range(n_classes):
            gini -= (node.group_weights[group] / weight) ** 2
        return 0.0, gini / (n_classes - 1), np.inf  # Levels are ranked by one class alone.

    least = plan.target[rows[0]]
    scale = TARGET_MASK / (plan.target[rows[-1]] - least)
    total = 0
    for i in range(len(rows)):
        copies = signed(bag.copies[rows[i]])
        place = signed((plan.target[rows[i]] - least) * scale + 0.5)
        node.offsets[i] = rows[i] * cells.row_step
        node.tags[i] = copies << COPIES_SHIFT | place
        total += copies * place
    mean = total / weight
    # The rows are in order of target, and no column can cut them better than the target itself.
    # Most small nodes reach that gain within the first batch.
    ceiling = below = excess = squares = 0.0
    for i in range(len(rows)):
        copies = signed(node.tags[i] >> COPIES_SHIFT)
        deviation = copies * ((node.tags[i] & TARGET_MASK) - mean)
        node.pairs[2 * i], node.pairs[2 * i + 1] = copies, deviation
        if sorts and i > 0:
            ceiling = max(ceiling, excess * excess / (below * (weight - below)))
        below += copies
        excess += deviation
        squares += deviation * (node.tags[i] & TARGET_MASK)
    return mean, squares / weight, ceiling * (1 - 1e-6) if sorts else np.inf


@inner
@kernel(borrow=True, inline=True)
def _mark_levels(sides: Array, batch: Batch, lane: int, last_left: int) -> None:
    sides[0] = sides[1] = sides[2] = sides[3] = 0
    for i in range(batch.n_levels[lane]):
        level = np.uint64(batch.levels[lane, i] & GAP)
        is_right = np.uint64(batch.ranks[lane, level] > last_left)
        sides[level >> np.uint64(6)] |= is_right << (level & np.uint64(63))


@inner
@kernel(borrow=True, inline=True)
def mark_threshold(sides: Array, last_left: int, gaps_left: bool) -> None:
    for word in range(4):
        n_left = last_left + 1 - 64 * word
        sides[word] = 0 if n_left >= 64 else -1 << max(n_left, 0)
    sides[3] &= ~(np.uint64(gaps_left) << np.uint64(GAP % 64))
