"""The code that runs inside a sweep's worker process. It reports to the `Worker` that supervises it."""

import math
import os
import pickle
import signal
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import current_process
from multiprocessing.connection import Connection
from multiprocessing.shared_memory import SharedMemory
from threading import Lock
from typing import Any, NamedTuple

from causalsim.errors import CausalSimError
from causalsim.experiments.imported_method import ImportedMethod
from causalsim.experiments.runs import Row, Task, run_batch
from causalsim.experiments.study import Study
from causalsim.experiments.timeouts import TIMEOUT_LISTENER, restart_timeout
from causalsim.experiments.user_code import hash_file, is_user_file, unload_user_modules
from causalsim.experiments.worker_setup import initialize_worker

IDLE_TIMEOUT_SECONDS = 300
# Rows are sent at this interval, since a message per run would cost a tenth of a quick run. A crash loses the unsent.
SEND_INTERVAL_SECONDS = 0.5
# Slots of the shared `status` array, which survives a crash: the index of the current row in the request, its `pairs`
# once its method has started, and the `time.monotonic()` at which that times out.
ROW_INDEX, PAIRS, DEADLINE = 0, 1, 2


class PackedStudy(NamedTuple):
    """A pickled study, and the state of its process that its code may depend on. `key` is unique to one sweep."""

    key: str
    content: bytes
    directory: str
    import_paths: list[str]
    environment: dict[str, str]


def serve_batches(connection: Connection, sentinel: Connection, memory_name: str) -> None:
    """Answer each request on `connection` with a series of events, until none arrives for `IDLE_TIMEOUT_SECONDS`."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent handles Ctrl-C, and kills this process.
    initialize_worker(sentinel)
    current_process().daemon = False  # A method may start its own processes.
    lock, pid, imported_names, study = Lock(), os.getpid(), set[str](), None

    def send_event(event: str, value: object = None) -> None:
        if os.getpid() == pid:  # A method's forked child inherits the audit hook.
            message = pickle.dumps((event, value))
            with lock:
                connection.send_bytes(message)

    def report_loaded_code(event: str, arguments: tuple[Any, ...]) -> None:
        """An audit hook (PEP 578), which sees each file as it is loaded, however late and by whatever means."""
        if event == "exec":
            path = getattr(arguments[0], "co_filename", None)
        elif event == "ctypes.dlopen":
            path = arguments[0]
        elif event == "import":
            name, path = arguments[:2]  # Only an extension module has a path here.
            if name not in imported_names:
                imported_names.add(name)
                restart_timeout()
        else:
            return
        if isinstance(path, str | os.PathLike) and os.path.isfile(path) and is_user_file(path := os.path.abspath(path)):
            send_event("code", (path, hash_file(path)))

    sys.addaudithook(report_loaded_code)
    memory = SharedMemory(memory_name, track=False)
    with suppress(EOFError, BrokenPipeError), get_status(memory) as status:
        while connection.poll(IDLE_TIMEOUT_SECONDS):
            packed, tasks, time_limit = connection.recv()
            try:
                study = _load_study(packed) if packed else study
                assert study is not None
                status[ROW_INDEX] = 0
                _run_and_report(study, tasks, time_limit, status, send_event)
            except CausalSimError as error:
                send_event("error", error)
            except Exception as error:  # The parent may be unable to unpickle its type.
                replacement = CausalSimError(f"{type(error).__name__}: {error}")
                replacement.add_note(traceback.format_exc())
                send_event("error", replacement)


def get_status(memory: SharedMemory) -> memoryview[float]:
    assert memory.buf is not None
    return memory.buf.cast("d")


def _run_and_report(
    study: Study,
    tasks: list[Task],
    time_limit: float | None,
    status: memoryview[float],
    send_event: Callable[[str, object], None],
) -> None:
    unsent_rows, sent_at = list[Row](), time.monotonic()

    def update_status(event: str, row: Row) -> None:
        nonlocal sent_at
        if event == "start":
            status[PAIRS] = row["pairs"]
            return
        status[ROW_INDEX], status[PAIRS] = status[ROW_INDEX] + 1, math.nan
        unsent_rows.append(row)
        if time.monotonic() - sent_at > SEND_INTERVAL_SECONDS:
            send_event("rows", unsent_rows)
            unsent_rows.clear()
            sent_at = time.monotonic()

    def set_deadline(seconds: float | None) -> None:
        status[DEADLINE] = math.inf if seconds is None else time.monotonic() + seconds

    with TIMEOUT_LISTENER.set(set_deadline):
        seconds = run_batch(study, tasks, time_limit, update_status).seconds
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.flush()
    send_event("done", (unsent_rows, seconds))


def _load_study(packed: PackedStudy) -> Study:
    # An earlier sweep's modules may have been edited since, or have the same names as this one's.
    unload_user_modules(sys.modules)
    os.chdir(packed.directory)
    thread_counts = {name: value for name, value in os.environ.items() if name.endswith("_NUM_THREADS")}
    os.environ.clear()
    os.environ.update(packed.environment | thread_counts)
    sys.path[:] = packed.import_paths
    sys.path_importer_cache.clear()
    study: Study = pickle.loads(packed.content)
    for function in study.user_functions:
        if isinstance(function, ImportedMethod):
            _ = function.function
    return study
