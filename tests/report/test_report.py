import base64
import os
import shutil
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import featsift as fs

NAMES = ["<script>alert(1)</script>", "=1+1", "[red]", "$x_1$", "基因表达", "$\\bad{$"]
FLAGS = "gpu quic background-networking component-update sync"


@pytest.fixture(scope="module")
def result():
    X = np.random.default_rng(0).normal(size=(120, 9))
    frame = pd.DataFrame(X, columns=[*NAMES, "a", "b", "<b>c"])
    frame["<i>y"] = X[:, :6].sum(axis=1) > 0
    return fs.select(frame, "<i>y", "f-test", k=6, keep=NAMES[:5], drop=["a", "b"], model="1nn")


@pytest.fixture(scope="module")
def folder(result, tmp_path_factory):
    result.save(folder := tmp_path_factory.mktemp("report"))
    return folder


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    flags = ["--no-first-run", *(f"--disable-{flag}" for flag in FLAGS.split())]
    with sync_playwright() as driver:
        yield driver.chromium.launch(
            executable_path=program, args=flags, chromium_sandbox=os.geteuid() != 0
        )


@pytest.mark.parametrize("scripts", [True, False])
def test_the_page_shows_names_as_text_and_fetches_nothing(browser, folder, scripts):
    page = browser.new_page(
        java_script_enabled=scripts, offline=True, viewport={"width": 700, "height": 900}
    )
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address := (folder / "report.html").as_uri())
    assert page.locator("#chosen td:nth-child(2)").all_inner_texts() == NAMES
    assert page.locator("h1").inner_text() == "Columns that predict <i>y"
    assert page.locator("script, i, b").count() == 0
    assert [url for url in requests if not url.startswith("data:")] == [address]

    boxes = [image.bounding_box() for image in page.locator("img").all()]
    assert len(boxes) == 3 + len(NAMES) + 3
    assert all(box["height"] > 60 and box["x"] + box["width"] <= 700 for box in boxes)
    drawing = base64.b64decode(page.locator("img").nth(-2).get_attribute("src").split(",")[1])
    assert set(NAMES) <= set(ElementTree.fromstring(drawing).itertext())
    assert page.pdf().startswith(b"%PDF")


def test_no_cell_of_a_written_table_is_a_formula(folder):
    for name in ("features.csv", "reduced.csv"):
        cells = pd.read_csv(folder / name, header=None, dtype=str).stack()
        assert not cells.str.startswith("=").any()
    assert "=1+1" in fs.read(folder / "reduced.csv")


@pytest.mark.filterwarnings("ignore:Glyph")
def test_figures_and_notebooks_take_names_literally(result):
    figure = result.plot()
    assert figure._repr_png_().startswith(b"\x89PNG")
    assert [label.get_text() for label in figure.axes[1].get_yticklabels()] == NAMES
    assert "&lt;script&gt;" in result._repr_html_()
    assert "<html" not in result._repr_html_()
