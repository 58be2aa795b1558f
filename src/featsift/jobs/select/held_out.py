"""Each row's prediction from the fold that did not see it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from featsift.evaluation.folds import Fold, runs_forward
from featsift.evaluation.judge import Outcome
from featsift.evaluation.problem import Problem
from featsift.jobs.predict.forecast import Forecast, beside
from featsift.jobs.predict.predictor import Predictor
from featsift.jobs.predict.tested import Tested
from featsift.runtime.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Per tested row: its place among the input's rows, and its fold. A row that several folds test
    has its first prediction. Forward in time, `periods` has each fold's score, and then chance's.
    """

    tested: Tested
    places: Ints
    folds: Ints
    periods: Floats | None

    @classmethod
    def of(
        cls,
        problem: Problem,
        folds: Sequence[Fold],
        outcomes: Sequence[Outcome],
        baselines: Sequence[Outcome],
        model: Predictor,
    ) -> Self:
        rows, tests = problem.table.rows, [test for _, test in folds]
        parts = [
            Forecast.of(outcome.prediction, model.target, model.gives_chances, len(test))
            for outcome, test in zip(outcomes, tests, strict=True)
        ]
        tested, firsts = np.unique(np.concatenate(tests), return_index=True)
        numbers = np.repeat(np.arange(1, len(folds) + 1), [len(test) for test in tests])
        scores = np.array([[each.score for each in side] for side in (outcomes, baselines)])
        return cls(
            Tested(rows.take(tested), Forecast.joined(parts).take(firsts)),
            np.flatnonzero(problem.used)[tested],
            numbers[firsts],
            scores if len(folds) > 1 and runs_forward(rows, folds) else None,
        )

    def frame(self, ids: pd.DataFrame) -> pd.DataFrame:
        """A row for each row of the input, empty where no fold tested it."""
        found = self.tested.frame().set_axis(self.places)
        found.insert(0, "fold", self.folds)
        if len(found) < len(ids):
            exact = found.select_dtypes(["integer", "bool"]).convert_dtypes()
            found = found.assign(**exact.to_dict("series")).reindex(range(len(ids)))
        return beside(ids, found)
