"""Boruta: keep the columns that beat the best shuffled column more often than a coin would."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtr

from featsift.models.trees.codes import CodedTable
from featsift.models.trees.draws import shuffle_each
from featsift.models.trees.forest import Settings, grow_forest
from featsift.runtime.arrays import Floats, Ints
from featsift.runtime.progress import track

CONFIRMED, TENTATIVE, REJECTED = range(3)
DECISION_NAMES = np.array(["confirmed", "tentative", "rejected"], object)
_LEAST_SHADOWS = 5


@dataclass(frozen=True)
class Verdicts:
    """By column. `importance` is the mean Z score over the `rounds` that the column was in."""

    decisions: Ints
    hits: Ints
    rounds: Ints
    importance: Floats


def run_boruta(
    table: CodedTable,
    settings: Settings,
    rng: np.random.Generator,
    alpha: float,
    max_rounds: int,
    keep: Ints,
) -> Verdicts:
    """The columns in `keep` are judged like the others, but stay in the forests if rejected."""
    n_columns = table.n_columns
    decisions = np.full(n_columns, TENTATIVE)
    hits, rounds = np.zeros((2, n_columns), np.int64)
    z_sums = np.zeros(n_columns)
    with track("Boruta rounds", max_rounds) as advance:
        for n_rounds in range(1, max_rounds + 1):
            columns = np.union1d(np.flatnonzero(decisions != REJECTED), keep)
            z_scores, best_shadow = _race_shadows(table, columns, settings, rng)
            z_sums[columns] += z_scores
            hits[columns] += z_scores > best_shadow
            rounds[columns] += 1

            is_rare = bdtr(np.arange(n_rounds + 1), n_rounds, 0.5) < alpha / n_columns
            undecided = decisions == TENTATIVE
            decisions[undecided & is_rare[n_rounds - hits]] = CONFIRMED
            decisions[undecided & is_rare[hits]] = REJECTED
            advance(1)
            if TENTATIVE not in decisions:
                break
    return Verdicts(decisions, hits, rounds, z_sums / rounds)


def _race_shadows(
    table: CodedTable, columns: Ints, settings: Settings, rng: np.random.Generator
) -> tuple[Floats, float]:
    """The Z scores of `columns`, and the best among their shadows."""
    n_real = len(columns)
    # The last columns of a wide table are its luckiest, and a handful of shadows is too easy a bar.
    n_shadows = max(n_real, _LEAST_SHADOWS, math.isqrt(table.n_columns))
    doubled = table.take(np.append(columns, np.resize(columns, n_shadows)))
    shuffle_each(int(rng.integers(2**62)), doubled.codes[n_real:])
    forest = grow_forest(doubled, settings, rng)
    # A column with the same importance in every tree has no spread to divide by.
    z_scores = forest.importance / np.fmax(forest.standard_error, 1e-12)
    return z_scores[:n_real], z_scores[n_real:].max()
