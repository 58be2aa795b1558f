"""An offline HTML page from plain data. Every value is escaped."""

import base64
import warnings
from collections.abc import Mapping
from functools import cache
from io import BytesIO
from typing import Any

import jinja2
import matplotlib
import pandas as pd
from matplotlib.backends.backend_svg import FigureCanvasSVG

from featsift.report.figures import Drawing
from featsift.runtime.progress import track


def render(template: str, drawings: Mapping[str, Drawing], **values: Any) -> str:
    images = {}
    with track("Drawing the report", len(drawings)) as advance:
        for name, drawing in drawings.items():
            images[name] = _as_image(drawing)
            advance(1)
    return _templates().get_template(f"{template}.html").render(images=images, **values)


def _as_image(drawing: Drawing) -> str:
    """An SVG address. As an image it can run nothing, and the browser's fonts draw its text."""
    image = BytesIO()
    settings: Any = {"svg.fonttype": "none", "svg.hashsalt": "featsift"}
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        # `savefig` would draw it twice.
        canvas: Any = FigureCanvasSVG(drawing.figure())
        canvas.print_svg(image, metadata={"Date": None, "Creator": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("featsift.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["shown"] = lambda value, form: "" if pd.isna(value) else format(value, form)
    return templates
