"""Boosting and ModelElimination."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import pandas as pd

from featsift.methods.abilities import Abilities
from featsift.methods.base import Selector
from featsift.methods.elimination.estimator import ModelFits
from featsift.methods.elimination.search import Fits, eliminate
from featsift.methods.elimination.trees import TreeFits
from featsift.methods.ranking import Ranking
from featsift.methods.shaping import shaped
from featsift.models.names import OWN_MODELS, as_model
from featsift.runtime.arrays import Ints
from featsift.runtime.seeds import Seed, as_seed
from featsift.table.table import Table

BOOSTING_ABILITIES = Abilities(
    uses_loss=True, weights="read", avoids_repeats=True, sees_interactions=True, sees_gaps=True
)


@dataclass(eq=False, repr=False)
class Boosting(Selector):
    """Backward elimination with boosted trees: drop the column that held-out rows miss least.

    Parameters
    ----------
    random_state : the seed that halves the rows.
    k, keep, task, n_jobs : as for every selector. Kept columns are in every fit.

    Attributes
    ----------
    scores_ : the number of columns that a column outlasted.
    """

    _: KW_ONLY
    random_state: Seed = 0

    @property
    def abilities(self) -> Abilities:
        return BOOSTING_ABILITIES

    def _rank(self, table: Table, k: int | None, keep: Ints) -> Ranking:
        assert k is not None
        return by_elimination(TreeFits(shaped(table), as_seed(self.random_state)), table, k, keep)


@dataclass(eq=False, repr=False)
class ModelElimination(Selector):
    """`Boosting`'s elimination around your own estimator. It takes some 300 fits on half the rows.

    Parameters
    ----------
    estimator : a scikit-learn estimator, as for `model` in `select`, which is also its default
        there. A model's name will do too. None is "linear".
    random_state, k, keep, task, n_jobs : as for `Boosting`.
    """

    _: KW_ONLY
    estimator: Any = None
    random_state: Seed = 0

    @property
    def abilities(self) -> Abilities:
        is_ours = self.estimator in (None, *OWN_MODELS)
        return Abilities(
            uses_loss=is_ours, weights="read" if is_ours else "copied", avoids_repeats=True
        )

    def _check_options(self) -> None:
        if not (isinstance(self.estimator, str | None) or hasattr(self.estimator, "fit")):
            raise ValueError(
                f"estimator must be an estimator or a model's name; got {self.estimator!r}."
            )

    def _rank(self, table: Table, k: int | None, keep: Ints) -> Ranking:
        assert k is not None
        seed = as_seed(self.random_state)
        model = as_model("linear" if self.estimator is None else self.estimator, table.y, "", seed)
        return by_elimination(ModelFits(table, model, seed), table, k, keep)


def by_elimination(fits: Fits, table: Table, k: int, keep: Ints) -> Ranking:
    path = eliminate(fits, table, keep)
    order, scores = path.subset(k), np.empty(table.n_columns)
    ranked = [*(path.subsets[size] for size in sorted(path.subsets)), path.order]
    scores[pd.unique(np.concatenate(ranked))] = np.arange(table.n_columns)[::-1]
    return Ranking(order, scores, resize=path.subset)
