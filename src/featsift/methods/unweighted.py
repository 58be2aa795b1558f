"""The base of the methods that refuse weights."""

from typing import Any, Self

from featsift.methods.base import Selector


class UnweightedSelector(Selector):
    """scikit-learn takes `sample_weight` in the signature of `fit` as a promise."""

    def fit(self, X: Any, y: Any = None, **refused: Any) -> Self:  # type: ignore[override]
        """Rank the columns of an array, sparse matrix or data frame."""
        return super().fit(X, y, **refused)
