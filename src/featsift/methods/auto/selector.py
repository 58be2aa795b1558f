"""Auto."""

from dataclasses import KW_ONLY, dataclass

import numpy as np
import pandas as pd

from featsift.methods.abilities import Abilities
from featsift.methods.association import association
from featsift.methods.auto.counts import is_mostly_empty, order_by_counting
from featsift.methods.auto.gains import agreements, deal_batches, draw_rows
from featsift.methods.auto.products import telling_products
from featsift.methods.auto.search import Search
from featsift.methods.auto.variables import coordinates, target_directions
from featsift.methods.base import Selector
from featsift.methods.information.selectors import JointInformation, Univariate
from featsift.methods.ranking import Ranking, best_first
from featsift.runtime.arrays import Ints
from featsift.runtime.seeds import Seed, as_seed
from featsift.table.table import Table

_SCREENED, _MULTIPLIED, _POOL = 2_000, 600, 150
_MOST_VARIABLES, _MOST_LEVELS = 4_000, 32
_JOINT_PICKS, _MOST_STEPS = 50, 100


@dataclass(eq=False, repr=False)
class Auto(Selector):
    """The default: add the column that best separates the rows which those so far still confuse.

    It finds linear and curved effects, interactions and telling gaps, and puts copies last.

    Parameters
    ----------
    random_state : the seed that deals the rows of a table with over 600 into batches.
    k, keep, task, n_jobs : as for every selector. Kept columns count as chosen.

    Attributes
    ----------
    scores_ : each column's information gain on its own, which is not what sets `order_`.
    """

    _: KW_ONLY
    random_state: Seed = 0

    @property
    def abilities(self) -> Abilities:
        return Abilities(avoids_repeats=True, sees_interactions=True, sees_gaps=True)

    def _rank(self, table: Table, k: int | None, keep: Ints) -> Ranking:
        assert k is not None
        rng = np.random.default_rng(as_seed(self.random_state))
        relevance = Univariate(1).fit(table).scores_
        by_relevance = pd.unique(np.concatenate([keep, best_first(relevance, max(k, _SCREENED))]))
        widths = np.cumsum(table.n_levels[by_relevance].clip(1, _MOST_LEVELS))
        count = min(_SCREENED, int(widths.searchsorted(_MOST_VARIABLES)))
        screened = by_relevance[: len(keep) + count]

        table = table.take_columns(screened)
        if is_mostly_empty(table, np.arange(len(keep), table.n_columns)):
            order = order_by_counting(table, len(keep))
        else:
            rows = draw_rows(table.y, rng)
            sample = table.take_rows(rows) if len(rows) < table.n_rows else table
            order = _search(sample, min(k, len(keep) + _MOST_STEPS), len(keep), rng)
        return Ranking(pd.unique(np.concatenate([screened[order], by_relevance])), relevance)


def _search(table: Table, n_steps: int, n_kept: int, rng: np.random.Generator) -> Ints:
    """Order a table whose kept columns come first, and then the others by relevance."""
    target, keep = table.y.compact(), np.arange(n_kept)
    if not target.varies():  # A rare amount can miss the sample.
        return keep
    directions, batches = target_directions(target), deal_batches(target, rng)
    variables, weights = coordinates(table, directions)
    search = Search(variables, weights, batches, agreements(target, batches))
    pairs = telling_products(variables.matrix[:_MULTIPLIED], directions)

    pool = rest = np.arange(table.n_columns)
    if table.n_columns > _POOL:
        rest, joint = search.halve(), JointInformation(_JOINT_PICKS).fit(table).order_
        in_turn = pd.unique(np.insert(rest, np.arange(_JOINT_PICKS), joint))
        pool = np.unique(np.concatenate([keep, in_turn[:_POOL], variables.owners[pairs.ravel()]]))
    alike = association(table.take_columns(pool), np.arange(len(pool)))
    return np.concatenate([search.grow(pool, pairs, alike, keep, n_steps), rest])
