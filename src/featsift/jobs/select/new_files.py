"""A saved model on a new file: its predictions, or its score."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from featsift.diagnostics.checks import Check
from featsift.files.labels import tidy_labels
from featsift.files.notes import Notes
from featsift.files.options import FileOptions
from featsift.files.parts import has_parts, parts_of, read_some
from featsift.files.read import Excerpt
from featsift.files.write import write_parts
from featsift.jobs.predict.forecast import beside
from featsift.jobs.predict.validation import Validation
from featsift.jobs.select.input_files import Wanted, inherited_options, read_new
from featsift.jobs.select.saved import SavedSelection
from featsift.runtime.progress import track
from featsift.table.source import as_source

_MOST_WATCHED_ROWS = 100_000


class Written(NamedTuple):
    """What a command wrote, and what it found."""

    n_rows: int
    columns: list[str]
    checks: list[Check]
    notes: list[str]


def predict_file(saved: SavedSelection, path: Path, given: dict[str, Any], out: Path) -> Written:
    model, width = saved.predictor, len(saved.predictor.names)
    notes: list[str] = []
    columns: list[str] = []
    watched: list[pd.DataFrame] = []
    n_rows, stride = 0, 1

    def frames() -> Iterator[pd.DataFrame]:
        nonlocal n_rows, stride
        for part in _read_parts(saved, path.expanduser(), given):
            n_ids = part.typed.shape[1] - width
            found = model.forecast(part.typed.iloc[:, n_ids:]).frame()
            frame = beside(part.frame_for(out).iloc[:, :n_ids], found)
            n_rows, columns[:] = n_rows + len(frame), map(str, frame.columns)
            notes.extend(part.notes)
            # Drift is judged on rows that are spread over the whole file.
            watched.append(saved.chosen_in(part.typed).iloc[::stride].copy())
            if sum(map(len, watched)) > _MOST_WATCHED_ROWS:
                watched[:], stride = [pd.concat(watched).iloc[::2].copy()], 2 * stride
            yield frame

    with track("Predicting", None):
        write_parts(frames(), out)
    return Written(n_rows, columns, saved.drift(pd.concat(watched)), list(dict.fromkeys(notes)))


def _read_parts(saved: SavedSelection, path: Path, given: dict[str, Any]) -> Iterator[Excerpt]:
    """The ids, and then the model's columns."""
    wanted, ids = Wanted.to_predict(saved), None
    options = FileOptions(**given, **inherited_options(saved, path, given)[0])
    if saved.settings.get("normalize") or not has_parts(path, options):
        yield read_new(saved, path, given, wanted)
        return
    for i, (part, own) in enumerate(parts_of(path, options)):
        try:
            if ids is None:
                settled = {name: getattr(own, name) for name in ("sep", "decimal", "header_row")}
                first = read_new(saved, part, given | settled, wanted)
                ids = first.typed.columns[: first.typed.shape[1] - len(wanted.needed)].tolist()
            frame, notes = read_some(part, own, wanted.needed, wanted.text, ids)
        except ValueError as flaw:
            place = f"{path} (part {i + 1}, whose rows are counted anew)" if i else str(path)
            raise ValueError(str(flaw).replace(str(part), place)) from None
        yield Excerpt(frame, frame, [*first.notes, *notes], [path])


def validate_file(
    saved: SavedSelection, path: Path, given: dict[str, Any], roles: dict[str, Any]
) -> tuple[Validation, list[Path]]:
    """The result, and the files that were read. `roles` has columns' names, or None."""
    asked = {role: [own] if isinstance(own, str) else own for role, own in roles.items()}
    names = [
        n
        for role in ("group", "weight", "event", "target")
        for n in asked[role] or saved.columns_as(role)
    ]
    found = read_new(saved, path, given, Wanted.to_predict(saved, *names))
    whole, notes = found.typed.copy(), Notes()
    labels = whole.columns.intersection(asked["target"] or saved.columns_as("target"))
    for name in labels:
        whole[name] = tidy_labels(whole[name], notes)
    result = saved.validate_inputs(found.typed.drop(columns=labels), as_source(whole), roles)
    told = [*found.notes, *notes.sentences(), *result.notes]
    return replace(result, notes=told), found.inputs
