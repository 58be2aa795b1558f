"""How often `select` claims to beat chance on noise, and how often its intervals hold the truth.

The truth for a table with signal is the mean score of the folds' own models on many new rows.
"""

import sys
from itertools import cycle, islice
from unittest.mock import patch

import numpy as np
import pandas as pd

import featsift as fs
from featsift.jobs.select import job
from featsift.table.convert import as_table

FOR_CLASSES = ["roc_auc", "balanced_accuracy", "accuracy", "neg_log_loss", "average_precision"]
FOR_CLASSES += ["neg_brier_score", "f1"]
FOR_AMOUNTS = ["r2", "neg_mean_absolute_error", "neg_root_mean_squared_error"]
NEW_ROWS = 4_000


def plain(rng, n, effect):
    X = rng.normal(size=(n, 40))
    return X, effect * X[:, :3].sum(axis=1) + rng.normal(size=n)


def wide(rng, n, effect):
    X = rng.normal(size=(n // 2, 500))
    return X, 1.5 * effect * X[:, :2].sum(axis=1) + rng.normal(size=len(X))


def replicated(rng, n, effect):
    X, y = plain(rng, n // 3, 1.5 * effect)
    rows = rng.permutation(3 * len(y)) // 3
    return X[rows] + rng.choice([0, 0.1, 0.3]) * rng.normal(size=(len(rows), 40)), y[rows]


def subjects(rng, n, effect):
    X, y = plain(rng, n // 4, 2 * effect)
    rows = rng.permutation(4 * len(y)) // 4
    frame = pd.DataFrame(X[rows] + 0.8 * rng.normal(size=(len(rows), 40))).add_prefix("x")
    return frame.assign(who=rows), y[rows] + 0.4 * rng.normal(size=len(rows))


def drifting(rng, n, _effect):
    walks = rng.normal(size=(2 * n, 11)).cumsum(axis=0)
    return walks[:, 1:], walks[:, 0]


def heavy_tailed(rng, n, effect):
    X, y = plain(rng, n, effect)
    return X, np.exp(y if effect else 2 * y)


def rare_class(rng, n, effect):
    X, y = plain(rng, 2 * n, effect)
    return X, y > 1.55 * np.sqrt(1 + 3 * effect**2)


def cases(sorts, count):
    """Each sort of table under each metric that suits it, in turn."""
    suited = {drifting: FOR_AMOUNTS, heavy_tailed: FOR_AMOUNTS, rare_class: FOR_CLASSES}
    for sort in sorts:
        metrics = suited.get(sort, FOR_CLASSES + FOR_AMOUNTS)
        for seed, metric in enumerate(islice(cycle(metrics), count)):
            yield sort, metric, np.random.default_rng([seed, len(sort.__name__)])


def draw(sort, metric, rng, n, effect):
    X, y = sort(rng, n, effect)
    return X, y > 0 if metric in FOR_CLASSES else y


def true_score(problem, procedure, folds, trials, X, y):
    table, judge = problem.table, procedure.judge
    new = as_table(X, y, table.y.task)
    new = new.take_columns(new.locate(table.names(), "X"))
    scores = []
    for (train, _), trial in zip(folds, trials, strict=True):
        pick = trial.picks[0]
        kept = procedure.judge_for(pick, trial.inner.curves if trial.inner else []).fit(
            table, train, [pick.columns]
        )
        scores.append(judge.score(kept.predict(new, np.arange(new.n_rows))[0], new.y).score)
    return np.mean(scores)


def nulls(count):
    sorts = [plain, wide, replicated, subjects, drifting, heavy_tailed, rare_class]
    for sort, metric, rng in cases(sorts, count):
        result = fs.select(*draw(sort, metric, rng, 120, 0), scoring=metric, max_k=10)
        yield sort.__name__, metric, result.beats_chance, result.gain_interval[0] > 0


def signals(count):
    sorts = [plain, wide, replicated, subjects, heavy_tailed, rare_class]
    for sort, metric, rng in cases(sorts, count):
        with patch.object(job, "assemble", wraps=job.assemble) as seen:
            result = fs.select(*draw(sort, metric, rng, 180, 0.7), scoring=metric, max_k=10)
        truth = true_score(*seen.call_args.args[:4], *draw(sort, metric, rng, NEW_ROWS, 0.7))
        yield (
            sort.__name__,
            metric,
            result.beats_chance,
            result.interval[0] <= truth <= result.interval[1],
        )


if __name__ == "__main__":
    studies = {"nulls": (nulls, 45, "gain above 0"), "signals": (signals, 20, "covered")}
    for name in sys.argv[1:] or studies:
        study, count, measure = studies[name]
        found = pd.DataFrame(study(count), columns=["sort", "metric", "beats chance", measure])
        for key in ("sort", "metric"):
            counts = found.groupby(key, sort=False)[["beats chance", measure]]
            print(counts.sum().assign(tables=counts.size()), end="\n\n")
        print(f"{name}: {len(found)} tables", found.iloc[:, 2:].mean().to_dict(), flush=True)
