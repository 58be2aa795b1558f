"""featureCounts: a comment, then each gene's place in five columns, and its count in each file."""

import re

import pandas as pd

from featsift.files.expression import line_number, mark_of_counts, read_expression
from featsift.files.layout import rows_of
from featsift.files.request import Request
from featsift.table.names import fold

_PLACES = ("chr", "start", "end", "strand", "length")
_HEADER = re.compile(
    b"^%s.*" % b"".join(rb"(?=.*\b%s\b)" % name.encode() for name in ("geneid", *_PLACES)),
    re.IGNORECASE | re.MULTILINE,
)
_IN_ORDER = re.compile(rb"\W*Geneid\W+Chr\W+Start\W+End\W+Strand\W+Length\b", re.IGNORECASE)


def matches(data: bytes) -> bool:
    header = _HEADER.search(data, 0, _reach(data))
    if header is None:
        return False
    # A table of genes' properties has such names too, but is not written by the program.
    return b"featureCounts" in data[: header.start()] or bool(_IN_ORDER.match(header[0]))


def read(data: bytes, request: Request, sep: str | None, mark: str | None) -> pd.DataFrame:
    header = _HEADER.search(data)
    assert header is not None
    sep = sep or next((s for s in "\t;|," if s.encode() in header[0]), " ")
    line, cells = line_number(data, header.start()), next(rows_of(header[0], sep)).cells
    places = [j for j, name in enumerate(cells) if fold(name) in _PLACES]
    table = b"\n" * (line - 1) + data[header.start() :]  # The comment's quotes need not pair up.
    return read_expression(table, request, sep, mark or mark_of_counts(table), line, places)


def _reach(data: bytes) -> int:
    """The comment repeats the command, with every sample's path."""
    return 4096 + data.find(b"\n")
