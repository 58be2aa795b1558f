"""Connecting, spreading tasks, and losing a worker."""

import os
import socket
from contextlib import contextmanager

import dask.array as da
import joblib
import numpy as np
import psutil
import pytest

import featsift as fs
from benchmarks.workloads import generate
from featsift.distributed import cluster
from featsift.runtime.progress import shown_on
from featsift.runtime.tasks import run_tasks, runner_for


def worker_ids(client):
    client.wait_for_workers(2)
    return client.run(os.getpid)


def test_a_local_cluster_listens_on_loopback_only(client):
    processes = [psutil.Process(), *map(psutil.Process, worker_ids(client).values())]
    sockets = [each for process in processes for each in process.net_connections()]
    assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}


def test_joining_by_address(client):
    with cluster.connect(client.scheduler.address) as second:
        assert runner_for(None).client is second
        assert second.nthreads() == client.nthreads()
    assert runner_for(None).client is client


@pytest.mark.parametrize("is_listening", [False, True], ids=["refused", "silent"])
def test_an_unreachable_scheduler(monkeypatch, is_listening):
    monkeypatch.setattr(cluster, "_SECONDS_TO_CONNECT", 0.3)
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        if is_listening:
            own.listen()
        address = f"tcp://127.0.0.1:{own.getsockname()[1]}"
        with pytest.raises(ValueError, match=f"No Dask scheduler answers at '{address}'"):
            cluster.connect(address).__enter__()


class CountsCopies:
    n_copies = 0

    def __reduce__(self):
        CountsCopies.n_copies += 1
        return dict, ()


def test_tasks_run_on_workers_and_share_their_input(client):
    def work(shared, item):
        inner = run_tasks(lambda _shared, _item: os.getpid(), None, [0, 1])
        return shared[0][item[0]], {os.getpid(), *inner}

    def copies_for(n_tasks):
        before, shared = CountsCopies.n_copies, (np.arange(100) * 2, CountsCopies())
        found = run_tasks(work, shared, [(i, "x") for i in range(n_tasks)])
        assert [value for value, _ in found] == list(range(0, 2 * n_tasks, 2))
        assert all(len(ids) == 1 and ids < set(worker_ids(client).values()) for _, ids in found)
        return CountsCopies.n_copies - before

    assert copies_for(2) == copies_for(12)
    with pytest.raises(ValueError, match="invalid literal"):
        run_tasks(lambda _shared, item: int(item), None, ["1", "one"])


def test_a_grid_gives_the_same_result_on_the_cluster(client):
    X, y = generate(120, 20)
    search = fs.SelectCV("mrmr", "1nn", cv=3, max_k=5, param_grid={"bins": [2, 4]})
    spread = search.fit(X, y).cv_results_["mean_test_score"]
    with joblib.parallel_config(backend="loky"):
        assert spread.tolist() == search.fit(X, y).cv_results_["mean_test_score"].tolist()


def test_a_worker_killed_during_a_fit_changes_nothing(client):
    X, y = generate(2000, 30)
    before, steps = worker_ids(client), []

    @contextmanager
    def kill_at_third_step(_label, _total):
        def advance(_count):
            steps.append(None)
            if len(steps) == 3:
                held = client.has_what()
                holder = next(w for w in held if any("merge" in str(key) for key in held[w]))
                psutil.Process(before[holder]).kill()

        yield advance

    with shown_on(kill_at_third_step):
        fitted = fs.MRMR(8).fit(da.from_array(X, (300, -1)), y)
    assert worker_ids(client) != before
    assert fitted.summary().equals(fs.MRMR(8).fit(X, y).summary())
