"""How often luck alone ties a column to the target this closely.

One score test serves all. On plain rows it is Mann and Whitney's, Kruskal and Wallis's, Spearman's
or the chi-squared test, by the kinds of the column and the target.
"""

import numpy as np
from scipy import special

from featsift.diagnostics.marginal.design import Design, squares
from featsift.runtime.arrays import Floats
from featsift.table.targets.amounts import Amounts


def p_values(design: Design, block: Floats) -> Floats:
    """`block[j]` has orthonormal rows that span what the covariates leave of column j."""
    axes, n_rows = design.axes, block.shape[2]
    products = (block.reshape(-1, n_rows) @ axes.T).reshape(len(block), -1, len(axes))
    freedom = products[0].size
    n_free = max(n_rows - len(design.curved), 1)
    variance, n_units = np.full(len(block), 1 / n_free), n_rows
    if not design.is_plain:
        variance = _variance(design, block, n_free)
        n_units = n_rows if design.members is None else design.members.shape[0]

    # The association falls into pairs: a mix of the column's variables, and one of the target's.
    if block.shape[1] == 1:
        sizes = np.sqrt(squares(products))
        own, turns = block, products / np.maximum(sizes, 1e-300)[..., None]
    else:
        mixes, sizes, turns = np.linalg.svd(products, full_matrices=False)
        own = mixes.transpose(0, 2, 1) @ block
    if len(axes) == 1:
        other_skew = turns[..., 0] ** 3 * _cubes(axes)
    else:
        other_skew = _cubes(turns.reshape(-1, len(axes)) @ axes).reshape(sizes.shape)
    z = sizes / np.sqrt(np.maximum(variance, 1e-300))[:, None]
    # A rare value in a rare class meets it by luck far more often than a normal curve allows.
    skew = np.maximum(_cubes(own) * other_skew * n_rows / np.sqrt(n_units), 1e-6)
    z = np.minimum(z, 6 / skew * (np.cbrt(1 + skew * z / 2) - 1) + skew / 6)  # Wilson, Hilferty.

    if design.is_plain and isinstance(design.rows.y, Amounts) and n_free > max(freedom, 10):
        explained = np.minimum(squares(z) / n_free, 1 - 1 / n_free**2)
        return np.asarray(special.betaincc(freedom / 2, (n_free - freedom) / 2, explained))
    return np.asarray(special.chdtrc(freedom, squares(z)))


def _cubes(block: Floats) -> Floats:
    return np.asarray(np.vecdot(block * block, block))


def _variance(design: Design, block: Floats, n_free: int) -> Floats:
    """Of a product: as if groups and their rows were shuffled, or as the groups' own sums vary.

    The first misses what changes from group to group, and the second misses rare events.
    """
    axes, members, n_rows = design.axes, design.members, block.shape[2]
    flat, freedom = block.reshape(-1, n_rows), block.shape[1] * len(axes)
    if members is None:
        shuffled, summed = np.full(len(flat), len(axes) / n_free), np.square(flat) @ squares(axes.T)
    else:
        sizes = members.sum(axis=1)
        own, other = (np.square(members @ each.T) for each in (flat, axes))
        between, other_between = (1 / sizes) @ own, ((1 / sizes) @ other).sum()
        n_groups = n_rows**2 / np.square(sizes).sum()
        shuffled = between * other_between / max(n_groups - 1, 1)
        shuffled += (1 - between) * (len(axes) - other_between) / max(n_rows - len(sizes), 1)
        summed = np.sum([squares((members @ (flat * axis).T).T) for axis in axes], axis=0)
    both = np.reshape([shuffled, summed], (2, len(block), -1)).sum(axis=2)
    return np.asarray(both.max(axis=0) / freedom)


def q_values(p: Floats) -> Floats:
    """Benjamini and Hochberg's, over the columns that have a p-value."""
    order = np.argsort(p)[: np.count_nonzero(p == p)]
    q = np.full(len(p), np.nan)
    scaled = p[order] * len(order) / np.arange(1, len(order) + 1)
    q[order] = np.minimum.accumulate(scaled[::-1])[::-1]
    return q
