"""Repeated column names."""

from collections import Counter
from collections.abc import Iterable, Sequence

from featsift.files.options import option
from featsift.table.names import listing


def group_repeats(names: Sequence[str], duplicates: str | None) -> dict[str, list[int]]:
    """The positions that feed each column of the result."""
    groups: dict[str, list[int]] = {}
    taken, copies = set(names), Counter[str]()
    for position, name in enumerate(names):
        if name not in groups:
            groups[name] = [position]
        elif duplicates == "all":
            while (numbered := f"{name}.{copies[name] + 1}") in taken:
                copies[name] += 1
            taken.add(numbered)
            groups[numbered] = [position]
        elif duplicates != "first":
            groups[name].append(position)
    return groups


def repeats_error(repeated: Iterable[str], place: str) -> ValueError:
    return ValueError(
        f"There are duplicate names: {listing(repeated)} ({place}). Set {option('duplicates')} "
        "to 'first' to keep the first of each, 'mean' to average them, or 'all' to number them."
    )
