"""A kept model's score on another cohort."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd

from featsift.diagnostics.checks import Check
from featsift.files.options import StrPath
from featsift.files.staging import staged_folder
from featsift.files.write import write_table, write_text
from featsift.jobs.names import as_ends, as_name
from featsift.jobs.predict.forecast import beside
from featsift.jobs.predict.tested import Tested
from featsift.jobs.predict.wording import Scale, census

FILE_NAMES = RECORD, PREDICTIONS, REPORT = "validation.json", "predictions.csv", "validation.html"


@dataclass(frozen=True, repr=False, eq=False)
class Validation:
    """The kept model on rows from elsewhere. Nothing was fitted to them.

    Attributes
    ----------
    score, metric, interval : the score, with a 95% interval from resampling rows or whole groups.
    chance, beats_chance : the score of a constant guess or of the covariates' own model, and
        whether the predictions order the rows better than that.
    rank_score : the rank correlation of the predictions with the target; None for classes.
    expected : the score that cross-validation gave.
    checks, notes : findings, of the kinds "overlap" and "drift"; and what was done to the table.
    predictions : each labelled row's ids, observed target and prediction.
    """

    score: float
    metric: str
    interval: tuple[float, float]
    chance: float
    beats_chance: bool
    rank_score: float | None
    expected: float | None
    features: list[Any]
    covariates: list[Any]
    _is_adjusted: bool
    checks: list[Check]
    notes: list[str]
    _ids: pd.DataFrame
    _tested: Tested

    @property
    def n_rows(self) -> int:
        return len(self._ids)

    @property
    def predictions(self) -> pd.DataFrame:
        return beside(self._ids, self._tested.frame())

    @property
    def census(self) -> str:
        return census(self._tested.rows)

    @property
    def is_independent(self) -> bool:
        return all(check.kind != "overlap" for check in self.checks)

    @property
    def answer(self) -> str:
        """The result in a sentence or two."""
        scale = Scale(self.metric)
        rival = "the covariates alone" if self._is_adjusted else "chance"
        against = f"{scale.of(self.chance)} by {rival}"
        if self.expected is not None:
            against += f" and {scale.of(self.expected)} in cross-validation"
        sentences = [
            f"The saved model gives {scale.title} {scale.of(self.score)} on these {self.n_rows:,} "
            f"rows ({scale.between(self.interval)}), against {against}."
        ]
        if not self.is_independent:
            sentences.insert(0, "This is no independent test.")
        elif not self.beats_chance:
            sentences.insert(0, f"The model does not clearly beat {rival} here.")
        elif self.interval[0] <= self.chance and self.rank_score is not None:
            sentences.append(
                f"It puts the rows in order (rank correlation {self.rank_score:.2f}) better than "
                f"{rival}, and better than this score shows."
            )
        return " ".join(sentences)

    def __repr__(self) -> str:
        return f"<Validation on {self.n_rows:,} rows: {self.metric} {self.score:.3f}>"

    def __str__(self) -> str:
        findings = (check.message for check in self.checks)
        return "\n".join([*findings, *self.notes, self.census, self.answer])

    def to_json(self) -> str:
        keys = (
            "score metric chance beats_chance rank_score expected n_rows features covariates notes"
        )
        record: dict[str, Any] = {"format": "featsift-validation", "format_version": 1}
        record |= {key: getattr(self, key) for key in keys.split()}
        record["interval"] = as_ends(self.interval)
        record["checks"] = [asdict(check) for check in self.checks]
        return json.dumps(record, indent=1, default=as_name) + "\n"

    def to_html(self, *, whole_page: bool = True) -> str:
        """The report: one offline page without scripts."""
        from featsift.report.page import render

        has_groups = self._tested.rows.groups is not None
        values = {"result": self, "units": "whole groups" if has_groups else "rows"}
        return render("validation", self._tested.drawings(), whole_page=whole_page, **values)

    def _repr_html_(self) -> str:
        return self.to_html(whole_page=False)

    def save(self, path: StrPath, *, inputs: Sequence[StrPath] = ()) -> None:
        """Write `validation.json`, `predictions.csv` and `validation.html` to a folder."""
        with staged_folder(path, inputs=inputs) as folder:
            write_text(folder / RECORD, self.to_json(), inputs=())
            write_table(self.predictions, folder / PREDICTIONS, inputs=())
            write_text(folder / REPORT, self.to_html(), inputs=())
