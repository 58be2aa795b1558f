"""Covariates: their model, whose scores are every other model's offsets, and what they leave."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from featsift.models.base import Outputs
from featsift.models.linear import LinearModel
from featsift.models.scoring import FittedScorers
from featsift.runtime.arrays import Floats, Ints, Mask
from featsift.runtime.memory import require_memory
from featsift.table.levels import level_counts, pool_levels, recode
from featsift.table.names import listing
from featsift.table.rows import Covariates, Rows
from featsift.table.scaling import standardize_columns
from featsift.table.table import Table
from featsift.table.targets.amounts import Amounts
from featsift.table.targets.base import Target
from featsift.table.targets.loss import LINKS, constant_raw, derivatives
from featsift.table.targets.several import Several

_NOTHING_LEFT = 1e-14  # Of a variance.
_MOST_LEVELS, _ROWS_PER_LEVEL = 200, 2
_ROWS_PER_KIND = 5
_LEAST_CHANCE = 1e-4


def as_covariates(table: Table) -> Covariates:
    """All the columns of a table, for `Rows`."""
    table = table.compact(dense=True)
    return Covariates(np.ascontiguousarray(table.source), table.names(), table.source_levels)


@dataclass(frozen=True)
class CovariateModel:
    """A ridge model of the target on the covariates, which adds to any offsets that rows have."""

    fitted: FittedScorers

    @classmethod
    def fit(cls, training: Rows) -> CovariateModel:
        table = covariate_table(training)
        return cls(LinearModel().fit(table, [np.arange(table.n_columns)]))

    def predict(self, rows: Rows) -> Outputs:
        """What the covariates alone say of any rows."""
        (outputs,) = self.fitted.predict(covariate_table(rows))
        assert isinstance(outputs, Outputs)
        return outputs

    def offsets(self, rows: Rows) -> Floats:
        raw = self.predict(rows).raw
        assert raw is not None
        return np.ascontiguousarray((raw[0] + raw[1]).T)


def with_offsets(training: Table, *others: Table) -> list[Table]:
    """Each table with the offsets from the covariates' model of the `training` rows, if any."""
    if training.rows.covariates is None:
        return [training, *others]
    model = CovariateModel.fit(training.rows)
    return [table.with_rows(offsets=model.offsets(table.rows)) for table in (training, *others)]


def covariate_table(rows: Rows) -> Table:
    assert rows.covariates is not None
    values, names, levels = rows.covariates.values, rows.covariates.names, rows.covariates.levels
    return Table(values, np.arange(len(names)), bool(np.isnan(values).any()), names, levels, rows)


def check_something_is_left(rows: Rows) -> None:
    """Refuse a target that the covariates fix: by a linear rule, or kind of row by kind of row."""
    assert rows.covariates is not None
    basis = rows.y.basis()
    basis = np.array(basis.T if isinstance(basis, np.ndarray) else rows.y.values[None], float)
    cells = np.nan_to_num(rows.covariates.values, nan=np.inf)
    _, firsts, kinds = np.unique(cells, True, True, axis=0)
    are_alike = (rows.y.values == rows.y.values[firsts][kinds.ravel()]).all()
    if (are_alike and _ROWS_PER_KIND * len(firsts) <= len(cells)) or Span(rows).remove(basis).all():
        raise ValueError(
            f"{rows.y.title} is fixed entirely by the covariates {listing(rows.covariates.names)}, "
            "so no column can add to them. These rows cannot tell an effect of the target from "
            "one of the covariates."
        )


