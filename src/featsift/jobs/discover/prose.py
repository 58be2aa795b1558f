"""What the search did, as sentences."""

from dataclasses import replace

from featsift.evaluation.problem import Problem
from featsift.evaluation.together.find import Together
from featsift.jobs.notes import decisions, outline
from featsift.methods.signals.search import Findings
from featsift.runtime.version import VERSION
from featsift.table.names import listing
from featsift.table.targets.base import Target

_UP = {"survival": "a higher hazard, so an earlier event", "count": "a higher count"}


def meaning_of_up(target: Target) -> str | None:
    """What a higher value of an "up" column goes with, if the target has one direction."""
    if target.dimensions > 1:
        return None
    if target.n_classes:
        return f"the class {str(target.labels[target.values.argmax()])!r}"
    return _UP.get(target.task, "a higher target")


def notes(problem: Problem, findings: Findings) -> list[str]:
    # What is said of rows that belong together is about folds, and there are none here.
    table, found = problem.table, decisions(replace(problem, together=Together()))
    if problem.identifiers:
        found.append(f"Set aside as ids or row counters: {listing(problem.identifiers)}.")
    if problem.together.groups is not None:
        found.append(
            f"The rows were found to form {table.rows.units().max() + 1:,} groups of copies or of "
            "one subject, and are not taken to be independent. group (--group) overrides this."
        )
    if problem.together.times is not None:
        found.append(
            "The rows drift in file order, as a time series does, so neighbours are not taken to "
            "be independent. time (--time) overrides this."
        )
    if problem.sample.whole is not None:
        found.append(f"The search saw a sample of {table.n_rows:,} rows.")
    if findings.is_crowded:
        found.append(
            "There are more signals than the model has room for, so some sets may stand in for "
            "those left out, and the false discovery rate may not hold."
        )
    return [*found, outline(problem)]


def methods(problem: Problem, fdr: float, seed: int) -> str:
    rows = problem.table.rows
    allowed = [
        *([f"the covariates {listing(rows.covariates.names)}"] if rows.covariates else []),
        *["noise that the rows of a group share"] * (rows.groups is not None),
        *["noise that carries over in time"] * (rows.times is not None),
    ]
    return (
        f"With featsift {VERSION} (seed {seed}), the target's normal scores were modelled as a "
        f"sparse sum of linear, curved and pairwise effects of {problem.table.n_columns:,} columns"
        f"{', allowing for ' * bool(allowed)}{' and '.join(allowed)}. Models were drawn from the "
        "posterior by Gibbs sampling. Correlated columns that stood in for each other were joined "
        "into sets, and each set was checked against uneven noise and rare values. Sets were "
        f"reported while their mean probability of holding no signal was at most {fdr:g}."
    )
