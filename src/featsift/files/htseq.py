"""HTSeq's counts, and STAR's: some rows tally the reads that no gene got."""

import re
from dataclasses import replace

import pandas as pd

from featsift.files.expression import line_number, mark_of_counts, out_of_order, read_expression
from featsift.files.layout import find_layout, find_separator, head_of
from featsift.files.request import Request

# Early versions wrote no underscores, and R puts an X before them.
_TALLY = re.compile(
    rb"\n[^\w\n]*((?:X?__)?(?:no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)"
    rb'|N_(?:unmapped|multimapping|noFeature|ambiguous))[" ]*[\t;|, ][^\n]*'
)
_MOVED = re.compile(
    rb"\n[^A-Za-z0-9\n]*[0-9][^A-Za-z_\n]*(__no_feature|N_noFeature)[^A-Za-z\n]*$", re.M
)
_NAME_OF_NAMES = re.compile(r"(?:gene|feature|ensembl|symbol|name|id)[a-z_. ]*|x?", re.I)


def matches(data: bytes) -> bool:
    # One byte is found fastest, and most tables have this one only in their header.
    start = data.find(b"_", data.find(b"\n") + 1)
    is_near_top = b"no_feature" in data[: 2**16] or b"N_noFeature" in data[: 2**20]
    if not is_near_top and (start < 0 or data.find(b"no_feature", start - 2) < 0):
        return False
    names = _TALLY.findall(b"\n" + data)
    is_marked = any(name.startswith((b"__", b"X__", b"N_", b"too")) for name in names)
    return len(names) == len(set(names)) if is_marked else len(_MOVED.findall(data)) == 1


def read(data: bytes, request: Request, sep: str | None, mark: str | None) -> pd.DataFrame:
    tallies = [name.decode() for name in _TALLY.findall(b"\n" + data)]
    if not tallies and (moved := _MOVED.search(data)):
        raise out_of_order(line_number(data, moved.start(1)), moved[1].decode())
    request.notes.add("Left out tallies of reads that no gene got: {}.", *tallies)
    genes = _TALLY.sub(b"\n", b"\n" + data)[1:]
    sep = sep or find_separator(genes, request.options)
    options = replace(request.options, features_in_rows=True)
    layout = find_layout(head_of(genes, sep, options), options, request.notes)
    name, *others = map(str.strip, layout.header)
    last = next(filter(None, others[::-1]), "")
    # Unless it is asked to, htseq-count writes no header.
    is_gene = options.header_row is None and last.isdigit() and not _NAME_OF_NAMES.fullmatch(name)
    if is_gene:
        genes = b"\n" * (layout.above - 1) + genes.split(b"\n", layout.above - 1)[-1]
    return read_expression(
        genes, request, sep, mark or mark_of_counts(genes), 0 if is_gene else None
    )
