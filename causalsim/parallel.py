"""Run compiled kernels on threads, with progress reports and cancellation."""

import math
import os
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cached_property
from threading import Lock, get_native_id

import numpy as np
from threadpoolctl import LibController, OpenBLASController, ThreadpoolController

# Called with the completed fraction, several times a second. An exception raised from it stops the work.
Progress = Callable[[float], object] | None

# Slots of a kernel's `status` array. It counts STEPS, returns once they exceed LIMIT, and estimates the fraction DONE.
STEPS, LIMIT, DONE = 0, 1, 2
# The steps to try before starting threads: about 30 ms for a single search, which must then restart, and far
# fewer for a grid, which resumes.
INLINE_STEP_LIMIT = 10_000_000
# How many threads a search may use. A sweep, which has a process on every core already, sets it to 1.
THREADS = ContextVar(
    "threads", default=len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
)
# A server raises this, so that one session's long search has lower priority than the others' requests.
NICENESS = ContextVar("niceness", default=0)


def pin_progress(progress: Progress, fraction: float) -> Progress:
    """Report `fraction` now, and return a callback that reports it again whatever it is called with."""
    if progress is None:
        return None
    progress(fraction)
    return lambda _: progress(fraction)


def is_stopped(status: np.ndarray) -> bool:
    return bool(status[STEPS] > status[LIMIT])


def run_kernel[T](kernel: Callable[[np.ndarray], T], progress: Progress) -> T:
    """Run `kernel(status)` while reporting progress and staying responsive to KeyboardInterrupt."""
    return run_parallel(lambda _worker, _worker_count, status: kernel(status), 1, progress)


def run_parallel[T](
    kernel: Callable[[int, int, np.ndarray], T],
    job_count: int,
    progress: Progress,
    get_completed_fraction: Callable[[], float] | None = None,
    is_long: bool = False,
) -> T:
    """Run `kernel(worker, worker_count, status)` on up to `job_count` threads, and return the first worker's result."""
    # Starting a thread costs more than most searches, so try the calling thread first, unless `is_long`.
    status = np.array(
        [0.0, INLINE_STEP_LIMIT if job_count == 1 or THREADS.get() == 1 else INLINE_STEP_LIMIT / 200, 0.0]
    )
    if not is_long:
        result = kernel(0, 1, status)
        if not is_stopped(status):
            return result
    worker_count = min(job_count, THREADS.get())
    # Padded, so that no two workers write to one cache line.
    statuses = np.zeros((worker_count, 32))
    statuses[:, LIMIT] = math.inf
    thread_ids: list[int] = []
    with ThreadPoolExecutor(worker_count, initializer=lambda: thread_ids.append(get_native_id())) as pool:
        try:
            futures = [
                pool.submit(kernel, worker, worker_count, worker_status)
                for worker, worker_status in enumerate(statuses)
            ]
            while wait(futures, timeout=0.1).not_done:
                while thread_ids and sys.platform == "linux":
                    lower_priority(thread_ids.pop(), NICENESS.get())
                if progress:
                    progress(get_completed_fraction() if get_completed_fraction else float(statuses[:, DONE].mean()))
        finally:
            statuses[:, LIMIT] = -1
    results = [future.result() for future in futures]
    return results[0]


def lower_priority(identifier: int, niceness: int) -> None:
    """Give the process `identifier`, or on Linux the thread, at least that `niceness`, where the system allows it."""
    if niceness and hasattr(os, "setpriority"):
        with suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, identifier, max(niceness, os.nice(0)))


class _OneBlasThread:
    """A reentrant, thread-safe context manager that limits BLAS to one thread.

    On small matrices more threads gain nothing, and on a busy machine they wait tens of milliseconds for each other.
    """

    def __init__(self) -> None:
        self._lock, self._active_count, self._saved_thread_counts = Lock(), 0, list[int]()

    @cached_property
    def _libraries(self) -> list[LibController]:
        return list(ThreadpoolController().select(user_api="blas").lib_controllers)

    def __enter__(self) -> None:
        with self._lock:
            if not self._active_count:
                self._saved_thread_counts = [library.get_num_threads() for library in self._libraries]
                self._set_thread_counts([1] * len(self._libraries))
            self._active_count += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._active_count -= 1
            if not self._active_count:
                self._set_thread_counts(self._saved_thread_counts)

    def _set_thread_counts(self, thread_counts: list[int]) -> None:
        for library, thread_count in zip(self._libraries, thread_counts, strict=True):
            library.set_num_threads(thread_count)
        # Otherwise threadpoolctl ignores the calls of every other thread for as long as this one lives.
        OpenBLASController.clear_controlling_thread()


one_blas_thread = _OneBlasThread()


@contextmanager
def limit_to_one_thread() -> Iterator[None]:
    """Run searches and BLAS on one thread, in a worker process. BLAS rounding depends on the thread count."""
    with THREADS.set(1), one_blas_thread:
        yield
