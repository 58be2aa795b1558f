"""The one greedy loop."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from featsift.methods.information import criteria
from featsift.methods.information.criteria import DISR, JMI, NO_LEAD, Candidates, Lead
from featsift.runtime.arrays import Floats, Ints
from featsift.runtime.blocks import run_blocks
from featsift.runtime.progress import track


class Terms(Protocol):
    """Where a criterion's numbers come from: count tables or correlations."""

    relevance: Floats
    self_redundancy: Floats  # A column's term against itself.
    block_size: int  # Candidates that one thread takes at a time.

    def add_pick(self, column: int) -> None: ...

    def advance(self, candidates: Candidates, columns: Ints, n_picks: int, lead: Lead) -> Lead:
        """What `criteria.visit` does, with this source's terms."""


class RoughTerms(ABC):
    """Terms that are only lower bounds, until they are settled."""

    @abstractmethod
    def settle(self, candidates: Candidates, lead: Lead) -> Lead | None:
        """The lead with its exact score, or None if another column may then be ahead."""


@dataclass(frozen=True)
class Path:
    """Per step: the column picked, its criterion, and its terms folded over the earlier picks."""

    picks: Ints
    criterion: Floats
    folded: Floats


def search(terms: Terms, criterion: int, k: int, keep: Ints, units: Ints | None = None) -> Path:
    """Columns with the same number in `units` are picked together."""
    candidates = criteria.new_candidates(criterion, terms.relevance)
    # Without a bound the order gains nothing, and memory is read fastest from end to end.
    unbounded = criterion in (JMI, DISR)
    queue = np.arange(len(terms.relevance)) if unbounded else np.argsort(-terms.relevance)
    first_batch = len(queue) if unbounded else terms.block_size
    # A column that binning left with one state waits, or its zero would beat negative scores.
    is_telling = terms.self_redundancy > 0
    telling = queue[is_telling[queue]]
    due, n_telling = keep.tolist(), len(telling)
    picks, scores = np.empty(k, np.int64), np.empty(k)
    settle = terms.settle if isinstance(terms, RoughTerms) else None
    with track("Choosing columns", k) as advance:
        for step in range(k):
            is_due = step < len(due)
            columns = np.array([due[step]]) if is_due else telling if n_telling else queue
            lead = None
            while lead is None:
                lead = _best_of(columns, first_batch, candidates, terms, step)
                lead = settle(candidates, lead) if settle else lead
            scores[step], pick = lead
            picks[step], candidates.n_terms[pick] = pick, criteria.CHOSEN
            n_telling -= int(is_telling[pick])
            if not is_due:
                others = [] if units is None else np.flatnonzero(units == units[pick]).tolist()
                due += [pick, *(column for column in others if column != pick)]
            if step + 1 < k:
                terms.add_pick(pick)
            advance(1)
    return Path(picks, scores, candidates.folded[picks])


def _best_of(queue: Ints, size: int, candidates: Candidates, terms: Terms, n_picks: int) -> Lead:
    """Visit the queue in growing batches, each of which raises the score to beat."""
    if n_picks == 0:
        return criteria.leader(candidates, queue, n_picks, NO_LEAD)
    if len(queue) <= min(size, terms.block_size):  # Steps may take only microseconds.
        return terms.advance(candidates, queue, n_picks, NO_LEAD)

    def after(batch: Ints, lead: Lead) -> Lead:
        if len(batch) <= terms.block_size:
            return terms.advance(candidates, batch, n_picks, lead)
        leads = run_blocks(
            lambda start, stop: terms.advance(candidates, batch[start:stop], n_picks, lead),
            len(batch),
            terms.block_size,
        )
        columns = np.array([column for _, column in leads if column >= 0], np.int64)
        return criteria.leader(candidates, columns, n_picks, lead)

    lead = after(queue[:size], NO_LEAD)
    while size < len(queue):
        batch = criteria.contenders(candidates, queue[size : 16 * size], n_picks, lead[0])
        lead = after(batch, lead) if len(batch) else lead
        size *= 16
    return lead
