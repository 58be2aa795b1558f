"""Whether new rows were among the training rows, by a short hash of each."""

import zlib
from typing import NamedTuple, Self

import numpy as np
from scipy import stats

from featsift.runtime.arrays import Ints
from featsift.table.table import Table

HASH_BITS = 44
_MOST_KEPT = 5_000
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class Seen(NamedTuple):
    """The training rows' `hashes` that are below `limit`. `repeated` is the share of the rows that
    are like another one, which is also how often a fresh row matches one.

    Where most rows repeat, only the hash of the `whole` table can tell it again.
    """

    hashes: Ints
    limit: int
    repeated: float
    whole: int

    @classmethod
    def of(cls, table: Table) -> Self:
        hashes, counts = np.unique(each := _hashes(table), return_counts=True)
        limit = int(hashes[_MOST_KEPT]) if len(hashes) > _MOST_KEPT else 2**HASH_BITS
        repeated = float(counts[counts > 1].sum() / table.n_rows)
        return cls(hashes[:_MOST_KEPT], limit, repeated, _in_order(each))

    def share_of(self, table: Table) -> float:
        """The share of the rows that were seen, or 0 if chance explains the matches."""
        hashes = _hashes(table)
        if _in_order(hashes) == self.whole:
            return 1.0
        is_known = np.isin(hashes[hashes < self.limit], self.hashes)
        n_known, n_tried = int(is_known.sum()), len(is_known)
        # The share that repeats is itself a figure from a sample.
        usual = self.repeated + 3 * np.sqrt(self.repeated / max(len(self.hashes), 1))
        if not n_known or stats.binom.sf(n_known - 1, n_tried, min(usual, 1)) > 1e-3:
            return 0.0
        return n_known / n_tried


def _in_order(hashes: Ints) -> int:
    return zlib.crc32(hashes.astype("<i8").data)


def _hashes(table: Table) -> Ints:
    """Of each row's columns and target, in single precision so that a file's rounding is spared."""
    y = table.y.values
    targets = [y[name] for name in y.dtype.names] if y.dtype.names else y.reshape(len(y), -1).T
    hashes = np.zeros(table.n_rows, np.uint64)
    for values in (*table.dense(), *targets):
        with np.errstate(over="ignore"):
            bits = (np.nan_to_num(values, nan=np.inf) + 0.0).astype(np.float32).view(np.uint32)
        hashes = (hashes + bits + np.uint64(1)) * _MIXER
        hashes ^= hashes >> np.uint64(29)
    return np.asarray((hashes * _MIXER) >> np.uint64(64 - HASH_BITS), np.int64)
