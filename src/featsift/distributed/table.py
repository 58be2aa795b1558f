"""A Table whose rows stay with Dask's workers."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
import pandas as pd
from scipy import sparse

from featsift.distributed.graphs import combined, computed, each, grouped, kept
from featsift.distributed.parts import Part, paired
from featsift.runtime.arrays import Array, Floats, Ints, Mask
from featsift.table.column import encode_column
from featsift.table.convert import as_table, take_columns, unique_names
from featsift.table.levels import recode
from featsift.table.rows import Rows
from featsift.table.sample import sample_rows
from featsift.table.table import Table
from featsift.table.usable import ALL_DISTINCT, find_flaws, flaws_of

_SAMPLE_BLOCK_CELLS = 2**22


class Extent(NamedTuple):
    """Per column, over all rows. A numeric target is the last column."""

    low: Floats
    high: Floats
    has_gap: Mask
    is_text: Mask
    is_number: Mask


@dataclass(frozen=True, eq=False)
class Partitions:
    """Lazy `Part`s, none of them empty."""

    parts: list[Any]
    lengths: Ints
    n_columns: int
    classes: Array | None

    @property
    def shape(self) -> tuple[int, int]:
        return int(self.lengths.sum()), self.n_columns

    def local(self, rows: Ints) -> list[Ints]:
        """Sorted positions in the table, as positions within each part."""
        starts = np.cumsum(self.lengths) - self.lengths
        pieces = np.split(rows, np.searchsorted(rows, starts[1:]))
        return [piece - start for piece, start in zip(pieces, starts, strict=True)]

    def map(self, work: Callable[..., Any], *columns: Sequence[Any]) -> list[Any]:
        """Lazily, `work(block, ...)` for each part as a `Block`. Each call reads the data anew."""
        on_block = partial(_on_block, work, self.classes)
        return each(on_block, self.parts, self.lengths.tolist(), *columns)

    @cached_property
    def survey(self) -> Survey:
        rows = self.local(_positions(self.shape[0]))
        heights = np.array([len(own) for own in rows])
        width = max(1, _SAMPLE_BLOCK_CELLS // int(heights.sum()))
        groups = grouped(self.map(_survey, rows), heights * self.n_columns, _SAMPLE_BLOCK_CELLS)
        merged = each(partial(_merge_surveys, width), groups)
        n_results = 2 + self.n_columns // width
        pieces = kept([group[i] for i in range(n_results) for group in merged])
        extents, *blocks = (pieces[i : i + len(merged)] for i in range(0, len(pieces), len(merged)))
        return Survey(combined(_add_extents, extents), blocks, width)


class Survey(NamedTuple):
    """What one pass finds. `blocks[b]` has the pieces of the `sample_rows` of `width` columns."""

    extent: Extent
    blocks: list[list[Any]]
    width: int

    def map(self, work: Callable[[Floats, Mask], Any], positions: Ints) -> list[Any]:
        runs = np.split(positions, np.flatnonzero(np.diff(positions // self.width)) + 1)
        blocks = [self.blocks[run[0] // self.width] for run in runs]
        columns = [run % self.width for run in runs]
        is_text = [self.extent.is_text[run] for run in runs]
        return computed(each(partial(_on_sample, work), blocks, columns, is_text))


class Block(NamedTuple):
    """A part as numbers. Text is hashed, so that a level has the same number in every part."""

    table: Table
    is_text: Mask
    y: Array  # Numbers, or positions among the classes.


@dataclass(frozen=True, eq=False)
class PartitionedTable(Table):
    """It has a Table's shape and names, but no values. Its `target` is a short stand-in."""

    source: Partitions
    n_unlabelled: int = 0
    longest: Any = None  # The longest part as it was given, with any unlabelled rows.

    is_in_memory = False

    @property
    def is_sparse(self) -> bool:
        return False

    @cached_property
    def extent(self) -> Extent:
        """Of the columns that the table shows."""
        extent = Extent._make(values[self.positions] for values in self.source.survey.extent)
        if (mixed := np.flatnonzero(extent.is_text & extent.is_number)).size:
            raise ValueError(
                f"Column {self.names(mixed)[0]!r} holds text in some partitions and numbers in "
                "others. Give it one type."
            )
        return extent

    def map_sample(self, work: Callable[[Floats, Mask], Any]) -> list[Any]:
        """`work(values, is_text)` on the workers, for blocks of whole columns of the sample."""
        return self.source.survey.map(work, self.positions)

    def target_sample(self) -> Floats:
        (sample,) = self.source.survey.map(_first_column, np.array([self.source.n_columns]))
        return np.asarray(sample)

    def collect(self, rows: Ints) -> Part:
        """The rows at these sorted positions, with all the source's columns, in memory."""
        wanted = zip(self.source.parts, self.source.local(rows), strict=True)
        parts, own_rows = zip(*((part, own) for part, own in wanted if len(own)), strict=True)
        X, y = zip(*computed(each(Part.take, parts, own_rows)), strict=True)
        if isinstance(X[0], pd.DataFrame):
            whole = pd.concat(X, ignore_index=True)
            # Categories that differ between parts would turn into plain numbers.
            whole = whole.astype({n: "category" for n, t in X[0].dtypes.items() if t == "category"})
        else:
            whole = sparse.vstack(X) if sparse.issparse(X[0]) else np.concatenate(X)
        return Part(whole, pd.concat(y, ignore_index=True))

    def first_rows(self, count: int) -> Part:
        """Rows that follow each other in the input, with all its columns."""
        return Part(*self.longest.take(slice(count)).compute())

    def only(self, columns: Ints) -> PartitionedTable:
        parts = each(partial(_narrowed, self.positions[columns]), self.source.parts)
        source = replace(self.source, parts=parts, n_columns=len(columns))
        names = None if self.source_names is None else self.names(columns)
        return replace(self, source=source, positions=np.arange(len(columns)), source_names=names)

    def where(self, choose: Callable[[Part], Mask]) -> PartitionedTable:
        """The rows for which `choose(part)` is true. Counting them takes a pass."""
        parts = each(partial(_chosen, choose), self.source.parts)
        return self._with(parts, np.array(computed([part.y.size for part in parts])))

    def without(self, rows: Ints) -> PartitionedTable:
        """All but the rows at these sorted positions."""
        local = self.source.local(rows)
        lengths = self.source.lengths - np.array([len(own) for own in local], np.int64)
        return self._with(each(_without, self.source.parts, local), lengths)

    def _with(self, parts: list[Any], lengths: Ints) -> PartitionedTable:
        filled = [part for part, length in zip(parts, lengths, strict=True) if length]
        return replace(
            self, source=replace(self.source, parts=filled, lengths=lengths[lengths > 0])
        )


