"""How each column reaches a model, in `model.json`: as variables, or as codes for trees."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from featsift.models.stored.entries import Entries
from featsift.models.trees.bins import GAP, N_CODES, Bins
from featsift.table.encoder import Encoder, Levels, Style
from featsift.table.wild import Fences

_FIGURES = ("low", "high", "centre", "scale")
Record = dict[str, Any]


def write_encoder(encoder: Encoder) -> Record:
    figures = np.nan_to_num([*encoder.fences[:2], encoder.centres, encoder.scales]).T.tolist()
    columns: list[Record] = [dict(zip(_FIGURES, own, strict=True)) for own in figures]
    for j, levels in encoder.text.items():
        columns[j] = {"indicator": levels.states.tolist(), "n_indicators": len(levels.shares)}
    for column, is_marked in zip(columns, encoder.marked.tolist(), strict=True):
        column["marks_gaps"] = is_marked
    return {"wild_reach": float(encoder.fences.reach), "columns": columns}


def read_encoder(record: Entries, n_levels: Sequence[int]) -> tuple[Encoder, int]:
    """The encoder of columns with so many levels each, and the number of its variables."""
    columns = record.parts("columns", len(n_levels))
    figures, text = np.zeros((4, len(columns))), {}
    for j, (column, count) in enumerate(zip(columns, n_levels, strict=True)):
        if count:
            width = int(column.wholes("n_indicators", (), count + 1, least=1))
            text[j] = Levels(column.wholes("indicator", (count,), count + 1), np.zeros(width), 1.0)
        else:
            figures[:, j] = [column.number(key) for key in _FIGURES]
    marked = np.array([column.one("marks_gaps", bool) for column in columns], bool)
    low, high, centres, scales = figures
    fences = Fences(low, high, record.number("wild_reach"))
    n_variables = len(columns) + marked.sum() + sum(len(own.shares) - 1 for own in text.values())
    return Encoder(Style(trims=True), fences, centres, scales, text, marked), int(n_variables)


def write_bins(bins: Bins) -> list[Record]:
    return [
        {"code": bins.states[j].tolist()}
        if j in bins.states
        else {"cuts": bins.edges[j, 1:count].tolist()}
        for j, count in enumerate(bins.n_codes.tolist())
    ]


def read_bins(columns: Sequence[Entries], n_levels: Sequence[int]) -> Bins:
    edges, n_codes = np.zeros((len(columns), N_CODES)), np.empty(len(columns), np.int64)
    states = {}
    for j, (column, count) in enumerate(zip(columns, n_levels, strict=True)):
        if count:
            states[j] = column.wholes("code", (count,), N_CODES)
            cuts = np.arange(1.0, states[j].max() + 1)
        else:
            cuts = column.numbers("cuts", (None,))
            if len(cuts) >= GAP or (cuts[1:] < cuts[:-1]).any():
                raise ValueError(f'"cuts" must be fewer than {GAP} rising numbers')
        n_codes[j] = len(cuts) + 1
        edges[j, 1 : n_codes[j]] = cuts
    return Bins(edges, n_codes, states)
