"""What was decided for the user, as sentences."""

from featsift.diagnostics.checks import identifier_message
from featsift.evaluation.folds import is_alone_in_class
from featsift.evaluation.problem import Aside, Problem
from featsift.evaluation.together.keys import INDEX
from featsift.jobs.assay_notes import assay_notes
from featsift.table.names import listing


def decisions(problem: Problem) -> list[str]:
    notes = [
        f"Set aside {name!r}, which {Aside.NAMESAKE}. To use it, rename the series."
        for name in problem.aside_as(Aside.NAMESAKE)
    ]
    notes += assay_notes(problem)
    if problem.n_unlabelled:
        notes.append(f"Left out {problem.n_unlabelled:,} row(s) without a label.")
    if problem.n_weightless:
        notes.append(f"Left out {problem.n_weightless:,} row(s) whose weight is 0.")
    notes += _togetherness(problem)
    if (target := problem.table.rows.target) is not None:
        if lone := target.labels[is_alone_in_class(problem.table.rows)].tolist():
            notes.append(f"Classes with one row are learned from, but not scored: {listing(lone)}.")
        if wild := target.labels[target.tamed().values != target.values].tolist():
            verb = "has" if target.values.ndim == 1 else "have"
            notes.append(
                f"{target.title} {verb} wild values: {listing(wild)}. They count as its usual "
                "extremes in training, and as they are in the score."
            )
    if problem.sample.was_collected:
        notes.append("The table is small, so all its rows were used in memory.")
    return notes


def _togetherness(problem: Problem) -> list[str]:
    found, notes = problem.together, []
    if found.groups is not None:
        signs = ["repeat another"] * found.has_copies + [
            "nearly repeat another"
        ] * found.has_near_copies
        sign = f"Some rows {' or '.join(signs)}"
        if found.subject is not None:
            key = (
                INDEX.removeprefix("the ")
                if found.subject.name == INDEX
                else repr(found.subject.name)
            )
            sign = f"Rows with the same {key} are alike, as one subject's are"
        rows = problem.table.rows
        notes.append(
            f"{sign}, so they are never split between folds: {problem.table.n_rows:,} rows count "
            f"as {rows.units().max() + 1:,}. group (--group) or a splitter as cv overrides this."
        )
    if found.times is not None:
        notes.append(
            "The rows drift in file order, as a time series does, so each fold is tested on later "
            "rows than it learned from. time (--time) or a splitter as cv overrides this."
        )
    return notes


def outline(problem: Problem) -> str:
    table = problem.sample.whole or problem.table
    task = "No target" if table.rows.target is None else table.y.describe()
    rows = f"{table.n_rows:,} {'weighted ' * (table.rows.weights is not None)}rows"
    adjusted = f", adjusted for {listing(problem.covariates)}" * bool(problem.covariates)
    return f"{task}; {rows} and {problem.table.n_columns:,} candidate columns{adjusted}."


def remarks(problem: Problem) -> list[str]:
    """For a job that has no checks to list the ids in."""
    ids = [identifier_message(problem.identifiers)] if problem.identifiers else []
    return [*decisions(problem), *ids, outline(problem)]
