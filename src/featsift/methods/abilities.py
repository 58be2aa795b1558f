"""What a method can do."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Abilities:
    """The one source of a method's refusals, and of its row in the manual's table."""

    tasks: tuple[str, ...] = ("classification", "regression")
    target: Literal["required", "optional", "ignored"] = "required"
    chooses_k: bool = False  # It accepts k=None.
    avoids_repeats: bool = False
    sees_interactions: bool = False
    sees_gaps: bool = False  # A gap is a value to it, rather than something to fill.
    stays_sparse: bool = False
    on_dask: bool = False
