"""Columns that name rows rather than measure them. In a sorted file they predict perfectly."""

import re
from enum import StrEnum

import numpy as np

from featsift.runtime.arrays import Floats
from featsift.table.table import Table

_ID_WORDS = frozenset("id uid uuid guid pid eid idx rowid rownum rowname rownames mrn".split())
_THINGS = (
    "row|line|record|obs|observation|case|sample|subject|patient|participant|respondent|customer|"
    "cust|client|user|member|employee|emp|student|account|acct|order|invoice|ticket|policy|"
    "transaction|passenger|serial|sequence|seq|sr|sl|s|item|product|id"
)
_ID_NAME = re.compile(
    rf"(?:{_THINGS}) ?(?:id|no|nr|num|number|key|code|index|names?|#)"
    r"|row|record|obs|case|sample|subject|patient|participant|respondent|customer|serial|index|"
    r"key|no|nr|#|№|unnamed 0|level 0|编号|序号|番号|номер"
)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+|[^\W\d_]+|[#№]")
_LEAST_NAMED, _LEAST_COUNTED, _LEAST_SHUFFLED, _LEAST_TEXT = 3, 10, 50, 20
_FIRST_ROWS = 12


class IdKind(StrEnum):
    """Why a column only names its rows, in the words of `summary()`."""

    UNIQUE_TEXT = "id: different text in every row"
    MOSTLY_UNIQUE_TEXT = "id: different text in most rows"
    NAMED = "id: by its name, and it rarely repeats"
    SUBJECT = "id: it names the subject of several rows"
    COUNTER = "row counter"
    SHUFFLED_COUNTER = "row counter, in another order"
    GAPPY_COUNTER = "row counter, with gaps"

    @property
    def counts_rows(self) -> bool:
        return self in (IdKind.COUNTER, IdKind.SHUFFLED_COUNTER, IdKind.GAPPY_COUNTER)


def find_identifiers(table: Table) -> dict[int, IdKind]:
    """Each column of ids or row counters."""
    if table.is_sparse or table.n_rows < _LEAST_NAMED:
        return {}
    is_text = table.n_levels > 0
    first = np.asarray(table.source[:_FIRST_ROWS][:, table.positions], np.float64)
    # Ids are whole and mostly distinct even in the first rows, which rules out most columns.
    is_whole = ~(np.abs(first - np.rint(first)) > 0).any(axis=0)
    n_repeats = (np.diff(np.sort(first, axis=0), axis=0) == 0).sum(axis=0)
    columns = np.flatnonzero(is_whole & (4 * n_repeats <= 3 * len(first)))
    found = {}
    for j, name in zip(columns.tolist(), table.names(columns), strict=True):
        is_named = table.source_names is not None and is_id_name(str(name))
        if is_text[j]:
            if 2 * len(table.levels(j)) >= table.n_rows:  # type: ignore[arg-type]
                found[j] = _text_reason(table.columns([j])[0], is_named)
        elif is_named or (n_repeats[j] == 0 and np.ptp(first[:, j]) < 2 * table.n_rows):
            values = table.source[:, table.positions[j]].astype(np.float64)
            found[j] = _number_reason(values, is_named, j == 0)
    return {j: reason for j, reason in found.items() if reason}


def words_of(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def is_id_name(name: str) -> bool:
    words = words_of(name)
    if words and (words[-1] in _ID_WORDS or (words[0] == "id" and not words[-1].isdigit())):
        return True
    return _ID_NAME.fullmatch(" ".join(words)) is not None


def _text_reason(codes: Floats, is_named: bool) -> IdKind | None:
    codes = codes[~np.isnan(codes)]
    n_distinct = len(np.unique(codes))
    if n_distinct == len(codes) >= (_LEAST_NAMED if is_named else _LEAST_COUNTED):
        return IdKind.UNIQUE_TEXT
    if n_distinct >= (0.5 if is_named else 0.9) * len(codes) and len(codes) >= _LEAST_TEXT:
        return IdKind.MOSTLY_UNIQUE_TEXT
    return None


def _number_reason(values: Floats, is_named: bool, is_first: bool) -> IdKind | None:
    n_rows = len(values)
    values = values[~np.isnan(values)]
    if len(values) < max(0.9 * n_rows, _LEAST_NAMED) or (values != np.rint(values)).any():
        return None
    steps = np.diff(values)
    starts_low = values.min() in (0, 1)
    # Years and ages can rise by one too, so a count must look like a row number, or be long.
    least = _LEAST_NAMED if is_named else _LEAST_COUNTED if starts_low else _LEAST_SHUFFLED * 4
    if len(values) >= least and ((steps == 1).all() or (steps == -1).all()):
        return IdKind.COUNTER
    n_distinct = len(np.unique(values))
    if is_named:
        return IdKind.NAMED if 2 * n_distinct >= len(values) > 5 else None
    if is_first and n_distinct == len(values) >= _LEAST_SHUFFLED:
        if starts_low and np.ptp(values) == n_distinct - 1:
            return IdKind.SHUFFLED_COUNTER
        if (steps > 0).all() and (steps == 1).mean() >= 0.8 and values.min() < 10:
            return IdKind.GAPPY_COUNTER
    return None
