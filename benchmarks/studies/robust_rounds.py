"""How close plain rounds and projection steps get to the optimum at p = 1 and gamma = 10."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

import featsift as fs
from benchmarks.workloads import load

TABLES = ("colon", "GLIOMA", "ALLAML", "Prostate-GE")
ROUTES = {
    "ridge, then six plain rounds": {"accelerate": False, "max_iter": 7},
    "projection, plain": {"solver": "projection", "accelerate": False},
    "projection": {"solver": "projection"},
    "projection, 3,000 rounds": {"solver": "projection", "max_iter": 3_000},
}


def main():
    warnings.simplefilter("ignore", ConvergenceWarning)
    for name in TABLES:
        X, y = load(name)
        best = fs.GRFS(20, gamma=10, clip=False).fit(X, y)
        print(f"{name}: J = {best.objective_[-1]:.4f} in {best.n_iter_} rounds")
        for route, options in ROUTES.items():
            fit = fs.GRFS(20, gamma=10, clip=False, **options).fit(X, y)
            excess = fit.objective_[-1] / best.objective_[-1] - 1
            shared = len(np.intersect1d(fit.order_, best.order_))
            print(f"  {route}: {excess:.2%} above, {shared} of its top 20")


if __name__ == "__main__":
    main()
