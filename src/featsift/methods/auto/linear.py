"""The search for wide tables: a few columns that imitate a ridge regression on all of them.

With few rows, columns that fit the target best fit its noise too. The teacher, a ridge regression
that favours the columns which matter on their own, has averaged much of that noise away. Columns
are added under a penalty that grows with the noise, so that several may share one signal.
"""

import numpy as np

from featsift.methods.association import NEAR_COPY
from featsift.methods.products import multiply, telling_pairs
from featsift.methods.ranking import best_first
from featsift.models.effects import LevelEffects
from featsift.models.ridge import Ridge
from featsift.runtime.arrays import Floats, Ints
from featsift.table.encoder import Encoder, Style
from featsift.table.table import Table
from featsift.table.targets.amounts import SquaredLoss
from featsift.table.targets.loss import constant_raw, derivatives

_STYLE = Style(trims=True, whitens=True, marks_from=0.05)
_TAUGHT, _PENALTY, _LEAST_NOISE = 1_000, 1.5, 0.01


def imitate(table: Table, n_steps: int, n_kept: int) -> Ints:
    """Order a table whose kept columns come first, and then the others by relevance."""
    variables = Encoder.fit(LevelEffects.fit(table)[1], _STYLE)[1]
    loss = table.rows.loss()
    weights = loss.weights / loss.weights.mean()
    pulls = -derivatives(loss, constant_raw(loss, table.rows.offsets))[0] / loss.weights
    pulls -= (pulls @ weights / len(weights))[:, None]
    pulls /= np.sqrt(np.mean(pulls**2 @ weights) / len(weights)) or 1.0

    features, owners = variables.matrix, variables.owners
    pairs = telling_pairs(features, pulls)
    features = np.vstack([features, multiply(features, pairs)]) if len(pairs) else features
    owners = np.vstack([np.column_stack([owners, owners]), owners[pairs]])
    evidence = np.square(features @ (pulls * weights).T).mean(axis=1) / len(weights)
    evidence /= np.sqrt(variables.dimensions[owners[:, 0]])  # Each level adds to a column's luck.
    is_kept = owners.max(axis=1) < n_kept
    live = np.sort(best_first(np.where(is_kept, 1e300, evidence), _TAUGHT + int(is_kept.sum())))
    features, owners = features[live], owners[live]
    features -= (features @ weights / len(weights))[:, None]

    favoured = features * np.sqrt(evidence[live] + 0.1)[:, None]
    ridge = Ridge(table.rows, SquaredLoss(pulls, weights))
    teacher = ridge.fit(favoured)
    misses = np.square(teacher.left_out - pulls[:, ridge.judged]).mean(axis=0)
    noise = np.clip(np.average(misses, weights=weights[ridge.judged]), _LEAST_NOISE, 1)
    roots, penalty = np.sqrt(weights), _PENALTY * len(weights) * np.sqrt(noise)
    lesson = teacher.scores(favoured) * roots
    luck = np.sqrt(variables.dimensions)
    return _forward(features * roots, owners, luck, lesson, penalty, n_kept, n_steps)


def _forward(
    features: Floats,
    owners: Ints,
    luck: Floats,
    lesson: Floats,
    penalty: float,
    n_kept: int,
    n_steps: int,
) -> Ints:
    """Greedy ridge regression. A product brings both its `owners`, and its gain is shared out.

    `residuals` and `lengths` are each feature's products with the lesson and with itself, under
    the inverse of the chosen features' kernel, which `basis` holds as rank-one corrections.
    """
    n_columns, n_rows = len(luck), features.shape[1]
    residuals, squares = features @ lesson.T, np.einsum("vi,vi->v", features, features)
    lengths, likeness = squares + penalty, np.zeros(len(features))
    basis, size = np.empty((len(features), n_rows)), 0
    is_picked, is_in = np.zeros(n_columns, bool), np.zeros(len(features), bool)
    picks: list[int] = []
    first, second = owners.T
    while True:
        # A near-copy would gain only by splitting its twin's penalty.
        novelty = np.minimum((1 - likeness) / (1 - NEAR_COPY**2), 1) ** 2
        gains = np.einsum("vo,vo->v", residuals, residuals) * novelty / lengths
        is_new = ~is_picked[first], ~is_picked[second] & (first != second)
        lead = np.where(is_new[0], first, second)
        merits = np.bincount(lead, gains / (1 + (is_new[0] & is_new[1])), n_columns) / luck
        merits[is_picked] = -1
        if len(picks) >= min(n_steps, n_columns):
            return np.concatenate([picks, best_first(merits)[: n_columns - len(picks)]])
        best = len(picks) if len(picks) < n_kept else int(merits.argmax())
        new = [best]
        if len(picks) >= n_kept and (own := np.flatnonzero(lead == best)).size:
            partner = second[own[gains[own].argmax()]]
            new += [partner] * int(partner != best and not is_picked[partner])
        picks += new
        is_picked[new] = True
        for v in np.flatnonzero(is_picked[first] & is_picked[second] & ~is_in).tolist():
            own_feature = features[v]
            basis[size] = own_feature - basis[:size].T @ (basis[:size] @ own_feature)
            basis[size] /= np.sqrt(lengths[v])
            overlaps, products = (features @ np.column_stack([basis[size], own_feature])).T
            residuals -= np.outer(overlaps, lesson @ basis[size])
            lengths = np.maximum(lengths - overlaps**2, penalty)
            likeness = np.maximum(likeness, products**2 / (squares * squares[v] + 1e-300))
            is_in[v], size = True, size + 1
