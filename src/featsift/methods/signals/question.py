"""A table as a linear problem: its terms, its outputs, and the geometry of its rows."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse, special, stats

from featsift.methods.signals.dependence import is_dependent, whitening
from featsift.methods.signals.geometry import Geometry, orthonormal, without
from featsift.methods.signals.pilot import Pilot, run_pilot
from featsift.methods.signals.terms import N_BENDS, Terms
from featsift.models.covariates import Span, as_covariates
from featsift.runtime.arrays import Floats, Ints
from featsift.table.table import Table
from featsift.table.targets.base import Target

MOST_TERMS = 150
ROWS_PER_TERM = 4
LEAST_FREEDOM = 3
_MOST_OUTPUTS = 24


@dataclass(frozen=True, eq=False)
class Question:
    """`outputs` has a row per direction of the target, and `units` an entry per whitened row."""

    terms: Terms
    outputs: Floats
    covariates: Floats
    geometry: Geometry
    units: Ints

    @classmethod
    def of(cls, table: Table, given: Ints) -> "Question":
        """The `given` columns count as covariates."""
        covariates, outputs = _covariates(table, given), _outputs(table.y)
        plain = Geometry().knowing(covariates)
        question = cls(Terms.of(table), outputs, covariates, plain, np.arange(table.n_rows))
        if not is_dependent(table.rows):
            return question
        centred, noise = outputs - outputs.mean(axis=1, keepdims=True), plain.residuals(outputs)
        # How alike the noise is shows only once the signals are gone, so it is judged twice.
        for is_first in (True, False):
            geometry, units = whitening(table.rows, centred, noise)
            question = replace(question, geometry=geometry.knowing(covariates), units=units)
            if is_first and question.is_answerable:
                signals = question.terms.dense(question.pilot()[0].chosen)
                noise = without(outputs, orthonormal(np.vstack([covariates, signals])))
        return question

    @property
    def residuals(self) -> Floats:
        return self.geometry.residuals(self.outputs)

    @property
    def is_answerable(self) -> bool:
        return self.geometry.freedom >= LEAST_FREEDOM and len(orthonormal(self.residuals)) > 0

    @property
    def most_terms(self) -> int:
        return int(np.clip(self.geometry.freedom // ROWS_PER_TERM, 1, MOST_TERMS))

    def pilot(self) -> tuple[Pilot, Floats]:
        """With the terms' scales."""
        scales = self.geometry.scales(self.terms.matrix)
        return run_pilot(self.terms, scales, self.outputs, self.geometry, self.most_terms), scales

    def decorrelated(self, noise: Floats) -> "Question":
        """Turn the outputs so that this noise is uncorrelated, as the sampler assumes."""
        if len(self.outputs) == 1:
            return self
        residuals = self.residuals
        sizes, axes = np.linalg.eigh(residuals @ residuals.T)
        is_left = sizes > 1e-9 * sizes[-1]
        turn = (axes[:, is_left] / np.sqrt(sizes[is_left])).T
        turn = np.linalg.eigh(turn @ noise @ noise.T @ turn.T)[1].T @ turn
        return replace(self, outputs=turn @ self.outputs)


def _outputs(target: Target) -> Floats:
    """Normal scores of the target's basis, so that no few rows decide. Common classes first."""
    basis = target.basis()
    kept = np.arange(min(target.dimensions, _MOST_OUTPUTS))
    if target.n_classes == 2:
        kept += 1
    elif target.n_classes:
        kept = np.argsort(-basis.sum(axis=0), kind="stable")[kept]
    basis = basis[:, kept].toarray() if sparse.issparse(basis) else basis[:, kept]
    return np.asarray(special.ndtri(stats.rankdata(basis.T, axis=1) / (len(basis) + 1)))


def _covariates(table: Table, given: Ints) -> Floats:
    """Rows that span a constant and the covariates, with their curves if the rows allow.

    Without those, a column that follows a covariate would be found for the covariate's curve.
    """
    parts = [np.ones((1, table.n_rows))]
    own = as_covariates(table.take_columns(given)) if len(given) else None
    for covariates in filter(None, [table.rows.covariates, own]):
        parts.append(Span(replace(table.rows, covariates=covariates)).axes)
        numbers = np.setdiff1d(np.arange(len(covariates.names)), list(covariates.levels))
        if 0 < len(numbers) * N_BENDS * ROWS_PER_TERM <= table.n_rows:
            terms = Terms.of(Table(covariates.values, numbers, has_missing=True))
            parts += [terms.matrix, terms.bends(np.arange(len(numbers)))]
    return np.vstack(parts)
