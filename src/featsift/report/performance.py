"""Predictions against the truth, for each kind of target."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from featsift.report.figures import (
    BLUE,
    GREY,
    RED,
    Drawing,
    draw_bars,
    legend,
    literal,
    short_names,
)
from featsift.runtime.arrays import Array, Floats, Ints, Mask
from featsift.table.sample import spread_rows

_WIDTH, _HEIGHT = 3.8, 3.1
_MOST_POINTS, _MOST_STEPS, _MOST_CURVES, _MOST_BARS = 600, 400, 10, 30


def roc(flags: Mask, chances: Floats, weights: Floats, names: Sequence[Any]) -> Drawing:
    """A curve for each column of `flags`, against all the other rows."""

    def draw(axes: Axes) -> None:
        axes.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1)
        shown = np.flatnonzero(flags.any(axis=0) & ~flags.all(axis=0))
        shown = np.sort(shown[np.argsort(-flags.sum(axis=0)[shown], kind="stable")[:_MOST_CURVES]])
        lines = []
        for j in shown:
            steps = np.unique(-chances[:, j], return_inverse=True)[1]
            x, y = (np.bincount(steps, weights * f).cumsum() for f in (~flags[:, j], flags[:, j]))
            lines += axes.plot(*(_thin(np.append(0, v / v[-1])) for v in (x, y)), linewidth=1.4)
        legend(axes, lines, [names[j] for j in shown.tolist()], loc="lower right")
        axes.set(xlabel="False positive rate", ylabel="True positive rate")

    return Drawing(draw, _WIDTH, _HEIGHT)


def calibration(flags: Mask, chances: Floats, weights: Floats) -> Drawing:
    """All the columns together, in bins of predicted probability."""

    def draw(axes: Axes) -> None:
        said, weight = chances.ravel(), np.repeat(weights, chances.shape[1])
        n_bins = int(np.clip(len(chances) // 20, 3, 10))
        even = np.minimum(said * n_bins, n_bins - 1).astype(np.int64)
        is_narrow = np.ptp(np.quantile(said, [0.1, 0.9])) < 0.5 and chances.shape[1] == 1
        bins = rank_bins(said, n_bins) if is_narrow else even
        sizes, x, y = _means(bins, weight, said, flags.ravel())
        eased = (y * sizes + 2) / (sizes + 4)  # Agresti and Coull's interval.
        reach = 1.96 * np.sqrt(eased * (1 - eased) / (sizes + 4))
        top = min(1, 1.1 * max(x.max(), (eased + reach).max()))
        axes.plot([0, top], [0, top], "--", color=GREY, linewidth=1)
        axes.vlines(x, (eased - reach).clip(0), (eased + reach).clip(max=1), color=BLUE, alpha=0.5)
        axes.plot(x, y, "o-", color=BLUE, markersize=4)
        axes.set(xlabel="Predicted probability", ylabel="Observed share (95% interval)")

    return Drawing(draw, _WIDTH, _HEIGHT)


def recall(truth: Ints, answers: Ints, weights: Floats, names: Sequence[Any]) -> Drawing:
    """Of many classes, those that are missed most."""
    classes, sizes = np.unique(truth, return_counts=True)
    shares = _means(truth, weights, truth == answers)[1]
    shown = np.sort(np.argsort(shares, kind="stable")[:_MOST_BARS])

    def draw(axes: Axes) -> None:
        draw_bars(axes, [names[j] for j in classes[shown]], shares[shown], BLUE)
        for place, j in enumerate(shown):
            text = f"{shares[j]:.0%} of {sizes[j]:,}"
            axes.text(shares[j] + 0.02, place, text, va="center", fontsize=8)
        axes.set(xlim=(0, 1.5), xticks=[0, 0.5, 1], xlabel="Share given its own class")
        axes.xaxis.set_major_formatter(PercentFormatter(1))

    return Drawing(draw, _WIDTH, max(1.5, 0.9 + 0.22 * len(shown)))


def agreement(truth: Floats, answers: Floats, weights: Floats) -> Drawing:
    def draw(axes: Axes) -> None:
        shown = spread_rows(len(truth), min(len(truth), _MOST_POINTS))
        axes.plot(answers[shown], truth[shown], ".", color=GREY, markersize=3)
        bins = rank_bins(answers, int(np.clip(len(truth) // 15, 2, 10)))
        _, x, y = _means(bins, weights, answers, truth)
        ends = [answers[shown].min(), answers[shown].max()]
        axes.plot(ends, ends, "--", color=RED, linewidth=1, label="perfect")
        axes.plot(x, y, "o-", color=BLUE, markersize=4, label="mean per bin")
        axes.legend(frameon=False, fontsize=8)
        axes.xaxis.set_major_locator(MaxNLocator(4))
        axes.set(xlabel="Predicted", ylabel="Observed")

    return Drawing(draw, _WIDTH, _HEIGHT)


def survival_by_risk(times: Floats, events: Mask, risks: Floats, weights: Floats) -> Drawing:
    def draw(axes: Axes) -> None:
        names = ["low risk", "middle", "high risk"]
        kaplan_meier(axes, times, events, weights, rank_bins(risks, 3), names)

    return Drawing(draw, _WIDTH, _HEIGHT)


def kaplan_meier(
    axes: Axes, times: Floats, events: Mask, weights: Floats, bins: Ints, names: Sequence[Any]
) -> None:
    """A curve for each of the `bins` but -1."""
    lines, labels = [], []
    for each in np.unique(bins[bins >= 0]):
        own = bins == each
        moments, shares = survival_curve(times[own], events[own], weights[own])
        lines += axes.step(_thin(np.append(0, moments)), _thin(np.append(1, shares)), where="post")
        labels.append(f"{names[each]} ({own.sum():,})")
    legend(axes, lines, labels, loc="best")
    axes.set(xlabel="Time", ylabel="Without the event", ylim=(0, 1.03))


def survival_curve(times: Floats, events: Mask, weights: Floats) -> tuple[Floats, Floats]:
    moments, steps = np.unique(times, return_inverse=True)
    at_risk = np.bincount(steps, weights)[::-1].cumsum()[::-1]
    return moments, np.cumprod(1 - np.bincount(steps, weights * events) / at_risk)


def periods(both: Floats, metric: str) -> Drawing:
    """A row of the model's scores, and a row of chance's."""
    scores, chances = both

    def draw(axes: Axes) -> None:
        places = np.arange(1, len(scores) + 1)
        axes.plot(places, scores, "o-", color=BLUE, label="model")
        axes.plot(places, chances, "--", color=GREY, label="chance")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set_xlabel("Test period, earliest first")
        axes.set_ylabel(short_names([metric])[0], **literal())
        axes.legend(frameon=False, fontsize=8)

    return Drawing(draw, _WIDTH, _HEIGHT)


def rank_bins(values: Floats, count: int) -> Ints:
    """Of about equal size. Equal values share one."""
    cuts = np.quantile(values, np.arange(1, count) / count, method="lower")
    return np.asarray(np.searchsorted(cuts, values))


def _means(bins: Ints, weights: Floats, *values: Array) -> list[Floats]:
    """The number of rows in each bin that has any, and then each of the values' means there."""
    bins = np.unique(bins, return_inverse=True)[1]
    means = (np.bincount(bins, weights * each) / np.bincount(bins, weights) for each in values)
    return [np.bincount(bins).astype(np.float64), *means]


def _thin(values: Floats) -> Floats:
    return values[np.linspace(0, len(values) - 1, min(len(values), _MOST_STEPS)).astype(np.int64)]
