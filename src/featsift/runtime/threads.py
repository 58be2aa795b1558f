"""How many threads the current work may use."""

import os
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import cache
from numbers import Integral
from typing import Any, cast

import joblib
import scipy.linalg  # noqa: F401  Its BLAS must be loaded before threadpoolctl looks for it.
from threadpoolctl import ThreadpoolController

from featsift.runtime.stopping import unmasked

budget: ContextVar[int | None] = ContextVar("featsift_threads", default=None)


def thread_count() -> int:
    """The threads that the enclosing `threads` block allows, or else the usable cores."""
    allowed = budget.get()
    if allowed is not None:
        return allowed
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return min(_cores(), int(limit)) if limit.isdecimal() and int(limit) > 0 else _cores()


@contextmanager
def threads(n_jobs: int | None) -> Iterator[None]:
    """Let blocks run on `n_jobs` threads, and hold BLAS to one so that sums keep their order."""
    if n_jobs is None:
        count = thread_count()
    elif isinstance(n_jobs, Integral) and n_jobs != 0:
        count = n_jobs if n_jobs > 0 else max(1, _cores() + 1 + n_jobs)
    else:
        raise ValueError(f"n_jobs must be a whole number other than 0, or None; got {n_jobs!r}.")
    token = budget.set(min(count, budget.get() or count))
    try:
        with _serial_blas:
            yield
    except SystemError as error:
        raise unmasked(error)  # noqa: B904  It has its own cause.
    finally:
        budget.reset(token)


@cache
def _cores() -> int:
    return int(joblib.cpu_count())


def serial_openmp() -> AbstractContextManager[Any]:
    """Hold scikit-learn's own loops to the calling thread, which is one of ours."""
    return cast(AbstractContextManager[Any], _libraries("openmp").limit(limits=1))


@cache
def _libraries(api: str) -> Any:
    return ThreadpoolController().select(user_api=api)


class _SerialBlas:
    """The BLAS limit is global to the process, so the last of several fits lifts it."""

    def __init__(self) -> None:
        self.holders = 0
        self.renew_lock()

    def renew_lock(self) -> None:
        self.lock = threading.Lock()

    def __enter__(self) -> None:
        with self.lock:
            if self.holders == 0:
                self.limit = _libraries("blas").limit(limits=1)
                self.let_go()
            self.holders += 1

    def __exit__(self, *_error: object) -> None:
        with self.lock:
            self.holders -= 1
            if self.holders == 0:
                self.limit.restore_original_limits()
                self.let_go()

    def let_go(self) -> None:
        """threadpoolctl 3.8 obeys only the thread that last set a limit, until that lets go."""
        for library in _libraries("blas").lib_controllers:
            if hasattr(library, "clear_controlling_thread"):
                library.clear_controlling_thread()


_serial_blas = _SerialBlas()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_serial_blas.renew_lock)
