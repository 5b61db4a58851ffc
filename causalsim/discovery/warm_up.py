"""`python -m causalsim.discovery.warm_up [METHOD ...]` compiles the kernels into numba's cache before their first use.

It prints each method's name once that is compiled, and exits early if its parent exits or its output pipe is closed.
"""

import gc
import os
import sys
import time
from contextlib import suppress
from functools import cache
from threading import Thread

from causalsim.discovery.methods import DATA_METHODS, METHODS, discover
from causalsim.models.blocks import block_model


@cache
def compile_method(method: str) -> None:
    """Run `method` once on a small sample, so that its kernels are compiled or loaded."""
    fit = discover(block_model(1, 4).sample(50), METHODS[method].function, grid=2)
    if fit.evidence:
        fit.tests()


def _exit_with_parent(parent_pid: int) -> None:
    while os.getppid() == parent_pid:
        time.sleep(0.2)
    # The main thread may be compiling and cannot be interrupted. numba writes its cache files atomically.
    os._exit(0)


if __name__ == "__main__":
    Thread(target=_exit_with_parent, args=(os.getppid(),), daemon=True).start()
    if hasattr(os, "nice"):
        os.nice(10)
    gc.disable()  # The compiler makes many objects and few cycles, and this process is short-lived.
    with suppress(BrokenPipeError):
        for name in sys.argv[1:] or DATA_METHODS:
            compile_method(name)
            # Unbuffered, so that Python has nothing left to flush into a closed pipe as it exits. The first newline
            # ends any unfinished line that other code has printed.
            os.write(sys.stdout.fileno(), f"\n{name}\n".encode())
