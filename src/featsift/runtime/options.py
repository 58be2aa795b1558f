"""Checks on users' options, with messages that name the option."""

import difflib
import math
from collections.abc import Collection, Iterable
from numbers import Integral, Real


def nearest(name: object, known: Iterable[object]) -> str:
    """A sentence that offers the known names most like `name`, or nothing."""
    by_folded = {str(candidate).casefold(): candidate for candidate in known}
    matches = difflib.get_close_matches(str(name).casefold(), by_folded, n=3, cutoff=0.5)
    return f" Did you mean {' or '.join(repr(by_folded[m]) for m in matches)}?" if matches else ""


def check_choice(option: str, value: object, choices: Collection[object]) -> None:
    if not any(isinstance(value, type(choice)) and value == choice for choice in choices):
        raise ValueError(f"{option} must be one of {', '.join(map(repr, choices))}; got {value!r}.")


def check_flag(option: str, value: object) -> None:
    if str(value) not in ("True", "False") or isinstance(value, str):  # NumPy's booleans pass.
        raise ValueError(f"{option} must be True or False; got {value!r}.")


def check_count(
    option: str,
    value: object,
    *,
    least: int = 1,
    most: float = math.inf,
    also: Collection[str | None] = (),
) -> None:
    """Accept a whole number from `least` to `most`, or one of the special values in `also`."""
    if isinstance(value, str | None) and value in also:
        return
    if isinstance(value, bool) or not (isinstance(value, Integral) and least <= int(value) <= most):
        span = f"of at least {least}" if most == math.inf else f"from {least} to {most:,}"
        raise ValueError(f"{option} must be a whole number {span}{_or(also)}; got {value!r}.")


def check_positive(
    option: str, value: object, *, most: float = math.inf, also: Collection[str | None] = ()
) -> None:
    """Accept a finite number in (0, `most`], or one of the special values in `also`."""
    if isinstance(value, str | None) and value in also:
        return
    is_number = isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
    if not (is_number and isinstance(value, Real) and 0 < float(value) <= most):
        span = "a positive number" if most == math.inf else f"a number in (0, {most:g}]"
        raise ValueError(f"{option} must be {span}{_or(also)}; got {value!r}.")


def _or(special: Collection[str | None]) -> str:
    return "".join(f", or {value!r}" for value in special)
