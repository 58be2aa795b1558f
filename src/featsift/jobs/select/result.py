"""What `select` returns."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from featsift.diagnostics.checks import Check
from featsift.evaluation.metrics import metric_title
from featsift.files.options import StrPath
from featsift.files.staging import staged_folder
from featsift.files.write import write_table, write_text
from featsift.jobs.select.saved import FILE_NAME, SavedSelection, as_ends

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FILE_NAMES = (FILE_NAME, "features.csv", "reduced.csv", "report.html")
_MOST_DRAWN, _MOST_LISTED = 30, 40


@dataclass(frozen=True, repr=False, eq=False)
class Selection(SavedSelection):
    """The chosen columns, and how far to trust them.

    Attributes
    ----------
    features, k : the chosen columns' names, best first, and their number.
    score, metric, interval : the procedure's score on rows that it never saw, with a 95% interval.
    chance, all_columns_score : the same for a constant guess, and for the model on every column
        (None if the table is too large for that).
    gain, gain_interval : `score` minus `chance`, with a 95% interval that pairs them by row.
    beats_chance : whether held-out predictions order the rows better than luck would.
    rank_score : the rank correlation of held-out predictions with the target; None for classes.
    reliance : if a few columns do nearly all the work, the score of each alone and without it.
    stability : Nogueira's index over resamples, from about 0 for random choices to 1.
    checks, notes : findings about the table, and what was done to it.
    curve : the mean score against k. It chose k, so it is optimistic.
    stand_ins : a row for each swap of a chosen column for a similar one.
    redundancy : the association between each two chosen columns.
    why_k, methods : why there are this many columns, and a paragraph on the whole procedure.
    reduced : the input's ids, chosen columns, group, time and target.
    """

    gain_interval: tuple[float, float]
    rank_score: float | None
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

    def summary(self) -> pd.DataFrame:
        """A row per input column: chosen or not, how often across resamples, and why."""
        return self._columns.copy()

    @property
    def answer(self) -> str:
        """The result in a sentence or two."""
        low, high = self.interval
        subject = f"{self.k:,} of {self.data['n_columns']:,} columns"
        figures = (
            f"{metric_title(self.metric)} {self.score:.3f} on rows that the selection never saw "
            f"(95% interval {low:.3f} to {high:.3f}), against {self.chance:.3f} by chance"
        )
        if self.all_columns_score is not None:
            figures += f" and {self.all_columns_score:.3f} with all columns"
        sentences = [f"{subject} give {figures}."]
        if self.is_spread_out:
            sentences.insert(
                0, "The signal is spread out: all the columns do far better than a few."
            )
        elif not self.beats_chance:
            sentences.insert(0, "Nothing beats chance, so do not rely on these columns.")
        if self.is_spread_out and not self.beats_chance:
            sentences.append("These few do not beat chance, so do not rely on them.")
        if self.beats_chance and (self.gain_interval[0] <= 0 or self._is_poor_beside_ranks()):
            how = "" if self.rank_score is None else f" (rank correlation {self.rank_score:.2f})"
            sentences.append(
                f"They put the rows in order{how} better than chance, and better than this "
                "score shows."
            )
        return " ".join(sentences)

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
        parts = "; ".join(
            f"{row['feature']} {row['alone']:.2f} alone, {row['without']:.2f} without it"
            for row in self.reliance.to_dict("records")
        )
        subject = (
            f"{len(self.reliance)} columns do" if len(self.reliance) > 1 else "One column does"
        )
        return (
            f"{subject} nearly all the work. Where the chosen columns score "
            f"{self.reliance['with'].iloc[0]:.2f}: {parts}. Make sure that each is known before "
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
        rows = self._columns[: self.k][["rank", "feature", "frequency", "stand_ins"]]
        table = rows.to_string(index=False, float_format="{:.0%}".format)
        checks = [check.message for check in self.checks]
        sentences = filter(None, [self.answer, self.workload, self.why_k, self.steadiness])
        return "\n".join([*checks, *self.notes, *sentences, table])

    def plot(self) -> "Figure":
        """One Matplotlib figure: score against k, selection frequency, and redundancy."""
        from featsift.report.figures import side_by_side

        return side_by_side(list(self._drawings().values()))

    def _drawings(self) -> dict[str, Any]:
        from featsift.report import figures

        columns = self._columns[self._columns["chosen"] | (self._columns["frequency"] > 0)]
        shown = columns.sort_values(["chosen", "frequency"], ascending=False, kind="stable")
        title = metric_title(self.metric)
        drawings = {
            "curve": figures.curve(self.curve, self.k, title, self.chance),
            "frequency": figures.frequency(shown[: min(self.k + 8, _MOST_DRAWN)]),
        }
        if self.k > 1:
            corner = self.redundancy.iloc[:_MOST_DRAWN, :_MOST_DRAWN]
            drawings["redundancy"] = figures.redundancy(corner)
        return drawings

    def to_html(self, *, whole_page: bool = True) -> str:
        """The report: one offline page without scripts."""
        from featsift.report.page import render

        return render(
            "selection",
            self._drawings(),
            whole_page=whole_page,
            result=self,
            chosen=self._columns[: self.k].to_dict("records"),
            others=self._columns[self.k : self.k + _MOST_LISTED].to_dict("records"),
            n_others=len(self._columns) - self.k,
            swaps=self.stand_ins.to_dict("records"),
        )

    def _repr_html_(self) -> str:
        return self.to_html(whole_page=False)

    def to_json(self, **results: Any) -> str:
        return super().to_json(
            k=self.k,
            gain=self.gain,
            gain_interval=as_ends(self.gain_interval),
            rank_score=self.rank_score,
            all_columns_score=self.all_columns_score,
            stability=self.stability,
            checks=[asdict(check) for check in self.checks],
            **results,
        )

    def save(self, path: StrPath, *, inputs: Sequence[StrPath] = ()) -> None:
        """Write `selection.json`, `features.csv`, `reduced.csv` and `report.html` to a folder.

        An earlier result there is replaced whole or not at all. No file in `inputs` is replaced.
        """
        with staged_folder(path, inputs=inputs) as folder:
            write_text(folder / FILE_NAME, self.to_json(), inputs=())
            write_table(self._columns, folder / "features.csv", inputs=())
            write_table(self.reduced, folder / "reduced.csv", inputs=())
            write_text(folder / "report.html", self.to_html(), inputs=())
