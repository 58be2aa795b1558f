"""The columns that a selector's `keep`, `adjust` and `blocks` name, and how they count in k."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from featsift.runtime.arrays import Ints
from featsift.table.patterns import expand_patterns
from featsift.table.table import Table


@dataclass(frozen=True)
class Roles:
    """A unit is a block or a lone column, and counts once in k. Its first column is its leader.

    `kept` has the leaders of the kept units.
    """

    kept: Ints
    covariates: Ints
    blocks: dict[Hashable, Ints]
    leaders: Ints  # Per column.

    @classmethod
    def of(cls, table: Table, keep: Any, adjust: Any, blocks: Any) -> Roles:
        covariates, leaders = _locate(table, listed(adjust), "adjust"), np.arange(table.n_columns)
        if blocks is not None and not isinstance(blocks, Mapping):
            raise ValueError(
                f"blocks must map a name to its columns, as in {{'town': ['town_*']}}; "
                f"got {blocks!r}."
            )
        members = {
            name: np.sort(_locate(table, listed(wanted), f"The block {name!r}"))
            for name, wanted in (blocks or {}).items()
        }
        owners: dict[int, str] = dict.fromkeys(covariates.tolist(), "adjust")
        for name, columns in members.items():
            if not len(columns):
                raise ValueError(f"The block {name!r} names no column.")
            _claim(table, columns, f"the block {name!r}", owners)
            leaders[columns] = columns[0]
        wanted = listed(keep)
        if members:  # A block's name stands for its columns, unless a column has that name.
            names = table.names()
            wanted = [
                names[members[each][0]] if each in members and each not in names else each
                for each in wanted
            ]
        kept = _locate(table, wanted, "keep")
        _claim(table, kept, "keep", dict.fromkeys(covariates.tolist(), "adjust"))
        if len(covariates) == table.n_columns:
            raise ValueError("adjust names every column, so there is none to choose.")
        return cls(pd.unique(leaders[kept]) if members else kept, covariates, members, leaders)

    @property
    def n_units(self) -> int:
        n_followers = sum(len(columns) - 1 for columns in self.blocks.values())
        return len(self.leaders) - len(self.covariates) - n_followers

    def units(self, columns: Ints) -> Ints:
        """The leaders of these columns' units, in the order in which they first come."""
        return np.asarray(pd.unique(self.leaders[columns]), np.int64)

    def columns(self, units: Ints) -> Ints:
        """All the columns of these units, unit by unit."""
        if not (self.blocks and len(units)):
            return units
        members = {int(columns[0]): columns for columns in self.blocks.values()}
        return np.concatenate([members.get(unit, [unit]) for unit in units.tolist()])

    def count_to_rank(self, k: int, usable: Ints) -> int:
        """How many of the `usable` columns a method must rank for `k` units to be among them."""
        is_kept = np.isin(self.leaders[usable], self.kept) if len(self.kept) else False
        n_free = k - len(self.kept)
        if self.blocks and n_free:
            sizes = np.bincount(self.leaders[usable][~np.broadcast_to(is_kept, len(usable))])
            n_free = int(np.sort(sizes)[::-1][: n_free - 1].sum()) + 1
        return int(np.clip(np.sum(is_kept) + n_free, 1, len(usable)))

    def merge_indicators(self, table: Table) -> tuple[Table, Ints]:
        """Put each block of one-hot indicators back together, as text in its leader's column.

        A method then judges them jointly. Also returns the other columns of those blocks.
        """
        codes = {}
        for columns in () if table.is_sparse else self.blocks.values():
            flags = table.columns(columns)
            is_plain = len(columns) > 1 and not table.n_levels[columns].any()
            if is_plain and ((flags == 0) | (flags == 1)).all() and flags.sum(axis=0).max() == 1:
                codes[int(columns[0])] = np.arange(1, len(columns) + 1) @ flags, columns
        if not codes:
            return table, np.empty(0, np.int64)
        table = table.compact()
        levels = dict(table.source_levels)
        for leader, (values, columns) in codes.items():
            table.source[:, leader], levels[leader] = values, np.arange(len(columns) + 1)
        followers = np.concatenate([columns[1:] for _, columns in codes.values()])
        return replace(table, source_levels=levels), followers


def listed(names: Any) -> list[Any]:
    if names is None:
        return []
    return list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]


def _locate(table: Table, wanted: list[Any], option: str) -> Ints:
    return table.locate(expand_patterns(wanted, table.names()) if wanted else None, option)


def _claim(table: Table, columns: Ints, role: str, owners: dict[int, str]) -> None:
    for column in columns.tolist():
        if column in owners:
            name = table.names([column])[0]
            raise ValueError(f"{name!r} is in both {owners[column]} and {role}; choose one.")
        owners[column] = role
