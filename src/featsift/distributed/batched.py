"""The lazy search when terms come from workers, so that each request has a fixed cost."""

import numpy as np

from featsift.methods.information.criteria import (
    Candidates,
    Lead,
    bound,
    contenders,
    fold,
    leader,
)
from featsift.runtime.arrays import Floats, Ints
from featsift.runtime.kernel import kernel

_LEAST_ROW_TERMS = 2**26  # Counting fewer takes less time than a round trip.


class BatchedTerms:
    """Asks for the likeliest winners first; their scores then rule out most of the others."""

    block_size = 2**62  # All the candidates at once.

    def __init__(self, n_rows: int) -> None:
        self.picks: list[int] = []
        self._least_batch = max(4, _LEAST_ROW_TERMS // n_rows)
        self._n_needed = 0

    def add_pick(self, column: int) -> None:
        self.picks.append(column)

    def terms(self, candidates: Candidates, columns: Ints, picks: Ints) -> Floats:
        """The term of each column with the pick beside it. Equal picks come together."""
        raise NotImplementedError

    def with_free_riders(self, columns: Ints) -> Ints:
        """The sorted columns, and any whose terms come with theirs at no cost."""
        return np.sort(columns)

    def advance(self, candidates: Candidates, columns: Ints, n_picks: int, lead: Lead) -> Lead:
        first_bounds = bounds(candidates, columns, n_picks)
        size = self._least_batch + self._n_needed  # Most steps then take one request.
        while len(hopeful := contenders(candidates, columns, n_picks, lead[0])):
            best = hopeful[np.argsort(-bounds(candidates, hopeful, n_picks), kind="stable")[:size]]
            batch = self.with_free_riders(best)
            batch = batch[candidates.n_terms[batch] >= 0]
            first = candidates.n_terms[batch].min()
            steps, which = np.nonzero(
                np.arange(first, n_picks)[:, None] >= candidates.n_terms[batch]
            )
            values = self.terms(candidates, batch[which], np.array(self.picks)[first + steps])
            _fold_all(candidates, batch[which], values)
            lead = leader(candidates, columns, n_picks, lead)
            size *= 4
        self._n_needed = int((first_bounds >= lead[0]).sum())
        return leader(candidates, columns, n_picks, lead)


@kernel
def bounds(candidates: Candidates, columns: Ints, n_picks: int) -> Floats:
    found = np.empty(len(columns))
    for i in range(len(columns)):
        found[i] = bound(candidates, columns[i], n_picks)
    return found


@kernel(borrow=True)
def _fold_all(candidates: Candidates, columns: Ints, values: Floats) -> None:
    for i in range(len(columns)):
        fold(candidates, columns[i], values[i])
