import threading
import time
from contextlib import ExitStack, contextmanager

import pytest
from threadpoolctl import threadpool_info

from featsift.runtime.blocks import run_blocks
from featsift.runtime.progress import shown_on, track
from featsift.runtime.threads import thread_count, threads


@pytest.mark.parametrize("n_jobs", [1, 4])
def test_results_come_in_order(n_jobs):
    with threads(n_jobs):
        assert run_blocks(lambda *block: block, 7, 3) == [(0, 3), (3, 6), (6, 7)]


def test_blocks_really_share_threads():
    both = threading.Barrier(2, timeout=10)
    with threads(2):
        assert sorted(run_blocks(lambda *_: both.wait(), 2, 1)) == [0, 1]


@pytest.mark.parametrize("nesting", [0, 1])
def test_a_thread_that_runs_out_of_blocks_helps_with_inner_ones(nesting):
    outer, inner = threading.Barrier(2, timeout=10), threading.Barrier(2, timeout=10)

    def work(start, _stop):
        outer.wait()
        return sorted(run_blocks(lambda *_: inner.wait(), 2, 1)) if start == nesting else None

    with threads(2):
        assert run_blocks(work, 2, 1)[nesting] == [0, 1]


@pytest.mark.parametrize("n_jobs", [2, 3, 7])
def test_nested_blocks_never_work_on_more_threads_than_allowed(n_jobs):
    working, counts = set(), []

    def leaves(depth):
        if depth:
            return sum(run_blocks(lambda *_: leaves(depth - 1), 4, 1))
        working.add(threading.get_ident())
        time.sleep(0.0005)
        counts.append(len(working))
        working.remove(threading.get_ident())
        return 1

    with threads(n_jobs):
        assert leaves(4) == 4**4
    assert 1 < max(counts) <= n_jobs


def test_the_first_blocks_error_is_raised_although_it_comes_last():
    has_failed = threading.Event()

    def work(start, _stop):
        if start == 0:
            has_failed.wait(10)
            run_blocks(lambda *_: time.sleep(0.001), 20, 1)
        has_failed.set()
        raise ValueError(f"block {start}")

    with threads(2), pytest.raises(ValueError, match="block 0"):
        run_blocks(work, 2, 1)


@pytest.mark.parametrize("error", [KeyboardInterrupt, ValueError])
def test_a_failure_ends_the_other_threads_loops(error):
    both, has_ended, steps = threading.Barrier(2, timeout=10), threading.Event(), []

    def work(start, _stop):
        both.wait()
        if start == (error is KeyboardInterrupt):
            raise error
        with ExitStack() as stack, track(None, 10_000) as advance:
            stack.callback(has_ended.set)
            for _ in range(10_000):
                steps.append(time.sleep(0.001))
                advance(1)

    with threads(2), pytest.raises(error):
        run_blocks(work, 2, 1)
    assert has_ended.wait(60)
    assert 0 < len(steps) < 10_000


def test_an_interrupt_waits_for_no_other_thread():
    both, is_released = threading.Barrier(2, timeout=10), threading.Event()
    caller, finished = threading.get_ident(), []

    def work(_start, _stop):
        both.wait()
        if threading.get_ident() == caller:
            raise KeyboardInterrupt
        finished.append(is_released.wait(10))

    with threads(2), pytest.raises(KeyboardInterrupt):
        run_blocks(work, 2, 1)
    assert not finished
    is_released.set()


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("cause", [KeyboardInterrupt, MemoryError])
def test_an_interrupt_that_numba_wrapped_is_an_interrupt(n_jobs, cause):
    def work(_start, _stop):
        raise SystemError("returned a result with an exception set") from cause()

    with pytest.raises(cause if cause is KeyboardInterrupt else SystemError), threads(n_jobs):
        run_blocks(work, 2, 1)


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
