import itertools
import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import Mock

import pytest

from featsift.files.staging import check_folder, staged_folder

OLD = {"a.txt": "old a", "b.txt": "old b"}
NEW = {"a.txt": "new a", "b.txt": "new b", "added.txt": "new only"}
MINE = {"mine.txt": "the user's own"}

# An audit hook sees each call that touches the file system, so the kill can land before any one.
KILLED_RUN = f"""
import itertools, os, signal, sys
from featsift.files.staging import staged_folder

steps = itertools.count()
def die_at_step(event, _):
    if event.startswith(("open", "os.", "shutil.")) and next(steps) == int(sys.argv[2]):
        os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(die_at_step)
with staged_folder(sys.argv[1], inputs=[]) as stage:
    for name, text in {NEW!r}.items():
        (stage / name).write_text(text)
"""


def save(folder, files, inputs=()):
    with staged_folder(folder, inputs=inputs) as stage:
        for name, text in files.items():
            (stage / name).write_text(text)


def shown(folder):
    return {file.name: file.read_text() for file in folder.glob("*.txt") if file.exists()}


def is_tidy(folder):
    return all(file.is_file() and not file.is_symlink() for file in folder.iterdir())


@pytest.fixture
def out(tmp_path):
    return earlier_output(tmp_path / "deep" / "out")


def earlier_output(folder):
    save(folder, OLD)
    (folder / "mine.txt").write_text(MINE["mine.txt"])
    return folder


def test_another_commands_output_stays_and_stays_replaceable(out):
    save(out, {"other.txt": "other"})
    save(out, NEW)
    assert shown(out) == NEW | MINE | {"other.txt": "other"}


def test_a_run_replaces_the_last_one_and_leaves_other_files(out):
    save(out, NEW)
    assert shown(out) == NEW | MINE
    assert is_tidy(out)


@pytest.mark.skipif(os.name != "posix", reason="needs links and SIGKILL")
def test_a_run_killed_at_any_step_leaves_one_whole_output(tmp_path):
    is_new = []
    source = str(Path(sys.modules["featsift"].__file__).parents[1])
    for step in itertools.count():
        out = earlier_output(tmp_path / str(step))
        command = [sys.executable, "-S", "-c", KILLED_RUN, out, str(step)]
        status = subprocess.run(command, env={"PYTHONPATH": source}).returncode
        if status == 0:
            break
        assert status == -signal.SIGKILL
        left = shown(out)
        assert left in (OLD | MINE, NEW | MINE)
        is_new.append(left == NEW | MINE)

        with pytest.raises(ZeroDivisionError), staged_folder(out, inputs=[]):
            raise ZeroDivisionError
        assert shown(out) == left
        assert is_tidy(out)
        save(out, {"a.txt": "third"})
        assert shown(out) == left | {"a.txt": "third"}
    assert is_new == sorted(is_new)
    assert set(is_new) == {False, True}


def test_runs_at_once_take_turns(out):
    runs = [{"a.txt": str(run), "b.txt": str(run)} | MINE for run in range(8)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda files: save(out, {n: files[n] for n in ("a.txt", "b.txt")}), runs))
    assert shown(out) in runs


def test_a_drive_without_links_still_works(out, monkeypatch):
    def refuse(*_, **__):
        raise PermissionError

    monkeypatch.setattr(Path, "symlink_to", refuse)
    save(out, NEW)
    assert shown(out) == NEW | MINE
    assert is_tidy(out)


def test_the_current_folder_can_be_the_output(out, monkeypatch):
    monkeypatch.chdir(out)
    save(".", NEW)
    assert shown(Path()) == NEW | MINE


def test_a_users_file_is_never_replaced(out):
    with pytest.raises(ValueError, match=r"mine\.txt .* did not write it"):
        check_folder(out, inputs=[], names=["mine.txt"])
    with pytest.raises(ValueError, match="did not write it"):
        save(out, NEW | {"mine.txt": "ours"})
    assert shown(out) == OLD | MINE


def test_an_edited_output_is_the_users(out):
    (out / "b.txt").write_text("edited")
    with pytest.raises(ValueError, match=r"b\.txt .* has changed"):
        check_folder(out, inputs=[], names=NEW)
    with pytest.raises(ValueError, match="has changed"):
        save(out, NEW)
    assert shown(out) == OLD | MINE | {"b.txt": "edited"}


def test_an_earlier_output_that_is_now_an_input_stays(out, tmp_path):
    (alias := tmp_path / "alias").symlink_to(out / "a.txt")
    with pytest.raises(ValueError, match="would replace the input"):
        check_folder(out, inputs=[alias], names=NEW)
    with pytest.raises(ValueError, match="would replace the input"):
        save(out, NEW, [alias])
    assert shown(out) == OLD | MINE


def test_a_manifest_cannot_reach_outside_its_folder(out):
    (outside := out.parent / "outside.txt").write_text(OLD["a.txt"])
    manifest = out / ".featsift-files.json"
    entries = json.loads(manifest.read_text())
    entries |= dict.fromkeys(["../outside.txt", str(outside), "..", ""], entries["a.txt"])
    manifest.write_text(json.dumps(entries))
    save(out, NEW)
    assert outside.read_text() == OLD["a.txt"]
    assert shown(out) == NEW | MINE


@pytest.mark.parametrize("damage", ["", "[1]", "{", '{"a.txt": 3}'])
def test_a_damaged_manifest_vouches_for_nothing(out, damage):
    (out / ".featsift-files.json").write_text(damage)
    with pytest.raises(ValueError, match="would be replaced"):
        save(out, NEW)
    assert shown(out) == OLD | MINE


@pytest.mark.parametrize("path", ["mine.txt", "mine.txt/below"])
def test_a_file_is_no_folder(out, path):
    with pytest.raises(ValueError, match="is not a folder"):
        check_folder(out / path, inputs=[])


def test_checking_makes_nothing(tmp_path):
    check_folder(tmp_path / "a" / "b", inputs=[])
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("has_links", [True, False])
@pytest.mark.parametrize("locked", ["a.txt", "b.txt"])
def test_a_locked_output_leaves_one_whole_run(out, monkeypatch, has_links, locked):
    def replace(source, name, replace=Path.replace):
        if out / locked in (source, name):
            raise PermissionError
        return replace(source, name)

    if not has_links:
        monkeypatch.setattr(Path, "symlink_to", Mock(side_effect=PermissionError))
    with monkeypatch.context() as excel:
        excel.setattr(Path, "replace", replace)
        with pytest.raises(OSError, match=f"{locked}. If another program has it open"):
            save(out, NEW)
    assert shown(out) == OLD | MINE
    assert is_tidy(out)
    save(out, NEW)
    assert shown(out) == NEW | MINE
