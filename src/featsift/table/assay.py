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
    kept. `joined` columns are the user's own, from a sample sheet or added later. `layer` is the
    one of an AnnData object that the measurements came from.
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
        added = _added(X.columns.tolist(), set(marks.get("columns", "").split("\0")))
        return cls(annotations, [*joined, *added], marks.get("layer"))

    def mark(self, frame: pd.DataFrame) -> pd.DataFrame:
        # pandas copies attrs deeply at every step, which costs nothing for one long string.
        frame.attrs[_KEY] = asdict(self) | {"columns": "\0".join(map(str, frame.columns.tolist()))}
        return frame


def _added(names: list[Hashable], marked: set[str]) -> list[Hashable]:
    """The new columns at either end. New names among the old ones are genes that were renamed."""
    old = [j for j, name in enumerate(names) if str(name) in marked]
    return names[: old[0]] + names[old[-1] + 1 :] if 2 * len(old) > len(names) else []


def named_apart(annotations: pd.DataFrame, measured: Sequence[Hashable]) -> pd.DataFrame:
    """An annotation that is called as a measurement is, such as ER, becomes "ER (sample)"."""
    shared = annotations.columns.intersection(measured)
    return annotations.rename(columns={name: f"{name} (sample)" for name in shared})
