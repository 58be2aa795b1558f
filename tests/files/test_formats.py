"""Binary formats, each written by a library other than the one that reads it."""

import gzip
import signal
import struct
import threading
from datetime import datetime

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal
from scipy import sparse
from scipy.io import savemat
from sklearn.datasets import dump_svmlight_file

from featsift.files import request, source
from featsift.files.options import FileOptions
from featsift.files.read import read_dataset, read_verbatim
from tests.files.conftest import as_read

X = np.array([[0, 1.5, 0], [2, 0, 0], [0, 0, 3], [4, 5, 6]])
Y = np.array([1, 2, 2, 1])


def save_book(path, **sheets):
    book = openpyxl.Workbook(write_only=True)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def save_mat73(path, variables):
    """HDF5 behind MATLAB's header, with arrays transposed."""
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            if sparse.issparse(value):
                node = file.create_group(name)
                node.update(data=value.data, ir=value.indices, jc=value.indptr)
                node.attrs["MATLAB_sparse"] = np.uint64(value.shape[0])
            else:
                node = file.create_dataset(name, data=np.atleast_2d(value.T).astype(float))
            node.attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


WRITERS = {
    "v5.mat": lambda path: savemat(path, {"X": X, "Y": Y[:, None]}),
    "sparse.mat": lambda path: savemat(path, {"fea": sparse.csc_array(X), "gnd": Y}),
    "struct.mat": lambda path: savemat(path, {"data": {"X": X, "Y": Y}}, do_compression=True),
    "one-hot.mat": lambda path: savemat(path, {"X": X, "Y": np.eye(2)[Y - 1]}),
    "v73.mat": lambda path: save_mat73(path, {"X": X, "Y": Y}),
    "sparse73.mat": lambda path: save_mat73(path, {"X": sparse.csc_array(X), "Y": Y}),
    "named.npz": lambda path: np.savez_compressed(path, X=X, y=Y),
    "unnamed.npz": lambda path: np.savez(path, X, Y),
    "sparse.svm": lambda path: dump_svmlight_file(X, Y, str(path)),
    "sparse.txt": lambda path: dump_svmlight_file(X, Y, str(path), comment="made here"),
}


@pytest.mark.parametrize("name", WRITERS)
def test_matrix_files(tmp_path, read, name):
    WRITERS[name](path := tmp_path / name)
    data = read_dataset(path, FileOptions(), None)
    assert sparse.issparse(data.X) == name.startswith("sparse")
    assert_array_equal(sparse.csr_array(data.X).toarray(), X)
    assert_array_equal(data.y, Y)
    assert data.task == ("classification" if name.endswith(".mat") else None)
    assert_array_equal(read(path).to_numpy(), np.c_[X, Y])
    assert_array_equal(read_verbatim(path, FileOptions(), ["x2", "x0"]).typed, X[:, [2, 0]])


@pytest.mark.parametrize("kind", [object, str])
def test_matlab_labels_may_be_words(tmp_path, kind):
    savemat(path := tmp_path / "t.mat", {"X": X, "Y": np.array(["a", "bc", "bc", "a"], kind)})
    assert read_dataset(path, FileOptions(), None).y.tolist() == ["a", "bc", "bc", "a"]


@pytest.mark.parametrize("part", [X[:1], X[:, :1]])
def test_a_matrix_of_one_row_or_column_keeps_its_shape(tmp_path, read, part):
    savemat(path := tmp_path / "t.mat", {"X": part})
    assert_array_equal(read(path), part)


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="Needs POSIX signals.")
def test_ctrl_c_does_not_wait_for_the_parser(read, monkeypatch):
    released, finished, main = threading.Event(), threading.Event(), threading.get_ident()

    def deaf_parser(*_, **__):
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        signal.pthread_kill(main, signal.SIGINT)
        released.wait(30)
        finished.set()
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])

    monkeypatch.setattr(pd, "read_csv", deaf_parser)
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        read("a,b\n1,2\n")
    signal.signal(signal.SIGINT, earlier)
    assert not finished.is_set()
    released.set()


def test_a_turned_matrix_names_the_option(tmp_path):
    savemat(path := tmp_path / "t.mat", {"X": X.T, "Y": Y})
    with pytest.raises(ValueError, match="--features-in-rows"):
        read_dataset(path, FileOptions(), None)
    assert_array_equal(read_dataset(path, FileOptions(features_in_rows=True), None).X, X)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_svmlight_columns_are_named_by_their_index(read, end):
    frame = read(f"\ufeff1 1:0.5{end}-1 2:3{end}", "t.svm")
    assert frame.to_dict("list") == {"x0": [0, 0], "x1": [0.5, 0], "x2": [0, 3], "y": [1, -1]}


def test_pickles_are_never_loaded(tmp_path, read):
    np.savez(path := tmp_path / "t.npz", X=X.astype(object))
    with pytest.raises(ValueError, match="numbers or text"):
        read(path)


def test_a_workbook_with_a_cover_and_a_title(tmp_path, read):
    day = datetime(2024, 2, 1)
    rows = [["Report"], [], [None, "a", "zip", "when", "ok"], [None, 0.1, "007", day, True]]
    rows.append([None, "NA", "120", day, False])
    path = save_book(tmp_path / "t.xlsx", Cover=[["Read me"]], Data=rows, More=[["b"], [1]])
    expected = {"a": [0.1, np.nan], "zip": ["007", "120"], "when": [day, day], "ok": [True, False]}
    assert_frame_equal(read(path), as_read(pd.DataFrame(expected)))
    assert "--sheet" in read.notes
    for sheet in ("more", 3):
        assert read(path, sheet=sheet).to_dict("list") == {"b": [1]}
    with pytest.raises(ValueError, match="Did you mean 'Data'"):
        read(path, sheet="Date")


