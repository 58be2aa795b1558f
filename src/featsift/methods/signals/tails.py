"""How much more often than a normal one a term's score is large by luck.

A rare value that meets a rare class scores as if it were certain. Chernoff's bound, for the
target's values dealt anew to the rows, says what score is in truth as rare as a given normal one.
"""

import numpy as np

from featsift.methods.signals.geometry import Geometry, row_squares
from featsift.methods.signals.terms import Terms
from featsift.runtime.arrays import Floats
from featsift.runtime.blocks import run_blocks
from featsift.runtime.kernel import kernel
from featsift.table.sample import spread_rows

_TILTS = np.array([1.0, 0.6, 0.35, 0.2, 0.1])  # As shares of the best one for a normal score.
_GRID = np.linspace(-1, 1, 128)  # It skips 0.
_NEARLY_NORMAL = 1.1
_BLOCK_CELLS = 2**17


def handicaps(terms: Terms, residuals: Floats, geometry: Geometry, hurdle: float) -> Floats:
    """Per term, how far above `hurdle` its half chi-square must be to be as rare."""
    reach, freedom = np.sqrt(2 * hurdle), geometry.freedom
    excess = _excess(residuals, _GRID * reach)
    if excess.max() <= _NEARLY_NORMAL:
        return np.zeros(len(terms))

    def on_block(start: int, stop: int) -> Floats:
        rows = geometry.residuals(terms.dense(slice(start, stop)))
        rows /= np.sqrt(row_squares(rows))[:, None]
        return np.asarray(_rare_scores(rows, excess, _TILTS) * reach)

    size = max(1, _BLOCK_CELLS // residuals.shape[1])
    scores = np.append(np.concatenate(run_blocks(on_block, len(terms), size)), reach)
    # A large score also shrinks the noise that it is measured against.
    evidence = -freedom / 2 * np.log1p(-(np.square(scores) / freedom).clip(max=0.9))
    return np.asarray((evidence[:-1] - evidence[-1]).clip(0))


def _excess(residuals: Floats, grid: Floats) -> Floats:
    """The cumulant function over a normal one's, of whichever output has the longest tail."""
    excess = np.zeros(len(grid))
    for row in residuals:
        ordered = np.sort(row - row.mean()) / (row.std() + 1e-300)
        runs = spread_rows(len(row), min(len(row), 2_000))
        runs[0] = 0
        sizes = np.diff(runs, append=len(row))
        powers = grid[:, None] * (np.add.reduceat(ordered, runs) / sizes)
        tops = powers.max(axis=1)
        cumulants = tops + np.log(np.exp(powers - tops[:, None]) @ sizes / len(row))
        excess = np.maximum(excess, 2 * cumulants / np.square(grid))
    return excess


@kernel(reorder=True)
def _rare_scores(rows: Floats, excess: Floats, tilts: Floats) -> Floats:
    """For rows of length 1, the score of either sign that is as rare as a normal score of 1."""
    scores, middle = np.empty(len(rows)), (len(excess) - 1) / 2
    for j in range(len(rows)):
        row, upper, lower = rows[j], np.inf, np.inf
        for tilt in tilts:
            up, down = 0.0, 0.0
            for i in range(len(row)):
                place = np.uint64(middle * (1 + tilt * row[i]) + 0.5)
                up += row[i] ** 2 * excess[place]
                down += row[i] ** 2 * excess[np.uint64(len(excess) - 1) - place]
            former = max(upper, lower)
            upper = min(upper, (1 / tilt + tilt * up) / 2)
            lower = min(lower, (1 / tilt + tilt * down) / 2)
            if max(upper, lower) >= former:
                break
        scores[j] = max(upper, lower)
    return scores
