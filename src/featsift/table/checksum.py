"""A table's fingerprint."""

import hashlib

import numpy as np

from featsift.table.table import Table


def checksum(table: Table) -> str:
    """A SHA-256 of the columns and the target as they were understood, whatever file held them."""
    digest = hashlib.sha256(repr((table.names(), table.y.labels.tolist())).encode())
    if table.is_sparse:
        sizes = np.diff(table.source.indptr)[table.positions]
        digest.update(np.append(0.0, sizes).cumsum().data)
        for name in ("indices", "data"):
            for _, block in table.csc_blocks():
                digest.update(getattr(block, name).astype(np.float64).data)
    else:
        for part in table.map_columns(lambda _a, _b, block: hashlib.sha256(block.data).digest()):
            digest.update(part)
        digest.update(repr([levels.tolist() for levels in table.source_levels.values()]).encode())
    return digest.hexdigest()
