"""The seconds until each method is compiled, from an empty cache, in the dashboard's background processes."""

import os
import resource
import tempfile
import time

from benchmarks.timing import print_table
from pages._ui.computation_cache import start_compiling

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        os.environ["NUMBA_CACHE_DIR"] = directory
        started, seconds = time.perf_counter(), dict[str, float]()
        while len(seconds) < len(ready := start_compiling()):
            time.sleep(0.1)
            elapsed = time.perf_counter() - started
            seconds |= {name: elapsed for name, event in ready.items() if event.is_set() and name not in seconds}
        print_table(["Method", "Ready after (s)"], seconds.items())
        time.sleep(2)  # The processes' CPU time counts once they have exited.
        print(f"\nCPU seconds: {sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]):.1f}")
