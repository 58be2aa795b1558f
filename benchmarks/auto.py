"""Auto beside one default forest, as a measure of what it costs."""

import featsift as fs
from benchmarks.harness import Contest, Job
from benchmarks.workloads import load

K = 50


def against_a_forest(workload):
    X, y = load(workload)
    return Contest(
        lambda: fs.Auto(K).fit(X, y),
        lambda: fs.ForestImportance(K).fit(X, y),
        lambda ours, _: (len(set(ours.order_)) == K, ""),
    )


TABLES = ("ALLAML", "COIL20", "madelon", "omics", "mid")
JOBS = [Job("Auto", "featsift's forest", TABLES, against_a_forest)]
