"""The contract that every selector keeps."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, fields
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from featsift.methods.abilities import Abilities
from featsift.methods.names import methods_that
from featsift.methods.preparation import prepare
from featsift.methods.ranking import Ranking
from featsift.methods.roles import Roles, listed
from featsift.methods.transformer import ColumnKeeper
from featsift.models.covariates import as_covariates, check_something_is_left
from featsift.runtime.arrays import Array, Floats, Ints
from featsift.runtime.memory import TooLargeError
from featsift.runtime.options import check_choice, check_count, check_flag
from featsift.runtime.threads import threads
from featsift.table.convert import is_lazy
from featsift.table.source import as_source
from featsift.table.table import Table, column_names
from featsift.table.targets.kinds import TASKS
from featsift.table.usable import COVARIATE, EXPLAINED, FLAW_NAMES, MERGED, USABLE, find_flaws
from featsift.table.weights import as_weights, without_weightless

if TYPE_CHECKING:
    from matplotlib.figure import Figure


_TASKS_ON_DASK = ("auto", "classification", "regression")


class _Default(int):
    """A count that the user did not give, so that a job may choose a better one."""

    def __call__(self) -> None:
        """scikit-learn's checks allow a default of a type of one's own only if it is callable."""


_DEFAULT_K = _Default(10)


@dataclass(eq=False, repr=False)
class Selector(ColumnKeeper):
    """A scikit-learn transformer that keeps the best `k` columns.

    Parameters
    ----------
    k : how many columns to keep, or "all".
    keep : columns that come first and count toward `k`: names, or positions for an array.
    adjust : covariates. Columns are chosen for what they add to these, which are never chosen.
    blocks : a name for each set of columns that are chosen together and count once in `k`.
        Like `keep` and `adjust`, it takes patterns such as "town_*".
    task : "classification", "regression", "count", or "auto" to judge by the target.
    n_jobs : threads; None means the cores that the process may use. It never changes the result.

    Attributes
    ----------
    order_ : positions of the chosen columns, best first.
    k_ : how many were chosen, with each block counted once.
    scores_ : a number per input column; higher is better.
    """

    k: int | str | None = _DEFAULT_K
    _: KW_ONLY
    keep: Any = None
    adjust: Any = None
    blocks: Any = None
    task: str = "auto"
    n_jobs: int | None = None

    # A method is a dataclass that adds its own parameters, declares what it can do, and ranks.
    @property
    def abilities(self) -> Abilities:
        return Abilities()

    def _check_options(self) -> None:
        """Raise ValueError for a bad value of one of the method's own parameters."""

    def _rank(self, table: Table, k: int | None, keep: Ints) -> Ranking:
        """Rank a table whose columns are all usable. At least `k` columns must be in the order.

        `k` counts `keep`, which the caller moves to the front whatever the order says.
        """
        raise NotImplementedError

    @property
    def has_given_k(self) -> bool:
        """Whether the user set `k` to a count or "all", even if that is the default 10."""
        return self.k is not None and not isinstance(self.k, _Default)

    def roles(self, table: Table) -> Roles:
        """What `keep`, `adjust` and `blocks` name in this table."""
        return Roles.of(table, self.keep, self.adjust, self.blocks)

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Rank the columns of an array, sparse matrix or data frame, in memory or on Dask.

        A whole-number weight counts as that many copies of the row, and zero leaves it out.
        """
        with threads(self.n_jobs):
            self.check()
            has_covariates = bool(listed(self.adjust))
            self.check_roles(sample_weight is not None, has_covariates, not is_lazy(X))
            if is_lazy(X) and (self.task not in _TASKS_ON_DASK or _is_compound(y)):
                raise _needs_memory("counts, survival or several targets")
            ignores_target = self.abilities.target == "ignored"
            table = as_source(X).table(None if ignores_target else y, self.task)
            if ignores_target:
                table = table.with_rows(target=None)
            if sample_weight is not None:
                weights = as_weights(sample_weight, X, table, "sample_weight")
                table = table.with_rows(weights=weights)
            table = without_weightless(table)
            if table.rows.target is not None and table.rows.offsets is None:
                table = table.with_rows(target=table.y.compact())
            try:
                return self._fit_table(table)
            except TooLargeError as flaw:
                if table.is_sparse and not self.abilities.stays_sparse:
                    able = methods_that(lambda can: can.stays_sparse)
                    flaw.args = (f"{flaw} These methods keep a sparse table sparse: {able}.",)
                raise

    def check(self, table: Table | None = None) -> None:
        """Raise ValueError for a bad parameter, or for a table that the method cannot rank."""
        if table is None:
            self._check_options()
            check_count("k", self.k, also=["all", None] if self.abilities.chooses_k else ["all"])
            check_choice("task", self.task, TASKS)
            for field in fields(self):
                if field.type is bool:
                    check_flag(field.name, getattr(self, field.name))
            return
        can, rows = self.abilities, table.rows
        has_covariates = bool(listed(self.adjust)) or rows.covariates is not None
        self.check_roles(rows.weights is not None, has_covariates, table.is_in_memory)
        if can.target == "required" or (can.target == "optional" and rows.target is not None):
            table.y.check_varies()
            if (task := table.y.task) not in can.tasks:
                raise ValueError(
                    f"{self!r} cannot do {task}. Check task (--task), or use a method that can: "
                    f"{methods_that(lambda can: task in can.tasks)}."
                )
            if not table.is_in_memory and task not in _TASKS_ON_DASK:
                raise _needs_memory(f"the task {task!r}")
        if table.n_rows < 2:
            raise ValueError("X has 1 sample; at least two rows are needed.")

    def check_roles(self, has_weights: bool, has_covariates: bool, is_in_memory: bool) -> None:
        """The refusals that need no table."""
        if has_weights and not self.abilities.takes_weights:
            raise ValueError(
                f"{type(self).__name__} cannot weigh rows. Use a method that can: "
                f"{methods_that(lambda can: can.takes_weights)}."
            )
        if is_in_memory:
            return
        if not self.abilities.on_dask:
            raise ValueError(
                f"{type(self).__name__} needs its table in memory. Give it a sample of the rows, "
                f"or use a method that runs on Dask: {methods_that(lambda can: can.on_dask)}."
            )
        if has_weights or has_covariates:
            raise _needs_memory("weights" if has_weights else "covariates (adjust)")

    def _fit_table(self, table: Table) -> Self:
        self.check(table)
        self._roles = roles = self.roles(table)
        k = self._count()
        ranked, self._flaws = self._prepare(table)
        self._usable = usable = np.flatnonzero(self._flaws == USABLE)
        self._keep = roles.columns(roles.kept)
        usable_keep = np.searchsorted(usable, self._keep[self._flaws[self._keep] == USABLE])

        ranking = Ranking(usable, np.empty(0))
        if len(usable):
            usable_k = None if k is None else roles.count_to_rank(k, usable)
            ranking = self._rank(ranked.take_columns(usable), usable_k, usable_keep)
        if k is None:
            k = len(roles.units(np.append(self._keep, usable[ranking.order])))
            k = max(k, int(not (len(usable) or self.abilities.may_choose_none)))
        self._ranking, self.order_ = ranking, self._complete(ranking.order, k)
        self.k_ = len(roles.units(self.order_) if roles.blocks else self.order_)
        worst = ranking.scores.min(initial=0.0)
        self.scores_: Floats = self._widen(ranking.scores, worst and np.nextafter(worst, -np.inf))
        merged = self._flaws == MERGED
        self.scores_[merged] = self.scores_[roles.leaders[merged]]
        self._remember_columns(table)
        return self

    def _prepare(self, table: Table) -> tuple[Table, Array]:
        """The table that the method can rank, with the same columns, and each column's flaw."""
        can, roles = self.abilities, self._roles
        if not table.is_in_memory:
            return table, find_flaws(table, can.sees_gaps)
        if len(roles.covariates):
            own = as_covariates(table.take_columns(roles.covariates))
            table = table.with_rows(covariates=own.beside(table.rows.covariates))
            if table.rows.target is not None:
                check_something_is_left(table.rows)
        table, merged = roles.merge_indicators(table)
        ranked, is_fixed = prepare(table, can, getattr(self, "clip", True))
        flaws = find_flaws(table, can.sees_gaps)
        flaws[is_fixed & (flaws == USABLE)] = EXPLAINED
        flaws[merged], flaws[roles.covariates] = MERGED, COVARIATE
        return ranked, flaws

    def _count(self) -> int | None:
        if self.k is None:
            return None
        n_kept, n_units = len(self._roles.kept), self._roles.n_units
        k = n_units if isinstance(self.k, str) else int(self.k)
        if k < n_kept:
            raise ValueError(f"keep names {n_kept} columns, which is more than k={k}.")
        if k > n_units:
            warnings.warn(f"k={k} is above the {n_units} columns; all are kept.", stacklevel=4)
        return min(k, n_units)

    def _complete(self, usable_order: Ints, k: int) -> Ints:
        """The columns of the top `k` units: the kept ones, the method's, then the unusable ones."""
        flawed = np.flatnonzero((self._flaws != USABLE) & (self._flaws < COVARIATE))
        units = self._roles.units(np.concatenate([self._keep, self._usable[usable_order], flawed]))
        return self._roles.columns(units[:k])

    def _widen(self, values: Array, fill: Any) -> Array:
        """Spread a last axis over usable columns to one over all input columns."""
        dtype = object if values.dtype.kind in "OU" else np.result_type(values, fill)
        wide = np.full((*values.shape[:-1], len(self._flaws)), fill, dtype)
        wide[..., self._usable] = values
        return wide

    def subset(self, k: int) -> Ints:
        """The columns that the method would choose for a `k` no larger than the fitted one.

        A block counts once, so there may be more than `k` of them.
        """
        roles, resize = self._roles, self._ranking.resize
        if resize is not None and len(roles.kept) < k < self.k_:
            return self._complete(self._ranking.subset(roles.count_to_rank(k, self._usable)), k)
        return roles.columns(roles.units(self.order_)[:k]) if roles.blocks else self.order_[:k]

    def fit_each(self, table: Table, settings: Sequence[dict[str, Any]]) -> Iterator[Self]:
        """A fitted copy per setting, in order. A method may reuse work from one to the next."""
        for setting in settings:
            yield clone(self).set_params(**setting).fit(table)

    def summary(self, all_columns: bool = False) -> pd.DataFrame:
        """A row per chosen column, best first; with `all_columns`, the others follow by score."""
        check_is_fitted(self, "order_")
        columns = self.order_
        if all_columns:
            by_score = np.lexsort((-self.scores_, self._flaws != USABLE))
            columns = pd.unique(np.concatenate([columns, by_score]))
        notes = FLAW_NAMES[self._flaws[columns]]
        notes[: len(self._keep)] = "kept"
        details = self._ranking.details.items()
        leaders = self._roles.leaders[columns]
        blocks = {int(own[0]): name for name, own in self._roles.blocks.items()}
        return pd.DataFrame(
            {
                "rank": pd.factorize(leaders)[0] + 1,
                "feature": column_names(self._names, columns),
                **({"block": [blocks.get(j, "") for j in leaders.tolist()]} if blocks else {}),
                "score": self.scores_[columns],
                **{name: self._widen(v, np.nan)[columns] for name, v in details},
                "note": notes,
            }
        )

    def plot(self) -> "Figure":  # noqa: UP037
        """A Matplotlib figure of the chosen columns' scores."""
        from featsift.report.figures import ranking

        return ranking(self.summary(), type(self).__name__).figure()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self.abilities.target == "required"
        return tags


def _is_compound(y: Any) -> bool:
    """Whether it has several columns, or fields. Nothing is computed."""
    has_fields = bool(getattr(getattr(y, "dtype", None), "names", None))
    return has_fields or (getattr(y, "ndim", 1) == 2 and y.shape[1] > 1)


def _needs_memory(what: str) -> ValueError:
    return ValueError(
        f"No method takes {what} on Dask. Give it a sample of the rows in memory, as in "
        "X.sample(frac=0.1).compute()."
    )


@dataclass(eq=False, repr=False)
class ClippingSelector(Selector):
    """A method that uses a range, sd or correlation. `clip` tames wild values first."""

    _: KW_ONLY
    clip: bool = True
