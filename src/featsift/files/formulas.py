"""A leading apostrophe keeps a spreadsheet from running a CSV file's text as a formula."""

import re

from featsift.files.numbers import GAPS, is_number

# Signs alone, as in the genotype +/-, cannot compute anything. Nor can -1.5, the commonest case.
_FORMULA = re.compile(r"(?!-[0-9]+\.?[0-9]*\Z)'*\s*(?:=.|[-+@].*?\w)", re.DOTALL)


def escape(text: str) -> str:
    return f"'{text}" if _is_formula(text) else text


def unescape(text: str) -> str:
    return text[1:] if text.startswith("'") and _is_formula(text) else text


def _is_formula(text: str) -> bool:
    if not _FORMULA.match(text):
        return False
    bare = text.lstrip("'").strip()
    return not (bare in GAPS or is_number(bare))
