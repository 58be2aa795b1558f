"""Two halves of the rows, each of which tests what the other has learned."""

import numpy as np

from featsift.runtime.arrays import Ints
from featsift.runtime.seeds import generator
from featsift.table.rows import Rows
from featsift.table.sample import deal_units


def halves(rows: Rows, most: int, seed: int) -> list[Ints]:
    """They keep groups together, and are earlier and later if there are times.

    Together they have about `most` rows at most, or as many as give a rare stratum a tenth of that.
    """
    rng, strata, units = generator(seed), rows.y.strata(), rows.units()
    is_second = deal_units(strata, units, 2, rng) > 0
    if rows.times is not None and rows.groups is None:
        is_second = rows.times > np.median(rows.times)
    if is_second.all() or not is_second.any():
        is_second = deal_units(strata, np.arange(len(units)), 2, rng) > 0
    rest = len(strata) - int(np.bincount(strata).max())
    is_drawn = rng.random(len(strata)) < max(most / len(strata), 0.1 * most / max(rest, 1))
    return [np.flatnonzero(is_drawn & side) for side in (~is_second, is_second)]
