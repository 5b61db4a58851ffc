"""The bootstrap as a background worker runs it: on one thread, and within a CPU time limit."""

import time
from collections.abc import Mapping
from typing import Any

from causalsim.data.inputs import Data
from causalsim.discovery.stability import Bootstrap, bootstrap
from causalsim.discovery.warm_up import compile_method
from causalsim.errors import CausalSimError
from causalsim.parallel import limit_to_one_thread


class _TimeLimitExceeded(Exception):
    """Not a `CausalSimError`, which `bootstrap` would count as one failed resample."""


def run_bounded_bootstrap(
    data: Data, method: str, repeats: int, settings: Mapping[str, Any], cpu_seconds: float
) -> Bootstrap:
    """Run `bootstrap`. Raise as soon as the resamples so far have used more than their share of `cpu_seconds`."""
    compile_method(method)
    start_time = time.process_time()

    def check_time(fraction: float) -> None:
        if time.process_time() - start_time > cpu_seconds * (fraction + 1 / repeats):
            raise _TimeLimitExceeded

    try:
        with limit_to_one_thread():
            return bootstrap(data, method, repeats=repeats, progress=check_time, **settings)
    except _TimeLimitExceeded:
        raise CausalSimError("Resampling takes too long to run in the background.") from None
