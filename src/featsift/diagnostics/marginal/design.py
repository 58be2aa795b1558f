"""The target, the covariates and the groups, as every column's test needs them."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from featsift.diagnostics.marginal.ranks import centred_ranks
from featsift.models.covariates import CovariateModel, Span
from featsift.runtime.arrays import Floats, Ints
from featsift.table.levels import pool_levels
from featsift.table.rows import Covariates, Rows
from featsift.table.targets.classes import Classes
from featsift.table.targets.loss import constant_raw, derivatives
from featsift.table.targets.several import Several
from featsift.table.targets.survival import Survival

_MOST_CLASSES, _MOST_STRETCHES = 100, 50
_ROWS_PER_TERM = 10


@dataclass(frozen=True, eq=False)
class Design:
    """`sides` has a row per class or target in `names`, or just one: what the covariates leave of
    it, times the weights, with length 1. `axes` are orthonormal rows that span the `sides`.

    `straight` and `curved` span the covariates, orthonormal under the weights, whose `roots` these
    are. `members` has a row per group, and is None if the rows are independent.
    """

    rows: Rows
    names: list[Any]
    sides: Floats
    axes: Floats
    roots: Floats
    straight: Floats
    curved: Floats
    members: Any

    @classmethod
    def of(cls, rows: Rows) -> Self:
        n_rows = len(rows.y.values)
        weights = np.ones(n_rows) if rows.weights is None else rows.weights / rows.weights.mean()
        roots = np.sqrt(weights)
        straight = curved = roots[None] / np.sqrt(n_rows)
        if rows.covariates is not None:
            straight = Span(rows).axes
            curved = Span(replace(rows, covariates=_with_curves(rows.covariates))).axes
            rows = replace(rows, offsets=CovariateModel.fit(rows).offsets(rows))
        names, sides = _scores(rows, weights)
        sides = residuals(sides, curved, roots) * weights
        sides /= np.maximum(np.linalg.norm(sides, axis=1, keepdims=True), 1e-300)
        members = None
        if (units := _units(rows)) is not None:
            members = sparse.csr_array((np.ones(n_rows), (units, np.arange(n_rows))))
        return cls(rows, names, sides, orthonormal(sides), roots, straight, curved, members)

    @property
    def is_plain(self) -> bool:
        """Whether any order of the rows is as likely as any other, for a column of noise."""
        return self.members is None and self.rows.weights is None and len(self.curved) == 1

    def left_of(self, centred: Floats, span: Floats) -> Floats:
        """`residuals`, which rows with a mean of 0 may be already."""
        return centred if self.is_plain else residuals(centred, span, self.roots)


def residuals(block: Floats, span: Floats, roots: Floats) -> Floats:
    """What weighted least squares on `span` leaves of each row; exactly 0 if it leaves nothing."""
    left = np.dot(block @ (span * roots).T, span / -np.where(roots > 0, roots, np.inf))
    left += block
    left[squares(left) <= 1e-18 * squares(block)] = 0
    return np.asarray(left)


def squares(block: Floats) -> Floats:
    return np.asarray(np.vecdot(block, block))


def orthonormal(block: Floats) -> Floats:
    sizes, turns = np.linalg.eigh(block @ block.T)
    kept = sizes > 1e-9 * sizes[-1]
    return np.asarray((turns[:, kept] / np.sqrt(sizes[kept])).T @ block)


def _scores(rows: Rows, weights: Floats) -> tuple[list[Any], Floats]:
    target = rows.y
    if isinstance(target, Classes):
        states = pool_levels(np.bincount(target.values), _MOST_CLASSES, least_rows=1)
        sizes = np.bincount(states)
        own = np.flatnonzero((sizes[states] == 1) & (np.bincount(target.values) > 0))
        return target.classes[own].tolist(), (target.values == own[:, None]) * 1.0
    if isinstance(target, Survival):  # Martingale residuals, which make the test a log-rank test.
        loss = target.loss(weights)
        gradients = derivatives(loss, constant_raw(loss, rows.offsets))[0]
        return [None], -gradients / np.where(weights > 0, weights, 1)
    names = list(target.names) if isinstance(target, Several) else [None]
    return names, centred_ranks(target.values.reshape(len(weights), -1).T)


def _with_curves(covariates: Covariates) -> Covariates:
    """Ranks bend with a covariate even where values do not, so powers of its ranks come too."""
    numbers = np.delete(covariates.values, list(covariates.levels), axis=1)
    ranks = centred_ranks(numbers.T).T / len(numbers)
    n_powers = int(np.clip(len(ranks) // (_ROWS_PER_TERM * max(ranks.shape[1], 1)), 1, 3))
    values = np.hstack([covariates.values, *(ranks**power for power in range(1, n_powers + 1))])
    return Covariates(values, range(values.shape[1]), covariates.levels)


def _units(rows: Rows) -> Ints | None:
    """The groups. Rows that follow each other in time are alike too, so stretches stand in."""
    if rows.groups is not None:
        return rows.units()
    if rows.times is None:
        return None
    n_stretches = min(_MOST_STRETCHES, int(np.sqrt(len(rows.times))) + 1)
    stretches = np.sort(rows.times).searchsorted(rows.times) * n_stretches // len(rows.times)
    return np.unique(stretches, return_inverse=True)[1]
