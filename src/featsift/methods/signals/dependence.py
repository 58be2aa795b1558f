"""Rows whose noise is not independent: those of one group, or neighbours in time."""

import numpy as np
from scipy import sparse

from featsift.methods.signals.geometry import Geometry
from featsift.runtime.arrays import Floats, Ints
from featsift.table.rows import Rows

_MOST_ALIKE = 0.99
_ALIKE_LABELS = 0.9  # A subject's label is the subject's, although a few of its rows differ.


def is_dependent(rows: Rows) -> bool:
    return rows.groups is not None or rows.times is not None


def whitening(rows: Rows, outputs: Floats, noise: Floats) -> tuple[Geometry, Ints]:
    """The geometry for noise like this, and the independent unit of each whitened row."""
    units = rows.units()
    sizes, each = np.bincount(units), np.arange(len(units))
    means = sparse.csr_array((1 / sizes[units], (units, each)))
    if rows.times is not None:
        in_order = means[np.argsort(means @ rows.times, kind="stable")]
        noise = noise @ in_order.T
        steps = np.square(np.diff(noise)).mean() / (2 * np.square(noise).mean() + 1e-300)
        alike = max(0.0, 1 - float(steps))  # Noise is this share of the last, and some of its own.
        alike = min(1.0, alike + (1 + 3 * alike) / len(sizes))  # Kendall's bias of that estimate.
        stretches = np.arange(len(sizes) - 1) // round(len(sizes) ** (1 / 3))
        return Geometry(mixing=in_order[1:] - alike * in_order[:-1]), stretches
    if sizes.max() == 1:
        return Geometry(), units
    if _likeness(outputs, units) >= (_ALIKE_LABELS if rows.y.n_classes else _MOST_ALIKE):
        return Geometry(mixing=means), np.arange(len(sizes))
    alike = min(_likeness(noise, units), _MOST_ALIKE)  # An intercept per group, drawn at random.
    shrinks = 1 - np.sqrt((1 - alike) / (1 - alike + sizes * alike))
    sums = sparse.csr_array((sizes[units] ** -0.5, (units, each)))
    return Geometry(sums=sums, shrinks=shrinks), units


def _likeness(centred: Floats, units: Ints) -> float:
    """The correlation between two rows of a group, from the spread within groups."""
    sizes = np.bincount(units)
    between = sum(np.square(np.bincount(units, row)) @ (1 / sizes) for row in centred)
    whole = np.square(centred).sum() + 1e-300
    within = (whole - between) / (len(units) - len(sizes))
    return max(0.0, float(1 - within * (len(units) - 1) / whole))
