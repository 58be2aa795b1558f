"""Numbers and gaps as people write them: 1,234.5, 1.234,5, (17), $5, 12 kg, n/a."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

_ERRORS = "#N/A #DIV/0! #VALUE! #REF! #NUM! #NAME? #NULL! #NV #WERT!"
# NA, None and a dash are left out here: in a text column they may be a region, a dose or a strand.
GAPS_IN_TEXT = frozenset(["", *f"N/A n/a NaN nan NULL null <NA> \\N ? {_ERRORS}".split()])
_GAP_WORDS = "na n.a. n.a #na none nil missing nat -nan - -- --- – — . .."
GAPS = frozenset(
    spelled
    for word in [*GAPS_IN_TEXT, *_GAP_WORDS.split()]
    for spelled in (word, word.lower(), word.upper(), word.title())
)

CODE, DIGIT = re.compile(r"0[0-9]"), re.compile(r"\d")

_PLAIN = {
    mark: re.compile(rf"[-+]?(?:[0-9]+\{mark}?[0-9]*+|\{mark}[0-9]+)(?:[eE][-+]?[0-9]+)?")
    for mark in ".,"
}
_CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺₪]|(?:USD|EUR|GBP|CHF) )"
_UNIT = r"[%‰€£$¥₹₽]|°[CF]?|[kmμ]g|[kcmμn]m|m[lLs]|(?<= )[^\W\d][\w/%.]{0,9}"
_DRESSED = {
    mark: re.compile(
        rf"(?P<open>\()?(?P<sign>[-+])?(?P<currency>{_CURRENCY})? ?(?P<inner_sign>[-(])?"
        rf"(?P<whole>[1-9][0-9]{{0,2}}(?P<gap>[ '’\{other}])(?:[0-9]{{2,3}}(?P=gap))*[0-9]{{3}}"
        rf"|[0-9]+|(?=\{mark}[0-9]))(?P<fraction>\{mark}[0-9]+)?(?P<last_sign>-)?"
        rf" ?(?P<unit>{_UNIT})?(?P<close>\))?"
    )
    for mark, other in [(".", ","), (",", ".")]
}
_INFINITY = re.compile(r"[-+]?inf(?:inity)?", re.IGNORECASE)


def is_plain(cell: str, mark: str) -> bool:
    return _PLAIN[mark].fullmatch(cell) is not None


def parse_number(cell: str, mark: str) -> tuple[str, str] | None:
    """The number as Python writes it, and its unit, if `cell` is one under this decimal mark."""
    if _PLAIN[mark].fullmatch(cell):
        return cell.replace(",", "."), ""
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("−", "-").replace("–", "-")
    found = _DRESSED[mark].fullmatch(cell)
    if found is None:
        is_number = _PLAIN[mark].fullmatch(cell) or _INFINITY.fullmatch(cell)
        return (cell.replace(",", "."), "") if is_number else None
    opened, sign, currency, inner, whole, gap, fraction, last, unit, closed = found.groups("")
    signs = opened + sign + inner + last
    if len(signs) > 1 or (signs == "(") != bool(closed):
        return None
    digits = (whole.replace(gap, "") if gap else whole) + fraction.replace(",", ".")
    return ("" if signs in "+" else "-") + digits, currency.strip() + unit


@lru_cache(maxsize=4096)
def is_number(cell: str) -> bool:
    return bool(parse_number(cell, ".") or parse_number(cell, ","))


def decimal_mark(cells: Iterable[str], enough: int = 200) -> str | None:
    """The mark that most telling cells have. 1,5 and 1,234.5 tell; 12 and 1,234 do not."""
    lead = 0
    for cell in cells:
        if ("." in cell or "," in cell) and DIGIT.search(cell):
            lead += bool(parse_number(cell, ".")) - bool(parse_number(cell, ","))
            if abs(lead) == enough:
                break
    return None if lead == 0 else "." if lead > 0 else ","
