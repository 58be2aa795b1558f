"""Only the main thread hears Ctrl-C, so the others ask whether their block is still wanted."""

from contextvars import ContextVar
from typing import NamedTuple, Protocol


class Blocks(Protocol):
    n_wanted: int


class Place(NamedTuple):
    """The running block, and the one that started it."""

    blocks: Blocks
    position: int
    outer: Place | None


class Abandoned(BaseException):
    """It ends with the unwanted block, whose caller is given the error that made it so."""


place: ContextVar[Place | None] = ContextVar("featsift_place", default=None)


def check_wanted() -> None:
    """For loops that may run long. `run_blocks` and `track` call it at each step."""
    own = place.get()
    while own is not None:
        if own.position >= own.blocks.n_wanted:
            raise Abandoned
        own = own.outer


def unmasked(error: BaseException) -> BaseException:
    """Ctrl-C that comes as a kernel returns its arrays is wrapped in SystemErrors."""
    cause = error
    while isinstance(cause, SystemError) and cause.__cause__ is not None:
        cause = cause.__cause__
    return cause if isinstance(cause, KeyboardInterrupt) else error
