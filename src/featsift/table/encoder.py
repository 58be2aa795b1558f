"""The one way from columns of any kind to variables. All of it is learned from training rows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from featsift.runtime.arrays import Floats, Ints, Mask
from featsift.table.levels import level_counts, pool_levels, recode
from featsift.table.scaling import scale_sparse_columns, standardize_columns
from featsift.table.table import Table
from featsift.table.variables import Variables
from featsift.table.wild import TAILS, Fences

MOST_LEVELS = 32


class Style(NamedTuple):
    """What a method or a model wants of its variables."""

    scales: bool = True  # Numbers get mean 0 and variance 1.
    fills: bool = True  # A gap takes the mean.
    clips: bool = False  # Wild values are tamed in the rows that the encoder learns from,
    trims: bool = False  # or, more strictly, in any rows.
    whitens: bool = False  # Levels act as uncorrelated variables of variance 1, not as 0 and 1.
    marks_from: float = np.inf  # From this share of gaps on, a variable of its own marks them.


SCALED = Style(trims=True, marks_from=0.05)  # For the models that have a name.


class Levels(NamedTuple):
    """A text column's state per level, and per state the share of the rows without a gap."""

    states: Ints
    shares: Floats
    present: float


@dataclass(frozen=True, eq=False)
class Encoder:
    """A number x of column j becomes (x - `centres[j]`) * `scales[j]`, and text an indicator per
    common level. A column that is `marked` ends in one more variable, which is 1 at its gaps.
    """

    style: Style
    fences: Fences
    centres: Floats
    scales: Floats
    text: dict[int, Levels]
    marked: Mask

    @classmethod
    def fit(
        cls, table: Table, style: Style, marked: Mask | None = None
    ) -> tuple[Encoder, Variables]:
        """The encoder, and the variables of the rows that it learned from."""
        n_levels = table.n_levels
        text = {
            j: _levels(table.columns([j])[0], n_levels[j], 2 if style.whitens else 1)
            for j in np.flatnonzero(n_levels).tolist()
        }
        if marked is None:
            marked = np.zeros(table.n_columns, bool)
            if table.has_missing and style.marks_from <= 1:
                gaps = table.map_columns(lambda _a, _b, block: np.isnan(block).mean(axis=1))
                marked = np.concatenate(gaps) >= style.marks_from
        for j, levels in text.items():
            marked[j] |= not style.whitens and levels.present < 1
        low, high, centres, scales = np.zeros((4, table.n_columns))
        encoder = cls(style, Fences(low, high, TAILS.reach), centres, scales, text, marked)
        return encoder, encoder._encode(table, learns=True)

    def transform(self, table: Table) -> Variables:
        """Other rows of the same columns."""
        return self._encode(table, learns=False)

    def _encode(self, table: Table, learns: bool) -> Variables:
        dimensions = np.ones(table.n_columns, np.int64)
        widths = dimensions + self.marked
        for j, levels in self.text.items():
            widths[j] += len(levels.shares) - 1
            dimensions[j] = max(len(levels.shares) - 1, 1)
        starts = np.append(0, np.cumsum(widths))
        table.require_dense(8 * starts[-1] / table.n_columns)
        matrix, is_plain = np.empty((starts[-1], table.n_rows)), starts[-1] == table.n_columns

        def encode_block(start: int, stop: int, block: Floats) -> None:
            marked = np.flatnonzero(self.marked[start:stop])
            matrix[starts[start + marked + 1] - 1] = np.isnan(block[marked])
            self._encode_numbers(block, slice(start, stop), learns)
            if not is_plain:
                matrix[starts[start:stop]] = block

        table.map_columns(encode_block, matrix if is_plain else None)
        for j, levels in self.text.items():
            own = matrix[starts[j] : starts[j] + len(levels.shares)]
            _write_indicators(table.columns([j])[0], levels, self.style.whitens, own)
        return Variables(matrix, np.zeros(len(matrix)), np.arange(len(widths)), widths, dimensions)

    def _encode_numbers(self, block: Floats, own: slice, learns: bool) -> None:
        style, centres, scales = self.style, self.centres[own], self.scales[own]
        if style.trims:
            fences = Fences(self.fences.low[own], self.fences.high[own], self.fences.reach)
            if learns:
                fences.low[:], fences.high[:], _ = Fences.of(block, TAILS)
            fences.tame(block)
        if learns:
            found = standardize_columns(block if style.scales else block.copy(), style.clips)
            centres[:], scales[:] = found
            if style.scales:
                return
        if style.fills:
            np.copyto(block, centres[:, None], where=np.isnan(block))
        elif learns:
            block[np.isnan(block).all(axis=1)] = 0  # Estimators cannot bin an empty column.
        if style.scales:
            block -= centres[:, None]
            block *= scales[:, None]


def standardize(table: Table, clip: bool) -> Variables:
    """The variables that the linear methods rank. A sparse table stays sparse."""
    if not table.is_sparse:
        return Encoder.fit(table, Style(clips=clip, whitens=True))[1]
    matrix = table.csc()
    offsets = scale_sparse_columns(matrix.data, matrix.indptr, table.n_rows, clip)
    return Variables.plain(matrix.T, offsets)


def _levels(codes: Floats, n_levels: int, least_rows: int) -> Levels:
    counts = level_counts(codes, n_levels)
    states = pool_levels(counts, MOST_LEVELS, least_rows)
    sizes = np.bincount(states, counts)[: states[counts > 0].max(initial=0) + 1]
    return Levels(states, sizes / max(1, int(counts.sum())), counts.sum() / len(codes))


def _write_indicators(codes: Floats, levels: Levels, whitens: bool, out: Floats) -> None:
    """Whitened, (indicator - share) / sqrt(share): the scaling under which no level is a base."""
    states, shares = recode(codes, levels.states), levels.shares[:, None]
    np.equal(states, np.arange(len(out))[:, None], out=out, casting="unsafe")
    if whitens:
        out -= shares
        out *= states == states
        out /= np.sqrt(np.maximum(shares * levels.present, 1e-300))
