"""Column names: tidied, looked up and listed."""

import unicodedata
from collections.abc import Iterable, Sequence

from featsift.runtime.options import nearest

INVISIBLE = {0xA0: " ", 0x202F: " ", 0x200B: None, 0xFEFF: None}
_MOST_LISTED, _LONGEST_SHOWN = 5, 60


def tidy(text: str) -> str:
    """Without the differences that nobody sees: outer spaces, and how accents are stored."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(INVISIBLE)
    return text.strip()


def fold(text: str) -> str:
    """The same for texts that differ only in letter case, width or spacing."""
    return " ".join(unicodedata.normalize("NFKC", tidy(text)).casefold().split())


def listing(items: Iterable[object]) -> str:
    """The first few items, for a message."""
    shown = list(items)
    more = f" and {len(shown) - _MOST_LISTED:,} more" if len(shown) > _MOST_LISTED else ""
    clipped = (item[:_LONGEST_SHOWN] if isinstance(item, str) else item for item in shown)
    return (
        ", ".join(repr(item) for item, _ in zip(clipped, range(_MOST_LISTED), strict=False)) + more
    )


def match_names(wanted: Iterable[str], names: Sequence[str]) -> dict[str, str]:
    """Each wanted name's column: the one spelled alike, or else the only one that folds alike."""
    wanted, known = list(wanted), set(names)
    found = {name: name for name in wanted if name in known}
    if len(found) < len(wanted):
        alike: dict[str, list[str]] = {}
        for name in known.difference(found):
            alike.setdefault(fold(name), []).append(name)
        for name in wanted:
            if name not in found and len(alike.get(fold(name), ())) == 1:
                found[name] = alike.pop(fold(name))[0]
    return found


def find_column(name: str, names: Sequence[str], role: str) -> str:
    """The column that `name` means. `role` says who asks, as in "target (--target)"."""
    found = match_names([name], names)
    if not found:
        hint = nearest(name, names) or f" The columns are {listing(names)}."
        raise ValueError(f"{role} names {name!r}, which is not a column.{hint}")
    return found[name]
