from contextlib import nullcontext

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from featsift.files import write
from featsift.files.options import FileOptions
from featsift.files.read import read_verbatim
from featsift.files.write import check_table_path, write_table, write_text
from featsift.runtime.progress import shown_on
from tests.files.conftest import as_read

FRAME = pd.DataFrame(
    {
        "=1+1": ["=SUM(A1)", "@x", "-2+3", "+/-"],
        "zip": ["007", "012", "100", "999"],
        "基因": [0.1, -2.5, None, 1e-300],
        "big": [2**60 + 1, 1, 2, -3],
        "when": pd.to_datetime(["2024-01-31 10:00"] * 4),
    }
)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "csv.gz", "xlsx", "parquet"])
def test_what_is_written_reads_back(tmp_path, read, suffix):
    write_table(FRAME, path := tmp_path / "new" / f"t.{suffix}", inputs=[])
    assert_frame_equal(as_read(read(path)), as_read(FRAME), check_exact=True)


def test_text_in_parts_is_what_pandas_writes(tmp_path, monkeypatch):
    monkeypatch.setattr(write, "_PART_CELLS", 1)
    odd = {
        "single": np.float32([0.1, 1e20, np.nan, 3]),
        "double": [1e16, 1e-5, -np.inf, -0.0],
        "flag": [True, False] * 2,
        "count": pd.array([1, None, 3, 2**60], "Int64"),
        "level": pd.Categorical(["a,b", 'c"d', None, "e\nf"]),
        "mixed": [1, "-1.5", None, (1, 2)],
        "day": pd.to_datetime(["2024-01-31", None] * 2),
    }
    frame = pd.concat([FRAME.iloc[:, 1:].assign(**odd)] * 12, ignore_index=True)
    for table in (frame, frame[["single"]], frame[:0]):
        write_table(table, path := tmp_path / "t.csv", inputs=[])
        assert path.read_bytes().decode() == table.to_csv(index=False, lineterminator="\n")


def test_reading_and_writing_show_progress(tmp_path, read):
    steps = {}
    with shown_on(lambda label, total: nullcontext(steps.setdefault((label, total), []).append)):
        write_table(FRAME, path := tmp_path / "t.csv", inputs=[])
        read(path)
    assert steps == {("Writing", 4): [4], ("Reading", None): []}


def test_text_is_never_a_formula(tmp_path):
    write_table(FRAME, tmp_path / "t.csv", inputs=[])
    first_cells = [line.split(",")[0] for line in (tmp_path / "t.csv").read_text().splitlines()]
    assert first_cells == ["'=1+1", "'=SUM(A1)", "'@x", "'-2+3", "+/-"]
    write_table(FRAME, tmp_path / "t.xlsx", inputs=[])
    cells = openpyxl.load_workbook(tmp_path / "t.xlsx").active["A"]
    assert [(c.data_type, c.value) for c in cells[:2]] == [("s", "=1+1"), ("s", "=SUM(A1)")]


def test_an_excerpt_keeps_values_as_they_were_written(save, tmp_path):
    source = save("ID,junk,junk,b,A\n007,1,x,1.50,NA\n008,1,y,2e3,01/13/2024\n")
    excerpt = read_verbatim(source, FileOptions(), ["a", "b"], ["id", "absent"])
    write_table(excerpt.frame_for("o.csv"), tmp_path / "o.csv", inputs=excerpt.inputs)
    assert (tmp_path / "o.csv").read_text() == "id,a,b\n007,NA,1.50\n008,01/13/2024,2e3\n"
    assert excerpt.typed["b"].tolist() == [1.5, 2000]


def test_an_excerpt_of_a_turned_matrix_keeps_the_sample_ids(save, tmp_path):
    source = save("gene;S1;S2\nA;1,50;2\nB;3;4\n")
    excerpt = read_verbatim(source, FileOptions(features_in_rows=True), ["A"])
    write_table(excerpt.frame_for("o.csv"), tmp_path / "o.csv", inputs=[])
    assert (tmp_path / "o.csv").read_text() == ",A\nS1,1.50\nS2,2\n"


def test_an_excerpt_names_the_column_that_it_lacks(save):
    with pytest.raises(ValueError, match=r"lacks the column 'age'\. Did you mean 'ages'"):
        read_verbatim(save("ages,b\n1,2\n"), FileOptions(), ["age", "b"])


def test_an_input_is_never_replaced(save, tmp_path):
    source = save("a\n1\n")
    (link := tmp_path / "link.csv").symlink_to(source)
    for path in (source, link):
        with pytest.raises(ValueError, match="would replace the input"):
            write_table(FRAME, path, inputs=[source])
        with pytest.raises(ValueError, match="would replace the input"):
            write_text(path, "", inputs=[source])
    assert source.read_text() == "a\n1\n"


def test_a_failed_write_leaves_the_earlier_file(save, tmp_path):
    path = save("earlier", "t.xlsx")
    with pytest.raises(ValueError, match="too long"):
        write_table(pd.DataFrame({"a": ["x" * 40_000]}), path, inputs=[])
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("t.pdf", "End its name in"),
        ("folder.csv", "it is a folder"),
        ("file/t.csv", "not a folder"),
    ],
)
def test_a_bad_path_is_refused_beforehand(save, tmp_path, name, message):
    (tmp_path / "folder.csv").mkdir()
    save("", "file")
    with pytest.raises(ValueError, match=message):
        check_table_path(tmp_path / name, inputs=[])
