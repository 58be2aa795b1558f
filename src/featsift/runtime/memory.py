"""Refuse work that cannot fit, before allocating."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

_ALWAYS_FITS = 64 * 2**20
_OWN_GROUPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# By the controller's name, which version 2 leaves empty: the folder, limit, usage and page cache.
_GROUP_FILES = {
    "": ("", "memory.max", "memory.current", ("active_file", "inactive_file")),
    "memory": (
        "memory",
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        ("total_active_file", "total_inactive_file"),
    ),
}


class TooLargeError(MemoryError, ValueError):
    """The input needs more memory than the process may have."""


def require_memory(n_bytes: float, work: str, way_out: str) -> None:
    """Raise unless `n_bytes` are free. `work` opens the message and `way_out` ends it."""
    if n_bytes > _ALWAYS_FITS and n_bytes > (free := free_memory()):
        raise TooLargeError(
            f"{work} needs {n_bytes / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free. "
            f"{way_out}"
        )


def free_memory() -> int:
    """The least of what the machine, a container or Slurm job, and `ulimit` have left."""
    import psutil

    rooms = [psutil.virtual_memory().available, *_room_in_groups()]
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        used = process.memory_info()
        for kind, n_bytes in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                rooms.append(limit - n_bytes)
    return int(max(min(rooms), 0))


def _room_in_groups() -> Iterator[int]:
    """Any control group above the process may set a limit. Its page cache gives way on demand."""
    for line in _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.exists() else ():
        _, controller, name = line.split(":", 2)
        if controller not in _GROUP_FILES:
            continue
        root, limit, usage, cached = _GROUP_FILES[controller]
        own = PurePosixPath(name.lstrip("/"))
        for folder in (_GROUPS / root / group for group in (own, *own.parents)):
            with suppress(OSError, ValueError):  # The group is hidden, or its limit is "max".
                room = int((folder / limit).read_text()) - int((folder / usage).read_text())
                rows = map(str.split, (folder / "memory.stat").read_text().splitlines())
                yield room + sum(int(value) for key, value in rows if key in cached)
