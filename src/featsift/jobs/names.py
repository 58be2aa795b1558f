"""Names and numbers as JSON can hold them."""

import math
from collections.abc import Hashable
from numbers import Integral


def as_name(name: Hashable) -> str | int:
    return int(name) if isinstance(name, Integral) and not isinstance(name, bool) else str(name)


def as_ends(interval: tuple[float, float]) -> list[float | None]:
    return [end if math.isfinite(end) else None for end in interval]
