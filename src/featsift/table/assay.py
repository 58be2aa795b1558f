"""What is known of a table of like measurements, such as genes, beyond its cells."""

from collections.abc import Hashable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import pandas as pd

_KEY = "featsift"


@dataclass(frozen=True)
class Assay:
    """Every column of numbers is a measurement, but for these.

    `annotations` came with the samples and often restate the label, so they are candidates only if
    kept. `joined` columns are the user's own, from a sample sheet. `layer` is the one of an
    AnnData object that the measurements came from.
    """

    annotations: Sequence[Hashable] = ()
    joined: Sequence[Hashable] = ()
    layer: str | None = None

    @classmethod
    def of(cls, X: Any) -> Self | None:
        """What `mark` left on a frame. pandas hands that on to the frame's slices and copies."""
        marks = X.attrs.get(_KEY) if isinstance(X, pd.DataFrame) else None
        if not isinstance(marks, dict):
            return None
        present = set(X.columns)
        annotations, joined = (
            [name for name in marks.get(key, ()) if name in present]
            for key in ("annotations", "joined")
        )
        return cls(annotations, joined, marks.get("layer"))

    def mark(self, frame: pd.DataFrame) -> pd.DataFrame:
        frame.attrs[_KEY] = asdict(self)
        return frame


def named_apart(annotations: pd.DataFrame, measured: Sequence[Hashable]) -> pd.DataFrame:
    """An annotation that is called as a measurement is, such as ER, becomes "ER (sample)"."""
    shared = annotations.columns.intersection(measured)
    return annotations.rename(columns={name: f"{name} (sample)" for name in shared})
