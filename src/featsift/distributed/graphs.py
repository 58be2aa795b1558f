"""Small pieces of Dask task graphs. They work under any of Dask's schedulers."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any
from uuid import uuid4

import dask
import numpy as np

from featsift.runtime.arrays import Ints
from featsift.runtime.threads import thread_count, threads

_FAN_IN = 16


class _Task:
    """A function with its first arguments, which Dask must neither search nor hash."""

    def __init__(self, work: Callable[..., Any]) -> None:
        self.work = work

    def __call__(self, *arguments: Any) -> Any:
        with threads(1):  # Dask already runs a task per core.
            return self.work(*arguments)


def each(work: Callable[..., Any], *columns: Iterable[Any]) -> list[Any]:
    """Like `map`, lazily. What `work` holds, such as a partial's arguments, is sent once."""
    name = (work.func if isinstance(work, partial) else work).__name__.strip("_")
    task = dask.delayed(_Task(work), name=f"{name}-{uuid4().hex}", pure=False)
    calls = zip(*columns, strict=True)
    return [task(*call, dask_key_name=f"{name}-{uuid4().hex}") for call in calls]


def combined(combine: Callable[[Sequence[Any]], Any], parts: Sequence[Any]) -> Any:
    """Compute the parts and `combine` them, in order. Workers do so too, so few results travel."""
    while len(parts) > _FAN_IN:
        parts = each(combine, [parts[i : i + _FAN_IN] for i in range(0, len(parts), _FAN_IN)])
    return combine(computed(parts))


def computed(parts: Sequence[Any]) -> list[Any]:
    return list(dask.compute(*parts))


def grouped(parts: Sequence[Any], sizes: Ints, size: float) -> list[list[Any]]:
    """Runs of consecutive parts whose `sizes` add up to about `size`."""
    groups = (np.cumsum(sizes) - sizes // 2) // size
    members = np.split(np.arange(len(parts)), np.flatnonzero(np.diff(groups)) + 1)
    return [[parts[i] for i in own.tolist()] for own in members]


def n_threads() -> int:
    """How many tasks can run at once."""
    client: Any = getattr(dask.base.get_scheduler(), "__self__", None)
    return (
        max(1, sum(client.nthreads().values())) if hasattr(client, "nthreads") else thread_count()
    )


def kept(parts: Sequence[Any]) -> list[Any]:
    """The parts, held by the workers. Dask makes a part again if its worker is lost."""
    return list(dask.persist(*parts))
