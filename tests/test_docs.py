"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

from featsift.cli import app
from featsift.methods.names import METHODS, by_name

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
EXAMPLE = re.compile(r"```(python|console)\n(.*?)```(?:\n\n```text\n(.*?)```)?", re.S)
DECIMAL = re.compile(r"(\d+\.\d+)")
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


def is_as_shown(printed, shown):
    """Word for word. Only a decimal's last digit may be off by one, as processors round apart."""
    ours, theirs = (DECIMAL.split(" ".join(text.split())) for text in (printed, shown))
    return ours[::2] == theirs[::2] and all(
        abs(float(own) - float(other)) < 1.5 * 10 ** -len(other.partition(".")[2])
        for own, other in zip(ours[1::2], theirs[1::2], strict=True)
    )


def test_a_wrong_number_or_word_is_not_as_shown():
    shown = "5 of 13 columns give\nAUC 0.986."
    assert is_as_shown("5 of 13 columns give AUC 0.985.", shown)
    for old, new in [("0.986", "0.984"), ("5 of", "6 of"), ("AUC", "R²"), (" 0.986", "")]:
        assert not is_as_shown(shown.replace(old, new), shown)


@each_page
def test_examples_run_and_print_what_the_page_shows(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for language, code, shown in EXAMPLE.findall(page.read_text("utf-8")):
        if language == "python":
            exec(compile(code, page.name, "exec"), namespace)
            printed = capsys.readouterr().out
            assert not shown or is_as_shown(printed, shown), printed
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
