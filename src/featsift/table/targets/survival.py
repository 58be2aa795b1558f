"""A time per row, at which the event happened or the row was last seen without it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from featsift.runtime.arrays import Array, Floats, Ints, Mask
from featsift.runtime.elementary import exp, log
from featsift.runtime.kernel import kernel
from featsift.table.column import as_series, encode_column
from featsift.table.targets.amounts import Amounts
from featsift.table.targets.base import Target, check_finite
from featsift.table.targets.loss import Loss, derivatives, derive_into, losses_into

OUTCOME = np.dtype([("event", bool), ("time", np.float64)])
_HAPPENED = "1 1.0 true yes y event dead died death deceased failed failure relapse relapsed"
_CENSORED = "0 0.0 false no n censored censor alive living survived"
_MEANINGS = dict.fromkeys(_HAPPENED.split(), True) | dict.fromkeys(_CENSORED.split(), False)
_LEAST_EVENTS = 2
_MOST_COPIES = 100  # Beyond so many tied events, Efron's sum has all but reached its limit.


@dataclass(frozen=True)
class Survival(Target):
    """`values` holds an OUTCOME per row, as scikit-survival's estimators take them."""

    task = "survival"
    least_to_split = "at least 6 {} with an event"

    @classmethod
    def parse(cls, labels: Array, numbers: Floats | None, title: str) -> Self:
        fields = labels.dtype.names or ()
        if len(fields) != 2:
            raise ValueError(
                f"{title} needs an event beside its time, for survival. Name its column in event "
                "(--event), or give y as a structured array of the event and the time."
            )
        event, time = fields[::-1] if labels.dtype[1].kind == "b" else fields
        return cls.of(pd.Series(labels[time], name=time), pd.Series(labels[event], name=event))

    @classmethod
    def of(cls, time: Any, event: Any) -> Self:
        """From a column of durations, and one that says whether each ended in the event."""
        time, event = as_series(time, "y"), as_series(event, "event")
        title = _titled("The time", time)
        if len(time) != len(event):
            raise ValueError(f"{title} has {len(time):,} rows but the event has {len(event):,}.")
        times, levels = encode_column(time)
        if levels is not None or pd.api.types.is_datetime64_any_dtype(time):
            raise ValueError(f"{title} must hold durations, not values such as {time.iloc[0]!r}.")
        check_finite(times, title)
        if (times < 0).any():
            raise ValueError(
                f"{title} is negative in {(times < 0).sum():,} row(s), first at position "
                f"{(times < 0).argmax()}. It must be the time from the start to the event."
            )
        values = np.empty(len(times), OUTCOME)
        values["event"], values["time"] = _as_events(event), times
        return cls(values, title)

    @property
    def times(self) -> Floats:
        return self.values["time"]

    @property
    def events(self) -> Mask:
        return self.values["event"]

    @property
    def default_metric(self) -> str:
        return "c_index"

    def describe(self) -> str:
        return f"Survival, {self.events.sum():,} events"

    def loss(self, weights: Floats) -> Loss:
        order = np.argsort(self.times, kind="stable")
        starts = np.flatnonzero(np.diff(self.times[order], prepend=-1))
        deaths = weights * self.events
        steps = np.add.reduceat(deaths[order] > 0, starts, dtype=np.int64)
        if (weights == np.rint(weights)).all():  # They stand for copies, whose times are tied.
            copies = np.add.reduceat(deaths[order], starts).clip(max=_MOST_COPIES)
            steps = np.maximum(steps, copies.astype(np.int64))
        return CoxLoss(order, np.append(starts, len(order)), steps, deaths, weights)

    def stand_in(self, weights: Floats | None = None) -> Target:
        """Martingale residuals: the event, less the hazard that the row lived through."""
        weights = np.ones(len(self.values)) if weights is None else weights
        gradients = derivatives(self.loss(weights), np.zeros((1, len(weights))))[0][0]
        return Amounts(-gradients / np.where(weights > 0, weights, 1), self.title)

    def strata(self) -> Ints:
        return self.events.astype(np.int64)

    def most_folds(self, units: Ints) -> int:
        """Each needs an event, and a row to compare it with."""
        return min(len(np.unique(units[self.events])), len(units) // 2)

    def basis(self) -> Any:
        return self.stand_in().basis()

    def states(self, cut: Callable[[Floats], Ints]) -> Ints:
        return self.stand_in().states(cut)

    def varies(self) -> bool:
        if self.events.sum() < _LEAST_EVENTS:
            return False
        first = self.times[self.events].min()
        return bool(((self.times > first) | ((self.times == first) & ~self.events)).any())

    def check_varies(self) -> None:
        if not self.varies():
            raise ValueError(
                f"{self.title} has {self.events.sum()} event(s) in {len(self.values)} sample(s). "
                f"Survival needs at least {_LEAST_EVENTS} events, and a row that outlasts one."
            )


def _titled(role: str, column: pd.Series) -> str:
    return role if column.name is None else f"{role} {column.name!r}"


def _as_events(column: pd.Series) -> Mask:
    if column.dtype == bool:
        return np.asarray(column)
    title = _titled("The event", column)
    codes, levels = pd.factorize(column)
    check_finite(np.where(codes < 0, np.nan, 0), title)
    meanings = [_MEANINGS.get(str(level).strip().lower()) for level in levels]
    if None in meanings:
        shown = ", ".join(map(repr, levels.tolist()[:4])) + ", ..." * (len(levels) > 4)
        raise ValueError(
            f"{title} holds {shown}, which do not say which rows had the event. Give 1 or True "
            "for the event and 0 or False for a censored row, as in event=df['status'] == 2, or "
            "words such as event/censored or dead/alive."
        )
    return np.isin(codes, np.flatnonzero(np.array(meanings, bool)))


class CoxLoss(NamedTuple):
    """Minus the log of Cox's partial likelihood, with Efron's ties. A raw score is a log hazard.

    The rows `order[starts[t]:starts[t + 1]]` share the t-th time. Those with the event leave the
    rows at risk evenly, in `steps[t]` steps. `deaths` is a row's weight if it had the event, or 0.
    """

    order: Ints
    starts: Ints
    steps: Ints
    deaths: Floats
    weights: Floats

    @property
    def link(self) -> str:
        return "hazard"

    def start(self) -> Floats:
        return np.zeros(1)


@kernel(borrow=True)
def _risks_into(loss: CoxLoss, raw: Floats, risks: Floats) -> float:
    """Weighted hazards, over that of the highest raw score, which is returned."""
    top = -np.inf
    for i in range(len(risks)):
        top = raw[i] if raw[i] > top else top
    for i in range(len(risks)):
        risks[i] = loss.weights[i] * exp(max(raw[i] - top, -300.0))  # Its square must not vanish.
    return top


@kernel(inline=True, borrow=True)
def _sums_at(loss: CoxLoss, t: int, risks: Floats) -> tuple[float, float, float]:
    """Of one time: the risk of the censored rows, that of the others, and their weight."""
    censored, dying, weight = 0.0, 0.0, 0.0
    for at in range(loss.starts[t], loss.starts[t + 1]):
        i = loss.order[at]
        weight += loss.deaths[i]
        dying += risks[i] if loss.deaths[i] > 0 else 0.0
        censored += 0.0 if loss.deaths[i] > 0 else risks[i]
    return censored, dying, weight


@derive_into.register(CoxLoss)
@kernel(borrow=True)
def _derive_cox(loss: CoxLoss, raw: Floats, gradients: Floats, curves: Floats) -> None:
    risks, outlasting, total = gradients[0], curves[0], 0.0  # Each is read, then overwritten.
    _risks_into(loss, raw[0], risks)
    for t in range(len(loss.steps) - 1, -1, -1):
        censored, dying, _ = _sums_at(loss, t, risks)
        outlasting[loss.order[loss.starts[t]]] = total + censored
        total += censored + dying
    hazard, squares = 0.0, 0.0
    for t in range(len(loss.steps)):
        _, dying, weight = _sums_at(loss, t, risks)
        others, steps = outlasting[loss.order[loss.starts[t]]], loss.steps[t]
        own_hazard, own_squares = hazard, squares
        for step in range(steps):
            left = 1 - step / steps
            share = 1 / (others + left * dying)
            jump = share * weight / steps
            hazard, squares = hazard + jump, squares + jump * share
            own_hazard, own_squares = own_hazard + jump * left, own_squares + jump * share * left**2
        for at in range(loss.starts[t], loss.starts[t + 1]):
            i = loss.order[at]
            risk, dies = risks[i], loss.deaths[i] > 0
            expected = risk * (own_hazard if dies else hazard)
            gradients[0, i] = expected - loss.deaths[i]
            curves[0, i] = max(expected - risk * risk * (own_squares if dies else squares), 0.0)


@losses_into.register(CoxLoss)
@kernel(borrow=True)
def _cox_losses(loss: CoxLoss, raw: Floats, losses: Floats) -> None:
    top, others = _risks_into(loss, raw[0], losses), 0.0
    for t in range(len(loss.steps) - 1, -1, -1):
        censored, dying, _ = _sums_at(loss, t, losses)
        others, steps, level = others + censored, loss.steps[t], top
        for step in range(steps):
            level += log(others + (1 - step / steps) * dying) / steps
        others += dying
        for at in range(loss.starts[t], loss.starts[t + 1]):
            i = loss.order[at]
            losses[i] = loss.deaths[i] * (level - raw[0, i])
