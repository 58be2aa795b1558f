"""mRMR on a Parquet table larger than the workers' memory, and on a huge sparse table."""

import argparse
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from unittest import mock

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from scipy import sparse

import featsift as fs
from benchmarks.harness import THREADS
from featsift.distributed import counts
from featsift.distributed.cluster import connect

K, N_COLUMNS, ROWS_PER_FILE, WORKER_BYTES = 50, 200, 20_000, 10**9


def write_file(folder, number):
    """As `workloads.generate`, with one structure for all the files and new rows in each."""
    structure, rng = np.random.default_rng(0), np.random.default_rng(number + 1)
    factors = rng.normal(size=(20, ROWS_PER_FILE))
    columns = rng.normal(size=(N_COLUMNS, ROWS_PER_FILE))
    informative = structure.choice(N_COLUMNS, N_COLUMNS // 5, replace=False)
    columns[informative] += factors[structure.integers(20, size=len(informative))]
    frame = pd.DataFrame(columns.T).add_prefix("x")
    frame["y"] = (structure.normal(size=(4, 10)) @ factors[:10]).argmax(axis=0)
    frame.to_parquet(folder / f"{number:05}.parquet", use_dictionary=False)


def timed(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def read(files):
    dask.compute(*map(dask.delayed(len), dd.read_parquet(files).to_delayed()))


def fit(files):
    """The seconds, and per request the number of tasks and the bytes that each returns."""
    frame, requests, combined = dd.read_parquet(files), [], counts.combined

    def recorded(combine, parts):
        total = combined(combine, parts)
        requests.append((len(parts), total.nbytes))
        return total

    with mock.patch.object(counts, "combined", recorded):
        return timed(lambda: fs.MRMR(K).fit(frame.drop(columns="y"), frame["y"])), requests


def on_dask(folder):
    n_files = 10 * -(-4 * THREADS * WORKER_BYTES // (10 * 8 * N_COLUMNS * ROWS_PER_FILE))
    files = [folder / f"{number:05}.parquet" for number in range(n_files)]
    with connect("local", n_workers=THREADS, memory_limit=WORKER_BYTES) as client:
        absent = [number for number, file in enumerate(files) if not file.exists()]
        client.gather(client.map(partial(write_file, folder), absent))
        fit(files[:THREADS])  # Loads the kernels.
        tenth, _ = fit(files[: n_files // 10])
        reading = timed(lambda: read(files))
        seconds, requests = fit(files)
    n_rows, size = n_files * ROWS_PER_FILE, sum(file.stat().st_size for file in files)
    sent = sum(n_tasks * n_bytes for n_tasks, n_bytes in requests) / K
    print(
        f"{n_rows:,} x {N_COLUMNS} in {size / 1e9:.1f} GB of Parquet, "
        f"{size / (THREADS * WORKER_BYTES):.1f} times the memory limit of {THREADS} workers\n"
        f"  one full read: {reading:.1f} s\n"
        f"  mRMR, k = {K}: {seconds:.1f} s, {seconds / reading:.1f} reads (sought: at most 5)\n"
        f"  a tenth of the rows: {tenth:.1f} s, so ten times the rows take "
        f"{seconds / tenth:.1f} times as long (sought: at most 12)\n"
        f"  per step: {len(requests) / K:.1f} requests to {requests[0][0]} groups of rows, which "
        f"return {sent / 1e3:,.0f} KB; {sent * 1e9 / n_rows / 1e6:,.0f} MB for a billion rows"
    )


def on_sparse():
    """Runs in a fresh process, so that its peak memory is this job's alone."""
    import resource

    rng = np.random.default_rng(0)
    X = sparse.random_array((100_000, 1_000_000), density=1e-4, format="csr", rng=rng)
    y = rng.integers(2, size=X.shape[0])
    for criterion in ("mid", "fcq"):
        selector = fs.MRMR(K, criterion=criterion)
        selector.fit(X[:1000, :10_000], y[:1000])
        seconds = timed(partial(selector.fit, X, y))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024  # Linux counts KiB.
        print(
            f"Sparse 100,000 x 1,000,000 at 0.01% fill, {criterion}, k = {K}: {seconds:.1f} s; "
            f"the process peaks at {peak / 1e9:.2f} GB (sought: under 2)"
        )


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.large", description=__doc__)
    parser.add_argument("parts", nargs="*", default=["sparse", "dask"], help="sparse, dask")
    parser.add_argument("--folder", type=Path, help="keep the 8 GB table here for the next run")
    arguments = parser.parse_args()
    if "sparse" in arguments.parts:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            process.submit(on_sparse).result()
    if "dask" in arguments.parts:
        with tempfile.TemporaryDirectory() as temporary:
            folder = arguments.folder or Path(temporary)
            folder.mkdir(parents=True, exist_ok=True)
            on_dask(folder.absolute())


if __name__ == "__main__":
    main()
