"""Targets, expression matrices and sample sheets."""

import pytest

from featsift.files.options import FileOptions
from featsift.files.read import read_dataset

MATRIX = "gene\tS1\tS2\tS3\nA\t1.5\t2\t3\nB\t4.5\t5\t6\nC\t7\t8\t9.5\n"
TURNED = {"A": [1.5, 2, 3], "B": [4.5, 5, 6], "C": [7, 8, 9.5]}


def test_the_target_and_its_labels_match_in_any_letter_case(save):
    data = read_dataset(save("a,Class\n1,Yes\n2,no\n3,YES \n4,Yes\n5,\n"), FileOptions(), "class")
    assert data.y.fillna("").tolist() == ["Yes", "no", "Yes", "Yes", ""]
    assert data.X.columns.tolist() == ["a"]
    assert any("Merged the labels 'YES'" in note for note in data.notes)


def test_an_unknown_target_gets_the_nearest_names(save):
    with pytest.raises(ValueError, match="Did you mean 'status'"):
        read_dataset(save("a,status\n1,x\n"), FileOptions(), "staus")


def test_a_doubt_about_an_unused_column_is_no_error(save):
    path = save("when,y\n01/02/2024,a\n03/04/2024,b\n")
    assert read_dataset(path, FileOptions(), "y", unused=["when"]).X.shape == (2, 1)


def test_pengs_colon_table(data_folder):
    data = read_dataset(data_folder / "test_colon_s3.csv", FileOptions(), "class")
    assert data.X.shape == (62, 2000)
    assert sorted(data.y.value_counts()) == [22, 40]


@pytest.mark.parametrize(
    "text",
    [
        MATRIX,
        MATRIX.removeprefix("gene\t"),
        MATRIX.removeprefix("gene"),
        MATRIX.replace("\t", ";").replace(".", ","),
        "#1.2\n3\t3\n" + MATRIX,
        "gene,symbol,S1,S2,S3,remark\nA,x,1.5,2,3,ok\nB,y,4.5,5,6,ok\nC,z,7,8,9.5,ok\n",
        "S1,S2,S3,gene\n1.5,2,3,A\n4.5,5,6,B\n7,8,9.5,C\n",
    ],
)
def test_features_in_rows(read, text):
    frame = read(text, features_in_rows=True)
    assert frame.to_dict("list") == TURNED
    assert frame.index.tolist() == ["S1", "S2", "S3"]


def test_a_matrix_may_hold_a_row_of_labels_and_repeated_genes(read):
    text = MATRIX + "A\t2.5\t4\t5\nclass\tx\ty\tx\n"
    with pytest.raises(ValueError, match="first in rows 2 and 5"):
        read(text, features_in_rows=True)
    frame = read(text, features_in_rows=True, duplicates="mean")
    assert frame.to_dict("list") == TURNED | {"A": [2, 3, 4], "class": ["x", "y", "x"]}


def test_measurements_taken_for_names_are_told(read):
    read("S1,S2\n1.5,2\n3.5,4\n", features_in_rows=True)
    assert "Took the numbers in the first column" in read.notes


@pytest.mark.parametrize(
    "sheet",
    [
        "id,y\nS3,c\nS1,a\nS2,b\n",
        "y;sample\nb;s2\nc; S3\na;s1\n",
        ",id,y\n0,S3,c\n1,S1,a\n2,S2,b\n",
        "id,y\nS3,c\nS1,a\nS2,b\nS2,b\n",
    ],
)
def test_labels_join_by_id(read, save, sheet):
    frame = read(MATRIX, features_in_rows=True, samples=save(sheet, "sheet.csv"))
    assert frame.to_dict("list") == TURNED | {"y": ["a", "b", "c"]}


def test_what_does_not_match_is_listed(read, save):
    frame = read(MATRIX, features_in_rows=True, samples=save("id,y\nS3,c\nS9,z\nS1,a\n", "s.csv"))
    assert frame["y"].fillna("").tolist() == ["a", "", "c"]
    assert "not in the sample sheet: 'S2'" in read.notes
    assert "match no sample: 'S9'" in read.notes


def test_numbers_join_only_under_one_name(read, save):
    data = "id,a\n1,0.5\n2,1.5\n3,2.5\n"
    assert read(data, samples=save("ID,y\n3,c\n1,a\n2,b\n", "s.csv"))["y"].tolist() == list("abc")
    with pytest.raises(ValueError, match="same name in both files"):
        read(data, samples=save("rank,y\n3,c\n1,a\n2,b\n", "s.csv"))


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        ("y,z\na,1\nb,2\nc,3\n", "No column of the sheet"),
        ("id,y\nS1,a\nS1,b\nS2,b\nS3,c\n", "lists 'S1' more than once"),
        ("id,A\nS1,0\nS2,0\nS3,0\n", "have a column 'A'"),
    ],
)
def test_a_sheet_that_cannot_be_joined(read, save, sheet, message):
    with pytest.raises(ValueError, match=message):
        read(MATRIX, features_in_rows=True, samples=save(sheet, "s.csv"))
