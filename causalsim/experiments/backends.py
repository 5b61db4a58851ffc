"""Execution of a study's runs in local processes or on a Dask cluster. Results are yielded in submission order."""

import logging
import time
import warnings
from collections import defaultdict, deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from contextlib import closing
from functools import partial
from importlib.metadata import version
from itertools import takewhile, tee
from multiprocessing import current_process
from typing import Any
from uuid import uuid4

from joblib import cpu_count
lazy from distributed import Client, KilledWorker
lazy from distributed.utils import silence_logging_cmgr

from causalsim.errors import CausalSimError, check_count
from causalsim.experiments.runs import Batch, Task, run_batch
from causalsim.experiments.study import Study
from causalsim.experiments.worker import StudyTransferError, SweepStopped, Worker, merge_code_hashes, pack_study

# Long enough to hide the cost of sending a batch, and short enough for smooth progress.
BATCH_SECONDS = 0.2
SCHEDULER_TIMEOUT_SECONDS = 10
# The workers that finished their sweeps, by thread count. Reuse saves the seconds that a process takes to start.
_IDLE_WORKERS = defaultdict[int, list[Worker]](list)


class Batcher:
    """Splits about `task_count` tasks into batches, sized by earlier timings. Tasks that share data stay together."""

    def __init__(self, tasks: Iterable[Task], task_count: int) -> None:
        self.tasks, self.remaining_count, self.timed_count, self.seconds = iter(tasks), task_count, 0, 0.0
        self.next_task = next(self.tasks, None)

    def __iter__(self) -> Iterator[list[Task]]:
        return iter(self.take_batch, [])

    def take_batch(self) -> list[Task]:
        size = min(
            BATCH_SECONDS * self.timed_count / (self.seconds or 1), 2 * self.timed_count, self.remaining_count / 4
        )
        tasks = list[Task]()
        while self.next_task is not None and (len(tasks) < max(1, int(size)) or self.next_task.shares_data):
            tasks.append(self.next_task)
            self.next_task = next(self.tasks, None)
        self.remaining_count -= len(tasks)
        return tasks

    def record_timing(self, batch: Batch) -> Batch:
        self.timed_count, self.seconds = self.timed_count + len(batch.tasks), self.seconds + batch.seconds
        return batch


def execute_batches(
    study: Study, batcher: Batcher, jobs: int | None = None, scheduler: str | None = None
) -> Generator[Batch]:
    """Run the tasks of `batcher` in `jobs` processes (by default one per core) or on a Dask `scheduler`."""
    study.check_options()
    code_hashes = dict[str, str]()
    if scheduler is not None:
        batches = _execute_on_dask(study, batcher, scheduler)
    else:
        worker_count = cpu_count() if jobs in (None, -1) else check_count("jobs", jobs, 0, 1024)
        batches = _execute_locally(study, batcher, worker_count)
    with closing(batches):
        for batch in batches:
            merge_code_hashes(code_hashes, batch.code_hashes)
            yield batch


def _execute_locally(study: Study, batcher: Batcher, worker_count: int) -> Generator[Batch]:
    """Use worker processes, unless `worker_count` is 0, or is 1 with no user's code that could crash or hang."""
    batches: Iterator[list[Task]] = iter(batcher)
    # A daemonic process, such as a worker of `multiprocessing.Pool`, cannot have children.
    if worker_count > (0 if study.user_functions else 1) and not current_process().daemon:
        (batches, submitted_batches), has_started = tee(batches), False
        try:
            with closing(_execute_in_workers(study, submitted_batches, worker_count, batcher.record_timing)) as results:
                for batch in results:
                    has_started = bool(next(batches))
                    yield batch
        except StudyTransferError as error:
            if has_started:
                raise
            if worker_count > 1:
                raise StudyTransferError(f"{error} Pass jobs=0 to run it in this process.") from error
            warnings.warn(f"{error} It runs in this process instead, where a crash ends the sweep.", stacklevel=2)
    for tasks in batches:
        yield batcher.record_timing(run_batch(study, tasks))


