"""`model.json`: a kept model as plain numbers, never as code."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from featsift.jobs.names import as_name
from featsift.jobs.predict.inputs import Input, level_name
from featsift.jobs.predict.predictor import Predictor
from featsift.jobs.predict.seen import HASH_BITS, Seen
from featsift.models.adjusted import FittedAdjusted
from featsift.models.covariates import CovariateModel
from featsift.models.linear import LinearScorer
from featsift.models.scoring import FittedScorers
from featsift.models.stored.columns import Record
from featsift.models.stored.entries import Entries
from featsift.models.stored.fits import Frame, read_fit, write_fit
from featsift.runtime.arrays import Array
from featsift.runtime.memory import require_memory
from featsift.runtime.version import VERSION
from featsift.table.targets.amounts import Amounts
from featsift.table.targets.base import Target
from featsift.table.targets.classes import Classes
from featsift.table.targets.counts import Counts
from featsift.table.targets.several import Several
from featsift.table.targets.survival import OUTCOME, Survival

MODEL_FILE, FORMAT, FORMAT_VERSION = "model.json", "featsift-model", 1
_TASKS = ("classification", "regression", "count", "survival", "several")
_LABELS = (str, int, float, bool)


def model_record(predictor: Predictor) -> Record | None:
    """None for a user's own estimator."""
    if (model := write_fit(predictor.main)) is None:
        return None
    fitted, seen = predictor.fitted, predictor.seen
    own = fitted.covariates if isinstance(fitted, FittedAdjusted) else None
    loadings = fitted.loadings if isinstance(fitted, FittedAdjusted) else None
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "featsift_version": VERSION,
        "target": _write_target(predictor.target),
        "columns": _write_inputs(predictor.columns),
        "covariates": _write_inputs(predictor.covariates),
        "covariate_model": own and write_fit(own.fitted),
        "covariate_loadings": None if loadings is None else loadings.tolist(),
        "model": model,
        "seen": {
            "hashes": seen.hashes.tolist(),
            "limit": seen.limit,
            "repeated": seen.repeated,
            "whole": seen.whole,
        },
    }


def as_text(record: Any) -> str:
    return json.dumps(record, separators=(",", ":"), sort_keys=True) + "\n"


def text_checksum(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def read_model(file: Path, checksum: str) -> Predictor:
    """`checksum` is of the content, so another indentation or line end does not change it."""
    require_memory(20 * file.stat().st_size, f"Reading {file}", "Use a machine with more memory.")
    try:
        record = json.loads(file.read_text("utf-8-sig"))
        predictor = parse_model(record)
        if text_checksum(as_text(record)) != checksum:
            raise ValueError("it has been changed, or belongs to another selection")
    except (ValueError, RecursionError, OverflowError) as flaw:
        raise ValueError(f"{file} is not a model that featsift can open: {flaw}.") from None
    return predictor


def parse_model(content: Any) -> Predictor:
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise ValueError(f'its "format" is not "{FORMAT}"')
    record = Entries(content)
    if (version := record.one("format_version", int)) != FORMAT_VERSION:
        raise ValueError(f"it has format version {version}; a newer featsift may read it")
    target, link, n_outputs = _read_target(record.part("target"))
    columns, covariates = (_read_inputs(record.parts(key)) for key in ("columns", "covariates"))

    def frame(inputs: Sequence[Input]) -> Frame:
        n_levels = [0 if each.levels is None else len(each.levels) for each in inputs]
        return Frame(n_levels, target, link, n_outputs)

    own = loadings = None
    if record.has("covariate_model"):
        first = read_fit(record.part("covariate_model"), frame(covariates))
        if not (isinstance(first, FittedScorers) and isinstance(first.scorers[0], LinearScorer)):
            raise ValueError('"covariate_model" must be linear')
        own, width = CovariateModel(first), first.scorers[0].coef.shape[1] - 1
        if columns:
            loadings = record.numbers("covariate_loadings", (len(columns), width))
            if any(each.levels is not None and loadings[j].any() for j, each in enumerate(columns)):
                raise ValueError('"covariate_loadings" must be 0 for text')
        record.part("model").choice("kind", ("constant", "linear", "kernel", "boosted"))
    fitted = read_fit(record.part("model"), frame(columns if own else columns + covariates))
    seen = record.part("seen")
    limit = int(seen.wholes("limit", (), 2**HASH_BITS + 1))
    hashes, repeated = seen.wholes("hashes", (None,), limit), abs(seen.number("repeated"))
    known = Seen(hashes, limit, repeated, seen.one("whole", int))
    fitted = FittedAdjusted(own, fitted, loadings) if covariates else fitted
    return Predictor(columns, covariates, target, fitted, known)


def _write_inputs(inputs: Sequence[Input]) -> list[Record]:
    return [
        {"name": as_name(name)}
        if levels is None
        else {"name": as_name(name), "levels": [*map(level_name, levels)], "has_spare": has_spare}
        for name, levels, has_spare in inputs
    ]


def _read_inputs(records: Sequence[Entries]) -> list[Input]:
    inputs = []
    for record in records:
        found = Input(record.one("name", str, int))
        if record.has("levels") and (levels := record.many("levels", str)):
            found = Input(found.name, np.array(levels, object), record.one("has_spare", bool))
        inputs.append(found)
    return inputs


def _write_target(target: Target) -> Record:
    record: Record = {"task": target.task}
    if isinstance(target, Classes):
        record["classes"] = _write_labels(target.classes)
    elif isinstance(target, Counts):
        record["power"] = target.power
    elif isinstance(target, Several):
        record |= {"names": [*map(as_name, target.names)], "units": target.units.tolist()}
        record["flags"] = target.levels and [{"labels": _write_labels(e)} for e in target.levels]
    return record


def _read_target(record: Entries) -> tuple[Target, str, int]:
    """With the link from raw scores to outputs, and the number of those scores."""
    task, title, empty = record.choice("task", _TASKS), "The target", np.empty(0)
    if task == Classes.task:
        classes = _read_labels(record, "classes", least=2)
        target = Classes(empty.astype(np.int64), title, classes)
        return (target, "logit", 1) if len(classes) == 2 else (target, "softmax", len(classes))
    if task == Counts.task:
        if not 1 <= (power := record.number("power")) < 2:
            raise ValueError('"power" must be from 1 to below 2')
        return Counts(empty, title, power), "log", 1
    if task == Survival.task:
        return Survival(np.empty(0, OUTCOME), title), "hazard", 1
    if task == Amounts.task:
        return Amounts(empty, title), "identity", 1
    names, levels = tuple(record.many("names", str, int)), None
    if len(names) < 2:
        raise ValueError('"names" must name several targets')
    if record.has("flags"):
        levels = tuple(
            _read_labels(each, "labels", 1) for each in record.parts("flags", len(names))
        )
    units = record.numbers("units", (len(names),))
    several = Several(np.empty((0, len(names))), title, names, units, levels)
    return several, "logit" if levels else "identity", len(names)


def _write_labels(labels: Array) -> list[Any]:
    own = labels.astype(str) if labels.dtype.kind in "mM" else labels
    plain = (each.item() if isinstance(each, np.generic) else each for each in own.tolist())
    return [each if type(each) in _LABELS else str(each) for each in plain]


def _read_labels(record: Entries, key: str, least: int) -> Array:
    labels = record.many(key, *_LABELS)
    if len(set(labels)) < max(least, len(labels)):
        raise ValueError(f'"{key}" must hold {least} or more different labels')
    return np.array(labels, object if str in map(type, labels) else None)
