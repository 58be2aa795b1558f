"""Patterns such as `town_*`, wherever columns are named."""

from collections.abc import Hashable, Iterable, Sequence
from fnmatch import fnmatchcase
from typing import Any


def expand_patterns(wanted: Iterable[Any], names: Sequence[Hashable]) -> list[Any]:
    """Put the `names` that a pattern matches in its place. `*` is any text, and `?` one character.

    An exact name is never a pattern. What matches nothing stays, for the caller to report.
    """
    found = []
    for each in wanted:
        matches = []
        if isinstance(each, str) and ("*" in each or "?" in each) and each not in names:
            texts = [name for name in names if isinstance(name, str)]
            matches = [name for name in texts if fnmatchcase(name, each.replace("[", "[[]"))]
        found += matches or [each]
    return found
