"""featsift select"""

import json
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import featsift
from featsift.cli import cluster, failing, options, terminal

if TYPE_CHECKING:
    from featsift.jobs.select.result import Selection


@options.with_options(
    "target event weight adjust block group time cv tolerance keep drop set "
    "task normalize model scoring random_state n_jobs dask"
)
def select(
    data: options.Data,
    method: Annotated[str, options.METHOD] = "auto",
    k: Annotated[
        str | None,
        Option("--k", "-k", metavar="N", help="How many. By default, cross-validation decides."),
    ] = None,
    max_k: Annotated[
        str | None, Option(metavar="N", help="The most to choose, or all. By default 50.")
    ] = None,
    out: options.Out = None,
    as_json: options.Json = False,
    fail_on: failing.FailOn = None,
    *,
    job: dict[str, Any],
    files: dict[str, Any],
) -> None:
    """Rank the columns, choose how many, and score the choice on unseen rows."""
    with terminal.session(), cluster.joined(job) as dask:
        from featsift.files.options import FileOptions
        from featsift.files.staging import check_folder
        from featsift.jobs.select.input_files import with_source
        from featsift.jobs.select.result import FILE_NAMES
        from featsift.methods.factory import make_selector

        fatal = failing.kinds(fail_on)
        parameters = options.parameters(job.pop("set", None))
        selector = make_selector(method, job.get("random_state", 0), **parameters)
        selector.check()
        in_parts = selector.abilities.on_dask or method == "auto"
        dataset = options.read_job(data, files, job, dask, in_parts)
        terminal.note(*dataset.notes)
        if out is not None:
            check_folder(out, inputs=dataset.inputs, names=FILE_NAMES)

        sizes = {name: options.literal(n) for name, n in (("k", k), ("max_k", max_k)) if n}
        result = featsift.select(dataset.X, dataset.y, selector, **sizes, **job)
        try:
            show_selection(result, as_json)
        finally:  # A closed pipe must not lose the work.
            if out is not None:
                result = replace(result, notes=[*dataset.notes, *result.notes])
                with_source(result, dataset.inputs, FileOptions(**files)).save(
                    out, inputs=dataset.inputs
                )
                terminal.note(f"Saved in {out}. The report is {out / 'report.html'}.")
                terminal.note(*filter(None, [result.model_note]))
        failing.end(fatal, result.checks, result.beats_chance)


def show_selection(result: Selection, as_json: bool) -> None:
    terminal.note(*result.notes)
    findings = [check.message for check in result.checks]
    if as_json:
        terminal.note(*findings)
        record = json.loads(result.to_json())
        record["data"].pop("counts_per_million", None)
        terminal.show(
            json.dumps({key: value for key, value in record.items() if key != "profiles"})
        )
        return
    from featsift.jobs.predict.wording import q_text

    terminal.show(*findings, *[""] * bool(findings))
    rows = [
        [
            str(row.rank),
            str(row.feature),
            row.direction,
            q_text(row.q),
            f"{row.frequency:.0%}" if row.reason == "chosen" else "kept",
            row.stand_ins,
        ]
        for row in result.summary()[: result.k].itertuples()
    ]
    if rows:
        header = ["rank", "feature", "direction", "q", "chosen in", "stand-ins"]
        terminal.show_table(header, rows, left=(1, 2, 5))
    remarks = filter(None, [result.by_target, result.workload, result.why_k, result.steadiness])
    terminal.show("", result.answer, result.census, *remarks)
