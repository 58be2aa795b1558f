"""Independent tasks, such as folds, that share one large input."""

from collections.abc import Callable, Sequence
from pkgutil import resolve_name
from typing import Any

import joblib
from sklearn import config_context, get_config

from featsift.runtime.blocks import run_blocks
from featsift.runtime.threads import serial_openmp


class Runner:
    """Runs any number of lists of tasks on threads."""

    def __init__(self, shared: Any) -> None:
        self.shared = shared

    def run[Result, Item](
        self,
        work: Callable[[Any, Item], Result],
        items: Sequence[Item],
        label: str | None = None,
        on_result: Callable[[int, Result], None] = lambda _index, _result: None,
    ) -> list[Result]:
        """`work(shared, item)` for each item, in order. `work` is a plain function, no closure.

        `on_result` is told of each result as it comes, in this process.
        """
        config = get_config()  # scikit-learn keeps its settings per thread.

        def run_one(index: int, _stop: int) -> Result:
            with serial_openmp(), config_context(**config):
                result = work(self.shared, items[index])
            on_result(index, result)
            return result

        return run_blocks(run_one, len(items), 1, label)


def runner_for(shared: Any) -> Runner:
    """One for threads, or for the cluster inside `joblib.parallel_config(backend="dask")`."""
    if (client := _cluster()) is None:
        return Runner(shared)
    return resolve_name("featsift.distributed.tasks:runner_on")(client, shared)  # type: ignore[no-any-return]


def run_tasks[Shared, Item, Result](
    work: Callable[[Shared, Item], Result],
    shared: Shared,
    items: Sequence[Item],
    label: str | None = None,
) -> list[Result]:
    return (runner_for if len(items) > 1 else Runner)(shared).run(work, items, label)


def beside[Result, Other](
    first: Callable[[], Result], second: Callable[[], Other]
) -> tuple[Result, Other]:
    """Two pieces of work, so that the threads which one leaves idle serve the other."""
    if _cluster() is not None:  # joblib tells only this thread of it.
        return first(), second()
    results: list[Any] = Runner(None).run(lambda _, work: work(), [first, second])
    return results[0], results[1]


def _cluster() -> Any:
    return getattr(joblib.parallel.get_active_backend()[0], "client", None)
