"""Signals."""

from dataclasses import KW_ONLY, dataclass
from numbers import Real

import numpy as np
import pandas as pd

from featsift.methods.abilities import Abilities
from featsift.methods.ranking import Ranking, best_first
from featsift.methods.signals.search import find_signals
from featsift.methods.unweighted import UnweightedSelector
from featsift.runtime.arrays import Ints
from featsift.runtime.seeds import Seed, as_seed
from featsift.table.table import Table


def check_fdr(fdr: object) -> None:
    if not (isinstance(fdr, Real) and 0 < float(fdr) < 1):
        raise ValueError(f"fdr must be a number between 0 and 1, such as 0.1; got {fdr!r}.")


@dataclass(eq=False, repr=False)
class Signals(UnweightedSelector):
    """Keep the leading column of each set that `discover` would report. There may be none.

    The rate holds for the sets: a leader may only stand in for another member of its set.

    Parameters
    ----------
    k : None keeps the leaders. A count takes them first, and then the other columns by their
        probability, of which nothing is promised.
    fdr : the expected share of the sets in which no column matters.
    random_state : the sampler's seed.
    keep, adjust, blocks, task, n_jobs : as for every selector. Kept columns act as covariates.

    Attributes
    ----------
    scores_ : each column's probability of carrying a signal that the others do not.
    sets_ : the positions of each set's columns, likeliest first.
    """

    k: int | str | None = None
    _: KW_ONLY
    fdr: float = 0.1
    random_state: Seed = 0

    @property
    def abilities(self) -> Abilities:
        return Abilities(
            uses_loss=True,
            chooses_k=True,
            may_choose_none=True,
            avoids_repeats=True,
            sees_interactions=True,
            sees_gaps=True,
            stays_sparse=True,
        )

    @property
    def sets_(self) -> list[Ints]:
        numbers = self._ranking.details.get("set", np.empty(0))
        by_score = best_first(self._ranking.scores)
        return [
            self._usable[by_score[numbers[by_score] == number]]
            for number in np.unique(numbers[numbers > 0])
        ]

    def _check_options(self) -> None:
        check_fdr(self.fdr)

    def _rank(self, table: Table, k: int | None, keep: Ints) -> Ranking:
        findings = find_signals(table, as_seed(self.random_state), keep)
        found = findings.discovered(self.fdr)
        numbers, q_values = np.full((2, table.n_columns), np.nan)
        for number, (signal, q) in enumerate(zip(found, findings.q_values, strict=False), 1):
            numbers[signal.members], q_values[signal.members] = number, q
        signals = found if k is None else findings.signals
        order = np.array([signal.members[0] for signal in signals], np.int64)
        if k is not None:
            order = pd.unique(np.append(order, best_first(findings.probabilities)))
        return Ranking(order, findings.probabilities, {"set": numbers, "q": q_values})
