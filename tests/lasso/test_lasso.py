import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from benchmarks.lasso import coefficients, glmnet
from benchmarks.workloads import Unavailable
from featsift.methods.lasso.averaging import averaged_ranking
from featsift.methods.lasso.path import follow_path
from featsift.methods.lasso.selector import Lasso
from featsift.table.convert import as_table
from featsift.table.encoder import standardize
from featsift.table.targets.kinds import as_target
from featsift.table.targets.loss import derivatives
from featsift.table.targets.survival import Survival
from featsift.table.variables import Variables

rng = np.random.default_rng(0)
N = 200
X = rng.normal(size=(N, 30)) + 0.5 * rng.normal(size=(N, 1))
CAUSE, WEIGHTS, OFFSETS = X[:, 3] - X[:, 8] + X[:, 20], rng.random(N) + 0.2, rng.normal(size=N) / 3
NOISY = X[:, [3, 8, 20]] + rng.normal(size=(N, 3)) / 2
TARGETS = {
    "numbers": as_target(50 * (CAUSE + rng.normal(size=N))),
    "two classes": as_target(CAUSE + rng.normal(size=N) > 0),
    "three classes": as_target(NOISY.argmax(axis=1)),
    "counts": as_target(rng.poisson(np.exp(CAUSE / 2)), "count"),
    "survival": Survival.of(rng.exponential(np.exp(-CAUSE)).round(1), rng.random(N) < 0.7),
    "several numbers": as_target(NOISY * [1, 100, 0.01]),
    "several flags": as_target(NOISY > 0),
    "mostly zero": as_target(rng.poisson(np.exp(CAUSE - 2)) * rng.gamma(5, 9, N), "count"),
}


def peer(*arguments, **options):
    try:
        return glmnet(*arguments, **options)
    except Unavailable as reason:
        pytest.skip(str(reason))


def proximal_gradient(variables, loss, penalty, l1_ratio, free):
    """The plain twin: small steps on all the variables at once."""
    matrix, start = variables.matrix, loss.start()[:, None]
    coef, shrinks = np.zeros((len(start), len(matrix))), np.ones(len(variables.columns)) * penalty
    shrinks[free] = 0
    gradients, curvatures = derivatives(loss, start + coef @ matrix)
    rate = 0.1 / curvatures.mean()
    unit = np.sqrt(np.mean(gradients**2)) if loss.link == "identity" else 1
    for _ in range(2500):
        gradients = derivatives(loss, start + coef @ matrix)[0] / N
        start = start - rate * gradients.sum(axis=1, keepdims=True)
        coef = coef - rate * gradients @ matrix.T
        norms = np.sqrt(variables.per_column(np.square(coef).sum(axis=0))) + 1e-300
        left = (1 - rate * shrinks * l1_ratio * np.sqrt(variables.dimensions) / norms).clip(0)
        coef *= variables.spread(left / (1 + rate * shrinks * (1 - l1_ratio) / unit))
    return coef


@pytest.mark.parametrize("name", TARGETS)
def test_the_path_is_the_plain_twins_with_text_and_a_free_column(name):
    frame = pd.DataFrame(X[:, :12]).assign(text=pd.qcut(X[:, 20], 4).astype(str))
    variables, loss = standardize(as_table(frame), False), TARGETS[name].loss(np.ones(N))
    options = {"l1_ratio": 0.7, "free": np.array([1])}
    penalty = next(follow_path(variables, loss, **options)).penalty / 5
    ours = coefficients(variables, loss, penalty, tolerance=1e-7, **options)
    assert ours[:, 12:].all()
    ours -= ours.mean(axis=0) * (loss.link == "softmax")  # A shift of all classes changes nothing.
    assert_allclose(ours, proximal_gradient(variables, loss, penalty, **options), atol=1e-4)


@pytest.mark.parametrize("name", list(TARGETS)[:6])
def test_coefficients_are_glmnets(name):
    target = TARGETS[name]
    alpha, offsets = (1, None) if name == "several numbers" else (0.6, OFFSETS[:, None])
    offsets = offsets if name in ("two classes", "counts", "survival") else None
    shifts = 0 if offsets is None else OFFSETS
    _, (penalty,), theirs = peer("exact", X, target, alpha, 25, WEIGHTS, shifts)
    centred = X - np.average(X, 0, WEIGHTS)
    sds = np.sqrt(np.average(centred**2, 0, WEIGHTS))
    variables, options = Variables.plain((centred / sds).T), {"l1_ratio": alpha, "offsets": offsets}
    ours = coefficients(variables, target.loss(WEIGHTS), penalty, tolerance=1e-8, **options)
    assert_allclose((ours / sds).ravel(), theirs, atol=1e-5 * np.abs(theirs).max())


