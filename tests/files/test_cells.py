"""Numbers, dates, gaps and text as people write them."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from featsift.files import grid
from featsift.files.masks import counter, odd_so_far


@pytest.fixture
def column(read):
    def read_column(cells, **options):
        rows = "".join(f"{cell}\tword{i}\n" for i, cell in enumerate(cells))
        return read("a\tb\n" + rows, **options)["a"]

    return read_column


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1e3", "+2", ".5", "-1E-2"], [1000, 2, 0.5, -0.01]),
        (["(17)", "−3", "4-", "1"], [-17, -3, -4, 1]),
        (["$1,200.50", "-$3", "$0"], [1200.5, -3, 0]),
        (["5%", "7.5%"], [5, 7.5]),
        (["12 kg", "3,5 kg"], [12, 3.5]),
        (["1'234.5", "12,34,567"], [1234.5, 1234567]),
        (["１２", "3"], [12, 3]),
    ],
)
def test_numbers(column, cells, expected):
    assert_array_equal(column(cells), expected)


@pytest.mark.parametrize("n_numbers", [1, 40])
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_one_odd_cell_is_found_in_a_long_column_of_ids(read, monkeypatch, n_numbers, quoting):
    monkeypatch.setattr(grid, "_BLOCK", 999)  # Quoted line breaks then span blocks.
    ids = [f"id-{i:x}" for i in range(6000)]
    odd = {"": None, "N/A": None, "NA": "NA", " a": "a", "b\t": "b", "e\u0301": "é", "'=1": "=1"}
    written = {f"c{j}": [*ids[:4001], cell, *ids[4002:]] for j, cell in enumerate(odd)}
    written |= {"lines": [f'a,\n"{i}"\nb' for i in ids], "code": ["7"] * 5999 + ["007"]}
    written |= {f"n{j}": ["1.5"] * 5999 + ["n.a."] for j in range(n_numbers)}
    frame = read(pd.DataFrame(written).to_csv(index=False, quoting=quoting))
    cells = frame.astype(object).where(frame.notna(), None)
    assert cells.iloc[4001, : len(odd)].tolist() == list(odd.values())
    assert cells.iloc[-1, len(odd) + 1 :].tolist() == ["007", *[None] * n_numbers]
    assert frame["lines"].tolist() == written["lines"]
    assert (ids[:4001] == frame.iloc[:4001, : len(odd)].T).all(axis=None)
    assert frame["n0"].dtype == float


@pytest.mark.parametrize("last", ["2", "2.0", "2.5", "NA", '"2"', "1e3"])
def test_a_wide_table_has_the_types_that_pandas_gives(read, last):
    rows = [",".join(f"c{j}" for j in range(9)), '"a,b",1,2,3,4,5,6,7,8', f"c,8,7,6,5,4,3,2,{last}"]
    text = "\n".join(rows)
    pd.testing.assert_frame_equal(
        read(text).iloc[:, 1:], pd.read_csv(io.StringIO(text)).iloc[:, 1:]
    )


@pytest.mark.parametrize("length", [1, 63, 64, 65, 128, 1000])
def test_running_counts_equal_numpys(length):
    mask = np.random.default_rng(length).random(length) < 0.4
    assert odd_so_far(mask).tolist() == np.logical_xor.accumulate(mask).tolist()
    assert counter(mask)(np.arange(length + 1)).tolist() == [0, *mask.cumsum()]


def test_floats_are_read_to_the_last_digit(column):
    values = np.random.default_rng(0).normal(size=200) * 10.0 ** np.arange(-100, 100)
    assert_array_equal(column(map(repr, values.tolist())), values)


@pytest.mark.parametrize("gap", ["", "NA", "n/a", "NaN", "null", "None", "-", "?", ".", "#DIV/0!"])
def test_gaps_among_numbers(column, gap):
    assert_array_equal(column(["1.5", gap, "2"]), [1.5, np.nan, 2])


def test_na_is_a_value_in_text(column):
    assert column(["NA", "EU", "None", ""]).fillna("gap").tolist() == ["NA", "EU", "None", "gap"]


@pytest.mark.parametrize("other", ["3000.5", "3,000.5"])
def test_named_gaps_match_any_spelling_of_their_number(column, other):
    assert_array_equal(column(["-999", "-999.0", other], missing="-999"), [np.nan, np.nan, 3000.5])


def test_a_named_gap_touches_only_the_cells_that_hold_it(read):
    frame = read("a,b,c\n0,x,1\n1,y,none given\n2,z,3\n", missing=["0", "none given"])
    assert frame.fillna(-1).to_dict("list") == {"a": [-1, 1, 2], "b": list("xyz"), "c": [1, -1, 3]}


def test_flags(column):
    assert column(["TRUE", "false", "NA"]).tolist() == [True, False, pd.NA]


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "12"],
        ["12"] * 300 + ["007"],
        ["12345678901234567890", "12345678901234567891"],
        ["9007199254740993", "9007199254740992", ""],
        ["0", "1", "2", "3+", "3+", "3+", "0"],
    ],
)
def test_codes_stay_text_and_say_so(read, column, cells):
    assert column(cells).fillna("").tolist() == cells
    assert "Read as text" in read.notes


def test_a_lone_mark_before_three_digits_needs_the_option(column):
    with pytest.raises(ValueError, match=r"column 'a', row 2, '1,234' .*--decimal"):
        column(["1,234", "2,345"])
    assert column(["1,234", "2,345"], decimal=",").tolist() == [1.234, 2.345]
    assert column(["1,234", "2,345"], decimal=".").tolist() == [1234, 2345]


@pytest.mark.parametrize("at", [0, 5, 499])
def test_a_stray_word_needs_the_option(column, at):
    cells = [f"{i}.5" for i in range(500)]
    cells[at] = "refused"
    with pytest.raises(ValueError, match=rf"column 'a', row {at + 2}, 'refused' .*--stray-words"):
        column(cells)
    assert np.flatnonzero(column(cells, stray_words="missing").isna()).tolist() == [at]
    assert column(cells, stray_words="text").tolist() == cells
    assert column(cells, text="A").tolist() == cells


@pytest.mark.parametrize(
    "spelling",
    ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%y", "%B %d, %Y"],
)
@pytest.mark.parametrize("clock", ["", " %H:%M", " %I:%M:%S %p"])
def test_dates(column, spelling, clock):
    dates = pd.to_datetime(["2024-01-31 00:30", "1999-02-03 12:05", "2024-12-01 23:59"])
    expected = dates if clock else dates.normalize()
    assert column(dates.strftime(spelling + clock)).tolist() == expected.tolist()


def test_zones_and_the_end_of_time(column):
    assert column(["2024-01-01T10:00+02:00"])[0] == pd.Timestamp("2024-01-01 08:00Z")
    assert column(["2024-01-01", "2024-01-02", "9999-12-31"])[2].year == 9999


def test_day_or_month_first_needs_the_option(column):
    cells = ["01/02/2024", "03/04/2024"]
    with pytest.raises(ValueError, match=r"row 2, '01/02/2024' .*--dates"):
        column(cells)
    assert column(cells, dates="day-first").dt.month.tolist() == [2, 4]
    assert column(cells, dates="month-first").dt.month.tolist() == [1, 3]
    with pytest.raises(ValueError, match="has the day first, but"):
        column(["13/02/2024", "02/13/2024"])
