"""The criteria. Each scores a candidate f by folding one term per chosen column s.

    MID   I(f; y) - mean I(f; s)            JMI    sum I(f, s; y)
    MIQ   I(f; y) / (mean I(f; s) + 1e-4)   JMIM   min I(f, s; y)
    FCD   F(f, y) - mean |corr(f, s)|       CMIM   min of I(f; y) and each I(f; y | s)
    FCQ   F(f, y) / mean |corr(f, s)|       DISR   sum I(f, s; y) / H(f, s, y)

Before all its terms are in, a candidate has an upper bound on its score. Most candidates fall
below the best score early, and their other terms are never computed.
"""

import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from featsift.runtime.arrays import Floats, Ints, Mask
from featsift.runtime.kernel import by_type, inner, kernel

MID, MIQ, FCD, FCQ, JMI, JMIM, CMIM, DISR = range(8)
CRITERIA = dict(mid=MID, miq=MIQ, fcd=FCD, fcq=FCQ, jmi=JMI, jmim=JMIM, cmim=CMIM, disr=DISR)  # noqa: C408
CHOSEN = -1
LEAST_CORRELATION = 0.001  # No term of FCD or FCQ is lower.
_TIE = 1e-12

Lead = tuple[float, int]  # The best score so far, and its column.
NO_LEAD = (-np.inf, -1)


class Candidates(NamedTuple):
    """Per column: `folded` holds its terms for the first `n_terms` picks, or it is CHOSEN."""

    criterion: int
    relevance: Floats
    folded: Floats
    n_terms: Ints


def new_candidates(criterion: int, relevance: Floats) -> Candidates:
    folded = np.full(len(relevance), np.inf if criterion == JMIM else 0.0)
    if criterion == CMIM:
        folded[:] = relevance
    return Candidates(criterion, relevance, folded, np.zeros(len(relevance), np.int64))


@inner
@kernel(inline=True, borrow=True)
def fold(candidates: Candidates, column: int, term: float) -> None:
    if candidates.criterion == JMIM or candidates.criterion == CMIM:
        candidates.folded[column] = min(candidates.folded[column], term)
    else:
        candidates.folded[column] += term
    candidates.n_terms[column] += 1


@inner
@kernel(inline=True, borrow=True)
def bound(candidates: Candidates, column: int, n_picks: int) -> float:
    """The column's score if all its terms are in, and otherwise a number that is no lower."""
    criterion = candidates.criterion
    relevance, folded = float(candidates.relevance[column]), float(candidates.folded[column])
    if n_picks == 0:
        return relevance
    if criterion == MID or criterion == FCD:
        return relevance - folded / n_picks
    if criterion == MIQ:
        return relevance / (folded / n_picks + 1e-4)
    if criterion == FCQ:
        least_to_come = LEAST_CORRELATION * (n_picks - candidates.n_terms[column])
        return relevance * n_picks / (folded + float(least_to_come))
    if criterion == JMIM or criterion == CMIM or candidates.n_terms[column] == n_picks:
        return folded
    return np.inf


@inner
@kernel(inline=True, borrow=True)
def _tie_margin(score: float) -> float:
    return _TIE * max(1.0, abs(score))


@inner
@kernel(inline=True, borrow=True)
def needs_term(candidates: Candidates, column: int, n_picks: int, best: float) -> bool:
    """Whether the column lacks a term and could still reach, or tie with, the score `best`."""
    if not 0 <= candidates.n_terms[column] < n_picks:
        return False
    return bound(candidates, column, n_picks) >= best - _tie_margin(best)


@inner
@kernel(inline=True, borrow=True)
def is_past_hope(candidates: Candidates, column: int, best: float) -> bool:
    """Whether neither this column nor any less relevant one can reach the score `best`."""
    criterion = candidates.criterion
    relevance_bounds = criterion == MID or criterion == FCD or criterion == CMIM or criterion == FCQ
    most = candidates.relevance[column] * (1 / LEAST_CORRELATION if criterion == FCQ else 1.0)
    return relevance_bounds and bool(most < best - _tie_margin(best))


@inner
@kernel(inline=True, borrow=True)
def challenge(candidates: Candidates, column: int, n_picks: int, lead: Lead) -> Lead:
    """The lead after a column, if its score is known, has had its turn. The lower one wins ties."""
    if candidates.n_terms[column] != n_picks:
        return lead
    score = bound(candidates, column, n_picks)
    margin = _tie_margin(score)
    wins = score > lead[0] + margin or (score >= lead[0] - margin and column < lead[1])
    return (score, column) if wins else lead


class PerThread(threading.local):
    """A `counter` for `visit`, made once by each thread that uses it, since it holds scratch."""

    def __init__(self, make: Callable[[], Any]) -> None:
        self.counter = make()


@by_type
def fold_next(counter: Any, candidates: Candidates, column: int, n_picks: int) -> None:
    """Fold in the column's next term, at least. Each source of terms registers its own way."""


@kernel(borrow=True)
def visit(counter: Any, candidates: Candidates, columns: Ints, n_picks: int, lead: Lead) -> Lead:
    """Fold in each column's missing terms while it could still win, and return the new lead."""
    for column in columns:
        if is_past_hope(candidates, column, lead[0]):
            break
        while needs_term(candidates, column, n_picks, lead[0]):
            fold_next(counter, candidates, column, n_picks)
        lead = challenge(candidates, column, n_picks, lead)
    return lead


@kernel(borrow=True)
def leader(candidates: Candidates, columns: Ints, n_picks: int, lead: Lead) -> Lead:
    for column in columns:
        lead = challenge(candidates, column, n_picks, lead)
    return lead


@kernel
def contenders(candidates: Candidates, columns: Ints, n_picks: int, best: float) -> Ints:
    """Those of `columns`, in order of relevance, that need a term."""
    found, size = np.empty(len(columns), np.int64), 0
    for column in columns:
        if is_past_hope(candidates, column, best):
            break
        found[size] = column
        size += needs_term(candidates, column, n_picks, best)
    return found[:size]


@kernel(borrow=True)
def flag_rivals(
    candidates: Candidates, column: int, n_picks: int, flags: Mask
) -> tuple[float, int]:
    """Flag the other columns whose bounds reach this one's score. Return that, and their count."""
    score, count = bound(candidates, column, n_picks), 0
    floor = score - 2 * _tie_margin(score)
    for other in range(len(flags)):
        is_open = (other != column) & (candidates.n_terms[other] != CHOSEN)
        flags[other] = is_rival = is_open & (bound(candidates, other, n_picks) >= floor)
        count += is_rival
    return score, count
