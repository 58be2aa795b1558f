"""Each kind of fitted model in `model.json`.

Reading checks every size and position, since kernels check none. The entries' names and meanings
are fixed for every later release.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from featsift.models.base import FittedModel, _Constant
from featsift.models.boosted import TreeScorer
from featsift.models.effects import LevelEffects
from featsift.models.estimator import FittedEach
from featsift.models.kernel import KernelScorer
from featsift.models.linear import LinearScorer
from featsift.models.nearest import FittedNearest
from featsift.models.scoring import FittedScorers, Scorer
from featsift.models.stored.columns import (
    Record,
    read_bins,
    read_encoder,
    write_bins,
    write_encoder,
)
from featsift.models.stored.entries import Entries
from featsift.models.stored.forest import PlainForest, PlainTree
from featsift.models.trees.bins import N_CODES
from featsift.models.trees.boosting import Ensemble
from featsift.runtime.arrays import Ints
from featsift.table.table import Table
from featsift.table.targets.amounts import Amounts
from featsift.table.targets.base import Target
from featsift.table.targets.classes import Classes
from featsift.table.targets.several import Several

_KINDS = ("constant", "linear", "kernel", "boosted", "forest", "nearest", "each")
_MOST_LEAVES = 256


class Frame(NamedTuple):
    """What a stored model must fit: each column's number of levels, and a target without rows."""

    n_levels: Sequence[int]
    target: Target
    link: str
    n_outputs: int


def write_fit(fitted: FittedModel) -> Record | None:
    """None for a model that is not ours."""
    if isinstance(fitted, _Constant):
        return {"kind": "constant", "start": fitted.start.tolist()}
    if isinstance(fitted, FittedScorers):
        return _write_scorers(fitted)
    if isinstance(fitted, PlainForest):
        trees = [
            {
                "variable": tree.variables.tolist(),
                "threshold": tree.thresholds.tolist(),
                "at_most": tree.children[:, 0].tolist(),
                "above": tree.children[:, 1].tolist(),
                "leaves": tree.values.tolist(),
            }
            for tree in fitted.trees
        ]
        return {"kind": "forest", "variables": write_encoder(fitted.encoder), "trees": trees}
    if isinstance(fitted, FittedNearest):
        return {
            "kind": "nearest",
            "variables": write_encoder(fitted.encoder),
            "order": fitted.subsets[0].tolist(),
            "training_rows": fitted.training.matrix.T.tolist(),
            "answers": fitted.target.values.tolist(),
        }
    if isinstance(fitted, FittedEach) and is_ours(fitted):
        fits = [{"is_flag": is_flag, "model": write_fit(fit)} for fit, is_flag in fitted.fits]
        return {"kind": "each", "targets": fits}
    return None


def read_fit(record: Entries, frame: Frame) -> FittedModel:
    kind = record.choice("kind", _KINDS)
    if kind == "constant":
        return _Constant(frame.link, record.numbers("start", (frame.n_outputs,)), 1)
    if not frame.n_levels:
        raise ValueError("the model has no columns")
    if kind == "each" and isinstance(frame.target, Several):
        return FittedEach(
            [_read_one(own, frame) for own in record.parts("targets", frame.n_outputs)]
        )
    if kind == "each" or (kind in ("forest", "nearest") and frame.target.values.ndim > 1):
        raise ValueError('"kind" does not suit the target')
    if kind == "forest":
        return _read_forest(record, frame)
    if kind == "nearest":
        return _read_nearest(record, frame)
    return _read_scorers(record, kind, frame)


def _read_one(record: Entries, frame: Frame) -> tuple[FittedModel, bool]:
    """The model of one of several targets."""
    own = Frame(frame.n_levels, Amounts(np.empty(0), ""), "identity", 1)
    if is_flag := record.one("is_flag", bool):
        own = own._replace(target=Classes(np.arange(0), "", np.arange(2)), link="logit")
    return read_fit(record.part("model"), own), is_flag


def is_ours(fitted: FittedModel) -> bool:
    if isinstance(fitted, FittedEach):
        return all(is_ours(fit) for fit, _ in fitted.fits)
    return isinstance(fitted, _Constant | FittedScorers | PlainForest | FittedNearest)


def holds_rows(fitted: FittedModel) -> bool:
    """Whether its record has the values of training rows."""
    if isinstance(fitted, FittedEach):
        return any(holds_rows(fit) for fit, _ in fitted.fits)
    if isinstance(fitted, FittedScorers):
        return isinstance(fitted.scorers[0], KernelScorer)
    return isinstance(fitted, FittedNearest)


def _write_scorers(fitted: FittedScorers) -> Record:
    (scorer,), effects = fitted.scorers, fitted.effects.effects
    record: Record = {
        "start": fitted.start.tolist(),
        "slope": float(fitted.slope),
        "class_shares": None if fitted.shares is None else fitted.shares.tolist(),
        "order": scorer.columns.tolist(),
        "level_effects": [{"column": j, "effects": own.tolist()} for j, own in effects.items()],
    }
    if isinstance(scorer, TreeScorer):
        assert fitted.bins is not None
        trees = [
            {
                "leaf": splits[0, :count].tolist(),
                "column": splits[1, :count].tolist(),
                "moved_codes": [f"{each % 2**N_CODES:x}" for each in splits[2, :count].tolist()],
                "leaves": values[: count + 1].tolist(),
            }
            for splits, count, values in zip(*scorer.ensemble, strict=True)
        ]
        return {"kind": "boosted", **record, "codes": write_bins(fitted.bins), "trees": trees}
    assert fitted.encoder is not None
    assert isinstance(scorer, LinearScorer | KernelScorer)
    record |= {"variables": write_encoder(fitted.encoder), "coefficients": scorer.coef.tolist()}
    if isinstance(scorer, KernelScorer):
        return {"kind": "kernel", **record, "training_rows": scorer.landmarks.T.tolist()}
    return {"kind": "linear", **record}


