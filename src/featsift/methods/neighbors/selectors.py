"""The public selectors that score columns by near rows."""

from typing import Any

import numpy as np

from featsift.methods.base import Selector
from featsift.methods.neighbors.relief import relief_scores
from featsift.methods.ranking import Ranking, best_first
from featsift.runtime.arrays import Ints
from featsift.runtime.options import check_count, check_flag
from featsift.runtime.seeds import Seed, as_seed
from featsift.table.table import Table


class ReliefF(Selector):
    """Favour columns that differ between near rows of different classes, and not within a class.

    It sees interactions, but not redundancy. For regression it is RReliefF.

    Parameters
    ----------
    n_neighbors : how many nearest rows to take from each class.
    n_samples : score from this many random rows, whose neighbours still come from all rows.
        None uses every row, in time that grows with the square of their number.
    clip : whether to tame wild values before taking a column's range.
    random_state : the seed for `n_samples`.
    """

    def __init__(
        self,
        k: int | str = 10,
        *,
        n_neighbors: int = 10,
        n_samples: int | None = None,
        clip: bool = True,
        keep: Any = None,
        task: str = "auto",
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.k = k
        self.n_neighbors = n_neighbors
        self.n_samples = n_samples
        self.clip = clip
        self.keep = keep
        self.task = task
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _check_options(self) -> None:
        check_count("n_neighbors", self.n_neighbors)
        check_count("n_samples", self.n_samples, also=[None])
        check_flag("clip", self.clip)

    def _rank(self, table: Table, k: int | None, keep: Ints) -> Ranking:
        seed, sample = as_seed(self.random_state), None
        if self.n_samples is not None and self.n_samples < table.n_rows:
            sample = np.random.default_rng(seed).choice(table.n_rows, self.n_samples, replace=False)
        scores = relief_scores(table, int(self.n_neighbors), bool(self.clip), sample)
        return Ranking(best_first(scores, k), scores)


class MultiSURF(Selector):
    """ReliefF over all rows nearer than the mean of a row's distances, less half their sd.

    Parameters
    ----------
    clip : whether to tame wild values before taking a column's range.
    """

    def __init__(
        self,
        k: int | str = 10,
        *,
        clip: bool = True,
        keep: Any = None,
        task: str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.k = k
        self.clip = clip
        self.keep = keep
        self.task = task
        self.n_jobs = n_jobs

    def _check_options(self) -> None:
        check_flag("clip", self.clip)

    def _rank(self, table: Table, k: int | None, keep: Ints) -> Ranking:
        scores = relief_scores(table, None, bool(self.clip))
        return Ranking(best_first(scores, k), scores)
