"""JMI and DISR on a dense table of few states. They need every column's term at every step.

Rows are sorted by class, and each class starts a new word. A cell of the joint table is then the
number of bits that two planes share within one class's words, so classes cost almost nothing.
Eight columns lie side by side, and are counted as one.
"""

from typing import NamedTuple

import numpy as np

from featsift.methods.information.binning import WORD, Coded
from featsift.methods.information.counted import Known, term
from featsift.methods.information.criteria import Candidates, Lead, fold, fold_next, visit
from featsift.methods.information.edges import PADDING
from featsift.methods.information.entropy import c_log_c
from featsift.methods.information.vectors import LANES, look_up, match_word, popcounts
from featsift.runtime.aligned import aligned
from featsift.runtime.arrays import Array, Ints
from featsift.runtime.blocks import run_blocks
from featsift.runtime.kernel import inner, kernel
from featsift.runtime.lanes import load, store, zeros

_MOST_CLASSES = 256  # Beyond this, a histogram of the rows is faster.
_BLOCK_COST = 2**24


class Bands(NamedTuple):
    """Band b holds eight columns, and the planes from `firsts[b]` up to `firsts[b + 1]`.

    `words[plane, w, lane]` has a bit for each row of word w that is in that state in that column.
    Class c has the words from `limits[c]` up to `limits[c + 1]`. Per word, `places` says where its
    class is counted.
    """

    words: Array
    firsts: Ints
    limits: Ints
    places: Ints
    logs: Ints


def suits_sweeps(coded: Coded, n_classes: int) -> bool:
    return coded.has_few_states and n_classes <= _MOST_CLASSES


