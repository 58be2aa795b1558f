"""An AnnData object as a Source: `X` holds the candidates, and `obs` the samples' annotations."""

import warnings
from collections.abc import Collection, Hashable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from featsift.runtime.options import nearest
from featsift.table.assay import Assay, named_apart
from featsift.table.convert import as_table, check_paired
from featsift.table.names import listing
from featsift.table.source import Source
from featsift.table.table import Table

_LAYER = "featsift_layer"


def is_anndata(X: Any) -> bool:
    return type(X).__module__.partition(".")[0] == "anndata"


def on_layer(X: Any, layer: str | None) -> Any:
    """An AnnData object whose `X` is the layer, and which holds no other matrix."""
    if not is_anndata(X):
        if layer is not None:
            raise ValueError("layer (--layer) is for an AnnData object or an .h5ad file.")
        return X
    from anndata import AnnData

    if not isinstance(X, AnnData):
        raise ValueError(f"X is a {type(X).__name__}. Pass the AnnData object that holds it.")
    known = [*["X"] * (X.isbacked or X.X is not None), *filter(None, X.layers)]
    known += ["raw"] * (X.raw is not None)
    if (name := layer or "X") not in known:
        raise ValueError(
            f"There is no matrix {name!r}. Set layer (--layer) to one of {listing(known)}."
            f"{nearest(name, known)}"
        )
    is_layer = layer is not None and layer in X.layers
    holder = X.raw if name == "raw" and not is_layer else X
    matrix = X.layers[name] if is_layer else holder.X
    if hasattr(matrix, "to_memory"):  # It is backed by a file.
        matrix = matrix.to_memory()
    genes = pd.DataFrame(index=holder.var_names)
    matrix = matrix if sparse.issparse(matrix) else np.asarray(matrix)
    with warnings.catch_warnings(action="ignore"):  # Of repeated names, which we number.
        return AnnData(matrix, X.obs.copy(), genes, {_LAYER: layer or X.uns.get(_LAYER)})


class AnnDataSource(Source):
    """Genes that share a name are numbered as scanpy does it: A, A-1, A-2."""

    def __init__(self, X: Any) -> None:
        from anndata.utils import make_index_unique

        super().__init__(X)
        plain = on_layer(X, None)
        self.genes: list[Hashable] = make_index_unique(plain.var_names).tolist()
        self.matrix, self.frame = plain.X, named_apart(plain.obs, self.genes)
        self.names = [*self.genes, *self.frame.columns]
        self.assay: Assay = Assay(self.frame.columns.tolist(), layer=plain.uns[_LAYER])

    @cached_property
    def _position_of(self) -> dict[Hashable, int]:
        return {name: j for j, name in enumerate(self.genes)}

    def table(self, y: Any, task: str) -> Table:
        """The genes alone. `y` may be the name of an annotation."""
        labels = None if y is None else self.role(y, "target")[0]
        return as_table(self.without(self.frame.columns), labels, task)

    def role(self, given: Any, role: str) -> tuple[pd.Series, Hashable | None]:
        check_paired(self.frame, given, "y" if role == "target" else role)
        return super().role(given, role)

    def column(self, name: Hashable) -> pd.Series:
        return self.columns([name])[name]

    def columns(self, names: Sequence[Hashable]) -> pd.DataFrame:
        if not (genes := [name for name in names if name in self._position_of]):
            return self.frame[list(names)].copy()
        cells = self.matrix[:, [self._position_of[name] for name in genes]]
        frame = pd.DataFrame(
            cells.toarray() if sparse.issparse(cells) else cells, self.frame.index, genes
        )
        return pd.concat([frame, self.frame], axis=1)[list(names)]

    def without(self, unwanted: Collection[Hashable]) -> Table:
        table, names, levels = as_table(self.matrix), self.genes, {}
        source, has_missing = table.source, table.has_missing
        if kept := [name for name in self.frame.columns if name not in unwanted]:
            more = as_table(self.frame[kept])
            cells = more.dense().T
            if table.is_sparse:
                source = sparse.hstack([source, sparse.csc_array(cells)], format="csc")
            else:
                source = np.hstack([source, cells])
            levels = {len(names) + j: found for j, found in more.source_levels.items()}
            names, has_missing = [*names, *kept], has_missing or more.has_missing
        shown = np.flatnonzero([name not in unwanted for name in names])
        return Table(source, shown, has_missing, names, levels)
