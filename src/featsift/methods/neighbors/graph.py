"""How much each column varies, in all and along the edges of the nearest-neighbour graph."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from featsift.methods.neighbors.distances import exact_distance
from featsift.methods.neighbors.lanes import VECTOR_BYTES, load, spread
from featsift.methods.neighbors.layout import write_rows
from featsift.methods.neighbors.pairs import tie_margin
from featsift.methods.neighbors.space import ROUGH_SQUARES, Space, empty_rows
from featsift.runtime.arrays import Array, Floats, Ints
from featsift.runtime.blocks import run_blocks
from featsift.runtime.kernel import kernel
from featsift.runtime.lanes import store
from featsift.table.encoder import standardize
from featsift.table.scaling import standardize_columns
from featsift.table.table import Table

_HELD_PER_ROW = 64  # Ties can join nearly all rows. A strip with more edges is searched again.
_WIDTH = VECTOR_BYTES // 8


class _Edges(NamedTuple):
    """From each query to its neighbours. A membership is below 1 where rows tie for a place."""

    queries: Ints
    starts: Ints
    neighbors: Ints
    memberships: Floats
    squares: Floats


def graph_scatter(table: Table, n_neighbors: int, clip: bool) -> tuple[Floats, Floats]:
    """g'Dg and g'Lg for each standardised column, over the sum of the degrees."""
    space, starts = _standard_space(table, clip)
    graph = _Graph(space, min(n_neighbors, table.n_rows - 1))
    length, count = np.sum(graph.map(lambda e, w: (w @ np.sqrt(e.squares), w.sum())), axis=0)
    decay = (count / length) ** 2 / 2 if length > 0 else 0.0
    # Measured from a well-connected row, a column that varies only at outliers loses no digits.
    origin = int(graph.radii.argmin())

    def sum_terms(edges: _Edges, weights: Floats) -> tuple[Floats, float]:
        weights *= np.exp(-decay * edges.squares)
        terms = _sum_edge_terms(space.rows, space.n_columns, origin, *edges[:3], weights)
        return terms, 2 * weights.sum()

    terms, volumes = zip(*graph.map(sum_terms), strict=True)
    mean, squares, steps = sum(terms[1:], terms[0]) / sum(volumes)
    # For an edge from a to b, 2 (a^2 + b^2) = (a + b)^2 + (a - b)^2.
    total = (squares + steps) / 2 - mean * mean
    return np.add.reduceat(total, starts), np.add.reduceat(steps, starts)


def _standard_space(table: Table, clip: bool) -> tuple[Space, Ints]:
    """The space of standardised variables, and each column's first variable."""
    table.require_dense(12)
    order = np.arange(table.n_rows)
    if table.n_levels.any():
        standardized = standardize(table, clip)
        matrix, starts = standardized.matrix, standardized.starts
        table.require_dense(12 * len(matrix) / table.n_columns)
        rows = empty_rows(table.n_rows, len(matrix))
        run_blocks(lambda at, end: write_rows(matrix[at:end], order, at, rows), len(matrix), 64)
    else:
        rows, starts = empty_rows(table.n_rows, table.n_columns), np.arange(table.n_columns + 1)

        def scale(start: int, _stop: int, block: Floats) -> None:
            standardize_columns(block, clip)
            write_rows(block, order, start, rows)

        table.map_columns(scale)
    return Space(rows, (table.n_rows, int(starts[-1])), ROUGH_SQUARES), starts[:-1]


class _Graph:
    """Each row's k nearest. A row's radius and least membership say which rows it has chosen."""

    def __init__(self, space: Space, k: int) -> None:
        self.space, self.k = space, k
        self.radii, self.least = np.empty((2, space.n_rows))

        def survey(queries: Ints, strip: Array) -> _Edges | Ints:
            edges = self._search(queries, strip)
            self.radii[queries] = np.maximum.reduceat(edges.squares, edges.starts[:-1])
            self.least[queries] = np.minimum.reduceat(edges.memberships, edges.starts[:-1])
            return edges if len(edges.neighbors) <= (k + _HELD_PER_ROW) * len(queries) else queries

        self.strips = space.map_strips(survey)

    def map[Result](self, work: Callable[[_Edges, Floats], Result]) -> list[Result]:
        """Call `work(edges, weights)` per strip. The weights count each undirected edge once."""

        def on_strip(index: int, _stop: int) -> Result:
            edges = self.strips[index]
            if not isinstance(edges, _Edges):
                edges = self._search(edges, self.space.strip(edges))
            return work(edges, _symmetric_weights(*edges[2:], self.radii, self.least))

        return run_blocks(on_strip, len(self.strips), 1, "Edges")

    def _search(self, queries: Ints, strip: Array) -> _Edges:
        space = self.space
        everyone = np.array([0, space.n_rows])
        starts, neighbors, shares = space.nearest(queries, strip, everyone, self.k)
        squares = _squared_lengths(space.rows, space.n_columns, queries, starts, neighbors)
        return _Edges(queries, starts, neighbors.copy(), shares * self.k, squares)


@kernel
def _squared_lengths(
    rows: Floats, n_columns: int, queries: Ints, starts: Ints, neighbors: Ints
) -> Floats:
    squares = np.empty(len(neighbors))
    for q in range(len(queries)):
        for at in range(starts[q], starts[q + 1]):
            squares[at] = exact_distance(rows, queries[q], neighbors[at], n_columns, True)
    return squares


@kernel
def _symmetric_weights(
    neighbors: Ints, memberships: Floats, squares: Floats, radii: Floats, least: Floats
) -> Floats:
    """The greater of an edge's two memberships; halved if the other end lists the edge too."""
    weights = np.empty(len(neighbors))
    for at in range(len(neighbors)):
        radius, weights[at] = radii[neighbors[at]], memberships[at]
        if squares[at] < radius - tie_margin(radius):
            weights[at] = 0.5
        elif squares[at] <= radius + tie_margin(radius):
            weights[at] = max(memberships[at], least[neighbors[at]]) / 2
    return weights


@kernel
def _sum_edge_terms(
    rows: Floats,
    n_columns: int,
    origin: int,
    queries: Ints,
    starts: Ints,
    neighbors: Ints,
    weights: Floats,
) -> Floats:
    """Per column, the weighted sums of a + b, (a + b)^2 and (a - b)^2 over edges from a to b."""
    terms, stride = np.empty((3, n_columns + _WIDTH)), rows.shape[1]
    for f in range(0, n_columns, _WIDTH):
        zero = load(rows, origin * stride + f)
        sums = squares = steps = spread(zero, 0)
        for q in range(len(queries)):
            a = load(rows, queries[q] * stride + f) - zero
            for at in range(np.uint64(starts[q]), np.uint64(starts[q + 1])):
                b, weight = load(rows, neighbors[at] * stride + f) - zero, spread(a, weights[at])
                sums += weight * (a + b)
                squares += weight * (a + b) * (a + b)
                steps += weight * (a - b) * (a - b)
        store(terms[0], f, sums)
        store(terms[1], f, squares)
        store(terms[2], f, steps)
    return terms[:, :n_columns]