def test_numbers_stored_as_text_tell_a_workbooks_decimal_mark(tmp_path, read):
    rows = [["a", "b", "c"], ["1,5", "1.462", 1.462], [2.25, "731", 2]]
    frame = read(save_book(tmp_path / "t.xlsx", Data=rows))
    assert frame.to_dict("list") == {"a": [1.5, 2.25], "b": [1462, 731], "c": [1.462, 2]}


def test_parquet_keeps_its_types(tmp_path, read):
    frame = pd.DataFrame({"id": ["a", "b"], "code": ["1", "NA"], "n": [1.5, -9]})
    frame["kind"] = pd.Categorical(["x", "y"])
    frame.set_index("id").to_parquet(path := tmp_path / "t.parquet")
    assert_frame_equal(read(path), frame)
    assert read(path, missing="-9")["n"].isna().tolist() == [False, True]


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "mat", "npz", "svm"])
@pytest.mark.parametrize("content", [b"", b"a,b\n1,2\n" * 50])
def test_a_file_that_is_not_what_its_name_says(read, suffix, content):
    with pytest.raises(ValueError, match=rf"t\.{suffix}: It "):
        read(content, f"t.{suffix}")


def test_the_limit_on_unpacked_size(tmp_path, read, monkeypatch):
    monkeypatch.setattr(source, "MAX_BYTES", 1000)
    np.savez_compressed(tmp_path / "t.npz", X=np.zeros((100, 100)))
    savemat(tmp_path / "t.mat", {"X": np.zeros((100, 100))}, do_compression=True)
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(b"1,2\n" * 1000))
    save_book(tmp_path / "t.xlsx", Data=[[1, 2]] * 100)
    for name in ("t.npz", "t.mat", "t.csv.gz", "t.xlsx"):
        with pytest.raises(ValueError, match="when unpacked, which is the limit"):
            read(tmp_path / name)


def test_the_limits_on_columns(read, monkeypatch):
    with pytest.raises(ValueError, match="the limit is 50,000,000"):
        read("1 2000000000:1\n", "t.svm")
    monkeypatch.setattr(request, "MAX_NAMED_COLUMNS", 2)
    with pytest.raises(ValueError, match="3 columns; the limit is 2"):
        read("a,b,c\n1,2,3\n")


def test_a_stray_cell_at_a_sheets_far_corner(tmp_path, read):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(path := tmp_path / "t.xlsx")
    with pytest.raises(MemoryError, match=r"XFD1048576 needs .* GB"):
        read(path)


def matlab_object(name):
    """A string, table or date as the v5 format holds it: an opaque array with no dimensions."""

    def element(kind, data):
        return struct.pack("<II", kind, len(data)) + data + bytes(-len(data) % 8)

    def array(kind, *parts):
        return element(14, element(6, struct.pack("<II", kind, 0)) + b"".join(parts))

    handle = array(13, element(5, struct.pack("<ii", 1, 1)), element(1, b""), element(6, bytes(4)))
    return array(17, element(1, name), element(1, b"MCOS"), element(1, b"string"), handle)


def test_matlab_objects_are_skipped(tmp_path, read):
    savemat(old := tmp_path / "old.mat", {"X": X, "Y": Y})
    content = old.read_bytes()
    old.write_bytes(content[:128] + matlab_object(b"genes") + content[128:] + matlab_object(b"day"))
    save_mat73(new := tmp_path / "new.mat", {"X": X, "Y": Y, "genes": np.ones((6, 2))})
    with h5py.File(new, "r+") as file:
        file["genes"].attrs["MATLAB_class"] = np.bytes_("string")
    for path in (old, new):
        assert_array_equal(read(path), np.c_[X, Y])
        assert "Skipped MATLAB objects" in read.notes


def test_matlab_73_labels_may_be_a_cell_of_words(tmp_path):
    save_mat73(path := tmp_path / "t.mat", {"X": X})
    with h5py.File(path, "r+") as file:
        for word in ("a", "bé"):
            file[f"#refs#/{word}"] = np.array([[ord(letter)] for letter in word], np.uint16)
            file[f"#refs#/{word}"].attrs["MATLAB_class"] = np.bytes_("char")
        links = [file[f"#refs#/{word}"].ref for word in ("a", "bé", "bé", "a")]
        file.create_dataset("Y", data=[links], dtype=h5py.ref_dtype)
        file["Y"].attrs["MATLAB_class"] = np.bytes_("cell")
    assert read_dataset(path, FileOptions(), None).y.tolist() == ["a", "bé", "bé", "a"]


def test_a_mat_file_that_crashes_its_reader(tmp_path, read):
    savemat(path := tmp_path / "t.mat", {"X": X})
    content = bytearray(path.read_bytes())
    content[176] = 0xF0  # The type of the numbers, which SciPy looks up unchecked.
    with pytest.raises(ValueError, match="cannot be read as a MATLAB file"):
        read(bytes(content), "t.mat")


def test_a_gzip_bomb_is_refused_from_its_start(read, monkeypatch):
    monkeypatch.setattr(source, "_CHUNK", 2**20)
    monkeypatch.setattr(source, "MAX_BYTES", 2**29)
    sizes, check_size = [], source.check_size
    monkeypatch.setattr(source, "check_size", lambda size: (sizes.append(size), check_size(size)))
    with pytest.raises(ValueError, match="when unpacked"):
        read(gzip.compress(b"1,2\n" * 2**20) * 5000, "t.csv.gz")
    assert len(sizes) < 10


def test_tiny_numbers_keep_their_digits(read):
    frame = read("a,b\n0.0000000000000000001,1.5\n0.00000012345678901234567,2.5\n")
    assert frame["a"].tolist() == [1e-19, 1.2345678901234567e-07]