@find_flaws.register
def _find_flaws(table: PartitionedTable, sees_missing: bool) -> Array:
    """Text need differ only in the sampled rows."""
    low, high, has_gap, is_text, _ = table.extent
    flaws = flaws_of(low, high, has_gap & sees_missing)
    text = np.flatnonzero(is_text & ~has_gap)
    if len(text) and table.n_rows > 2:
        found = np.concatenate(table.source.survey.map(_all_distinct, table.positions[text]))
        flaws[text[found]] = ALL_DISTINCT
    return flaws


def as_partitioned(X: Any, y: Any, task: str, skip_unlabelled: bool = False) -> PartitionedTable:
    """Check a Dask frame or array, and its target. Only the target is read."""
    if X.ndim != 2 or not X.shape[1] > 0:
        raise ValueError(f"X must have rows, and a known number of columns; it is {X!r}.")
    if y is None:
        raise ValueError("On a Dask table, the methods that run require y, but y is None.")
    names: list[Hashable] | None = None if isinstance(X, da.Array) else unique_names(X._meta)
    parts, labels = paired(X, y)
    if labels.n_unlabelled and not skip_unlabelled:
        raise ValueError(
            f"The target is missing (NaN) in {labels.n_unlabelled:,} row(s). Leave those rows "
            "out, or label them."
        )
    if not labels.lengths.any():
        raise ValueError(f"X has no {'labelled ' * bool(labels.n_unlabelled)}rows.")
    longest = parts[labels.lengths.argmax()]
    if labels.n_unlabelled:
        parts = each(_labelled, parts)
    target = labels.target(None if isinstance(y, da.Array) else getattr(y, "name", None), task)
    source = Partitions(parts, labels.lengths, X.shape[1], getattr(target, "classes", None))
    table = PartitionedTable(
        source, np.arange(X.shape[1]), True, names, {}, Rows(target), labels.n_unlabelled, longest
    )
    return table._with(parts, labels.lengths)


