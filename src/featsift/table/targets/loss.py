"""What the models minimise. Each kind of target has a loss, and one fitting loop serves them all.

A loss is a NamedTuple of a target's arrays and the rows' `weights`, so that kernels can take it.
It is a function of `raw` scores, a C-ordered float64 row per output, and a weighted sum over rows.
"""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from scipy import special

from featsift.runtime.arrays import Floats
from featsift.runtime.kernel import by_type, kernel

# From raw scores to what `Outputs` holds: a row per table row.
LINKS: dict[str, Callable[[Floats], Floats]] = {
    "identity": lambda raw: raw[0] if len(raw) == 1 else raw.T,
    "logit": lambda raw: special.expit(
        np.column_stack([-raw[0], raw[0]]) if len(raw) == 1 else raw.T
    ),
    "log": lambda raw: np.exp(raw[0].clip(max=700)),
    "hazard": lambda raw: raw[0],
    "softmax": lambda raw: special.softmax(raw.T, axis=1),
}


class Loss(Protocol):
    @property
    def weights(self) -> Floats: ...

    @property
    def link(self) -> str:
        """Its entry in LINKS."""

    def start(self) -> Floats:
        """The best constant raw score of each output."""


@by_type
def derive_into(loss: Any, raw: Floats, gradients: Floats, curvatures: Floats) -> None:
    """Write the first and the diagonal second derivatives, each shaped like `raw`."""


@by_type
def losses_into(loss: Any, raw: Floats, losses: Floats) -> None:
    """Write each row's part of the loss."""


def derivatives(loss: Loss, raw: Floats) -> tuple[Floats, Floats]:
    gradients, curvatures = np.empty_like(raw), np.empty_like(raw)
    _derive(loss, raw, gradients, curvatures)
    return gradients, curvatures


def row_losses(loss: Loss, raw: Floats) -> Floats:
    losses = np.empty(raw.shape[1])
    _losses(loss, raw, losses)
    return losses


def constant_raw(loss: Loss, offsets: Floats | None = None) -> Floats:
    """Raw scores to start from: the `offsets`, a row per table row, or else the best constant."""
    if offsets is not None:
        return offsets.T.copy()
    return np.repeat(loss.start()[:, None], len(loss.weights), axis=1)


@kernel(borrow=True)
def _derive(loss: Any, raw: Floats, gradients: Floats, curvatures: Floats) -> None:
    derive_into(loss, raw, gradients, curvatures)


@kernel(borrow=True)
def _losses(loss: Any, raw: Floats, losses: Floats) -> None:
    losses_into(loss, raw, losses)
