"""A score for each of several targets."""

from collections.abc import Hashable, Sequence

import numpy as np

from featsift.evaluation import formulas
from featsift.evaluation.folds import Fold
from featsift.evaluation.judge import Outcome
from featsift.evaluation.metrics import outputs
from featsift.table.rows import Rows
from featsift.table.targets.several import Several


def target_scores(
    rows: Rows, folds: Sequence[Fold], outcomes: Sequence[Outcome]
) -> dict[Hashable, float]:
    """Each one's AUC or R squared, over the folds that can score it. Empty for a single target."""
    if not isinstance(target := rows.y, Several):
        return {}
    formula, found = formulas.roc_auc if target.are_flags else formulas.r2, []
    for (_, test), outcome in zip(folds, outcomes, strict=True):
        own = rows.take(test)
        weights = np.ones(len(test)) if own.weights is None else own.weights
        said = outputs(outcome.prediction, own.y)
        found.append(formulas.each_target(formula, own.y, said, weights[None])[:, 0])
    return dict(zip(target.names, formulas.mean_of_scored(np.array(found)).tolist(), strict=True))
