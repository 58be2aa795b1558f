"""What a user should know about the table before trusting any selection from it."""

import shlex
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from featsift.diagnostics.alike_classes import alike_classes, alike_message
from featsift.diagnostics.batches import find_batches
from featsift.diagnostics.depth import depth_finding
from featsift.diagnostics.forward import Forward
from featsift.diagnostics.leaks import Leak, find_leak, single_targets
from featsift.diagnostics.likeness import Likeness
from featsift.evaluation.folds import Fold
from featsift.evaluation.interval import Estimate
from featsift.evaluation.metrics import metric_title
from featsift.evaluation.problem import Problem
from featsift.evaluation.together.keys import INDEX
from featsift.runtime.arrays import Array, Floats, Ints
from featsift.table.names import listing
from featsift.table.table import Table
from featsift.table.targets.base import Target
from featsift.table.usable import ALL_MISSING, CONSTANT

_MOST_LISTED_COPIES = 4
_GAP_CODES, _N_TRIED_FOR_CODES = (-99, -999, -9999, -99999, 999, 9999, 99999), 100


@dataclass(frozen=True)
class Check:
    """Its `kind`: leak, batch, time, depth, alike-classes, id, constant, code or near-copy."""

    kind: str
    columns: list[Hashable]
    message: str


def run_checks(
    problem: Problem,
    by_relevance: Ints,
    flaws: Array,
    likeness: Likeness,
    folds: Sequence[Fold],
    chosen: Ints,
    forward: Forward | None,
    found: Estimate,
) -> list[Check]:
    table = problem.table
    tried = [
        (each, problem.table.with_rows(target=each)) for each in single_targets(problem.table.y)
    ]
    leaks = ((target, find_leak(own, by_relevance, folds)) for target, own in tried)
    found_in = {leak.columns.tobytes(): (target, leak) for target, leak in leaks if leak}
    checks = [_leak_check(problem.table, *each) for each in found_in.values()]
    for batch in find_batches(problem, chosen):
        checks.append(Check("batch", [batch.name, *batch.followers], batch.message))
    if forward:
        checks.append(_date_check(forward, found.score))
    if depth := depth_finding(problem):
        checks.append(Check("depth", [], str(depth)))
    if problem.table.y.n_classes and (pairs := alike_classes(problem.table, chosen)):
        checks.append(Check("alike-classes", [], alike_message(pairs)))
    if problem.identifiers:
        checks.append(Check("id", problem.identifiers, identifier_message(problem.identifiers)))
    if flat := table.names(np.flatnonzero((flaws == CONSTANT) | (flaws == ALL_MISSING))):
        checks.append(Check("constant", flat, f"Constant or empty, so of no use: {listing(flat)}."))
    checks += _gap_codes(table, likeness.pool[:_N_TRIED_FOR_CODES])
    if groups := [table.names(group) for group in likeness.near_copies()]:
        shown = "; ".join(listing(group) for group in groups[:_MOST_LISTED_COPIES])
        more = len(groups) - _MOST_LISTED_COPIES
        message = f"Near-copies of each other: {shown}{f'; and {more} more sets' * (more > 0)}."
        checks.append(Check("near-copy", [name for group in groups for name in group], message))
    return checks


def identifier_message(names: list[Hashable]) -> str:
    return (
        f"Set aside as ids or row counters: {listing(names)}. "
        "To use one anyway, name it in keep (--keep)."
    )


def _gap_codes(table: Table, columns: Ints) -> list[Check]:
    columns = columns[table.n_levels[columns] == 0]

    def lone_extremes(_start: int, _stop: int, block: Floats) -> Floats:
        """Each column's value of greatest size, if no other has a third of it."""
        low, high = np.fmin.reduce(block, axis=1), np.fmax.reduce(block, axis=1)
        extremes = np.where(-low > high, low, high)
        for j in np.flatnonzero(np.isin(extremes, _GAP_CODES)):
            others = block[j, block[j] != extremes[j]]
            extremes[j] *= not (np.abs(others) > abs(extremes[j]) / 3).any()
        return np.asarray(extremes)

    extremes = np.concatenate([[], *table.take_columns(columns).map_columns(lone_extremes)])
    checks = []
    for code in _GAP_CODES:
        if names := table.names(columns[extremes == code]):
            message = (
                f"{code} stands far from all other values in {listing(names)}. If it means a gap, "
                f"read the file with --missing {code}, or replace it with NaN."
            )
            checks.append(Check("code", names, message))
    return checks


def _leak_check(table: Table, target: Target, leak: Leak) -> Check:
    names = table.names(leak.columns)
    cause = " A follow-up time is cut short by the event, so it gives the event away."
    part = f" for {target.title}" * (table.y.task in ("survival", "several"))
    message = (
        f"Possible leak{part}: {'each of ' * (len(names) > 1)}{listing(names)} alone scores "
        f"{metric_title(leak.metric)} {leak.score:.2f}, and the next best column {leak.rival:.2f}."
        f"{cause * leak.is_follow_up} If that is known only after the outcome, run again with "
        f"--drop {shlex.quote(','.join(map(str, names)))} (in Python, drop={names!r})."
    )
    return Check("leak", names, message)


def _date_check(forward: Forward, score: float) -> Check:
    place = INDEX if forward.name == INDEX else repr(forward.name)
    option = "time=X.index" if forward.name == INDEX else f"time={forward.name!r} (--time)"
    message = (
        f"Tested forward by the dates in {place}, "
        f"the score is {forward.score:.3f}, against {score:.3f} with earlier and later rows mixed. "
        f"If you will predict later rows, run again with {option}."
    )
    return Check("time", [forward.name], message)
