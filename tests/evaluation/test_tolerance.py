"""The rule for k in `select`."""

from dataclasses import replace

import numpy as np
import pytest

from featsift.evaluation.curve import Curve, coarse_sizes

KS = coarse_sizes(1, 50)


def curve(means, noise=0.0):
    wobble = np.random.default_rng(0).normal(size=(len(KS), 5))
    return Curve(KS, means[:, None] + noise * (wobble - wobble.mean(axis=1, keepdims=True)), 0.5)


@pytest.mark.parametrize(("tolerance", "k"), [(0, 50), (0.02, 30), (0.1, 9), (0.5, 2)])
def test_it_is_the_fewest_that_keep_that_share_of_the_lead(tolerance, k):
    found = curve(0.9 - 0.4 / KS)
    assert KS[found.choose("tolerance", tolerance)] == k


def test_an_early_peak_counts_only_if_it_stands_out_of_the_noise():
    means = 0.8 + 0.02 * (KS == 3) - 0.1 * (KS < 3)
    assert KS[curve(means, noise=0.002).choose("tolerance")] == 3
    assert 10 <= KS[curve(means, noise=0.05).choose("tolerance")] <= 20
    assert KS[replace(curve(means, noise=0.05), is_wide=True).choose("tolerance")] == 30


def test_a_perfect_score_needs_no_more_columns():
    scores = np.ones((len(KS), 5))
    scores[KS > 4, 0] = 0.5
    assert Curve(KS, scores, 0.5, is_wide=True).choose("tolerance") == 0
