"""A supervised worker process. A run that crashes it, or that ignores its timeout, becomes a failure row."""

import math
import os
import pickle
import signal
import sys
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import ExitStack, suppress
from itertools import groupby
from multiprocessing import Pipe
from multiprocessing.shared_memory import SharedMemory
from operator import itemgetter
from threading import Event, Lock, Thread
from typing import Any
from uuid import uuid4

import cloudpickle
import pandas as pd
from joblib.externals.loky.backend.process import LokyProcess
from joblib.externals.loky.backend.utils import kill_process_tree

from causalsim.errors import CausalSimError
from causalsim.experiments.runs import Batch, Row, Task, describe_timeout, get_row_keys
from causalsim.experiments.study import Study
from causalsim.experiments.user_code import find_user_modules
from causalsim.experiments.worker_process import DEADLINE, PAIRS, ROW_INDEX, PackedStudy, get_status, serve_batches
from causalsim.parallel import lower_priority

# The delay between a run's timeout and the killing of its process. Most runs stop sooner, which avoids a restart.
KILL_DELAY_SECONDS = 1.0
POLL_SECONDS = 0.25
THREAD_VARIABLES = tuple(f"{name}_NUM_THREADS" for name in ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA", "NUMEXPR"))
# By default glibc returns the memory of each sample to the kernel, so the next one pays for page faults.
ALLOCATOR_VARIABLES = frozendict(MALLOC_MMAP_THRESHOLD_=str(2**24), MALLOC_TRIM_THRESHOLD_=str(2**25))
# cloudpickle's list of modules to pickle by value is global.
_PICKLING_LOCK = Lock()

# A run's index and a method's name.
type RowKey = tuple[int, str]


class SweepStopped(CausalSimError):
    """A sweep lost its scheduler or its output file, or its workers cannot run its code.

    Attributes
    ----------
    table
        The finished rows, when `sweep` raises the error. Otherwise None.
    """

    table: pd.DataFrame | None = None


class StudyTransferError(SweepStopped):
    """A study cannot be pickled, or a worker cannot unpickle it."""


def pack_study(study: Study, key: str | None = None) -> PackedStudy:
    """Pickle `study` for workers. The user's modules go by value if possible, so their current state is what runs."""
    modules = find_user_modules(sys.modules if study.user_functions or study.model else ())
    with _PICKLING_LOCK:
        try:
            with ExitStack() as stack:
                for name in modules.keys() - cloudpickle.list_registry_pickle_by_value():
                    if modules[name].__name__ == name:
                        cloudpickle.register_pickle_by_value(modules[name])
                        stack.callback(cloudpickle.unregister_pickle_by_value, modules[name])
                content = cloudpickle.dumps(study)
        except Exception:  # Pickling runs the user's code.
            try:
                content = cloudpickle.dumps(study)
            except Exception as error:
                raise StudyTransferError(f"The study cannot be pickled for a worker process: {error}.") from error
    return PackedStudy(key or uuid4().hex, content, os.getcwd(), list(sys.path), dict(os.environ))


def merge_code_hashes(known: dict[str, str], loaded: Mapping[str, str]) -> None:
    """Add the hashes of the `loaded` files to `known`, and raise if a file now has another hash."""
    for path, digest in loaded.items():
        if known.setdefault(path, digest) != digest:
            raise SweepStopped(f"{path} changed while the sweep was running. Restore it, or start the sweep again.")


class Worker:
    """Runs one batch at a time in a child process, which is started on demand and exits with this process."""

    def __init__(self, thread_count: int = 1, niceness: int = 0) -> None:
        self.thread_count, self.niceness = thread_count, niceness
        self._process: Any = None
        self._cancelled, self._study_key, self._has_compiled_code = Event(), "", False

    def submit_batch(
        self, study: Study, packed: PackedStudy, tasks: Sequence[Task], time_limit: float | None = None
    ) -> Future[Batch]:
        """Start computing the rows of `tasks`, as `run_batch` does. `packed` is from `pack_study(study)`."""
        future = Future[Batch]()

        def resolve_future() -> None:
            try:
                future.set_result(self._run_batch(study, packed, tasks, time_limit))
            except BaseException as error:
                self.stop_process()
                future.set_exception(error)

        Thread(target=resolve_future, daemon=True).start()
        return future

    def cancel_batch(self) -> None:
        """Make the running batch kill its process and raise `CancelledError`. The worker cannot be used again."""
        self._cancelled.set()

    def stop_process(self) -> int | None:
        """Kill the process and its descendants, and return its exit code. No batch may be running in another thread."""
        process, self._process, self._study_key, self._has_compiled_code = self._process, None, "", False
        if process is None:
            return None
        if process.is_alive():
            kill_process_tree(process)
        self._connection.close()
        self._sentinel.close()
        self._unlink_memory()
        return process.exitcode

    def _start_process(self) -> None:
        (self._connection, connection), (sentinel, self._sentinel) = Pipe(), Pipe(duplex=False)
        defaults = dict.fromkeys(THREAD_VARIABLES, str(self.thread_count)) | ALLOCATOR_VARIABLES
        environment = {name: os.environ.get(name, value) for name, value in defaults.items()}
        self._memory, self._is_memory_linked = SharedMemory(create=True, size=24, track=False), True
        arguments = connection, sentinel, self._memory.name
        with connection, sentinel:
            process = LokyProcess(target=serve_batches, args=arguments, daemon=True, env=environment)
            process.start()
        self._process = process
        lower_priority(process.pid, self.niceness)  # From here, since the process takes seconds to import its code.

    def _unlink_memory(self) -> None:
        """Remove the shared memory's name, so that it is freed with its last user, however that ends."""
        if self._is_memory_linked:
            self._is_memory_linked = False
            self._memory.unlink()

    def _run_batch(self, study: Study, packed: PackedStudy, tasks: Sequence[Task], time_limit: float | None) -> Batch:
        keys = [(task.run, name) for task in tasks for name in task.methods]
        rows, code_hashes, total_seconds = dict[RowKey, Row](), dict[str, str](), 0.0
        if self._has_compiled_code and self._study_key != packed.key:  # A process cannot load it again.
            self.stop_process()
        remaining_tasks = list(tasks)
        while remaining_tasks:
            started = time.perf_counter()
            seconds = self._run_until_exit(study, packed, remaining_tasks, time_limit, rows, code_hashes)
            # The worker's own timing excludes its start, which would distort the estimate of the remaining time.
            total_seconds += time.perf_counter() - started if seconds is None else seconds
            missing = groupby((key for key in keys if key not in rows), itemgetter(0))
            remaining_tasks = [Task(run, tuple(name for _, name in group)) for run, group in missing]
        return Batch(tasks, [rows[key] for key in keys], total_seconds, code_hashes)

    def _run_until_exit(
        self,
        study: Study,
        packed: PackedStudy,
        tasks: list[Task],
        time_limit: float | None,
        rows: dict[RowKey, Row],
        code_hashes: dict[str, str],
    ) -> float | None:
        """Add the rows of `tasks` to `rows` and return their time, or add some and a failure and return None."""
        if is_new := self._process is None:
            self._start_process()
        keys = [(task.run, name) for task in tasks for name in task.methods]
        unreceived_keys = iter(keys)
        with get_status(self._memory) as status:
            status[ROW_INDEX], status[PAIRS], status[DEADLINE] = -1, math.nan, math.inf
            with suppress(OSError):  # A dead process is detected below.
                self._connection.send((packed if self._study_key != packed.key else None, tasks, time_limit))
            self._study_key = packed.key
            while (message := self._receive_event(status)) is not None:
                match message:
                    case "rows", finished_rows:
                        rows.update({next(unreceived_keys): row for row in finished_rows})
                    case "done", (finished_rows, seconds):
                        rows.update(zip(unreceived_keys, finished_rows, strict=True))
                        return float(seconds)
                    case "code", (path, digest):
                        merge_code_hashes(code_hashes, {path: digest})
                        self._has_compiled_code |= not path.endswith(".py")
                    case "error", error:
                        is_loaded = status[ROW_INDEX] >= 0
                        raise error if is_loaded else StudyTransferError(f"A worker cannot load the study. {error}")
            if not (is_timeout := _is_overdue(status)):
                self._process.join(KILL_DELAY_SECONDS)
            index, pairs = int(status[ROW_INDEX]), status[PAIRS]
        cause = _describe_exit_code(self.stop_process())
        if index < 0 and is_new:
            raise SweepStopped(f"A worker process ended ({cause}) while it loaded the study.")
        if index >= 0:  # Otherwise the process ended while idle.
            run, name = key = keys[min(index, len(keys) - 1)]
            row = get_row_keys(study, run) | {"method": name} | ({} if math.isnan(pairs) else {"pairs": int(pairs)})
            subject = name if "pairs" in row else f"Preparing the run of {name}"
            crash = f"{subject} crashed on seed {row['seed']} ({cause})."
            rows[key] = row | {"failure": describe_timeout(study, time_limit) if is_timeout else crash}
        return None

    def _receive_event(self, status: memoryview[float]) -> tuple[str, Any] | None:
        """Return the next event, or None if the process has ended or is overdue."""
        with suppress(EOFError, OSError):
            while not self._cancelled.is_set():
                has_event = self._connection.poll(POLL_SECONDS)
                if status[ROW_INDEX] >= 0:
                    self._unlink_memory()
                if has_event:
                    return pickle.loads(self._connection.recv_bytes())
                # A method's own child process may keep the pipe open after a crash.
                if _is_overdue(status) or not (self._process.is_alive() or self._connection.poll()):
                    return None
            raise CancelledError
        return None


def _is_overdue(status: memoryview[float]) -> bool:
    return time.monotonic() > status[DEADLINE] + KILL_DELAY_SECONDS


def _describe_exit_code(exit_code: int | None) -> str:
    if exit_code is None or -exit_code not in signal.Signals:
        return f"exit code {exit_code}"
    name = signal.Signals(-exit_code).name
    return name + ", perhaps for lack of memory" * (name == "SIGKILL")
