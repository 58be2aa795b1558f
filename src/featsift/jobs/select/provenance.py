"""What a result records of its input and its options."""

from collections.abc import Hashable, Sequence
from typing import Any

import pandas as pd

from featsift.evaluation.problem import Aside, Problem
from featsift.evaluation.procedure import Procedure
from featsift.methods.factory import method_title
from featsift.table.checksum import checksum
from featsift.table.counts import LOG_CPM

_ROLES = ("group", "time", "weight", "event", "target")


def describe_settings(problem: Problem, procedure: Procedure) -> dict[str, Any]:
    return {
        "method": method_title(procedure.selector),
        "k": None if procedure.tunes_k else procedure.selector.k,
        "tolerance": procedure.tolerance,
        "max_k": int(procedure.sizes[-1]),
        **{role: _role_name(problem, role) for role in _ROLES},
        **({"target": [own.name for own in problem.targets]} if len(problem.targets) > 1 else {}),
        "adjust": problem.covariates,
        "blocks": {str(name): columns for name, columns in problem.blocks.items()},
        "keep": problem.keep,
        "drop": problem.aside_as(Aside.DROPPED),
        "normalize": problem.normalization and LOG_CPM,
        "layer": problem.sample.source.assay and problem.sample.source.assay.layer,
        "model": procedure.judge.model.description,
        "scoring": procedure.judge.metric.name,
        "random_state": procedure.seed,
    }


def _role_name(problem: Problem, role: str) -> Hashable:
    if role not in problem.roles:
        return None
    name: Hashable = problem.roles[role].name
    return role if name is None else name


def describe_data(problem: Problem) -> dict[str, Any]:
    source, whole = problem.sample.source, problem.sample.whole
    return {
        "n_rows": (whole or problem.table).n_rows,
        **({} if whole is None else {"sample_rows": problem.table.n_rows}),
        "n_columns": problem.table.n_columns,
        "unnamed_columns": len(source.names) if source.frame is None else None,
        "sha256": checksum(problem.table),
        **({"counts_per_million": problem.normalization.shares} if problem.normalization else {}),
    }


def reduced_table(problem: Problem, features: Sequence[Hashable]) -> pd.DataFrame:
    """Every input row: the ids, the chosen columns, the covariates, and the other roles."""
    source, names = problem.sample.source, [*problem.identifiers, *features, *problem.covariates]
    reduced = source.columns(names).set_axis(pd.Index(names, tupleize_cols=False), axis=1)
    if problem.normalization:
        reduced = problem.normalization.applied(reduced)
    for role in _ROLES:
        name = _role_name(problem, role)
        if role in problem.roles and (name not in names or problem.roles[role].name is None):
            values = problem.roles[role].array
            reduced.insert(reduced.shape[1], name, values, allow_duplicates=True)
    for own in problem.targets[1:]:
        reduced.insert(reduced.shape[1], own.name, own.array, allow_duplicates=True)
    return reduced
