"""Time each job beside its peer; print ratios, peak memory and versions."""

import argparse
import os
import platform
import sys
import warnings
from importlib import import_module, metadata
from statistics import geometric_mean

from benchmarks.harness import THREADS, measure

FAMILIES = "information lasso curves forest robust neighbors auto files jobs".split()
PACKAGES = (
    "featsift numpy scipy numba scikit-learn mrmrs pyfru scikit-learn-intelex boruta "
    "fast-select skfeature-chappers cvxpy dask"
)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("families", nargs="*", default=FAMILIES, help=", ".join(FAMILIES))
    parser.add_argument("--jobs", help="only jobs whose name holds this text")
    parser.add_argument("--workloads", help="only these, separated by commas")
    arguments = parser.parse_args()
    for library in ("OMP", "OPENBLAS", "NUMBA", "RAYON"):
        os.environ[f"{library}_NUM_THREADS"] = str(THREADS)
    warnings.simplefilter("ignore")

    print(f"{platform.machine()}, {THREADS} threads, Python {platform.python_version()}")
    print(", ".join(versions()), end="\n\n")
    print("| Job | Table | Seconds | Peer | Its seconds | Ratio | Peak MB | Agreement |")
    print("|---|---|--:|---|--:|--:|--:|---|")
    verdicts, all_agree = [], True
    for family in arguments.families:
        for job in import_module(f"benchmarks.{family}").JOBS:
            if arguments.jobs is None or arguments.jobs in job.name:
                ratios, agree = run(job, arguments.workloads)
                all_agree &= agree
                if ratios:
                    verdicts.append(verdict(job, ratios))
    print(
        "\n| Job | Peer | Mean ratio | Worst | Sought |\n|---|---|--:|--:|---|", *verdicts, sep="\n"
    )
    sys.exit(0 if all_agree else 1)


def versions():
    for package in PACKAGES.split():
        try:
            yield f"{package} {metadata.version(package)}"
        except metadata.PackageNotFoundError:
            continue


def run(job, only):
    from benchmarks.workloads import Unavailable  # NumPy must load after the thread limits.

    ratios, all_agree = [], True
    for workload in job.workloads:
        if only is not None and workload not in only.split(","):
            continue
        try:
            found = measure(job.prepare(workload))
        except (Unavailable, ModuleNotFoundError) as reason:
            print(f"| {job.name} | {workload} | | {job.peer} | | | | skipped: {reason} |")
            continue
        against = " | "
        if found.peer_seconds is not None:
            ratios.append(found.peer_seconds / found.seconds)
            against = f"{found.peer_seconds:.3g} | {ratios[-1]:.1f}"
        all_agree &= found.agrees
        print(
            f"| {job.name} | {workload} | {found.seconds:.3g} | {job.peer} | {against} | "
            f"{found.peak_bytes / 1e6:.0f} | {'' if found.agrees else 'FAILS: '}{found.evidence} |",
            flush=True,
        )
    return ratios, all_agree


def verdict(job, ratios):
    mean, worst, sought = geometric_mean(ratios), min(ratios), ""
    if job.reach:
        met = mean >= job.reach[0] and worst >= job.reach[1]
        sought = f"{job.reach[0]:g}, {job.reach[1]:g}: {'met' if met else 'MISSED'}"
    return f"| {job.name} | {job.peer} | {mean:.1f} | {worst:.1f} | {sought} |"


if __name__ == "__main__":
    main()
