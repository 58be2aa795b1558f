"""The target against one column."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from featsift.report.figures import BLUE, GREY, RED, Drawing, legend, literal, short_names
from featsift.runtime.arrays import Floats
from featsift.table.sample import spread_rows

_BINS, _MOST_POINTS, _MOST_LEVELS = 8, 300, 10
_GAP = "(gap)"


def effect(
    values: pd.Series, residuals: Floats, partner: pd.Series | None, label: object = "Target (sd)"
) -> Drawing:
    """Some of the rows, and the mean of `residuals` by level or by bin, with 95% intervals.

    With a `partner`, the means are drawn apart for its high and its low values.
    """

    def draw(axes: Axes) -> None:
        is_text = isinstance(values.dtype, pd.CategoricalDtype)
        by_level = is_text or values.nunique() <= 3
        places, bins = (_by_level if by_level else _by_bin)(axes, values)
        shown = spread_rows(len(values), min(len(values), _MOST_POINTS))
        jitter = np.random.default_rng(0).uniform(-0.25, 0.25, len(shown)) * by_level
        axes.plot(places[shown] + jitter, residuals[shown], ".", color=GREY, markersize=3)
        points = pd.DataFrame({"x": places, "y": residuals, "bin": bins})
        if partner is None:
            _draw_means(axes, points, BLUE, not by_level)
        else:
            is_high, name = (partner > partner.mean()).to_numpy(), short_names([partner.name])[0]
            high = _draw_means(axes, points[is_high], RED, not by_level)
            low = _draw_means(axes, points[~is_high], BLUE, not by_level)
            legend(axes, [high, low], [f"high {name}", f"low {name}"])
        axes.set_xlabel(short_names([values.name])[0], **literal())
        axes.set_ylabel(short_names([label])[0], **literal())

    return Drawing(draw, width=3.8, height=2.3)


def _draw_means(axes: Axes, points: pd.DataFrame, colour: str, are_joined: bool) -> Any:
    bins = points.groupby("bin")
    centres, means, errors = bins["x"].median(), bins["y"].mean(), bins["y"].sem().fillna(0)
    if are_joined:
        axes.plot(centres[centres.index >= 0], means[means.index >= 0], color=colour)
    return axes.errorbar(centres, means, 1.96 * errors, fmt="o", color=colour, markersize=4)


def _by_level(axes: Axes, values: pd.Series) -> tuple[Floats, Floats]:
    """The commonest levels, in their own order."""
    counts = values.value_counts()
    levels = counts[counts > 0][:_MOST_LEVELS].sort_index().index
    places = levels.get_indexer(pd.Index(values)).astype(np.float64)
    places[places < 0] = np.nan
    labels = [f"{level:g}" if isinstance(level, float) else level for level in levels]
    if values.isna().any():
        places[values.isna()], labels = len(levels), [*labels, _GAP]
    is_long = sum(len(str(label)) + 2 for label in labels) > 40
    turn: dict[str, Any] = {"rotation": 35, "ha": "right"} if is_long else {}
    axes.set_xticks(range(len(labels)), short_names(labels), fontsize=8, **turn, **literal())
    return places, places


def _by_bin(axes: Axes, values: pd.Series) -> tuple[Floats, Floats]:
    """Bins of equal counts. Gaps stand apart on the right, in bin -1."""
    places, gaps = values.to_numpy(np.float64, copy=True), values.isna().to_numpy()
    cuts = np.unique(np.nanquantile(places, np.linspace(0, 1, _BINS + 1)[1:-1]))
    bins = np.where(gaps, -1.0, np.searchsorted(cuts, places))
    low, high = np.nanquantile(places, [0.005, 0.995], method="nearest")
    if high > low:  # A wild value would squeeze the rest.
        places = places.clip(low, high)
    low, high = np.nanmin(places), np.nanmax(places)
    axes.xaxis.set_major_locator(MaxNLocator(5))
    if gaps.any():
        places[gaps] = high + 0.2 * (high - low)
        ticks = [tick for tick in MaxNLocator(4).tick_values(low, high) if low <= tick <= high]
        axes.set_xticks([*ticks, places[gaps][0]], [*(f"{tick:g}" for tick in ticks), _GAP])
    return places, bins
