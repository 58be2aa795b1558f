"""Selections and files: the one that a selection came from, and new ones to cut to it."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from featsift.files.options import FileOptions, StrPath
from featsift.files.read import Excerpt, read_verbatim
from featsift.jobs.select.result import Selection
from featsift.jobs.select.saved import SavedSelection


def with_source(result: Selection, inputs: Sequence[Path], options: FileOptions) -> Selection:
    """The result with its files' names and checksums, and their own text in its reduced table."""
    checksums = {}
    for path in filter(Path.is_file, inputs):
        with path.open("rb") as file:
            checksums[path.name] = hashlib.file_digest(file, "sha256").hexdigest()
    given = {
        name: Path(value).name if name == "samples" else value
        for name, value in asdict(options).items()
        if value != getattr(FileOptions, name)
    }
    reduced = result.reduced
    if inputs[0].is_file() and "sample_rows" not in result.data:
        reduced = excerpt(result, inputs[0], options).verbatim
    return replace(
        result,
        data={**result.data, "files": checksums},
        settings={**result.settings, "file_options": given},
        reduced=reduced,
    )


def excerpt(saved: SavedSelection, path: StrPath, options: FileOptions) -> Excerpt:
    """A file's ids, group, time and target, where it has them, and then the chosen columns."""
    features = [str(name) for name in saved.features]
    roles = (saved.settings.get(role) for role in ("group", "time", "target"))
    carried = [str(name) for name in (*saved.id_columns, *roles) if name is not None]
    text = [name for name, profile in zip(features, saved.profiles, strict=True) if profile.is_text]
    found = read_verbatim(path, options, features, carried, text, saved.data.get("unnamed_columns"))
    # As numbers, the ids 1.1 and 1.10 would become one.
    for name in map(str, (*saved.id_columns, saved.settings.get("group"))):
        if name in found.typed and name not in features and found.typed[name].dtype.kind == "f":
            found.typed[name] = found.verbatim[name]
    return found
