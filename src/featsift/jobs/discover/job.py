"""The whole job: settle the columns' roles, search, and name what was found."""

from typing import Any

import pandas as pd

from featsift.evaluation.problem import Problem, prepare
from featsift.jobs.discover import prose
from featsift.jobs.discover.result import SUMMARY_COLUMNS, Discoveries, Profile
from featsift.methods.signals.search import LEAST_ROWS, Findings, Signal, find_signals
from featsift.methods.signals.selector import check_fdr
from featsift.runtime.seeds import Seed, as_seed
from featsift.runtime.threads import threads
from featsift.table.anndata_source import on_layer
from featsift.table.checksum import checksum
from featsift.table.table import Table


def discover(
    X: Any,
    y: Any,
    *,
    fdr: float = 0.1,
    event: Any = None,
    adjust: Any = None,
    group: Any = None,
    time: Any = None,
    drop: Any = None,
    task: str = "auto",
    normalize: str | None = "auto",
    layer: str | None = None,
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> Discoveries:
    """Find the distinct signals for `y` in `X`, each as a small set of correlated columns.

    Parameters
    ----------
    X : a data frame, array or sparse matrix. A Dask table is searched on a sample of its rows.
    y : the target: a column's name, or a value per row. Rows without a label are left out.
    fdr : the expected share of the reported sets in which no column matters.
    event : for survival, whether each time in `y` ended in the event.
    adjust : covariates. A discovery adds to what they explain.
    group : a column's name, or a value per row. Rows of one group may share their noise.
    time : likewise. Rows that follow each other may share their noise.
    drop, task, normalize, layer, n_jobs : as for `select`.
    random_state : the sampler's seed.
    """
    if y is None:
        raise ValueError("discover needs a target: y (-t) is a column's name, or a value per row.")
    check_fdr(fdr)
    seed = as_seed(random_state)
    with threads(n_jobs):
        roles = {"group": group, "time": time, "drop": drop, "task": task}
        problem = prepare(
            on_layer(X, layer), y, event=event, adjust=adjust, normalize=normalize, **roles
        )
        table = problem.table
        _check_rows(table.n_rows, f"There are {table.n_rows} labelled rows")
        findings = find_signals(table, seed)
        _check_rows(
            findings.freedom + 1,
            f"With their groups and covariates, the {table.n_rows:,} rows count as "
            f"{findings.freedom + 1}",
        )
        return _describe(problem, findings, float(fdr), seed)


def _check_rows(count: int, finding: str) -> None:
    if count < LEAST_ROWS:
        raise ValueError(
            f"{finding}, and discover needs at least {LEAST_ROWS}: with fewer, no false "
            "discovery rate can be promised."
        )


def _describe(problem: Problem, findings: Findings, fdr: float, seed: int) -> Discoveries:
    table, found = problem.table, findings.discovered(fdr)
    members = [
        (number, q, 1 - signal.doubt, name, findings.probabilities[j], str(direction), alike)
        for number, (signal, q) in enumerate(zip(found, findings.q_values, strict=False), 1)
        for name, j, direction, alike in zip(
            table.names(signal.members),
            signal.members,
            signal.directions,
            signal.likeness,
            strict=True,
        )
    ]
    labels = problem.roles.get("target")
    target = labels.name if isinstance(labels, pd.Series) and table.y.task != "several" else None
    return Discoveries(
        sets=[table.names(signal.members) for signal in found],
        q_values=findings.q_values[: len(found)].tolist(),
        fdr=fdr,
        detectable=findings.least_correlation(fdr),
        probabilities=pd.Series(
            findings.probabilities, pd.Index(table.names(), tupleize_cols=False), name="probability"
        ),
        task=table.y.task,
        target="the target" if target is None else target,
        meaning=prose.meaning_of_up(table.y),
        notes=prose.notes(problem, findings),
        methods=prose.methods(problem, fdr, seed),
        random_state=seed,
        data={"n_rows": table.n_rows, "n_columns": table.n_columns, "sha256": checksum(table)},
        _members=pd.DataFrame(members, columns=list(SUMMARY_COLUMNS)),
        _profiles=[_profile(table, signal) for signal in found],
    )


def _profile(table: Table, signal: Signal) -> Profile:
    def series(column: int) -> pd.Series:
        return table.take_columns([column]).to_frame().iloc[:, 0]

    partner = None if signal.partner is None else series(signal.partner)
    return Profile(series(int(signal.members[0])), signal.profile, partner)
