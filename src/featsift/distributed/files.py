"""A Parquet or CSV file, or a folder of them, becomes a data set that Dask's workers read."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.bytes import read_bytes
from dask.utils import natural_sort_key

from featsift.distributed.graphs import computed, each, kept
from featsift.files.cells import TEXT
from featsift.files.delimited import read_cells
from featsift.files.labels import tidy_labels
from featsift.files.notes import Notes
from featsift.files.options import FileOptions, StrPath, option
from featsift.files.parts import FOR_WHOLE_FILES, settled
from featsift.files.read import Dataset, read_dataset
from featsift.files.request import Request
from featsift.files.source import PARQUET, TEXT_SUFFIXES, parsing, suffix_of
from featsift.files.text import is_expression
from featsift.table.names import find_column, listing, match_names, tidy

_PARQUET_BYTES, _TEXT_BYTES = 2**26, 2**24


def can_partition(path: StrPath, options: FileOptions) -> bool:
    """Whether it is a file whose format and options let `read_partitioned` read it."""
    path = Path(path).expanduser()
    is_table = path.is_file() and suffix_of(path) in (*PARQUET, *TEXT_SUFFIXES)
    return is_table and not _unusable(options, path) and not is_expression(path)


def read_partitioned(
    path: StrPath, options: FileOptions, target: str | None, *, unused: Sequence[str] = ()
) -> Dataset:
    """As `read_dataset`, with a Dask frame and series. Text is parsed now, and workers keep it."""
    path = Path(path).expanduser().absolute()
    files = _files(path)
    if refused := _unusable(options, files[0]):
        raise ValueError(f"{option(refused[0])} does not work on {path}, which is read in parts.")
    with dask.config.set({"dataframe.convert-string": False}):  # It would turn dates into text.
        if suffix_of(files[0]) in PARQUET:
            X, told = _read_parquet(path), []
        else:
            X, told = _read_text(files, _partitions(path, files, options), options, unused)
    y, notes = None, Notes()
    if target is not None:
        name = find_column(target, X.columns.tolist(), "The target (-t)")
        X, y = X.drop(columns=name), X[name]
        if y.dtype.kind == "O" and not match_names(options.text, [name]):
            y = _tidy_labels(y, notes)
    return Dataset(X, y, None, [*told, *notes.sentences()], list(dict.fromkeys([path, *files])))


def _files(path: Path) -> list[Path]:
    if not path.exists():
        raise FileNotFoundError(f"There is no file or folder {path}.")
    inside = (p for p in path.rglob("*") if p.is_file() and not _is_hidden(p.relative_to(path)))
    found = sorted(inside, key=lambda p: natural_sort_key(str(p))) if path.is_dir() else [path]
    kinds = [
        [p for p in found if suffix_of(p) in kind]
        for kind in (PARQUET, TEXT_SUFFIXES[:2], TEXT_SUFFIXES)
    ]
    if kinds[0] and kinds[1]:
        raise ValueError(f"{path} holds both Parquet and CSV files. Keep one kind in the folder.")
    if not any(kinds):
        raise ValueError(f"{path} holds no Parquet or CSV file.")
    return next(filter(None, kinds))


def _is_hidden(path: Path) -> bool:
    return any(name.startswith((".", "_")) for name in path.parts)


def _unusable(options: FileOptions, file: Path) -> list[str]:
    names = [f.name for f in fields(options)] if suffix_of(file) in PARQUET else FOR_WHOLE_FILES
    return [name for name in names if getattr(options, name) != getattr(FileOptions(), name)]


def _read_parquet(path: Path) -> Any:
    try:
        with parsing("Parquet"):
            frame = dd.read_parquet(path, blocksize=_PARQUET_BYTES, split_row_groups="adaptive")
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    if frame.index.name is not None:
        frame = frame.reset_index()
    names = {name: tidy(str(name)) for name in frame.columns if name != tidy(str(name))}
    return frame.rename(columns=names) if names else frame


@dataclass(frozen=True)
class _Piece:
    """A whole file, or a block of its lines to be read below the file's `header` lines."""

    path: Path
    options: FileOptions
    title: str
    header: bytes = b""


_Parsed = tuple[pd.DataFrame, list[str]]  # Dask can tell the size of a tuple, and spill it in time.


class _Outline(NamedTuple):
    """A parsed piece without its rows. `kinds` has "text" or "values" for each filled column."""

    empty: pd.DataFrame
    kinds: dict[str, str]
    notes: list[str]


def _partitions(folder: Path, files: list[Path], options: FileOptions) -> pd.DataFrame:
    """A row per file, of the columns that Hive and Spark keep in folders' names: site=Oslo."""
    paths = ((name.partition("=") for name in f.relative_to(folder).parent.parts) for f in files)
    named = [{unquote(k): unquote(v) for k, equals, v in path if equals} for path in paths]
    cells = {
        key: [each.get(key, "").replace("__HIVE_DEFAULT_PARTITION__", "") for each in named]
        for key in dict.fromkeys(key for each in named for key in each)
    }
    return read_cells(cells, pd.Index(files), Request(options))


