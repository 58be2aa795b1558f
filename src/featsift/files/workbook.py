"""A spreadsheet's cells as separated text, so that one reader judges titles, gaps and types."""

import csv
import io
import re
import zipfile
from pathlib import Path
from typing import Any

import pandas as pd
from python_calamine import CalamineWorkbook, SheetVisibleEnum

from featsift.files.numbers import decimal_mark
from featsift.files.options import option
from featsift.files.request import Request
from featsift.files.source import WAY_OUT, check_zip_size, parsing
from featsift.files.text import read_text
from featsift.runtime.memory import require_memory
from featsift.runtime.options import nearest
from featsift.table.names import listing, match_names

_BYTES_PER_CELL, _JUDGED_ROWS = 48, 200
_EXTENT = re.compile(rb'<dimension ref="[A-Z0-9]+:([A-Z]{1,3})([0-9]{1,7})"')


def read_workbook(path: Path, request: Request) -> pd.DataFrame:
    rows = _sheet_rows(path, request)
    # Numbers stored as text tell the mark; true numbers are then spelled to match.
    texts = (cell.strip() for row in rows[:_JUDGED_ROWS] for cell in row if type(cell) is str)
    mark = request.options.decimal or decimal_mark(texts) or "."
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [_spell(cell, mark) if type(cell) is float else cell for cell in row] for row in rows
    )
    data = text.getvalue().replace("\r\n", "\n").replace("\r", "\n").replace("\0", "").encode()
    return read_text(data, request, sep=",", mark=mark)


def _spell(number: float, mark: str) -> str:
    if number.is_integer() and abs(number) < 1e16:
        return str(int(number))
    return repr(number).replace(".", mark)


def _sheet_rows(path: Path, request: Request) -> list[list[Any]]:
    with parsing("a spreadsheet"):
        if zipfile.is_zipfile(path):
            _check_extent(path)
        book = CalamineWorkbook.from_filelike(io.BytesIO(path.read_bytes()))
    with book:
        names, asked = book.sheet_names, request.options.sheet
        if asked is None:
            visible = SheetVisibleEnum.Visible
            candidates = [sheet.name for sheet in book.sheets_metadata if sheet.visible == visible]
        elif found := match_names([str(asked)], names):
            candidates = list(found.values())
        elif str(asked).isdecimal() and 1 <= int(asked) <= len(names):
            candidates = [names[int(asked) - 1]]
        else:
            raise ValueError(
                f"{option('sheet')} {asked!r} is not among its sheets, which count from 1: "
                f"{listing(names)}.{nearest(asked, names)}"
            )
        with parsing("a spreadsheet"):
            sheets = map(book.get_sheet_by_name, candidates)
            # A cover sheet holds a few lines in one column.
            sheet = next((s for s in sheets if s.width > 1 and s.height > 1), None)
            sheet = sheet or book.get_sheet_by_name(candidates[0])
            rows = sheet.to_python(skip_empty_area=False) if sheet.height else []
    if asked is None and len(names) > 1:
        request.notes.add(
            f"Read the sheet {sheet.name!r} of {listing(names)}; {option('sheet')} picks another."
        )
    return rows


def _check_extent(path: Path) -> None:
    """The library holds every cell up to the farthest one, and aborts if that does not fit."""
    check_zip_size(path, 3)
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            if name.startswith("xl/worksheets/"):
                with archive.open(name) as member:
                    extent = _EXTENT.search(member.read(4096))
                if extent:
                    width = sum((c - 64) * 26**i for i, c in enumerate(reversed(extent[1])))
                    require_memory(
                        _BYTES_PER_CELL * width * int(extent[2]),
                        f"A sheet that reaches to cell {(extent[1] + extent[2]).decode()}",
                        f"Delete stray cells far from the table. {WAY_OUT}",
                    )
