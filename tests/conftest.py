import os
import subprocess
import sys
import tempfile

import pytest
from hypothesis import settings

# The test processes already fill the cores, and BLAS's idle threads would spin against them.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# Otherwise Your data redraws at an unpredictable time. Servers inherit this, and the tests of stability override it.
os.environ["CAUSALSIM_BACKGROUND_RESAMPLING"] = "0"


def pytest_sessionstart(session):
    """Before workers start, compile the checkout's kernels and the installed ones, so that no test waits for that."""
    if getattr(session.config.option, "numprocesses", None):
        command, directories = (
            [sys.executable, "-m", "causalsim.discovery.warm_up"],
            (session.config.rootpath, tempfile.gettempdir()),
        )
        for process in [
            subprocess.Popen(command, cwd=directory, stdout=subprocess.DEVNULL) for directory in directories
        ]:
            process.wait()
    # Servers and sweeps lower their subprocesses' priority, and other tests would starve those. Here all are equal.
    if hasattr(session.config, "workerinput") and hasattr(os, "nice"):
        os.nice(19)


@pytest.fixture
def empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def browser_token(monkeypatch, request):
    monkeypatch.setattr("pages._ui.store.get_token", lambda: request.node.name)
