import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.linear_model import PoissonRegressor

import featsift as fs
from benchmarks.studies.results import NULLS
from featsift.diagnostics.drift import Profile
from featsift.diagnostics.marginal.columns import weigh_columns
from featsift.diagnostics.marginal.ranks import centred_ranks
from featsift.table.convert import as_table

X = np.random.default_rng(0).normal(size=(90, 6)) * [1, 2, 3, 4, 5, 6]
NOISE = np.random.default_rng(1).normal(size=90)


def test_two_classes_get_mann_and_whitneys_test_and_a_difference():
    y = X[:, 0] - X[:, 1] + NOISE > 1
    found = weigh_columns(as_table(X, y))
    expected = stats.mannwhitneyu(X[y], X[~y], use_continuity=False, method="asymptotic").pvalue
    assert_allclose(found["p"], expected, rtol=1e-4)
    assert_allclose(found["q"], stats.false_discovery_control(expected), rtol=1e-4)
    assert_allclose(found["effect"], X[y].mean(axis=0) - X[~y].mean(axis=0))
    assert found["marks"][:2].tolist() == [True, False]


def test_a_column_with_gaps_is_judged_on_its_own_rows():
    x, y = np.where(np.arange(90) % 3, X[:, 0], np.nan), X[:, 0] + NOISE > 0
    found = weigh_columns(as_table(x[:, None], y))
    assert_allclose(found["effect"], np.nanmean(x[y]) - np.nanmean(x[~y]))


def test_classes_get_kruskal_and_walliss_test():
    y = np.array(["a", "b", "c"])[np.arange(90) % 3]
    shifted = X + 2.0 * np.outer(y == "b", [1, -2, 0, 0, 0, 0])
    found = weigh_columns(as_table(shifted, y))
    assert_allclose(found["p"], stats.kruskal(*(shifted[y == c] for c in "abc")).pvalue, rtol=1e-4)
    assert found["direction"][:2].tolist() == ["higher in b", "lower in b"]


def test_amounts_get_spearmans_test_and_a_slope():
    y = X[:, 0] + NOISE
    found = weigh_columns(as_table(X, y))
    assert_allclose(found["p"], [stats.spearmanr(x, y).pvalue for x in X.T], rtol=1e-3)
    assert_allclose(found["effect"], [stats.linregress(x, y).slope for x in X.T])


def test_text_gets_the_chi_squared_test():
    text, y = np.array(list("uvw"))[np.arange(90) % 3], stats.rankdata(NOISE) > 45
    statistic = stats.chi2_contingency(pd.crosstab(text, y)).statistic
    found = weigh_columns(as_table(pd.DataFrame({"t": text}), y))
    assert_allclose(found["p"], stats.chi2.sf(statistic * 89 / 90, 2), rtol=1e-4)


def test_counts_get_poissons_slope():
    y = np.random.default_rng(2).poisson(np.exp(X[:, 0] / 2))
    fits = (PoissonRegressor(alpha=0, tol=1e-9).fit(x[:, None], y) for x in X.T)
    found = weigh_columns(as_table(X, y, "count"))
    assert_allclose(found["effect"], [fit.coef_[0] for fit in fits], atol=1e-5)


def test_survival_gets_coxs_slope():
    """Gehan's leukaemia trial, for which Efron's method gives 1.5721, and the log-rank 4e-5."""
    treated = [6, 6, 6, 7, 10, 13, 16, 22, 23, 6, 9, 10, 11, 17, 19, 20, 25, 32, 32, 34, 35]
    control = [1, 1, 2, 2, 3, 4, 4, 5, 5, 8, 8, 8, 8, 11, 11, 12, 12, 15, 17, 22, 23]
    events = [True] * 9 + [False] * 12 + [True] * 21
    y = np.rec.fromarrays([events, np.array(treated + control, float)], names="event,time")
    found = weigh_columns(as_table(np.repeat([0.0, 1.0], 21)[:, None], y))
    assert found["effect"][0] == pytest.approx(1.5721, abs=1e-4)
    assert 1e-5 < found["p"][0] < 1e-3


@pytest.mark.parametrize("name", NULLS)
def test_noise_holds_the_level(name):
    rng = np.random.default_rng(0)
    p = np.concatenate([weigh_columns(NULLS[name](rng, 1000))["p"].dropna() for _ in range(4)])
    assert 0.015 < (p < 0.05).mean() < 0.065
    assert (p < 0.001).mean() < 0.003


