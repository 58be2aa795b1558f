"""What was decided for the user, as sentences."""

from featsift.diagnostics.checks import identifier_message
from featsift.evaluation.problem import Aside, Problem
from featsift.jobs.assay_notes import assay_notes
from featsift.table.identifiers import IdKind
from featsift.table.names import listing


def decisions(problem: Problem) -> list[str]:
    notes = [
        f"Set aside {name!r}, which {Aside.NAMESAKE}. To use it, rename the series."
        for name in problem.aside_as(Aside.NAMESAKE)
    ]
    notes += assay_notes(problem)
    if problem.n_unlabelled:
        notes.append(f"Left out {problem.n_unlabelled:,} row(s) without a label.")
    if repeats := problem.repeats:
        found = f"{len(repeats.groups) - repeats.groups.max() - 1:,} row(s) repeat another"
        if problem.set_aside.get(repeats.columns[0]) is IdKind.SUBJECT:
            found = f"Rows with the same {repeats.columns[0]!r} share their target"
        notes.append(f"{found}, so they are never split between folds.")
    if (target := problem.table.rows.target) is not None:
        wild = target.values[target.tamed().values != target.values].tolist()
        if wild:
            notes.append(
                f"{target.title} has wild values: {listing(wild)}. They count as its usual "
                "extremes in training, and as they are in the score."
            )
    if problem.sample.was_collected:
        notes.append("The table is small, so all its rows were used in memory.")
    return notes


def outline(problem: Problem) -> str:
    table = problem.sample.whole or problem.table
    task = "No target" if table.rows.target is None else table.y.describe()
    return f"{task}; {table.n_rows:,} rows and {problem.table.n_columns:,} candidate columns."


def remarks(problem: Problem) -> list[str]:
    """For a job that has no checks to list the ids in."""
    ids = [identifier_message(problem.identifiers)] if problem.identifiers else []
    return [*decisions(problem), *ids, outline(problem)]
