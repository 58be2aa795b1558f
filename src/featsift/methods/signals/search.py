"""The whole search: a pilot, the sampler, the sets, and their audit."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np
from scipy import stats

from featsift.methods.signals.audit import Audit
from featsift.methods.signals.geometry import orthonormal, without
from featsift.methods.signals.posterior import Posterior
from featsift.methods.signals.prior import ONE_MORE, price
from featsift.methods.signals.question import Question
from featsift.methods.signals.sets import MOST_DOUBT, grow_sets, q_values
from featsift.methods.signals.terms import Shape
from featsift.runtime.arrays import Floats, Ints
from featsift.table.table import Table

LEAST_ROWS = 20  # For a rate to be promised.
SOUGHT_POWER = 0.8


class Direction(StrEnum):
    """How the target goes with a column."""

    UP = "up"
    DOWN = "down"
    CURVED = "curved"
    BY_LEVEL = "by level"
    BY_GAP = "by gap"
    JOINT = "joint"
    MIXED = "mixed"


_DIRECTIONS = {
    Shape.BOWL: Direction.CURVED,
    Shape.BUMP: Direction.CURVED,
    Shape.SQUARE: Direction.CURVED,
    Shape.LEVEL: Direction.BY_LEVEL,
    Shape.GAP: Direction.BY_GAP,
    Shape.PRODUCT: Direction.JOINT,
}


@dataclass(frozen=True, eq=False)
class Signal:
    """A set of columns, likeliest first. `doubt` is the chance that none of them matters.

    Each member has a direction, and a `likeness`: its absolute correlation with the first.
    `profile` has, per row, what the other signals and the covariates leave of the target. If
    the first member acts through a product, `partner` is the other factor.
    """

    members: Ints
    doubt: float
    directions: list[Direction]
    likeness: Floats
    profile: Floats
    partner: int | None


@dataclass(frozen=True, eq=False)
class Findings:
    """`signals` come least doubtful first, and `probabilities` has an entry per column.

    `is_crowded` says that the model was full, so that some signals had no place in it.
    """

    probabilities: Floats
    freedom: int
    n_outputs: int
    signals: list[Signal] = field(default_factory=list)
    is_crowded: bool = False

    @property
    def q_values(self) -> Floats:
        return q_values(np.array([signal.doubt for signal in self.signals]))

    def discovered(self, fdr: float) -> list[Signal]:
        return self.signals[: np.count_nonzero(self.q_values <= fdr)]

    def least_correlation(self, fdr: float) -> float:
        """The partial correlation at which one more column, like no other, is usually found."""
        n_found = len(self.discovered(fdr))
        odds = ONE_MORE * (n_found + 1) / len(self.probabilities)
        doubt = min(fdr * (n_found + 1), MOST_DOUBT)
        needed = 2 * price(odds * doubt / (1 - doubt), self.n_outputs)
        shift = np.sqrt(max(needed - self.n_outputs + 1, 0)) + stats.norm.ppf(SOUGHT_POWER)
        return float(np.tanh(shift / np.sqrt(max(self.freedom - n_found - 2, 1))))


def find_signals(table: Table, seed: int, given: Ints | None = None) -> Findings:
    """The signals in a table in memory, beside its covariates and its `given` columns."""
    question = Question.of(table, np.empty(0, np.int64) if given is None else given)
    probabilities, freedom = np.zeros(table.n_columns), question.geometry.freedom
    nothing = Findings(probabilities, freedom, len(question.outputs))
    if not question.is_answerable:
        return nothing
    pilot, scales = question.pilot()
    if not scales.any():
        return nothing
    if (rescaled := question.rescaled(table.y, pilot)) is not question:
        question, (pilot, scales) = rescaled, rescaled.pilot()
    posterior = Posterior.draw(question, pilot, scales, seed)
    columns, hits = posterior.hits()
    probabilities[columns] = hits.mean(axis=1)

    def likeness(lead: int, others: Ints) -> Floats:
        return _likeness(question, posterior, columns[lead], columns[others])

    sets = grow_sets(hits, likeness)
    members = [columns[own] for own in sets]
    audit, signals = Audit(question, posterior, members), []
    for own, profile in zip(sets, _profiles(question, posterior, members), strict=True):
        # No number of draws shows that a set is certain.
        misses = (np.count_nonzero(~hits[own].any(axis=0)) + 0.5) / (hits.shape[1] + 1)
        if (doubt := misses + audit.doubt(columns[own])) <= MOST_DOUBT:
            own = own[np.argsort(-probabilities[columns[own]], kind="stable")]
            directions, alike = _directions(audit, columns[own]), likeness(own[0], own)
            factors = posterior.pool.columns[posterior.leading_terms[columns[own[0]]]].tolist()
            partner = next((j for j in factors if j != columns[own[0]]), None)
            signals.append(Signal(columns[own], doubt, directions, alike, profile, partner))
    signals.sort(key=lambda signal: (signal.doubt, -signal.profile.var()))
    is_crowded = bool((posterior.draws[:, -1] >= 0).mean() > 0.5)
    return Findings(probabilities, freedom, len(question.outputs), signals, is_crowded)


def _likeness(question: Question, posterior: Posterior, lead: int, others: Ints) -> Floats:
    """Absolute correlations. Text and gaps, which have no line, go by their likeliest terms."""
    terms = posterior.leading_terms[np.append(lead, others)]
    is_flag = np.isin(posterior.pool.shapes[terms], [Shape.LEVEL, Shape.GAP])
    rows = question.terms.dense(np.append(lead, others))
    rows[is_flag] = posterior.pool.dense(terms[is_flag])
    rows -= rows.mean(axis=1, keepdims=True)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True) + 1e-300
    return np.asarray(np.abs(rows[1:] @ rows[0]).clip(max=1))


def _profiles(question: Question, posterior: Posterior, sets: list[Ints]) -> Iterator[Floats]:
    """Each set's own part of a fit, plus the errors; of several outputs, where it acts most."""
    usual, known = posterior.usual_terms(sets), orthonormal(question.covariates)
    rows, outputs = without(posterior.pool.dense(usual), known), without(question.outputs, known)
    weights = np.linalg.lstsq(rows @ rows.T, rows @ outputs.T)[0].T
    errors = outputs - weights @ rows
    for members in sets:
        is_own = np.isin(posterior.pool.columns[usual], members).any(axis=1)
        own = weights[:, is_own] @ rows[is_own]
        axis = np.linalg.eigh(own @ own.T)[1][:, -1]
        yield axis @ (own + errors) / (axis @ outputs).std()


def _directions(audit: Audit, members: Ints) -> list[Direction]:
    pool, terms = audit.posterior.pool, audit.posterior.leading_terms[members]
    directions = []
    for term, is_rising in zip(terms, audit.are_rising(members, terms), strict=True):
        plain = Direction.UP if is_rising else Direction.DOWN
        shape = Shape(pool.shapes[term])
        if shape == Shape.PRODUCT and len(set(pool.columns[term])) == 1:
            shape = Shape.BOWL
        directions.append(
            _DIRECTIONS.get(shape, plain if len(audit.residuals) == 1 else Direction.MIXED)
        )
    return directions