def test_the_summary_is_spared_later_changes_and_signs_stand_ins():
    frame = pd.DataFrame(X, columns=list("abcdef")).assign(b=-X[:, 0] + NOISE / 20)
    cells, y = frame.to_numpy(copy=True), X[:, 0] + np.roll(NOISE, 1) / 2
    result = fs.select(cells, y, "f-test", k=1, keep=[0], model="linear")
    cells[:] = 0
    rows = result.summary().set_index("feature")
    assert rows["effect"]["x0"] > 0.8 > -0.8 > rows["effect"]["x1"]
    assert rows["stand_ins"]["x0"] == "x1 (opposite)"
    assert result.stand_ins["association"][0] < -0.9


SOURCES = {
    "normal": lambda rng, n: rng.normal(size=n),
    "skewed": lambda rng, n: rng.lognormal(0, 1.5, n),
    "sparse": lambda rng, n: rng.exponential(size=n) * (rng.random(n) < 0.3),
    "flag": lambda rng, n: 1.0 * (rng.random(n) < 0.05),
    "gaps": lambda rng, n: np.where(rng.random(n) < 0.6, np.nan, rng.normal(size=n)),
    "levels": lambda rng, n: rng.choice(list("abc"), n, p=[0.85, 0.1, 0.05]),
    "rare levels": lambda rng, n: np.char.add("t", rng.zipf(1.6, n).astype(str)),
}


def change(old, new):
    old, new = (as_table(pd.DataFrame({"x": each})) for each in (old, new))
    return Profile.of(old, 0).change(new, 0)


@pytest.mark.parametrize("name", SOURCES)
def test_a_fresh_sample_is_no_drift(name):
    rng, draw = np.random.default_rng(0), SOURCES[name]
    sizes = [(300, 3), (300, 40), (200, 3000), (3000, 300)] * 10
    assert not any(change(draw(rng, n_old), draw(rng, n_new)) for n_old, n_new in sizes)


@pytest.mark.parametrize(
    ("name", "alter", "words"),
    [
        ("normal", lambda x: x + 2, "changed scale"),
        ("normal", lambda x: x * 3, "changed scale"),
        ("skewed", lambda x: x * 3, "changed scale"),
        ("sparse", lambda x: x * 3, "changed scale"),
        ("normal", lambda x: np.where(np.arange(len(x)) % 20, np.nan, x), "95% empty"),
        ("levels", lambda x: np.full(len(x), "a"), "'a' in 100%"),
        ("levels", lambda x: np.full(len(x), "b"), "'b' in 100%"),
        ("rare levels", np.char.upper, "new levels"),
    ],
)
def test_drift_that_matters_is_told(name, alter, words):
    rng, draw = np.random.default_rng(0), SOURCES[name]
    assert words in change(draw(rng, 600), alter(draw(rng, 400)))


@pytest.mark.parametrize("n_rows", [1, 2, 64, 257, 5000])
def test_ranks_match_scipy_with_ties_gaps_and_values_a_bit_apart(n_rows):
    rng = np.random.default_rng(n_rows)
    values = rng.normal(size=(6, n_rows))
    values[1] = values[1].round() * rng.choice([-1.0, 1.0], n_rows)  # Zeros of both signs.
    values[2] = -1 + rng.integers(50, size=n_rows) * 2.0**-53
    values[3] *= 5e-324 * 9
    values[4] = np.finfo(float).max * rng.choice([-1, 1], n_rows)
    values = np.vstack([values, np.where(rng.random(values.shape) < 0.3, np.nan, values)])
    for own, ranks in zip(values, centred_ranks(values), strict=True):
        known = own == own
        assert np.array_equal(ranks[known], stats.rankdata(own[known]) - (known.sum() + 1) / 2)
        assert not ranks[~known].any()


def test_levels_that_are_equal_but_read_differently_keep_their_own_words():
    y = np.arange(120) % 3 == 0
    X = pd.DataFrame({"a": pd.Categorical(y * 1), "b": pd.Categorical(y * 1.0)})
    X = X.assign(c=pd.Series(np.where(y, "yes", "no")))
    table = as_table(X, y, "classification")
    levels = [own.partition(":")[0] for own in weigh_columns(table)["direction"]]
    assert all(level in map(str, table.levels(j).tolist()) for j, level in enumerate(levels))
