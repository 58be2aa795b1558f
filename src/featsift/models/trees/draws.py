"""Random draws inside kernels. A draw is the SplitMix64 hash of a ticket, and tickets count up.

So a loop needs no state in memory, and its draws do not wait for one another.
"""

import numpy as np

from featsift.models.trees.state import MOST_COPIES, Bag, signed
from featsift.runtime.arrays import Array, Floats
from featsift.runtime.kernel import inner, kernel


@inner
@kernel(borrow=True, inline=True)
def take_tickets(counter: Array, count: int) -> int:
    """The first of `count` tickets that no other draw will use."""
    counter[0] += count
    return signed(counter[0]) - count


@inner
@kernel(borrow=True, inline=True)
def draw_below(ticket: int, bound: int) -> np.uint64:
    word = np.uint64(ticket) * np.uint64(0x9E3779B97F4A7C15)
    word = (word ^ word >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ word >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.uint64((word >> np.uint64(32)) * np.uint64(bound) >> np.uint64(32))


@inner
@kernel(borrow=True, inline=True)
def draw_next(ticket: int, pool: Array, n_drawn: int, size: int) -> np.uint64:
    """Draw from `pool[n_drawn:size]` without replacement: one step of a Fisher-Yates shuffle."""
    here = np.uint64(n_drawn)
    there = here + draw_below(ticket, size - n_drawn)
    drawn = pool[there]
    pool[there] = pool[here]
    pool[here] = drawn
    return np.uint64(drawn)


@inner
@kernel(borrow=True)
def draw_bootstrap(bag: Bag, n_draws: int, rates: Floats) -> int:
    """List the rows in the bag, then those out of it, each in order. Return how many are in."""
    copies, n_rows = bag.copies, len(bag.copies)
    for row in range(n_rows):
        copies[row] = 0
    ticket = take_tickets(bag.counter, n_draws)
    for i in range(n_draws):
        drawn = draw_below(ticket + i, n_rows)
        more = 1
        if len(rates):  # Rounded at random. The first draw always counts, so that no bag is empty.
            fraction = draw_below(~(ticket + i), 2**20) / 2**20
            more = max(signed(rates[drawn] + fraction), 1 if i == 0 else 0)
        copies[drawn] = min(copies[drawn] + more, MOST_COPIES)  # Unweighted, one in 10**13 is cut.
    n_in = 0
    for row in range(n_rows):
        bag.rows[np.uint64(n_in)] = bag.spare_rows[np.uint64(row - n_in)] = row
        n_in += copies[row] > 0
    for i in range(n_rows - n_in):
        bag.rows[np.uint64(n_in + i)] = bag.spare_rows[i]
    return n_in


@kernel(borrow=True)
def shuffle_each(ticket: int, columns: Array) -> None:
    """Permute each row of `columns` in its own way, in place."""
    for j in range(len(columns)):
        column = columns[j]
        for i in range(len(column)):
            draw_next(ticket + j * len(column) + i, column, i, len(column))
