"""featsift rank"""

import json
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from featsift.cli import cluster, options, terminal

if TYPE_CHECKING:
    import pandas as pd

_DEFAULT_K = 20


@options.with_options(
    "target event weight adjust block set keep drop task normalize random_state n_jobs dask"
)
def rank(
    data: options.Data,
    method: Annotated[str, options.METHOD] = "mrmr",
    k: Annotated[
        str | None,
        Option("--k", "-k", metavar="N", help="How many, or all. By default 20, or the method's."),
    ] = None,
    as_json: options.Json = False,
    *,
    job: dict[str, Any],
    files: dict[str, Any],
) -> None:
    """Print one method's ranking of the columns."""
    with terminal.session(), cluster.joined(job) as dask:
        from featsift.evaluation.problem import prepare
        from featsift.jobs.notes import remarks
        from featsift.methods.factory import make_selector

        parameters = {"n_jobs": job.pop("n_jobs", None)} | options.parameters(job.pop("set", None))
        if k is not None:
            parameters["k"] = options.literal(k)
        selector = make_selector(method, job.pop("random_state", 0), **parameters)
        selector.check()

        selector.check_roles("weight" in job, False, True)
        can = selector.abilities
        dataset = options.read_job(data, files, job, dask, can.on_dask)
        terminal.note(*dataset.notes)
        if dataset.y is None and can.target == "required":
            raise ValueError(f"{method} needs a target: name its column with -t.")
        problem = prepare(dataset.X, dataset.y, **job)
        terminal.note(*remarks(problem))

        selector.set_params(**problem.selector_roles)
        if "k" not in parameters and selector.k is not None:
            roles = selector.roles(problem.table)
            selector.set_params(k=min(max(_DEFAULT_K, len(roles.kept)), roles.n_units))
        summary = selector.fit(problem.whole).summary()
        if as_json:
            columns = {"features": summary["feature"], "scores": summary["score"]}
            terminal.show(json.dumps({name: values.tolist() for name, values in columns.items()}))
        else:
            _show(summary)


def _show(summary: pd.DataFrame) -> None:
    if (summary["note"] == "").all():
        summary = summary.drop(columns="note")
    if "relevance" in summary:
        summary = summary.drop(columns="score")
    rows = [
        [
            ("" if cell != cell else f"{cell:.4g}") if isinstance(cell, float) else str(cell)
            for cell in row
        ]
        for row in summary.itertuples(index=False)
    ]
    words = [j for j, name in enumerate(summary) if summary[name].dtype.kind == "O"]
    terminal.show_table(summary.columns.tolist(), rows, left=words)
