"""The sampler and its parts, against brute force and plain twins."""

from itertools import combinations, product
from math import factorial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, stats

from featsift.methods.signals.dependence import whitening
from featsift.methods.signals.geometry import Geometry
from featsift.methods.signals.sampler import Model, draw_models
from featsift.methods.signals.sets import grow_sets
from featsift.methods.signals.tails import handicaps
from featsift.methods.signals.terms import Terms
from featsift.table.source import as_source


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


@pytest.mark.parametrize("n_outputs", [1, 2])
def test_draws_follow_the_posterior_over_all_models(n_outputs):
    rng = np.random.default_rng(0)
    n_rows, variances, counts = 30, np.array([4.0, 40.0]), np.array([1.0, 0.5])
    X = unit(rng.normal(size=(5, n_rows)) + rng.normal(size=n_rows))
    Y = unit(rng.normal(size=(n_outputs, n_rows)) + 2 * X[0] + 2 * X[3])
    families, odds = np.array([0, 0, 1, 2, 2]), np.array([1, 0.3, 1, 0.5, 0.2])
    entry = np.array([0.2, 0.3, 0.4])

    exact, total = np.zeros(5), 0.0
    for terms in (list(each) for size in range(5) for each in combinations(range(5), size)):
        present = np.unique(families[terms])
        prior = odds[terms].prod() * entry[present].prod() * factorial(len(present))
        for grades in map(list, product(range(2), repeat=len(terms))):
            urn = [(counts[g] + grades[:i].count(g)) / (1.5 + i) for i, g in enumerate(grades)]
            covariance = np.eye(n_rows) + X[terms].T * variances[grades] @ X[terms]
            errors = np.diag(Y @ np.linalg.solve(covariance, Y.T))
            evidence = np.prod(errors ** (-n_rows / 2) / np.sqrt(np.linalg.det(covariance)))
            exact[terms] += (weight := prior * np.prod(urn) * evidence)
            total += weight

    gram, starts = np.float32(X @ X.T), np.array([0, 2, 3, 5])
    model = Model(gram, Y @ X.T, 30.0, families, starts, odds, entry[families], variances, counts)
    draws = draw_models(model, 4, 10, 12_000, [0])
    shares = np.bincount(draws[draws >= 0], minlength=5) / len(draws)
    assert_allclose(shares, exact / total, atol=0.02)


def test_terms_are_the_same_dense_or_sparse_and_match_scipy():
    rng = np.random.default_rng(1)
    X = rng.integers(-3, 4, (50, 4)) * (rng.random((50, 4)) < 0.6) * 1.0
    X[:, 2], X[:, 3] = X[:, 2] > 0, X[:, 3] + 9
    ranks = (stats.rankdata(X, axis=0).T - 0.5) / 50 - 0.5
    expected = np.vstack([stats.zscore(X).T, ranks, ranks**2])
    expected[[6, 10]] = 0  # A flag has no curves.
    for stored in (X, sparse.csr_array(X)):
        difference = Terms.of(as_source(stored).table(None, "auto")).dense(slice(None)) - expected
        assert_allclose(np.ptp(difference, axis=1), 0, atol=1e-5)


@pytest.mark.parametrize("store", [np.float32, sparse.csr_array])
def test_groups_get_generalised_least_squares(store):
    rng = np.random.default_rng(2)
    groups = np.sort(rng.integers(8, size=40))
    y = rng.normal(size=8)[groups] + rng.normal(size=40)
    rows = as_source(np.eye(40)).table(y, "auto").with_rows(groups=groups).rows
    noise, same = (y - y.mean())[None], groups[:, None] == groups
    within = np.square(y - same @ y / same.sum(axis=1)).sum() / (40 - len(set(groups)))
    alike = 1 - within / y.var(ddof=1)
    precision = np.linalg.inv(np.eye(40) + alike / (1 - alike) * same)
    X, known = rng.normal(size=(6, 40)), np.vstack([np.ones(40), rng.normal(size=40)])
    pulled = known @ precision
    expected = X @ (precision - pulled.T @ np.linalg.solve(pulled @ known.T, pulled)) @ X.T

    geometry = whitening(rows, noise, noise)[0].knowing(known)
    assert_allclose(geometry.gram(store(X)), expected, atol=1e-4)
    assert_allclose(geometry.scales(store(X)), np.diag(expected) ** -0.5, rtol=1e-4)


def test_a_rare_flag_is_handicapped_to_its_exact_tail():
    n_rows, hurdle = 1_000, 8.0
    flag, y = np.arange(n_rows) < 12, np.arange(n_rows) % 20 == 0
    geometry = Geometry().knowing(np.ones((1, n_rows)))
    terms = Terms(np.float32([flag]), np.zeros((1, 2), int), np.zeros(1, int))
    (handicap,) = handicaps(terms, geometry.residuals(y[None] * 1.0), geometry, hurdle)

    overlap = stats.hypergeom(n_rows, y.sum(), flag.sum())
    counts = np.arange(13)
    evidence = -n_rows / 2 * np.log1p(-np.square(counts - overlap.mean()) / overlap.var() / n_rows)
    plain, handicapped = (overlap.pmf(counts[evidence > h]).sum() for h in (8, 8 + handicap))
    assert plain > np.exp(-hurdle) > handicapped > np.exp(-2 * hurdle)


def test_a_set_joins_columns_that_take_turns_but_not_those_that_come_together():
    turn = np.arange(100) % 10
    hits = np.array([turn < 6, turn >= 6, turn >= 0, turn == 3])
    alike = grow_sets(hits, lambda lead, others: np.ones(len(others)))
    assert [members.tolist() for members in alike] == [[2], [0, 1]]
    apart = grow_sets(hits, lambda lead, others: np.zeros(len(others)))
    assert [members.tolist() for members in apart] == [[2], [0], [1]]