def _read_scorers(record: Entries, kind: str, frame: Frame) -> FittedScorers:
    n_levels, n_outputs, effects = list(frame.n_levels), frame.n_outputs, {}
    for each in record.parts("level_effects"):
        j = int(each.wholes("column", (), len(n_levels)))
        if not n_levels[j]:
            raise ValueError('"level_effects" names a column that has no levels')
        effects[j], n_levels[j] = each.numbers("effects", (n_levels[j] + 1,)), 0
    order, encoder, bins = _read_order(record, len(n_levels)), None, None
    scorer: Scorer
    if kind == "boosted":
        bins = read_bins(record.parts("codes", len(n_levels)), n_levels)
        scorer = TreeScorer(order, _read_ensemble(record.parts("trees"), len(order), n_outputs))
    else:
        encoder, width = read_encoder(record.part("variables"), n_levels)
        if kind == "linear":
            scorer = LinearScorer(order, record.numbers("coefficients", (n_outputs, 1 + width)))
        else:
            rows = record.numbers("training_rows", (None, width))
            coef = record.numbers("coefficients", (n_outputs, 1 + len(rows) + width))
            scorer = KernelScorer(order, rows.T, coef)
    shares = None
    if record.has("class_shares"):
        shares = record.numbers("class_shares", (frame.target.n_classes,))
    scaling = record.numbers("start", (n_outputs,)), record.number("slope"), shares
    return FittedScorers(LevelEffects(effects), encoder, bins, [scorer], frame.link, *scaling)


def _read_order(record: Entries, n_columns: int) -> Ints:
    order = record.wholes("order", (n_columns,), n_columns)
    if len(np.unique(order)) < n_columns:
        raise ValueError('"order" must name each column once')
    return order


def _read_ensemble(trees: Sequence[Entries], n_columns: int, n_outputs: int) -> Ensemble:
    masks = [tree.many("moved_codes", str) for tree in trees]
    if not all(re.fullmatch("[0-9a-f]{1,16}", mask) for own in masks for mask in own):
        raise ValueError('"moved_codes" must hold a bit per code, in hexadecimal')
    n_splits = np.array([len(own) for own in masks], np.int64)
    if not trees or (most := max(int(n_splits.max()), 1)) >= _MOST_LEAVES:
        raise ValueError(f'"trees" must hold trees of at most {_MOST_LEAVES} leaves')
    splits = np.zeros((len(trees), 3, most), np.int64)
    values = np.zeros((len(trees), most + 1, n_outputs))
    for t, (tree, count) in enumerate(zip(trees, n_splits.tolist(), strict=True)):
        # A split can only divide a leaf that is there already.
        splits[t, 0, :count] = tree.wholes("leaf", (count,), np.arange(1, count + 1))
        splits[t, 1, :count] = tree.wholes("column", (count,), n_columns)
        splits[t, 2, :count] = np.array([int(m, 16) for m in masks[t]], np.uint64).view(np.int64)
        values[t, : count + 1] = tree.numbers("leaves", (count + 1, n_outputs))
    return Ensemble(splits, n_splits, values)


def _read_forest(record: Entries, frame: Frame) -> PlainForest:
    encoder, width = read_encoder(record.part("variables"), frame.n_levels)
    trees = []
    for tree in record.parts("trees"):
        variables = tree.wholes("variable", (None,), width)
        count = len(variables)
        sides = [tree.wholes(key, (count,), count, -1 - count) for key in ("at_most", "above")]
        children = np.column_stack(sides)
        if ((children >= 0) & (children <= np.arange(count)[:, None])).any():
            raise ValueError("a split must lead to later splits")
        values = tree.numbers("leaves", (count + 1, frame.target.n_classes or frame.n_outputs))
        trees.append(PlainTree(variables, tree.numbers("threshold", (count,)), children, values))
    if not trees:
        raise ValueError('"trees" is empty')
    return PlainForest(encoder, trees, frame.target.n_classes > 0)


def _read_nearest(record: Entries, frame: Frame) -> FittedNearest:
    encoder, width = read_encoder(record.part("variables"), frame.n_levels)
    rows, target = record.numbers("training_rows", (None, width)), frame.target
    shape = (len(rows), *target.values.shape[1:])
    answers = (
        record.wholes("answers", shape, target.n_classes)
        if target.n_classes
        else record.numbers("answers", shape)
    )
    n_columns = len(frame.n_levels)
    blank = encoder.transform(Table(np.zeros((1, n_columns)), np.arange(n_columns), False))
    training = replace(blank, matrix=np.ascontiguousarray(rows.T))
    order = _read_order(record, n_columns)
    return FittedNearest(encoder, training, replace(target, values=answers), [order])
