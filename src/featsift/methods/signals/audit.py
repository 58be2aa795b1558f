"""A second opinion on each set, without the sampler's assumptions.

Those are that the noise is normal and even, and that its few terms catch each signal's shape.
"""

import numpy as np
from scipy import special

from featsift.methods.signals.geometry import orthonormal, row_squares, without
from featsift.methods.signals.posterior import Posterior
from featsift.methods.signals.prior import price
from featsift.methods.signals.question import Question
from featsift.runtime.arrays import Floats, Ints, Mask

_BENT = 0.05  # The p-value from which a column's finer curves count.
_TILTS = np.geomspace(0.03, 1, 12)
_GRID = np.sinh(np.linspace(-3, 3, 24)) / np.sinh(3)


class Audit:
    """Regressions of the target on a set's term, beside all that the other sets could explain."""

    def __init__(self, question: Question, posterior: Posterior, sets: list[Ints]) -> None:
        self.question, self.posterior, self.n_sets = question, posterior, len(sets)
        self.residuals = question.residuals
        usual = posterior.usual_terms(sets)
        rows = question.geometry.residuals(posterior.pool.dense(usual))
        bends, owners = _telling_bends(question, rows, np.unique(posterior.pool.columns[usual]))
        self.n_usual, self.rows = len(usual), np.vstack([rows, bends])
        self.owners = np.vstack([posterior.pool.columns[usual], owners[:, None].repeat(2, 1)])
        self.rows /= np.linalg.norm(self.rows, axis=1, keepdims=True) + 1e-9
        self.gram = self.rows @ self.rows.T + 1e-8 * np.eye(len(self.rows))

    def doubt(self, members: Ints) -> float:
        """How much likelier the set is to be false than the sampler holds."""
        lead = self.posterior.leading_term(members)
        is_other = ~np.isin(self.owners, members).any(axis=1)
        is_usual = np.arange(len(is_other)) < self.n_usual
        term, residuals = self._beside(np.array([lead]), is_other & is_usual)
        assumed = _half_chi_square(term[0], residuals, self._freedom(is_other & is_usual))[0]
        term, residuals = self._beside(np.array([lead]), is_other)
        robust = _robust(term[0], residuals, self._freedom(is_other), self.question.units)
        odds = self.posterior.odds[lead] * self.n_sets * len(members)
        cost = price(odds, len(residuals))
        return max(0.0, float(special.expit(cost - robust) - special.expit(cost - assumed)))

    def correlations(self, members: Ints, terms: Ints) -> Floats:
        """Of these terms with the first output, beside the sets other than `members`."""
        rows, residuals = self._beside(terms, ~np.isin(self.owners, members).any(axis=1))
        lengths = np.sqrt(row_squares(rows) * row_squares(residuals[:1])) + 1e-300
        return np.asarray(rows @ residuals[0] / lengths)

    def _freedom(self, are_given: Mask) -> int:
        return max(1, self.question.geometry.freedom - int(are_given.sum()) - 1)

    def _beside(self, terms: Ints, are_given: Mask) -> tuple[Floats, Floats]:
        own = self.question.geometry.residuals(self.posterior.pool.dense(terms))
        both = np.vstack([own, self.residuals])
        weights = np.zeros((len(self.rows), len(both)))
        gram = self.gram[np.ix_(are_given, are_given)]
        weights[are_given] = np.linalg.solve(gram, (self.rows @ both.T)[are_given])
        both -= weights.T @ self.rows
        return both[: len(terms)], both[len(terms) :]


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
        own = question.geometry.residuals(question.terms.bends(column))
        new = orthonormal(without(own, basis))
        if np.square(errors @ new.T).sum() > special.chdtri(len(errors) * len(new), _BENT):
            bends.append(own)
            owners.append(column.repeat(len(own)))
    return np.vstack(bends), np.concatenate(owners)


def _half_chi_square(term: Floats, residuals: Floats, freedom: int) -> tuple[float, Floats]:
    """With the mixture of the outputs that the term follows best."""
    scores = residuals @ term / (np.linalg.norm(term) + 1e-300)
    noise = np.maximum(row_squares(residuals) - np.square(scores), 1e-12) / freedom
    return float(np.square(scores) @ (1 / noise)) / 2, (scores / noise) @ residuals


def _robust(term: Floats, residuals: Floats, freedom: int, units: Ints) -> float:
    """The half chi-square, cut by the worse of two checks."""
    evidence, residual = _half_chi_square(term, residuals, freedom)
    if evidence < 1:
        return evidence
    term, residual = term / np.linalg.norm(term), (residual - residual.mean()) / residual.std()
    errors = residual - (term @ residual) * term
    # The sandwich: noise may be larger where the term is large, or shared within a unit.
    inflation = np.square(np.bincount(units, term * errors)).sum() / (errors.var() + 1e-12)
    return evidence * min(1 / max(float(inflation), 1), _tail(term, residual))


def _tail(term: Floats, residual: Floats) -> float:
    """Chernoff's exponent for the score if the residuals were dealt anew, over a normal one's.

    It is far below 1 where a rare value of the term meets a rare class.
    """
    score = float(term @ residual)
    grid, tilts = _GRID * (abs(score) * np.abs(term).max() + 1e-3), _TILTS * score
    powers = grid[:, None] * residual
    tops = powers.max(axis=1)
    cumulants = tops + np.log(np.exp(powers - tops[:, None]).mean(axis=1))
    tilted = tilts[:, None] * term
    sums = (np.interp(tilted, grid, cumulants / np.square(grid)) * np.square(tilted)).sum(axis=1)
    return float((tilts * score - sums).max() / (score**2 / 2 + 1e-300))
