"""The first step of a worker process. This module imports little, so that the slow imports follow at low priority."""

import os
import sys
from multiprocessing.connection import Connection
from threading import Thread


def initialize_worker(sentinel: Connection, niceness: int = 0) -> None:
    """Lower this process's priority, and make it exit when the parent's end of `sentinel` closes."""

    def wait_for_parent_exit() -> None:
        try:
            sentinel.recv_bytes()
        finally:
            os._exit(1)

    Thread(target=wait_for_parent_exit, daemon=True).start()
    if sys.platform == "linux":
        import fcntl

        # The kernel then sends SIGIO, which also ends compiled code that holds the global interpreter lock.
        fcntl.fcntl(sentinel, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(sentinel, fcntl.F_SETFL, os.O_ASYNC)
    if hasattr(os, "nice"):
        os.nice(niceness)
