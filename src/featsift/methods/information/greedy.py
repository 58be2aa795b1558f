"""The one greedy loop."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from featsift.methods.information import criteria
from featsift.methods.information.criteria import CMIM, FCD, MID, Candidates
from featsift.runtime.arrays import Floats, Ints
from featsift.runtime.progress import track


class Terms(Protocol):
    """Where a criterion's numbers come from: count tables or correlations."""

    relevance: Floats
    self_redundancy: Floats  # A column's term against itself.
    first_batch: int  # Candidates to score before the bound is first used.

    def add_pick(self, column: int) -> None: ...

    def advance(self, candidates: Candidates, columns: Ints, n_picks: int, best: float) -> None:
        """Fold in each column's missing terms, at least while it could reach the score `best`."""


@dataclass(frozen=True)
class Path:
    """Per step: the column picked, its criterion, and its terms folded over the earlier picks."""

    picks: Ints
    criterion: Floats
    folded: Floats


def search(terms: Terms, criterion: int, k: int, keep: Ints) -> Path:
    candidates = criteria.new_candidates(criterion, terms.relevance)
    by_relevance = np.argsort(-terms.relevance)
    picks, scores = np.empty(k, np.int64), np.empty(k)
    with track("Choosing columns", k) as advance:
        for step in range(k):
            columns = keep[step : step + 1] if step < len(keep) else by_relevance
            scores[step], pick = _best_of(columns, candidates, terms, step)
            picks[step], candidates.n_terms[pick] = pick, criteria.CHOSEN
            if step + 1 < k:
                terms.add_pick(pick)
            advance(1)
    return Path(picks, scores, candidates.folded[picks])


def _best_of(
    columns: Ints, candidates: Candidates, terms: Terms, n_picks: int
) -> tuple[float, int]:
    """Visit `columns`, most relevant first, in growing batches that raise the score to beat."""
    relevance_bounds = candidates.criterion in (MID, FCD, CMIM)
    best, best_column = -np.inf, -1
    start, stop = 0, terms.first_batch + n_picks
    while start < len(columns):
        if relevance_bounds and candidates.relevance[columns[start]] < best - 1e-9 * (
            1 + abs(best)
        ):
            break
        batch = columns[start:stop]
        behind = criteria.contenders(candidates, batch, n_picks, best)
        if len(behind):
            terms.advance(candidates, behind, n_picks, best)
        best, best_column = criteria.leader(candidates, batch, n_picks, best, best_column)
        start, stop = stop, 16 * stop
    return best, best_column
