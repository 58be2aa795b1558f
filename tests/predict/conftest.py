import numpy as np
import pandas as pd
import pytest


def draw_patients(n_rows, seed):
    """Numbers with gaps, text of few and of many levels, and a column for each kind of target."""
    rng = np.random.default_rng(seed)
    dose, weight, age, noise = rng.normal(size=(4, n_rows))
    ward, town = rng.integers(3, size=n_rows), rng.integers(40, size=n_rows)
    signal = dose - 0.7 * weight + 0.8 * (ward == 1) + 0.5 * (town % 2) + 0.5 * age
    lives, seen = rng.exponential(np.exp(-signal)), rng.exponential(2, n_rows)
    return pd.DataFrame(
        {
            "patient_id": [f"P{seed}-{i:04}" for i in range(n_rows)],
            "dose": 10 + 2 * dose,
            "weight": np.where(rng.random(n_rows) < 0.1, np.nan, weight),
            "ward": np.where(rng.random(n_rows) < 0.05, None, np.array(["a", "b", "c"])[ward]),
            "town": [f"t{each}" for each in town],
            "age": 50 + 10 * age,
            "noise": noise,
            "ill": np.where(signal + rng.logistic(size=n_rows) > 0.5, "yes", "no"),
            "grade": np.digitize(signal + rng.normal(size=n_rows), [0, 1.2]) + 1,
            "level": signal + rng.normal(size=n_rows),
            "visits": rng.poisson(np.exp(signal / 2)),
            "months": np.minimum(lives, seen),
            "died": lives < seen,
            "flagged": signal + rng.normal(size=n_rows) > 1,
            "exposure": rng.uniform(0.5, 2, n_rows),
        }
    )


@pytest.fixture(scope="session")
def patients():
    return draw_patients
