"""The selectors that rank by a random forest."""

from dataclasses import KW_ONLY, dataclass
from functools import partial
from numbers import Integral

import numpy as np
import pandas as pd

from featsift.methods.abilities import Abilities
from featsift.methods.base import ClippingSelector
from featsift.methods.forest import boruta
from featsift.methods.forest.elimination import eliminate, error_curve, smallest_good_round
from featsift.methods.ranking import Ranking, best_first
from featsift.models.trees.codes import CodedTable, code_table
from featsift.models.trees.forest import IMPORTANCES, PERMUTATION, Settings, grow_forest
from featsift.runtime.arrays import Ints
from featsift.runtime.options import check_choice, check_count, check_positive
from featsift.runtime.seeds import Seed, as_seed
from featsift.table.table import Table
from featsift.table.weights import relative_weights


@dataclass(eq=False, repr=False)
class _ForestSelector(ClippingSelector):
    """The options that shape a forest; `ForestImportance` describes them."""

    _: KW_ONLY
    n_estimators: int = 500
    max_features: str | float = "auto"
    min_samples_leaf: int = 1
    max_samples: float | None = None
    balanced: bool = True
    random_state: Seed = 0

    @property
    def abilities(self) -> Abilities:
        return Abilities(
            weights="read",
            chooses_k=not isinstance(self, ForestImportance),
            sees_interactions=True,
            sees_gaps=True,
        )

    def _check_options(self) -> None:
        check_count("n_estimators", self.n_estimators)
        check_count("min_samples_leaf", self.min_samples_leaf, most=2**31)
        _check_amount("max_features", self.max_features, also=["auto", "sqrt", "log2"])
        _check_amount("max_samples", self.max_samples, also=[None])
        if not isinstance(self.random_state, np.random.RandomState | np.random.Generator):
            as_seed(self.random_state)

    def _inputs(
        self, table: Table, importance: str
    ) -> tuple[CodedTable, Settings, np.random.Generator]:
        if table.rows.weights is not None:  # Coding sorts the rows so, and the weights must follow.
            values = (table.y.tamed() if self.clip else table.y).values
            table = table.take_rows(np.argsort(values, kind="stable"))
        n_trees, least_leaf = int(self.n_estimators), int(self.min_samples_leaf)
        settings = Settings(
            importance,
            n_trees,
            self.max_features,
            least_leaf,
            self.max_samples,
            bool(self.balanced),
            relative_weights(table),
        )
        return (
            code_table(table, self.clip),
            settings,
            np.random.default_rng(as_seed(self.random_state)),
        )


def _first(order: Ints, size: int) -> Ints:
    return order[:size]


def _check_amount(option: str, value: object, also: list[str | None]) -> None:
    if isinstance(value, Integral):
        check_count(option, value, also=also)
    else:
        check_positive(option, value, most=1, also=also)


@dataclass(eq=False, repr=False)
class ForestImportance(_ForestSelector):
    """Rank columns by their importance in one random forest.

    Parameters
    ----------
    importance : "oob_permutation", the rise in a tree's out-of-bag error when the column is
        permuted; "gini", the column's share of the fall in impurity, which favours columns with
        many values; or "corrected_gini", that less a shuffled copy's.
    n_estimators : the number of trees.
    max_features : the columns tried at each node: a count, a share, "sqrt", "log2", or "auto" for
        the square root with classes and a third in regression.
    min_samples_leaf : the fewest bootstrap draws in a leaf.
    max_samples : the bootstrap draws per tree: a count, a share, or None for one per row.
    balanced : whether permutation importance weighs the classes equally, rather than the rows.
    clip : whether to tame wild values of a numeric target. Columns count only by their order.
    random_state : the seed.

    See `Selector` for `k`, `keep`, `task` and `n_jobs`.

    Attributes
    ----------
    oob_score_ : the forest's out-of-bag accuracy, or R^2, with all the columns.
    """

    _: KW_ONLY
    importance: str = PERMUTATION

    def _check_options(self) -> None:
        super()._check_options()
        check_choice("importance", self.importance, IMPORTANCES)

    def _rank(self, table: Table, k: int | None, keep: Ints) -> Ranking:
        forest = grow_forest(*self._inputs(table, self.importance), "Growing trees")
        self.oob_score_ = forest.oob_score
        details = {"standard_error": forest.standard_error}
        return Ranking(best_first(forest.importance, k), forest.importance, details)


