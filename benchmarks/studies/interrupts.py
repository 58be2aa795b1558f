"""Long commands on a terminal: their longest silence, and how soon they obey Ctrl-C. POSIX only.

Each command first runs on a small table, which compiles its kernels.
"""

import os
import pty
import select
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd

from benchmarks.workloads import generate

SHAPES = {"tall": (150_000, 100), "square": (6_000, 3_000), "wide": (200, 80_000)}
METHODS = ("auto", "boosting", "lasso", "jmi", "boruta", "rfs", "nrfs", "relieff", "laplacian")
JOBS = ["select --out out", "discover", "compare", *(f"rank -k 50 -m {name}" for name in METHODS)]
MOMENTS = (3.5, 5.5, 9)


def write(size, path):
    X, y = generate(*size, n_classes=2)
    pd.concat([pd.DataFrame(X).add_prefix("c"), pd.Series(y, name="y")], axis=1).to_parquet(path)


def interrupted(arguments, moment, folder):
    """The longest silence after the first output, and any seconds from Ctrl-C to the end."""
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "featsift", *arguments]
    environment = os.environ | {"TERM": "xterm"}
    job = subprocess.Popen(command, stdout=theirs, stderr=theirs, cwd=folder, env=environment)
    start, heard, silence, asked = time.perf_counter(), None, 0.0, None
    shown = b""
    while job.poll() is None:
        now = time.perf_counter()
        if select.select([ours], [], [], 0.02)[0]:
            with suppress(OSError):
                shown += os.read(ours, 2**16)
            silence, heard = max(silence, now - (heard or now)), now
        if asked is None and now > start + moment:
            job.send_signal(signal.SIGINT)
            asked = now
    os.close(ours)
    os.close(theirs)
    assert job.returncode in (0, 130, -signal.SIGINT), (job.returncode, shown[-3000:])
    return silence, asked and time.perf_counter() - asked


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job would ignore it.
    with tempfile.TemporaryDirectory() as folder:
        for shape, size in SHAPES.items():
            write(size, Path(folder, "t.parquet"))
            write(
                [min(length, 1_600 if length == max(size) else 100) for length in size],
                Path(folder, "s.parquet"),
            )
            for job in (job for job in JOBS if all(w in f"{shape} {job}" for w in sys.argv[1:])):
                interrupted([*job.split(), "s.parquet", "-t", "y"], 600, folder)
                silences, delays = [], []
                for moment in MOMENTS:
                    silence, delay = interrupted(
                        [*job.split(), "t.parquet", "-t", "y"], moment, folder
                    )
                    silences.append(silence)
                    if delay is None:
                        break
                    delays.append(f"{delay:.1f}")
                print(f"{shape:7}{job:26}silent {max(silences):.1f}; stops in", *delays, flush=True)