@dataclass(frozen=True)
class Span:
    """All that is linear in the rows' covariates, by weighted least squares."""

    rows: Rows

    @cached_property
    def roots(self) -> Floats:
        assert self.rows.covariates is not None
        weights = self.rows.weights
        if weights is None:
            return np.ones(len(self.rows.covariates.values))
        return np.asarray(np.sqrt(weights / weights.mean()))

    @cached_property
    def axes(self) -> Floats:
        """Orthonormal rows, under the weights. A gap counts as a level of its own."""
        table = covariate_table(self.rows)
        block, parts = table.dense(), [np.ones((1, table.n_rows))]
        most = min(_MOST_LEVELS, max(2, table.n_rows // _ROWS_PER_LEVEL))
        require_memory(
            32 * table.n_rows * int(table.n_levels.clip(1, most).sum()),
            "Adjusting for these covariates",
            "Use fewer rows, or covariates with fewer levels.",
        )
        for column, n_levels in zip(block, table.n_levels, strict=True):
            if np.isnan(column).any():
                parts.append(np.isnan(column)[None] * 1.0)
            if n_levels:
                states = pool_levels(level_counts(column, n_levels), most, least_rows=1)
                parts.append((recode(column, states) == np.arange(states.max() + 1)[:, None]) * 1.0)
            else:
                parts.append(column[None].copy())
                standardize_columns(parts[-1], True)
        _, sizes, axes = np.linalg.svd(np.concatenate(parts) * self.roots, full_matrices=False)
        return np.asarray(axes[sizes > 1e-9 * sizes[0]])

    def remove(self, block: Floats, clip: bool = False) -> Mask:
        """Replace each row by its residual, in units of its sd; say of which nothing is left."""
        gaps, axes = np.isnan(block), self.axes
        standardize_columns(block, clip)
        block *= self.roots
        loadings = block @ axes.T
        for j in np.flatnonzero(gaps.any(axis=1)):  # Fit the rows that the column has.
            absent = axes[:, gaps[j]]
            loadings[j] = np.linalg.lstsq(np.eye(len(axes)) - absent @ absent.T, loadings[j], 1e-9)[
                0
            ]
        block -= loadings @ axes
        block[gaps] = 0
        is_fixed = np.einsum("ji,ji->j", block, block) < _NOTHING_LEFT * block.shape[1]
        block[is_fixed] = 0
        block /= self.roots
        block[gaps] = np.nan
        return np.asarray(is_fixed)


def residual_columns(table: Table, span: Span, clip: bool) -> tuple[Table, Mask]:
    """What the covariates leave of each column, and which they fix entirely. Text stays text."""
    table.require_dense(8)
    n_levels, values = table.n_levels, np.empty((table.n_columns, table.n_rows))

    def remove(start: int, stop: int, block: Floats) -> Mask:
        text = np.flatnonzero(n_levels[start:stop])
        codes = block[text]
        # If arbitrary numbers for its levels are fixed by the covariates, so is the text.
        block[text] = np.sin(1 + codes * codes)
        is_fixed = span.remove(block, clip)
        block[text] = codes
        return np.asarray(is_fixed & ~np.isnan(block).any(axis=1))

    is_fixed = np.concatenate(table.map_columns(remove, values))
    levels = {j: table.source_levels[table.positions[j]] for j in np.flatnonzero(n_levels).tolist()}
    positions = np.arange(table.n_columns)
    return Table(
        values.T, positions, table.has_missing, table.names(), levels, table.rows
    ), is_fixed


def residual_target(rows: Rows, span: Span | None) -> Target:
    """How each row pulls on the loss at its offsets: for amounts, the usual residual."""
    loss = replace(rows, target=rows.y.tamed()).loss()
    pulls = -derivatives(loss, constant_raw(loss, rows.offsets))[0] / loss.weights
    left = pulls.copy()
    if span is not None and not span.remove(left).all():  # The ridge penalty leaves some behind.
        pulls = left
    if len(pulls) == 1:
        return Amounts(pulls[0], rows.y.title)
    return Several(pulls.T, rows.y.title, tuple(range(len(pulls))), np.ones(len(pulls)), None)


def overlap_weights(rows: Rows) -> Floats:
    """Weights under which the classes are equally common whatever the offsets.

    Of two classes, a row's weight is the size of its residual.
    """
    loss, classes = rows.loss(), rows.y.values
    rarity = 1 / LINKS[loss.link](constant_raw(loss, rows.offsets)).clip(_LEAST_CHANCE)
    weights = rarity[np.arange(len(classes)), classes] / rarity[:, np.unique(classes)].sum(axis=1)
    weights *= loss.weights
    return np.asarray(weights * (loss.weights.sum() / weights.sum()))


def levelled(target: Target, offsets: Floats) -> Target:
    """Residuals as ranks among the rows with like offsets, ties in a fixed random order."""
    if target.task != Amounts.task:
        return target
    n_rows, by = len(offsets), offsets[:, 0].round(9)
    cuts = np.quantile(by, np.linspace(0, 1, int(np.sqrt(n_rows) / 2) + 1)[1:-1], method="lower")
    strata: Ints = np.searchsorted(cuts, by)
    draws = np.random.default_rng(0).random(n_rows)
    order, sizes = np.lexsort((draws, target.values.round(9), strata)), np.bincount(strata)
    ranks = np.empty(n_rows)
    ranks[order] = np.arange(n_rows) - (np.cumsum(sizes) - sizes)[strata[order]]
    return Amounts((ranks + 0.5) / sizes[strata], target.title)
