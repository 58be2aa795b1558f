"""One reading of `random_state`."""

import numpy as np

from featsift.runtime.options import check_count

type Seed = int | np.random.RandomState | np.random.Generator | None


def as_seed(random_state: Seed) -> int:
    """A whole number as it is; else a fresh one, from the given generator if there is one."""
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(2**31))
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    check_count("random_state", random_state, least=0, most=2**32 - 1, also=[None])
    return int(random_state)


def generator(seed: int) -> np.random.Generator:
    """A stream of our own. The user's `default_rng(seed)` may have drawn the very table."""
    return np.random.default_rng([seed, 0x51F7])
