"""One column against classes, or against survival."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from featsift.report.figures import BLUE, GREY, Drawing, legend, literal, short_names
from featsift.report.performance import kaplan_meier, rank_bins
from featsift.runtime.arrays import Floats, Ints, Mask
from featsift.table.sample import spread_rows

_WIDTH, _HEIGHT = 3.8, 2.3
_MOST_CLASSES, _MOST_LEVELS, _MOST_POINTS = 12, 5, 300


def by_class(
    name: Any, values: pd.Series, classes: Ints, names: Sequence[Any], marked: Any
) -> Drawing:
    """A box of the values in each class, or the shares of the levels. `marked` is always shown."""
    sizes = np.bincount(classes, minlength=len(names)) * 1.0
    sizes[[each == marked for each in names]] = np.inf
    shown = np.sort(np.argsort(-sizes, kind="stable")[: min(_MOST_CLASSES, (sizes > 0).sum())])

    def draw(axes: Axes) -> None:
        members = [np.flatnonzero(classes == each) for each in shown]
        (_shares if _has_levels(values) else _boxes)(axes, values, members)
        labels = short_names(names[each] for each in shown)
        axes.set_yticks(range(len(shown)), labels, fontsize=8, **literal())
        axes.set_ylim(len(shown) - 0.5, -0.5)
        axes.set_xlabel(short_names([name])[0], **literal())

    return Drawing(draw, _WIDTH, 1.15 + 0.5 * _has_levels(values) + 0.22 * len(shown))


def by_survival(
    name: Any, values: pd.Series, times: Floats, events: Mask, weights: Floats
) -> Drawing:
    """Kaplan-Meier curves of the commonest levels, or of the thirds of a number."""

    def draw(axes: Axes) -> None:
        if _has_levels(values):
            bins, names = _levels(values)
        else:
            known, bins = values.notna().to_numpy(), np.full(len(values), -1)
            bins[known], names = rank_bins(values.to_numpy()[known], 3), ["low", "middle", "high"]
        kaplan_meier(axes, times, events, weights, bins, names)
        axes.set_title(short_names([name])[0], fontsize=10, **literal())

    return Drawing(draw, _WIDTH, _HEIGHT)


def _has_levels(values: pd.Series) -> bool:
    return isinstance(values.dtype, pd.CategoricalDtype) or values.nunique() <= 3


def _levels(values: pd.Series) -> tuple[Ints, list[Any]]:
    """The commonest, then all the others as one, then the gaps."""
    counts = values.value_counts()
    levels = counts[counts > 0][:_MOST_LEVELS].sort_index().index
    places = levels.get_indexer(pd.Index(values))
    places = np.where(values.isna(), len(levels) + 1, np.where(places < 0, len(levels), places))
    names = [f"{level:g}" if isinstance(level, float) else level for level in levels]
    return places, [*names, "(other)", "(gap)"]


def _shares(axes: Axes, values: pd.Series, members: Sequence[Ints]) -> None:
    places, names = _levels(values)
    counts = np.array([np.bincount(places[own], minlength=len(names)) for own in members])
    shares, used = counts / counts.sum(axis=1, keepdims=True), np.flatnonzero(counts.any(axis=0))
    starts = shares.cumsum(axis=1) - shares
    bars = [axes.barh(range(len(members)), shares[:, j], left=starts[:, j]) for j in used]
    longest = max(len(label) for label in short_names(names[j] for j in used))
    place = {"loc": "outside upper center", "handlelength": 0.8, "columnspacing": 0.8}
    legend(axes.figure, bars, [names[j] for j in used], ncols=max(2, 48 // (longest + 5)), **place)
    axes.set_xlim(0, 1)
    axes.xaxis.set_major_formatter(PercentFormatter(1))


def _boxes(axes: Axes, values: pd.Series, members: Sequence[Ints]) -> None:
    numbers, rng = values.to_numpy(), np.random.default_rng(0)
    low, high = np.nanquantile(numbers, [0.01, 0.99], method="nearest")
    numbers = numbers.clip(low, high) if high > low else numbers  # Or a wild value squeezes all.
    for place, rows in enumerate(members):
        if not len(own := numbers[rows][~np.isnan(numbers[rows])]):
            continue
        some = own[spread_rows(len(own), min(len(own), _MOST_POINTS // len(members)))]
        axes.plot(some, place + rng.uniform(-0.25, 0.25, len(some)), ".", color=GREY, markersize=3)
        first, median, third = np.quantile(own, [0.25, 0.5, 0.75])
        axes.barh(place, third - first, 0.6, first, fill=False, edgecolor=BLUE, zorder=3)
        axes.vlines(median, place - 0.3, place + 0.3, color=BLUE, linewidth=2.5, zorder=3)
    axes.use_sticky_edges = False
    axes.xaxis.set_major_locator(MaxNLocator(5))
