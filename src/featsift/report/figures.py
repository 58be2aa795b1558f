"""Figures from plain data. They belong to the caller; pyplot's global state is never touched."""

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import MaxNLocator, PercentFormatter

BLUE, GREY, RED = "#1f6fb2", "#a9b1ba", "#c0392b"
_LONGEST_LABEL, _MOST_BARS = 28, 50
_WIDE_FONTS = ("Noto Sans CJK", "PingFang", "Microsoft YaHei", "Arial Unicode", "WenQuanYi")


class ShownFigure(Figure):
    """A figure that shows itself in a notebook, whether or not pyplot has been imported."""

    def _repr_png_(self) -> bytes:
        image = BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


@dataclass(frozen=True)
class Drawing:
    """What to `draw` on a pair of axes, and the inches that it needs."""

    draw: Callable[[Axes], None]
    width: float = 6.0
    height: float = 3.4

    def figure(self) -> Figure:
        return side_by_side([self])


def side_by_side(drawings: Sequence[Drawing], per_row: int = 3) -> Figure:
    n_columns, n_rows = min(per_row, len(drawings)), -(-len(drawings) // per_row)
    size = (n_columns * max(d.width for d in drawings), n_rows * max(d.height for d in drawings))
    figure = ShownFigure(size, layout="constrained")
    for place, drawing in enumerate(drawings):
        axes = figure.add_subplot(n_rows, n_columns, place + 1)
        axes.spines[["top", "right"]].set_visible(False)
        drawing.draw(axes)
    return figure


def ranking(summary: pd.DataFrame, title: str) -> Drawing:
    rows = summary[:_MOST_BARS]

    def draw(axes: Axes) -> None:
        draw_bars(axes, rows["feature"], rows["score"], BLUE)
        axes.set(title=title, xlabel="Score")

    return Drawing(draw, height=_bars_height(len(rows)))


def curve(points: pd.DataFrame, k: int, metric: str, chance: float | None = None) -> Drawing:
    def draw(axes: Axes) -> None:
        ks, scores, sds = points["k"], points["score"], points["sd"]
        axes.fill_between(ks, scores - sds, scores + sds, color=BLUE, alpha=0.15, linewidth=0)
        axes.plot(ks, scores, "o-", color=BLUE, markersize=3, label="mean ± sd over folds")
        axes.axvline(k, color=RED, linewidth=1, label=f"chosen: {k}")
        if chance is not None:
            axes.axhline(chance, color=GREY, linestyle="--", label="chance")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set_xlabel("Number of columns")
        axes.set_ylabel(metric, **literal())
        axes.legend(frameon=False)

    return Drawing(draw)


def frequency(columns: pd.DataFrame) -> Drawing:
    def draw(axes: Axes) -> None:
        colours = np.where(columns["chosen"], BLUE, GREY)
        draw_bars(axes, columns["feature"], columns["frequency"], colours)
        axes.set(xlim=(0, 1), xlabel="Share of resamples (blue: chosen)")
        axes.xaxis.set_major_formatter(PercentFormatter(1))

    return Drawing(draw, height=_bars_height(len(columns)))


def redundancy(matrix: pd.DataFrame) -> Drawing:
    def draw(axes: Axes) -> None:
        cells = axes.pcolormesh(matrix.to_numpy(), vmin=0, vmax=1, cmap="Blues")
        centres, labels = np.arange(len(matrix)) + 0.5, short_names(matrix.index)
        numbers = [str(rank + 1) for rank in range(len(matrix))]
        axes.set_xticks(centres, numbers, fontsize=8)
        labels = [f"{label}  {number}" for label, number in zip(labels, numbers, strict=True)]
        axes.set_yticks(centres, labels, fontsize=8, **literal())
        axes.invert_yaxis()
        axes.figure.colorbar(cells, ax=axes, label="Association")

    return Drawing(draw, height=min(6.0, 2.6 + 0.15 * len(matrix)))


def lines(points: pd.DataFrame, x: str, y: str, by: str, title: object, y_label: str) -> Drawing:
    """A line of `y` against `x` for each value of `by`."""

    def draw(axes: Axes) -> None:
        groups = points.groupby(by, sort=False)
        drawn = [
            axes.plot(rows[x], rows[y], marker="osD^"[i // 10 % 4], markersize=3)[0]
            for i, (_, rows) in enumerate(groups)
        ]
        legend(axes, drawn, [name for name, _ in groups])
        axes.set_xlabel(x)
        axes.set_ylabel(y_label, **literal())
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set_title(short_names([title])[0], **literal())

    return Drawing(draw, width=4.8)


def legend(
    axes: Axes | Figure | SubFigure, handles: Sequence[Any], names: Iterable[object], **place: Any
) -> None:
    for text in axes.legend(
        handles, short_names(names), frameon=False, fontsize=8, **place
    ).get_texts():
        text.set(**literal())


def draw_bars(axes: Axes, names: Iterable[object], lengths: Any, colour: Any) -> None:
    places = np.arange(len(lengths))
    axes.barh(places, lengths, color=colour)
    axes.set_yticks(places, short_names(names), fontsize=9, **literal())
    axes.set_ylim(len(places) - 0.4, -0.6)


def _bars_height(n_bars: int) -> float:
    return max(2.0, 0.9 + 0.2 * n_bars)


def short_names(names: Iterable[object]) -> list[str]:
    """Names cut to length, without the control characters that SVG cannot hold."""
    texts = (
        "".join(" " if unicodedata.category(c) in ("Cc", "Cs", "Cn") else c for c in str(name))
        for name in names
    )
    half = _LONGEST_LABEL // 2
    return [
        text if len(text) <= _LONGEST_LABEL else f"{text[:half]}…{text[-half:]}" for text in texts
    ]


@cache
def literal() -> dict[str, Any]:
    """Properties under which users' text is drawn as it is, in any script that has a font."""
    installed = sorted(font_manager.get_font_names())
    wide = [name for name in installed if name.startswith(_WIDE_FONTS)]
    return {
        "parse_math": False,
        "usetex": False,
        "family": ["DejaVu Sans", *wide[:1], "sans-serif"],
    }
