"""The one search for rows that must share a fold, or be tested in order."""

from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from featsift.evaluation.folds import can_split
from featsift.evaluation.together.copies import exact_copies, joined, near_copies
from featsift.evaluation.together.drift import drifts, is_monotone
from featsift.evaluation.together.sketch import Sketch
from featsift.evaluation.together.subjects import Key, find_subject
from featsift.runtime.arrays import Floats, Ints
from featsift.table.identifiers import is_id_name
from featsift.table.table import Table

_MOST_KEYS, _EDGE, _FIRST_ROWS = 40, 1_000, 30


@dataclass(frozen=True)
class Together:
    """What was found: exact and near copies, a key that names the `subject`, and drift in `times`.

    Rows with one number in `groups` belong together.
    """

    groups: Ints | None = None
    times: Floats | None = None
    subject: Key | None = None
    has_copies: bool = False
    has_near_copies: bool = False

    def __bool__(self) -> bool:
        return self.groups is not None or self.times is not None

    def merged(self, other: Together) -> Together:
        """What either of two samples shows. Its `groups` and `times` are those of one of them."""
        return Together(
            other.groups if self.groups is None else self.groups,
            other.times if self.times is None else self.times,
            other.subject or self.subject,
            self.has_copies or other.has_copies,
            self.has_near_copies or other.has_near_copies,
        )

    def applied(self, table: Table) -> Table:
        found = {"groups": self.groups, "times": self.times}
        return table.with_rows(**{name: each for name, each in found.items() if each is not None})


def find_together(
    table: Table,
    outside: Sequence[Key] = (),
    spared: Collection[Hashable] = (),
    dates: Sequence[Key] = (),
) -> Together:
    """`outside` has keys that are no candidates, such as ids. `spared` columns name no subject."""
    target, sketch, n_rows = table.y.stand_in().ranked(), Sketch.of(table), table.n_rows
    exact = exact_copies(table)
    groups = np.arange(n_rows) if exact is None else exact
    near = near_copies(sketch, _firsts(groups))
    # A tight class is no set of replicates: new rows of that class will be as close.
    if near is not None and 3 * table.y.n_classes <= near.max() + 1 < len(near):
        groups = near[groups]
    else:
        near = None
    keys = [key for key in (*outside, *_keys(table)) if key.name not in spared]
    subject, copies = find_subject(keys, sketch, target, groups), groups
    if subject:
        links = [(np.arange(n_rows), _firsts(each)[each]) for each in (groups, subject[1])]
        groups = joined(np.hstack(links), n_rows)
    found = Together()
    if groups.max() + 1 < n_rows:
        found = Together(groups, None, subject and subject[0], exact is not None, near is not None)
        if not can_split(found.applied(table).rows):
            found, groups = Together(), np.arange(n_rows)
    if table.rows.times is None and (times := _drift(table, sketch, groups, dates)) is not None:
        if subject and not subject[0].is_label:  # It is one more measurement that changes slowly.
            found = replace(
                found, subject=None, groups=copies if copies.max() + 1 < n_rows else None
            )
        ordered = replace(found, times=times)
        return ordered if can_split(ordered.applied(table).rows) else found
    return found


def _firsts(groups: Ints) -> Ints:
    return np.unique(groups, return_index=True)[1]


def _keys(table: Table) -> Iterator[Key]:
    """Text and whole numbers: those named like ids first, then text, then from the edges inward."""
    n_columns, is_text = table.n_columns, table.n_levels > 0
    inward = np.minimum(np.arange(n_columns), np.arange(n_columns)[::-1])
    columns = np.flatnonzero(is_text | (inward < (2 if table.is_sparse else _EDGE)))
    first = table.take_columns(columns).take_rows(np.arange(min(_FIRST_ROWS, table.n_rows))).dense()
    columns = columns[~(np.abs(first - np.rint(first)) > 0).any(axis=1)]
    is_named = np.array([is_id_name(str(name)) for name in table.names(columns)], bool)
    for j in columns[np.lexsort((inward[columns], ~is_text[columns], ~is_named))[:_MOST_KEYS]]:
        yield Key(table.names([j])[0], table.columns([j])[0], bool(is_text[j]), int(j))


def _drift(table: Table, sketch: Sketch, groups: Ints, dates: Sequence[Key]) -> Floats | None:
    """A time per row, if the groups drift in file order. Dates in that order give its direction."""
    clock = next((key for key in dates if is_monotone(key.values)), None)
    rows = np.sort(_firsts(groups))
    is_sorted = np.zeros(len(sketch.columns), bool)
    if clock is None and not table.is_sparse:
        some = table.take_columns(sketch.columns).take_rows(rows[:: -(-len(rows) // 500)])
        is_sorted = is_monotone(some.dense().T / 2)
    if not drifts(sketch, table.y.stand_in().ranked(), rows, is_sorted):
        return None
    if clock is None or pd.isna(clock.values).any():
        return np.arange(table.n_rows, dtype=np.float64)
    return clock.values
