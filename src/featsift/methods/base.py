"""The contract that every selector keeps."""

import warnings
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from featsift.methods.ranking import Ranking
from featsift.methods.transformer import ColumnKeeper
from featsift.runtime.arrays import Array, Floats, Ints
from featsift.runtime.options import check_choice, check_count
from featsift.runtime.threads import threads
from featsift.table.convert import as_table
from featsift.table.table import Table, column_names
from featsift.table.target import CLASSIFICATION, REGRESSION
from featsift.table.usable import FLAW_NAMES, USABLE, find_flaws

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TargetUse = Literal["required", "optional", "ignored"]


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

    k: int | str | None
    keep: Any
    task: str
    n_jobs: int | None

    # A method declares what it can do here, and implements `_rank`.
    _sees_missing = False  # Whether a gap is a value to it, rather than something to fill.
    _chooses_k = False  # Whether it accepts k=None.
    takes_partitions = False  # Whether it can rank a PartitionedTable.

    def _target_use(self) -> TargetUse:
        return "required"

    def _tasks(self) -> tuple[str, ...]:
        return CLASSIFICATION, REGRESSION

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
            table = as_table(X, None if self._target_use() == "ignored" else y, self.task)
            return self._fit_table(table)

    def check(self, table: Table | None = None) -> None:
        """Raise ValueError for a bad parameter, or for a table that the method cannot rank."""
        if table is None:
            check_count("k", self.k, also=["all", None] if self._chooses_k else ["all"])
            check_choice("task", self.task, ("auto", CLASSIFICATION, REGRESSION))
            self._check_options()
            return
        if table.is_partitioned and not self.takes_partitions:
            raise ValueError(
                f"{type(self).__name__} needs its table in memory. Give it a sample of the rows, "
                "or use a method that runs on Dask: mrmr, jmi, jmim, cmim, disr, info-gain, f-test."
            )
        use = self._target_use()
        if use == "required" or (use == "optional" and table.target is not None):
            table.y.check_varies()
            if table.y.task not in self._tasks():
                raise ValueError(
                    f"{self!r} cannot do {table.y.task}. If the target holds classes, set task "
                    "(--task) to 'classification'; otherwise choose another method."
                )
        if table.n_rows < 2:
            raise ValueError("X has 1 sample; at least two rows are needed.")

    def _fit_table(self, table: Table) -> Self:
        self.check(table)
        self._keep = table.locate(self.keep, "keep")
        k = self._count(table.n_columns)
        self._flaws = find_flaws(table, self._sees_missing)
        self._usable = usable = np.flatnonzero(self._flaws == USABLE)
        usable_keep = np.searchsorted(usable, self._keep[self._flaws[self._keep] == USABLE])

        ranking = Ranking(usable, np.empty(0))
        if len(usable):
            n_flawed_kept = len(self._keep) - len(usable_keep)
            usable_k = None if k is None else int(np.clip(k - n_flawed_kept, 1, len(usable)))
            ranking = self._rank(table.take_columns(usable), usable_k, usable_keep)

        if k is None:
            k = max(1, len(np.union1d(self._keep, usable[ranking.order])))
        self.order_ = self._complete(ranking.order, k)
        worst = ranking.scores.min(initial=0.0)
        self.scores_: Floats = self._widen(ranking.scores, worst and np.nextafter(worst, -np.inf))
        self._details = ranking.details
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

    def top(self, k: int) -> Ints:
        """The columns that the method would choose for a `k` no larger than the fitted one."""
        return self.order_[:k]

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
        return pd.DataFrame(
            {
                "rank": np.arange(1, len(columns) + 1),
                "feature": column_names(self._names, columns),
                "score": self.scores_[columns],
                **{name: self._widen(v, np.nan)[columns] for name, v in self._details.items()},
                "note": notes,
            }
        )

    def plot(self) -> "Figure":
        """A Matplotlib figure of the chosen columns' scores."""
        from featsift.report.figures import ranking

        return ranking(self.summary(), type(self).__name__).figure()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self._target_use() == "required"
        return tags
