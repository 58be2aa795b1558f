"""What a method can do."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Abilities:
    """The one source of a method's refusals, and of its row in the manual's table.

    A method that `uses_loss` gets the rows as they are, with the covariates' `offsets`. Any other
    gets plain classes or amounts, or several amounts if it `uses_basis`, and with covariates it
    gets what they leave of the target and of each column. `weights` are "read" from the rows,
    "copied" into repeated rows on its behalf, or "refused".
    """

    tasks: tuple[str, ...] = ("classification", "regression", "count", "survival", "several")
    target: Literal["required", "optional", "ignored"] = "required"
    uses_loss: bool = False
    uses_basis: bool = False
    weights: Literal["read", "copied", "refused"] = "refused"
    chooses_k: bool = False  # It accepts k=None.
    may_choose_none: bool = False
    avoids_repeats: bool = False
    sees_interactions: bool = False
    sees_spread: bool = False  # It responds to more of the target than its mean.
    sees_gaps: bool = False  # A gap is a value to it, rather than something to fill.
    stays_sparse: bool = False
    on_dask: bool = False

    @property
    def takes_weights(self) -> bool:
        return self.weights != "refused"
