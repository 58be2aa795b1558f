"""A folder of outputs is built aside, and takes the place of the earlier outputs together."""

import json
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from featsift.files.options import StrPath

_MANIFEST = ".featsift-files.json"


def check_not_input(path: Path, inputs: Iterable[StrPath]) -> None:
    """Compares files rather than names, so links and other spellings are caught."""
    for source in map(Path, inputs):
        if path.exists() and source.exists() and path.samefile(source):
            raise ValueError(
                f"Writing {path} would replace the input {source}. Choose another --out."
            )


@contextmanager
def staged_folder(path: StrPath, *, inputs: Iterable[StrPath]) -> Iterator[Path]:
    """Yield an empty folder. If the block succeeds, its files replace the last run's in `path`."""
    folder, inputs = Path(path).expanduser(), list(inputs)
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file, and --out must name a folder.")
    folder.mkdir(parents=True, exist_ok=True)
    stage = folder / f".featsift-{secrets.token_hex(6)}"
    stage.mkdir()
    try:
        yield stage
        earlier = (
            json.loads((folder / _MANIFEST).read_text()) if (folder / _MANIFEST).exists() else []
        )
        names = sorted(os.listdir(stage))
        for name in {*names, *earlier}:
            check_not_input(folder / name, inputs)
        for name in earlier:
            (folder / name).unlink(missing_ok=True)
        (folder / _MANIFEST).write_text(json.dumps(names))
        for name in names:
            (stage / name).replace(folder / name)
    finally:
        shutil.rmtree(stage, ignore_errors=True)
