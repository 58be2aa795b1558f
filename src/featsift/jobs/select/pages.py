"""A selection's figures and its report. Importing this loads Matplotlib."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from featsift.diagnostics.marginal import sizes
from featsift.jobs.predict.forecast import outcome_names
from featsift.jobs.predict.formula import linear_formula
from featsift.jobs.predict.wording import Scale, q_text
from featsift.report import against, effects, figures, performance
from featsift.report.figures import Drawing
from featsift.report.page import render
from featsift.table.rows import Rows
from featsift.table.targets.several import Several
from featsift.table.targets.survival import Survival

if TYPE_CHECKING:
    from featsift.jobs.select.result import Selection

_MOST_DRAWN, _MOST_LISTED, _MOST_OUTPUTS = 30, 40, 5
_PER_DEVIATION = (
    "The ratio is per standard deviation of the column, or for a level or a flag, against the "
    "other rows."
)
_EFFECTS = {
    sizes.DIFFERENCE: (
        "Difference",
        "The difference is between the mean in the class named and that in the other rows, in the "
        "column's units; for a level, it is between the shares of the rows.",
    ),
    sizes.SLOPE: (
        "Slope",
        "The slope is the target's change per unit of the column, or for a level, against the "
        "other rows.",
    ),
    sizes.LOG_RATE_RATIO: ("Rate ratio", _PER_DEVIATION),
    sizes.LOG_HAZARD_RATIO: ("Hazard ratio", _PER_DEVIATION),
}


def overview(result: Selection) -> dict[str, Drawing]:
    columns, scale = result._columns, Scale(result.metric)
    columns = columns[columns["chosen"] | (columns["frequency"] > 0)]
    shown = columns.sort_values(["chosen", "frequency"], ascending=False, kind="stable")
    curve = result.curve.assign(score=scale.sign * result.curve["score"])
    drawings = {
        "curve": figures.curve(curve, result.k, scale.title, scale.sign * result.chance),
        "frequency": figures.frequency(shown[: min(result.k + 8, _MOST_DRAWN)]),
    }
    if len(result.redundancy) > 1:
        corner = result.redundancy.iloc[:_MOST_DRAWN, :_MOST_DRAWN]
        drawings["redundancy"] = figures.redundancy(corner)
    return drawings


def report(result: Selection, whole_page: bool) -> str:
    rows, scale, summary, k = result._chosen.rows, Scale(result.metric), result.summary(), result.k
    frame, targets = result._chosen.to_frame(), result.columns_as("target")
    target = ", ".join(targets) if len(targets) <= 3 else f"{len(targets)} targets"
    listed: list[Any] = summary[: k + _MOST_LISTED].to_dict("records")
    for j, row in enumerate(listed):
        row["q_text"] = q_text(row["q"])
        row["effect_text"] = _effect_text(row, frame.iloc[:, j], rows) if j < k else ""
    each = {
        f"column {j}": _against(row, frame.iloc[:, j], rows, target)
        for j, row in enumerate(listed[: min(k, _MOST_DRAWN)])
    }
    tested = result._held_out.tested.drawings()
    if (periods := result._held_out.periods) is not None:
        tested["Score per period"] = performance.periods(scale.sign * periods, scale.title)
    formula, notes = linear_formula(result.predictor), [*result.notes, result.model_note]
    if result._marginals.n_rows < result._chosen.n_rows:
        notes.append(f"Effects, p and q come from {result._marginals.n_rows:,} of the rows.")
    title, meaning = _EFFECTS[sizes.effect_unit(rows.y)]
    return render(
        "selection",
        overview(result) | each | tested,
        whole_page=whole_page,
        result=result,
        target=target,
        sign=scale.sign,
        chosen=listed[:k],
        effect_title=title,
        effect_meaning=meaning,
        against=list(each),
        tested=list(tested),
        formula=formula if formula and len(formula.outputs) <= _MOST_OUTPUTS else None,
        notes=list(filter(None, notes)),
        others=listed[k:],
        n_others=len(summary) - k,
        swaps=result.stand_ins.to_dict("records"),
    )


def _effect_text(row: dict[str, Any], values: pd.Series, rows: Rows) -> str:
    if np.isnan(effect := row["effect"]):
        return ""
    if sizes.effect_unit(rows.y) in (sizes.DIFFERENCE, sizes.SLOPE):
        effect = abs(effect) if rows.y.n_classes == 2 else effect  # It is of the class named.
        return f"{effect:+,.0f}" if 1e3 <= abs(effect) < 1e7 else f"{effect:+.3g}"
    if not isinstance(values.dtype, pd.CategoricalDtype):
        effect *= values.max() - values.min() if values.nunique() == 2 else values.std()
    return f"{np.exp(min(effect, 700)):.3g}"


def _against(row: dict[str, Any], values: pd.Series, rows: Rows, title: str) -> Drawing:
    name, target, names = row["feature"], rows.y, outcome_names(rows.y)
    if isinstance(target, Survival):
        weights = np.ones(len(values)) if rows.weights is None else rows.weights
        return against.by_survival(name, values, target.times, target.events, weights)
    if target.n_classes:
        return against.by_class(name, values, target.values, names, row["marks"])
    if not isinstance(target, Several):
        return effects.effect(values, target.tamed().values, None, title)
    j = names.index(row["marks"]) if row["marks"] in names else 0
    if target.levels is None:
        return effects.effect(values, target.labels[:, j], None, names[j])
    sides = [f"{names[j]}: {level}" for level in target.levels[j]]
    return against.by_class(name, values, target.values[:, j].astype(np.int64), sides, None)
