"""The linear model: ridge, logistic, Poisson or Cox regression, by the target's loss."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from featsift.models.ridge import ROUGH_ROUNDS, RidgeFit
from featsift.models.scoring import Forms, Scorer, ScoringModel, nested_runs
from featsift.runtime.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class LinearScorer(Scorer):
    """`coef` has a row per output: the intercept, then one for each variable of the columns."""

    columns: Ints
    coef: Floats

    description = "a linear model with a ridge penalty"

    def scores(self, rows: Forms) -> Floats:
        return np.asarray(self.coef[:, 1:] @ rows.features(self.columns) + self.coef[:, :1])


class LinearModel(ScoringModel):
    description = LinearScorer.description

    def scorers(self, training: Forms, subsets: Sequence[Ints]) -> Sequence[Scorer]:
        fits = linear_fits(training, subsets)
        return [LinearScorer(own, fit.coef) for own, fit in zip(subsets, fits, strict=True)]


def linear_fits(training: Forms, subsets: Sequence[Ints]) -> list[RidgeFit]:
    fits = []
    for run in nested_runs(subsets):
        features = training.features(run[-1])
        sizes = np.cumsum(training.variables.widths[run[-1]])[[len(each) - 1 for each in run]]
        if len(run) == 1:
            fits.append(training.ridge.fit(features))
        else:
            fits += training.ridge.path(features, sizes, ROUGH_ROUNDS)
    return fits
