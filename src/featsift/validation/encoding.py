"""A fold's columns as a matrix that any model takes. Everything is learned from training rows."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from featsift.runtime.arrays import Floats, Ints
from featsift.table.levels import level_counts, pool_levels, recode
from featsift.table.scaling import clip_columns
from featsift.table.table import Table
from featsift.table.tails import bulk_limits
from featsift.validation.folds import Fold

# "gaps" leaves numbers as they are, "filled" gives gaps the mean, and "scaled" also tames wild
# values, standardises, and marks the gaps in a variable of their own.
Style = Literal["gaps", "filled", "scaled"]
_MOST_LEVELS = 32
_LEAST_MARKED_GAPS = 0.05


@dataclass(frozen=True)
class Encoded:
    """A variable per ROW of `train` and `test`. Variable v comes from the column `owners[v]`."""

    train: Floats
    test: Floats
    owners: Ints

    def variables(self, columns: Ints) -> Ints:
        return np.flatnonzero(np.isin(self.owners, columns))


def encode(table: Table, columns: Ints, fold: Fold, style: Style) -> Encoded:
    """`columns` must be sorted. Text becomes an indicator per common level, and one for gaps."""
    values = table.take_columns(columns).dense()
    train, test = values.take(fold[0], axis=1), values.take(fold[1], axis=1)
    n_levels = table.n_levels[columns]
    numeric = np.flatnonzero(n_levels == 0)
    parts = _numbers(train[numeric], test[numeric], columns[numeric], style)
    parts += [_text(train[j], test[j], n_levels[j], columns[j]) for j in np.flatnonzero(n_levels)]
    if len(parts) == 1:
        return parts[0]
    owners = np.concatenate([part.owners for part in parts])
    order = np.argsort(owners, kind="stable")
    return Encoded(
        np.concatenate([part.train for part in parts])[order],
        np.concatenate([part.test for part in parts])[order],
        owners[order],
    )


def _numbers(train: Floats, test: Floats, owners: Ints, style: Style) -> list[Encoded]:
    parts = [Encoded(train, test, owners)]
    train_gaps, test_gaps = np.isnan(train), np.isnan(test)
    if style == "gaps":
        train[train_gaps.all(axis=1)] = 0  # Boosting cannot bin a column without a value.
        return parts
    if style == "scaled":
        clip_columns(train)
        limits = bulk_limits(train)
        train.clip(*limits, out=train)
        test.clip(*limits, out=test)
    n_present = np.maximum(train.shape[1] - train_gaps.sum(axis=1, keepdims=True), 1)
    means = train.sum(axis=1, keepdims=True, where=~train_gaps) / n_present
    np.copyto(train, means, where=train_gaps)
    np.copyto(test, means, where=test_gaps)
    if style == "filled":
        return parts

    low, high = train.min(axis=1, keepdims=True), train.max(axis=1, keepdims=True)
    np.clip(test, 2 * low - high, 2 * high - low, out=test)
    spans = np.where(high > low, high - low, np.inf)
    sds = ((train - means) / spans).std(axis=1, keepdims=True)  # In spans: no square overflows.
    for side in (train, test):
        side -= means
        side /= spans * np.where(sds > 0, sds, 1)
    marked = np.flatnonzero(train_gaps.mean(axis=1) >= _LEAST_MARKED_GAPS)
    if len(marked):
        parts.append(Encoded(train_gaps[marked] * 1.0, test_gaps[marked] * 1.0, owners[marked]))
    return parts


def _text(train: Floats, test: Floats, n_levels: int, owner: int) -> Encoded:
    states = pool_levels(level_counts(train, n_levels), _MOST_LEVELS, least_rows=1)
    train, test = (np.nan_to_num(recode(side, states), nan=-1) for side in (train, test))
    seen = np.unique(train)[:, None]
    return Encoded((train == seen) * 1.0, (test == seen) * 1.0, np.full(len(seen), owner))
