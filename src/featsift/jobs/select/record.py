"""Reading `selection.json`, and the model beside it."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from featsift.diagnostics.drift import Profile
from featsift.files.options import StrPath
from featsift.jobs.predict.model_file import MODEL_FILE, read_model
from featsift.jobs.predict.predictor import Predictor
from featsift.models.stored.entries import Entries

FILE_NAME, FORMAT, FORMAT_VERSION = "selection.json", "featsift-selection", 1
_MOST_BYTES = 2**28


def selection_file(path: StrPath) -> Path:
    path = Path(path).expanduser()
    file = path / FILE_NAME if path.is_dir() else path
    if not file.is_file():
        raise FileNotFoundError(f"There is no file {file}. Save a selection with select --out.")
    return file


def read_record(path: StrPath, with_model: bool) -> dict[str, Any]:
    """The fields of a `SavedSelection`."""
    file = selection_file(path)
    try:
        if file.stat().st_size > _MOST_BYTES:
            raise ValueError(f"it is larger than {_MOST_BYTES >> 20} MB")
        content = json.loads(file.read_text("utf-8-sig"))
        fields = _parse(content)
    except (ValueError, RecursionError, OverflowError) as flaw:
        raise ValueError(f"{file} is not a selection that featsift can open: {flaw}.") from None
    model = _model_beside(file, content) if with_model else "it was not read."
    if isinstance(model, Predictor):
        own = {str(each.name) for each in model.columns}
        if own != set(map(str, fields["features"])):
            raise ValueError(f"{file} is not the selection of the {MODEL_FILE} beside it.")
    return fields | {"_model": model}


def _model_beside(file: Path, content: dict[str, Any]) -> Predictor | str:
    """The model, or why there is none."""
    if "model_sha256" not in content:
        return "it was saved without one, as by featsift 0.1.0. Run select again to get one."
    if (checksum := content["model_sha256"]) is None:
        return "it was made with your own estimator, which is not saved. Fit that on its columns."
    if not (model := file.with_name(MODEL_FILE)).is_file():
        return f"there is no {MODEL_FILE} beside {file}."
    return read_model(model, checksum)


def _parse(content: Any) -> dict[str, Any]:
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise ValueError(f'its "format" is not "{FORMAT}"')
    record = Entries(content)
    if (version := record.one("format_version", int)) != FORMAT_VERSION:
        raise ValueError(f"it has format version {version}; a newer featsift may read it")
    features, id_columns = record.many("features", str, int), record.many("id_columns", str, int)
    profiles = [_parse_profile(each) for each in record.parts("profiles")]
    if not len({*map(str, features)}) == len(features) == len(profiles):
        raise ValueError('"features" must be distinct, and each must have a profile')
    if {*map(str, features)} & {*map(str, id_columns)}:
        raise ValueError('"features" and "id_columns" share a name')
    low, high = record.many("interval", float, int, type(None), count=2)
    record.part("data").one("unnamed_columns", int, type(None))
    chance = float(record.one("chance", float, int))
    verdict = record.one("beats_chance", bool, type(None))
    return {
        "features": features,
        "score": float(record.one("score", float, int)),
        "metric": record.one("metric", str),
        "interval": (
            -np.inf if low is None else float(low),
            np.inf if high is None else float(high),
        ),
        "chance": chance,
        "beats_chance": low is not None and low > chance if verdict is None else verdict,
        "task": record.one("task", str),
        "id_columns": id_columns,
        "profiles": profiles,
        "settings": record.one("settings", dict),
        "data": record.one("data", dict),
    }


def _parse_profile(record: Entries) -> Profile:
    is_text = record.one("is_text", bool)
    levels = record.many("levels", str) if record.has("levels") else None
    median, spread, varied = (
        float(record.one(k, float, int)) for k in ("median", "spread", "varied")
    )
    if not record.has("n_rows"):
        return Profile(is_text, levels, median, spread, varied)
    n_rows, size = int(record.wholes("n_rows", (), 2**53)), record.number("rows_per_group")
    common, cuts = record.many("common", str), record.numbers("cuts", (None,)).tolist()
    shares = record.numbers("shares", (len(common) if is_text else 2 * len(cuts),)).tolist()
    gaps, lone = record.number("gaps"), record.number("lone")
    if size < 1 or not all(0 <= share <= 1 for share in (*shares, gaps, lone, varied)):
        raise ValueError("a profile holds a number that is out of range")
    figures = median, spread, varied, n_rows, size, gaps, lone
    return Profile(is_text, levels, *figures, common, cuts, shares)
