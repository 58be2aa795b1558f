"""Splits that keep a group together, run forward in time, and balance the classes."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy import stats

from featsift.runtime.arrays import Floats, Ints
from featsift.table.column import as_series, encode_column
from featsift.table.convert import check_length, check_paired
from featsift.table.table import Table
from featsift.table.target import Target

Fold: TypeAlias = tuple[Ints, Ints]  # Training rows and test rows.
_ENOUGH_ROWS, _ENOUGH_PER_CLASS = 20_000, 1_000


class TooLittleDataError(ValueError):
    """No split leaves something both to learn from and to score."""


@dataclass(frozen=True)
class Design:
    """What ties rows together: a group number, a time, both or neither."""

    groups: Ints | None = None
    times: Floats | None = None

    def take(self, rows: Ints) -> "Design":
        return Design(*(None if each is None else each[rows] for each in (self.groups, self.times)))  # type: ignore[arg-type]

    def units(self, n_rows: int) -> Ints:
        """Per row, the number of the independent unit that it belongs to."""
        return np.arange(n_rows) if self.groups is None else pd.factorize(self.groups)[0]

    def folds(self, target: Target, n_splits: int, seed: int) -> list[Fold]:
        """Up to `n_splits` folds. Each can be trained on and scored."""
        units = self.units(len(target.values))
        n_splits = min(n_splits, _most_splits(target, units))
        part = _deal(target, units, max(n_splits, 1), np.random.default_rng(seed))
        masks = [(part != i, part == i) for i in range(n_splits)]
        if self.times is not None:
            # The first period is twice as long, so that even the first fold has rows to learn from.
            ranks = stats.rankdata(self.times) - 1  # Tied times share their middle rank.
            periods = np.maximum(ranks * (n_splits + 2) // len(ranks), 1)
            periods = np.unique(periods, return_inverse=True)[1]
            apart = masks if self.groups is not None else [(np.True_, np.True_)] * n_splits
            masks = [
                (train & (periods <= i), test & (periods == i + 1))
                for i, (train, test) in enumerate(apart)
            ]
        folds = [
            (np.flatnonzero(train), np.flatnonzero(test))
            for train, test in masks
            if _varies(target, train) and _varies(target, test)
        ]
        if not folds:
            raise TooLittleDataError(self._shortage(target))
        return folds

    def _shortage(self, target: Target) -> str:
        unit = "rows" if self.groups is None else "groups"
        need = (
            f"at least 8 {unit}" if target.classes is None else f"at least 3 {unit} in two classes"
        )
        if self.times is not None:
            need += ", and several different times, over which the target varies"
        return f"There is too little data to cross-validate: it takes {need}. A ranking needs less."

    def describe(self) -> str:
        rules = ["keep each group together"] * (self.groups is not None)
        rules += ["run forward in time"] * (self.times is not None)
        return f"folds that {' and '.join(rules)}" if rules else "folds"


def as_design(X: Any, table: Table, groups: Any = None, times: Any = None) -> Design:
    """Check a group and a time per row of `table`, which was made from `X`."""
    found: dict[str, Any] = {}
    for option, column in (("group", groups), ("time", times)):
        if column is None:
            continue
        check_paired(X, column, option)
        series = as_series(column, option)
        check_length(table, len(series), option)
        title = option if series.name is None else f"The {option} column {series.name!r}"
        if series.isna().any():
            raise ValueError(f"{title} is missing in {series.isna().sum():,} row(s). Fill them in.")
        found[option] = pd.factorize(series)[0] if option == "group" else as_times(series, title)
    return Design(found.get("group"), found.get("time"))


def thinned(fold: Fold, target: Target) -> Fold:
    """A large fold on fewer rows, which is enough to compare sets of columns with each other."""

    def thin(rows: Ints) -> Ints:
        share = _ENOUGH_ROWS / len(rows)
        if target.classes is not None and share < 1:
            sizes = np.bincount(target.values[rows])
            share = max(share, _ENOUGH_PER_CLASS / np.sort(sizes)[-2])
        return rows if share >= 1 else rows[np.random.default_rng(0).random(len(rows)) < share]

    return thin(fold[0]), thin(fold[1])


def as_times(series: pd.Series, title: str) -> Floats:
    if isinstance(series.dtype, pd.CategoricalDtype) and series.cat.ordered:
        series = series.cat.codes
    times, levels = encode_column(series)
    if levels is None:
        return times
    try:
        return encode_column(pd.to_datetime(series.astype(str), format="ISO8601", utc=True))[0]
    except ValueError:
        raise ValueError(
            f"{title} must hold numbers, dates or ISO 8601 text, not text such as {levels[0]!r}."
        ) from None


def _varies(target: Target, rows: Any) -> bool:
    values = target.values[rows]
    return len(values) > 1 and bool(values.min() < values.max())


def _most_splits(target: Target, units: Ints) -> int:
    """Each test fold needs two classes, or two numbers."""
    if target.classes is None:
        return min(int(units.max()) + 1, len(units) // 2)
    pairs = np.unique(units * target.n_classes + target.values)
    return int(np.sort(np.bincount(pairs % target.n_classes, minlength=2))[-2])


def _deal(target: Target, units: Ints, n_splits: int, rng: np.random.Generator) -> Ints:
    """A fold per row. Units are dealt in turn, like cards, sorted by class and then by size.

    A unit counts as its rarest class. A numeric target is treated as five classes.
    """
    values = target.values
    if target.classes is None:
        values = np.searchsorted(np.quantile(values, [0.2, 0.4, 0.6, 0.8]), values)
    rarity = np.argsort(np.argsort(np.bincount(values), kind="stable"))[values]
    sizes = np.bincount(units)
    strata = np.full(len(sizes), len(rarity))
    np.minimum.at(strata, units, rarity)
    order = np.lexsort((rng.random(len(sizes)), -np.log2(sizes).astype(int), strata))
    part = np.empty(len(sizes), np.int64)
    part[order] = np.arange(len(sizes)) % n_splits
    return part[units]
