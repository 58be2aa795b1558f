"""What is asked of a reader, and the steps that end the reading of every format."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from featsift.files.names import group_repeats, repeats_error
from featsift.files.notes import Notes
from featsift.files.options import FileOptions, option
from featsift.files.source import MAX_NAMED_COLUMNS
from featsift.table.identifiers import is_id_name
from featsift.table.names import match_names

_TRIED_AS_IDS = 100


@dataclass(frozen=True)
class Request:
    """Only `wanted` columns are read, if given. `lenient` ones become text where in doubt,
    and `doubts` has the errors that they were spared.

    With `wanted`, a reader of text also leaves those columns in `verbatim`, as they were written.
    With `seeks_ids`, it also reads those that could name the rows, and lists them in `maybe_ids`.
    `is_sheet` asks for the samples' columns alone.
    """

    options: FileOptions
    wanted: Sequence[str] | None = None
    lenient: Sequence[str] = ()
    width: int | None = None
    seeks_ids: bool = False
    is_sheet: bool = False
    maybe_ids: list[str] = field(default_factory=list)
    doubts: dict[str, ValueError] = field(default_factory=dict)
    notes: Notes = field(default_factory=Notes)
    verbatim: dict[str, pd.api.extensions.ExtensionArray] = field(default_factory=dict)
    seen: list[str] = field(default_factory=list)

    def choose(self, names: Sequence[str]) -> set[str]:
        """Those of a file's names that are to be read."""
        self.seen.extend(names)
        if self.wanted is None:
            return set(names)
        found = set(match_names(self.wanted, list(dict.fromkeys(names))).values())
        if self.seeks_ids and not self.options.features_in_rows:
            counts = Counter(names)
            likely = (n for j, n in enumerate(names) if j < _TRIED_AS_IDS or is_id_name(n))
            self.maybe_ids.extend(n for n in likely if counts[n] == 1 and n not in found)
        return found.union(self.maybe_ids)

    def plan(self, names: Sequence[str], unit: str, numbers: Sequence[int]) -> dict[str, list[int]]:
        """The positions in `names` that feed each column. A `unit` and number place a name."""
        if len(names) > MAX_NAMED_COLUMNS:
            raise ValueError(f"It has {len(names):,} columns; the limit is {MAX_NAMED_COLUMNS:,}.")
        choice = self.options.duplicates
        groups = group_repeats(names, choice)
        found = self.choose([name for name, group in groups.items() for _ in group])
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
    return frame.set_axis(pd.Index(list(groups)), axis=1)
