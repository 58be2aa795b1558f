"""Containers, batch jobs, full disks and closed streams."""

import ctypes
import errno
import os
import subprocess
import sys

import pytest
from numba.core import caching

from featsift.runtime import blas, memory

GB = 10**9
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full and ulimit")


def python(code, **more):
    return subprocess.run([sys.executable, "-c", code], stderr=subprocess.PIPE, text=True, **more)


@pytest.mark.parametrize(
    ("line", "root", "names"),
    [
        ("0::/job/step", "", ("memory.max", "memory.current", "inactive_file")),
        (
            "4:memory:/job/step",
            "memory",
            ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
        ),
    ],
)
def test_the_limit_of_a_control_group_above_the_process(tmp_path, monkeypatch, line, root, names):
    limit, usage, cached = names
    (job := tmp_path / root / "job").joinpath("step").mkdir(parents=True)
    (job / "step" / limit).write_text("max\n")
    (job / limit).write_text(f"{GB // 2}\n")
    (job / usage).write_text(f"{4 * GB // 10}\n")
    (job / "memory.stat").write_text(f"anon 5\n{cached} {GB // 10}\n")
    (tmp_path / "own").write_text(f"3:cpu,cpuacct:/\n{line}\n")
    monkeypatch.setattr(memory, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "_GROUPS", tmp_path)
    memory.require_memory(0.19 * GB, "This", "")
    with pytest.raises(MemoryError, match=r"needs 0\.3 GB of memory, and 0\.2 GB is free"):
        memory.require_memory(0.3 * GB, "This", "")


@on_linux
def test_a_limit_on_address_space():
    done = python(
        "import resource; from featsift.runtime.memory import require_memory\n"
        f"resource.setrlimit(resource.RLIMIT_AS, ({GB}, {GB})); require_memory({GB}, 'This', '')"
    )
    assert "TooLargeError: This needs 1.0 GB" in done.stderr


def test_a_full_or_unreadable_cache_fails_no_kernel(tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "adding.py").write_text(
        "from featsift.runtime.kernel import kernel\n@kernel\ndef add(a):\n    return a + 1\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    add = __import__("adding").add
    assert add(1) == 2
    assert add.stats.cache_path
    monkeypatch.setattr(caching.IndexDataCacheFile, "save", fail)
    monkeypatch.setattr(caching.IndexDataCacheFile, "load", fail)
    assert add(1.5) == 2.5


def test_a_blas_with_long_integers_is_refused(monkeypatch):
    @ctypes.CFUNCTYPE(
        None, *map(ctypes.POINTER, [ctypes.c_int64, *[ctypes.c_double] * 2, ctypes.c_int64])
    )
    def dscal(length, factor, vector, _step):
        for i in range(length[0]):
            vector[i] *= factor[0]

    blas.check_integers.__wrapped__()
    address = ctypes.cast(dscal, ctypes.c_void_p).value
    monkeypatch.setattr(blas, "get_cython_function_address", lambda *_: address)
    with pytest.raises(ImportError, match="32-bit integers"):
        blas.check_integers.__wrapped__()


@on_linux
@pytest.mark.parametrize("n_lines", [1, 10_000])
@pytest.mark.parametrize("is_closed", [True, False])
def test_results_that_cannot_be_printed(is_closed, n_lines):
    code = (
        "import typer; from featsift.cli import terminal\n"
        f"def main():\n  with terminal.session(): terminal.show(*['result'] * {n_lines})\n"
        "typer.run(main)"
    )
    with open("/dev/full", "w") as full:
        done = python(code, stdout=full, preexec_fn=(lambda: os.close(1)) if is_closed else None)
    assert done.returncode == 2
    assert len(done.stderr.splitlines()) == 1
