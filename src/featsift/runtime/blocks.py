"""Hand blocks of work to threads. Block sizes never depend on the thread count.

Blocks may start blocks of their own. One team of threads serves them all, and a free thread takes
the oldest block that waits, so inner work is shared out only when the outer work runs short.
"""

import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any

from featsift.runtime.progress import track
from featsift.runtime.stopping import Abandoned, Place, check_wanted, place, unmasked
from featsift.runtime.threads import thread_count

_team: ContextVar[_Team | None] = ContextVar("featsift_team", default=None)


def run_blocks[Result](
    work: Callable[[int, int], Result], total: int, size: int, label: str | None = None
) -> list[Result]:
    """Call `work(start, stop)` on each block of `range(total)`; return the results in order.

    The calling thread works too. Of several errors, that of the first block is raised.
    """
    if 0 < total <= size:
        check_wanted()
        return [work(0, total)]
    starts, n_threads = range(0, total, size), thread_count()
    with track(label, total) as advance:

        def run(start: int) -> Result:
            result = work(start, stop := min(start + size, total))
            advance(stop - start)
            return result

        if n_threads == 1:
            return [run(start) for start in starts]
        team = _team.get() or _Team(n_threads)
        return team.finish(_Batch(run, starts, n_threads, team))


class _Batch:
    """The blocks of one call. Only those before `n_wanted` are worth finishing."""

    def __init__(self, run: Callable[[int], Any], starts: range, most: int, team: _Team) -> None:
        self.run, self.starts, self.most_threads = run, starts, most
        self.results: list[Any] = [None] * len(starts)
        self.n_taken, self.n_wanted, self.n_threads = 0, len(starts), 1
        self.error: BaseException | None = None
        self.wake_owner: Callable[[], None] | None = None
        self.context, self.outer = copy_context(), place.get()
        self.context.run(_team.set, team)

    def needs_help(self) -> bool:
        return self.n_taken < self.n_wanted and self.n_threads < self.most_threads

    def drain(self, lock: threading.Lock) -> None:
        while True:
            with lock:
                if (index := self.n_taken) >= self.n_wanted:
                    return
                self.n_taken += 1
            try:
                place.set(Place(self, index, self.outer))
                self.results[index] = self.run(self.starts[index])
            except BaseException as error:
                with lock:
                    self.fail(index, unmasked(error))

    def fail(self, index: int, error: BaseException) -> None:
        """An error ends the later blocks, and Ctrl-C all."""
        index = index if isinstance(error, Exception | Abandoned) else -1
        if index < self.n_wanted:
            self.n_wanted, self.error = index, error


class _Team:
    """At most `size` threads work at once. One that waits for its helpers gives up its turn."""

    def __init__(self, size: int) -> None:
        self.n_idle, self.lock = size - 1, threading.Lock()
        self.batches: list[_Batch] = []

    def finish(self, batch: _Batch) -> list[Any]:
        try:
            with self.lock:
                self.batches.append(batch)
                self._recruit()
            batch.context.copy().run(batch.drain, self.lock)
            self._await_helpers(batch)
        except BaseException as interrupt:
            with self.lock:
                batch.fail(-1, interrupt)
        if batch.error is not None:
            raise batch.error
        return batch.results

    def _await_helpers(self, batch: _Batch) -> None:
        """Not after Ctrl-C: one may be in a long call, or compiling, and will stop by itself."""
        with self.lock:
            self.batches.remove(batch)
            batch.n_threads -= 1
            if not batch.n_threads or batch.n_wanted < 0:
                return
            is_done = threading.Event()
            batch.wake_owner, self.n_idle = is_done.set, self.n_idle + 1
            self._recruit()
        while not is_done.wait(0.1):  # Windows cannot interrupt an endless wait.
            pass

    def _recruit(self) -> None:
        if self.n_idle and any(batch.needs_help() for batch in self.batches):
            self.n_idle -= 1
            _pool().submit(self._help)

    def _help(self) -> None:
        while True:
            with self.lock:
                batch = next((each for each in self.batches if each.needs_help()), None)
                if batch is None:
                    self.n_idle += 1
                    return
                batch.n_threads += 1
                self._recruit()
            batch.context.copy().run(batch.drain, self.lock)
            with self.lock:
                batch.n_threads -= 1
                if not batch.n_threads and batch.wake_owner is not None:
                    return batch.wake_owner()  # The owner takes over this thread's turn.


@cache
def _pool() -> ThreadPoolExecutor:
    # Threads start on demand, so the bound costs nothing.
    return ThreadPoolExecutor(max_workers=1024, thread_name_prefix="featsift")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)
