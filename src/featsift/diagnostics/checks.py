"""What a user should know about the table before trusting any selection from it."""

import shlex
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from featsift.diagnostics.alike_classes import alike_classes, alike_message
from featsift.diagnostics.depth import depth_finding
from featsift.diagnostics.likeness import Likeness
from featsift.evaluation.folds import Fold, thinned
from featsift.evaluation.judge import Judge, score_fold
from featsift.evaluation.metrics import as_metric, metric_title
from featsift.evaluation.problem import Problem
from featsift.models.estimator import SCALED, EstimatorModel
from featsift.runtime.arrays import Array, Floats, Ints
from featsift.runtime.tasks import run_tasks
from featsift.table.names import listing
from featsift.table.table import Table
from featsift.table.usable import ALL_MISSING, CONSTANT

_N_TRIED_ALONE, _MOST_LEAKS, _MOST_LISTED_COPIES = 12, 5, 4
_GAP_CODES, _N_TRIED_FOR_CODES = (-99, -999, -9999, -99999, 999, 9999, 99999), 100
# A leak's least skill, from 0 at chance to 1, and how many times more the next column leaves
# unexplained. Honest tables often have two or three strong columns, so several must stand out more.
_ONE_LEAK, _SEVERAL_LEAKS = (0.8, 4), (0.9, 8)


@dataclass(frozen=True)
class Check:
    """`kind` is "leak", "depth", "alike-classes", "id", "constant", "code" or "near-copy"."""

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
) -> list[Check]:
    table = problem.table.with_rows(target=problem.table.y.tamed())
    checks = _leaks(table, by_relevance[:_N_TRIED_ALONE], folds)
    if depth := depth_finding(problem):
        checks.append(Check("depth", [], str(depth)))
    if pairs := alike_classes(table, chosen):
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
    checks, cells = [], table.columns(columns)
    for code in _GAP_CODES:
        is_code = cells == code
        is_apart = ~((np.abs(cells) > abs(code) / 3) & ~is_code).any(axis=1)
        if names := table.names(columns[is_code.any(axis=1) & is_apart]):
            message = (
                f"{code} stands far from all other values in {listing(names)}. If it means a gap, "
                f"read the file with --missing {code}, or replace it with NaN."
            )
            checks.append(Check("code", names, message))
    return checks


def _leaks(table: Table, columns: Ints, folds: Sequence[Fold]) -> list[Check]:
    if len(columns) < 2:
        return []
    target = table.y
    scores = _scores_alone(table, columns, folds)
    order = np.argsort(-scores, kind="stable")
    chance = 1 / target.n_classes if target.n_classes else 0.0
    unexplained = np.minimum((1 - scores[order]) / (1 - chance), 1)
    # In a small table the best of many columns can be perfect by luck.
    luck = max(2, target.n_classes) / table.n_rows
    for count in range(min(_MOST_LEAKS, len(columns) - 1), 0, -1):
        least_skill, lead = _ONE_LEAK if count == 1 else _SEVERAL_LEAKS
        left = unexplained[count - 1]
        if 1 - left >= least_skill and lead * (left + luck) <= unexplained[count]:
            names = table.names(columns[order[:count]])
            subject = f"{'each of ' * (count > 1)}{listing(names)}"
            message = (
                f"Possible leak: {subject} alone scores "
                f"{metric_title(as_metric(None, target).name)} {scores[order[count - 1]]:.2f}, and "
                f"the next best column {scores[order[count]]:.2f}. If that is known only after the "
                f"outcome, run again with --drop {shlex.quote(','.join(map(str, names)))} (in "
                f"Python, drop={names!r})."
            )
            return [Check("leak", names, message)]
    return []


def _scores_alone(table: Table, columns: Ints, folds: Sequence[Fold]) -> Floats:
    """Each column's held-out score with a small tree, which finds any threshold, level or gap."""
    n_classes = table.y.n_classes
    tree = (
        DecisionTreeClassifier(max_leaf_nodes=max(6, 2 * n_classes), class_weight="balanced")
        if n_classes
        else DecisionTreeRegressor(max_leaf_nodes=32, min_samples_leaf=3)
    )
    model = EstimatorModel(tree.set_params(random_state=0), SCALED, "a small tree")
    tasks = [(thinned(fold, table.y), list(columns[:, None])) for fold in folds]
    scores = run_tasks(score_fold, (table, Judge(model, as_metric(None, table.y))), tasks)
    return np.asarray(np.mean(scores, axis=0))
