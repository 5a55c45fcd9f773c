"""The process pool: progress, results, real exceptions, and workers that die."""

import multiprocessing
import threading

import pytest
from pool_tasks import count_to, die, ignores_ctrl_c, look_up

from livefeat.app.pool import Pool, WorkerDied


def test_each_task_gets_its_own_ending_and_a_death_fails_no_other():
    with Pool(1) as pool:
        pool.submit("raises", look_up, "missing")
        pool.submit("dies", die)
        pool.submit("counts", count_to, 2)
        raised, died, *counted = pool
    assert raised[:2] == ("raises", "error")
    assert isinstance(raised[2], KeyError)
    assert "in look_up" in raised[2].__notes__[0]
    assert isinstance(died[2], WorkerDied)
    assert died[2].exitcode == 3
    assert counted[:2] == [("counts", "progress", 0), ("counts", "progress", 1)]
    assert counted[2][:2] == ("counts", "result")


@pytest.mark.parametrize(("reuse", "processes"), [(True, 1), (False, 2)])
def test_tasks_can_be_added_meanwhile(reuse, processes):
    pids = []
    with Pool(2, reuse=reuse) as pool:
        pool.submit("first", count_to, 0)
        for key, _, pid in pool:
            pids.append(pid)
            if key == "first":
                pool.submit("second", count_to, 0)
    assert (len(pids), len(set(pids))) == (2, processes)


def test_leaving_the_block_ends_the_workers():
    with Pool(1) as pool:
        pool.submit("endless", count_to, 10**12)
        next(iter(pool))
    assert multiprocessing.active_children() == []


def test_a_worker_ignores_ctrl_c_without_inheriting_that():
    """As on Windows. A thread other than the main one has no signal handler to pass on."""
    events = []
    with Pool(1) as pool:
        pool.submit("asks", ignores_ctrl_c)
        thread = threading.Thread(target=events.extend, args=(pool,))
        thread.start()
        thread.join()
    assert events == [("asks", "result", True)]
