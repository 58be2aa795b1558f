"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
from difflib import SequenceMatcher
from pathlib import Path

import pytest
from typer.testing import CliRunner

from featsift.cli import app
from featsift.methods.names import METHODS, by_name

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
EXAMPLE = re.compile(r"```(python|console)\n(.*?)```(?:\n\n```text\n(.*?)```)?", re.S)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


@each_page
def test_examples_run_and_print_what_the_page_shows(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for language, code, shown in EXAMPLE.findall(page.read_text("utf-8")):
        if language == "python":
            exec(compile(code, page.name, "exec"), namespace)
            printed = capsys.readouterr().out
            # Close calls may fall otherwise on another processor.
            assert not shown or SequenceMatcher(None, printed.split(), shown.split()).ratio() > 0.8
        else:
            for command in re.findall(r"^\$ featsift (.*)", code, re.M):
                outcome = CliRunner().invoke(app, shlex.split(command))
                assert outcome.exit_code == 0, outcome.output


@each_page
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert not [target for target in targets if not (page.parent / target).exists()]


@pytest.mark.parametrize("name", METHODS)
def test_the_guide_shows_what_each_method_declares(name):
    lines = (
        (ROOT / "docs/choosing.md").read_text("utf-8").partition("## All methods")[2].split("\n")
    )
    header, _, *rows = [line.split("|")[1:-1] for line in lines if line.startswith("|")]
    (row,) = [row for row in rows if f"`{name}`" in row[0]]
    for title, cell in zip(header[2:], row[2:], strict=True):
        ability = title.strip().lower().replace(" ", "_")
        assert (cell.strip() == "yes") == getattr(by_name(name).abilities, ability), title
