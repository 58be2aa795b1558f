import numpy as np
import pytest
from sklearn import metrics as theirs

from featsift.evaluation import metrics
from featsift.models.base import Outputs
from featsift.table.targets.kinds import as_target

THEIRS = {
    "accuracy": theirs.accuracy_score,
    "balanced_accuracy": theirs.balanced_accuracy_score,
    "roc_auc": theirs.roc_auc_score,
    "average_precision": theirs.average_precision_score,
    "neg_log_loss": theirs.log_loss,
    "neg_brier_score": theirs.brier_score_loss,
    "r2": theirs.r2_score,
    "neg_mean_absolute_error": theirs.mean_absolute_error,
    "neg_mean_squared_error": theirs.mean_squared_error,
    "neg_root_mean_squared_error": theirs.root_mean_squared_error,
    "neg_mean_poisson_deviance": theirs.mean_poisson_deviance,
    "neg_mean_gamma_deviance": theirs.mean_gamma_deviance,
    "neg_mean_squared_log_error": theirs.mean_squared_log_error,
}


@pytest.mark.parametrize("name", THEIRS)
@pytest.mark.parametrize("seed", range(3))
def test_formulas_are_scikit_learns_under_any_weights(name, seed):
    rng = np.random.default_rng(seed)
    guess, weights = rng.integers(1, 9, size=40) / 9, rng.integers(4, size=(2, 40)) * 1.0
    if name == "r2" or "mean" in name:
        truth, prediction = as_target(rng.lognormal(size=40)), Outputs(guess)
    else:
        truth, prediction = as_target(np.arange(40) % 2), Outputs(np.c_[1 - guess, guess])
    guess = guess > 0.5 if "accuracy" in name else guess
    expected = [THEIRS[name](truth.values, guess, sample_weight=each) for each in weights]
    formula = metrics.as_metric(name, truth).formula
    found = formula.compute(truth, formula.takes(prediction, truth), weights)
    assert (-found if name.startswith("neg") else found) == pytest.approx(expected)
