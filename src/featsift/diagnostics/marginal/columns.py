"""Every candidate's own effect, p and q."""

from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd

from featsift.diagnostics.marginal.chance import p_values, q_values
from featsift.diagnostics.marginal.design import (
    Design,
    orthonormal,
    residuals,
    squares,
)
from featsift.diagnostics.marginal.ranks import centred_ranks
from featsift.diagnostics.marginal.sizes import DIFFERENCE, LOG_HAZARD_RATIO, effect_unit, effects
from featsift.evaluation.folds import thinned
from featsift.runtime.arrays import Array, Floats
from featsift.table.encoder import MOST_LEVELS
from featsift.table.levels import pool_levels
from featsift.table.table import Table

_MOST_HELD_CELLS, _MOST_TESTED_CELLS = 2**23, 2**26


class Marginals:
    """The tests wait until they are asked for, unless that means holding a large dense table."""

    def __init__(self, table: Table) -> None:
        if table.n_rows * table.n_columns > _MOST_TESTED_CELLS:
            everything = np.arange(table.n_rows)
            rows = thinned((everything, everything), table.y)[0]
            table = table if len(rows) == table.n_rows else table.take_rows(rows)
        self.n_rows = table.n_rows
        if table.is_sparse or table.n_rows * table.n_columns <= _MOST_HELD_CELLS:
            self._table = table if table.is_sparse else table.compact()
        else:
            self.__dict__["frame"] = weigh_columns(table)

    @cached_property
    def frame(self) -> pd.DataFrame:
        return weigh_columns(self._table)


def weigh_columns(table: Table) -> pd.DataFrame:
    """A row per column: `effect`, the class or target that it `marks`, `direction`, `p` and `q`.

    For text, the effect is that of the `level` that stands out most, against the others.
    """
    design, n_levels = Design.of(table.rows), table.n_levels
    p, sizes = np.full((2, table.n_columns), np.nan)
    sides, levels = np.zeros(table.n_columns, np.int64), np.full(table.n_columns, None)

    def weigh(start: int, stop: int, block: Floats) -> None:
        own, text = slice(start, stop), np.flatnonzero(n_levels[start:stop]).tolist()
        tested = {}
        for j in text:
            names: Any = table.levels(start + j)
            block[j], levels[start + j], tested[j] = _weigh_text(design, block[j], names)
        left = _normalized(design.left_of(centred_ranks(block), design.curved))
        p[own] = p_values(design, left[:, None])
        p[own][text] = [tested[j] for j in text]
        sides[own] = 1 if table.y.n_classes == 2 else _standing_out(design, left).argmax(axis=1)
        sizes[own] = effects(design, block, sides[own])
        is_flat = squares(left) == 0
        p[own][is_flat] = sizes[own][is_flat] = np.nan

    if len(design.axes):
        table.map_columns(weigh)
    marks, directions = _in_words(design, sizes, sides, levels)
    return pd.DataFrame(
        {"effect": sizes, "marks": marks, "direction": directions, "p": p, "q": q_values(p)}
    )


def _normalized(block: Floats) -> Floats:
    block *= 1 / np.maximum(np.sqrt(squares(block)), 1e-300)[:, None]
    return block


def _standing_out(design: Design, left: Floats) -> Floats:
    """For each class or target. Of classes, a column marks the one where it is high, in a tie."""
    products = left @ design.sides.T
    return np.asarray(np.maximum(products * (1.25 if design.rows.y.n_classes else 1), -products))


def _weigh_text(design: Design, codes: Floats, names: Array) -> tuple[Floats, Any, float]:
    """The rows of the level that stands out most, its name, and the whole column's p-value."""
    known = np.nan_to_num(codes, nan=len(names)).astype(np.int64)
    states = pool_levels(np.bincount(known, minlength=len(names) + 1), MOST_LEVELS)
    flags = (states[known] == np.unique(states[known])[:, None]) * 1.0
    left = _normalized(residuals(flags, design.curved, design.roots))
    if not left.any():
        return np.zeros(len(codes)), None, np.nan
    best = flags[_standing_out(design, left).max(axis=1).round(9).argmax()]
    members = np.unique(known[best > 0])
    name = "(rare levels)" if len(members) > 1 else np.append(names, "(gap)")[members[0]]
    return best, name, float(p_values(design, orthonormal(left)[None])[0])


def _in_words(design: Design, sizes: Floats, sides: Array, levels: Array) -> tuple[Any, list[str]]:
    target, names = design.rows.y, pd.Series(design.names, dtype=object).to_numpy()
    unit, is_up = effect_unit(target), sizes > 0
    if target.n_classes == 2:
        sides, is_up = is_up * 1, np.ones(len(sizes), bool)
    marks: Any = np.where(sizes == sizes, names[sides], None)

    @lru_cache(maxsize=None, typed=True)  # The levels 1 and True are equal, but read differently.
    def direction(mark: Any, is_up: bool, level: Any) -> str:
        way = "higher" if is_up else "lower"
        if unit == DIFFERENCE:
            where = f"{'in' if target.n_classes else 'with'} {mark}"
            often = "commoner" if is_up else "rarer"
            return f"{way} {where}" if level is None else f"{level}: {often} {where}"
        subject = "risk" if unit == LOG_HAZARD_RATIO else "target" if mark is None else mark
        trend = "rises" if is_up else "falls"
        return f"{subject} {trend}" if level is None else f"{level}: {way} {subject}"

    rows = zip(sizes.tolist(), marks.tolist(), is_up.tolist(), levels.tolist(), strict=True)
    return pd.Series(marks, dtype=object), [direction(*r) if s == s else "" for s, *r in rows]
