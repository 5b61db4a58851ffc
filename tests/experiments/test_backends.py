"""Workers and clusters, all started here on loopback, and a sweep's behaviour when they die."""

import ctypes
import os
import resource
import runpy
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import pytest

import causalsim as cs
from causalsim.experiments.worker import SweepStopped
from tests.browser.driver import find_free_port, wait_for_port
from tests.helpers import drop_timing_column, wait_until

STUDY = cs.Study(cs.Scenario(), {"n": [500, 2000]}, ["pc"], repeats=150)
BIN = Path(sys.executable).parent


class Cluster:
    def __init__(self, stack):
        self.stack, port = stack, find_free_port()
        self.address = f"tcp://127.0.0.1:{port}"
        self.scheduler = self.start_dask("scheduler", "--port", str(port))
        wait_for_port(port, self.scheduler)

    def start_process(self, *command, **options):
        process = self.stack.enter_context(subprocess.Popen(command, **{"stderr": subprocess.DEVNULL} | options))
        self.stack.callback(process.kill)
        return process

    def start_dask(self, *arguments, **options):
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        return self.start_process(BIN / "dask", *arguments, *local, **options)

    def start_worker(self, **options):
        return self.start_dask("worker", self.address, "--nthreads", "1", "--no-nanny", **options)


@pytest.fixture
def cluster():
    with ExitStack() as stack:
        yield Cluster(stack)


def test_a_cluster_that_loses_a_worker_gives_the_same_table(cluster):
    workers = [cluster.start_worker() for _ in range(2)]
    table = cs.sweep(STUDY, scheduler=cluster.address, progress=lambda fraction: fraction > 0.3 and workers[0].kill())
    assert [worker.poll() is None for worker in workers] == [False, True]
    assert drop_timing_column(table).equals(drop_timing_column(cs.sweep(STUDY, jobs=1)))
    methods = {"mine": lambda data: os.kill(os.getpid(), signal.SIGKILL)}
    crashed = cs.sweep(cs.Scenario(n=50), methods=methods, repeats=1, scheduler=cluster.address)
    assert crashed.failure[0].startswith("mine crashed on seed 0") and workers[1].poll() is None


def test_the_command_waits_for_a_worker_and_reports_a_lost_scheduler(cluster, tmp_path):
    (tmp_path / "study.json").write_text(cs.Study(cs.Scenario(n=100), methods=["pc"], repeats=100_000).to_json())
    script = "from causalsim import cli; import causalsim.experiments.backends as b; "
    script += "b.SCHEDULER_TIMEOUT_SECONDS = 5; cli.main()"
    arguments = ["sweep", "study.json", "--scheduler", cluster.address]
    command = cluster.start_process(
        sys.executable, "-c", script, *arguments, cwd=tmp_path, stderr=subprocess.PIPE, text=True
    )
    assert any(f"{cluster.address} has no workers. Waiting" in line for line in command.stderr)
    cluster.start_worker()
    wait_until(lambda: command.poll() is not None or (tmp_path / "study.csv").exists())
    cluster.scheduler.kill()
    messages = [line.strip() for line in command.stderr if line.strip() and "run/s" not in line and "s/run" not in line]
    repeats = pd.read_csv(tmp_path / "study.csv").repeat.tolist()
    assert (command.wait(), repeats) == (1, list(range(len(repeats))))
    assert messages == [
        f"Error: The Dask scheduler at {cluster.address} stopped answering. {len(repeats):,} finished rows are in "
        "study.csv, and the same command carries on."
    ]


def test_a_worker_with_another_version_is_refused(cluster, tmp_path):
    (tmp_path / "causalsim-0.0.1.dist-info").mkdir()
    (tmp_path / "causalsim-0.0.1.dist-info/METADATA").write_text("Name: causalsim\nVersion: 0.0.1\n")
    cluster.start_worker(env=os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])})
    with pytest.raises(SweepStopped, match=r"has causalsim 0\.0\.1") as raised:
        cs.sweep(STUDY, scheduler=cluster.address)
    assert raised.value.table.empty


