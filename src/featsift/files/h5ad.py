"""AnnData's files: a matrix of cells by genes, often sparse, and a table of the cells."""

import io
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from featsift.files.matrices import as_frame, check_indices
from featsift.files.names import group_repeats
from featsift.files.options import option
from featsift.files.request import Request
from featsift.files.samples import join_samples
from featsift.files.source import parsing, read_bytes, stoppably
from featsift.runtime.memory import require_memory
from featsift.table.anndata_source import AnnDataSource, on_layer
from featsift.table.assay import Assay
from featsift.table.names import find_column


def read_h5ad(path: Path, request: Request) -> pd.DataFrame:
    source = AnnDataSource(_load(path, request))
    if request.is_sheet:
        return source.assay.mark(source.frame.copy())
    chosen = request.choose([str(name) for name in source.names])
    if request.wanted is not None:
        chosen -= set(request.maybe_ids)  # Its rows have names.
        return Assay().mark(source.columns([name for name in source.names if name in chosen]))
    genes = as_frame(source.matrix, source.genes).set_axis(source.frame.index)
    return source.assay.mark(pd.concat([genes, source.frame], axis=1))


def read_anndata(
    path: Path, request: Request, sheet: pd.DataFrame | None, target: str | None
) -> tuple[Any, pd.Series | None]:
    """The AnnData object and the target. A frame of a large matrix would need thrice the memory."""
    cells = _load(path, request)
    if sheet is not None:
        cells.obs = join_samples(cells.obs, sheet, request.notes)
    if target is None:
        return cells, None
    source = AnnDataSource(cells)
    name = find_column(target, list(map(str, source.names[::-1])), "The target (-t)")
    if name in source.frame:
        cells.obs = source.frame.drop(columns=name)
    return cells, source.column(name)


def _load(path: Path, request: Request) -> Any:
    try:
        import anndata
        import h5py
    except ImportError:
        raise ValueError(".h5ad files need anndata: pip install anndata.") from None
    options = request.options
    if options.features_in_rows:
        raise ValueError(f"It has a row per sample, so do not set {option('features_in_rows')}.")
    file: Any = io.BytesIO(read_bytes(path)) if path.suffix.lower() == ".gz" else path
    sizes: list[int] = []
    with parsing("an .h5ad file"):
        with h5py.File(file, "r") as content:
            content.visititems(lambda _, item: sizes.append(getattr(item, "nbytes", 0)))
        require_memory(sum(sizes), "Reading it", "Save fewer cells, genes or layers.")
        whole = stoppably(lambda: anndata.read_h5ad(file))
    with warnings.catch_warnings(action="ignore"):
        cells = on_layer(whole, options.layer)
        check_indices(cells.X)
        if options.missing:
            cells.obs = cells.obs.mask(cells.obs.isin([*options.missing, *options.missing_numbers]))
        if len(repeated := cells.var_names[cells.var_names.duplicated()]):
            request.notes.add("Some genes share a name: {}.", *repeated)
            if options.duplicates in ("first", "mean"):
                cells = anndata.AnnData(*_merged(cells, options.duplicates))
    return cells


def _merged(cells: Any, duplicates: str) -> tuple[Any, ...]:
    groups = group_repeats(cells.var_names.tolist(), duplicates)
    sizes = np.array([len(group) for group in groups.values()])
    weights = (
        np.repeat(1 / sizes, sizes),
        np.concatenate(list(groups.values())),
        np.r_[0, sizes.cumsum()],
    )
    means = cells.X @ sparse.csc_array(weights, (cells.n_vars, len(groups)))
    return means, cells.obs, pd.DataFrame(index=list(groups)), cells.uns
