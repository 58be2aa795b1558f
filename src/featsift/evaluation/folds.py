"""Splits that keep a group together, run forward in time, and balance the classes."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.model_selection import check_cv

from featsift.runtime.arrays import Ints, Mask
from featsift.runtime.options import check_count
from featsift.table.column import as_series, as_times
from featsift.table.convert import check_length, check_paired
from featsift.table.rows import Rows
from featsift.table.sample import deal_units
from featsift.table.table import Table
from featsift.table.targets.base import Target

type Fold = tuple[Ints, Ints]  # Training rows and test rows.
_ENOUGH_ROWS, _ENOUGH_PER_CLASS = 20_000, 1_000


class TooLittleDataError(ValueError):
    """No split leaves something both to learn from and to score."""


def make_folds(rows: Rows, n_splits: int, seed: int) -> list[Fold]:
    """Up to `n_splits` folds. Each can be trained on and scored."""
    target, units = rows.y, rows.units()
    n_splits = min(n_splits, target.most_folds(units))
    part = deal_units(target.strata(), units, max(n_splits, 1), np.random.default_rng(seed))
    masks = [(part != i, part == i) for i in range(n_splits)]
    if rows.times is not None:
        # The first period is twice as long, so that even the first fold has rows to learn from.
        ranks = stats.rankdata(rows.times) - 1  # Tied times share their middle rank.
        periods = np.maximum(ranks * (n_splits + 2) // len(ranks), 1)
        periods = np.unique(periods, return_inverse=True)[1]
        # A group that lies within one period is on one side anyway. The others are dealt.
        spans = np.bincount(units, periods != periods[np.unique(units, True)[1]][units])[units] > 0
        masks = [
            ((train | ~spans) & (periods <= i), (test | ~spans) & (periods == i + 1))
            for i, (train, test) in enumerate(masks)
        ]
    is_scored = ~is_alone_in_class(rows)
    folds = [(np.flatnonzero(train), np.flatnonzero(test & is_scored)) for train, test in masks]
    folds = [fold for fold in folds if all(target.take(side).varies() for side in fold)]
    if not folds:
        need = target.least_to_split.format("rows" if rows.groups is None else "groups")
        if rows.times is not None:
            need += ", and several different times, over which the target varies"
        raise TooLittleDataError(
            f"There is too little data to cross-validate: it takes {need}. A ranking needs less."
        )
    return folds


def can_split(rows: Rows) -> bool:
    try:
        return len(make_folds(rows, 5, 0)) > 1
    except TooLittleDataError:
        return False


def is_alone_in_class(rows: Rows) -> Mask:
    """Such a row cannot be both learned from and tested, so it is only learned from."""
    if not rows.y.n_classes:
        return np.zeros(len(rows.y.values), bool)
    return np.asarray(np.bincount(rows.y.values)[rows.y.values] == 1)


def is_count(cv: Any) -> bool:
    """Whether `cv` leaves the folds to `make_folds`."""
    if cv is not None and np.isscalar(cv):
        check_count("cv (--cv)", cv, least=2)
    return cv is None or isinstance(cv, Integral)


def given_folds(cv: Any, rows: Rows, groups: Any, places: Ints, n_given: int) -> list[Fold]:
    """From a splitter, or from pairs of rows among `n_given`, of which `rows` are at `places`."""
    if hasattr(cv, "split"):
        places, n_given = np.arange(len(places)), len(places)
    y = rows.y.values if rows.y.values.dtype.names is None else rows.y.strata()
    position = np.full(n_given, -1)
    position[places] = np.arange(len(places))
    try:
        pairs = list(check_cv(cv).split(places[:, None], y, groups))
        sides = [(position[train], position[test]) for train, test in pairs]
    except (IndexError, TypeError) as flaw:
        raise ValueError(
            f"cv must be a count, a splitter, or pairs of training and test positions: {flaw}."
        ) from None
    folds = [(train[train >= 0], test[test >= 0]) for train, test in sides]
    if not folds or not all(len(side) for fold in folds for side in fold):
        raise ValueError("cv must give folds, each with training rows and test rows.")
    if any(np.isin(test, train).any() for train, test in folds):
        raise ValueError("cv tests on rows that it also trains on.")
    return folds


def runs_forward(rows: Rows, folds: Sequence[Fold]) -> bool:
    return rows.times is not None or all(train.max() < test.min() for train, test in folds)


def retests(folds: Sequence[Fold]) -> float:
    """How often a tested row is tested. Repeated folds bring no new rows."""
    tested = np.concatenate([test for _, test in folds])
    return len(tested) / int(np.count_nonzero(np.bincount(tested)))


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
