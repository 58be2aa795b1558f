"""From draws to sets of correlated columns, each of which nearly every draw touches."""

from collections.abc import Callable

import numpy as np

from featsift.methods.association import SAME
from featsift.runtime.arrays import Floats, Ints, Mask

LEAST_LIKENESS, LARGEST_SET = 0.5, 10
_LEAST_LEAD, _LEAST_GAIN = 0.05, 0.02
MOST_DOUBT = 0.7  # However many sure sets come first, they cannot carry a set more doubtful.


def grow_sets(hits: Mask, likeness: Callable[[int, Ints], Floats]) -> list[Ints]:
    """`hits` has a row per column and an entry per draw. The sets are disjoint, leader first.

    A member must stand in for the others: it is there when they are not. One that comes along
    with them is a signal of its own, and is left to lead its own set, unless it is a copy.
    """
    shares = hits.mean(axis=1)
    is_free, sets = shares >= _LEAST_GAIN / 2, []
    for lead in np.argsort(-shares, kind="stable")[: (shares >= _LEAST_LEAD).sum()].tolist():
        if not is_free[lead]:
            continue
        is_free[lead] = False
        members, touched = [lead], hits[lead].copy()
        near = np.flatnonzero(is_free & (shares[lead] <= 1 - _LEAST_GAIN))
        alike = likeness(lead, near)
        near, are_copies = near[alike >= LEAST_LIKENESS], alike[alike >= LEAST_LIKENESS] >= SAME
        while len(near) and len(members) < LARGEST_SET:
            alone = hits[near][:, ~touched].sum(axis=1) / len(touched)
            gains = np.where(are_copies | (2 * alone > shares[near]), alone, 0)
            if gains.max() < _LEAST_GAIN:
                break
            members.append(int(near[gains.argmax()]))
            touched |= hits[members[-1]]
        if touched.mean() >= 1 - MOST_DOUBT:  # Otherwise its members may yet serve another set.
            is_free[members] = False
            sets.append(np.array(members))
    return sets


def q_values(doubts: Floats) -> Floats:
    """For rising chances of being false, the expected false share of the list up to each."""
    return np.asarray(np.cumsum(doubts) / np.arange(1, len(doubts) + 1))
