"""Backward elimination: rank, drop the weakest columns, and rank the rest again."""

from copy import deepcopy
from dataclasses import dataclass

import numpy as np

from featsift.methods.ranking import best_first
from featsift.models.trees.codes import CodedTable
from featsift.models.trees.forest import Forest, Settings, grow_forest
from featsift.runtime.arrays import Floats, Ints
from featsift.runtime.progress import track


@dataclass(frozen=True)
class Round:
    """One forest, and the columns that it was grown on in the order of its figures."""

    columns: Ints
    forest: Forest

    def ranked(self) -> Ints:
        return self.columns[best_first(self.forest.importance)]


def eliminate(
    table: CodedTable,
    settings: Settings,
    rng: np.random.Generator,
    step: float,
    last_size: int,
    keep: Ints,
) -> tuple[list[Round], Ints]:
    """Drop the share `step` of the columns in each round, never those in `keep`.

    Returns the rounds down to `last_size`, and an order whose first k columns are those that
    would be left at any other `last_size` k. For that, the elimination runs on to the end.
    """
    sizes = [table.n_columns]
    while sizes[-1] > max(1, len(keep)):
        sizes.append(max(len(keep), 1, sizes[-1] - max(1, int(step * sizes[-1]))))

    def grow(size: int, draws: np.random.Generator) -> Round:
        columns = np.sort(order[:size])
        return Round(columns, grow_forest(table.take(columns), settings, draws))

    rounds: list[Round] = []
    order = np.append(keep, np.delete(np.arange(table.n_columns), keep))
    with track("Eliminating columns", len(sizes)) as advance:
        for size in sizes:
            if size < last_size < len(rounds[-1].columns if rounds else ()):
                rounds.append(grow(last_size, deepcopy(rng)))  # The others draw as without it.
            latest = grow(size, rng)
            rounds += [latest] * (size >= last_size)
            ranked = latest.ranked()
            order[len(keep) : size] = ranked[~np.isin(ranked, keep)]
            advance(1)
    return rounds, order


def error_curve(rounds: list[Round]) -> tuple[Floats, Floats]:
    """Each round's out-of-bag error and its standard error, over the rows that all have tested."""
    errors = np.array([each.forest.row_errors for each in rounds])
    errors = errors[:, ~np.isnan(errors).any(axis=0)]
    if errors.shape[1] < 2:
        return np.full(len(rounds), np.nan), np.full(len(rounds), np.nan)
    return errors.mean(axis=1), errors.std(axis=1, ddof=1) / np.sqrt(errors.shape[1])


def smallest_good_round(errors: Floats, standard_errors: Floats) -> int:
    """The last round within one standard error of the best; the first, if none was tested."""
    best = errors.argmin()
    return int(np.flatnonzero(errors <= errors[best] + standard_errors[best]).max(initial=0))
