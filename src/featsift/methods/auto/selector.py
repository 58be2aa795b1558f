"""Auto."""

from dataclasses import KW_ONLY, dataclass

import numpy as np
import pandas as pd

from featsift.methods.abilities import Abilities
from featsift.methods.auto.gains import MOST_ROWS, draw_rows
from featsift.methods.auto.linear import average_path, imitate
from featsift.methods.auto.search import by_neighbours
from featsift.methods.base import Selector
from featsift.methods.elimination.search import eliminate
from featsift.methods.elimination.selectors import BOOSTING_ABILITIES
from featsift.methods.elimination.trees import TreeFits
from featsift.methods.information.selectors import Univariate
from featsift.methods.preparation import prepare
from featsift.methods.ranking import Ranking, best_first
from featsift.methods.shaping import shaped
from featsift.runtime.arrays import Ints
from featsift.runtime.options import check_choice
from featsift.runtime.seeds import Seed, as_seed, generator
from featsift.table.encoder import MOST_LEVELS
from featsift.table.table import Table
from featsift.table.targets.survival import Survival
from featsift.table.weights import sample_size

SEARCHES = ("auto", "trees", "linear", "path", "neighbors")
_IN_ORDER = {"linear": imitate, "path": average_path}
_ROWS_PER_CLASS = 400
_SCREENED, _MOST_VARIABLES, _MOST_STEPS = 2_000, 4_000, 100
_ROWS_FOR_TREES, _TREE_DIMENSIONS = 300, 5  # Each dimension of the target needs trees of its own.


@dataclass(eq=False, repr=False)
class Auto(Selector):
    """The default: the search that suits the table's shape.

    Each finds linear and curved effects, interactions and telling gaps, and puts copies last.

    Parameters
    ----------
    search : "trees" is `Boosting`, for tall tables. Of the others, "linear" imitates a ridge
        regression; "path", for survival, averages an elastic-net path; and "neighbors", for many
        classes, separates the rows that are still confused.
    random_state : the seed that deals the rows into halves or batches.
    k, keep, task, n_jobs : as for every selector. Kept columns count as chosen.

    Attributes
    ----------
    scores_ : each column's information gain on its own, which is not what sets `order_`.
    """

    _: KW_ONLY
    search: str = "auto"
    random_state: Seed = 0

    @property
    def abilities(self) -> Abilities:
        return BOOSTING_ABILITIES

    def _check_options(self) -> None:
        check_choice("search", self.search, SEARCHES)

    def search_for(self, table: Table) -> str:
        """It depends on the table's shape alone."""
        if self.search != "auto":
            return self.search
        n_rows = sample_size(table)
        is_tall = n_rows >= min(4 * table.n_columns, 2 * _SCREENED)
        if is_tall and table.y.dimensions <= min(n_rows // _ROWS_FOR_TREES, _TREE_DIMENSIONS):
            return "trees"
        if isinstance(table.y, Survival):
            return "path"
        return "neighbors" if table.y.n_classes > 2 else "linear"

    def _rank(self, table: Table, k: int | None, keep: Ints) -> Ranking:
        assert k is not None
        search, seed = self.search_for(table), as_seed(self.random_state)
        if search == "neighbors" and table.y.n_classes:  # Rare classes need their markers too.
            count = max(MOST_ROWS, _ROWS_PER_CLASS * table.y.n_classes)
            rows = draw_rows(table.y, generator(seed), count)
            table = table.take_rows(rows) if len(rows) < table.n_rows else table
        relevance = Univariate(1).fit(table).scores_
        by_relevance = pd.unique(np.concatenate([keep, best_first(relevance, max(k, _SCREENED))]))
        widths = np.cumsum(table.n_levels[by_relevance].clip(1, MOST_LEVELS))
        count = min(_SCREENED, int(widths.searchsorted(_MOST_VARIABLES)))
        screened = by_relevance[: len(keep) + count]

        table, n_steps = table.take_columns(screened), min(k, len(keep) + _MOST_STEPS)
        if search == "neighbors":
            table = prepare(table, Abilities(weights="copied"), True)[0].with_rows(offsets=None)
        # In few rows, one far amount can decide a linear fit.
        table = shaped(table, 2.5 if search == "linear" else np.inf)
        resize = None
        if search == "trees":
            path = eliminate(TreeFits(table, seed), table, np.arange(len(keep)))
            path = path.among(screened)
            order, resize = path.subset(k), path.subset
        elif search in _IN_ORDER:
            order = screened[_IN_ORDER[search](table, n_steps, len(keep))]
        else:
            order = screened[by_neighbours(table, n_steps, len(keep), seed)]
        order = pd.unique(np.concatenate([order, by_relevance]))[:k]
        return Ranking(order, relevance, resize=resize)
