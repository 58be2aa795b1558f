"""Relevance and the criteria's terms on a Dask table, from count tables that workers add up."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from featsift.distributed.batched import BatchedTerms
from featsift.distributed.graphs import combined, each, grouped, kept, n_threads
from featsift.distributed.packing import Layout, count_tables, merge, pack
from featsift.distributed.table import PartitionedTable
from featsift.methods.information.binning import Cuts, Rule
from featsift.methods.information.counted import Known, term
from featsift.methods.information.criteria import MID, MIQ, Candidates
from featsift.methods.information.entropy import c_log_c
from featsift.runtime.arrays import Floats, Ints
from featsift.runtime.kernel import kernel

# Small partitions are merged once packed, since every step costs a task for each.
_GROUP_BYTES = 2**25
_MOST_CELLS = 2**21  # In the tables of one request.


class PartitionedCounts(BatchedTerms):
    def __init__(self, table: PartitionedTable, rule: Rule, criterion: int) -> None:
        super().__init__(table.n_rows)
        cuts = Cuts.joined(table.map_sample(rule.cuts))
        target, n_classes = None, table.y.n_classes
        if not n_classes:
            target = rule.cuts(table.target_sample()[None], np.zeros(1, bool))
            n_classes = int(target.n_edges[0]) + 1
        self._layout = layout = Layout.of(cuts.n_edges + 1 + table.extent.has_gap)
        parts = table.source.map(partial(pack, table.positions, cuts, target, layout))
        sizes = table.source.lengths * (layout.bundle[-1] + 3)
        group_bytes = min(_GROUP_BYTES, -(-sizes.sum() // n_threads()))
        self._groups = kept(each(merge, grouped(parts, sizes, group_bytes)))
        self._n_rows = table.n_rows

        n_states, columns = int(layout.n_states.max()), np.arange(table.n_columns)
        sums = []
        for tables in self._tables(columns, np.full(len(columns), -1), (n_states, 1, n_classes)):
            sums.append(self._log_sums(tables))
            class_counts = tables[0].sum(axis=(0, 1))
        with_target, alone = np.concatenate(sums, axis=1)
        self._known = Known.of(alone, class_counts)
        self.relevance = self._known.relevance(with_target)
        self.self_redundancy = self._known.entropies()
        self._shape = n_states, n_states, 1 if criterion in (MID, MIQ) else n_classes

    def with_free_riders(self, columns: Ints) -> Ints:
        bundle = self._layout.bundle
        return np.flatnonzero(np.isin(bundle, bundle[columns]))

    def terms(self, candidates: Candidates, columns: Ints, picks: Ints) -> Floats:
        sums = np.hstack(list(map(self._log_sums, self._tables(columns, picks, self._shape))))
        return _terms(self._known, candidates, columns, picks, sums)

    def _tables(self, columns: Ints, picks: Ints, shape: tuple[int, int, int]) -> Iterator[Ints]:
        size = max(1, _MOST_CELLS // int(np.prod(shape)))
        for start in range(0, len(columns), size):
            request = columns[start : start + size], picks[start : start + size]
            count = partial(count_tables, self._layout, *request, shape)
            yield combined(sum, each(count, self._groups)).reshape(-1, *shape)

    def _log_sums(self, tables: Ints) -> Ints:
        """S(f, s, y) and S(f, s) per table."""
        both = tables, tables.sum(axis=3, keepdims=True)
        return np.array([c_log_c(counts, self._n_rows).sum(axis=(1, 2, 3)) for counts in both])


@kernel
def _terms(known: Known, candidates: Candidates, columns: Ints, picks: Ints, sums: Ints) -> Floats:
    found = np.empty(len(columns))
    for i in range(len(columns)):
        found[i] = term(known, candidates, columns[i], picks[i], (sums[0, i], sums[1, i]))
    return found
