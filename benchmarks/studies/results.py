"""What a result claims: p-values on noise, calibration, intervals on a cohort, and drift.

python -m benchmarks.studies.results
"""

import warnings

import numpy as np
import pandas as pd
from scipy import special, stats

import featsift as fs
from featsift.diagnostics.drift import Profile
from featsift.diagnostics.marginal.columns import weigh_columns
from featsift.models.covariates import as_covariates
from featsift.table.convert import as_table


def _plain(rng, width):
    return as_table(rng.normal(size=(100, width)), rng.random(100) < 0.4)


def _skewed(rng, width):
    return as_table(rng.lognormal(0, 2, (100, width)), rng.lognormal(0, 2, 100))


def _rare(rng, width):
    cells = rng.lognormal(size=(100, width)) * (rng.random((100, width)) < 0.05)
    return as_table(cells, np.arange(100) < 10)


def _grouped(rng, width, is_paired=False):
    groups = np.repeat(np.arange(40), rng.integers(2, 8, 40))
    cells = 2 * rng.normal(size=(40, width))[groups] + rng.normal(size=(len(groups), width))
    y = rng.random(len(groups)) < 0.5 if is_paired else groups % 2 == 0
    return as_table(cells, y).with_rows(groups=groups)


def _confounded(rng, width, target):
    age, site = rng.normal(size=200), rng.integers(3, size=200)
    cause = age + (site == 1)
    covariates = as_table(pd.DataFrame({"age": age, "site": site.astype(str)}))
    table = as_table(np.exp(cause[:, None] + rng.normal(size=(200, width))), target(rng, cause))
    return table.with_rows(covariates=as_covariates(covariates))


def _lives(rng, cause):
    lives, seen = rng.exponential(np.exp(-cause)), rng.exponential(2, len(cause))
    return np.rec.fromarrays([lives < seen, np.minimum(lives, seen)], names="event,time")


def _noisy(rng, cause):
    return cause + rng.normal(size=len(cause))


NULLS = {
    "two classes": _plain,
    "skewed amounts": _skewed,
    "95% zeros, rare class": _rare,
    "groups": _grouped,
    "pairs within groups": lambda rng, width: _grouped(rng, width, is_paired=True),
    "weights": lambda rng, width: _plain(rng, width).with_rows(weights=rng.lognormal(size=100)),
    "covariates, amounts": lambda rng, width: _confounded(rng, width, _noisy),
    "covariates, classes": lambda rng, width: _confounded(rng, width, lambda *a: _noisy(*a) > 0),
    "covariates, survival": lambda rng, width: _confounded(rng, width, _lives),
}


def levels():
    for name, make in NULLS.items():
        rng = np.random.default_rng(1)
        p = np.concatenate([weigh_columns(make(rng, 2000))["p"].dropna() for _ in range(50)])
        shares = ", ".join(f"{(p < level).mean():.4f} below {level}" for level in (0.05, 0.001))
        print(f"{name}: {shares}; KS distance {stats.kstest(p, 'uniform').statistic:.3f}")


def calibration():
    """400 training rows; the error is the mean gap, over ten bins, on 20,000 fresh rows."""
    signals = {
        "linear": lambda X: X[:, :4] @ [1, -1, 0.7, 0.5],
        "weak and rare": lambda X: 0.5 * X[:, 0] - 2,
        "curved": lambda X: 1.5 * X[:, 0] * X[:, 1] + np.abs(X[:, 2]) - 1,
        "none": lambda X: 0 * X[:, 0],
    }
    for name, signal in signals.items():
        errors, covered = [], []
        for seed in range(16):
            rng = np.random.default_rng(seed)
            X = rng.normal(size=(20_400, 50))
            y = rng.random(len(X)) < special.expit(signal(X))
            result = fs.select(X[:400], y[:400], n_jobs=1)
            said = result.predict_proba(X[400:])[:, 1]
            gaps = np.array_split((said - y[400:])[said.argsort()], 10)
            errors.append(np.mean([abs(each.mean()) for each in gaps]))
            truth = result.validate(X[400:], y[400:]).score
            for rows in np.arange(400, 1900).reshape(10, -1):
                low, high = result.validate(X[rows], y[rows]).interval
                covered.append(low <= truth <= high)
        print(
            f"{name}: calibration error {np.mean(errors):.3f}, at worst {max(errors):.3f}; "
            f"intervals on 150 rows cover {np.mean(covered):.0%}"
        )


def drift():
    rng = np.random.default_rng(0)
    changes = {"fresh": (0, 1), "shifted by 2 sd": (2, 1), "tripled": (0, 3)}
    for n_rows in (50, 100, 400):
        for name, (shift, scale) in changes.items():
            old, new = rng.normal(size=(2, n_rows, 1000))
            old, new = as_table(old), as_table(shift + scale * new)
            told = [bool(Profile.of(old, j).change(new, j)) for j in range(1000)]
            print(f"{n_rows} rows each, {name}: told in {np.mean(told):.1%}")


if __name__ == "__main__":
    warnings.simplefilter("ignore", fs.DriftWarning)
    levels()
    drift()
    calibration()