def _execute_in_workers(
    study: Study,
    batches: Iterator[list[Task]],
    worker_count: int,
    on_finished: Callable[[Batch], object],
    sweep_key: str | None = None,
    thread_count: int | None = None,
) -> Generator[Batch]:
    """Run `batches` on `worker_count` workers. If the generator is closed or interrupted, the busy ones are killed."""
    packed, thread_count = pack_study(study, sweep_key), thread_count or max(cpu_count() // worker_count, 1)
    idle_workers, futures, running = _IDLE_WORKERS[thread_count], deque[Future[Batch]](), dict[Future[Batch], Worker]()
    try:
        while True:
            while len(running) < worker_count and (tasks := next(batches, None)):
                try:
                    worker = idle_workers.pop()
                except IndexError:
                    worker = Worker(thread_count)
                futures.append(future := worker.submit_batch(study, packed, tasks))
                running[future] = worker
            while futures and futures[0] not in running:
                yield futures.popleft().result()
            if not running:
                return
            # With a timeout, since on Windows an indefinite wait ignores Ctrl-C.
            for future in wait(running, 0.5, FIRST_COMPLETED).done:
                idle_workers.append(running.pop(future))
                if future.exception() is None:
                    on_finished(future.result())
    finally:
        for worker in running.values():
            worker.cancel_batch()
        wait(running)
        for worker in running.values():
            worker.stop_process()


def _run_on_dask_worker(study: Study, sweep_key: str, tasks: list[Task]) -> Batch:
    """Run `tasks`, in a child process if they involve user's code."""
    if not study.user_functions:
        return run_batch(study, tasks)
    current_process().daemon = False  # Dask's worker may be daemonic. The child exits with it regardless.
    (batch,) = _execute_in_workers(study, iter([tasks]), 1, lambda batch: None, sweep_key, thread_count=1)
    return batch


def _execute_on_dask(study: Study, batcher: Batcher, address: str) -> Generator[Batch]:
    try:
        client_type = Client  # Resolves the lazy import of the optional dependency.
    except ImportError:
        raise CausalSimError(
            'A scheduler needs the dask extra: pip install ".[dask]" in a clone of causalsim.'
        ) from None
    try:
        client = client_type(address, timeout=SCHEDULER_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise CausalSimError(f"Cannot reach the Dask scheduler at {address}: {error}") from None
    # Dask logs a traceback for each pending operation when its scheduler dies.
    with silence_logging_cmgr(logging.CRITICAL + 1), client:
        try:
            yield from _execute_with_client(study, batcher, client, address)
        except KilledWorker as error:
            raise SweepStopped("One run killed every worker that tried it, perhaps for lack of memory.") from error
        except Exception as error:
            if client.status == "running" and not isinstance(error, OSError | CancelledError):
                raise
            raise SweepStopped(f"The Dask scheduler at {address} stopped answering.") from error


def _execute_with_client(study: Study, batcher: Batcher, client: Any, address: str) -> Iterator[Batch]:
    try:
        _check_version("The scheduler", client.run_on_scheduler(version, "causalsim"))
    except ImportError:
        _check_version("The scheduler", None)
    verified_workers, was_waiting, threads, futures = set[str](), False, dict[str, int](), deque[Any]()
    run, tasks = partial(_run_on_dask_worker, study, uuid4().hex), batcher.take_batch()
    while tasks or futures:
        try:
            completed = [
                batcher.record_timing(future.result()) for future in takewhile(lambda future: future.done(), futures)
            ]
            for _ in completed:
                futures.popleft()
            while tasks and len(futures) < 4 * sum(threads.values()):
                # Bound by `partial`, since Dask would interpret tuples in an argument as its own tasks.
                futures.append(client.submit(partial(run, tasks), pure=False))
                tasks = batcher.take_batch()
        finally:
            # Workers may join at any time, and a version mismatch takes precedence over any other error.
            threads = client.nthreads()
            if new_workers := list(threads.keys() - verified_workers):
                for worker, worker_version in client.run(
                    version, "causalsim", workers=new_workers, on_error="return"
                ).items():
                    if not isinstance(worker_version, OSError):  # OSError: the worker has disconnected.
                        _check_version(f"The worker {worker}", worker_version)
                        verified_workers.add(worker)
        yield from completed
        if not threads and not was_waiting and (tasks or futures):
            logging.getLogger(__name__).warning("The cluster at %s has no workers. Waiting for one.", address)
        was_waiting = not threads
        time.sleep(0.02)


def _check_version(machine: str, remote_version: object) -> None:
    if remote_version != (local_version := version("causalsim")):
        installed = f"causalsim {remote_version}" if isinstance(remote_version, str) else "no causalsim"
        raise SweepStopped(
            f"{machine} has {installed}, and this computer has {local_version}. Install the same version on all."
        )
