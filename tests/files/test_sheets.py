"""What only spreadsheets have: merged cells, formulas, times, and formatted blanks."""

import zipfile
from datetime import time, timedelta

import openpyxl
import pytest
import xlsxwriter


@pytest.fixture
def book(tmp_path):
    def write(rows, *merged):
        made = openpyxl.Workbook()
        for row in rows:
            made.active.append(row)
        for cells in merged:
            made.active.merge_cells(cells)
        made.save(tmp_path / "t.xlsx")
        return tmp_path / "t.xlsx"

    return write


def test_merged_data_fill_their_range_and_captions_do_not(book, read):
    rows = [["Trial"], ["site", "a", "b"], ["x", 1, 2], [None, 3], ["y", 5, 6], [], ["Source: us"]]
    frame = read(book(rows, "A1:C1", "A3:A4", "B4:C4", "A7:C7"))
    assert frame.to_dict("list") == {"site": ["x", "x", "y"], "a": [1, 3, 5], "b": [2, 3, 6]}


@pytest.mark.parametrize(
    ("top", "merged"),
    [
        ([["site", "rain", None, "sun"], [None, "May", "June"]], ["A1:A2", "B1:C1", "D1:D2"]),
        ([[None, "rain"], ["site", "May", "June", "sun"]], ["B1:C1"]),
        ([["Trial"], ["site", "rain", None, "sun"], [None, "May", "June"]], ["A1:D1", "B2:C2"]),
    ],
)
def test_a_header_of_two_rows(book, read, top, merged):
    frame = read(book([*top, ["x", 1, 2, 3], ["y", 4, 5, 6]], *merged))
    assert list(frame) == ["site", "rain May", "rain June", "sun"]
    assert frame["rain June"].tolist() == [2, 5]


def test_a_header_that_is_only_tall_or_wide(book, read):
    rows = [["a", "b", "c"], [], [1, 2, 3], [4, 5, 6]]
    assert read(book(rows, "A1:A2", "B1:B2", "C1:C2"))["b"].tolist() == [2, 5]
    path = book([["a", "b"], [1, 2, 3], [4, 5, 6], [7, 8, 9]], "B1:C1")
    assert list(read(path, duplicates="all")) == ["a", "b", "b.1"]


def test_merged_cells_in_ods(tmp_path, read):
    def row(*cells):
        return f"<table:table-row>{''.join(cells)}</table:table-row>"

    def cell(text, more=""):
        kind = 'office:value-type="string"'
        return f"<table:table-cell {kind} {more}><text:p>{text}</text:p></table:table-cell>"

    rows = row(cell("site"), cell("n")) + row(cell("x", 'table:number-rows-spanned="2"'), cell(1))
    rows += row("<table:covered-table-cell/>", cell(2))
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    with zipfile.ZipFile(path := tmp_path / "t.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="S">{rows}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    assert read(path).to_dict("list") == {"site": ["x", "x"], "n": [1, 2]}


def test_times_and_durations_are_seconds(book, read):
    rows = [["at", "for", "mix"], [time(1, 2, 3), timedelta(hours=30), "1:20"]]
    rows.append([time(23, 0), timedelta(seconds=1.5), "1:40"])
    expected = {"at": [3723, 82800], "for": [108000, 1.5], "mix": ["1:20", "1:40"]}
    assert read(book(rows)).to_dict("list") == expected


def test_formulas_without_stored_values(book, read):
    path = book([["a", "b"], [1, 2], [3, 4], [5, "=A4*2"]])
    with pytest.raises(ValueError, match="formulas in 'B4' have no stored values"):
        read(path)
    assert len(read(path, skip_rows=[4])) == 2


@pytest.mark.parametrize("is_worked_out", [True, False])
def test_formulas_with_stored_values_or_zeros(tmp_path, read, is_worked_out):
    with xlsxwriter.Workbook(path := tmp_path / "t.xlsx") as made:
        sheet = made.add_worksheet()
        sheet.write_row(0, 0, ["a", "b"])
        for i in (1, 2):
            sheet.write(i, 0, i)
            sheet.write_formula(i, 1, f"=A{i + 1}*2", None, 2 * i * is_worked_out)
        sheet.write_blank("XFD1048576", None, made.add_format({"bold": True}))
    if is_worked_out:
        assert read(path).to_dict("list") == {"a": [1, 2], "b": [2, 4]}
    else:
        with pytest.raises(ValueError, match="'B2', 'B3' have no stored values"):
            read(path)
