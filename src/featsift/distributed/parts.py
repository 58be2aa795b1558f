"""The partitions of a Dask frame or array, each paired with its rows of the target."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np
import pandas as pd

from featsift.distributed.graphs import combined, computed, each
from featsift.runtime.arrays import Ints
from featsift.table.column import as_series, encode_column
from featsift.table.convert import check_paired, is_lazy
from featsift.table.sample import SAMPLE_ROWS
from featsift.table.targets.base import Target
from featsift.table.targets.classes import MAX_CLASSES
from featsift.table.targets.kinds import as_target

_LABEL = "featsift label"  # Carries the target through a frame's partitions.


class Part(NamedTuple):
    """Some rows, as pandas, NumPy or SciPy holds them."""

    X: Any
    y: pd.Series

    def take(self, rows: Any) -> Part:
        X = self.X.iloc[rows] if isinstance(self.X, pd.DataFrame) else self.X[rows]
        return Part(X, self.y.iloc[rows])


@dataclass(frozen=True)
class Labels:
    """The labelled rows per partition, and the count of each label, as far as that matters."""

    lengths: Ints
    counts: pd.Series
    n_unlabelled: int

    def target(self, name: Any, task: str) -> Target:
        """A short target with the same task and classes as the whole."""
        repeats = np.ceil(self.counts.to_numpy() * min(1, SAMPLE_ROWS / self.counts.sum()))
        return as_target(
            pd.Series(self.counts.index.repeat(repeats.astype(np.int64)), name=name), task
        )


def paired(X: Any, y: Any) -> tuple[list[Any], Labels]:
    """A lazy `Part` per partition of X, and what one look at the target alone tells."""
    if is_lazy(y) and y.ndim == 2 and y.shape[1] == 1:
        y = y[:, 0] if isinstance(y, da.Array) else y[y.columns[0]]
    if is_lazy(y) and y.ndim != 1:
        raise ValueError(f"y must hold one value per row; it has {y.shape[1]} columns.")
    if _is_frame(X) and _is_frame(y) and X.npartitions == y.npartitions:
        # One graph: after a shuffle or a merge, two runs may give the rows in different orders.
        both = X.map_partitions(_attach, y, meta=_attach(X._meta, y._meta), enforce_metadata=False)
        parts, labels = each(_detach, _pieces(both)), _pieces(y)
        if len(labels) != len(parts):
            labels = [part.y for part in parts]
    else:
        pieces = _pieces(X)
        if _is_frame(X) and isinstance(y, pd.Series | pd.DataFrame):
            check_paired(_index_of(X), y, "y")
        elif _is_frame(X) and _is_frame(y):
            check_paired(_index_of(X), _index_of(y), "y")
        labels = _cut(y, _lengths(X, pieces))
        parts = each(_pair, pieces, labels)
    return parts, combined(_add_labels, each(_count_labels, labels))


def _is_frame(data: Any) -> bool:
    return is_lazy(data) and not isinstance(data, da.Array)


def _index_of(data: Any) -> pd.DataFrame:
    return pd.DataFrame(index=data.index.compute())


def _pieces(data: Any) -> list[Any]:
    if isinstance(data, da.Array):
        whole_rows = data.rechunk({0: "auto", 1: -1}) if data.numblocks[1:] > (1,) else data
        return list(whole_rows.to_delayed(optimize_graph=False).ravel())
    # Left to itself, Dask merges the partitions of which few columns are read.
    with dask.config.set({"optimization.tune.active": False}):
        return list(data.to_delayed())


def _lengths(data: Any, pieces: list[Any]) -> list[int]:
    if isinstance(data, da.Array) and data.numblocks[0] == len(pieces) and data.shape[0] >= 0:
        return list(data.chunks[0])
    return computed([piece.shape[0] for piece in pieces])


def _cut(y: Any, lengths: list[int]) -> list[Any]:
    """The target in pieces of these lengths."""
    if is_lazy(y):
        pieces = _pieces(y)
        own_lengths = _lengths(y, pieces)
        pieces = each(partial(as_series, argument="y"), pieces)
    else:
        y = as_series(y, "y")
        own_lengths = [len(y)]
    if sum(own_lengths) != sum(lengths):
        raise ValueError(
            f"X has {sum(lengths):,} rows but y has {sum(own_lengths):,}: their lengths must match."
        )
    limits, own_limits = np.cumsum([0, *lengths]), np.cumsum([0, *own_lengths])
    spans = list(zip(limits[:-1].tolist(), limits[1:].tolist(), strict=True))
    if not is_lazy(y):
        return [dask.delayed(y.iloc[start:stop], traverse=False) for start, stop in spans]
    firsts = np.searchsorted(own_limits[:-1], limits[:-1], "right") - 1
    lasts = np.maximum(np.searchsorted(own_limits, limits[1:]), firsts + 1)
    sources = [pieces[first:last] for first, last in zip(firsts, lasts, strict=True)]
    return each(_stretch, sources, (limits[:-1] - own_limits[firsts]).tolist(), lengths)


def _stretch(pieces: Sequence[pd.Series], start: int, length: int) -> pd.Series:
    return pd.concat(pieces).iloc[start : start + length]


def _pair(X: Any, y: pd.Series) -> Part:
    if X.shape[0] != len(y):
        raise ValueError(
            f"A partition of X has {X.shape[0]:,} rows but that of y has {len(y):,}: their "
            "lengths must match. Take both from one frame."
        )
    check_paired(X, y, "y")
    return Part(X.tocsr() if hasattr(X, "tocsr") else X, y)


def _attach(X: pd.DataFrame, y: pd.Series) -> pd.DataFrame:
    _pair(X, y)
    return pd.concat([X, y.set_axis(X.index).rename(_LABEL)], axis=1)


def _detach(both: pd.DataFrame) -> Part:
    return Part(both.iloc[:, :-1], both.iloc[:, -1])


def _count_labels(y: pd.Series) -> Labels:
    if np.isinf(encode_column(y)[0]).any():
        raise ValueError("The target is infinity in some rows. Leave them out, or label them.")
    counts = y.value_counts(sort=False)
    n_labelled = int(counts.sum())
    return Labels(
        np.array([n_labelled]), counts[counts > 0].iloc[: MAX_CLASSES + 1], len(y) - n_labelled
    )


def _add_labels(parts: Sequence[Labels]) -> Labels:
    counts = pd.concat([part.counts for part in parts if len(part.counts)] or [parts[0].counts])
    return Labels(
        np.concatenate([part.lengths for part in parts]),
        counts.groupby(level=0, sort=False).sum().iloc[: MAX_CLASSES + 1],
        sum(part.n_unlabelled for part in parts),
    )
