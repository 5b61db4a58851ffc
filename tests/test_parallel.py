import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import OpenBLASController, ThreadpoolController

import causalsim as cs
from causalsim.experiments.runs import iter_missing_tasks
from causalsim.experiments.worker import Worker, pack_study
from causalsim.parallel import one_blas_thread


@pytest.fixture
def get_thread_counts():
    """Give BLAS two threads, and return a function that reads its thread counts."""
    controller = ThreadpoolController().select(user_api="blas")
    with controller.limit(limits=2):
        OpenBLASController.clear_controlling_thread()
        yield lambda: {library["num_threads"] for library in controller.info()}


def test_every_thread_can_limit_blas(get_thread_counts):
    def read_limited_counts():
        with one_blas_thread:
            return get_thread_counts()

    with ThreadPoolExecutor(1) as pool:
        assert [read_limited_counts(), pool.submit(read_limited_counts).result(), read_limited_counts()] == [{1}] * 3
    assert get_thread_counts() == {2}


def test_the_last_thread_to_exit_restores_the_thread_counts(get_thread_counts):
    with ThreadPoolExecutor(1) as pool:
        with one_blas_thread:
            pool.submit(one_blas_thread.__enter__).result()
        assert get_thread_counts() == {1}
        pool.submit(one_blas_thread.__exit__).result()
    assert get_thread_counts() == {2}


@pytest.mark.skipif(not hasattr(os, "setpriority"), reason="The system has no process priorities.")
@pytest.mark.parametrize("niceness", [0, 12])
def test_a_worker_starts_at_its_niceness(niceness):
    worker, study = Worker(niceness=niceness), cs.Study(cs.Scenario(n=50), methods=["empty"], repeats=1)
    try:
        worker.submit_batch(study, pack_study(study), list(iter_missing_tasks(study))).result()
        assert os.getpriority(os.PRIO_PROCESS, worker._process.pid) == max(niceness, os.nice(0))
    finally:
        worker.stop_process()