def _read_text(
    files: list[Path], partitions: pd.DataFrame, options: FileOptions, unused: Sequence[str]
) -> Any:
    pieces, blocks = zip(*(pair for file in files for pair in _pieces(file, options)), strict=True)
    parsed = kept([_parsed(unused, *pair) for pair in zip(pieces, blocks, strict=True)])
    outlines = computed(each(_outline, parsed))
    first = outlines[0].empty
    seen: dict[str, tuple[str, int]] = {}
    for i, (piece, outline) in enumerate(zip(pieces, outlines, strict=True)):
        if odd := first.columns.symmetric_difference(outline.empty.columns).tolist():
            raise ValueError(f"{piece.title} and {files[0]} differ in the columns {listing(odd)}.")
        for name, kind in outline.kinds.items():
            if seen.setdefault(name, (kind, i))[0] != kind and name not in unused:
                raise ValueError(
                    f"Column {name!r} holds text in only one of {pieces[seen[name][1]].title} and "
                    f"{piece.title}. Name it in {option('text')}, or its words in "
                    f"{option('missing')}."
                )
    text = [name for name, (kind, _) in seen.items() if kind == "text"]
    for i, outline in enumerate(outlines):
        if not outline.kinds.keys() >= set(text):  # NA is a value in a column of text.
            as_text = replace(pieces[i].options, text=[*options.text, *text])
            (parsed[i],) = kept([_parsed(unused, replace(pieces[i], options=as_text), blocks[i])])
    meta = first.astype({name: outlines[i].empty[name].dtype for name, (_, i) in seen.items()})
    added = partitions.drop(columns=first.columns, errors="ignore")
    meta = pd.concat([meta, added[:0].reset_index(drop=True)], axis=1)
    frames = [
        each(partial(_completed, first.columns, added.loc[[piece.path]]), [part])[0]
        for piece, part in zip(pieces, parsed, strict=True)
    ]
    notes = dict.fromkeys(note for outline in outlines for note in outline.notes)
    return dd.from_delayed(frames, meta=meta, verify_meta=False), list(notes)


def _pieces(path: Path, options: FileOptions) -> list[tuple[_Piece, Any]]:
    whole = [(_Piece(path, options, str(path)), None)]
    if path.stat().st_size <= _TEXT_BYTES or options.encoding or path.suffix.lower() == ".gz":
        return whole
    head, (blocks,) = read_bytes(str(path), delimiter=b"\n", blocksize=_TEXT_BYTES, sample=2**20)
    options, header = settled(head, options)
    return [
        (_Piece(path, options, f"{path} (part {i + 1} of {len(blocks)})", header * (i > 0)), block)
        for i, block in enumerate(blocks)
    ]


def _parsed(unused: Sequence[str], piece: _Piece, block: Any) -> Any:
    return each(partial(_parse, unused, piece), [block])[0]


def _parse(unused: Sequence[str], piece: _Piece, block: bytes | None) -> _Parsed:
    def read(path: Path) -> _Parsed:
        found = read_dataset(path, piece.options, None, unused=unused)
        return found.X, found.notes

    if block is None:
        return read(piece.path)
    with tempfile.TemporaryDirectory() as folder:  # As a file, it gets every check that files get.
        path = Path(folder, piece.path.name)
        path.write_bytes(piece.header + block)
        try:
            return read(path)
        except ValueError as error:
            raise ValueError(str(error).replace(str(path), piece.title)) from None


def _outline(parsed: _Parsed) -> _Outline:
    frame, notes = parsed
    filled = frame.dtypes[frame.notna().any()]
    kinds = {name: "text" if dtype == TEXT else "values" for name, dtype in filled.items()}
    return _Outline(frame.iloc[:0].reset_index(drop=True), kinds, notes)


def _completed(columns: pd.Index, partition: pd.DataFrame, parsed: _Parsed) -> pd.DataFrame:
    parts = parsed[0][columns], partition.iloc[np.zeros(len(parsed[0]), np.int64)]
    return pd.concat([part.reset_index(drop=True) for part in parts], axis=1)


def _tidy_labels(y: Any, notes: Notes) -> Any:
    counts = y.value_counts(split_out=1).compute()
    counts = counts[counts > 0]
    # A miniature of the column, in which each spelling keeps its share.
    repeats = np.ceil(counts.to_numpy() * 1e5 / max(1, counts.sum())).astype(np.int64)
    labels = pd.Series(counts.index.repeat(repeats), name=y.name)
    tidied = tidy_labels(labels, notes)
    if tidied is labels:
        return y
    return y.map(dict(zip(labels, tidied, strict=True)), meta=(y.name, TEXT))
