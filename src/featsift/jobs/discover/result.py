"""What `discover` returns."""

import json
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from featsift.files.options import StrPath
from featsift.files.staging import staged_folder
from featsift.files.write import write_table, write_text
from featsift.jobs.names import as_name
from featsift.methods.signals.search import SOUGHT_POWER
from featsift.runtime.arrays import Floats
from featsift.runtime.version import VERSION

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# None is a name of `select`'s, so both results can lie in one folder.
FILE_NAMES = _RECORD, _TABLE, REPORT = "discoveries.json", "discoveries.csv", "discoveries.html"
SUMMARY_COLUMNS = ("set", "q", "set_probability", "feature", "probability", "direction", "likeness")
_MOST_DRAWN, _MOST_PLOTTED = 60, 12


class Profile(NamedTuple):
    """Per row: a set's leading column, and what the other sets leave of the target.

    `partner` is the column with which it acts jointly, if any.
    """

    values: pd.Series
    residuals: Floats
    partner: pd.Series | None


@dataclass(frozen=True, repr=False, eq=False)
class Discoveries:
    """Sets of correlated columns. In each, at least one carries a signal that no other set does.

    Attributes
    ----------
    sets : lists of names, the surest set first, and in each the likeliest column first.
    q_values : for each set, the least `fdr` at which it is reported.
    detectable : the partial correlation with the target at which one more column, correlated with
        no other, would be found four times in five.
    probabilities : for every candidate column, the probability that it carries a signal itself.
    meaning : what a higher value of an "up" column goes with, or None if nothing can be "up".
    notes, methods : what was done to the table, and a paragraph on the whole procedure.
    """

    sets: list[list[Any]]
    q_values: list[float]
    fdr: float
    detectable: float
    probabilities: pd.Series
    task: str
    target: Hashable
    meaning: str | None
    notes: list[str]
    methods: str
    random_state: int
    data: dict[str, Any]
    _members: pd.DataFrame
    _profiles: list[Profile]

    def summary(self) -> pd.DataFrame:
        """A row per member of each set. `likeness` is its absolute correlation with the first."""
        return self._members.copy()

    @property
    def answer(self) -> str:
        """The result in a sentence or two."""
        count, n_columns = len(self.sets), self.data["n_columns"]
        rate = f"among {n_columns:,} columns, at a false discovery rate of {self.fdr:g}"
        if not count:
            return f"No discovery {rate}."
        if count == 1:
            return f"1 discovery {rate}. At least one column of its set matters."
        return f"{count:,} discoveries {rate}. At least one column of each set matters."

    @property
    def limit(self) -> str:
        """What size of effect this table could have shown, in a sentence."""
        return (
            f"A {'further ' * bool(self.sets)}column would be found {SOUGHT_POWER:.0%} of the time "
            f"if its correlation with the target{', beside these,' * bool(self.sets)} were "
            f"{self.detectable:.2g}. Weaker effects, and those that many columns share, can hide."
        )

    @property
    def legend(self) -> str:
        """What "up" means, if any member has a plain direction."""
        is_plain = self._members["direction"].isin(["up", "down"]).any()
        return f'"Up" means that a higher value goes with {self.meaning}.' * bool(is_plain)

    def __repr__(self) -> str:
        return f"<Discoveries: {len(self.sets)} set(s) at fdr={self.fdr:g}>"

    def __str__(self) -> str:
        rows = self._members[["set", "q", "feature", "probability", "direction"]]
        table = rows.to_string(index=False, float_format="{:.3f}".format) if self.sets else ""
        return "\n".join(filter(None, [*self.notes, self.answer, table, self.legend, self.limit]))

    def plot(self) -> "Figure":  # noqa: UP037
        """One Matplotlib figure: the target against each of the first sets' leaders."""
        from featsift.report.figures import side_by_side

        if not self.sets:
            raise ValueError(f"There is nothing to plot. {self.answer}")
        return side_by_side(self._drawings(_MOST_PLOTTED))

    def _drawings(self, most: int) -> list[Any]:
        from featsift.report.effects import effect

        return [effect(*profile) for profile in self._profiles[:most]]

    def to_html(self, *, whole_page: bool = True) -> str:
        """The report: one offline page without scripts."""
        from featsift.report.page import render

        drawings = {str(n): each for n, each in enumerate(self._drawings(_MOST_DRAWN), 1)}
        sets = [rows.to_dict("records") for _, rows in self._members.groupby("set")]
        return render("discoveries", drawings, whole_page=whole_page, result=self, sets=sets)

    def _repr_html_(self) -> str:
        return self.to_html(whole_page=False)

    def to_json(self) -> str:
        """The text of `discoveries.json`."""
        sets = [
            {
                "q": q,
                "probability": rows["set_probability"].iloc[0],
                "members": [
                    {**row, "feature": as_name(name)}
                    for name, row in zip(names, rows.iloc[:, 3:].to_dict("records"), strict=True)
                ],
            }
            for names, q, (_, rows) in zip(
                self.sets, self.q_values, self._members.groupby("set"), strict=True
            )
        ]
        plain = ("fdr", "detectable", "task", "meaning", "notes", "methods", "random_state", "data")
        record = {
            "format": "featsift-discoveries",
            "format_version": 1,
            "featsift_version": VERSION,
            "target": as_name(self.target),
            "sets": sets,
            **{name: getattr(self, name) for name in plain},
        }
        return json.dumps(record, indent=1) + "\n"

    def save(self, path: StrPath, *, inputs: Sequence[StrPath] = ()) -> None:
        """Write `discoveries.json`, `discoveries.csv` and `discoveries.html` to a folder.

        An earlier result there is replaced whole or not at all. No file in `inputs` is replaced.
        """
        with staged_folder(path, inputs=inputs) as folder:
            write_text(folder / _RECORD, self.to_json(), inputs=())
            write_table(self._members, folder / _TABLE, inputs=())
            write_text(folder / REPORT, self.to_html(), inputs=())