@dataclass(eq=False, repr=False)
class ForestElimination(_ForestSelector):
    """Grow a forest, drop its weakest columns, and repeat.

    Parameters
    ----------
    k : where to stop. None goes down to one column, and then keeps the smallest set whose
        out-of-bag error is within one standard error of the best.
    step : the share of the columns to drop in each round; at least one goes.

    See `ForestImportance` for the other parameters.

    Attributes
    ----------
    scores_ : the rounds that a column survived, plus a fraction for its place in the last.
    path_ : a DataFrame with a row per round: `n_features`, `oob_error` (the Brier score, or the
        squared error over the target's variance), its `standard_error`, and the positions of the
        round's `columns`, best first. The same rows chose the columns, so the error is biased low.
    """

    k: int | str | None = None
    _: KW_ONLY
    step: float = 0.2
    importance: str = PERMUTATION

    def _check_options(self) -> None:
        super()._check_options()
        check_choice("importance", self.importance, IMPORTANCES)
        check_positive("step", self.step, most=1)

    def _rank(self, table: Table, k: int | None, keep: Ints) -> Ranking:
        last_size = max(k or 1, len(keep))
        rounds, order = eliminate(*self._inputs(table, self.importance), self.step, last_size, keep)
        errors, standard_errors = error_curve(rounds)
        self.path_ = pd.DataFrame(
            {
                "n_features": [len(each.columns) for each in rounds],
                "oob_error": errors,
                "standard_error": standard_errors,
                "columns": [self._usable[each.ranked()] for each in rounds],
            }
        )
        if k is None:
            rounds = rounds[: smallest_good_round(errors, standard_errors) + 1]
        scores, importance, standard_error = np.empty((3, table.n_columns))
        for n_survived, each in enumerate(rounds):
            scores[each.ranked()] = n_survived + np.linspace(1, 0, len(each.columns), False)
            importance[each.columns] = each.forest.importance
            standard_error[each.columns] = each.forest.standard_error
        details = {"importance": importance, "standard_error": standard_error}
        return Ranking(rounds[-1].ranked(), scores, details, partial(_first, order))


@dataclass(eq=False, repr=False)
class Boruta(_ForestSelector):
    """Find all the columns that are more important than shuffled copies of the columns.

    Parameters
    ----------
    k : None keeps the confirmed columns, or the best one if there are none. A count takes the
        confirmed, then the tentative, then the rejected.
    alpha : a column is decided when its hits are rarer than `alpha` over the number of columns.
    max_iter : the most rounds; columns that are still undecided stay tentative.

    See `ForestImportance` for the other parameters.

    Attributes
    ----------
    confirmed_, tentative_, rejected_ : column positions, best first.
    scores_ : the mean Z score of a column's permutation importance, over its rounds.
    n_iter_ : the rounds that were run.
    """

    k: int | str | None = None
    _: KW_ONLY
    alpha: float = 0.01
    max_iter: int = 100

    def _check_options(self) -> None:
        super()._check_options()
        check_count("n_estimators", self.n_estimators, least=2)  # A Z score needs a spread.
        check_positive("alpha", self.alpha, most=0.5)
        check_count("max_iter", self.max_iter)

    def _rank(self, table: Table, k: int | None, keep: Ints) -> Ranking:
        found = boruta.run_boruta(
            *self._inputs(table, PERMUTATION), self.alpha, self.max_iter, keep
        )
        order = best_first(found.importance)
        order = order[np.lexsort((-found.rounds[order], found.decisions[order]))]
        decisions = found.decisions[order]
        # A block shares the verdict on its best column.
        units, firsts = np.unique(self._roles.leaders[self._usable[order]], return_index=True)
        self.confirmed_, self.tentative_, rejected = (
            self._roles.columns(units[np.argsort(firsts)][decisions[np.sort(firsts)] == verdict])
            for verdict in (boruta.CONFIRMED, boruta.TENTATIVE, boruta.REJECTED)
        )
        judged = np.concatenate([self._roles.columns(units), self._roles.covariates])
        self.rejected_ = np.append(rejected, np.delete(np.arange(len(self._flaws)), judged))
        self.n_iter_ = int(found.rounds.max())
        details = {
            "decision": boruta.DECISION_NAMES[found.decisions],
            "hits": found.hits,
            "rounds": found.rounds,
        }
        if k is None:
            order = order[: max(np.sum(decisions == boruta.CONFIRMED), not len(self._keep))]
        return Ranking(order, found.importance, details)
