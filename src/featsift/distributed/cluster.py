"""Start or join a Dask cluster. Dask is optional, so it is imported only here and when needed."""

import asyncio
import logging
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any

import joblib

from featsift.runtime.threads import thread_count

_LOOPBACK = "127.0.0.1"
_SECONDS_TO_CONNECT, _SECONDS_FOR_A_WORKER = 4, 20


@contextmanager
def connect(
    address: str = "local", *, n_workers: int | None = None, memory_limit: int | str = "auto"
) -> Iterator[Any]:
    """Yield a Dask client. Inside the block, Dask tables, folds and grids use its cluster.

    "local" starts `n_workers` processes (by default one per core) with `memory_limit` each, which
    listen on loopback only. Anything else is a scheduler's address, such as "tcp://host:8786".
    """
    try:
        from distributed import Client, KilledWorker, LocalCluster
    except ImportError:
        raise ValueError("A cluster needs Dask: install featsift with its 'dask' extra.") from None

    with ExitStack() as stack:
        if address == "local":
            cluster = LocalCluster(
                n_workers=n_workers or thread_count(),
                threads_per_worker=1,
                memory_limit=memory_limit,
                host=_LOOPBACK,
                # Without a dashboard there is still a health page, on a fixed port unless told.
                scheduler_kwargs={"dashboard": False, "dashboard_address": f"{_LOOPBACK}:0"},
                dashboard_address=None,
                silence_logs=logging.CRITICAL,  # A task's error reaches the caller anyway.
            )
            client = stack.enter_context(Client(stack.enter_context(cluster)))
        else:
            with _explained(
                f"No Dask scheduler answers at {address!r}. Check the address (--dask)"
            ):
                with ThreadPoolExecutor(1) as thread:  # A notebook's thread has a loop already.
                    thread.submit(asyncio.run, _greet(address)).result()
                client = stack.enter_context(Client(address))
            with _explained(f"The scheduler at {address!r} has no workers. Start `dask worker`"):
                client.wait_for_workers(1, timeout=_SECONDS_FOR_A_WORKER)
        try:
            with joblib.parallel_config(backend="dask"):
                yield client
        except KilledWorker as error:
            raise ValueError(
                "Workers keep dying on one task, most likely for lack of memory. Give each more, "
                "or split the table into smaller files or row groups."
            ) from error


async def _greet(address: str) -> None:
    """A Client would wait for ever on a port that is open but silent."""
    from distributed import Security, comm

    arguments = Security().get_connection_args("client")
    async with asyncio.timeout(_SECONDS_TO_CONNECT):
        await (await comm.connect(address, **arguments)).close()


@contextmanager
def _explained(message: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        raise ValueError(f"{message}, or use 'local'.") from error
