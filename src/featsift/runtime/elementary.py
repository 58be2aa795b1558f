"""exp and log without a branch or a call, so that loops over them are vectorised."""

import numpy as np

from featsift.runtime.kernel import kernel

_LOG_2 = float(np.log(2))
_ROUNDER = 1.5 * 2**52  # Adding it leaves the nearest whole number in the lowest bits.
_ROOT_HALF = int(np.float64(np.sqrt(0.5)).view(np.int64))


@kernel(inline=True, borrow=True)
def exp(x: float) -> float:
    """To 13 digits. Beyond +/- 700 it stays level."""
    x = x if x > -700.0 else -700.0
    x = x if x < 700.0 else 700.0
    shifted = x * (1 / _LOG_2) + _ROUNDER
    r = x - (shifted - _ROUNDER) * _LOG_2
    s = r * r
    even = 1 + s * (1 / 2 + s * (1 / 24 + s * (1 / 720 + s * (1 / 40320 + s * (1 / 3628800)))))
    odd = 1 + s * (1 / 6 + s * (1 / 120 + s * (1 / 5040 + s * (1 / 362880 + s * (1 / 39916800)))))
    power = np.int64(np.float64(shifted).view(np.int64) + 1023 << 52).view(np.float64)
    return float((even + r * odd) * power)


@kernel(inline=True, borrow=True)
def log(x: float) -> float:
    """To 13 digits, of a positive number that is not denormal."""
    bits = np.float64(x).view(np.int64)
    exponent = bits - _ROOT_HALF >> 52
    fraction = np.int64(bits - (exponent << 52)).view(np.float64)
    r = (fraction - 1) / (fraction + 1)
    s = r * r
    tail = 1 / 9 + s * (1 / 11 + s * (1 / 13 + s * (1 / 15)))
    series = 1 + s * (1 / 3 + s * (1 / 5 + s * (1 / 7 + s * tail)))
    return float(2 * r * series + np.int32(exponent) * _LOG_2)
