"""Splits that keep a group together, run forward in time, and balance the classes."""

from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy import stats

from featsift.runtime.arrays import Ints
from featsift.table.column import as_series, as_times
from featsift.table.convert import check_length, check_paired
from featsift.table.rows import Rows
from featsift.table.table import Table
from featsift.table.targets.base import Target

Fold: TypeAlias = tuple[Ints, Ints]  # Training rows and test rows.
_ENOUGH_ROWS, _ENOUGH_PER_CLASS = 20_000, 1_000


class TooLittleDataError(ValueError):
    """No split leaves something both to learn from and to score."""


def make_folds(rows: Rows, n_splits: int, seed: int) -> list[Fold]:
    """Up to `n_splits` folds. Each can be trained on and scored."""
    target, units = rows.y, rows.units()
    n_splits = min(n_splits, target.most_folds(units))
    part = _deal(target.strata(), units, max(n_splits, 1), np.random.default_rng(seed))
    masks = [(part != i, part == i) for i in range(n_splits)]
    if rows.times is not None:
        # The first period is twice as long, so that even the first fold has rows to learn from.
        ranks = stats.rankdata(rows.times) - 1  # Tied times share their middle rank.
        periods = np.maximum(ranks * (n_splits + 2) // len(ranks), 1)
        periods = np.unique(periods, return_inverse=True)[1]
        apart = masks if rows.groups is not None else [(np.True_, np.True_)] * n_splits
        masks = [
            (train & (periods <= i), test & (periods == i + 1))
            for i, (train, test) in enumerate(apart)
        ]
    folds = [(np.flatnonzero(train), np.flatnonzero(test)) for train, test in masks]
    folds = [fold for fold in folds if all(target.take(side).varies() for side in fold)]
    if not folds:
        need = target.least_to_split.format("rows" if rows.groups is None else "groups")
        if rows.times is not None:
            need += ", and several different times, over which the target varies"
        raise TooLittleDataError(
            f"There is too little data to cross-validate: it takes {need}. A ranking needs less."
        )
    return folds


def with_ties(table: Table, X: Any, group: Any = None, time: Any = None) -> Table:
    """Check and add a group and a time per row of `table`, which was made from `X`."""
    found: dict[str, Any] = {}
    for option, column in (("group", group), ("time", time)):
        if column is None:
            continue
        check_paired(X, column, option)
        series = as_series(column, option)
        check_length(table, len(series), option)
        title = option if series.name is None else f"The {option} column {series.name!r}"
        if series.isna().any():
            raise ValueError(f"{title} is missing in {series.isna().sum():,} row(s). Fill them in.")
        found[option] = pd.factorize(series)[0] if option == "group" else as_times(series, title)
    return table.with_rows(groups=found.get("group"), times=found.get("time"))


def thinned(fold: Fold, target: Target) -> Fold:
    """A large fold on fewer rows, which is enough to compare sets of columns with each other."""

    def thin(rows: Ints) -> Ints:
        share = _ENOUGH_ROWS / len(rows)
        if target.n_classes and share < 1:
            sizes = np.bincount(target.values[rows])
            share = max(share, _ENOUGH_PER_CLASS / np.sort(sizes)[-2])
        return rows if share >= 1 else rows[np.random.default_rng(0).random(len(rows)) < share]

    return thin(fold[0]), thin(fold[1])


def _deal(values: Ints, units: Ints, n_splits: int, rng: np.random.Generator) -> Ints:
    """A fold per row. Units are dealt in turn, like cards, sorted by stratum and then by size.

    A unit counts as its rarest stratum.
    """
    rarity = np.argsort(np.argsort(np.bincount(values), kind="stable"))[values]
    sizes = np.bincount(units)
    strata = np.full(len(sizes), len(rarity))
    np.minimum.at(strata, units, rarity)
    order = np.lexsort((rng.random(len(sizes)), -np.log2(sizes).astype(int), strata))
    part = np.empty(len(sizes), np.int64)
    part[order] = np.arange(len(sizes)) % n_splits
    return part[units]
