"""One table, saved in the ways that people and programs save it."""

import gzip

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from tests.files.conftest import as_read

CLEAN = pd.DataFrame(
    {
        "region": ["NA", "EU", "EU", "a, b"],
        "income": [1234.5, -20.25, np.nan, 1_000_000.0],
        "visits": [0, 12, 3400, 7],
        "zip": ["01234", "99950", "00501", "10001"],
        "地域": ["東京", "Zürich", "Москва", "東京"],
    }
)
CSV = CLEAN.to_csv(index=False, lineterminator="\n")
HEADER, BODY = CSV.split("\n", 1)
GERMAN = CLEAN.to_csv(index=False, sep=";", decimal=",")

SAME_TABLE = {
    "clean": CSV,
    "tabs": CLEAN.to_csv(index=False, sep="\t"),
    "bars": CLEAN.to_csv(index=False, sep="|"),
    "semicolons": CLEAN.to_csv(index=False, sep=";"),
    "decimal commas": GERMAN,
    "quoted decimal commas": CLEAN.to_csv(index=False, decimal=","),
    "thousands commas": CSV.replace("1234.5", '"1,234.5"').replace("3400", '"3,400"'),
    "thousands points": GERMAN.replace("1234,5", "1.234,5").replace("3400", "3.400"),
    "thousands spaces": GERMAN.replace("1234,5", "1\u202f234,5").replace("3400", "3 400"),
    "all quoted": CLEAN.to_csv(index=False, quoting=1),
    "bom": "\ufeff" + CSV,
    "crlf": CSV.replace("\n", "\r\n"),
    "cr": CSV.replace("\n", "\r"),
    "no last line end": CSV.rstrip(),
    "sep line": "sep=;\n" + GERMAN,
    "title": "Sales report\nExported 2024-01-31, by Ann\n\n" + CSV,
    "padded title": "Sales report,,,,\n,,,,\n" + CSV,
    "comment as wide as the table": "# a, b, c, d, e\n" + CSV,
    "ruler": f"{HEADER}\n---,---,---,---,---\n{BODY}",
    "empty rows": CSV.replace("\n", "\n\n,,,,\n"),
    "empty columns": "".join(f",{line},,\n" for line in CSV.splitlines()),
    "separator after each row": f"{HEADER}\n" + BODY.replace("\n", ",\n"),
    "spaces": CLEAN.to_csv(index=False, sep=";").replace(";", " ; "),
    "decomposed accents": CSV.replace("ü", "u\u0308"),
    "totals": CSV + "Total,1001214.25,3419,,\n",
    "footnote": CSV + "\nSource: the shop\n",
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_every_form_gives_the_clean_table(read, form):
    assert_frame_equal(read(SAME_TABLE[form]), as_read(CLEAN))


@pytest.mark.parametrize("form", ["title", "ruler", "totals", "footnote"])
def test_skipped_rows_are_told(read, form):
    read(SAME_TABLE[form])
    assert "Skipped" in read.notes or "Left out row 6" in read.notes


def test_gzip(read):
    assert_frame_equal(read(gzip.compress(GERMAN.encode()), "t.CSV.gz"), as_read(CLEAN))


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "gb18030"])
def test_other_encodings_need_the_option(read, encoding):
    with pytest.raises(ValueError, match="--encoding"):
        read(CSV.encode(encoding))
    assert_frame_equal(read(CSV.encode(encoding), encoding=encoding), as_read(CLEAN))


@pytest.mark.parametrize(
    "text", ['"a","b"\n"r1",1,2\n"r2",3,4\n', ",a,b\nr1,1,2\nr2,3,4\n", "a b\nr1 1 2\nr2  3  4\n"]
)
def test_row_names_become_the_index(read, text):
    assert read(text).to_dict("index") == {"r1": {"a": 1, "b": 2}, "r2": {"a": 3, "b": 4}}


@pytest.mark.parametrize(
    "text",
    [
        "5.1,3.5,setosa\n4.9,3.0,setosa\n6,3,virginica\n",
        "39,gov,77516\n50,self,83311\n38,private,15646\n",
        "p,x,s\ne,x,s\np,b,y\n",
    ],
)
def test_a_file_without_a_header_keeps_its_first_row(read, text):
    frame = read(text)
    assert (frame.columns.tolist(), len(frame)) == (["x0", "x1", "x2"], 3)
    assert "--header-row" in read.notes


@pytest.mark.parametrize("header", ["0,1,2", "id,2019,2020", "id,7157,1956"])
def test_numbers_can_be_names(read, header):
    assert read(f"{header}\n7,1.5,2\n8,3.5,4\n").columns.tolist() == header.split(",")


def test_header_row_overrides_the_judgement(read):
    assert read("0,1,2\n3,4,5\n", header_row=0).shape == (2, 3)
    assert read("a,b\nc,d\n1,2\n", header_row=2).to_dict("list") == {"c": [1], "d": [2]}


def test_quotes_may_hold_separators_and_line_ends(read):
    frame = read('a,b\n"x,\n""y""",1\n5" pipe,2\n')
    assert frame["a"].tolist() == ['x,\n"y"', '5" pipe']


def test_ragged_rows_need_the_option(read):
    short, long = "a,b,c\n1,2,3\n4,5\n6,7,8\n", "a,b,c\n1,2,3\n4,5,6,7\n6,7,8\n"
    for text in (short, long):
        with pytest.raises(ValueError, match=r"Row 3 has .*--ragged"):
            read(text)
        assert read(text, ragged="skip")["a"].tolist() == [1, 6]
        assert "ragged rows: 3" in read.notes
    assert read(short, ragged="pad")["c"].isna().tolist() == [False, True, False]
    assert read(long, skip_rows=[3])["a"].tolist() == [1, 6]


@pytest.mark.parametrize(
    ("choice", "expected"),
    [
        ("first", {"a": [1], "b": [2]}),
        ("mean", {"a": [3], "b": [2]}),
        ("all", {"a": [1], "b": [2], "a.1": [5]}),
    ],
)
def test_duplicate_names_need_the_option(read, choice, expected):
    with pytest.raises(ValueError, match=r"'a' \(first in columns 1 and 3\).*--duplicates"):
        read("a,b,a\n1,2,5\n")
    assert read("a,b,a\n1,2,5\n", duplicates=choice).to_dict("list") == expected


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "is empty"),
        ("a,b\n", {}, "no rows"),
        ('a,b\n"open,1\nx,2\ny,3\n', {}, "Row 2 opens a quote"),
        ("a,b\n1,2\n", {"encoding": "nonsense"}, "not a known encoding"),
        ("a,b\n1,2\n", {"sep": "ab"}, "--sep"),
        ("a,b\n1,2\n", {"decimal": ";"}, "--decimal"),
        ("age,b\n1,2\n", {"text": "ages"}, "Did you mean 'age'"),
        ('{"a":1,"b":2}\n{"a":2,"b":3}\n', {"name": "t.jsonl"}, "files are not read"),
        ("a,b\n1,2\n", {"name": "t.csv.gz"}, "gzip"),
    ],
)
def test_refusals_name_the_cause(read, text, options, message):
    with pytest.raises(ValueError, match=message):
        read(text, **options)


def test_a_mistyped_path_gets_its_neighbour(read, save):
    with pytest.raises(FileNotFoundError, match=r"Did you mean 'table\.csv'"):
        read(save(CSV).with_name("tabel.csv"))
