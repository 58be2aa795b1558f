import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import log_loss, mean_squared_error

from featsift.runtime import elementary
from featsift.table.targets.kinds import as_target
from featsift.table.targets.loss import LINKS, constant_raw, derivatives, row_losses

rng = np.random.default_rng(0)
TARGETS = [rng.normal(size=40), rng.integers(2, size=40), rng.integers(4, size=40)]
WEIGHTS = rng.random(40)


@pytest.mark.parametrize("y", TARGETS, ids=["amounts", "two classes", "four classes"])
def test_values_are_scikit_learns_and_derivatives_their_differences(y):
    loss = as_target(y).loss(WEIGHTS)
    start = constant_raw(loss)
    assert_allclose(derivatives(loss, start)[0].sum(axis=1), 0, atol=1e-9)

    raw = np.random.default_rng(1).normal(size=start.shape)
    theirs, share = (mean_squared_error, 0.5) if y.dtype.kind == "f" else (log_loss, 1)
    expected = share * theirs(y, LINKS[loss.link](raw), sample_weight=WEIGHTS)
    assert row_losses(loss, raw).sum() / WEIGHTS.sum() == pytest.approx(expected)
    gradients, curvatures = derivatives(loss, raw)
    for out, step in enumerate(1e-3 * np.eye(len(raw))[:, :, None]):
        low, here, high = (row_losses(loss, raw + sign * step) for sign in (-1, 0, 1))
        assert_allclose(gradients[out], (high - low) / 2e-3, atol=1e-6)
        assert_allclose(curvatures[out], (high - 2 * here + low) / 1e-6, atol=1e-5)


def test_exp_and_log_are_numpys():
    points = np.linspace(-690, 690, 1001) + 0.1
    assert_allclose([elementary.exp(x) for x in points], np.exp(points), rtol=1e-12)
    assert_allclose([elementary.log(x) for x in np.exp(points)], points, rtol=1e-12)
