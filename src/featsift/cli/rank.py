"""featsift rank"""

import json
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from featsift.cli import cluster, options, terminal
from featsift.methods.names import make_selector

if TYPE_CHECKING:
    import pandas as pd

_DEFAULT_K = 20


@options.with_file_options
def rank(
    data: options.Data,
    target: options.Target = None,
    method: options.Method = "mrmr",
    k: Annotated[
        str | None,
        Option("--k", "-k", metavar="N", help="How many, or all. By default 20, or the method's."),
    ] = None,
    settings: options.Settings = None,
    keep: options.Keep = None,
    drop: options.Drop = None,
    task: options.Task = "auto",
    random_state: options.RandomState = 0,
    n_jobs: options.Jobs = None,
    dask: cluster.Address = None,
    as_json: options.Json = False,
    *,
    files: dict[str, Any],
) -> None:
    """Print one method's ranking of the columns."""
    with terminal.session(), cluster.joined(dask, n_jobs):
        from featsift.files.options import FileOptions
        from featsift.study.problem import prepare
        from featsift.table.convert import is_lazy

        parameters = {"n_jobs": n_jobs} | options.parameters(settings)
        if k is not None:
            parameters["k"] = options.literal(k)
        selector = make_selector(method, random_state, **parameters)
        selector.check()

        dropped = options.split(drop)
        in_parts = selector.takes_partitions
        dataset = cluster.read(data, FileOptions(**files), target, dropped, dask, in_parts)
        terminal.note(*dataset.notes)
        if dataset.y is None and selector.__sklearn_tags__().target_tags.required:
            raise ValueError(f"{method} needs a target: name its column with -t.")
        roles: Any = {"keep": options.split(keep), "drop": dropped, "task": dataset.task_or(task)}
        if is_lazy(dataset.X):
            from featsift.study.partitioned import take_sample

            problem = take_sample(dataset.X, dataset.y, **roles).for_ranking(selector)
        else:
            problem = prepare(dataset.X, dataset.y, **roles)
        terminal.note(*problem.remarks())

        if "k" not in parameters and selector.k is not None:
            selector.set_params(k=min(max(_DEFAULT_K, len(problem.keep)), problem.table.n_columns))
        summary = selector.set_params(keep=problem.keep).fit(problem.table).summary()
        if as_json:
            columns = {"features": summary["feature"], "scores": summary["score"]}
            print(json.dumps({name: values.tolist() for name, values in columns.items()}))
        else:
            _show(summary)


def _show(summary: "pd.DataFrame") -> None:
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
