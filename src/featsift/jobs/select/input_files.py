"""Selections and files: the one that a selection came from, and new ones to cut to it."""

import shlex
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

from featsift.files.options import FileOptions, StrPath
from featsift.files.read import Excerpt, read_dataset, read_verbatim
from featsift.files.source import suffix_of
from featsift.files.staging import digest
from featsift.jobs.select.result import Selection
from featsift.jobs.select.saved import SavedSelection
from featsift.table.counts import Normalization
from featsift.table.source import as_source

# These decide what a value is, where the other file options only say where to find it.
_MEANING = ("missing", "duplicates")


class Wanted(NamedTuple):
    """The columns that a file must have, those of them that are `text`, and some that it may."""

    needed: list[str]
    text: list[str]
    carried: list[str]

    @classmethod
    def to_cut(cls, saved: SavedSelection) -> Wanted:
        needed = [str(name) for name in saved.features]
        text = [name for name, own in zip(needed, saved.profiles, strict=True) if own.is_text]
        roles = "group", "time", "weight", "adjust", "event", "target"
        return cls(needed, text, saved.columns_as(*roles))

    @classmethod
    def to_predict(cls, saved: SavedSelection, *carried: str) -> Wanted:
        inputs = [*saved.predictor.columns, *saved.predictor.covariates]
        text = [str(each.name) for each in inputs if each.levels is not None]
        carried = (*saved.columns_as("group", "time"), *carried)
        return cls([str(each.name) for each in inputs], text, list(carried))


def with_source(result: Selection, inputs: Sequence[Path], options: FileOptions) -> Selection:
    """The result with its files' names and checksums, and their own text in its reduced table."""
    checksums = {path.name: digest(path) for path in filter(Path.is_file, inputs)}
    given = {
        name: Path(value).name if name == "samples" else value
        for name, value in asdict(options).items()
        if value != getattr(FileOptions, name)
    }
    reduced = result.reduced
    has_own_text = suffix_of(inputs[0]) != ".h5ad" and not result.settings.get("normalize")
    if inputs[0].is_file() and has_own_text and "sample_rows" not in result.data:
        reduced = excerpt(result, inputs[0], options, Wanted.to_cut(result)).verbatim
    return replace(
        result,
        data={**result.data, "files": checksums},
        settings={**result.settings, "file_options": given},
        reduced=reduced,
    )


def check_spares_source(saved: SavedSelection, out: Path) -> None:
    """Refuse to write over a file that the selection was made from, wherever it now lies."""
    sources, path = saved.data.get("files"), out.expanduser()
    if isinstance(sources, dict) and path.is_file() and digest(path) in sources.values():
        raise ValueError(
            f"Writing {out} would replace the file that the selection was made from. Choose "
            "another --out."
        )


def read_new(saved: SavedSelection, path: Path, given: dict[str, Any], wanted: Wanted) -> Excerpt:
    """The `excerpt` of a new file with its own ids. Values mean what they did in the first."""
    inherited, unset = inherited_options(saved, path, given)
    try:
        found = excerpt(saved, path, FileOptions(**given, **inherited), wanted, seeks_ids=True)
    except ValueError as flaw:
        hint = f" The selection's own file was read with {_flags(unset)}." * bool(unset)
        raise ValueError(f"{flaw}{hint}") from None
    told = [f"Read with {_flags(inherited)}, as the selection's own file was."] * bool(inherited)
    return replace(found, notes=[*told, *found.notes])


def inherited_options(
    saved: SavedSelection, path: Path, given: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Of the first file's options that are not `given`: those that carry over, and the others."""
    earlier = saved.settings.get("file_options")
    earlier = earlier if isinstance(earlier, dict) else {}
    unset = {name: earlier[name] for name in sorted(earlier.keys() - {*given, "samples", "layer"})}
    inherited = {name: unset.pop(name) for name in _MEANING if name in unset}
    if suffix_of(path) == ".h5ad" and saved.settings.get("layer") and "layer" not in given:
        inherited["layer"] = saved.settings["layer"]
    return inherited, unset


def excerpt(
    saved: SavedSelection,
    path: StrPath,
    options: FileOptions,
    wanted: Wanted,
    seeks_ids: bool = False,
) -> Excerpt:
    """A file's ids and the carried columns, where it has them, and then the needed ones.

    Counts come normalized as the selection's own were.
    """
    features, text = wanted.needed, wanted.text
    carried = [*map(str, saved.id_columns), *wanted.carried]
    width = saved.data.get("unnamed_columns")
    found = read_verbatim(path, options, features, carried, text, width, seeks_ids)
    # As numbers, the ids 1.1 and 1.10 would become one.
    own_ids = found.typed.columns.difference([*carried, *features])
    for name in map(str, (*own_ids, *saved.id_columns, *saved.columns_as("group"))):
        if name in found.typed and name not in features and found.typed[name].dtype.kind == "f":
            found.typed[name] = found.verbatim[name]
    if normalization := Normalization.load(saved.settings, saved.data):
        whole = as_source(read_dataset(path, options, None, unused=found.typed.columns.tolist()).X)
        logged = normalization.on(whole).applied(found.typed)
        for name in logged.columns.intersection(normalization.shares):
            found.typed[name] = found.verbatim[name] = logged[name]
        found.notes.append("Turned the counts into log counts per million, as the selection did.")
    return found


def _flags(given: dict[str, Any]) -> str:
    words = []
    for name, value in given.items():
        words.append(f"--{name.replace('_', '-')}")
        if value is not True:
            words.append(",".join(map(str, value)) if isinstance(value, list) else str(value))
    return shlex.join(words)
