"""A column whose rows with one value are alike in the other columns, as a subject's are."""

from collections.abc import Hashable, Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from featsift.evaluation.together.copies import LEAST_GROUPS
from featsift.evaluation.together.drift import unlike
from featsift.evaluation.together.sketch import Sketch
from featsift.runtime.arrays import Floats, Ints
from featsift.table.identifiers import is_id_name
from featsift.table.targets.base import Target

_MOST_LEVELS, _PAIRS, _LEAST_REPEATED = 200, 800, 5
_ALIKE = 0.7  # The typical column's squared difference within a subject, against that between.
_SURE = 4  # Standard errors.
_MOST_DISAGREEMENT = 0.1  # Likewise of the target, for a column that is named like an id.


class Key(NamedTuple):
    """`values` may name subjects. `column` is their place in the sketched table, if any."""

    name: Hashable
    values: Floats
    is_text: bool
    column: int = -2

    @property
    def is_label(self) -> bool:
        """Whether it only names rows. Other numbers may be a measurement that a subject keeps."""
        if self.is_text or is_id_name(str(self.name)):
            return True
        values = np.unique(self.values[~np.isnan(self.values)])
        return bool(np.ptp(values) < 1.1 * len(values))


def find_subject(
    keys: Iterable[Key], sketch: Sketch, target: Target, copies: Ints
) -> tuple[Key, Ints] | None:
    """The key whose rows are most alike, and a number per subject."""
    best, least = None, _ALIKE
    for key in keys:
        codes, levels = pd.factorize(key.values, sort=True)
        n_repeated = np.count_nonzero(np.bincount(codes + 1)[1:] > 1)
        # With a value or two per class, an id names the class, and the leak check tells.
        if len(levels) < max(LEAST_GROUPS, 3 * target.n_classes) or n_repeated < _LEAST_REPEATED:
            continue
        if (ratio := _ratio(key, codes, sketch, target, copies)) < least:
            best, least = (key, np.where(codes < 0, -1 - np.arange(len(codes)), codes)), ratio
    return best and (best[0], pd.factorize(best[1])[0])


def _ratio(key: Key, codes: Ints, sketch: Sketch, target: Target, copies: Ints) -> float:
    """How much rows with one value differ, against rows with neighbouring values.

    Neighbouring values of a measurement are as alike as equal ones, and those of an id are not.
    """
    rng, is_named = np.random.default_rng(0), is_id_name(str(key.name))
    rows = rng.permutation(np.flatnonzero(codes >= 0))
    if is_named:
        first, second, _ = _triples(codes, rows, rng)
        anyone = unlike(target, rows, np.roll(rows, 1))
        if unlike(target, first, second) <= _MOST_DISAGREEMENT * anyone:
            return 0.0
    # Copies agree in every column, so one row stands for each set of them.
    rows = rows[~pd.Index(copies[rows] * (codes.max() + 1) + codes[rows]).duplicated()]
    if len(rows) < 1.1 * (codes.max() + 1) and len(rows) < 0.9 * np.count_nonzero(codes >= 0):
        return 0.0 if key.is_label else 1.0  # It numbers the sets of copies.
    first, second, other = _triples(codes, rows, rng)
    is_other = sketch.columns != key.column
    if len(first) < _LEAST_REPEATED or not is_other.any():
        return 1.0
    within, between = (sketch.squares(first, rows)[:, :, is_other] for rows in (second, other))
    within, between = within.mean(axis=1), between.mean(axis=1)
    leads = (between - within).mean(axis=1)
    if leads.mean() <= _SURE * leads.std(ddof=1) / np.sqrt(len(leads)):
        return 1.0
    within, between = within.sum(axis=0), between.sum(axis=0)
    return float(np.median(within[between > 0] / between[between > 0]))


def _triples(codes: Ints, rows: Ints, rng: np.random.Generator) -> tuple[Ints, Ints, Ints]:
    """For some repeated values, a row of draws each: two of its rows, and one of the next value."""
    rows = rows[np.argsort(codes[rows], kind="stable")]
    sizes = np.bincount(codes[rows])
    starts = np.cumsum(sizes) - sizes
    levels = rng.permutation(np.flatnonzero(sizes > 1))[:_MOST_LEVELS, None]
    draws = rng.integers(2**30, size=(len(levels), min(8, _PAIRS // max(len(levels), 1))))
    nexts = np.where(levels + 1 < len(sizes), levels + 1, levels - 1)
    first, second = (rows[starts[levels] + (draws + i) % sizes[levels]] for i in range(2))
    return first, second, rows[starts[nexts] + draws % sizes[nexts]]
