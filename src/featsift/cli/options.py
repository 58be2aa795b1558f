"""The options that several commands share."""

import ast
import csv
import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from featsift.methods.names import METHODS

_NAMES = "A,B"

Data = Annotated[
    Path,
    Argument(help="A CSV, TSV, Excel, Parquet, .mat, .npz or svmlight file.", readable=False),
]
Target = Annotated[
    str | None,
    Option("--target", "-t", metavar="COL", help="The column to predict; a .mat file's is Y."),
]
Method = Annotated[
    str, Option("--method", "-m", metavar="NAME", help=f"One of {', '.join(METHODS)}.")
]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="A parameter of the method, as in p=0.5."),
]
Keep = Annotated[list[str] | None, Option(metavar=_NAMES, help="Columns to force in.")]
Drop = Annotated[list[str] | None, Option(metavar=_NAMES, help="Columns to rule out.")]
Group = Annotated[
    str | None, Option(metavar="COL", help="Rows that share its value are never split apart.")
]
Task = Annotated[str, Option(help="classification, regression or auto.")]
Model = Annotated[
    str | None, Option(help="svm, boosting, forest, linear or 1nn. By default, by the table.")
]
Scoring = Annotated[
    str | None, Option(help="A scikit-learn scorer. By default AUC, balanced accuracy or R².")
]
RandomState = Annotated[int, Option("--random-state", "--seed", help="The seed.")]
Jobs = Annotated[int | None, Option(help="Threads. By default, every core.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]

_FILE_OPTIONS: dict[str, tuple[Any, str]] = {
    "sep": (str, "The separator: a mark, tab or space."),
    "decimal": (str, "The decimal mark: . or ,"),
    "encoding": (str, "The text's encoding, if not UTF-8."),
    "sheet": (str, "A workbook's sheet."),
    "features_in_rows": (bool, "The file has a row per feature, as an expression matrix does."),
    "samples": (Path, "A sample sheet to join by id."),
    "duplicates": (str, "For repeated names: first, mean or all."),
    "header_row": (int, "The row that holds the names, from 1; 0 if none does."),
    "skip_rows": (list[str], "Rows to leave out, as in 2,17."),
    "ragged": (str, "For rows of another length: pad or skip."),
    "missing": (list[str], "More spellings of a missing value."),
    "text": (list[str], "Columns to read as text."),
    "stray_words": (str, "For words among numbers: missing or text."),
    "dates": (str, "day-first or month-first."),
}


def with_file_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command every file option. Those that are set reach it as the dictionary `files`."""

    @wraps(command)
    def run(**arguments: Any) -> None:
        given = {name: arguments.pop(name) for name in _FILE_OPTIONS}
        for name in ("skip_rows", "missing", "text"):
            given[name] = split(given[name]) or None
        if given["skip_rows"]:
            given["skip_rows"] = [literal(row) for row in given["skip_rows"]]
        command(**arguments, files={name: v for name, v in given.items() if v is not None})

    own = [p for p in inspect.signature(command).parameters.values() if p.name != "files"]
    added = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[
                kind | None,
                Option(
                    f"--{name.replace('_', '-')}",
                    metavar=_NAMES if kind == list[str] else None,
                    help=text,
                ),
            ],
        )
        for name, (kind, text) in _FILE_OPTIONS.items()
    ]
    run.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *added)}
    return run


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
        if name.strip() in ("keep", "task"):
            raise ValueError(f"Use --{name.strip()} rather than --set {name.strip()}.")
        found[name.strip().replace("-", "_")] = literal(value.strip())
    return found


def literal(text: str) -> Any:
    """A number, True, False or None as Python reads it; anything else stays text."""
    try:
        return ast.literal_eval(text.title() if text.lower() in ("true", "false", "none") else text)
    except (ValueError, SyntaxError):
        return text
