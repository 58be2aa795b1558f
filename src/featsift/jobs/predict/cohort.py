"""Another cohort's target, groups and weights, in the terms that the model was fitted in."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from featsift.jobs.predict.inputs import Input, positions_among
from featsift.runtime.arrays import Array, Ints
from featsift.table.convert import check_paired
from featsift.table.names import listing
from featsift.table.rows import Rows
from featsift.table.source import Source
from featsift.table.targets.base import Target
from featsift.table.targets.classes import Classes
from featsift.table.targets.counts import Counts
from featsift.table.targets.several import Several
from featsift.table.targets.survival import Survival


def cohort_rows(
    source: Source, n_rows: int, known: Target, roles: dict[str, Any]
) -> tuple[Rows, Ints]:
    """The labelled rows, and their positions. Each of the `roles` is a name, values or None."""
    labels = _labels(source, known, roles["target"], roles["event"])
    others = {r: source.role(roles[r], r)[0] for r in ("group", "weight") if roles[r] is not None}
    for role, given in {"y": labels, **others}.items():
        if len(given) != n_rows:
            raise ValueError(f"X has {n_rows:,} rows but {role} has {len(given):,}.")
    is_used, weights, groups = labels.notna().all(axis=1).to_numpy(), None, None
    if "weight" in others:
        weights = Input(others["weight"].name or "weight").encode(others["weight"])
        if not (weights[is_used] >= 0).all():
            raise ValueError("weight (--weight) must be a number, 0 or more, in every row.")
        is_used = is_used & (weights > 0)
    if not len(rows := np.flatnonzero(is_used)):
        raise ValueError("The target is missing in every row. To get predictions, use predict.")
    target = _as_known(labels.iloc[rows], known)
    target.check_varies()
    if "group" in others:
        groups = pd.factorize(others["group"].iloc[rows])[0]
        groups[groups < 0] = groups.max() + 1 + np.arange((groups < 0).sum())
    return Rows(target, groups, weights=None if weights is None else weights[rows]), rows


def _labels(source: Source, known: Target, y: Any, event: Any) -> pd.DataFrame:
    """The target's column; or its time and its event; or a column for each of several."""
    if isinstance(known, Survival) and isinstance(y, np.ndarray) and y.dtype.names:
        own = Survival.parse(y, None, known.title)
        return pd.DataFrame({"time": own.times, "event": own.events})
    if isinstance(known, Several):
        if isinstance(y, list | tuple) and all(map(source.is_name, y)):
            y = source.columns(source.find(y, "target"))
        check_paired(source.given, y, "y")
        frame = y if isinstance(y, pd.DataFrame) else pd.DataFrame(np.asarray(y))
        if set(known.names) <= set(frame.columns):
            frame = frame[list(known.names)]
        if frame.shape[1] != len(known.names):
            raise ValueError(f"y needs a column for each of {listing(known.names)}.")
        return frame
    columns = [source.role(y, "target")[0]]
    if isinstance(known, Survival):
        if event is None:
            raise ValueError("Survival needs event (--event): the column that says who had it.")
        columns.append(source.role(event, "event")[0])
    return pd.concat([each.reset_index(drop=True) for each in columns], axis=1)


def _as_known(labels: pd.DataFrame, known: Target) -> Target:
    columns = [labels.iloc[:, j] for j in range(labels.shape[1])]
    if isinstance(known, Survival):
        return Survival.of(*columns)
    if isinstance(known, Classes):
        return replace(known, values=_positions(columns[0], known.classes))
    if isinstance(known, Several) and known.levels is not None:
        pairs = zip(columns, known.levels, strict=True)
        return replace(known, values=np.column_stack([_positions(*p) for p in pairs]) * 1.0)
    numbers = np.column_stack([Input(each.name).encode(each) for each in columns])
    if isinstance(known, Several):
        return replace(known, values=numbers / known.units)
    if isinstance(known, Counts):
        Counts.parse(numbers[:, 0], numbers[:, 0], known.title)  # It refuses what is no count.
    return replace(known, values=numbers[:, 0])


def _positions(column: pd.Series, classes: Array) -> Ints:
    codes, places = positions_among(column, classes)
    if (places < 0).any():
        unknown = column[places[codes] < 0].drop_duplicates().tolist()
        raise ValueError(
            f"The target holds {listing(unknown)}, and the model knows only "
            f"{listing(classes.tolist())}. Rename those labels, or leave their rows out."
        )
    return np.asarray(places[codes])
