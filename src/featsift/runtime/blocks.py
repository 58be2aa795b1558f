"""Hand blocks of work to threads. Block sizes never depend on the thread count."""

import os
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import copy_context
from functools import cache
from typing import Any, TypeVar

from featsift.runtime.progress import track
from featsift.runtime.threads import budget, thread_count

Result = TypeVar("Result")


def run_blocks(
    work: Callable[[int, int], Result], total: int, size: int, label: str | None = None
) -> list[Result]:
    """Call `work(start, stop)` on each block of `range(total)`; return the results in order.

    The calling thread works too, so Ctrl-C takes effect after one block. Blocks started from
    inside a block run serially.
    """
    if 0 < total <= size:
        return [work(0, total)]
    pending = deque(enumerate(range(0, total, size)))
    results: list[Any] = [None] * len(pending)
    n_helpers = min(thread_count(), len(pending)) - 1

    with track(label, total) as advance:

        def drain() -> None:
            if n_helpers > 0:
                budget.set(1)
            try:
                while True:
                    try:
                        index, start = pending.popleft()
                    except IndexError:
                        return
                    stop = min(start + size, total)
                    results[index] = work(start, stop)
                    advance(stop - start)
            finally:
                pending.clear()  # After an error, the other threads stop too.

        helpers = [_pool().submit(copy_context().run, drain) for _ in range(n_helpers)]
        try:
            copy_context().run(drain)
        finally:
            started = [helper for helper in helpers if not helper.cancel()]
            if started:
                wait(started)
    for helper in started:
        helper.result()
    return results


@cache
def _pool() -> ThreadPoolExecutor:
    # Threads start on demand, so the bound costs nothing.
    return ThreadPoolExecutor(max_workers=256, thread_name_prefix="featsift")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)
