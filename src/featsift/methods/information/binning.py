"""Every column, and the target, becomes a small number of states."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from featsift.methods.information.discrete import code_discrete
from featsift.methods.information.edges import find_edges, write_codes
from featsift.methods.information.quantiles import LEAST_ROWS, UNSOLVED, select_edges
from featsift.methods.information.tiles import MOST_ROWS, code_tiles
from featsift.runtime.arrays import Array, Floats, Ints, Mask
from featsift.runtime.blocks import run_blocks
from featsift.table.levels import pool_levels, recode
from featsift.table.sample import SAMPLE_ROWS, sample_rows
from featsift.table.scaling import means_and_sds
from featsift.table.table import Table
from featsift.table.targets.base import Target

MOST_BINS = 100
WORD = 64  # Rows per machine word. Dense columns are padded to a multiple of it.
_SPARSE_BLOCK = 4096
_MOST_PLANES, _USUAL_PLANES = 32, 14


class Coded(NamedTuple):
    """The states of column j are the `codes` from `starts[j]` on.

    In a sparse table they end at `starts[j + 1]`, `rows` has the row of each, and the other rows
    are in the state `zero_states[j]`. A dense one has no `zero_states`, and a code for every row.
    """

    codes: Array
    starts: Ints
    n_states: Ints
    rows: Array = np.empty(0, np.int32)
    zero_states: Ints = np.empty(0, np.int64)

    @property
    def has_few_states(self) -> bool:
        """Whether a plane of bits per state counts faster than a histogram of the rows."""
        are_few = self.n_states.max() <= _MOST_PLANES and self.n_states.mean() <= _USUAL_PLANES
        return bool(are_few) and not len(self.zero_states)


class Cuts(NamedTuple):
    """Column j is cut at `edges[j, : n_edges[j]]`, if it is text after its levels become states.

    `text[j]` has the levels in the sample and their states, and last the state of any other level.
    """

    edges: Floats
    n_edges: Ints
    text: dict[int, tuple[Floats, Ints]]

    @classmethod
    def joined(cls, blocks: Sequence[Cuts]) -> Cuts:
        edges, n_edges, texts = zip(*blocks, strict=True)
        width = max(own.shape[1] for own in edges)
        edges = tuple(np.pad(own, ((0, 0), (0, width - own.shape[1]))) for own in edges)
        starts = np.cumsum([0, *map(len, n_edges)]).tolist()
        text = {starts[i] + j: found for i, own in enumerate(texts) for j, found in own.items()}
        return cls(np.concatenate(edges), np.concatenate(n_edges), text)


@dataclass(frozen=True)
class Rule:
    """How finely to cut: `n_bins` of equal frequency (0 for mean +/- sd / 2) above `few` values."""

    n_rows: int
    n_bins: int
    few: int
    clip: bool
    repeats: Ints | None = None  # Of a weighted table, the rows that stand for it.

    @classmethod
    def of(cls, bins: int | str, n_rows: int, n_classes: int, clip: bool) -> Rule:
        if bins == "auto":
            # A copy of the label must keep every class apart.
            return cls(n_rows, automatic_bins(n_rows), min(max(10, n_classes), MOST_BINS), clip)
        return cls(n_rows, 0, 3, clip) if bins == "sd" else cls(n_rows, int(bins), int(bins), clip)

    def learned_from(self, repeats: Ints) -> Rule:
        return replace(self, n_rows=len(repeats), repeats=repeats)

    @property
    def edge_rows(self) -> Ints | slice:
        rows = sample_rows(self.n_rows)
        return rows if self.repeats is None else self.repeats[rows]

    def edges(self, ordered: Floats, starts: Ints) -> tuple[Floats, Ints]:
        """The edges of sorted CSC columns that hold the `sample_rows`, and how many each has."""
        n_rows = min(self.n_rows, SAMPLE_ROWS)
        edges, n_edges = self._room(len(starts) - 1)
        if self.n_bins == 0:
            mean, sd = means_and_sds(ordered.copy(), starts, n_rows, self.clip)
            edges[:, 0], edges[:, 1] = mean - sd / 2, np.nextafter(mean + sd / 2, np.inf)
        find_edges(ordered, starts, n_rows, self.n_bins, self.few, edges, n_edges)
        return edges, n_edges

    def cuts(self, sample: Floats, is_text: Mask) -> Cuts:
        """The cuts of a block that has a column's `sample_rows` in each of its rows."""
        if not is_text.any():
            return Cuts(*self._numeric_edges(sample), {})
        (edges, n_edges), text = self._room(len(sample)), {}
        if not is_text.all():
            edges[~is_text], n_edges[~is_text] = self._numeric_edges(sample[~is_text])
        edges = np.pad(edges, ((0, 0), (0, MOST_BINS)))
        for j in np.flatnonzero(is_text).tolist():
            codes, levels = pd.factorize(sample[j])
            states = self._level_states(np.bincount(codes[codes >= 0], minlength=len(levels) + 1))
            n_edges[j] = (states if self.n_rows > SAMPLE_ROWS else states[:-1]).max()
            edges[j, : n_edges[j]] = np.arange(n_edges[j]) + 1
            text[j] = levels, states
        return Cuts(edges, n_edges, text)

    def _numeric_edges(self, sample: Floats) -> tuple[Floats, Ints]:
        starts = np.arange(len(sample) + 1) * sample.shape[1]
        if not self.n_bins or sample.shape[1] < LEAST_ROWS:
            return self.edges(np.sort(sample).ravel(), starts)
        edges, n_edges = self._room(len(sample))
        select_edges(
            np.require(sample, requirements=["C", "W"]), self.n_bins, self.few, edges, n_edges
        )
        if len(rest := np.flatnonzero(n_edges == UNSOLVED)):
            ordered = sample[rest]
            ordered.sort()
            edges[rest], n_edges[rest] = self.edges(ordered.ravel(), starts[: len(rest) + 1])
        return edges, n_edges

    def _room(self, n_columns: int) -> tuple[Floats, Ints]:
        return np.empty((n_columns, max(self.few, 2 * self.n_bins))), np.full(n_columns, 2)

    def _level_states(self, counts: Ints) -> Ints:
        """A state per level of a text column, such that many levels give no advantage."""
        most = max(self.few, min(self.n_rows // 200, 32))
        if np.count_nonzero(counts) <= self.few:
            return pool_levels(counts, self.few, least_rows=1)
        return pool_levels(counts, most, least_rows=min(max(5, self.n_rows // 200), 50))


def automatic_bins(n_rows: int) -> int:
    """Four suit small tables, and more than six gain nothing (benchmarks/studies/bins.py)."""
    return int(np.clip(round(np.log10(n_rows)) + 2, 4, 6))


def code_table(table: Table, rule: Rule) -> Coded:
    return _code_sparse(table, rule) if table.is_sparse else _code_dense(table, rule)


def code_target(target: Target, rule: Rule) -> tuple[Ints, int]:
    """Each row's class, and the number of classes. A numeric target is binned like a column."""

    def cut(values: Floats) -> Ints:
        coded = _code_dense(Table(values[:, None], np.arange(1), has_missing=False), rule)
        return coded.codes[: len(values)].astype(np.int64)

    states = target.states(cut)
    return states, int(states.max()) + 1


def _code_dense(table: Table, rule: Rule) -> Coded:
    table.require_dense(1)
    n_rows, length = table.n_rows, -(-table.n_rows // WORD) * WORD
    if n_rows <= SAMPLE_ROWS and (found := code_discrete(table, rule.few, length)):
        return Coded(found[0].ravel(), table.positions * length, found[1])
    codes = np.empty((table.n_columns, length), np.uint8)
    n_states, n_levels = np.full(table.n_columns, rule.n_bins), table.n_levels
    edge_rows, text_columns = rule.edge_rows, np.flatnonzero(n_levels)

    def write(columns: Ints | slice, block: Floats, edges: Floats, n_edges: Ints) -> None:
        places, own = np.arange(len(block) + 1), codes[columns]
        write_codes(block.ravel(), places * n_rows, edges, n_edges, own.ravel(), places * length)
        codes[columns], n_states[columns] = own, n_edges

    def code_sorted(columns: Ints, ordered: Floats) -> None:
        edges, n_edges = rule.edges(ordered.ravel(), np.arange(len(columns) + 1) * n_rows)
        write(columns, table.columns(columns, ordered), edges, n_edges)

    def code_block(columns: Ints | slice, block: Floats) -> None:
        edges, n_edges, text = rule.cuts(block[:, edge_rows], n_levels[columns] > 0)
        for j, (levels, states) in text.items():
            state_of_code = np.full(n_levels[columns][j], states[-1])
            state_of_code[levels.astype(np.int64)] = states[:-1]
            block[j] = recode(block[j], state_of_code)
        write(columns, block, edges, n_edges)

    suits_tiles = n_rows <= MOST_ROWS and rule.n_bins and rule.repeats is None
    if suits_tiles and 2 * len(text_columns) < table.n_columns:
        code_tiles(table, rule.n_bins, rule.few, codes, code_sorted)
        if len(text_columns):
            rest = table.take_columns(text_columns)
            rest.map_columns(lambda start, stop, block: code_block(text_columns[start:stop], block))
    else:
        table.map_columns(lambda start, stop, block: code_block(slice(start, stop), block))
    return Coded(codes.ravel(), np.arange(0, codes.size + 1, length), n_states)


def _code_sparse(table: Table, rule: Rule) -> Coded:
    matrix = table.csc()
    sample = matrix if isinstance(edge_rows := rule.edge_rows, slice) else matrix[edge_rows]
    starts, sample_starts = matrix.indptr.astype(np.int64), sample.indptr.astype(np.int64)
    codes = np.empty(matrix.nnz, np.uint8)
    n_states, zero_states = np.empty((2, table.n_columns), np.int64)

    def code_block(start: int, stop: int) -> None:
        limits = sample_starts[start : stop + 1]
        values = sample.data[limits[0] : limits[-1]]
        by_value = np.argsort(values)
        owners = np.repeat(np.arange(stop - start, dtype=np.uint16), np.diff(limits))
        ordered = values[by_value[np.argsort(owners[by_value], kind="stable")]]
        edges, n_edges = rule.edges(ordered, limits - limits[0])
        in_use = np.arange(edges.shape[1]) < n_edges[:, None]
        zero_states[start:stop] = np.less_equal(edges, 0, where=in_use, out=in_use).sum(axis=1)
        write_codes(matrix.data, starts[start:], edges, n_edges, codes, starts[start:])
        n_states[start:stop] = np.maximum(n_edges, 2)  # Counting subtracts one from the margins.

    run_blocks(code_block, table.n_columns, _SPARSE_BLOCK)
    return Coded(codes, starts, n_states, matrix.indices.astype(np.int32), zero_states)
