"""Predictions beside the truth, on rows that the model never saw."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from featsift.jobs.predict.forecast import Forecast, named_columns, outcome_names
from featsift.table.rows import Rows
from featsift.table.targets.several import Several
from featsift.table.targets.survival import Survival

if TYPE_CHECKING:
    from featsift.report.figures import Drawing

_MOST_TARGETS = 12


@dataclass(frozen=True, eq=False)
class Tested:
    rows: Rows
    forecast: Forecast

    def frame(self) -> pd.DataFrame:
        truth = self.rows.y
        observed = pd.DataFrame(named_columns("observed", truth.labels, outcome_names(truth)))
        return pd.concat([observed, self.forecast.frame()], axis=1)

    def drawings(self) -> "dict[str, Drawing]":  # noqa: UP037
        """By a caption, those that suit the kind of target."""
        from featsift.report import performance

        truth, weights, names = self.rows.y, self.rows.weights, outcome_names(self.rows.y)
        answers, chances = self.forecast.answers, self.forecast.chances
        weights = np.ones(len(answers)) if weights is None else weights
        if isinstance(truth, Survival):
            curves = performance.survival_by_risk(truth.times, truth.events, answers, weights)
            return {"Kaplan-Meier curves by predicted risk": curves}
        if isinstance(truth, Several) and not truth.are_flags:
            sides = zip(names[:_MOST_TARGETS], truth.labels.T, self.forecast.labels.T, strict=False)
            return {
                f"Predicted against observed: {name}": performance.agreement(own, guess, weights)
                for name, own, guess in sides
            }
        if not names:
            agreement = performance.agreement(truth.values, answers, weights)
            return {"Predicted against observed": agreement}
        drawings, flags = {}, truth.values > 0
        if truth.n_classes:
            flags = truth.values[:, None] == np.arange(truth.n_classes)
        if chances is not None:
            shown = slice(1 if truth.n_classes == 2 else 0, None)
            flagged = flags[:, shown], chances[:, shown], weights
            drawings["ROC curve"] = performance.roc(*flagged, names[shown])
            drawings["Calibration"] = performance.calibration(*flagged)
        if truth.n_classes:
            drawings["Recall per class"] = performance.recall(truth.values, answers, weights, names)
        return drawings
