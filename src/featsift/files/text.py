"""Separated text is a plain table, unless it bears the marks of a format for expression data."""

import gzip
from pathlib import Path

import pandas as pd

from featsift.files import feature_counts, gct, geo, htseq
from featsift.files.delimited import read_delimited
from featsift.files.request import Request
from featsift.files.source import opened, parsing

# Each has `matches(data)` and `read(data, request, sep, mark)`.
TEXT_FORMATS = (geo, gct, feature_counts, htseq)
_END_BYTES = 2**24


def is_expression(path: Path) -> bool:
    """Whether a file's two ends show one of the formats. These are only ever read whole."""
    with parsing("a file"), opened(path) as file:
        ends = file.read(_END_BYTES)
        if not isinstance(file, gzip.GzipFile):
            file.seek(max(path.stat().st_size - _END_BYTES, len(ends)))
            ends += file.read()
    return any(each.matches(ends) for each in TEXT_FORMATS)


def read_text(
    data: bytes, request: Request, sep: str | None = None, mark: str | None = None
) -> pd.DataFrame:
    """`sep` and `mark` are the separator and the decimal mark, where the caller knows them."""
    read = next((each.read for each in TEXT_FORMATS if each.matches(data)), read_delimited)
    return read(data, request, sep or request.options.sep, mark)
