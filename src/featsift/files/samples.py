"""A sample sheet is joined to the data by sample id, never by position."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from featsift.files.notes import Notes
from featsift.files.options import option
from featsift.table.names import fold, listing, match_names

Ids = list[str | None]
_FILE = re.compile(r"[/\\]|\.(?:bam|sam|cram|txt|tsv|tab|counts?|gz|sf)$", re.IGNORECASE)
_MOST_WORDS = 30


def join_samples(data: pd.DataFrame, sheet: pd.DataFrame, notes: Notes) -> pd.DataFrame:
    """`data` with the sheet's other columns. Samples that the sheet lacks get gaps."""
    ours, key, theirs = _find_ids(data, sheet)
    sheet = sheet.set_axis(pd.Index(theirs, dtype=object))
    if key is not None:
        sheet = sheet.drop(columns=key)
    is_copy = sheet.reset_index(allow_duplicates=True).duplicated().to_numpy()
    sheet = sheet[sheet.index.notna() & ~is_copy]
    listed = sheet.index.isin(ours)
    if len(repeated := sheet.index[listed & sheet.index.duplicated()]):
        raise ValueError(
            f"The sheet in {option('samples')} lists {listing(sorted(set(repeated)))} more than "
            "once, with different values. Keep one row per sample."
        )
    where = "its row names" if key is None else f"its column {key!r}"
    notes.add(f"Joined the sample sheet by {where}.")
    joined = sheet[listed].reindex(pd.Index(ours, dtype=object))
    if len(absent := joined.index[~joined.index.isin(sheet.index)]):
        notes.add(f"{len(absent):,} sample(s) are not in the sample sheet: {{}}.", *absent)
    if unused := sorted(sheet.index[~listed]):
        notes.add(f"{len(unused):,} row(s) of the sample sheet match no sample: {{}}.", *unused)
    joined = joined.set_axis(data.index)
    for name in data.columns.intersection(joined.columns):
        pairs = zip(_spell(joined.pop(name)), _spell(data[name]), strict=True)
        if any(other is not None and other != own for other, own in pairs):
            raise ValueError(
                f"Both the data and the sheet in {option('samples')} have a column {name!r}, with "
                "different values. Rename or remove one."
            )
    return pd.concat([data, joined], axis=1)


def _find_ids(data: pd.DataFrame, sheet: pd.DataFrame) -> tuple[Ids, str | None, Ids]:
    """The data's ids, and the sheet's column that matches most of them, spelled as they are."""
    shared = match_names(sheet.columns, data.columns.tolist())
    own = _candidates(data, [*shared.values(), *data.columns[:1]])
    best: tuple[Any, ...] = (0,)
    for key, theirs in _candidates(sheet, sheet.columns.tolist()).items():
        for name, ours in own.items():
            is_namesake = key is not None and shared.get(key) == name is not None
            are_numbers = all(str(sample).isdigit() for sample in ours if sample)
            # Numbers match by accident, and two row counters would join by position.
            is_sure = name is None and (key is not None or not _counts_rows(theirs))
            if are_numbers and not (is_namesake or is_sure):
                continue
            respelled = _respell(theirs, ours)
            n_matched = len(set(respelled).intersection(ours) - {None})
            if n_matched and 2 * len(set(theirs)) > len(theirs):
                rank = (n_matched, is_namesake, not are_numbers, not _counts_rows(theirs))
                if rank > best[:4]:
                    best = (*rank, ours, key, respelled)
    if not best[0]:
        ids = f"such as {listing(next(iter(own.values()))[:3])}" if own else "which has none"
        raise ValueError(
            f"No column of the sheet in {option('samples')} holds the sample ids of the data, "
            f"{ids}. Give the id column the same name in both files. If the data's samples are "
            f"columns, set {option('features_in_rows')}."
        )
    return best[4], best[5], best[6]


def _candidates(frame: pd.DataFrame, names: list[str]) -> dict[str | None, Ids]:
    """The row names (under None), and those of the columns that could hold ids."""
    found: dict[str | None, Ids] = {}
    if not isinstance(frame.index, pd.RangeIndex):
        found[None] = _spell(frame.index)
    for name in names:
        column = frame[name]
        if column.dtype.kind in "iuO" or (column.dtype.kind == "f" and not (column % 1).any()):
            found[name] = _spell(column)
    return found


def _spell(values: Any) -> Ids:
    return [
        None if is_gap else str(value).removesuffix(".0" if isinstance(value, float) else "")
        for value, is_gap in zip(values.tolist(), np.asarray(values.isna()), strict=True)
    ]


def _counts_rows(ids: Ids) -> bool:
    return any(ids == list(map(str, range(start, start + len(ids)))) for start in (0, 1))


def _respell(theirs: Ids, ours: Ids) -> Ids:
    """Ids match despite letter case, or what R and Excel do to them, where that leaves no doubt."""
    loosen: Callable[[str], str]
    for loosen in (fold, _bare):
        spare = set(ours).difference(theirs)
        unmatched = set(theirs).difference(ours)
        own, other = (_unique_by(loosen, ids) for ids in (spare, unmatched))
        spelling = {sample: own[key] for key, sample in other.items() if key in own}
        theirs = [sample and spelling.get(sample, sample) for sample in theirs]
    return _as_files(theirs, ours)


def _as_files(theirs: Ids, ours: Ids) -> Ids:
    """Counting programs name the sample S1 by a file: run/S1.sorted.bam, or S1/hits.bam."""
    unmatched = _unique_by(lambda sample: ".".join(_words(sample)), set(theirs).difference(ours))
    claims: dict[str, list[str]] = {}
    paths = [path for path in set(ours).difference(theirs) if path and _FILE.search(path)]
    runs = {path: [run for run in _runs(path) if run in unmatched] for path in paths}
    n_holders = Counter(run for found in runs.values() for run in set(found))
    for path, found in runs.items():
        stem = ".".join(_words(re.split(r"[/\\]", path)[-1].partition(".")[0]))
        if telling := [run for run in found if run == stem or n_holders[run] < max(len(paths), 2)]:
            claims.setdefault(stem if stem in telling else max(telling, key=len), []).append(path)
    spelling = {unmatched[run]: found[0] for run, found in claims.items() if len(found) == 1}
    return [sample and spelling.get(sample, sample) for sample in theirs]


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", fold(text))


def _runs(path: str) -> Iterator[str]:
    """Every stretch of neighbouring words."""
    words = _words(path)[-_MOST_WORDS:]
    return (".".join(words[a:b]) for a, b in combinations(range(len(words) + 1), 2))


def _bare(sample: str) -> str:
    """R turns 1-A into X1.A, and Excel turns 007 into 7."""
    return re.sub(r"[\W_]", ".", re.sub(r"^x?0*(?=[0-9])", "", fold(sample)))


def _unique_by(loosen: Callable[[str], str], ids: set[str | None]) -> dict[str, str]:
    groups: dict[str, list[str]] = {}
    for sample in filter(None, ids):
        groups.setdefault(loosen(sample), []).append(sample)
    return {key: group[0] for key, group in groups.items() if len(group) == 1}
