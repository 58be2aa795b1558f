"""The one loop: cut by importance, then drop the column whose loss the held-out rows miss least."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from featsift.methods.copies import put_copies_last
from featsift.methods.ranking import best_first
from featsift.runtime.arrays import Floats, Ints
from featsift.runtime.progress import track
from featsift.table.table import Table

REFITTED = 20  # From this many columns down, each step refits.
_HALVED_FROM, _POOL = 80, 32
_RENEWED_AT = (12, 7)  # A column's cost grows as its substitutes leave, but it can also fall.
_SWAPPED_AT, _MOST_SWAPS = (10, 5, 4, 3, 2, 1), 2
_SWAP_ERRORS = 0.5
_FRESH_SHARE = 0.2  # Of its importance, about the least that losing a column costs.


class Refit(NamedTuple):
    """Each held-out row's loss, and each column's importance as a fall in the mean loss."""

    losses: Floats
    importance: Floats


class Fits(Protocol):
    """A model on some sorted columns of one table. `refit` may see only `share` of the rows."""

    share: float

    def importance(self, columns: Ints) -> Floats:
        """From a fit on all the rows."""

    def refit(self, columns: Ints) -> Refit: ...

    def promising(self, columns: Ints, others: Ints) -> Ints:
        """Those of the `others` that seem to add most, best first."""


@dataclass(frozen=True)
class Path:
    """`subsets` has the best set of each small size, best first. Larger ones start the `order`."""

    order: Ints
    subsets: dict[int, Ints]

    def subset(self, size: int) -> Ints:
        return self.subsets.get(size, self.order[:size])

    def among(self, columns: Ints) -> Path:
        """The same, where the table held these columns of a wider one."""
        return Path(columns[self.order], {size: columns[own] for size, own in self.subsets.items()})


def eliminate(fits: Fits, table: Table, keep: Ints) -> Path:
    order, count, n_distinct = np.arange(table.n_columns), table.n_columns, 0
    with track("Eliminating columns", REFITTED + 1) as advance:
        while True:
            live = np.sort(order[:count])
            importance = fits.importance(live)
            importance[np.isin(live, keep)] = np.inf
            order[:count] = live[best_first(np.nan_to_num(importance, posinf=1e300))]
            # With many rows for each column, one fit's importances are sure enough.
            share = (0.5 if count > _HALVED_FROM else 0.7) * fits.share
            wanted = max(int(share * count), REFITTED + len(keep))
            if not n_distinct and wanted <= _HALVED_FROM + len(keep):
                count = n_distinct = put_copies_last(table, order, min(count, 2 * wanted), keep)
            count = min(count, wanted)
            if count <= REFITTED + len(keep):
                break
        advance(1)

        priors = dict(zip(live.tolist(), importance.tolist(), strict=True))
        search = _Search(
            fits, set(keep.tolist()), order[: min(len(keep) + _POOL, n_distinct)], priors
        )
        columns, sets = frozenset(order[:count].tolist()), []
        while True:
            n_free = len(columns) - len(keep)
            if n_free in _SWAPPED_AT:
                columns = search.swapped(columns)
            if n_free in _RENEWED_AT:
                search.costs.clear()
            sets.append(columns)
            advance(1)
            if n_free <= (not len(keep)):
                break
            columns = search.without_weakest(columns)

    subsets, ranked = {}, keep.tolist()
    for columns in reversed(sets):
        ranked += sorted(columns.difference(ranked))
        subsets[len(columns)] = np.array([j for j in ranked if j in columns])
    order[:count] = subsets[count]  # Nothing was swapped into the largest set.
    return Path(order, subsets)


class _Search:
    """`costs` holds what losing each column cost when it was last tried. That is rarely more than
    it costs now, so only the columns that look cheapest are tried again."""

    def __init__(self, fits: Fits, keep: set[int], pool: Ints, priors: dict[int, float]) -> None:
        self.fits, self.keep, self.pool, self.priors = fits, keep, pool, priors
        self.costs: dict[int, float] = {}
        self._refits: dict[frozenset[int], Refit] = {}

    def refit(self, columns: frozenset[int]) -> Refit:
        if columns not in self._refits:
            self._refits[columns] = self.fits.refit(np.array(sorted(columns)))
        return self._refits[columns]

    def loss(self, columns: frozenset[int]) -> float:
        return float(self.refit(columns).losses.mean())

    def without_weakest(self, columns: frozenset[int]) -> frozenset[int]:
        whole, tried = self.refit(columns), set()
        guesses = dict(zip(sorted(columns), _FRESH_SHARE * whole.importance, strict=True))
        if len(columns) <= _RENEWED_AT[0] + len(self.keep) + 1:
            guesses = dict.fromkeys(guesses, -np.inf)
        free = sorted(columns - self.keep, reverse=True)  # Of two copies, the later one goes.
        while (weakest := min(free, key=lambda j: self.costs.get(j, guesses[j]))) not in tried:
            rises = self.refit(columns - {weakest}).losses - whole.losses
            # A sample cannot see a weak effect. Within its noise, the fit on all rows knows better.
            doubt = self.doubt(rises, whole)
            prior = self.priors.get(weakest, 0.0)
            self.costs[weakest] = np.clip(prior, rises.mean() - doubt, rises.mean() + doubt)
            tried.add(weakest)
        return columns - {weakest}

    def doubt(self, rises: Floats, refit: Refit) -> float:
        """How far the mean rise in all rows may be from that in a sample: its own noise, and what
        a few rows that it lacks could add."""
        unseen = (1 - self.fits.share) / len(rises)
        return float(2 * rises.std() * np.sqrt(unseen) + 8 * abs(refit.losses.mean()) * unseen)

    def swapped(self, columns: frozenset[int]) -> frozenset[int]:
        """Let a column that has left take the weakest one's place, while that does better."""
        for _ in range(_MOST_SWAPS):
            others = self.pool[~np.isin(self.pool, list(columns))]
            if not len(others):
                break
            rivals = []
            for new in self.fits.promising(np.array(sorted(columns)), others)[:2].tolist():
                # It is most likely to displace the column from which it takes most importance.
                wider = columns | {new}
                before, after = (
                    dict(zip(sorted(each), self.refit(each).importance, strict=True))
                    for each in (columns, wider)
                )
                free = sorted(columns - self.keep)
                rivals.append(wider - {min(free, key=lambda j: after[j] - before[j])})
                rivals.append(wider - {min(free, key=lambda j: self.costs.get(j, after[j]))})
            best = min(rivals, key=self.loss)
            rises = self.refit(best).losses - self.refit(columns).losses
            error = _SWAP_ERRORS * rises.std() / np.sqrt(len(rises))
            if rises.mean() + max(error, self.doubt(rises, self.refit(best))) >= 0:
                break
            columns = best
            self.costs.clear()
        return columns
