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
from featsift.methods.ranking import Ranking
from featsift.methods.transformer import ColumnKeeper
from featsift.runtime.arrays import Array, Floats, Ints
from featsift.runtime.memory import TooLargeError
from featsift.runtime.options import check_choice, check_count, check_flag
from featsift.runtime.threads import threads
from featsift.table.source import as_source
from featsift.table.table import Table, column_names
from featsift.table.targets.kinds import TASKS
from featsift.table.usable import FLAW_NAMES, USABLE, find_flaws

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(eq=False, repr=False)
class Selector(ColumnKeeper):
    """A scikit-learn transformer that keeps the best `k` columns.

    Parameters
    ----------
    k : how many columns to keep, or "all".
    keep : columns that come first and count toward `k`: names, or positions for an array.
    task : "classification", "regression", or "auto" to judge by the target.
    n_jobs : threads; None means the cores that the process may use. It never changes the result.

    Attributes
    ----------
    order_ : positions of the chosen columns, best first.
    scores_ : a number per input column; higher is better.
    """

    k: int | str | None = 10
    _: KW_ONLY
    keep: Any = None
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

    def fit(self, X: Any, y: Any = None) -> Self:
        """Rank the columns of an array, sparse matrix or data frame, in memory or on Dask."""
        with threads(self.n_jobs):
            self.check()
            table = as_source(X).table(None if self.abilities.target == "ignored" else y, self.task)
            if table.rows.target is not None:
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
        can = self.abilities
        if not (table.is_in_memory or can.on_dask):
            raise ValueError(
                f"{type(self).__name__} needs its table in memory. Give it a sample of the rows, "
                f"or use a method that runs on Dask: {methods_that(lambda can: can.on_dask)}."
            )
        if can.target == "required" or (can.target == "optional" and table.rows.target is not None):
            table.y.check_varies()
            if (task := table.y.task) not in can.tasks:
                raise ValueError(
                    f"{self!r} cannot do {task}. Check task (--task), or use a method that can: "
                    f"{methods_that(lambda can: task in can.tasks)}."
                )
        if table.n_rows < 2:
            raise ValueError("X has 1 sample; at least two rows are needed.")

    def _fit_table(self, table: Table) -> Self:
        self.check(table)
        self._keep = table.locate(self.keep, "keep")
        k = self._count(table.n_columns)
        self._flaws = find_flaws(table, self.abilities.sees_gaps)
        self._usable = usable = np.flatnonzero(self._flaws == USABLE)
        usable_keep = np.searchsorted(usable, self._keep[self._flaws[self._keep] == USABLE])
        self._n_flawed_kept = len(self._keep) - len(usable_keep)

        ranking = Ranking(usable, np.empty(0))
        if len(usable):
            usable_k = None if k is None else self._usable_count(k)
            ranking = self._rank(table.take_columns(usable), usable_k, usable_keep)
        if k is None:
            k = max(len(np.union1d(self._keep, usable[ranking.order])), not len(usable))
        self._ranking, self.order_ = ranking, self._complete(ranking.order, k)
        worst = ranking.scores.min(initial=0.0)
        self.scores_: Floats = self._widen(ranking.scores, worst and np.nextafter(worst, -np.inf))
        self._remember_columns(table)
        return self

    def _count(self, n_columns: int) -> int | None:
        if self.k is None:
            return None
        k = n_columns if isinstance(self.k, str) else int(self.k)
        if k < len(self._keep):
            raise ValueError(f"keep names {len(self._keep)} columns, which is more than k={k}.")
        if k > n_columns:
            warnings.warn(f"k={k} is above the {n_columns} columns; all are kept.", stacklevel=4)
        return min(k, n_columns)

    def _usable_count(self, k: int) -> int:
        return int(np.clip(k - self._n_flawed_kept, 1, len(self._usable)))

    def _complete(self, usable_order: Ints, k: int) -> Ints:
        """The top `k` input columns: the kept ones, the method's, then the unusable ones."""
        parts = [self._keep, self._usable[usable_order], np.flatnonzero(self._flaws)[:k]]
        return np.asarray(pd.unique(np.concatenate(parts))[:k], np.int64)

    def _widen(self, values: Array, fill: Any) -> Array:
        """Spread a last axis over usable columns to one over all input columns."""
        dtype = object if values.dtype.kind in "OU" else np.result_type(values, fill)
        wide = np.full((*values.shape[:-1], len(self._flaws)), fill, dtype)
        wide[..., self._usable] = values
        return wide

    def subset(self, k: int) -> Ints:
        """The columns that the method would choose for a `k` no larger than the fitted one."""
        if self._ranking.resize is None or not len(self._keep) < k < len(self.order_):
            return self.order_[:k]
        return self._complete(self._ranking.subset(self._usable_count(k)), k)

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
        return pd.DataFrame(
            {
                "rank": np.arange(1, len(columns) + 1),
                "feature": column_names(self._names, columns),
                "score": self.scores_[columns],
                **{name: self._widen(v, np.nan)[columns] for name, v in details},
                "note": notes,
            }
        )

    def plot(self) -> "Figure":
        """A Matplotlib figure of the chosen columns' scores."""
        from featsift.report.figures import ranking

        return ranking(self.summary(), type(self).__name__).figure()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self.abilities.target == "required"
        return tags


@dataclass(eq=False, repr=False)
class ClippingSelector(Selector):
    """A method that uses a range, sd or correlation. `clip` tames wild values first."""

    _: KW_ONLY
    clip: bool = True
