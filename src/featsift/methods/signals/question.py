"""A table as a linear problem: its terms, its outputs, and the geometry of its rows."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse, special, stats

from featsift.methods.signals.dependence import is_dependent, whitening
from featsift.methods.signals.geometry import Geometry, orthonormal, row_squares, without
from featsift.methods.signals.pilot import Pilot, run_pilot
from featsift.methods.signals.terms import N_BENDS, Terms, hinges
from featsift.models.covariates import Span, as_covariates
from featsift.runtime.arrays import Floats, Ints
from featsift.table.table import Table
from featsift.table.targets.base import Target

MOST_TERMS = 150
ROWS_PER_TERM = 4
LEAST_FREEDOM = 3
_MOST_OUTPUTS = 24
_CLIPPED_SDS = 4
_CLEAR_GAIN = 6  # As a chi-square.


@dataclass(frozen=True, eq=False)
class Question:
    """`outputs` has a row per direction of the target, and `units` an entry per whitened row."""

    terms: Terms
    outputs: Floats
    covariates: Floats
    geometry: Geometry
    units: Ints

    @classmethod
    def of(cls, table: Table, given: Ints) -> Question:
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
                whitened = question.geometry.residuals(signals)
                weights = np.linalg.lstsq(whitened.T, question.residuals.T)[0]
                noise = plain.residuals(outputs - weights.T @ signals)
        return question

    @property
    def n_columns(self) -> int:
        return int(self.terms.columns.max()) + 1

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

    def rescaled(self, target: Target, pilot: Pilot) -> Question:
        """With the target on its own scale, if the pilot's terms fit that clearly better.

        Normal scores mend a skew, but stretch the noise where values crowd, as at a floor.
        """
        if target.dimensions > 1 or target.n_classes:
            return self
        own = stats.zscore(target.tamed().basis().T, axis=1).clip(-_CLIPPED_SDS, _CLIPPED_SDS)
        both = self.geometry.residuals(np.vstack([self.outputs, own]))
        basis = orthonormal(self.geometry.residuals(self.terms.dense(pilot.chosen)))
        left = (row_squares(without(both, basis)) + 1e-300) / (row_squares(both) + 1e-300)
        is_better = self.geometry.freedom * np.log(left[0] / left[1]) > _CLEAR_GAIN
        return replace(self, outputs=own) if is_better else self


def _outputs(target: Target) -> Floats:
    """Normal scores of the target's basis, so that no few rows decide. Common classes first."""
    basis = target.basis()
    kept = np.arange(basis.shape[1])
    if target.n_classes > 2:
        kept = np.argsort(-basis.sum(axis=0), kind="stable")
    if target.dimensions <= _MOST_OUTPUTS:  # The other classes imply the first.
        kept = kept[-target.dimensions :]
    kept = kept[:_MOST_OUTPUTS]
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
            parts += [terms.matrix, hinges(terms.dense(np.arange(len(numbers))))]
    return np.vstack(parts)
