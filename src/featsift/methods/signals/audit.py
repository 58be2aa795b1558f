"""A second opinion on each set, without the sampler's assumptions.

Those are that the noise is normal and even, and that its few terms catch each signal's shape.
"""

import numpy as np
from scipy import special

from featsift.methods.signals.geometry import orthonormal, row_squares, without
from featsift.methods.signals.posterior import Posterior
from featsift.methods.signals.prior import price
from featsift.methods.signals.question import ROWS_PER_TERM, Question
from featsift.methods.signals.terms import N_BENDS, hinges
from featsift.runtime.arrays import Floats, Ints, Mask

_SIGNIFICANT = 0.05
_BENT = 0.2  # The p-value from which a column's finer curves count.


class Audit:
    """Regressions of the target on a set's term, beside all that the other sets could explain."""

    def __init__(self, question: Question, posterior: Posterior, sets: list[Ints]) -> None:
        self.question, self.posterior, self.n_sets = question, posterior, len(sets)
        self.residuals = question.residuals
        usual = posterior.usual_terms(sets)
        rows = self._whitened(usual)
        bends, owners = _telling_bends(question, rows, np.unique(posterior.pool.columns[usual]))
        self.n_usual, self.rows = len(usual), np.vstack([rows, bends])
        self.owners = np.vstack([posterior.pool.columns[usual], owners[:, None].repeat(2, 1)])
        self.rows /= np.linalg.norm(self.rows, axis=1, keepdims=True) + 1e-9
        self.gram = self.rows @ self.rows.T + 1e-8 * np.eye(len(self.rows))

    def doubt(self, members: Ints) -> float:
        """How much likelier the set is to be false than the sampler holds."""
        lead = self.posterior.leading_term(members)
        term, units = self._whitened(np.array([lead])), self.question.units
        is_other = self._of_others(members)
        is_usual = np.arange(len(is_other)) < self.n_usual
        both = np.vstack([term, self.residuals])
        assumed = _evidence(
            self._beside(both, is_other & is_usual), self._freedom(is_other & is_usual)
        )[0]
        both, freedom = self._beside(both, is_other), self._freedom(is_other)
        if is_other.any() and (1 + len(self.residuals)) * N_BENDS * ROWS_PER_TERM <= freedom:
            # The target need not be linear in the sum of the others: a class is not.
            link = without(hinges(self.residuals - both[1:]), self.question.geometry.known)
            link = orthonormal(self._beside(link, is_other))
            both, freedom = without(both, link), freedom - len(link)
        evidence, parts = _evidence(both, freedom)
        # The sandwich: noise may be larger where the term is large, or shared within a unit.
        robust = evidence / max(1.0, float(np.square(np.bincount(units, parts)).sum()))
        share = self.posterior.odds[lead] * self.question.n_columns  # Among its column's terms.
        if 2 * robust < special.chdtri(len(self.residuals), _SIGNIFICANT * share):
            return 1.0  # Where most columns matter, the prior alone would carry the rest.
        cost = price(self.posterior.odds[lead] * self.n_sets * len(members), len(self.residuals))
        return max(0.0, float(special.expit(cost - robust) - special.expit(cost - assumed)))

    def are_rising(self, members: Ints, terms: Ints) -> Mask:
        """Whether the first output rises with each term, beside the sets other than `members`."""
        rows = self._beside(self._whitened(terms), self._of_others(members))
        return np.asarray(rows @ self.residuals[0] > 0)

    def _of_others(self, members: Ints) -> Mask:
        return np.asarray(~np.isin(self.owners, members).any(axis=1))

    def _whitened(self, terms: Ints) -> Floats:
        return self.question.geometry.residuals(self.posterior.pool.dense(terms))

    def _freedom(self, are_given: Mask) -> int:
        return max(1, self.question.geometry.freedom - int(are_given.sum()) - 1)

    def _beside(self, rows: Floats, are_given: Mask) -> Floats:
        weights = np.zeros((len(self.rows), len(rows)))
        gram = self.gram[np.ix_(are_given, are_given)]
        weights[are_given] = np.linalg.solve(gram, (self.rows @ rows.T)[are_given])
        return np.asarray(rows - weights.T @ self.rows)


def _telling_bends(question: Question, rows: Floats, columns: Ints) -> tuple[Floats, Ints]:
    """Finer curves of those columns that seem to need them, each with its column.

    What the terms miss of a true column's curve, a column like it would be found for.
    """
    basis = orthonormal(rows)
    errors = without(question.residuals, basis)
    freedom = max(1, question.geometry.freedom - len(basis))
    errors /= np.sqrt(row_squares(errors) / freedom + 1e-300)[:, None]
    bends, owners = [rows[:0]], [columns[:0]]
    for column in columns[:, None]:
        own = question.geometry.residuals(hinges(question.terms.dense(column)))
        new = orthonormal(without(own, basis))
        if np.square(errors @ new.T).sum() > special.chdtri(len(errors) * len(new), _BENT):
            bends.append(own)
            owners.append(column.repeat(len(own)))
    return np.vstack(bends), np.concatenate(owners)


def _evidence(rows: Floats, freedom: int) -> tuple[float, Floats]:
    """The first row's half chi-square against the others, and each entry's part in its noise."""
    term, outputs = rows[0] / (np.linalg.norm(rows[0]) + 1e-300), orthonormal(rows[1:])
    scores = outputs @ term
    share = min(float(scores @ scores), 1 - 1e-12)
    errors = scores @ outputs - share * term
    return freedom * share / (1 - share) / 2, term * errors / (errors.std() + 1e-300)
