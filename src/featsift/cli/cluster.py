"""What `--dask` changes: the work goes to a cluster, and DATA is read in parts where it can be."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from featsift.files.options import FileOptions
    from featsift.files.read import Dataset


@contextmanager
def joined(job: dict[str, Any]) -> Iterator[str | None]:
    """Yield any address, which leaves `job`. A local cluster gets a worker for each thread."""
    address, n_jobs = job.pop("dask", None), job.get("n_jobs")
    if address is None:
        yield None
        return
    from featsift.distributed.cluster import connect
    from featsift.runtime.threads import thread_count, threads

    with threads(n_jobs):
        n_workers = thread_count()
    with connect(address, n_workers=n_workers):
        yield address


def read(
    path: Path,
    options: FileOptions,
    target: str | None,
    unused: Sequence[str],
    address: str | None,
    in_parts: bool,
) -> Dataset:
    """A folder is read in parts; so is a file, on a cluster, if the method works `in_parts`."""
    from featsift.files.read import read_dataset

    if address is None and path.is_dir():
        raise ValueError(f"{path} is a folder, not a file. To read its files, add --dask local.")
    if address is not None:
        from featsift.distributed.files import can_partition, read_partitioned

        if path.is_dir() or (in_parts and can_partition(path, options)):
            return read_partitioned(path, options, target, unused=unused)
    return read_dataset(path, options, target, unused=unused)
