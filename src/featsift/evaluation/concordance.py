"""Harrell's C: of the pairs of rows whose order is known, the share that the risks get right."""

import numpy as np

from featsift.runtime.arrays import Array, Floats, Ints, Mask
from featsift.runtime.kernel import kernel

_TIED = 1e-8  # Risks this close are equal, as in scikit-survival.


def c_index(truth: Array, risks: Floats, weights: Floats | None = None) -> float:
    """`truth` holds events and times. A pair weighs the product of its rows' weights."""
    weights = np.ones(len(risks)) if weights is None else weights
    # From the last row to leave. At one time, the censored rows outlast those with the event.
    order = np.lexsort((truth["event"], -truth["time"]))
    ladder, risks = np.sort(risks), risks[order]
    below, upto = ladder.searchsorted(risks - _TIED), ladder.searchsorted(risks + _TIED, "right")
    outcomes = truth["time"][order], truth["event"][order], weights[order].astype(np.float64)
    right, pairs = _count_pairs(*outcomes, ladder.searchsorted(risks), below, upto)
    return right / pairs if pairs else np.nan


@kernel
def _count_pairs(
    times: Floats, events: Mask, weights: Floats, rungs: Ints, below: Ints, upto: Ints
) -> tuple[float, float]:
    """A Fenwick tree holds, by rung of risk, the weight of the rows that outlast row i."""
    tree, n_added, added, right, pairs = np.zeros(len(times) + 1), 0, 0.0, 0.0, 0.0
    for i in range(len(times)):
        if not events[i]:
            continue
        while times[n_added] > times[i] or not events[n_added]:
            node = rungs[n_added] + 1
            while node < len(tree):
                tree[node] += weights[n_added]
                node += node & -node
            added, n_added = added + weights[n_added], n_added + 1
        pairs += weights[i] * added
        for node in (below[i], upto[i]):
            while node:
                right += weights[i] * tree[node] / 2
                node &= node - 1
    return right, pairs
