"""Progress of long work. Nothing is shown unless the caller installs a display."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

from featsift.runtime.stopping import check_wanted

type Advance = Callable[[int], None]
type Display = Callable[[str, int | None], AbstractContextManager[Advance]]

_display: ContextVar[Display | None] = ContextVar("featsift_display", default=None)


@contextmanager
def shown_on(display: Display | None) -> Iterator[None]:
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)


@contextmanager
def track(label: str | None, total: int | None) -> Iterator[Advance]:
    """Yield a function that counts finished steps. Only the outermost labelled task shows.

    `total` is None where the steps cannot be counted.
    """
    display = _display.get()
    if display is None or label is None:
        yield lambda _steps: check_wanted()
        return
    with display(label, total) as show, shown_on(None):

        def advance(steps: int) -> None:
            show(steps)
            check_wanted()

        yield advance
