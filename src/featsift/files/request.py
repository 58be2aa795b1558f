"""What is asked of a reader, and the steps that end the reading of every format."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from featsift.files.names import group_repeats, repeats_error
from featsift.files.notes import Notes
from featsift.files.options import FileOptions, option
from featsift.files.source import MAX_NAMED_COLUMNS
from featsift.table.names import match_names


@dataclass(frozen=True)
class Request:
    """Only `wanted` columns are read, if given. `lenient` ones become text where in doubt.

    With `wanted`, a reader of text also leaves those columns in `verbatim`, as they were written.
    """

    options: FileOptions
    wanted: Sequence[str] | None = None
    lenient: Sequence[str] = ()
    width: int | None = None
    notes: Notes = field(default_factory=Notes)
    verbatim: dict[str, pd.api.extensions.ExtensionArray] = field(default_factory=dict)
    seen: list[str] = field(default_factory=list)

    def plan(self, names: Sequence[str], unit: str, numbers: Sequence[int]) -> dict[str, list[int]]:
        """The positions in `names` that feed each column. A `unit` and number place a name."""
        if len(names) > MAX_NAMED_COLUMNS:
            raise ValueError(f"It has {len(names):,} columns; the limit is {MAX_NAMED_COLUMNS:,}.")
        choice = self.options.duplicates
        groups = group_repeats(names, choice)
        self.seen.extend(groups)
        if self.wanted is not None:
            found = set(match_names(self.wanted, list(groups)).values())
            groups = {name: group for name, group in groups.items() if name in found}
        if len(set(names)) < len(names):
            copies = group_repeats(names, None)
            repeated = [name for name in groups if len(copies.get(name, ())) > 1]
            if repeated and choice is None:
                first, second = (numbers[position] for position in copies[repeated[0]][:2])
                raise repeats_error(repeated, f"first in {unit}s {first} and {second}")
            if repeated:
                done = {"first": "Kept the first of", "mean": "Averaged", "all": "Numbered"}
                self.notes.add(
                    f"{done[str(choice)]} the columns that share a name: {{}}.", *repeated
                )
        return groups


def assemble(frame: pd.DataFrame, groups: dict[str, list[int]]) -> pd.DataFrame:
    """A column per group of the frame's column labels: the only one, or their mean."""
    means = {}
    for name, group in groups.items():
        if len(group) > 1:
            copies = frame[group]
            if all(dtype.kind in "iuf" for dtype in copies.dtypes):
                with np.errstate(all="ignore"):
                    means[group[0]] = copies.mean(axis=1)
            elif not all(copies[j].equals(copies[group[0]]) for j in group):
                raise ValueError(
                    f"The columns named {name!r} are not all numbers, so they have no mean. Set "
                    f"{option('duplicates')} to 'first' or 'all'."
                )
    if means:
        frame = pd.concat([frame.drop(columns=list(means)), pd.DataFrame(means)], axis=1)
    order = [group[0] for group in groups.values()]
    if order != frame.columns.tolist():
        frame = frame[order]
    return frame.set_axis(pd.Index(list(groups), dtype="str"), axis=1)
