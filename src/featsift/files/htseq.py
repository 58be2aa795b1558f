"""HTSeq's counts, and STAR's: some rows tally the reads that no gene got."""

import re

import pandas as pd

from featsift.files.expression import mark_of_counts, read_expression
from featsift.files.layout import find_separator, head_of
from featsift.files.request import Request

# Early versions wrote no underscores, and R puts an X before them.
_TALLY = re.compile(
    rb"\n[^\w\n]*((?:X?__)?(?:no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)"
    rb'|N_(?:unmapped|multimapping|noFeature|ambiguous))[" ]*[\t;|, ][^\n]*'
)
_NAME_OF_NAMES = re.compile(r"(?:gene|feature|ensembl|symbol|name|id)[a-z_. ]*|x?", re.I)


def matches(data: bytes) -> bool:
    if b"no_feature" not in data and b"N_noFeature" not in data[: 2**20]:
        return False
    names = _TALLY.findall(b"\n" + data)
    return any(name.startswith((b"__", b"X__", b"N_", b"too")) for name in names) and (
        len(names) == len(set(names))
    )


def read(data: bytes, request: Request, sep: str | None, mark: str | None) -> pd.DataFrame:
    tallies = [name.decode() for name in _TALLY.findall(b"\n" + data)]
    request.notes.add("Left out tallies of reads that no gene got: {}.", *tallies)
    genes = _TALLY.sub(b"\n", b"\n" + data)[1:]
    sep = sep or find_separator(genes, request.options)
    top = next((row.cells for row in head_of(genes, sep, request.options)), [""])
    # Unless it is asked to, htseq-count writes no header.
    is_gene = top[-1].strip().isdigit() and not _NAME_OF_NAMES.fullmatch(top[0].strip())
    return read_expression(
        genes, request, sep, mark or mark_of_counts(genes), 0 if is_gene else None
    )
