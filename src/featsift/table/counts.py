"""Raw counts become log counts per million, or else the depth of sequencing passes for biology."""

import warnings
import zlib
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from featsift.runtime.arrays import Array, Floats, Mask
from featsift.runtime.options import check_choice
from featsift.table.anndata_source import is_anndata, on_layer
from featsift.table.convert import is_lazy
from featsift.table.names import listing, match_names
from featsift.table.sample import spread_rows
from featsift.table.source import Sample, Source, as_source
from featsift.table.table import Table

LOG_CPM = "logcpm"
_LEAST_COLUMNS, _MOST_CODES, _LARGEST_LOG = 20, 5, 50
_JUDGED_CELLS = 1_000_000
_MOST_ABSENT = 0.05


@dataclass(frozen=True, eq=False)
class Normalization:
    """log2(1 + counts per million). `shares` has each counted column's part of a million.

    `totals` are those of the rows at hand, and are not saved.
    """

    shares: dict[str, float]
    totals: Floats = field(default_factory=lambda: np.empty(0))

    @classmethod
    def load(cls, settings: dict[str, Any], data: dict[str, Any]) -> Self | None:
        if settings.get("normalize") is None:
            return None
        shares = data.get("counts_per_million")
        is_sound = isinstance(shares, dict) and set(map(type, shares.values())) <= {int, float}
        if settings["normalize"] != LOG_CPM or not (shares and is_sound):
            raise ValueError("The selection lacks a sound record of how it normalized its counts.")
        return cls(shares)

    def on(self, source: Source) -> Self:
        """The same decision, with the totals of new rows over the same columns."""
        found = match_names(self.shares, [str(name) for name in source.names])
        absent = [name for name in self.shares if name not in found]
        lost = sum(self.shares[name] for name in absent) / 1e6
        if lost > _MOST_ABSENT:
            raise ValueError(
                f"The selection turns raw counts into log counts per million, so it needs the "
                f"whole matrix for each sample's total. This table lacks {len(absent):,} of its "
                f"{len(self.shares):,} columns: {listing(absent)}."
            )
        if absent:
            warnings.warn(
                f"The table lacks {listing(absent)}, which held {lost:.1%} of the counts. Each "
                "sample's total was raised to make up for that.",
                stacklevel=2,
            )
        counted = set(found.values())
        table = source.without({name for name in source.names if str(name) not in counted})
        if text := table.names(np.flatnonzero(table.n_levels)):
            raise ValueError(f"{listing(text)} must hold counts, and not text.")
        if _looks_transformed(_some_values(table)):
            raise ValueError(
                "The selection takes raw counts, and these values are already logged or scaled."
            )
        return replace(self, totals=_sums(table)[0] / (1 - lost))

    def applied(self, frame: pd.DataFrame) -> pd.DataFrame:
        """`frame` holds some columns of the rows at hand, under the names that were counted."""
        result = frame.copy()
        for j, name in enumerate(frame.columns):
            if str(name) in self.shares:
                counts = frame.iloc[:, j].to_numpy(np.float64, na_value=np.nan, copy=True)
                result.isetitem(j, _log_cpm(counts, self.totals))
        return result


def normalized(
    table: Table, sample: Sample, how: str | None, spared: Collection[Hashable]
) -> tuple[Table, Normalization | None]:
    """The table with its measurements normalized, if `how` or their values call for it."""
    check_choice("normalize (--normalize)", how, ("auto", LOG_CPM, "none", None))
    assay = sample.source.assay
    if how in (None, "none") or (how == "auto" and assay is None):
        return table, None
    if sample.whole is not None:
        raise ValueError("normalize (--normalize) needs the table in memory, and not on Dask.")
    others = {*spared, *(() if assay is None else (*assay.annotations, *assay.joined))}
    is_counted = (table.n_levels == 0) & [name not in others for name in table.names()]
    counted = table.take_columns(np.flatnonzero(is_counted))
    if how == "auto" and not looks_like_counts(counted):
        return table, None
    if counted.n_columns < 2:
        raise ValueError("normalize (--normalize) needs at least two columns of counts.")
    totals, sums, least = _sums(counted)
    if least < 0:
        if how == "auto":
            return table, None
        raise ValueError(
            f"normalize (--normalize) needs counts, and the table holds {least:g}. Rule out any "
            "other columns with drop (--drop)."
        )
    shares = np.round(1e6 * sums / (sums.sum() or 1), 2).tolist()
    normalization = Normalization(dict(zip(map(str, counted.names()), shares, strict=True)), totals)
    logged = _changed(table, is_counted, lambda _, cells, rows: _log_cpm(cells, totals[rows]))
    return logged, normalization


def as_chosen(
    X: Any, names: Sequence[Hashable], settings: dict[str, Any], data: dict[str, Any]
) -> Any:
    """New data as a saved selection saw its own: `X` itself, or a frame of any of the `names`."""
    normalization = Normalization.load(settings, data)
    if is_anndata(X):
        X = on_layer(X, settings.get("layer"))
    elif normalization is None:
        return X
    if is_lazy(X):
        raise ValueError("Counts are normalized in memory. Pass X.compute(), or a part of it.")
    source = as_source(X)
    normalization = normalization and normalization.on(source)
    own = {str(name): name for name in source.names}
    found = match_names(map(str, names), list(own))
    present = [name for name in names if str(name) in found]
    frame = source.columns([own[found[str(name)]] for name in present]).set_axis(present, axis=1)
    return frame if normalization is None else normalization.applied(frame)


