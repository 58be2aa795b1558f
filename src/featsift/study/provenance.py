"""What a result records of its input and its options."""

import hashlib
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from featsift.methods.names import method_title
from featsift.study.nested import Procedure
from featsift.study.problem import Problem
from featsift.table.column import as_series
from featsift.table.convert import as_frame, as_matrix
from featsift.table.table import Table


def describe_settings(problem: Problem, procedure: Procedure) -> dict[str, Any]:
    return {
        "method": method_title(procedure.selector),
        "k": None if procedure.tunes_k else procedure.selector.k,
        "max_k": procedure.most,
        **{role: _role_name(problem, role) for role in ("target", "group", "time")},
        "keep": problem.keep,
        "drop": [name for name, reason in problem.set_aside.items() if reason == "dropped"],
        "model": procedure.judge.model.description,
        "scoring": procedure.judge.metric.name,
        "random_state": procedure.seed,
    }


def _role_name(problem: Problem, role: str) -> Hashable:
    if role not in problem.roles:
        return None
    name: Hashable = problem.roles[role].name
    return role if name is None else name


def describe_data(X: Any, problem: Problem) -> dict[str, Any]:
    return {
        "n_rows": problem.table.n_rows,
        "n_columns": problem.table.n_columns,
        "unnamed_columns": as_matrix(X).shape[1] if as_frame(X) is None else None,
        "sha256": checksum(problem.table),
    }


def checksum(table: Table) -> str:
    """A SHA-256 of the columns and the target as they were understood, whatever file held them."""
    digest = hashlib.sha256(repr((table.names(), table.y.labels.tolist())).encode())
    if table.is_sparse:
        matrix = table.csc()
        for part in (matrix.indptr, matrix.indices, matrix.data):
            digest.update(part.astype(np.float64).data)
    else:
        for part in table.map_columns(lambda _a, _b, block: hashlib.sha256(block.data).digest()):
            digest.update(part)
        digest.update(repr([levels.tolist() for levels in table.source_levels.values()]).encode())
    return digest.hexdigest()


def reduced_table(X: Any, problem: Problem, features: Sequence[Hashable]) -> pd.DataFrame:
    """Every input row: the ids, the chosen columns, and the group, time and target."""
    frame, names = as_frame(X), [*problem.identifiers, *features]
    if frame is None:
        cells = as_matrix(X)[:, [int(str(name)[1:]) for name in names]]
        reduced = pd.DataFrame(cells.toarray() if sparse.issparse(cells) else cells, columns=names)
    elif frame is X:
        reduced = frame[names].set_axis(pd.Index(names, tupleize_cols=False), axis=1).copy()
    else:
        reduced = pd.DataFrame({name: as_series(frame[name].to_native(), "X") for name in names})
    for role in ("group", "time", "target"):
        name = _role_name(problem, role)
        if role in problem.roles and (name not in names or problem.roles[role].name is None):
            values = problem.roles[role].array
            reduced.insert(reduced.shape[1], name, values, allow_duplicates=True)
    return reduced
