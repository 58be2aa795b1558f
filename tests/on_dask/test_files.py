"""Files read in parts, against the same files read whole."""

import numpy as np
import pandas as pd
import pytest

import featsift as fs
from featsift.distributed import files as partitioned
from featsift.distributed.files import can_partition, read_partitioned
from featsift.files.options import FileOptions
from featsift.files.read import read_dataset
from tests.on_dask.tables import assert_same_fit, awkward_frame

pytestmark = pytest.mark.usefixtures("client")


@pytest.fixture(scope="module")
def frame():
    frame = awkward_frame().drop(columns=["amount", "shop"])
    frame["day"] = frame["day"].dt.date
    frame["region"] = np.where(np.arange(600) < 400, frame["city"], "NA")
    frame.loc[:150, "label"] = frame["label"].str.upper()
    return frame


def assert_same_dataset(parts, whole, **options):
    lazy = read_partitioned(parts, FileOptions(**options), "Label")
    eager = read_dataset(whole, FileOptions(**options), "Label")
    assert lazy.X.npartitions > 1
    assert lazy.y.compute().tolist() == eager.y.tolist()
    assert any("Merged the labels" in note for note in lazy.notes)
    assert_same_fit(fs.Univariate("all"), (lazy.X, lazy.y), (eager.X, eager.y))


@pytest.mark.parametrize("suffix", ["parquet", "csv", "csv.gz"])
def test_a_folder(tmp_path, frame, suffix):
    write = pd.DataFrame.to_parquet if suffix == "parquet" else pd.DataFrame.to_csv
    (folder := tmp_path / "parts").mkdir()
    (folder / "_SUCCESS").touch()
    (folder / "README.txt").write_text("Not data.")
    for number, start in ((2, 0), (9, 200), (10, 400)):
        write(frame[start : start + 200], folder / f"part{number}.{suffix}", index=False)
    write(frame, tmp_path / f"whole.{suffix}", index=False)
    assert_same_dataset(folder, tmp_path / f"whole.{suffix}")


def test_one_csv_file_as_a_spreadsheet_saves_it(tmp_path, frame, monkeypatch):
    monkeypatch.setattr(partitioned, "_TEXT_BYTES", 25_000)
    text = frame.to_csv(sep=";", decimal=",", index=False, lineterminator="\r\n")
    (path := tmp_path / "data.csv").write_bytes(f"Export\r\n\r\n{text}".encode("utf-8-sig"))
    assert_same_dataset(path, path)

    path.write_bytes(f"{text}1;2\r\n{text.splitlines()[1]}\r\n".encode())
    with pytest.raises(ValueError, match=r"data.csv \(part (\d) of \1\): Row \d+ has 2 cell"):
        read_partitioned(path, FileOptions(), "label")


def test_one_parquet_file(tmp_path, frame, monkeypatch):
    monkeypatch.setattr(partitioned, "_PARQUET_BYTES", 20_000)
    frame.set_index("id").to_parquet(path := tmp_path / "data.parquet", row_group_size=100)
    assert_same_dataset(path, path)
    assert can_partition(path, FileOptions())
    assert not can_partition(path, FileOptions(text=["count"]))


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        ({}, {}, "no Parquet or CSV file"),
        ({"a.csv": "x,y\n1,0\n", "b.parquet": ""}, {}, "both Parquet and CSV"),
        ({"a.parquet": "junk"}, {}, "cannot be read as Parquet"),
        ({"a.csv": "x,y\n1,0\n", "b.csv": "z,y\n1,0\n"}, {}, "b.csv and .* columns 'x', 'z'"),
        ({"a.csv": "x,y\n1,0\n", "b.csv": "x,y\nlow,0\n"}, {}, "'x' holds text.*--text"),
        ({"a.csv": "x,y\n1,0\n"}, {"features_in_rows": True}, "--features-in-rows"),
        ({"a.csv": "x,yy\n1,0\n"}, {}, "Did you mean 'yy'"),
    ],
)
def test_mistakes_are_named(tmp_path, files, options, message):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(ValueError, match=message):
        read_partitioned(tmp_path, FileOptions(**options), "y")


def test_hive_folders_keep_their_partition_columns(tmp_path):
    for site, year in [("New%20York", "2023"), ("Oslo", "__HIVE_DEFAULT_PARTITION__")]:
        (folder := tmp_path / f"site={site}" / f"year={year}").mkdir(parents=True)
        (folder / "part-0.csv").write_text("a,b\n1,2\n3,4\n")
    data = read_partitioned(tmp_path, FileOptions(), "site")
    assert data.y.compute().tolist() == ["New York", "New York", "Oslo", "Oslo"]
    assert data.X.compute()["year"].fillna(0).tolist() == [2023, 2023, 0, 0]


def test_an_expression_format_is_read_whole(tmp_path):
    (path := tmp_path / "counts.txt").write_text("\tS1\tS2\nA\t1\t2\n__no_feature\t3\t4\n")
    assert not can_partition(path, FileOptions())
