"""Refuse work that cannot fit, before allocating."""

_ALWAYS_FITS = 256 * 2**20


class TooLargeError(MemoryError, ValueError):
    """The input needs more memory than the machine has free."""


def require_memory(n_bytes: float, work: str, way_out: str) -> None:
    """Raise unless `n_bytes` are free. `work` opens the message and `way_out` ends it."""
    if n_bytes <= _ALWAYS_FITS:
        return
    import psutil

    free = psutil.virtual_memory().available
    if n_bytes > free:
        raise TooLargeError(
            f"{work} needs {n_bytes / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free. "
            f"{way_out}"
        )