def test_a_scheduler_without_dask_installed_names_the_extra():
    script = "import sys; sys.modules['distributed'] = None; import causalsim as cs; "
    script += "assert len(cs.sweep(cs.Scenario(n=50), methods=['empty'], repeats=1, jobs=1)) == 1; "
    script += "cs.sweep(cs.Scenario(), scheduler='unused')"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert "CausalSimError: A scheduler needs the dask extra" in result.stderr.splitlines()[-1]


def test_a_crash_and_a_hang_in_compiled_code_fail_only_their_runs():
    scenario = cs.Scenario(blocks=2, n=50)
    first_values = [scenario.replace(seed=seed).sample().iloc[0, 0] for seed in range(12)]

    def run_unreliable(data):
        if (seed := first_values.index(data.iloc[0, 0])) == 3:
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            ctypes.string_at(0)
        elif seed == 7:
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM])
            ctypes.PyDLL(None).sleep(600)
        return cs.Graph(nodes=data.columns)

    methods = {"before": "empty", "mine": run_unreliable, "after": "empty"}
    table = cs.sweep(scenario, methods=methods, repeats=12, time_limit=1, jobs=1)
    assert table.dropna(subset="failure")[["seed", "method", "pairs", "failure"]].to_numpy().tolist() == [
        [3, "mine", 28, "mine crashed on seed 3 (SIGSEGV)."],
        [7, "mine", 28, "It took over 1 s."],
    ]
    assert table.method.tolist() == [*methods] * 12 and (table.groupby("seed").shd.nunique() == 1).all()


def test_code_that_changes_during_a_sweep_stops_it_with_the_finished_rows(tmp_path):
    (script := tmp_path / "script.py").write_text("")

    def run_script(data):
        runpy.run_path(str(script))
        return cs.Graph(nodes=data.columns)

    with pytest.raises(SweepStopped, match=r"script\.py changed while the sweep was running") as raised:
        cs.sweep(
            cs.Scenario(n=50), methods=[run_script], repeats=9999, jobs=1, progress=lambda _: script.write_text("1")
        )
    finished = raised.value.table
    assert drop_timing_column(finished).equals(
        drop_timing_column(cs.sweep(cs.Scenario(n=50), methods=[run_script], repeats=len(finished), jobs=1))
    )


def test_a_closure_that_cannot_be_pickled_runs_in_this_process():
    lock = threading.Lock()

    def run_locked(data):
        with lock:
            return cs.Graph(nodes=data.columns)

    with pytest.warns(UserWarning, match="runs in this process instead"):
        assert cs.sweep(cs.Scenario(n=50), methods=[run_locked], repeats=3, jobs=1).edges.tolist() == [0] * 3
    with pytest.raises(SweepStopped, match="Pass jobs=0"):
        cs.sweep(cs.Scenario(n=50), methods=[run_locked], jobs=2)


@pytest.mark.parametrize(
    ("start", "signal_number"),
    [
        ("cs.sweep(cs.Scenario(n=50), methods=[block_worker], jobs=2)", signal.SIGKILL),
        ("cs.sweep(cs.Scenario(n=50), methods=[block_worker], jobs=1)", signal.SIGINT),
        ("(pool := shared_pool.create_worker()).submit(block_worker, 0).result()", signal.SIGKILL),
    ],
)
def test_workers_in_compiled_code_end_when_their_parent_is_killed_or_interrupted(start, signal_number):
    script = "import ctypes, signal, causalsim as cs\nfrom causalsim.experiments import shared_pool\n"
    script += "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    script += f"def block_worker(data): print('working', flush=True); ctypes.PyDLL(None).sleep(90)\n{start}"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", script], cwd=Path(__file__).parents[2], **pipes) as parent:
        assert parent.stdout.read(7) == b"working"
        parent.send_signal(signal_number)
        # The output ends only when every process that inherited it has ended.
        parent.communicate(timeout=60)
