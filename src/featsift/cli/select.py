"""featsift select"""

import json
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import featsift
from featsift.cli import cluster, options, terminal
from featsift.methods.names import make_selector

if TYPE_CHECKING:
    from featsift.study.result import Selection


@options.with_file_options
def select(
    data: options.Data,
    target: options.Target = None,
    method: options.Method = "auto",
    k: Annotated[
        str | None,
        Option("--k", "-k", metavar="N", help="How many. By default, cross-validation decides."),
    ] = None,
    max_k: Annotated[
        str | None, Option(metavar="N", help="The most to choose, or all. By default 50.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Save the selection, its tables and a report.")
    ] = None,
    group: options.Group = None,
    time: Annotated[
        str | None, Option(metavar="COL", help="Train on the past, and test on what follows.")
    ] = None,
    keep: options.Keep = None,
    drop: options.Drop = None,
    settings: options.Settings = None,
    task: options.Task = "auto",
    model: options.Model = None,
    scoring: options.Scoring = None,
    random_state: options.RandomState = 0,
    n_jobs: options.Jobs = None,
    dask: cluster.Address = None,
    as_json: options.Json = False,
    *,
    files: dict[str, Any],
) -> None:
    """Rank the columns, choose how many, and score the choice on unseen rows."""
    with terminal.session(), cluster.joined(dask, n_jobs):
        from featsift.files.options import FileOptions
        from featsift.files.staging import check_folder
        from featsift.study.result import FILE_NAMES
        from featsift.study.sources import with_source

        selector = make_selector(method, random_state, **options.parameters(settings))
        selector.check()
        file_options, dropped = FileOptions(**files), options.split(drop)
        in_parts = selector.takes_partitions or method == "auto"
        dataset = cluster.read(data, file_options, target, dropped, dask, in_parts)
        terminal.note(*dataset.notes)
        if out is not None:
            check_folder(out, inputs=dataset.inputs, names=FILE_NAMES)

        result = featsift.select(
            dataset.X,
            dataset.y,
            selector,
            k=None if k is None else options.literal(k),
            max_k=None if max_k is None else options.literal(max_k),
            group=group,
            time=time,
            keep=options.split(keep) or None,
            drop=dropped,
            task=dataset.task_or(task),
            model=model,
            scoring=scoring,
            random_state=random_state,
            n_jobs=n_jobs,
        )
        try:
            show_selection(result, as_json)
        finally:  # A closed pipe must not lose the work.
            if out is not None:
                result = replace(result, notes=[*dataset.notes, *result.notes])
                with_source(result, dataset.inputs, file_options).save(out, inputs=dataset.inputs)
                terminal.note(f"Saved in {out}. The report is {out / 'report.html'}.")


def show_selection(result: "Selection", as_json: bool) -> None:
    terminal.note(*result.notes)
    findings = [check.message for check in result.checks]
    if as_json:
        terminal.note(*findings)
        record = json.loads(result.to_json())
        print(json.dumps({key: value for key, value in record.items() if key != "profiles"}))
        return
    terminal.show(*findings, *[""] * bool(findings))
    rows = [
        [
            str(row.rank),
            str(row.feature),
            f"{row.frequency:.0%}" if row.reason == "chosen" else "kept",
            row.stand_ins,
        ]
        for row in result.summary()[: result.k].itertuples()
    ]
    terminal.show_table(["rank", "feature", "chosen in", "stand-ins"], rows, left=(1, 3))
    terminal.show("", result.answer, result.why_k, *filter(None, [result.steadiness]))