class SweptTerms:
    def __init__(self, coded: Coded, classes: Ints, n_classes: int, k: int) -> None:
        n_rows, n_columns = len(classes), len(coded.n_states)
        sizes = np.bincount(classes, minlength=n_classes)
        limits = np.append(0, np.cumsum(-(-sizes // WORD)))
        order = np.argsort(classes, kind="stable").astype(np.uint32)
        heights = np.maximum.reduceat(coded.n_states, np.arange(0, n_columns, LANES))
        firsts = np.append(0, np.cumsum(heights))
        words = aligned((firsts[-1], limits[-1], LANES), np.uint64, np.zeros)
        opens = np.isin(np.arange(limits[-1]), limits)
        places, logs = LANES * (np.cumsum(opens) - 1), c_log_c(np.arange(n_rows + 1), n_rows)
        self._bands = bands = Bands(words, firsts, limits, places, logs)
        self._n_states, self._picks = coded.n_states, np.empty(k, np.int64)
        self._pivots, self._n_picks = np.empty((k, heights.max(), limits[-1]), np.uint64), 0
        n_bands = max(1, _BLOCK_COST // (int(heights.mean()) ** 2 * limits[-1] * LANES + 500))
        self.block_size = LANES * int(n_bands)

        sums, everywhere = np.empty((len(heights), 2, LANES), np.int64), np.full(limits[-1], -1)
        constant = everywhere.view(np.uint64)[None]

        def split_block(start: int, stop: int) -> None:
            spare = np.full(limits[-1] * WORD, PADDING, np.uint8)
            _split(coded, start, stop, order, sizes, spare, bands, constant, self._counts(), sums)

        run_blocks(split_block, len(heights), int(n_bands))
        with_target, alone = sums.transpose(1, 0, 2).reshape(2, -1)[:, :n_columns]
        self._known = Known.of(alone.copy(), sizes)
        self.relevance = self._known.relevance(with_target)
        self.self_redundancy = self._known.entropies()

    def _counts(self) -> Array:
        return aligned((2, self._pivots.shape[1] ** 2 * len(self._bands.limits) * LANES), "u8")

    def add_pick(self, column: int) -> None:
        first, n_states = self._bands.firsts[column // LANES], self._n_states[column]
        planes = self._bands.words[first : first + n_states, :, column % LANES]
        self._picks[self._n_picks], self._pivots[self._n_picks, :n_states] = column, planes
        self._n_picks += 1

    def advance(self, candidates: Candidates, columns: Ints, n_picks: int, lead: Lead) -> Lead:
        latest = np.full(n_picks, -1), np.empty((n_picks, 2, LANES), np.int64)
        picks = self._picks, self._n_states, self._pivots
        sweeper = _Sweeper(self._bands, self._known, *picks, self._counts(), *latest)
        return visit(sweeper, candidates, columns, n_picks, lead)


@kernel(borrow=True)
def _split(
    coded: Coded,
    start: int,
    stop: int,
    order: Array,
    sizes: Ints,
    spare: Array,
    bands: Bands,
    constant: Array,
    counts: Array,
    sums: Ints,
) -> None:
    """Fill in some bands, and their columns' S(f, y) and S(f)."""
    for band in range(start, stop):
        for column in range(band * LANES, min(band * LANES + LANES, len(coded.n_states))):
            codes, done = coded.codes[coded.starts[column] :], 0
            for label in range(len(sizes)):
                rows, out = order[done : done + sizes[label]], spare[bands.limits[label] * WORD :]
                for i in range(len(rows)):
                    out[i] = codes[rows[i]]
                done += len(rows)
            for state in range(coded.n_states[column]):
                plane = bands.words[bands.firsts[band] + state]
                for w in range(len(plane)):
                    plane[w, np.uint64(column % LANES)] = match_word(spare, w * WORD, state)
        _log_sums(bands, band, constant, counts, sums[band])


@inner
@kernel(borrow=True)
def _log_sums(bands: Bands, band: int, pivot: Array, counts: Array, sums: Ints) -> None:
    """Write S(f, s, y) and S(f, s) for each column f of a band. `pivot` has the planes of s."""
    words, firsts, _, places, logs = bands
    n_words, n_cells, n_totals = len(places), 0, 0
    cells, totals = counts[0], counts[1]
    for plane in range(firsts[band], firsts[band + 1]):
        for state in range(len(pivot)):
            total = before = zeros(words, LANES)
            for w in range(n_words):  # One flat loop: a class's last word leaves the total so far.
                ours = load(words, (plane * n_words + w) * LANES, LANES)
                total += popcounts(ours & pivot[state, w])
                store(cells, n_cells + places[w], total)
            for at in range(n_cells, n_cells + places[n_words - 1] + 1, LANES):
                so_far = load(cells, at, LANES)
                store(cells, at, so_far - before)
                before = so_far
            store(totals, n_totals, total)
            n_cells, n_totals = n_cells + places[n_words - 1] + LANES, n_totals + LANES
    _add_logs(logs, cells, n_cells, sums[0])
    _add_logs(logs, totals, n_totals, sums[1])


@inner
@kernel(borrow=True, inline=True)
def _add_logs(logs: Ints, counts: Array, length: int, sums: Ints) -> None:
    for lane in range(0, LANES, 4):
        a = b = c = d = 0
        for at in range(lane, length, LANES):
            a += look_up(logs, look_up(counts, at))
            b += look_up(logs, look_up(counts, at + 1))
            c += look_up(logs, look_up(counts, at + 2))
            d += look_up(logs, look_up(counts, at + 3))
        sums[lane], sums[lane + 1], sums[lane + 2], sums[lane + 3] = a, b, c, d


class _Sweeper(NamedTuple):
    """For each pick, `sums` holds those of the band that was `latest` to be counted with it."""

    bands: Bands
    known: Known
    picks: Ints
    n_states: Ints
    pivots: Array
    counts: Array
    latest: Ints
    sums: Ints


@fold_next.register(_Sweeper)
@inner
@kernel(inline=True, borrow=True)
def _fold_next(sweeper: _Sweeper, candidates: Candidates, column: int, _n_picks: int) -> None:
    bands, known, picks, n_states, pivots, counts, latest, sums = sweeper
    slot, band, lane = candidates.n_terms[column], column >> 3, column & 7
    if latest[slot] != band:
        _log_sums(bands, band, pivots[slot, : n_states[picks[slot]]], counts, sums[slot])
        latest[slot] = band
    found = sums[slot, 0, lane], sums[slot, 1, lane]
    fold(candidates, column, term(known, candidates, column, picks[slot], found))
