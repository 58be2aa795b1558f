"""Tell the user when a kernel is compiled rather than loaded from the cache."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, cast

from numba.core import event


class _FirstCompile(event.Listener):  # type: ignore[misc]
    def __init__(self, tell: Callable[[], None]) -> None:
        self.untold = [tell]

    def on_start(self, _event: Any) -> None:
        while self.untold:
            self.untold.pop()()

    def on_end(self, _event: Any) -> None:
        pass


def on_first_compile(tell: Callable[[], None]) -> AbstractContextManager[Any]:
    listener = event.install_listener("numba:compile", _FirstCompile(tell))
    return cast(AbstractContextManager[Any], listener)
