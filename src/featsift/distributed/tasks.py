"""Tasks on a cluster's workers. What they share is sent once."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any
from uuid import uuid4

import dask
from distributed import get_worker
from sklearn import config_context, get_config

from featsift.runtime.progress import track
from featsift.runtime.tasks import Runner
from featsift.runtime.threads import serial_openmp, threads


def runner_on(client: Any, shared: Any) -> Runner:
    try:
        get_worker()
    except ValueError:
        return _ClusterRunner(client, shared)
    return Runner(shared)  # A task's own tasks stay with its worker.


class _ClusterRunner(Runner):
    def __init__(self, client: Any, shared: Any) -> None:
        super().__init__(shared)
        self.client = client

    @cached_property
    def sent(self) -> Any:
        # Scattered data dies with its worker. As a task, it stays with the scheduler as well.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
            return self.client.submit(_Parcel(self.shared).opened, key=f"shared-{uuid4().hex}")

    def run[Result, Item](
        self,
        work: Callable[[Any, Item], Result],
        items: Sequence[Item],
        label: str | None = None,
        on_result: Callable[[int, Result], None] = lambda _index, _result: None,
    ) -> list[Result]:
        client, config = self.client, get_config()
        futures = [
            client.submit(_on_worker, work, self.sent, _Parcel((item, config)), pure=False)
            for item in items
        ]
        results: list[Result] = []
        with track(label, len(items)) as advance:
            try:
                for future in futures:
                    results.append(future.result())
                    on_result(len(results) - 1, results[-1])
                    advance(1)
            finally:
                client.cancel(futures)
        return results


class _Parcel:
    """Keeps Dask from searching a value for tasks, and from rebuilding its tuples and lists."""

    def __init__(self, content: Any) -> None:
        self.content = content

    def opened(self) -> Any:
        return self.content


def _on_worker(work: Any, shared: Any, parcel: _Parcel) -> Any:
    item, config = parcel.content
    with threads(1), serial_openmp(), config_context(**config):
        return work(shared, item)
