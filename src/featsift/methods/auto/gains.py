"""How much each variable would help soft nearest neighbours to predict the target.

Row i takes row j as its neighbour with probability p_ij, which falls as exp(-distance / T). Its
chance of being right is P_i = sum_j p_ij s_ij, where s_ij says how far their targets agree. A
variable's gain is the slope of sum_i log(P_i + floor) as it enters the squared distance, which is
sum_ij G_ij (x_i - x_j)^2 with G_ij = p_ij (P_i - s_ij) / (P_i + floor): one matrix product for all.
Its whole gain is T times the change in that sum once it has entered, which costs a pass of its own.
"""

import numpy as np

from featsift.runtime.arrays import Array, Floats, Ints
from featsift.runtime.kernel import kernel
from featsift.table.targets.base import Target

MOST_ROWS = 6_000
_BATCH_ROWS, _RUN = 600, 8
_IMBALANCE = 3
_FLOOR = np.float32(0.05)  # Keeps a mislabelled row from steering the search.


def draw_rows(target: Target, rng: np.random.Generator, count: int = MOST_ROWS) -> Ints:
    """At most about `count` rows. Only the common classes are thinned.

    So is a class that dwarfs the rest: a gain rests on pairs of the rarer rows in one batch.
    """
    n_rows = len(target.values)
    if not target.n_classes:
        return np.sort(rng.permutation(n_rows)[:count])
    sizes = np.bincount(target.values)
    ascending = np.sort(sizes)
    room = count - np.cumsum(ascending) + ascending
    most = max(2.0, float((room / np.arange(len(sizes), 0, -1)).max()))
    most = min(most, max(_IMBALANCE * int(ascending[:-1].sum()), 2 * _BATCH_ROWS))
    return np.flatnonzero(rng.random(n_rows) < most / sizes[target.values])


def deal_batches(target: Target, rng: np.random.Generator) -> list[Ints]:
    """Neighbours are sought within batches, so that time grows only linearly with the rows.

    Rows are dealt in short runs of one class, so that even a small class has company.
    """
    n_rows = len(target.values)
    n_batches = -(-n_rows // _BATCH_ROWS)
    order = np.lexsort((rng.random(n_rows), target.values))
    batch_of = np.arange(n_rows) // _RUN % n_batches
    return [np.sort(order[batch_of == batch]) for batch in range(n_batches)]


def agreements(target: Target, batches: list[Ints]) -> list[Array]:
    """s_ij for each batch: the same class or not, or the nearness of two ranks."""
    if target.n_classes:
        return [np.equal.outer(*[target.values[rows]] * 2).astype(np.float32) for rows in batches]
    ranks = target.ranked().basis()[:, 0].astype(np.float32)
    return [np.exp(-2 * np.square(ranks[rows, None] - ranks[rows])) for rows in batches]


def squared_distances(values: Array) -> Array:
    """Between rows i and j, less a term in i alone, on which no probability depends."""
    distances = values.T @ values
    distances *= -2
    distances += np.einsum("vi,vi->i", values, values)
    return np.asarray(distances)


def gains(values: Array, distances: Array, agreement: Array, n_columns: int) -> Floats:
    """Each variable's gain in one batch, where `distances` come from `n_columns` columns."""
    weights = _nearness(distances, n_columns)
    totals = weights.sum(axis=1)
    right = np.einsum("ij,ij->i", weights, agreement) / totals
    weights *= right[:, None] - agreement
    weights /= (totals * (right + _FLOOR))[:, None]
    # Rows of G sum to zero, so of the squares only the column sums are left.
    weights[np.diag_indices(len(weights))] -= weights.sum(axis=0) / 2
    return np.asarray(-2 * np.einsum("vi,vi->v", values @ weights, values), np.float64)


def whole_gains(values: Array, distances: Array, agreement: Array, n_columns: int) -> Floats:
    """What `gains` estimates. The slope overrates a variable that sets a few rows far apart."""
    temperature = _temperature(n_columns)
    scaled = np.vstack([np.zeros_like(values[0]), values]) / np.float32(np.sqrt(temperature))
    rights = _chances_of_being_right(scaled, _nearness(distances, n_columns), agreement)
    likelihoods = np.log(rights + _FLOOR, dtype=np.float64).sum(axis=1)
    return np.asarray(temperature * (likelihoods[1:] - likelihoods[0]))


def _temperature(n_columns: int) -> float:
    """Distances spread as the root of the number of columns, so this keeps neighbours as soft."""
    return float(1.5 * np.sqrt(n_columns + 1))


def _nearness(distances: Array, n_columns: int) -> Array:
    """p_ij, with each row's largest as 1."""
    weights = distances * np.float32(-1 / _temperature(n_columns))
    np.fill_diagonal(weights, -np.inf)
    weights -= weights.max(axis=1, keepdims=True)
    np.exp(np.maximum(weights, -30, out=weights), out=weights)  # Denormal numbers are slow.
    return np.asarray(weights)


@kernel(reorder=True)
def _chances_of_being_right(values: Array, nearness: Array, agreement: Array) -> Array:
    """P_i once each variable has entered. (1 + u / 16)^-16 stands for exp(-u), to be vectorised."""
    rights, one = np.empty_like(values), np.float32(1)
    for i in range(len(nearness)):
        for v in range(len(values)):
            right = total = np.float32(0)
            for j in range(len(nearness)):
                step = values[v, i] - values[v, j]
                weight = one / (one + step * step * np.float32(1 / 16))
                for _ in range(4):
                    weight *= weight
                weight *= nearness[i, j]
                right += weight * agreement[i, j]
                total += weight
            rights[v, i] = right / total
    return rights