def test_unpenalised_cox_is_that_of_rs_survival():
    target, few = TARGETS["survival"], X[:, 2:9]
    _, theirs = peer("coxph", few, target, weights=WEIGHTS)
    path = follow_path(Variables.plain(few.T), target.loss(WEIGHTS), free=np.arange(7))
    assert_allclose(next(path).coef[0], theirs, atol=1e-5)


@pytest.mark.parametrize("name", TARGETS)
def test_it_finds_the_causes_and_no_copy(name):
    selector = Lasso(3).fit(np.column_stack([X, -2 * X[:, 3]]), TARGETS[name])
    assert set(selector.order_) == {3, 8, 20}


@pytest.mark.parametrize("name", ["numbers", "three classes", "survival"])
def test_a_sparse_table_gives_the_same_scores(name, monkeypatch):
    monkeypatch.setattr("featsift.methods.lasso.newton._DENSE_CELLS", 0)
    thin = X * (X > 2)
    dense, kept_sparse = (
        Lasso(8, clip=False).fit(each, TARGETS[name]) for each in (thin, sparse.csr_array(thin))
    )
    assert_allclose(dense.scores_, kept_sparse.scores_, rtol=0.01, atol=0.01)


def test_a_subset_is_the_fit_of_that_size_although_columns_leave():
    blend = (X[:, 3] - X[:, 8] + X[:, 20] + X[:, 0])[:, None]
    table, y = np.hstack([blend, X[:, 1:]]), CAUSE + 0.1 * X[:, 5]
    largest = Lasso(10).fit(table, y)
    assert largest.subset(1) == [0]
    assert 0 not in largest.order_[:4]
    for k in range(1, 10):
        assert_array_equal(largest.subset(k), Lasso(k).fit(table, y).order_)


def test_more_columns_than_can_enter_are_still_ranked():
    assert len(set(Lasso(25).fit(X[:8], CAUSE[:8]).order_)) == 25


@pytest.mark.parametrize("l1_ratio", [0, 1.5, "half", np.nan])
def test_a_bad_ratio_is_refused(l1_ratio):
    with pytest.raises(ValueError, match="l1_ratio"):
        Lasso(l1_ratio=l1_ratio).fit(X, CAUSE)


def test_averaging_puts_free_columns_first_and_then_the_causes():
    variables, loss = standardize(as_table(X), False), TARGETS["survival"].loss(np.ones(N))
    first, *others = averaged_ranking(variables, loss, 4, free=np.array([11])).order
    assert (first, set(others)) == (11, {3, 8, 20})


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_covariates_are_as_free_as_kept_columns(convert):
    adjusted = Lasso(4, adjust=[3, 5], clip=False).fit(convert(X), TARGETS["survival"])
    kept = Lasso(6, keep=[3, 5], clip=False).fit(X, TARGETS["survival"])
    assert_array_equal(adjusted.order_, kept.order_[2:])
    assert_allclose(adjusted.scores_[kept.order_[2:]], kept.scores_[kept.order_[2:]], atol=0.01)


def test_a_block_shares_one_norm_and_counts_once():
    blocks = {"pair": [1, 8], "idle": [10, 11, 12, 13]}
    selector = Lasso(6, blocks=blocks).fit(X, CAUSE + X[:, 0] / 9)
    assert selector.scores_[1] == selector.scores_[8] > 0
    assert set(selector.subset(3)) == {1, 3, 8, 20}
    for k in range(1, 6):
        smaller = Lasso(k, blocks=blocks).fit(X, CAUSE + X[:, 0] / 9)
        assert_array_equal(selector.subset(k), smaller.order_)


@pytest.mark.parametrize("name", TARGETS)
def test_whole_weights_are_copies(name):
    copies, target = np.arange(N) % 3, TARGETS[name]
    rows = np.repeat(np.arange(N), copies)
    weighted, copied = Lasso(5).fit(X, target, copies), Lasso(5).fit(X[rows], target.take(rows))
    assert_allclose(weighted.scores_, copied.scores_, rtol=1e-3, atol=1e-3)


def test_columns_outside_the_model_score_by_their_gradients():
    variables, loss = standardize(as_table(X), False), TARGETS["survival"].loss(np.ones(N))
    for point in follow_path(variables, loss):
        gradients = derivatives(loss, point.coef @ variables.matrix[point.columns])[0]
        expected = np.abs(variables.matrix @ gradients[0]) / N / point.penalty
        assert_allclose(point.pressures, expected, atol=1e-6)
        assert expected.max() < 1.02
