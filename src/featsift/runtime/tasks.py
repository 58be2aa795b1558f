"""Independent tasks, such as folds, that share one large input."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar, cast
from uuid import uuid4

import joblib

from featsift.runtime.blocks import run_blocks
from featsift.runtime.cluster import active_client
from featsift.runtime.progress import track
from featsift.runtime.threads import serial_openmp, threads

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Result = TypeVar("Result")


def run_tasks(
    work: Callable[[Shared, Item], Result],
    shared: Shared,
    items: Sequence[Item],
    label: str | None = None,
    on_result: Callable[[int, Result], None] = lambda _index, _result: None,
) -> list[Result]:
    """`work(shared, item)` for each item, in order. `work` is a plain function, not a closure.

    The tasks run on threads, or on the cluster inside `joblib.parallel_config(backend="dask")`.
    `on_result` is told of each result as it comes, in this process.
    """
    if active_client() is None or len(items) < (1 if isinstance(shared, _Sent) else 2):

        def run_one(index: int, _stop: int) -> Result:
            with serial_openmp():
                result = work(shared, items[index])
            on_result(index, result)
            return result

        return run_blocks(run_one, len(items), 1, label)

    results: list[Result] = []
    with track(label, len(items)) as advance:
        for result in _on_cluster(work, shared, items):
            on_result(len(results), result)
            results.append(result)
            advance(1)
    return results


def send_once(shared: Shared) -> Shared:
    """What to give several `run_tasks` in place of `shared` itself."""
    client = active_client()
    if client is None or isinstance(shared, _Sent):
        return shared
    import dask

    # Scattered data dies with its worker. As a task, it stays with the scheduler as well.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
        future = client.submit(_Parcel(shared).opened, key=f"shared-{uuid4().hex}")
    return cast(Shared, _Sent(future))


class _Sent(NamedTuple):
    future: Any


def _on_cluster(work: Any, shared: Any, items: Sequence[Any]) -> Iterator[Any]:
    sent = send_once(shared).future
    calls = (joblib.delayed(_on_worker)(work, sent, _Parcel(item)) for item in items)
    yield from joblib.Parallel(-1, batch_size=1, pre_dispatch="all", return_as="generator")(calls)


class _Parcel:
    """Keeps Dask from searching a value for tasks, and from rebuilding its tuples and lists."""

    def __init__(self, content: Any) -> None:
        self.content = content

    def opened(self) -> Any:
        return self.content


def _on_worker(work: Any, shared: Any, item: _Parcel) -> Any:
    with threads(1), serial_openmp():
        return work(shared, item.content)
