"""What our own models share. Each gives raw scores on the target's loss, from plain arrays."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from featsift.models.base import FittedModel, Model, Outputs, Prediction, starting_raw
from featsift.models.effects import LevelEffects
from featsift.models.ridge import Ridge
from featsift.models.trees.bins import Bins
from featsift.runtime.arrays import Array, Floats, Ints
from featsift.table.encoder import SCALED, Encoder
from featsift.table.table import Table
from featsift.table.targets.loss import LINKS
from featsift.table.variables import Variables


class Forms:
    """Some rows as variables and as codes, each made when it is first needed.

    Training rows come without an `encoder` and `bins`, which are then learned from them.
    """

    def __init__(
        self, table: Table, encoder: Encoder | None = None, bins: Bins | None = None, seed: int = 0
    ) -> None:
        self.table, self.encoder, self.bins, self.seed = table, encoder, bins, seed

    @cached_property
    def variables(self) -> Variables:
        if self.encoder is not None:
            return self.encoder.transform(self.table)
        self.encoder, variables = Encoder.fit(self.table, SCALED)
        return variables

    @cached_property
    def codes(self) -> Array:
        if self.bins is not None:
            return self.bins.codes(self.table)
        self.bins, codes = Bins.fit(self.table)
        return codes

    @cached_property
    def ridge(self) -> Ridge:
        return Ridge(self.table.rows)

    def features(self, columns: Ints) -> Floats:
        """Not to be written to."""
        matrix = self.variables.matrix
        is_whole = np.array_equal(columns, np.arange(self.table.n_columns))
        return np.asarray(matrix if is_whole else matrix[self.variables.of_columns(columns)])


class Scorer(ABC):
    """One fit on some `columns`."""

    columns: Ints
    description: str

    @abstractmethod
    def scores(self, rows: Forms) -> Floats:
        """What it adds to the starting raw scores: a row per output."""


@dataclass(frozen=True)
class ScoringModel(Model):
    """If `is_balanced`, its answers treat the classes as equally common. Its probabilities do not.

    Columns that were chosen on the training rows look better there than they are, which `slope`
    makes up for: it multiplies the scores.
    """

    seed: int = 0
    is_balanced: bool = False
    slope: float = 1.0

    @abstractmethod
    def scorers(self, training: Forms, subsets: Sequence[Ints]) -> Sequence[Scorer]: ...

    def with_slope(self, slope: float) -> Self:
        return replace(self, slope=slope)

    def fit(self, table: Table, subsets: Sequence[Ints]) -> FittedScorers:
        effects, table = LevelEffects.fit(table.with_rows(target=table.y.tamed()))
        training, loss = Forms(table, seed=self.seed), table.rows.loss()
        scorers = list(self.scorers(training, subsets))
        start = loss.start()
        shares = LINKS[loss.link](start[:, None])[0] if self.is_balanced else None
        forms = effects, training.encoder, training.bins
        return FittedScorers(*forms, scorers, loss.link, start, self.slope, shares)


@dataclass(frozen=True, eq=False)
class FittedScorers(FittedModel):
    """A row's raw scores are its offsets, or else `start`, plus `slope` times a scorer's."""

    effects: LevelEffects
    encoder: Encoder | None
    bins: Bins | None
    scorers: list[Scorer]
    link: str
    start: Floats
    slope: float
    shares: Floats | None

    def predict(self, table: Table) -> list[Prediction]:
        rows = Forms(self.effects.transform(table), self.encoder, self.bins)
        base = starting_raw(self.start, table)
        added = (self.slope * scorer.scores(rows) for scorer in self.scorers)
        return [Outputs.of(self.link, base, each, self.shares) for each in added]


def nested_runs(subsets: Sequence[Ints]) -> list[Sequence[Ints]]:
    """The subsets, in runs in which each starts with the one before."""
    breaks = [
        i
        for i in range(1, len(subsets))
        if len(subsets[i]) <= len(subsets[i - 1])
        or subsets[i][: len(subsets[i - 1])].tobytes() != subsets[i - 1].tobytes()
    ]
    return [subsets[start:stop] for start, stop in zip([0, *breaks], [*breaks, None], strict=True)]
