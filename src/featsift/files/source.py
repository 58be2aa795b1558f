"""A file's bytes, within limits, and other libraries' failures as plain messages."""

import gzip
import warnings
import zipfile
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from pathlib import Path
from threading import Thread
from typing import Any

from featsift.files.options import option
from featsift.runtime.memory import TooLargeError, free_memory, require_memory

MAX_BYTES = 8 * 10**9
MAX_NAMED_COLUMNS = 2_000_000
PARQUET, TEXT_SUFFIXES = (".parquet", ".pq"), (".csv", ".tsv", ".txt")
_MEMORY_PER_BYTE = 5  # The text, the parser's copy and offsets, and the numbers.
_CHUNK, _TELLING_CHUNKS = 2**26, 3
WAY_OUT = "Use fewer rows or columns, or Parquet files with --dask."


def suffix_of(path: Path) -> str:
    """The suffix that tells the format: `.csv` for both a.csv and a.CSV.gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def opened(path: Path) -> Any:
    """The file's bytes as a stream, unpacked if its name ends in .gz."""
    return (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb")


def check_size(n_bytes: int, memory_per_byte: float = _MEMORY_PER_BYTE) -> None:
    if n_bytes > MAX_BYTES:
        raise TooLargeError(
            f"It holds over {MAX_BYTES / 1e9:g} GB when unpacked, which is the limit. {WAY_OUT}"
        )
    require_memory(memory_per_byte * n_bytes, "Reading it", WAY_OUT)


def room_for(memory_per_byte: float) -> int:
    """The most bytes that `check_size` lets through."""
    return int(min(MAX_BYTES, free_memory() / memory_per_byte))


def check_zip_size(path: Path, memory_per_byte: float) -> None:
    with zipfile.ZipFile(path) as archive:
        check_size(sum(member.file_size for member in archive.infolist()), memory_per_byte)


def read_bytes(path: Path) -> bytes:
    if path.suffix.lower() != ".gz":
        check_size(path.stat().st_size)
        return stoppably(path.read_bytes)
    chunks: list[bytes] = []
    with parsing("a gzip file"), path.open("rb") as packed, gzip.open(packed) as stream:
        while chunk := stream.read(_CHUNK):
            size = len(chunks) * _CHUNK + len(chunk)
            # Only unpacking tells the size for sure. The rest may pack half as well as the start.
            if len(chunks) >= _TELLING_CHUNKS and path.is_file():
                size += size * (path.stat().st_size - packed.tell()) // (2 * packed.tell())
            check_size(size)
            chunks.append(chunk)
    return stoppably(lambda: b"".join(chunks))


def read_utf8(path: Path, encoding: str | None) -> bytes:
    """The file's text as UTF-8, without byte-order marks, and with plain line ends."""
    advice = (
        f"Save it as UTF-8, or name its {option('encoding')}, such as cp1252, utf-16 or gb18030."
    )
    data = read_bytes(path)
    try:
        if encoding is not None or not data.isascii():
            data = data.decode(encoding or "utf-8").replace("\ufeff", "").encode()
    except LookupError:
        raise ValueError(f"{option('encoding')} {encoding!r} is not a known encoding.") from None
    except UnicodeError as error:
        row = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise ValueError(f"Row {row} is not {encoding or 'UTF-8'} text. {advice}") from None
    if b"\0" in data:
        row = data.count(b"\n", 0, data.index(b"\0")) + 1
        raise ValueError(f"Row {row} holds a NUL character, which text does not. {advice}")
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def stoppably[Result](call: Callable[[], Result]) -> Result:
    """Python acts on Ctrl-C only between calls to a library, so a long one gets its own thread."""
    outcome = Future[Result]()

    def work() -> None:
        try:
            outcome.set_result(call())
        except BaseException as error:
            outcome.set_exception(error)

    Thread(target=work, daemon=True).start()  # A pool's thread would hold up the exit.
    while not wait([outcome], 0.2).done:  # On Windows, no signal ends a wait.
        pass
    return outcome.result()


@contextmanager
def parsing(kind: str) -> Iterator[None]:
    """Libraries meet a damaged file with any exception at all, even a Rust panic."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except KeyboardInterrupt, SystemExit, TooLargeError, PermissionError:
        raise
    except BaseException as error:
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        raise ValueError(f"It cannot be read as {kind} ({cause}).") from error
