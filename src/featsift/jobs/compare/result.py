"""What `compare` returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from featsift.evaluation.interval import overlap_margin
from featsift.evaluation.metrics import metric_title
from featsift.files.options import StrPath
from featsift.files.staging import staged_folder
from featsift.files.write import write_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FILE_NAMES = ("summary.csv", "verdicts.csv", "splits.csv", "scores.png")
_LABELS = {
    "honest": "honest (parameters chosen inside the training rows)",
    "paper": "paper (optimistic: parameters chosen on the test rows)",
}


@dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    """`splits` holds each single score. `protocol` says how parameters were chosen."""

    splits: pd.DataFrame
    protocol: str
    notes: list[str]
    _summary: pd.DataFrame

    @classmethod
    def of(
        cls, splits: pd.DataFrame, overlaps: Mapping[str, float], protocol: str, notes: list[str]
    ) -> Comparison:
        """`overlaps` gives each data set's test rows over its training rows."""
        splits = splits[["dataset", "method", "k", "split", "score", "metric", "seconds"]]
        rows = []
        for (dataset, k), contest in splits.groupby(["dataset", "k"], sort=False):
            methods = dict(iter(contest.groupby("method", sort=False)))
            best = max(methods.values(), key=lambda own: own["score"].mean())["score"].to_numpy()
            for method, own in methods.items():
                differences = own["score"].to_numpy() - best
                margin = overlap_margin(differences, overlaps[dataset])
                rows.append(
                    {
                        "dataset": dataset,
                        "method": method,
                        "k": k,
                        "score": own["score"].mean(),
                        "sd": own["score"].std(),
                        "difference": differences.mean(),
                        "difference_low": differences.mean() - margin,
                        "difference_high": differences.mean() + margin,
                        "seconds": own["seconds"].median(),
                        "metric": own["metric"].iloc[0],
                        "protocol": _LABELS[protocol],
                    }
                )
        return cls(splits, _LABELS[protocol], notes, pd.DataFrame(rows))

    def summary(self) -> pd.DataFrame:
        """A row per data set, method and k.

        `score` and `sd` are over the splits. `difference` is from the best method on the same
        splits, with a 95% interval that allows for their overlap. `seconds` is the median time to
        rank, and to tune, on one thread.
        """
        return self._summary.copy()

    def verdicts(self) -> pd.DataFrame:
        """A row per data set and k: the `best` method, and whether it `is_clear` of all others."""
        rows = []
        for (dataset, k), contest in self._summary.groupby(["dataset", "k"], sort=False):
            best = contest.loc[contest["score"].idxmax(), "method"]
            others = contest[contest["method"] != best]
            rivals = ", ".join(map(str, others["method"][others["difference_high"] >= 0]))
            verdict = f"no clear winner: {best} is not clearly ahead of {rivals}"
            if not rivals:
                verdict = f"{best} wins" if len(others) else "only one method"
            is_clear = len(others) > 0 and not rivals
            rows.append((dataset, k, best, is_clear, verdict))
        return pd.DataFrame(rows, columns=["dataset", "k", "best", "is_clear", "verdict"])

    def __repr__(self) -> str:
        parts = [f"Protocol: {self.protocol}, on {self.splits['split'].nunique()} splits."]
        contests = self._summary.groupby(["dataset", "k"], sort=False)
        for ((dataset, k), rows), verdict in zip(contests, self.verdicts()["verdict"], strict=True):
            rows = rows.sort_values("score", ascending=False, kind="stable")
            score = "{0.score:.3f} ± {0.sd:.3f}"
            behind = "{0.difference:+.3f} ({0.difference_low:+.3f} to {0.difference_high:+.3f})"
            table = {
                "method": rows["method"].tolist(),
                metric_title(rows["metric"].iloc[0]): [score.format(r) for r in rows.itertuples()],
                "from the best (95%)": ["", *(behind.format(r) for r in rows[1:].itertuples())],
                "seconds": [f"{seconds:.3f}" for seconds in rows["seconds"]],
            }
            shown = pd.DataFrame(table).to_string(index=False)
            parts.append(f"{dataset}, k = {k}: {verdict}\n{shown}")
        return "\n\n".join(parts)

    def plot(self) -> "Figure":  # noqa: UP037
        """A Matplotlib figure of the score against k, with a panel per data set."""
        from featsift.report import figures

        figure = figures.side_by_side(
            [
                figures.lines(
                    rows, "k", "score", "method", name, metric_title(rows["metric"].iloc[0])
                )
                for name, rows in self._summary.groupby("dataset", sort=False)
            ]
        )
        figure.suptitle(f"Protocol: {self.protocol}", fontsize=9)
        return figure

    def save(self, path: StrPath) -> None:
        """Write `summary.csv`, `verdicts.csv`, `splits.csv` and `scores.png` to a folder."""
        with staged_folder(path, inputs=()) as folder:
            tables = (self._summary, self.verdicts(), self.splits)
            for name, table in zip(FILE_NAMES, tables, strict=False):
                write_table(table, folder / name, inputs=())
            self.plot().savefig(folder / FILE_NAMES[-1], dpi=130)
