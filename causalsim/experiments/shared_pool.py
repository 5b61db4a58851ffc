"""A process pool that schedules several users' sweeps fairly, and reclaims the workers of cancelled ones."""

import math
import time
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from multiprocessing import Pipe
from threading import Event, Lock, Thread

from joblib.externals.loky import ProcessPoolExecutor

from causalsim.experiments.backends import Batcher
from causalsim.experiments.runs import Batch
from causalsim.experiments.study import Study
from causalsim.experiments.worker import Worker, pack_study
from causalsim.experiments.worker_process import PackedStudy
from causalsim.experiments.worker_setup import initialize_worker

# The delay before a cancelled job's workers are killed. Most batches finish sooner, which avoids a restart.
GRACE_SECONDS = 0.7
NICENESS = 15


@dataclass(eq=False)
class Job:
    """Runs of a study for one `owner`. The job ends when they finish or fail, or when `is_active()` is false."""

    study: Study
    batcher: Batcher
    owner: Hashable
    on_batch: Callable[[Batch], object]
    is_active: Callable[[], bool]
    time_limit: float | None = None
    error: BaseException | None = None
    is_finished: bool = False
    is_fully_dispatched: bool = False
    cancelled_at: float | None = None

    @cached_property
    def packed_study(self) -> PackedStudy:
        return pack_study(self.study)


@dataclass(eq=False)
class Assignment:
    """One batch of a job, running on one worker."""

    job: Job
    worker: Worker
    future: Future[Batch]
    started: float


def create_worker() -> ProcessPoolExecutor:
    """Create a single-process pool, which can be killed alone. It has low priority and a five-minute idle timeout."""
    pipe = Pipe(duplex=False)
    executor = ProcessPoolExecutor(1, timeout=300, initializer=initialize_worker, initargs=(pipe[0], NICENESS))
    executor.sentinel_pipe = pipe  # The process exits when this closes.
    return executor


class SharedPool:
    """Round-robin scheduling of owners on `size` workers, with `spare_count` more for owners starved by long runs."""

    def __init__(self, size: int, spare_count: int) -> None:
        self.size, self.spare_count = size, spare_count
        self.jobs, self.assignments, self._idle_workers = list[Job](), list[Assignment](), list[Worker]()
        self._lock, self._wakeup, self._is_running = Lock(), Event(), False

    def submit_job(self, job: Job) -> None:
        with self._lock:
            if not self._is_running:
                Thread(target=self._run_scheduler, daemon=True).start()
                self._is_running = True
            self.jobs.insert(0, job)
        self._wakeup.set()

    def _run_scheduler(self) -> None:
        while True:
            self._wakeup.wait(0.1)
            self._wakeup.clear()
            with self._lock:
                for job in list(self.jobs):
                    with self._isolate_errors(job):
                        self._collect_results(job)
                while (waiting := self._select_next_job()) is not None:
                    with self._isolate_errors(waiting):
                        self._dispatch_batch(waiting)
                if not self.jobs:
                    self._is_running = False
                    return

    @contextmanager
    def _isolate_errors(self, job: Job) -> Iterator[None]:
        """Store any exception on `job` and expire it, since all jobs share the scheduler's thread."""
        try:
            yield
        except BaseException as error:  # A callback may raise SystemExit, or one of Streamlit's control exceptions.
            job.error, job.is_fully_dispatched, job.cancelled_at = job.error or error, True, -math.inf
            self._wakeup.set()

    def _collect_results(self, job: Job) -> None:
        if job.cancelled_at is None and not job.is_active():
            job.cancelled_at, job.is_fully_dispatched = time.monotonic(), True
        is_expired = job.cancelled_at is not None and time.monotonic() - job.cancelled_at > GRACE_SECONDS
        for assignment in [
            assignment
            for assignment in self.assignments
            if assignment.job is job and (is_expired or assignment.future.done())
        ]:
            self.assignments.remove(assignment)
            if assignment.future.done():
                self._idle_workers.append(assignment.worker)
                self._deliver_batch(assignment)
            else:
                assignment.worker.cancel_batch()
        if job.is_fully_dispatched and not any(assignment.job is job for assignment in self.assignments):
            self.jobs.remove(job)
            job.is_finished = True

    def _deliver_batch(self, assignment: Assignment) -> None:
        try:
            assignment.job.on_batch(assignment.job.batcher.record_timing(assignment.future.result()))
        except BaseException as error:  # The job's other batches still finish, so that their rows are kept.
            assignment.job.error, assignment.job.is_fully_dispatched = error, True

    def _select_next_job(self) -> Job | None:
        owners = [assignment.job.owner for assignment in self.assignments]
        waiting = (job for job in self.jobs if not job.is_fully_dispatched)
        job = min(waiting, key=lambda job: owners.count(job.owner), default=None)
        if job is None or len(owners) < self.size:
            return job
        recent_count = sum(time.monotonic() - assignment.started < GRACE_SECONDS for assignment in self.assignments)
        is_starved = job.owner not in owners and recent_count < self.size
        return job if is_starved and len(owners) < self.size + self.spare_count else None

    def _dispatch_batch(self, job: Job) -> None:
        self.jobs.remove(job)
        self.jobs.append(job)
        if not (tasks := job.batcher.take_batch()):
            job.is_fully_dispatched = True
            self._wakeup.set()
            return
        worker = self._idle_workers.pop() if self._idle_workers else Worker(niceness=NICENESS)
        future = worker.submit_batch(job.study, job.packed_study, tasks, job.time_limit)
        future.add_done_callback(lambda _: self._wakeup.set())
        self.assignments.append(Assignment(job, worker, future, time.monotonic()))
