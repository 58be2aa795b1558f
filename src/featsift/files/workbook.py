"""A spreadsheet's cells as separated text, so that one reader judges titles, gaps and types."""

import csv
import io
import zipfile
from datetime import timedelta
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd
from python_calamine import CalamineWorkbook, SheetVisibleEnum

from featsift.files.merged import Range, fill_merged, ods_ranges
from featsift.files.numbers import decimal_mark
from featsift.files.options import option
from featsift.files.request import Request
from featsift.files.sheet_xml import inspect_sheet
from featsift.files.source import check_zip_size, parsing, stoppably
from featsift.files.text import read_text
from featsift.runtime.options import nearest
from featsift.table.names import listing, match_names

_JUDGED_ROWS = 200


def read_workbook(path: Path, request: Request) -> pd.DataFrame:
    rows = _sheet_rows(path, request)
    # Numbers stored as text tell the mark; true numbers are then spelled to match.
    texts = (cell.strip() for row in rows[:_JUDGED_ROWS] for cell in row if type(cell) is str)
    mark = request.options.decimal or decimal_mark(texts) or "."
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [_spell(cell, mark) if type(cell) in (float, timedelta) else cell for cell in row]
        for row in rows
    )
    data = text.getvalue().replace("\r\n", "\n").replace("\r", "\n").replace("\0", "").encode()
    return read_text(data, request, sep=",", mark=mark)


def _spell(cell: Any, mark: str) -> Any:
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(round(abs(cell).total_seconds(), 3), 60)
        clock = f"{minutes // 60:02.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".removesuffix(".000")
        return "-" * (cell < timedelta()) + clock
    if cell.is_integer() and abs(cell) < 1e16:
        return str(int(cell))
    return repr(cell).replace(".", mark)


def _sheet_rows(path: Path, request: Request) -> list[list[Any]]:
    with parsing("a spreadsheet"):
        if zipfile.is_zipfile(path):
            check_zip_size(path, 3)
        book = CalamineWorkbook.from_filelike(io.BytesIO(path.read_bytes()))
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
        is_ods = path.suffix.lower() == ".ods"
        load = partial(book.get_sheet_by_name, load_merged_cells=not is_ods)
        sheets = (
            (inspect_sheet(path, name), stoppably(partial(load, name))) for name in candidates
        )
        first = next(sheets)
        # A cover sheet holds a few lines in one column.
        tables = (s for s in chain([first], sheets) if s[0] or min(s[1].width, s[1].height) > 1)
        unworked, sheet = next(tables, first)
        rows = sheet.to_python(skip_empty_area=False) if sheet.height else []
        if is_ods:
            merged = ods_ranges(path, sheet.name)
        else:
            merged = [Range(*start, *end) for start, end in sheet.merged_cell_ranges or ()]
    if asked is None and len(names) > 1:
        request.notes.add(
            f"Read the sheet {sheet.name!r} of {listing(names)}; {option('sheet')} picks another."
        )
    skipped = set(request.options.skip_rows)
    if cells := [f"{column}{row}" for column, row in unworked if row not in skipped]:
        raise ValueError(
            f"The formulas in {listing(cells)} have no stored values, as no spreadsheet program "
            "has worked them out. Open the file in one, recalculate, and save it."
        )
    fill_merged(rows, merged, request)
    return rows
