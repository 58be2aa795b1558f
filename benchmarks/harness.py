"""Time one job beside its peer, and check that the two agree."""

import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

THREADS = 2
_SECONDS_PER_SIDE, _MOST_REPEATS = 1.5, 15


@dataclass(frozen=True)
class Contest:
    """`agree(our result, the peer's)` returns whether they match, and a few words of evidence.

    Without a peer, it receives None and checks our result alone.
    """

    ours: Callable[[], Any]
    peer: Callable[[], Any] | None
    agree: Callable[[Any, Any], tuple[bool, str]]


@dataclass(frozen=True)
class Job:
    """`prepare(workload)` does the untimed set-up. `reach` is the mean and worst ratio sought."""

    name: str
    peer: str
    workloads: tuple[str, ...]
    prepare: Callable[[str], Contest]
    reach: tuple[float, float] | None = None


@dataclass(frozen=True)
class SelfTimed:
    """The result of a peer that runs in another process and reports its own time."""

    result: Any
    seconds: float


@dataclass(frozen=True)
class Measurement:
    seconds: float
    peer_seconds: float | None
    peak_bytes: int
    agrees: bool
    evidence: str


def measure(contest):
    contest.ours()  # Compiles the kernels.
    seconds, ours = best_time(contest.ours)
    tracemalloc.start()
    contest.ours()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    peer_seconds, theirs = best_time(contest.peer) if contest.peer else (None, None)
    return Measurement(seconds, peer_seconds, peak, *contest.agree(ours, theirs))


def best_time(call):
    """The least of several timings, which is the one that noise disturbed least."""
    timings = []
    while len(timings) < _MOST_REPEATS and sum(timings) < _SECONDS_PER_SIDE:
        start = time.perf_counter()
        result = call()
        if isinstance(result, SelfTimed):
            return result.seconds, result.result
        timings.append(time.perf_counter() - start)
    return min(timings), result
