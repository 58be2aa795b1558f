"""The default model: the linear, the kernel or the boosted one, as the training rows advise."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from featsift.models.boosted import held_rows, tree_fit, try_trees
from featsift.models.kernel import kernel_fit
from featsift.models.linear import LinearScorer, linear_fits
from featsift.models.ridge import RidgeFit
from featsift.models.scoring import Forms, Scorer, ScoringModel
from featsift.runtime.arrays import Floats, Ints
from featsift.table.targets.loss import row_losses

_FEW_COLUMNS = 8
_ROWS_FOR_TREES = 200  # With fewer, the held rows cannot tell the models apart.
_MOST_KERNEL_ROWS = 3_000  # In all its fits together. With more, trees are as good, and faster.


class SuitedModel(ScoringModel):
    description = "a linear, a kernel or a boosted model, whichever did best in the training rows"

    def scorers(self, training: Forms, subsets: Sequence[Ints]) -> Sequence[Scorer]:
        """The small subsets share one choice, made on their middle one, and so do the others."""
        pairs = zip(subsets, linear_fits(training, subsets), strict=True)
        bands = groupby(pairs, lambda pair: len(pair[0]) > _FEW_COLUMNS)
        found: list[Scorer] = []
        for band in reversed([list(band) for _, band in bands]):
            # A curve need not prove itself twice, or the change would pass for the columns' gain.
            n_errors = not found or isinstance(found[0], LinearScorer)
            found[:0] = _best(training, len(subsets), n_errors, *zip(*band, strict=True))
        return found


def _best(
    training: Forms, n_fits: int, n_errors: int, subsets: Sequence[Ints], lines: Sequence[RidgeFit]
) -> Sequence[Scorer]:
    middle, judged, n_rows = len(subsets) // 2, training.ridge.judged, training.table.n_rows
    probe, leader, curve = subsets[middle], lines[middle].left_out, None
    if n_rows * n_fits <= _MOST_KERNEL_ROWS:
        curve, left_out = kernel_fit(training, probe)
        is_better = _is_better(training, judged, left_out, leader, n_errors)
        curve, leader = (curve, left_out) if is_better else (None, leader)
    if n_rows >= max(_ROWS_FOR_TREES, len(probe)):
        held = held_rows(training)
        schedule, raw = try_trees(training, probe, held, n_fits)
        leader = leader.take(judged.searchsorted(held), axis=1)
        if _is_better(training, held, raw, leader, n_errors):
            return [tree_fit(training, own, schedule) for own in subsets]
    if curve is not None:
        return [curve if own is probe else kernel_fit(training, own)[0] for own in subsets]
    return [LinearScorer(own, fit.coef) for own, fit in zip(subsets, lines, strict=True)]


def _is_better(training: Forms, rows: Ints, rival: Floats, leader: Floats, n_errors: int) -> bool:
    """By so many standard errors, so that the simpler model wins a tie."""
    is_all = len(rows) == training.table.n_rows
    loss = training.ridge.loss if is_all else training.table.rows.take(rows).loss()
    gains = row_losses(loss, leader) - row_losses(loss, rival)
    return bool(gains.mean() > n_errors * gains.std() / np.sqrt(len(gains)))
