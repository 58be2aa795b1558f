"""A JSON object that anyone may have edited. Each entry is checked as it is taken."""

from collections.abc import Collection
from typing import Any

import numpy as np

from featsift.runtime.arrays import Array, Floats, Ints

Shape = tuple[int | None, ...]  # None is any length.


class Entries:
    def __init__(self, record: Any) -> None:
        if not isinstance(record, dict):
            raise ValueError("an object is missing")
        self.record = record

    def has(self, key: str) -> bool:
        return self.record.get(key) is not None

    def one(self, key: str, *types: type) -> Any:
        if type(self.record.get(key)) not in types:
            raise ValueError(f'"{key}" is missing or of the wrong type')
        return self.record.get(key)

    def many(self, key: str, *types: type, count: int | None = None) -> list[Any]:
        items: list[Any] = self.one(key, list)
        if not set(map(type, items)) <= set(types):
            raise ValueError(f'"{key}" is missing or of the wrong type')
        if count not in (None, len(items)):
            raise ValueError(f'"{key}" must have {count} entries')
        return items

    def choice(self, key: str, choices: Collection[str]) -> str:
        if (value := self.one(key, str)) not in choices:
            raise ValueError(f'"{key}" is {value[:40]!r}; a newer featsift may know that')
        return str(value)

    def part(self, key: str) -> Entries:
        return Entries(self.one(key, dict))

    def parts(self, key: str, count: int | None = None) -> list[Entries]:
        return [Entries(each) for each in self.many(key, dict, count=count)]

    def number(self, key: str) -> float:
        return float(self.numbers(key, ()))

    def numbers(self, key: str, shape: Shape) -> Floats:
        values = self._array(key, shape, "if").astype(np.float64)
        if not np.isfinite(values).all():
            raise ValueError(f'"{key}" must hold finite numbers')
        return values

    def wholes(self, key: str, shape: Shape, stop: Any, least: Any = 0) -> Ints:
        """Each from `least` to below `stop`."""
        values = self._array(key, shape, "i").astype(np.int64)
        if ((values < least) | (values >= stop)).any():
            raise ValueError(f'"{key}" holds a number that is out of range')
        return values

    def _array(self, key: str, shape: Shape, kinds: str) -> Array:
        try:
            values = np.array(self.record.get(key))
        except ValueError:  # Its lists differ in length.
            values = np.array(None)
        sizes = zip(shape, values.shape, strict=False)
        is_shaped = values.ndim == len(shape) and all(own in (None, size) for own, size in sizes)
        if not is_shaped or (values.size and values.dtype.kind not in kinds):
            raise ValueError(f'"{key}" is missing, or of the wrong type or size')
        return values
