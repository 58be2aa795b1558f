"""The model of the chosen columns, fitted on all the rows and kept."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from featsift.evaluation.judge import Judge
from featsift.jobs.predict.forecast import Forecast
from featsift.jobs.predict.inputs import Input, encoded, inputs_of, levels_of, with_spare_levels
from featsift.jobs.predict.seen import Seen
from featsift.models.adjusted import FittedAdjusted
from featsift.models.base import FittedModel, Prediction
from featsift.models.covariates import as_covariates
from featsift.models.names import as_plain
from featsift.runtime.arrays import Ints
from featsift.table.table import Table
from featsift.table.targets.base import Target

_BLOCK_CELLS = 2**19


@dataclass(frozen=True, eq=False)
class Predictor:
    """`target` has no rows: it tells the kind, the labels and the units."""

    columns: list[Input]
    covariates: list[Input]
    target: Target
    fitted: FittedModel
    seen: Seen
    gives_chances: bool = True

    @classmethod
    def fit(cls, judge: Judge, table: Table, chosen: Ints) -> Self:
        table = table.take_columns(used := np.sort(chosen))
        columns, covariates = inputs_of(table), []
        table = with_spare_levels(table, columns)
        if (own := table.rows.covariates) is not None:
            covariates = [Input.of(name, own.levels.get(j)) for j, name in enumerate(own.names)]
            table = table.with_rows(covariates=replace(own, levels=levels_of(covariates)))
        fitted = judge.fit(table, np.arange(table.n_rows), [used.searchsorted(chosen)]).model
        if isinstance(fitted, FittedAdjusted):
            fitted = replace(fitted, rest=as_plain(judge.model, fitted.rest))
        target, chances = table.y.take(np.arange(0)), judge.model.gives_probabilities
        fitted = as_plain(judge.model, fitted)
        return cls(columns, covariates, target, fitted, Seen.of(table), chances)

    @property
    def names(self) -> list[Any]:
        """Of the columns that it needs, in the order in which it takes them."""
        return [each.name for each in (*self.columns, *self.covariates)]

    @property
    def main(self) -> FittedModel:
        """The fit without that of the covariates."""
        return self.fitted.rest if isinstance(self.fitted, FittedAdjusted) else self.fitted

    def table(self, frame: pd.DataFrame) -> Table:
        """`frame` has a column for each of the `names`."""
        table = encoded(frame, self.columns)
        if not self.covariates:
            return table
        others = encoded(frame.iloc[:, len(self.columns) :], self.covariates)
        return table.with_rows(covariates=as_covariates(others))

    def prediction(self, table: Table) -> Prediction:
        with np.errstate(all="ignore"):
            return self.fitted.predict(table)[0]

    def baseline(self, table: Table) -> Prediction | None:
        """What the covariates say alone, if they have a model of their own."""
        own = self.fitted.covariates if isinstance(self.fitted, FittedAdjusted) else None
        return None if own is None else own.predict(table.rows)

    def read(self, prediction: Prediction, n_rows: int) -> Forecast:
        found = Forecast.of(prediction, self.target, self.gives_chances, n_rows)
        if not np.isfinite(found.answers if found.chances is None else found.chances).all():
            raise ValueError("The model overflows on these rows: their values are too large.")
        return found

    def forecast(self, frame: pd.DataFrame) -> Forecast:
        """In blocks, so that memory does not grow with the rows times the model's variables."""
        if not len(frame):
            blank = pd.DataFrame(np.full((1, frame.shape[1]), np.nan))
            return self.forecast(blank).take(np.arange(0))
        step = max(_BLOCK_CELLS // max(frame.shape[1], 1), 1)
        blocks = (self.table(frame.iloc[at : at + step]) for at in range(0, len(frame), step))
        return Forecast.joined([self.read(self.prediction(t), t.n_rows) for t in blocks])
