"""Columns that alone predict the target suspiciously well."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from featsift.evaluation.folds import Fold, thinned
from featsift.evaluation.formulas import balanced_accuracy, r2, roc_auc
from featsift.runtime.arrays import Array, Floats, Ints
from featsift.table.identifiers import words_of
from featsift.table.table import Table
from featsift.table.targets.amounts import Amounts
from featsift.table.targets.base import Target
from featsift.table.targets.classes import Classes
from featsift.table.targets.several import Several
from featsift.table.targets.survival import Survival

_MOST_BINS, _ROWS_PER_BIN, _MOST_TRIED = 64, 8, 40
# A leak's least skill, from 0 at chance to 1, and how many times more the next column leaves
# unexplained. Honest tables often have two or three strong columns, so several must stand out more.
_ONE_LEAK, _SEVERAL_LEAKS = (0.8, 4), (0.9, 8)
_FOLLOW_UP = re.compile(
    r"(fu|s|surv|survival)?time|t ?t ?e|follow ?up|fu|surv|survival|duration|os|[prd]fs|dss"
)
_FOLLOW_UP_AUC = 0.65
_MOST_TARGETS = 20
_LEAST_FLAGGED = 5  # Some column tells fewer rows apart by luck.


class Leak(NamedTuple):
    """The weakest of the `columns` has this `score` alone, and no other column above `rival`."""

    columns: Ints
    metric: str
    score: float
    rival: float
    is_follow_up: bool = False


def single_targets(target: Target) -> list[Target]:
    """Classes or amounts, each of which a column could give away."""
    if isinstance(target, Survival):
        parts = [("the event", target.events, True), ("the time", target.times, False)]
    elif isinstance(target, Several):
        pairs = zip(target.names[:_MOST_TARGETS], target.values.T, strict=False)
        parts = [(repr(name), own, target.are_flags) for name, own in pairs]
    else:
        return [target.stand_in().tamed()]
    return [
        Classes.parse(own * 1, None, title) if is_flag else Amounts(own.copy(), title).tamed()
        for title, own, is_flag in parts
        if np.count_nonzero(own != np.sort(own)[len(own) // 2]) >= _LEAST_FLAGGED
    ]


def find_leak(table: Table, by_relevance: Ints, folds: Sequence[Fold]) -> Leak | None:
    columns, n_classes = by_relevance[:_MOST_TRIED], table.y.n_classes
    if len(columns) < 2:
        return None
    metric = ("r2", "r2", "roc_auc", "balanced_accuracy")[min(n_classes, 3)]
    scores = np.nan_to_num(_scores_alone(table.take_columns(columns), folds))
    order = np.argsort(-scores, kind="stable")
    columns, scores = columns[order], scores[order]
    unexplained = np.minimum((1 - scores) / (1 - (1 / n_classes if n_classes else 0)), 1)
    # In a small table the best of many columns can be perfect by luck.
    luck = max(2, n_classes) / table.n_rows
    for count in range(len(columns) - 1, 0, -1):
        least_skill, lead = _ONE_LEAK if count == 1 else _SEVERAL_LEAKS
        left = unexplained[count - 1]
        if 1 - left >= least_skill and lead * (left + luck) <= unexplained[count]:
            return Leak(columns[:count], metric, scores[count - 1], scores[count])
    # A row is followed until its event, so the time is short because of the outcome.
    words = words_of(str(table.names(columns[:1])[0]))
    is_time = any(map(_FOLLOW_UP.fullmatch, [*words, " ".join(words[:2])]))
    if n_classes == 2 and is_time and scores[0] >= _FOLLOW_UP_AUC:
        return Leak(columns[:1], metric, scores[0], scores[1], is_follow_up=True)
    return None


def _scores_alone(table: Table, folds: Sequence[Fold]) -> Floats:
    """Held-out scores from the training rows of each bin, which finds any step, level or gap."""
    target, folds = table.y, [thinned(fold, table.y) for fold in folds]
    n_bins = max(min(_MOST_BINS, table.n_rows // _ROWS_PER_BIN), 4, 2 * target.n_classes)
    known = [target.take(train) for train, _ in folds]
    truth = target.take(np.concatenate([test for _, test in folds]))
    formula = balanced_accuracy if target.n_classes > 2 else roc_auc if target.n_classes else r2

    def score(values: Floats, n_levels: int) -> Floats:
        bins = _binned(values, n_levels, n_bins)
        guesses = [
            _guess_per_bin(bins[train], int(bins.max()) + 1, own)[bins[test]]
            for (train, test), own in zip(folds, known, strict=True)
        ]
        return formula(truth, np.concatenate(guesses), np.ones((1, len(truth.values))))

    def score_block(start: int, stop: int, block: Floats) -> Floats:
        return np.concatenate(list(map(score, block, table.n_levels[start:stop], strict=True)))

    return np.concatenate(table.map_columns(score_block))


def _binned(values: Floats, n_levels: int, n_bins: int) -> Ints:
    if n_levels:
        return np.nan_to_num(values, nan=n_levels).astype(np.int64)
    ordered = np.sort(values)  # Gaps come last, and get the last bin.
    edges = np.unique(np.append(ordered[np.arange(n_bins) * len(values) // n_bins], np.inf))
    # A common value, such as 0, has a bin to itself.
    common = edges[ordered.searchsorted(edges, "right") - ordered.searchsorted(edges) > 1]
    cuts = np.sort(np.append(edges, np.nextafter(common, np.inf)))
    return np.asarray(cuts.searchsorted(values, "right"))


def _guess_per_bin(bins: Ints, size: int, known: Target) -> Array:
    """The mean; or of several classes, the one with the largest share of its rows there."""
    if known.n_classes <= 2:
        sums = np.bincount(bins, known.values, size) + 1e-3 * known.values.mean()
        return np.asarray(sums / (np.bincount(bins, minlength=size) + 1e-3))
    pairs, counts = np.unique(bins * known.n_classes + known.values, return_counts=True)
    pairs = pairs[np.argsort(counts / np.bincount(known.values)[pairs % known.n_classes])]
    best = np.zeros(size, np.int64)
    best[pairs // known.n_classes] = pairs % known.n_classes
    return best