def looks_like_counts(table: Table) -> bool:
    """Many columns of mostly whole numbers, with more values than genotypes have.

    Mostly, since RSEM and Salmon share out reads that fit several genes.
    """
    if table.n_columns < _LEAST_COLUMNS:
        return False
    values = _some_values(table)
    if len(np.unique(values)) < _MOST_CODES or _looks_transformed(values):
        return False
    return bool((values == np.rint(values)).mean() >= 0.5)


def row_totals(table: Table) -> Floats | None:
    """None unless they have a meaning: many like columns, which are neither logged nor scaled."""
    if table.n_columns < _LEAST_COLUMNS:
        return None
    values = _some_values(table)
    if len(np.unique(values)) < _MOST_CODES or (values < 0).mean() > 0.02:
        return None
    are_whole = (values == np.rint(values)).mean() >= 0.5
    if not (are_whole or (table.n_columns >= 100 and values.max() >= _LARGEST_LOG)):
        return None
    totals, sums, _ = _sums(table)
    return totals if 2 * sums.max() < sums.sum() else None


def thinned(table: Table, names: Collection[str], totals: Floats, depths: Floats) -> Table:
    """The normalized columns `names`, as if rows with these `totals` had only those `depths`.

    Each read is kept by chance. The draws depend on a column's name, and not on its place.
    """
    per_million, chances = totals / 1e6, np.where(depths < totals, depths / totals.clip(1e-9), 1)
    own = list(map(str, table.names()))

    def thin(j: int, cells: Floats, rows: Any) -> None:
        counts = np.round((np.exp2(cells) - 1) * per_million[rows], 4)
        reads, chance = np.nan_to_num(counts).astype(np.int64), chances[rows]
        rng = np.random.default_rng(zlib.crc32(own[j].encode(errors="replace")))
        cells[:] = _log_cpm(rng.binomial(reads, chance) + chance * (counts - reads), depths[rows])

    table = _changed(table, np.array([name in names for name in own]), thin)
    if not table.is_sparse:
        return table
    source = table.source  # It still shares its indices with the other table.
    source.indices, source.indptr = source.indices.copy(), source.indptr.copy()
    source.eliminate_zeros()
    return table


def _looks_transformed(values: Floats) -> bool:
    """Scaled values go below zero, and logarithms are small and have fractions."""
    if not len(values):
        return False
    has_fractions = (values != np.rint(values)).any()
    return bool(values.min() < 0 or (has_fractions and values.max() < _LARGEST_LOG))


def _some_values(table: Table) -> Floats:
    """The cells, but for zeros and gaps, of columns from all over the table."""
    n_columns = min(table.n_columns, max(_JUDGED_CELLS // table.n_rows, 100))
    some = table.take_columns(np.linspace(0, table.n_columns - 1, n_columns).astype(np.int64))
    if not some.is_sparse and some.n_rows * n_columns > _JUDGED_CELLS:
        some = some.take_rows(spread_rows(some.n_rows, _JUDGED_CELLS // n_columns))
    cells = some.csc().data if some.is_sparse else some.dense().ravel()
    return np.asarray(cells[np.abs(cells) > 0])


def _sums(table: Table) -> tuple[Floats, Floats, float]:
    """The sum of each row, that of each column, and the least cell or zero. Gaps count as zero."""
    by_row, by_column, least = np.zeros(table.n_rows), [], 0.0
    for block in _blocks(table):
        cells = block.data if table.is_sparse else block
        cells[np.isnan(cells)] = 0
        by_row += block.sum(axis=1)
        by_column.append(block.sum(axis=0))
        least = min(least, cells.min(initial=0))
    return by_row, np.concatenate(by_column), least


def _blocks(table: Table) -> Iterator[Any]:
    if table.is_sparse:
        return (block for _, block in table.csc_blocks())
    return (table.columns(slice(j, j + 256)).T for j in range(0, table.n_columns, 256))


def _changed(table: Table, which: Mask, change: Callable[[int, Floats, Any], object]) -> Table:
    """A copy, after `change(column, cells, rows)` has overwritten each of these columns' cells."""
    source = table.source
    if table.is_sparse:
        source = sparse.csc_array((source.data.copy(), source.indices, source.indptr), source.shape)
    else:
        table.require_dense(8)
        source = np.array(source, np.float64, order="F")
    for j in np.flatnonzero(which).tolist():
        at = table.positions[j]
        if table.is_sparse:
            stored = slice(source.indptr[at], source.indptr[at + 1])
            change(j, source.data[stored], source.indices[stored])
        else:
            change(j, source[:, at], slice(None))
    return replace(table, source=source)


def _log_cpm(counts: Array, totals: Floats) -> Floats:
    """In place. A sample without counts stays at zero."""
    counts *= 1e6 / np.where(totals > 0, totals, 1)
    return np.asarray(np.log2(1 + np.maximum(counts, 0), out=counts))
