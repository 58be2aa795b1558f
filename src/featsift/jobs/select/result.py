"""What `select` returns."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from featsift.diagnostics.checks import Check
from featsift.diagnostics.marginal.columns import Marginals
from featsift.evaluation.metrics import Metric
from featsift.files.options import StrPath
from featsift.files.staging import staged_folder
from featsift.files.write import write_table, write_text
from featsift.jobs.names import as_ends
from featsift.jobs.predict.model_file import MODEL_FILE, as_text, model_record, text_checksum
from featsift.jobs.predict.wording import Scale, census
from featsift.jobs.select.held_out import HeldOut
from featsift.jobs.select.record import FILE_NAME
from featsift.jobs.select.saved import SavedSelection
from featsift.models.stored.fits import holds_rows, is_ours
from featsift.table.table import Table
from featsift.table.targets.base import Target

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FILE_NAMES = (FILE_NAME, MODEL_FILE, "features.csv", "held_out.csv", "reduced.csv", "report.html")


@dataclass(frozen=True, repr=False, eq=False)
class Selection(SavedSelection):
    """The chosen columns, and how far to trust them.

    Attributes
    ----------
    features, k : the chosen columns' names, best first, and their number.
    score, metric, interval : the procedure's score on rows that it never saw, with a 95% interval.
    chance, all_columns_score : the same for a constant guess or any covariates alone, and for the
        model on every column (None if the table is too large for that).
    gain, gain_interval : `score` minus `chance`, with a 95% interval that pairs them by row.
    beats_chance : whether held-out predictions order the rows better than luck would.
    rank_score : the rank correlation of held-out predictions with the target; None for classes.
    target_scores : for several targets, the score of each.
    reliance : if a few columns do nearly all the work, the score of each alone and without it.
    stability : Nogueira's index over resamples, from about 0 for random choices to 1.
    checks, notes : findings about the table, and what was done to it.
    curve : the mean score against k. It chose k, so it is optimistic.
    stand_ins : a row for each swap of a chosen column for a similar one.
    redundancy : the association between each two chosen columns.
    why_k, methods : why there are this many columns, and a paragraph on the whole procedure.
    reduced : the input's ids, chosen columns, group, time and target.
    held_out : each row's prediction from the fold that did not see it.
    """

    gain_interval: tuple[float, float]
    rank_score: float | None
    target_scores: dict[Any, float]
    reliance: pd.DataFrame
    all_columns_score: float | None
    stability: float | None
    checks: list[Check]
    notes: list[str]
    curve: pd.DataFrame
    stand_ins: pd.DataFrame
    redundancy: pd.DataFrame
    why_k: str
    methods: str
    reduced: pd.DataFrame
    _columns: pd.DataFrame
    _marginals: Marginals
    _held_out: HeldOut
    _chosen: Table
    _scoring: Metric

    def summary(self) -> pd.DataFrame:
        """A row per input column: chosen or not, why, and its own evidence.

        `effect` is signed: a difference of means between the class that it `marks` and the rest
        (of two classes, the second minus the first), or else a slope, log rate ratio or log hazard
        ratio per unit of the column. `direction` says it in words. `p` tests the column on its own,
        and `q` allows for all the candidates.
        """
        evidence = self._marginals.frame.reindex(self._columns.index).fillna({"direction": ""})
        return pd.concat([own.reset_index(drop=True) for own in (self._columns, evidence)], axis=1)

    @cached_property
    def held_out(self) -> pd.DataFrame:
        return self._held_out.frame(self.reduced.iloc[:, : len(self.id_columns)])

    def _metric(self, target: Target) -> Metric:
        return self._scoring if self._scoring.scorer else super()._metric(target)

    @property
    def census(self) -> str:
        """The numbers of rows, groups, and rows in each class."""
        return census(self._chosen.rows)

    @property
    def model_note(self) -> str:
        """What to know before sharing or loading the saved folder."""
        if not is_ours(self.predictor.main):
            return "The model is your own estimator, so it predicts only here and is not saved."
        return (
            f"{MODEL_FILE} holds training rows' values in the chosen columns, as this kind of "
            "model must. Share it as you would the data."
        ) * holds_rows(self.predictor.main)

    @property
    def answer(self) -> str:
        """The result in a sentence or two."""
        scale = Scale(self.metric)
        if not self.k:
            return f"None of the {self.data['n_columns']:,} columns was worth choosing."
        is_adjusted = bool(self.predictor.covariates)
        subject = f"{self.k:,} of {self.data['n_columns']:,} columns"
        subject += ", with the covariates," * is_adjusted
        baseline = "for the covariates alone" if is_adjusted else "by chance"
        figures = (
            f"{scale.title} {scale.of(self.score)} on rows that the selection never saw "
            f"({scale.between(self.interval)}), against {scale.of(self.chance)} {baseline}"
        )
        if self.all_columns_score is not None:
            figures += f" and {scale.of(self.all_columns_score)} with all columns"
        sentences = [f"{subject} give {figures}."]
        if is_adjusted:
            change = f"{scale.sign * self.gain:+.3f} ({scale.between(self.gain_interval)})"
            sentences.append(f"The columns change the {scale.title} by {change}.")
        if is_adjusted and not self.beats_chance:
            sentences.insert(0, "Nothing clearly adds to the covariates, so do not rely on these.")
        elif self.is_spread_out:
            sentences.insert(
                0, "The signal is spread out: all the columns do far better than a few."
            )
        elif not self.beats_chance:
            sentences.insert(0, "Nothing beats chance, so do not rely on these columns.")
        if self.is_spread_out and not (self.beats_chance or is_adjusted):
            sentences.append("These few do not beat chance, so do not rely on them.")
        if self.beats_chance and (self.gain_interval[0] <= 0 or self._is_poor_beside_ranks()):
            how = "" if self.rank_score is None else f" (rank correlation {self.rank_score:.2f})"
            sentences.append(
                f"They put the rows in order{how} better than "
                f"{'the covariates alone' if is_adjusted else 'chance'}, and better than this "
                "score shows."
            )
        return " ".join(sentences)

    @property
    def by_target(self) -> str:
        """The score of each of several targets, in a sentence."""
        scores = ", ".join(f"{name} {score:.3f}" for name, score in self.target_scores.items())
        return scores and f"By target: {scores}."

    @property
    def is_spread_out(self) -> bool:
        """Whether all the columns gain half as much again, and clearly more than the chosen."""
        if self.all_columns_score is None:
            return False
        lead, reach = self.all_columns_score - self.score, self.gain_interval[1] - self.gain
        beyond_chance = self.all_columns_score - self.chance
        return lead > max(self.gain / 2, reach) and beyond_chance > reach

    def _is_poor_beside_ranks(self) -> bool:
        return self.metric == "r2" and self.score < 0.75 * (self.rank_score or 0) ** 2

    @property
    def workload(self) -> str:
        """The reliance in a sentence."""
        if self.reliance.empty:
            return ""
        scores = self.reliance[["alone", "without", "with"]] * Scale(self.metric).sign
        rows = scores.assign(feature=self.reliance["feature"]).to_dict("records")
        parts = "; ".join(
            f"{row['feature']} {row['alone']:.2f} alone, {row['without']:.2f} without it"
            for row in rows
        )
        subject = (
            f"{len(self.reliance)} columns do" if len(self.reliance) > 1 else "One column does"
        )
        return (
            f"{subject} nearly all the work. Where the chosen columns score "
            f"{rows[0]['with']:.2f}: {parts}. Make sure that each is known before "
            "the outcome."
        )

    @property
    def steadiness(self) -> str:
        """The stability in a sentence."""
        if self.stability is None:
            return ""
        verdict = (
            "other rows would give much the same columns"
            if self.stability >= 0.75
            else "other rows would change some of the columns"
            if self.stability >= 0.4
            else "other rows would give largely different columns"
        )
        return f"Stability is {self.stability:.2f} out of 1: {verdict}."

    def __str__(self) -> str:
        rows = self.summary()[: self.k][
            ["rank", "feature", "direction", "q", "frequency", "stand_ins"]
        ]
        forms: Any = {"q": "{:.2g}".format, "frequency": "{:.0%}".format}
        table = rows.to_string(index=False, formatters=forms) if self.k else ""
        checks = [check.message for check in self.checks]
        sentences = filter(
            None, [self.answer, self.by_target, self.workload, self.why_k, self.steadiness]
        )
        return "\n".join([*checks, *self.notes, *sentences, table])

    def plot(self) -> "Figure":  # noqa: UP037
        """One Matplotlib figure: score against k, selection frequency, and redundancy."""
        from featsift.jobs.select.pages import overview
        from featsift.report.figures import side_by_side

        return side_by_side(list(overview(self).values()))

    def to_html(self, *, whole_page: bool = True) -> str:
        """The report: one offline page without scripts."""
        from featsift.jobs.select.pages import report

        return report(self, whole_page)

    def _repr_html_(self) -> str:
        return self.to_html(whole_page=False)

    def to_json(self, **results: Any) -> str:
        return super().to_json(
            k=self.k,
            gain=self.gain,
            gain_interval=as_ends(self.gain_interval),
            rank_score=self.rank_score,
            target_scores={str(n): s if s == s else None for n, s in self.target_scores.items()},
            all_columns_score=self.all_columns_score,
            stability=self.stability,
            checks=[asdict(check) for check in self.checks],
            **results,
        )

    def save(self, path: StrPath, *, inputs: Sequence[StrPath] = ()) -> None:
        """Write the selection, its model, its tables and `report.html` to a folder.

        An earlier result there is replaced whole or not at all. No file in `inputs` is replaced.
        """
        record, file = model_record(self.predictor), Path(path).expanduser() / MODEL_FILE
        with staged_folder(path, inputs=inputs) as folder:
            text = as_text(record)
            if record is not None or file.exists():  # An earlier model must not outlive its run.
                write_text(folder / MODEL_FILE, text, inputs=())
            checksum = None if record is None else text_checksum(text)
            write_text(folder / FILE_NAME, self.to_json(model_sha256=checksum), inputs=())
            write_table(self.summary(), folder / "features.csv", inputs=())
            write_table(self.held_out, folder / "held_out.csv", inputs=())
            write_table(self.reduced, folder / "reduced.csv", inputs=())
            write_text(folder / "report.html", self.to_html(), inputs=())
        if record is None:
            file.unlink(missing_ok=True)
