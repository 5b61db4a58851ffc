"""Fair scheduling and cancellation of sweeps that share workers."""

import os
import signal
import time

import psutil
import pytest

import causalsim as cs
from causalsim.experiments.backends import Batcher
from causalsim.experiments.runs import iter_missing_tasks
from causalsim.experiments.shared_pool import Job, SharedPool
from tests.helpers import wait_until


def submit_study(pool, method, owner, is_active=lambda: True):
    study, rows = cs.Study(cs.Scenario(n=50), methods=[method], repeats=20), []
    job = Job(study, Batcher(iter_missing_tasks(study), 20), owner, lambda batch: rows.extend(batch.rows), is_active)
    pool.submit_job(job)
    return job, rows


def test_a_hung_job_blocks_no_other_owner_and_ends_when_cancelled(tmp_path):
    def block_forever(data):
        (tmp_path / str(os.getpid())).touch()
        time.sleep(600)

    def return_empty_graph(data):
        return cs.Graph(nodes=data.columns)

    def kill_worker(data):
        if not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return return_empty_graph(data)

    pool, active = SharedPool(1, spare_count=1), [True]
    try:
        hung, _ = submit_study(pool, block_forever, "one", lambda: bool(active))
        wait_until(lambda: any(tmp_path.iterdir()))
        quick, rows = submit_study(pool, return_empty_graph, "another")
        wait_until(lambda: quick.is_finished)
        assert ([row["repeat"] for row in rows], hung.is_finished) == (list(range(20)), False)
        killed, rows = submit_study(pool, kill_worker, "another")
        wait_until(lambda: killed.is_finished)
        assert (killed.error, hung.is_finished) == (None, False)
        expected = "kill_worker crashed on seed 0 (SIGKILL, perhaps for lack of memory)."
        assert [row.get("failure") for row in rows] == [expected] + [None] * 19
        (tmp_path / "killed").unlink()
    finally:
        active.clear()
    wait_until(lambda: hung.is_finished and not psutil.pid_exists(int(next(tmp_path.iterdir()).name)))
    assert hung.error is None


@pytest.mark.parametrize("error", [KeyError("page"), SystemExit()])
def test_an_exception_in_a_callback_ends_only_its_job(error):
    def raise_error(*_):
        raise error

    pool, study = SharedPool(1, spare_count=0), cs.Study(cs.Scenario(n=50), methods=["empty"], repeats=2)
    batchers = [Batcher(iter_missing_tasks(study), 2) for _ in range(3)]
    batchers[2].take_batch = raise_error
    jobs = [
        Job(study, batchers[0], "one", print, raise_error),
        Job(study, batchers[1], "one", raise_error, lambda: True),
        Job(study, batchers[2], "one", print, lambda: True),
    ]
    for job in jobs:
        pool.submit_job(job)
    wait_until(lambda: all(job.is_finished for job in jobs))
    assert [job.error for job in jobs] == [error] * 3
    later, rows = submit_study(pool, "empty", "another")
    wait_until(lambda: later.is_finished)
    assert (later.error, len(rows)) == (None, 20)
