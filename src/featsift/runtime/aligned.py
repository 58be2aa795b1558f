"""Arrays that start on a cache line, so that no load of lanes straddles two."""

import math
from typing import Any

import numpy as np

from featsift.runtime.arrays import Array

_LINE = 64


def aligned(shape: tuple[int, ...], dtype: Any, make: Any = np.empty) -> Array:
    """`make` is `np.empty` or `np.zeros`."""
    buffer = make(np.dtype(dtype).itemsize * math.prod(shape) + _LINE, np.uint8)
    return np.ndarray(shape, dtype, buffer, -buffer.ctypes.data % _LINE)
