"""featsift compare"""

import json
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import featsift
from featsift.cli import cluster, options, terminal


@options.with_options(
    "target event weight adjust block group drop set task normalize "
    "model scoring random_state n_jobs dask"
)
def compare(
    data: Annotated[list[Path], Argument(help="One file per data set.", readable=False)],
    methods: Annotated[list[str] | None, Option(metavar="A,B", help="Methods' names.")] = None,
    ks: Annotated[list[str] | None, Option(metavar="20,40", help="Numbers of columns.")] = None,
    protocol: Annotated[
        str, Option(help="honest, or paper, which tunes on the test rows and is optimistic.")
    ] = "honest",
    n_splits: Annotated[int | None, Option(help="Random 80/20 splits.")] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Save tables and a figure; resume a run there.")
    ] = None,
    as_json: options.Json = False,
    *,
    job: dict[str, Any],
    files: dict[str, Any],
) -> None:
    """Score several methods on the same splits of one or more data sets."""
    with terminal.session(), cluster.joined(job) as dask:
        from featsift.files.staging import check_folder
        from featsift.jobs.compare.result import FILE_NAMES
        from featsift.methods.factory import make_selector

        names = options.split(methods)
        for name in names:  # Refused before any file is read.
            make_selector(name)
        if out is not None:
            check_folder(out, inputs=data, names=FILE_NAMES)
        datasets, tasks = {}, {}
        target, group, task = (
            job.pop("target", None),
            job.pop("group", None),
            job.pop("task", "auto"),
        )
        stems = [path.name.removesuffix(".gz").rpartition(".")[0] or path.name for path in data]
        is_mat = {path: path.suffix.lower() == ".mat" for path in data}
        for path, stem in zip(data, stems, strict=True):
            name = stem if stems.count(stem) == 1 else str(path)
            its_target = target
            if target is not None and is_mat[path] and not all(is_mat.values()):
                its_target = None
                terminal.note(f"{name}: -t is for the other files; this one's target is its Y.")
            its_job = job | {"target": its_target, "task": task}
            dataset = options.read_job(path, files, its_job, dask, False)
            if path.is_dir() and dataset.y is not None:  # Most methods need the rows in memory.
                y = dataset.y if isinstance(dataset.y, list) else dataset.y.compute()
                dataset = replace(dataset, X=dataset.X.compute(), y=y)
            terminal.note(*(f"{name}: {note}" for note in dataset.notes))
            datasets[name], tasks[name] = (dataset.X, dataset.y, group), its_job["task"]

        result = featsift.compare(
            datasets,
            names or None,
            [options.literal(k) for k in options.split(ks)] or None,
            protocol=protocol,
            n_splits=n_splits,
            fixed=options.parameters(job.pop("set", None)),
            task=tasks,
            out=out,
            **job,
        )
        terminal.note(*result.notes)
        if as_json:
            tables = {"summary": result.summary(), "verdicts": result.verdicts()}
            records = {name: json.loads(t.to_json(orient="records")) for name, t in tables.items()}
            terminal.show(json.dumps({"protocol": result.protocol, **records}))
        else:
            terminal.show(*repr(result).split("\n"))
