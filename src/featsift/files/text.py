"""Separated text is a plain table, unless it bears the marks of a format for expression data."""

import pandas as pd

from featsift.files import feature_counts, gct, geo, htseq
from featsift.files.delimited import read_delimited
from featsift.files.request import Request

# Each has `matches(data)` and `read(data, request, sep, mark)`.
TEXT_FORMATS = (geo, gct, feature_counts, htseq)


def read_text(
    data: bytes, request: Request, sep: str | None = None, mark: str | None = None
) -> pd.DataFrame:
    """`sep` and `mark` are the separator and the decimal mark, where the caller knows them."""
    read = next((each.read for each in TEXT_FORMATS if each.matches(data)), read_delimited)
    return read(data, request, sep or request.options.sep, mark)
