"""A folder of outputs is built aside, and takes the place of the earlier outputs all at once.

No system call replaces several files, and swapping the folder would disturb the user's own files
in it. So each name briefly becomes a link through one switch, which is turned from the old files
to the new. Wherever a run is killed, the names show one run's files, and the next run tidies up.
"""

import hashlib
import json
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from featsift.files.options import StrPath

_MANIFEST = ".featsift-files.json"
_DRAFT = ".featsift-draft"
_SWITCH = Path(_DRAFT, "shown")
_MOVES = Path(_DRAFT, "moves.json")


def check_not_input(path: Path, inputs: Iterable[StrPath]) -> None:
    """Compares files rather than names, so links and other spellings are caught."""
    for source in (Path(source).expanduser() for source in inputs):
        if path.exists() and source.exists() and path.samefile(source):
            raise ValueError(
                f"Writing {path} would replace the input {source}. Choose another --out."
            )


def check_writable(folder: Path) -> None:
    """Raise unless `folder` takes new files, or can be made."""
    folder = folder.absolute()
    nearest = next(place for place in (folder, *folder.parents) if os.path.lexists(place))
    if not nearest.is_dir():
        raise ValueError(
            f"{nearest} is not a folder, so nothing can go in it. Choose another --out."
        )
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise ValueError(f"There is no permission to write in {nearest}. Choose another --out.")


def check_folder(path: StrPath, *, inputs: Iterable[StrPath], names: Iterable[str] = ()) -> None:
    """Raise what `staged_folder` would on writing `names`, so a command can ask before it works."""
    folder, inputs = Path(path).expanduser(), list(inputs)
    check_writable(folder)
    earlier, half_moved = _read_manifest(folder), _half_moved(folder)
    for name in sorted(names):
        file = folder / name
        check_not_input(file, inputs)
        if _is_link_of_ours(file) or name in half_moved or not os.path.lexists(file):
            continue
        if name not in earlier:
            fault = "featsift did not write it"
        elif file.is_symlink() or not file.is_file() or digest(file) != earlier[name]:
            fault = "it has changed since featsift wrote it"
        else:
            continue
        raise ValueError(
            f"{file} would be replaced, and {fault}. Move it, or choose another --out."
        )


@contextmanager
def staged_folder(path: StrPath, *, inputs: Iterable[StrPath]) -> Iterator[Path]:
    """Yield an empty folder. If the block succeeds, its files replace their namesakes in `path`.

    The folder takes files only, no subfolders.
    """
    folder, inputs = Path(path).expanduser().absolute(), list(inputs)
    check_writable(folder)
    folder.mkdir(parents=True, exist_ok=True)
    with _locked(folder):
        _settle(folder)
        try:
            stage = folder / _DRAFT / "new"
            stage.mkdir(parents=True)
            yield stage
            digests = {file.name: digest(file) for file in sorted(stage.iterdir())}
            check_folder(path, inputs=inputs, names=digests)
            (stage / _MANIFEST).write_text(json.dumps(_read_manifest(folder) | digests, indent=1))
            _switch(folder, sorted({*digests, _MANIFEST}))
        finally:
            _settle(folder)


def _switch(folder: Path, names: list[str]) -> None:
    draft = folder / _DRAFT
    try:
        (folder / _SWITCH).symlink_to("old", target_is_directory=True)
    except OSError:
        is_linked = False
    else:
        is_linked = os.name == "posix"  # Windows cannot rename one folder link over another.
    (draft / "old").mkdir()
    for name in names:
        if (folder / name).exists():
            shutil.copy2(folder / name, draft / "old" / name)
    if not is_linked:  # Then the files move one by one, and `_settle` undoes a part of that.
        moves = {n: [digest(draft / "new" / n), (folder / n).exists()] for n in names}
        (folder / _MOVES).write_text(json.dumps(moves))
        for name in names:
            _replace(draft / "new" / name, folder / name)
        (folder / _MOVES).unlink()
        return
    for link, target in [*((Path(n), _SWITCH / n) for n in names), (_SWITCH, Path("new"))]:
        (draft / "link").symlink_to(target)
        _replace(draft / "link", folder / link)


def _replace(source: Path, name: Path) -> None:
    try:
        source.replace(name)
    except PermissionError:
        raise PermissionError(
            f"Cannot replace {name}. If another program has it open, close it and run again. The "
            "folder keeps the earlier run."
        ) from None


def _half_moved(folder: Path) -> dict[str, bool]:
    """The files of a run that stopped among its moves, and whether each replaced another."""
    try:
        moves = json.loads((folder / _MOVES).read_bytes())
        files = (file for file in folder.iterdir() if file.name in moves and file.is_file())
        return {f.name: moves[f.name][1] for f in files if digest(f) == moves[f.name][0]}
    except OSError, ValueError, LookupError, TypeError:
        return {}


def _settle(folder: Path) -> None:
    """Put the files that the links show in the links' places, and remove the draft."""
    draft = folder.resolve() / _DRAFT
    for link in filter(_is_link_of_ours, list(folder.iterdir())):
        if (shown := link.resolve()).is_relative_to(draft):
            _move_or_remove(shown, link)
    for name, had_one in _half_moved(folder).items():
        if not had_one:
            (folder / name).unlink()
        elif (draft / "old" / name).exists() and not (draft / "new" / name).exists():
            (draft / "old" / name).replace(folder / name)
    if os.path.lexists(draft):
        shutil.rmtree(draft)


def _move_or_remove(source: Path, name: Path) -> None:
    if source.exists():
        source.replace(name)
    else:
        name.unlink(missing_ok=True)


def _is_link_of_ours(file: Path) -> bool:
    return file.is_symlink() and file.readlink() == _SWITCH / file.name


def _read_manifest(folder: Path) -> dict[str, str]:
    """The last run's files and their digests. Anyone could have edited it, so paths are dropped."""
    try:
        entries = json.loads((folder / _MANIFEST).read_bytes()).items()
        present = set(os.listdir(folder)) - {_MANIFEST, _DRAFT}
    except OSError, ValueError, AttributeError, RecursionError:
        return {}
    return {name: entry for name, entry in entries if name in present}


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Runs take turns in a folder. The system lifts the lock of a run that is killed."""
    with ExitStack() as stack:
        if sys.platform != "win32":
            import fcntl

            handle = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, handle)
            with suppress(OSError):  # Some network drives have no locks.
                fcntl.flock(handle, fcntl.LOCK_EX)
        yield
