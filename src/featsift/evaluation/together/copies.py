"""Rows that repeat each other, exactly or nearly, more closely than luck allows."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from featsift.evaluation.together.sketch import Sketch
from featsift.runtime.arrays import Array, Floats, Ints
from featsift.runtime.blocks import run_blocks
from featsift.table.table import Table

LEAST_GROUPS = 10
_LEAF_ROWS, _TREES, _PROBED_LEAVES, _NEIGHBOURS = 1024, 8, 2, 48
_CLOSER = 0.5  # A copy's squared distance, at most, against that of the nearest other row.
_LEAST_SHARE = 0.03  # Of rows with a near-copy. Fewer cannot move a score.
_SURPRISE, _HINT = 12, 3  # Minus the log of the chance of such a gap among scattered points.
_MOST = 0.6


def exact_copies(table: Table) -> Ints | None:
    """A number per distinct row, unless rows repeat no more than the columns' few values force."""
    halves = _half_hashes(table)
    groups = pd.factorize(halves[0] + halves[1])[0]
    firsts = np.unique(groups, return_index=True)[1]
    if not LEAST_GROUPS <= len(firsts) < table.n_rows:
        return None
    # Where rows match by luck, many more match in only one half of the columns.
    n_pairs = len(firsts) * (len(firsts) - 1) / 2
    sizes = (np.unique(half[firsts], return_counts=True)[1] for half in halves)
    chance = np.prod([((each * (each - 1)).sum() / 2 + 1) / n_pairs for each in sizes])
    return None if chance * table.n_rows > 0.02 else without_crowds(groups)


def near_copies(sketch: Sketch, rows: Ints) -> Ints | None:
    """A number for each of these distinct rows, which is the same for replicates."""
    points, rng = sketch.points[rows], np.random.default_rng(0)
    if len(rows) < 2 * LEAST_GROUPS or not points.shape[1]:
        return None
    links: list[Ints] = []

    def search(leaves: list[Ints]) -> list[Ints]:
        def in_leaf(i: int, _stop: int) -> Ints:
            return leaves[i][_links(points[leaves[i]], sketch.step)]

        return run_blocks(in_leaf, len(leaves), 1)

    first = list(_leaves(points, np.arange(len(rows)), rng))
    for probed in (first[:_PROBED_LEAVES], first):
        links += search(probed[len(links) :])
        n_linked = sum(len(np.unique(each[0])) for each in links)
        if n_linked < max(_LEAST_SHARE * sum(map(len, probed)), 4):
            return None
    for _ in range(_TREES - 1 if len(first) > 1 else 0):
        links += search(list(_leaves(points, np.arange(len(rows)), rng)))
    return without_crowds(joined(np.hstack(links), len(rows)))


def joined(links: Ints, n_rows: int) -> Ints:
    """A number per row, the same for the two rows in any column of `links`."""
    graph = sparse.coo_array((np.ones(links.shape[1]), tuple(links)), (n_rows, n_rows))
    return np.asarray(connected_components(graph, directed=False)[1], np.int64)


def without_crowds(groups: Ints) -> Ints:
    """So large a group is a common kind of row, which new data will hold too."""
    is_crowd = np.bincount(groups)[groups] * LEAST_GROUPS > len(groups)
    return np.asarray(pd.factorize(np.where(is_crowd, -1 - np.arange(len(groups)), groups))[0])


def _half_hashes(table: Table) -> Array:
    """Per row, a number for its even columns and one for its odd columns."""
    salts = np.random.default_rng(0).integers(2**63, size=table.n_columns, dtype=np.uint64)
    halves = np.zeros((2, table.n_rows), np.uint64)
    if table.is_sparse:
        for start, block in table.csc_blocks():
            columns = start + (cells := block.tocoo()).col
            places = columns % 2 * table.n_rows + cells.row
            np.add.at(halves.reshape(-1), places, _mixed(cells.data, salts[columns]))
        return halves

    def hash_block(start: int, stop: int, block: Floats) -> Array:
        mixed = _mixed(block, salts[start:stop, None])
        return np.array([mixed[(start + odd) % 2 :: 2].sum(axis=0) for odd in range(2)])

    # A few columns mostly tell all rows apart, and spare a pass over a wide table.
    for width in sorted({min(8, table.n_columns), table.n_columns}):
        halves = np.sum(table.take_columns(slice(width)).map_columns(hash_block), axis=0)
        if len(pd.unique(halves[0] + halves[1])) == table.n_rows:
            break
    return halves


def _mixed(cells: Floats, salts: Array) -> Array:
    bits = np.where(cells == cells, cells + 0.0, np.inf).view(np.uint64) ^ salts
    for _ in range(2):
        bits ^= bits >> np.uint64(32)
        bits *= np.uint64(0x9E3779B97F4A7C15)
    return np.asarray(bits)


def _leaves(points: Array, rows: Ints, rng: np.random.Generator) -> Iterator[Ints]:
    """Halve the rows along random directions, which seldom parts two that are close."""
    if len(rows) <= _LEAF_ROWS:
        yield rows
        return
    along = points[rows] @ rng.standard_normal(points.shape[1], np.float32)
    for half in np.array_split(rows[np.argsort(along, kind="stable")], 2):
        yield from _leaves(points, half, rng)


def _links(points: Array, step: float) -> Ints:
    """Pairs of rows between which, and all the next nearest, lies a gap too wide for luck.

    Among points scattered in d dimensions, j * d * log(r[j + 1] / r[j]) is a standard exponential,
    where r[j] is the distance to the j-th nearest. The farther neighbours give d.
    """
    points = points - points.mean(axis=0, dtype=np.float64)
    norms = np.square(points).sum(axis=1)
    squares = np.maximum(norms[:, None] + norms - 2 * points @ points.T, 0) + step
    np.fill_diagonal(squares, np.inf)
    count = min(_NEIGHBOURS, len(points) // 2)
    nearest = np.sort(np.partition(squares, count, axis=1)[:, :count], axis=1)
    half = count // 2
    growth = np.median(np.log(nearest[:, -1] / nearest[:, half - 1]))
    dimensions = min(2 * np.log(count / half) / max(growth, 1e-9), points.shape[1])
    gaps = np.log(nearest[:, 1 : half + 1] / nearest[:, :half])
    is_plain = gaps >= max(-np.log(_CLOSER), 2 * _HINT / dimensions)
    is_sure = is_plain & (gaps >= 2 * _SURPRISE / dimensions)
    # Where most rows show a wide gap, none of them is luck, and a faint one counts too.
    is_replicated = (is_plain & (gaps >= -2 * np.log(_CLOSER))).any(axis=1).mean() > _MOST
    gaps *= is_plain if is_replicated else is_sure
    radii = np.where(gaps.any(axis=1), nearest[np.arange(len(points)), gaps.argmax(axis=1)], 0)
    if is_replicated:
        radii = np.maximum(radii, 2 * np.median(radii))
    return np.array(np.nonzero(squares <= np.minimum.outer(radii, radii)))
