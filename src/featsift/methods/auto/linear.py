"""The search for wide tables: a few columns that imitate a ridge regression on all of them.

With few rows, columns that fit the target best fit its noise too. The teacher, a ridge regression
that favours the columns which matter on their own, has averaged much of that noise away. Columns
are added under a penalty that grows with the noise, so that several may share one signal.
"""

import numpy as np

from featsift.methods.auto.forward import forward_ridge
from featsift.methods.copies import put_copies_last
from featsift.methods.lasso.averaging import averaged_ranking
from featsift.methods.products import multiply, telling_pairs
from featsift.methods.ranking import best_first
from featsift.models.effects import LevelEffects
from featsift.models.ridge import Ridge
from featsift.runtime.arrays import Ints
from featsift.table.encoder import Encoder, Style
from featsift.table.table import Table
from featsift.table.targets.amounts import SquaredLoss
from featsift.table.targets.loss import constant_raw, derivatives

_STYLE = Style(trims=True, whitens=True, marks_from=0.05)
_TAUGHT, _PENALTY, _LEAST_NOISE = 1_000, 0.7, 0.01


def average_path(table: Table, n_steps: int, n_kept: int) -> Ints:
    """As `imitate`, for a loss that is far from squares: shares along an elastic-net path."""
    variables = Encoder.fit(LevelEffects.fit(table)[1], _STYLE)[1]
    rows, keep = table.rows, np.arange(n_kept)
    found = averaged_ranking(variables, rows.loss(), n_steps, offsets=rows.offsets, free=keep)
    order = best_first(found.scores)
    put_copies_last(table, order, min(2 * n_steps, len(order)), keep)
    return order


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
    # With more rows than variables, the fit itself is sure enough.
    width = min(1, len(features) / len(weights)) ** 2
    roots, penalty = np.sqrt(weights), _PENALTY * len(weights) * np.sqrt(noise) * width
    lesson = teacher.scores(favoured) * roots
    luck = np.sqrt(variables.dimensions)
    return forward_ridge(features * roots, owners, luck, lesson, penalty, n_kept, n_steps)
