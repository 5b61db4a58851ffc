"""The server's background bootstraps, which run one at a time on one thread of a low-priority process.

A low-priority thread of the server would hold Python's global interpreter lock while it waits for a core.
"""

import logging
import time
from collections.abc import Callable
from concurrent.futures import wait
from dataclasses import dataclass, field
from queue import SimpleQueue
from threading import Event, Lock, Thread
from typing import Any

from causalsim.discovery.stability import Bootstrap
from causalsim.errors import CausalSimError
from causalsim.experiments.shared_pool import create_worker

# A job is cancelled this long after its page last renewed it, which covers a closed tab and every early end of a run.
LEASE_SECONDS = 5
# The delay before a cancelled job's worker is killed. Most jobs finish sooner, and a restart takes seconds.
GRACE_SECONDS = 5


@dataclass(eq=False)
class Job:
    """A call for the worker. Once `finished`, `result` is its value, an error message, or None if it was cancelled."""

    call: Callable[[], Bootstrap] | None
    deadline: float = field(default_factory=lambda: time.monotonic() + LEASE_SECONDS)
    result: Bootstrap | str | None = None
    finished: Event = field(default_factory=Event)

    def renew_lease(self) -> None:
        self.deadline = time.monotonic() + LEASE_SECONDS

    def cancel(self) -> None:
        self.call, self.deadline = None, min(self.deadline, time.monotonic())


class ResamplingQueue:
    """Runs jobs in the order of submission."""

    def __init__(self) -> None:
        self._jobs, self._lock = SimpleQueue[Job](), Lock()
        self._thread: Thread | None = None
        self._worker: Any = None

    def submit_job(self, call: Callable[[], Bootstrap]) -> Job:
        with self._lock:
            if self._thread is None:
                self._thread = Thread(target=self._run_jobs, daemon=True)
                self._thread.start()
        self._jobs.put(job := Job(call))
        return job

    def _run_jobs(self) -> None:
        while True:
            self._finish_job(self._jobs.get())

    def _finish_job(self, job: Job) -> None:
        try:
            job.result = self._run_job(job)
        except CausalSimError as error:
            job.result = str(error)
        except Exception:  # Such as a worker that was killed for lack of memory. Later jobs get a new one.
            logging.getLogger(__name__).exception("A background bootstrap failed.")
            job.result = "Resampling failed in the background."
            self._kill_worker()
        job.call = None  # It holds the table.
        job.finished.set()

    def _run_job(self, job: Job) -> Bootstrap | None:
        if (call := job.call) is None or time.monotonic() > job.deadline:
            return None
        self._worker = self._worker or create_worker()
        future = self._worker.submit(call)
        while wait([future], timeout=0.1).not_done:
            if time.monotonic() > job.deadline + GRACE_SECONDS:
                self._kill_worker()
                return None
        return future.result()

    def _kill_worker(self) -> None:
        worker, self._worker = self._worker, None
        if worker:
            worker.shutdown(wait=False, kill_workers=True)


QUEUE = ResamplingQueue()
