"""Progress on a terminal: a line for the command, and one for each task that is under way."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from threading import RLock

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

from featsift.runtime.progress import Advance, shown_on


class Bars:
    def __init__(self) -> None:
        columns = "{task.description}", BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
        self._lock = RLock()
        self._lines = Progress(
            *columns,
            console=Console(stderr=True),
            refresh_per_second=4,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )

    @contextmanager
    def shown(self) -> Iterator[None]:
        with self._lines, self._line("Working", None), shown_on(self._line):
            yield

    @contextmanager
    def hidden(self) -> Iterator[None]:
        """For printing. Starting again would erase as many lines as were last drawn."""
        with self._lock:
            tasks = self._lines.task_ids
            for task in tasks:
                self._lines.update(task, visible=False)
            self._lines.stop()
            yield
            self._lines.start()
            for task in tasks:
                self._lines.update(task, visible=True)

    @contextmanager
    def _line(self, label: str, total: int | None) -> Iterator[Advance]:
        with self._lock:
            task = self._lines.add_task(label, total=total)
        try:
            yield partial(self._lines.advance, task)
        finally:
            with self._lock:
                self._lines.remove_task(task)
