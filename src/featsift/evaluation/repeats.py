"""Rows that repeat each other. Split between folds, they would let a model look the answer up."""

from collections.abc import Collection, Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd

from featsift.runtime.arrays import Array, Floats, Ints
from featsift.table.identifiers import is_id_name
from featsift.table.table import Table

_LEAST_SUBJECTS, _LEAST_REPEATS = 10, 5
_MOST_DISAGREEMENT = 0.1  # Of the target within a subject, against that between any two rows.
_HASHED_COLUMNS, _JUDGED_ROWS = 200, 2_000


class Repeats(NamedTuple):
    """Rows that match in all the `columns` have one number in `groups`."""

    columns: list[Hashable]
    groups: Ints


def find_subjects(table: Table, spared: Collection[Hashable]) -> Repeats | None:
    """A column named like an id whose rows share their target, and a number per subject."""
    if table.source_names is None:
        return None
    for j, name in enumerate(table.names()):
        if name in spared or not is_id_name(str(name)):
            continue
        subjects = pd.factorize(table.columns([j])[0])[0]
        unknown = np.flatnonzero(subjects < 0)
        n_subjects = subjects.max() + 1
        subjects[unknown] = n_subjects + np.arange(len(unknown))
        order = np.argsort(subjects, kind="stable")
        repeats = np.flatnonzero(np.diff(subjects[order]) == 0)
        # With a value or two per class, an id names the class, and the leak check tells.
        if (
            n_subjects < max(_LEAST_SUBJECTS, 3 * table.y.n_classes)
            or len(repeats) < _LEAST_REPEATS
        ):
            continue
        values = table.y.values
        first, second = values[order[repeats]], values[order[repeats + 1]]
        if not table.y.n_classes:
            disagreement = np.square(first - second).mean() / (2 * values.var())
        else:
            disagreement = (first != second).mean() / (1 - _match_chance(values))
        if disagreement <= _MOST_DISAGREEMENT:
            return Repeats([name], subjects)
    return None


def find_copies(table: Table) -> Repeats | None:
    """A number per distinct row, if rows repeat although the columns are too varied for luck."""
    if table.is_sparse:
        return None
    cells = table.columns(slice(None, None, -(-table.n_columns // _HASHED_COLUMNS)))
    distinct = _number_rows(cells)
    if distinct.max() + 1 == table.n_rows:
        return None
    if len(cells) < table.n_columns:
        distinct = _number_rows(
            np.array(table.map_columns(lambda _a, _b, block: _number_rows(block)))
        )
    firsts = np.unique(distinct, return_index=True)[1]
    # Related columns match together, so only the five most varied are trusted to be independent.
    chances = sorted(_match_chance(column[firsts[:_JUDGED_ROWS]]) for column in cells)
    is_luck = np.prod(chances[:5]) * table.n_rows > 0.01
    return None if is_luck or len(firsts) == table.n_rows else Repeats(table.names(), distinct)


def _number_rows(cells: Floats) -> Ints:
    hashes = pd.util.hash_pandas_object(pd.DataFrame(cells.T, copy=False), index=False)
    return np.asarray(pd.factorize(hashes)[0])


def _match_chance(values: Array) -> float:
    """The chance that two rows drawn at random have the same value."""
    return float(np.square(np.unique(values, return_counts=True)[1] / len(values)).sum())
