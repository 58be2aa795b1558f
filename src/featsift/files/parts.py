"""A tall file in parts, each a file of its own, so that memory does not grow with its rows."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from featsift.files.layout import find_layout, find_separator, head_of
from featsift.files.notes import Notes
from featsift.files.numbers import decimal_mark
from featsift.files.options import FileOptions
from featsift.files.parquet import parquet_library
from featsift.files.read import read_frame, read_verbatim
from featsift.files.request import Request
from featsift.files.source import PARQUET, TEXT_SUFFIXES, opened, parsing, suffix_of
from featsift.files.text import is_expression
from featsift.table.names import match_names

_FIRST_BYTES, _PART_BYTES = 2**20, 2**23
_FIRST_ROWS, _PART_CELLS = 5_000, 2**20
FOR_WHOLE_FILES = ("features_in_rows", "samples", "sheet", "layer", "skip_rows")


def has_parts(path: Path, options: FileOptions) -> bool:
    """Whether it is large, and of a format and layout in which rows can be read on their own."""
    if not path.is_file() or any(getattr(options, name) for name in (*FOR_WHOLE_FILES, "encoding")):
        return False
    if path.stat().st_size <= 2 * _FIRST_BYTES or suffix_of(path) in PARQUET:
        return path.stat().st_size > 2 * _FIRST_BYTES
    if suffix_of(path) not in TEXT_SUFFIXES or is_expression(path):
        return False
    with opened(path) as file:
        head = file.read(_FIRST_BYTES)
    return b"\0" not in head and head.count(b"\n") > 100  # UTF-16 has zeros.


def parts_of(path: Path, options: FileOptions) -> Iterator[tuple[Path, FileOptions]]:
    """A small first part and then the others, with the options under which all are read alike."""
    with tempfile.TemporaryDirectory() as folder:
        if suffix_of(path) in PARQUET:
            yield from _parquet_parts(path, Path(folder, path.name), options)
        else:
            yield from _text_parts(path, Path(folder, f"part{suffix_of(path)}"), options)


def settled(start: bytes, options: FileOptions) -> tuple[FileOptions, bytes]:
    """From a text's `start`: the options, and the header, that make any part of it read alike."""
    lines = start.decode("utf-8-sig", "replace").encode().splitlines()
    head = b"\n".join(lines) + b"\n"
    sep = options.sep or find_separator(head, options)
    layout = find_layout(head_of(head, sep, options), options, Notes())
    mark = options.decimal or decimal_mark(chain.from_iterable(layout.sample))
    header_row = options.header_row if layout.has_header else 0
    header = b"".join(start.splitlines(keepends=True)[: layout.above])
    return replace(options, sep=sep, decimal=mark, header_row=header_row), header


def _text_parts(path: Path, part: Path, options: FileOptions) -> Iterator[tuple[Path, FileOptions]]:
    with opened(path) as file:
        above, block = b"", _whole_rows(file, _FIRST_BYTES)
        options, header = settled(block, options)
        while block.strip():
            part.write_bytes(above + block)
            yield part, options
            above, block = header, _whole_rows(file, _PART_BYTES)


def _whole_rows(file: Any, size: int) -> bytes:
    """Up to a line's end that is outside quotes."""
    with parsing("a text file"):
        lines = [file.read(size) + file.readline()]
        n_quotes = lines[0].count(b'"')
        while n_quotes % 2 and (line := file.readline()):
            lines.append(line)
            n_quotes += line.count(b'"')
    return b"".join(lines)


def _parquet_parts(
    path: Path, part: Path, options: FileOptions
) -> Iterator[tuple[Path, FileOptions]]:
    library = parquet_library()
    with parsing("a Parquet file"):
        file = library.ParquetFile(path)
    with file:
        batches = file.iter_batches(max(_PART_CELLS // file.metadata.num_columns, _FIRST_ROWS))
        while True:
            with parsing("a Parquet file"):
                if (batch := next(batches, None)) is None:
                    return
            plain = {"compression": None, "use_dictionary": False}
            with library.ParquetWriter(part, batch.schema, **plain) as writer:
                writer.write_batch(batch)
            yield part, options


@dataclass(frozen=True)
class _Some(Request):
    """Reads `only` some columns, and spares the time that keeping their text would take."""

    only: Sequence[str] = ()

    def choose(self, names: Sequence[str]) -> set[str]:
        return set(match_names(self.only, list(dict.fromkeys(names))).values())


def read_some(
    path: Path, options: FileOptions, needed: Sequence[str], text: Sequence[str], ids: Sequence[str]
) -> tuple[pd.DataFrame, list[str]]:
    """The `ids` as they were written, then columns that the file is known to have; and notes."""
    request = _Some(replace(options, text=[*options.text, *text]), only=needed)
    frame = read_frame(path, request)
    found = match_names(request.only, frame.columns.tolist())
    frame = frame[[found[name] for name in request.only]].set_axis(request.only, axis=1)
    if ids:
        as_text = () if suffix_of(path) in PARQUET else ids
        frame = pd.concat([read_verbatim(path, options, ids, (), as_text).verbatim, frame], axis=1)
    return frame, request.notes.sentences()
