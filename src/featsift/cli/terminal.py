"""Results go to stdout. Notes, progress and a user's mistakes go to stderr."""

import os
import sys
import unicodedata
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TextIO

import typer

from featsift.runtime.progress import Advance, shown_on


@contextmanager
def session() -> Iterator[None]:
    """Show progress, tell each warning once, and end a mistake with one line and status 2."""
    from featsift.runtime.compiling import on_first_compile

    told = set()

    def tell(message: Warning | str, *_where: Any, **_more: Any) -> None:
        if str(message) not in told:
            told.add(str(message))
            note(f"Warning: {message}")

    # A stream that was closed is None. Results must then fail to print, and notes just vanish.
    sys.stdout = sys.stdout or _open_null(os.O_RDONLY)
    sys.stderr = sys.stderr or _open_null(os.O_WRONLY)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        with (
            warnings.catch_warnings(),
            shown_on(_bar if sys.stderr.isatty() else None),
            on_first_compile(lambda: note("Compiling this method for your machine, once only...")),
        ):
            warnings.showwarning = tell
            try:
                yield
            finally:
                _flush()
    except BrokenPipeError:
        raise
    except (ValueError, OSError, MemoryError, ImportError) as mistake:
        note(f"Error: {str(mistake) or 'There is not enough memory.'}")
        raise typer.Exit(2) from None


def _open_null(access: int) -> TextIO:
    return open(os.open(os.devnull, access), "w")


def _flush() -> None:
    """Left to Python's exit, a failure would come as a traceback."""
    try:
        sys.stdout.flush()
    except BrokenPipeError:
        raise
    except OSError as flaw:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise OSError(f"Cannot print the results: {flaw.strerror}.") from None


def note(*sentences: str) -> None:
    for sentence in sentences:
        print(printable(sentence), file=sys.stderr)


def show(*lines: str) -> None:
    for line in lines:
        print(printable(line))


def show_table(header: Sequence[str], rows: Sequence[Sequence[str]], left: Sequence[int]) -> None:
    """Aligned columns, to the right but for those in `left`. Nothing is cut or wrapped."""
    from rich.cells import cell_len

    lines = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        gaps = (" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True))
        cells = (
            cell + gap if j in left else gap + cell
            for j, (cell, gap) in enumerate(zip(line, gaps, strict=True))
        )
        print("  ".join(cells).rstrip())


def printable(text: str) -> str:
    """Control characters in users' text are spelled out, so that none can steer the terminal."""
    return "".join(repr(c)[1:-1] if unicodedata.category(c) == "Cc" else c for c in text)


@contextmanager
def _bar(label: str, total: int | None) -> Iterator[Advance]:
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        task = progress.add_task(label, total=total)
        yield lambda steps: progress.advance(task, steps)
