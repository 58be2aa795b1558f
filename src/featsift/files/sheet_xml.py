"""What only the XML of an .xlsx sheet tells: how far it reaches, and formulas without a value."""

import re
import zipfile
from pathlib import Path
from xml.etree import ElementTree

from featsift.files.source import WAY_OUT, stoppably
from featsift.runtime.memory import require_memory

_BYTES_PER_CELL, _FEW_CELLS = 48, 5_000_000
_DIMENSION = re.compile(rb'<(?:\w+:)?dimension ref="[A-Z0-9]+:([A-Z]{1,3})([0-9]{1,7})"')
_CELL = rb'<(?:\w+:)?c\b(?=[^>]*?\br="([A-Z]{1,3})([0-9]{1,7})")'
_FILLED = re.compile(_CELL + rb"[^>]*(?<!/)>(?!\s*</)")
_FORMULA = re.compile(
    _CELL + rb"([^>]*)>\s*<(?:\w+:)?f\b(?:[^>]*/>|[^>]*>[^<]*</[^>]*>)\s*(?:<(?:\w+:)?v>([^<]*))?"
)


def inspect_sheet(path: Path, name: str) -> list[tuple[str, int]]:
    """Refuse a sheet that cannot fit; return the column and row of each formula without a value."""
    if not zipfile.is_zipfile(path):
        return []
    with zipfile.ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return []
        book = archive.read("xl/workbook.xml")
        member = _member(name, book, archive.read("xl/_rels/workbook.xml.rels"))
        xml = stoppably(lambda: archive.read(member))
    _check_extent(xml)
    formulas = _FORMULA.findall(xml) if re.search(rb"f(?<=[<:]f)[ >/]", xml) else []
    # XlsxWriter stores 0 for every formula, and asks Excel to work them out on opening.
    are_zeros = b'fullCalcOnLoad="1"' in book and all(found[3] == b"0" for found in formulas)
    return [
        (column.decode(), int(row))
        for column, row, attributes, value in formulas
        if are_zeros or not (value or b't="str"' in attributes)
    ]


def _member(name: str, book: bytes, links: bytes) -> str:
    sheet = next(
        e for e in ElementTree.fromstring(book).iterfind(".//{*}sheet") if e.get("name") == name
    )
    link = next(value for key, value in sheet.items() if key.endswith("}id"))
    target = next(e.attrib["Target"] for e in ElementTree.fromstring(links) if e.get("Id") == link)
    return target[1:] if target.startswith("/") else f"xl/{target}"


def _check_extent(xml: bytes) -> None:
    """The library holds every cell up to the farthest value, and aborts if that does not fit."""
    declared = _DIMENSION.search(xml, 0, 4096)
    if declared and _number(declared[1]) * int(declared[2]) <= _FEW_CELLS:
        return
    columns, height = {b"A"}, 1  # The declared size includes blank cells that are only formatted.
    for cell in _FILLED.finditer(xml):
        columns.add(cell[1])
        height = max(height, int(cell[2]))
    last = max(columns, key=_number)
    require_memory(
        _BYTES_PER_CELL * _number(last) * height,
        f"A sheet that reaches to cell {last.decode()}{height}",
        f"Delete stray cells far from the table. {WAY_OUT}",
    )


def _number(column: bytes) -> int:
    return sum((letter - 64) * 26**i for i, letter in enumerate(reversed(column)))
