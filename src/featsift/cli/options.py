"""The options that several commands share."""

import ast
import csv
import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from inspect import Parameter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from typer import Argument, BadParameter, Option

from featsift.cli import cluster
from featsift.methods.names import METHODS

if TYPE_CHECKING:
    from featsift.files.read import Dataset

_NAMES = "A,B"

Data = Annotated[
    Path,
    Argument(help="A CSV, TSV, Excel, Parquet, omics or matrix file.", readable=False),
]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Out = Annotated[
    Path | None, Option(metavar="DIR", help="Save the selection, its tables and a report.")
]
METHOD = Option("--method", "-m", metavar="NAME", help=f"One of {', '.join(METHODS)}.")


class Shared(NamedTuple):
    """An option that carries a Python name. A list's items are separated by commas."""

    kind: Any
    help: str
    metavar: str | None = None
    flags: tuple[str, ...] = ()


_JOB_OPTIONS = {
    "target": Shared(
        list[str],
        "The column to predict; a .mat file's is Y. Repeat it for several.",
        "COL",
        ("-t",),
    ),
    "event": Shared(str, "For survival: whether the time in -t ended in the event.", "COL"),
    "weight": Shared(str, "How many copies of its row each row counts as.", "COL"),
    "adjust": Shared(list[str], "Covariates. Columns are chosen for what they add.", _NAMES),
    "block": Shared(list[str], "Columns that count as one, as in town=town_*.", "NAME=A,B"),
    "group": Shared(str, "Rows that share its value are never split apart.", "COL"),
    "time": Shared(str, "Train on the past, and test on what follows.", "COL"),
    "tolerance": Shared(float, "The share of the lead to give up for fewer columns: 0.01."),
    "cv": Shared(int, "How many folds. By default 5.", "N"),
    "keep": Shared(list[str], "Columns to force in.", _NAMES),
    "drop": Shared(list[str], "Columns to rule out.", _NAMES),
    "task": Shared(str, "classification, regression, count or auto."),
    "normalize": Shared(str, "logcpm, none, or auto: logcpm for raw counts of expression."),
    "model": Shared(str, "auto, linear, kernel, boosting, forest or 1nn."),
    "scoring": Shared(str, "A scikit-learn scorer. By default, one that suits the target."),
    "random_state": Shared(int, "The seed. By default 0.", flags=("--seed",)),
    "n_jobs": Shared(int, "Threads. By default, every core."),
    "set": Shared(list[str], "A parameter of the method, as in p=0.5.", "NAME=VALUE"),
    "dask": Shared(
        str,
        "Work on a Dask cluster: local, or a scheduler's address. DATA may then be a folder.",
        "ADDRESS",
    ),
}
_FILE_OPTIONS = {
    "sep": Shared(str, "The separator: a mark, tab or space."),
    "decimal": Shared(str, "The decimal mark: . or ,"),
    "encoding": Shared(str, "The text's encoding, if not UTF-8."),
    "sheet": Shared(str, "A workbook's sheet."),
    "layer": Shared(str, "The layer of an .h5ad file to read in place of X, or raw."),
    "features_in_rows": Shared(bool, "The file has a row per feature, as expression matrices do."),
    "samples": Shared(Path, "A sample sheet to join by id."),
    "duplicates": Shared(str, "For repeated names: first, mean or all."),
    "header_row": Shared(int, "The row that holds the names, from 1; 0 if none does."),
    "skip_rows": Shared(list[str], "Rows to leave out, as in 2,17.", _NAMES),
    "ragged": Shared(str, "For rows of another length: pad or skip."),
    "missing": Shared(list[str], "More spellings of a missing value.", _NAMES),
    "text": Shared(list[str], "Columns to read as text.", _NAMES),
    "stray_words": Shared(str, "For words among numbers: missing or text."),
    "dates": Shared(str, "day-first or month-first."),
}
Command = Callable[..., None]


def with_options(names: str = "") -> Callable[[Command], Command]:
    """Give a command these job options, and every file option.

    Those that are set reach it as the dictionaries `job` and `files`.
    """
    shared = {name: _JOB_OPTIONS[name] for name in names.split()} | _FILE_OPTIONS

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**arguments: Any) -> None:
            given = {name: value for name in shared if (value := arguments.pop(name)) is not None}
            given |= {name: split(v) for name, v in given.items() if shared[name].metavar == _NAMES}
            if "skip_rows" in given:
                given["skip_rows"] = [literal(row) for row in given["skip_rows"]]
            if len(given.get("target", ())) == 1:
                (given["target"],) = given["target"]
            if "block" in given:
                given["blocks"] = _blocks(given.pop("block"))
            files = {name: given.pop(name) for name in _FILE_OPTIONS if name in given}
            command(**arguments, files=files, **({"job": given} if names else {}))

        own = inspect.signature(command).parameters.values()
        listed = [p for p in own if p.name not in ("job", "files")]
        for name, (kind, text, metavar, flags) in shared.items():
            option = Option(f"--{name.replace('_', '-')}", *flags, metavar=metavar, help=text)
            kind = Annotated[kind | None, option]
            listed.append(Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=kind))
        run.__signature__ = inspect.Signature(listed)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in listed}
        return run

    return decorate


def _blocks(given: list[str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for block in given:
        name, _, columns = block.partition("=")
        if not (name.strip() and split([columns])):
            raise BadParameter(f"--block takes NAME=COLUMNS, as in town=town_*; got {block!r}.")
        found.setdefault(name.strip(), []).extend(split([columns]))
    return found


def read_job(
    path: Path, files: dict[str, Any], job: dict[str, Any], dask: str | None, in_parts: bool
) -> Dataset:
    """Read DATA. The target leaves `job`, whose task becomes any that the file settles.

    Several targets stay among the columns, and `y` then has their names.
    """
    from featsift.files.options import FileOptions
    from featsift.table.patterns import expand_patterns
    from featsift.table.source import as_source

    def read(target: str | None) -> Dataset:
        return cluster.read(path, FileOptions(**files), target, job.get("drop", ()), dask, in_parts)

    target = job.pop("target", None)
    if isinstance(target, list) or "*" in (target or ""):
        dataset = read(None)
        source, wanted = as_source(dataset.X), target if isinstance(target, list) else [target]
        names: Any = source.find(expand_patterns(wanted, source.names), "target")
        dataset = replace(dataset, y=names, task=None) if len(names) > 1 else read(names[0])
    else:
        dataset = read(target)
    job["task"] = job.get("task", "auto")
    if "event" not in job:
        job["task"] = dataset.task_or(job["task"])
    return dataset


def split(lists: list[str] | None) -> list[str]:
    """The items of an option that may be repeated. An item with a comma goes in double quotes."""
    rows = csv.reader((each.replace("\n", " ") for each in lists or ()), skipinitialspace=True)
    return [item for row in rows for item in row if item]


def parameters(settings: list[str] | None) -> dict[str, Any]:
    found = {}
    for setting in settings or ():
        name, equals, value = setting.partition("=")
        if not equals:
            raise ValueError(f"--set takes NAME=VALUE, as in p=0.5; got {setting!r}.")
        if name.strip() in ("keep", "task", "adjust"):
            raise ValueError(f"Use --{name.strip()} rather than --set {name.strip()}.")
        found[name.strip().replace("-", "_")] = literal(value.strip())
    return found


def literal(text: str) -> Any:
    """A number, True, False or None as Python reads it; anything else stays text."""
    try:
        return ast.literal_eval(text.title() if text.lower() in ("true", "false", "none") else text)
    except ValueError, SyntaxError:
        return text
