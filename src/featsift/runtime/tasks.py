"""Independent tasks, such as folds, that share one large input."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from featsift.runtime.blocks import run_blocks
from featsift.runtime.threads import serial_openmp

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Result = TypeVar("Result")


def run_tasks(
    work: Callable[[Shared, Item], Result],
    shared: Shared,
    items: Sequence[Item],
    label: str | None = None,
) -> list[Result]:
    """`work(shared, item)` for each item, in order. `work` is a plain function, not a closure."""

    def run_one(index: int, _stop: int) -> Result:
        with serial_openmp():
            return work(shared, items[index])

    return run_blocks(run_one, len(items), 1, label)
