import warnings

import pandas as pd
import pytest

import featsift as fs


def as_read(frame):
    """With the types of text and dates that `read` gives, under any version of pandas."""
    kinds = {"O": pd.StringDtype(na_value=float("nan")), "M": "datetime64[us]"}
    return frame.astype(
        {name: kinds.get(dtype.kind, dtype) for name, dtype in frame.dtypes.items()}
    )


@pytest.fixture
def save(tmp_path):
    def save_as(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save_as


@pytest.fixture
def read(save):
    """Reads a path, or saves some content first. What the reader told is in `read.notes`."""

    def read_noting(content, name="table.csv", **options):
        path = save(content, name) if isinstance(content, str | bytes) else content
        with warnings.catch_warnings(record=True, action="always") as caught:
            frame = fs.read(path, **options)
        read_noting.notes = " ".join(str(warning.message) for warning in caught)
        return frame

    return read_noting


@pytest.fixture
def anndata():
    library = pytest.importorskip("anndata")
    with (  # Or else it cannot write pandas 3's text.
        library.settings.override(allow_write_nullable_strings=True),
        pd.option_context("mode.string_storage", "python"),
    ):
        yield library
