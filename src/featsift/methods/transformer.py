"""The scikit-learn transformer that keeps chosen columns, whatever chose them."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from featsift.runtime.arrays import Array, Ints, Mask
from featsift.table.anndata_source import AnnDataSource, is_anndata
from featsift.table.convert import as_frame, as_matrix
from featsift.table.table import Table, column_names


class ColumnKeeper(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """A subclass's `fit` sets `order_` and calls `_remember_columns`."""

    order_: Ints

    def _remember_columns(self, table: Table) -> None:
        self.n_features_in_ = table.n_columns
        self._names = None if table.source_names is None else table.names()
        if self._names is not None and set(map(type, self._names)) <= {str, np.str_}:
            self.feature_names_in_ = np.array(self._names, object)
        else:
            self.__dict__.pop("feature_names_in_", None)

    def transform(self, X: Any) -> Any:
        """The chosen columns of `X`, in input order, with their own values and types."""
        columns = self.get_support(indices=True)
        cells = AnnDataSource(X) if is_anndata(X) else None
        X = X if cells is None else cells.matrix
        frame = as_frame(X)
        data = as_matrix(X) if frame is None else frame
        if data.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {data.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        if cells is not None:
            self._check_names(cells.genes)
        if frame is None:
            return data[:, columns]
        self._check_names(list(frame.columns))
        return frame.iloc[:, columns] if frame is X else frame[:, columns.tolist()].to_native()

    def _check_names(self, names: list[Any]) -> None:
        for position, (given, fitted) in enumerate(zip(names, self._names or names, strict=True)):
            if given != fitted:
                raise ValueError(
                    "The feature names should match those that were passed during fit, in the "
                    f"same order: column {position} is {given!r}, and was {fitted!r}."
                )

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The chosen columns' names, in input order. Names that are not text stay as they are."""
        columns = self.get_support(indices=True)
        if input_features is not None:
            return np.asarray(super().get_feature_names_out(input_features))
        return np.fromiter(column_names(self._names, columns), object, len(columns))

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self, "order_")
        mask = np.zeros(self.n_features_in_, bool)
        mask[self.order_] = True
        return mask

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
