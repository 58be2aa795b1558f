"""A spreadsheet stores a merged cell's value once, and means it for the whole range."""

import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

from featsift.files.request import Request

Rows = list[list[Any]]
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


class Range(NamedTuple):
    """From 0, with both ends included."""

    top: int
    left: int
    bottom: int
    right: int


def fill_merged(rows: Rows, merged: Iterable[Range], request: Request) -> None:
    """Titles and footnotes stay one cell, and a header of several rows becomes one."""
    height, width = len(rows), len(rows[0]) if rows else 0
    ranges = [
        Range(top, left, min(bottom, height - 1), min(right, width - 1))
        for top, left, bottom, right in merged
        if top < height and left < width and rows[top][left] != ""
    ]
    if not ranges:
        return
    margin = next(j for j in range(width) if any(row[j] != "" for row in rows))
    ranges = [each for each in ranges if not _is_caption(rows, each, margin)]
    options, spans = request.options, _header_spans(rows, ranges)
    for top, left, bottom, right in ranges:
        for row in rows[top : bottom + 1]:
            row[left : right + 1] = [rows[top][left]] * (right + 1 - left)
    for i in spans if options.header_row is None else ():
        if not options.features_in_rows:  # Sample ids must stay as a sample sheet has them.
            pairs = zip(rows[i], rows[i + 1], strict=True)
            rows[i + 1] = [_joined(upper, lower) for upper, lower in pairs]
        rows[i] = [""] * width
        request.notes.add("Took the merged cells in row(s) {} for the top of the header.", i + 1)


def _is_caption(rows: Rows, merged: Range, margin: int) -> bool:
    is_alone = sum(cell != "" for cell in rows[merged.top]) == 1
    return is_alone and merged.left == margin < merged.right


def _header_spans(rows: Rows, ranges: list[Range]) -> list[int]:
    """The first rows, as long as their merged cells head the names in the next row."""
    spans: list[int] = []
    for i, row in enumerate(rows[:-2]):
        here = [each for each in ranges if each.top <= i <= each.bottom]
        n_filled = sum(cell != "" for cell in row)
        if not here and not spans and 2 * n_filled <= max(len(row), 2):
            continue  # A title.
        below, wide = rows[i + 1], [each for each in here if each.left < each.right]
        under = [j for each in wide if each.bottom == i for j in range(each.left, each.right + 1)]
        names = [j for j in under if below[j] != ""]
        reaches_down = any(each.bottom > i for each in here)
        are_names = all(isinstance(below[j], str) for j in names) and any(
            not isinstance(later[j], str) for later in rows[i + 2 : i + 6] for j in names
        )
        covered = {j for each in wide for j in range(each.left, each.right + 1)}
        is_staggered = any(
            (row[j] == "") != (below[j] == "") for j in range(len(row)) if j not in covered
        )
        is_tall = reaches_down and not any(cell != "" for cell in below)
        if not (is_tall or (len(names) > 1 and (reaches_down or are_names or is_staggered))):
            break
        spans.append(i)
    return spans


def _joined(upper: Any, lower: Any) -> str:
    parts = (f"{c:.15g}" if isinstance(c, float) else str(c).strip() for c in (upper, lower))
    first, second = parts
    return first if first == second or first.endswith(f" {second}") else f"{first} {second}".strip()


def ods_ranges(path: Path, sheet: str) -> list[Range]:
    """The library gives the merged ranges of every format but this one."""
    with zipfile.ZipFile(path) as archive:
        xml = archive.read("content.xml")
    if b"-spanned" not in xml:
        return []

    def count(element: ElementTree.Element, what: str) -> int:
        return int(element.get(f"{_ODS}number-{what}", 1))

    tables = ElementTree.fromstring(xml).iter(f"{_ODS}table")
    found, i = [], 0
    for row in next(t for t in tables if t.get(f"{_ODS}name") == sheet).iter(f"{_ODS}table-row"):
        j = 0
        for cell in row:
            down, across = count(cell, "rows-spanned") - 1, count(cell, "columns-spanned") - 1
            found += [Range(i, j, i + down, j + across)] * bool(down or across)
            j += count(cell, "columns-repeated")
        i += count(row, "rows-repeated")
    return found
