"""featureCounts: a comment, then each gene's place in five columns, and its count in each file."""

import re

import pandas as pd

from featsift.files.expression import line_number, read_expression
from featsift.files.layout import rows_of
from featsift.files.request import Request

_HEADER = re.compile(
    rb"^[^\w\n]*Geneid\W+Chr\W+Start\W+End\W+Strand\W+Length\b.*",
    re.IGNORECASE | re.MULTILINE,
)
_N_PLACES = 5


def matches(data: bytes) -> bool:
    return _HEADER.search(data, 0, _reach(data)) is not None


def read(data: bytes, request: Request, sep: str | None, mark: str | None) -> pd.DataFrame:
    header = _HEADER.search(data)
    assert header is not None
    sep = sep or next((s for s in "\t;|," if s.encode() in header[0]), " ")
    line, cells = line_number(data, header.start()), next(rows_of(header[0], sep)).cells
    first = next(j for j, name in enumerate(cells) if name.strip()) + 1
    table = b"\n" * (line - 1) + data[header.start() :]  # The comment's quotes need not pair up.
    return read_expression(table, request, sep, mark, line, range(first, first + _N_PLACES))


def _reach(data: bytes) -> int:
    """The comment repeats the command, with every sample's path."""
    return 4096 + data.find(b"\n")
