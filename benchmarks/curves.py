"""The curve of the top 1..200 with one nearest neighbour, beside a cross_val_score loop."""

import numpy as np
from sklearn.feature_selection import f_classif
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier

import featsift as fs
from benchmarks.harness import Contest, Job
from benchmarks.workloads import load

MAX_K = 200


def against_a_loop(workload):
    """Ours ranks anew in each fold. The peer is spared that, and handed one ranking."""
    X, y = load(workload)
    folds = list(StratifiedKFold(5, shuffle=True, random_state=0).split(X, y))
    model, order = KNeighborsClassifier(1), np.argsort(-f_classif(X, y)[0])
    ours = fs.SelectCV(fs.Univariate(criterion="f", clip=False), model, folds, "accuracy", MAX_K)

    def agree(fitted, _):
        train, test = folds[0]
        ranked = X[:, np.argsort(-f_classif(X[train], y[train])[0])[:MAX_K]]
        ks = np.arange(10, MAX_K + 1, 10)
        theirs = [
            model.fit(ranked[train, :k], y[train]).score(ranked[test, :k], y[test]) for k in ks
        ]
        gap = abs(fitted.cv_results_["split0_test_score"][ks - 1] - theirs).max()
        return gap < 1e-9, f"a refitted fold differs by {gap:.0e}"

    return Contest(
        lambda: ours.fit(X, y),
        lambda: [cross_val_score(model, X[:, order[:k]], y, cv=folds) for k in range(1, MAX_K + 1)],
        agree,
    )


JOBS = [Job("1-NN curve", "cross_val_score", ("ALLAML", "COIL20"), against_a_loop, (50, 30))]