def hashed(levels: Array) -> Ints:
    """A number per level that a float holds exactly, and that is the same on every machine."""
    hashes = pd.util.hash_array(np.array(list(map(str, levels)), object), categorize=False)
    return np.asarray(hashes >> np.uint64(11), np.int64)


def _positions(n_rows: int) -> Ints:
    rows = sample_rows(n_rows)
    return np.arange(n_rows) if isinstance(rows, slice) else rows


def _labelled(part: Part) -> Part:
    return part.take(part.y.notna().to_numpy())


def _chosen(choose: Callable[[Part], Mask], part: Part) -> Part:
    return part.take(choose(part))


def _narrowed(positions: Ints, part: Part) -> Part:
    return Part(take_columns(part.X, positions.tolist()), part.y)


def _without(part: Part, rows: Ints) -> Part:
    return part.take(np.delete(np.arange(len(part.y)), rows))


def _on_block(work: Any, classes: Array | None, part: Part, length: int, *arguments: Any) -> Any:
    if len(part.y) != length:
        raise ValueError("The table changed between two readings. Call its persist() first.")
    try:
        table = as_table(part.X)
    except ValueError as error:
        raise ValueError(f"In one partition: {error}") from None
    if table.is_sparse:
        table = table.compact(dense=True)
    is_text = table.n_levels > 0
    for j, levels in table.source_levels.items():  # A source with text is a copy already.
        table.source[:, j] = recode(table.source[:, j], hashed(levels))
    if classes is None:
        y = encode_column(part.y.astype(object) if part.y.dtype == "category" else part.y)[0]
    else:
        codes, labels = pd.factorize(part.y)
        y = pd.Index(classes).get_indexer(np.asarray(labels))[codes]
    return work(Block(replace(table, source_levels={}), is_text, y), *arguments)


def _survey(block: Block, rows: Ints) -> tuple[Extent, Floats]:
    values, y = block.table.source, block.y
    least, most = (np.fmin, np.fmax) if block.table.has_missing else (np.minimum, np.maximum)
    low = np.append(least.reduce(values), y.min()).astype(np.float64)
    high = np.append(most.reduce(values), y.max()).astype(np.float64)
    has_gap = np.zeros(len(low), bool)
    if block.table.has_missing:
        has_gap[:-1] = np.isnan(values).any(axis=0)
    is_text = np.append(block.is_text, False)
    sample = np.vstack([block.table.take_rows(rows).source.T, y[rows]], dtype=np.float64)
    return Extent(low, high, has_gap, is_text, ~is_text & ~np.isnan(low)), sample


def _merge_surveys(width: int, surveys: Sequence[tuple[Extent, Floats]]) -> list[Any]:
    extents, samples = zip(*surveys, strict=True)
    starts = range(0, len(samples[0]), width)
    blocks = (np.hstack([sample[start : start + width] for sample in samples]) for start in starts)
    return [_add_extents(extents), *blocks]


def _on_sample(work: Any, pieces: Sequence[Floats], columns: Ints, is_text: Mask) -> Any:
    return work(np.hstack([piece[columns] for piece in pieces]), is_text)


def _first_column(sample: Floats, _is_text: Mask) -> Floats:
    return np.asarray(sample[0])


def _add_extents(extents: Sequence[Extent]) -> Extent:
    low, high, *flags = zip(*extents, strict=True)
    return Extent(np.fmin.reduce(low), np.fmax.reduce(high), *np.any(flags, axis=1))


def _all_distinct(sample: Floats, _is_text: Mask) -> Mask:
    return np.asarray(np.diff(np.sort(sample)).all(axis=1))
