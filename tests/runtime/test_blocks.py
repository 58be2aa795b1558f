import threading
from contextlib import contextmanager

import pytest
from threadpoolctl import threadpool_info

from featsift.runtime.blocks import run_blocks
from featsift.runtime.progress import shown_on
from featsift.runtime.threads import thread_count, threads


@pytest.mark.parametrize("n_jobs", [1, 4])
def test_results_come_in_order(n_jobs):
    with threads(n_jobs):
        assert run_blocks(lambda *block: block, 7, 3) == [(0, 3), (3, 6), (6, 7)]


def test_blocks_really_share_threads_and_do_not_nest():
    both = threading.Barrier(2, timeout=10)

    def work(_start, _stop):
        both.wait()
        return thread_count()

    with threads(2):
        assert run_blocks(work, 2, 1) == [1, 1]
        assert thread_count() == 2


def test_an_interrupt_stops_the_remaining_blocks():
    started = []

    def work(start, _stop):
        started.append(start)
        raise KeyboardInterrupt

    with threads(2), pytest.raises(KeyboardInterrupt):
        run_blocks(work, 1000, 1)
    assert len(started) <= 2


def test_the_default_respects_omp_num_threads(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert thread_count() == 1


def test_blas_is_serial_inside_and_restored_after():
    def counts():
        return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]

    before = counts()
    with threads(2):
        assert set(counts()) == {1}
    assert counts() == before


def test_only_the_outermost_task_shows():
    shown = []

    @contextmanager
    def display(label, _total):
        yield lambda steps: shown.append((label, steps))

    with shown_on(display):
        run_blocks(lambda *_: run_blocks(lambda *_: None, 4, 1, "inner"), 4, 2, "outer")
    assert shown == [("outer", 2)] * 2
