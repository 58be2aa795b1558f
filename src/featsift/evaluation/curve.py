"""Score against k, and the rules that choose k."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from featsift.runtime.arrays import Floats, Ints

RULES = ("1se", "best", "tolerance")
TOLERANCE = 0.01
_OVERLAP = 1.5  # Folds share training rows, so their mean is less sure than their spread says.


@dataclass(frozen=True)
class Curve:
    """`scores[i, fold]` is for the top `ks[i]` columns, with the model's scores times `slopes[i]`.

    `chance` is the mean score with no column, and `is_wide` says that columns outnumber rows.
    """

    ks: Ints
    scores: Floats
    chance: float = np.nan
    slopes: Floats | None = None
    is_wide: bool = False

    @property
    def means(self) -> Floats:
        return np.asarray(self._scored().mean(axis=1))

    def choose(self, rule: str, tolerance: float = TOLERANCE) -> int:
        """A position in `ks`: the best, or the first that is near enough to it.

        Under "1se", that is the standard error of the per-fold differences from the best, which is
        far smaller than the folds' own spread. Under "tolerance", it is that share of the best
        lead over chance.
        """
        scores = self._scored()
        means = self.steadied() if rule == "tolerance" else self.means
        best, slack = int(np.argmax(means >= means.max() - 1e-12)), np.zeros(len(means))
        if rule == "tolerance":
            slack += tolerance * np.fmax(means[best] - self.chance, 0)
        elif rule == "1se" and scores.shape[1] > 1:
            slack = (scores - scores[best]).std(axis=1, ddof=1) / np.sqrt(scores.shape[1])
        return int(np.argmax(means + slack >= means[best] - 1e-12))

    def steadied(self) -> Floats:
        """The means, moved toward the usual shape of a curve as far as they depart by noise alone.

        With few rows, a lucky peak at two columns then yields to more; a clear one stays.
        """
        scores, means, added = self._scored(), self.means, self.ks - self.ks[0] + 1
        is_judged = added > 2  # The first steps are so steep that they would pass any noise.
        if is_judged.sum() < 3 or scores.shape[1] < 2 or not means.max() > self.chance:
            return means
        if (scores == 1).all(axis=1).any():  # No further column can better a perfect score.
            return means
        # A wide table's curve goes on rising, as further columns average out the first ones' noise.
        shape = added / (added + 0.5) if self.is_wide else -np.expm1(-added / 3)
        usual = (means.max() - self.chance) * shape
        departures, judged = means - usual, scores[is_judged]
        noise = _OVERLAP * (judged - judged.mean(axis=0)).var(axis=1, ddof=1).mean() / len(scores.T)
        spread, level = departures[is_judged].var(), departures[is_judged].mean()
        trust = 1 - noise / spread if spread > noise else 0.0
        return np.asarray(usual + level + trust * (departures - level))

    def frame(self) -> pd.DataFrame:
        """`k`, the mean `score`, and the `sd` of the folds' scores."""
        return pd.DataFrame({"k": self.ks, "score": self.means, "sd": self._scored().std(axis=1)})

    def _scored(self) -> Floats:
        scores = self.scores[:, np.isfinite(self.scores).all(axis=0)]
        if not scores.size:
            raise ValueError("No fold could be scored: check scoring, and use larger test folds.")
        return scores


def coarse_sizes(least: int, most: int) -> Ints:
    """From `least`: 1, 2, ... 10, 12, 15, 20, 30, 50, 70, 100, 120, ..."""
    steps = np.outer(10 ** np.arange(8), [10, 12, 15, 20, 30, 50, 70]).ravel()
    sizes = least - 1 + np.concatenate([np.arange(1, 10), steps])
    return np.append(sizes[sizes < most], most)
