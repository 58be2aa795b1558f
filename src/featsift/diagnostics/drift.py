"""What a chosen column looked like, so that new data can be held against it.

A change is told if it is both large enough to matter and far beyond the luck of two samples.
"""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy import stats

from featsift.runtime.arrays import Array, Floats
from featsift.table.names import listing
from featsift.table.scaling import clip_columns
from featsift.table.table import Table

_MOST_LEVELS, _MOST_SHARES, _MOST_ROWS = 10_000, 20, 100_000
_GROSS, _ENOUGH_VALUES = 5, 30
_DECILES = np.arange(1, 10) / 10
_MATTERS = 0.2  # The share of the rows that must have moved: a shift of about half a deviation.
_LUCK = 1e-5
_KUIPER, _NORMAL = 2.4, 4.4  # What luck exceeds about that often, in ten bins and in one.


@dataclass(frozen=True)
class Profile:
    """Text has `levels`, unless they are too many, and the `shares` of the `common` ones.

    For numbers, `spread` is the mean distance from the median, `varied` the share of values not at
    it, and `shares` says how many of those lie below and then at each of the `cuts`. `gaps` is the
    share of the `n_rows` without a value, and `lone` that of new levels to be expected.
    A profile from release 0.1.0 has no `n_rows`, nor what follows it.
    """

    is_text: bool
    levels: list[str] | None = None
    median: float = 0.0
    spread: float = 0.0
    varied: float = 0.0
    n_rows: int = 0
    rows_per_group: float = 1.0
    gaps: float = 0.0
    lone: float = 0.0
    common: list[str] = field(default_factory=list)
    cuts: list[float] = field(default_factory=list)
    shares: list[float] = field(default_factory=list)

    @classmethod
    def of(cls, table: Table, column: int) -> Profile:
        values, levels, groups = _present(table, column), table.levels(column), table.rows.groups
        size = 1.0 if groups is None else float(np.square(np.bincount(groups)).sum() / len(groups))
        gaps = 1 - len(values) / table.n_rows
        found = cls(levels is not None, n_rows=table.n_rows, rows_per_group=size, gaps=gaps)
        if levels is not None:
            counts = np.bincount(values.astype(np.int64), minlength=len(levels))
            seen = sorted(map(str, levels[counts > 0]))
            top = np.argsort(-counts, kind="stable")[: min(_MOST_SHARES, len(seen))]
            return replace(
                found,
                levels=seen if len(seen) <= _MOST_LEVELS else None,
                lone=_share_of_new_levels(counts[counts > 0]),
                common=list(map(str, levels[top])),
                shares=(counts[top] / max(len(values), 1)).tolist(),
            )
        if not len(values):
            return found
        values = _sorted(values)
        median = float(values[(len(values) - 1) // 2] / 2 + values[len(values) // 2] / 2)
        others, distances = values[values != median], np.abs(values - median)
        cuts = np.unique(others[(_DECILES * len(others)).astype(np.int64)] if len(others) else [])
        return replace(
            found,
            median=median,
            spread=float(distances.mean()),
            varied=len(others) / len(values),
            cuts=cuts.tolist(),
            shares=_shares(others, cuts).round(4).tolist(),
        )

    def change(self, table: Table, column: int) -> str | None:
        """How the column differs from this profile, as the end of a sentence."""
        new, values = Profile.of(table, column), _present(table, column)
        if self.n_rows and self._differs(self.gaps, new.gaps, self.n_rows, new.n_rows):
            if len(values):
                return f"is {new.gaps:.0%} empty, against {self.gaps:.0%}"
            return "is empty"
        if not len(values):
            return None if self.gaps ** (new.n_rows / self.rows_per_group) > _LUCK else "is empty"
        if new.is_text and not self.is_text:
            return "holds text, and held numbers"
        if not self.is_text:
            return self._change_of_numbers(new, _sorted(values))
        distinct, counts = np.unique(values, return_counts=True)
        if (levels := table.levels(column)) is not None:
            names = list(map(str, levels[distinct.astype(np.int64)]))
        else:  # Codes such as 1, 2, 3 may be read as numbers.
            names = [f"{value:.15g}" for value in distinct]
            if set(names).isdisjoint(self.levels or ()):
                return "holds numbers, and held text"
        return self._change_of_levels(dict(zip(names, counts.tolist(), strict=True)))

    @property
    def _n_values(self) -> float:
        return self.n_rows * (1 - self.gaps)

    def _error(self, n_old: float, n_new: float) -> float:
        return float(np.sqrt(self.rows_per_group * (1 / max(n_old, 1) + 1 / max(n_new, 1))))

    def _differs(self, old: float, new: float, n_old: float, n_new: float) -> bool:
        """Two shares. On the scale of the arcsine their error does not depend on their size."""
        angle = 2 * abs(np.arcsin(np.sqrt(old)) - np.arcsin(np.sqrt(new)))
        pooled = (old * n_old + new * n_new) / (n_old + n_new)
        reach = _NORMAL * self._error(n_old, n_new)
        is_sure = angle > reach and abs(old - new) > reach * np.sqrt(pooled * (1 - pooled))
        # A column that no longer varies matters even if one value had most of the rows.
        return bool(is_sure and abs(old - new) > (_MATTERS / 10 if new == 1 else _MATTERS))

    def _change_of_levels(self, counts: dict[str, int]) -> str | None:
        total = sum(counts.values())
        if self.levels and (unseen := sorted(counts.keys() - set(self.levels))):
            usual = self.lone + _NORMAL * np.sqrt(self.lone / max(self._n_values, 1))
            usual = min(usual * self.rows_per_group, 1)
            if stats.binom.sf(sum(counts[name] for name in unseen) - 1, total, usual) < _LUCK:
                return f"has new levels: {listing(unseen)}"
        shifts = [
            (abs(new - old), name, old, new)
            for name, old in zip(self.common, self.shares, strict=False)
            if self._differs(old, new := counts.get(name, 0) / total, self._n_values, total)
        ]
        if not shifts:
            return None
        _, name, old, new = max(shifts)
        return f"is {listing([name])} in {new:.0%} of the rows, against {old:.0%}"

    def _change_of_numbers(self, new: Profile, values: Floats) -> str | None:
        # The mean step off the median, unlike the spread, is not tiny for a rare flag.
        step = self.spread / self.varied if self.varied else np.inf
        reach = _GROSS * step * (1 if len(values) >= _ENOUGH_VALUES else 2)
        has_changed = abs(new.median - self.median) > reach
        if self.n_rows:
            others, n_old = values[values != self.median], self._n_values
            steps = _shares(others, np.array(self.cuts)) - self.shares if len(others) else [0.0]
            distance = np.ptp(np.append(steps, 0))  # Kuiper's: it sees a scale as well as a shift.
            luck = _KUIPER * self._error(n_old * self.varied, len(others))
            has_changed |= distance > max(_MATTERS, luck) or self._differs(
                1 - self.varied, 1 - len(others) / len(values), n_old, len(values)
            )
        elif len(values) * self.varied >= _ENOUGH_VALUES:
            has_changed |= not self.spread / _GROSS <= new.spread <= self.spread * _GROSS
        if has_changed:
            return (
                f"has changed scale: its median is {new.median:.7g} and its spread "
                f"{new.spread:.3g}, against {self.median:.7g} and {self.spread:.3g}"
            )
        return None


def _share_of_new_levels(counts: Array) -> float:
    """About that of the levels which occur once (Good 1953). A few common levels are a full set."""
    total = max(counts.sum(), 1)
    if len(counts) > 1 and counts.min() >= max(10, total / 20):
        return 0.0
    return float(min(((counts == 1).sum() + 2) / total, 1))


def _shares(ordered: Floats, cuts: Array) -> Floats:
    """Below each cut, and then up to each. A value that a file has rounded is still at its cut."""
    slack = 1e-7 * np.abs(cuts)
    counts = ordered.searchsorted(cuts - slack), ordered.searchsorted(cuts + slack, "right")
    return np.asarray(np.concatenate(counts) / max(len(ordered), 1))


def _sorted(values: Floats) -> Floats:
    values = values[:: -(-len(values) // _MOST_ROWS)].copy()
    clip_columns(values[None])
    return np.sort(values)


def _present(table: Table, column: int) -> Floats:
    values = table.columns([column])[0]
    return np.asarray(values[~np.isnan(values)])
