"""A sweep's scaling and overhead, and the memory of the command over 100,000 runs. Name sections to run only those."""

import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
import psutil

import causalsim as cs
from benchmarks.timing import print_table

ROUND_COUNT = 3
# An estimate of typical size, since scoring it and writing it as text are part of the overhead.
ESTIMATE = cs.to_cpdag(cs.Scenario().model().dag)


def spin_ten_milliseconds(data: pd.DataFrame) -> cs.Graph:
    end = time.process_time() + 0.01
    while time.process_time() < end:
        pass
    return cs.Graph.build_unchecked(ESTIMATE.edges, ESTIMATE.nodes, ESTIMATE.type)


STUDIES = {
    "A 10 ms function, 16 nodes, n = 200 to 2,000": cs.Study(
        cs.Scenario(), {"n": [200, 500, 1000, 2000]}, [spin_ten_milliseconds], repeats=150
    ),
    "A 10 ms function, 16 nodes, n = 5,000": cs.Study(cs.Scenario(), methods=[spin_ten_milliseconds], repeats=600),
    "PC, Frugal-PC and Frugal-FCI, 16 nodes, n = 500 and 5,000": cs.Study(
        cs.Scenario(), {"n": [500, 5000]}, ["pc", "frugal_pc", "frugal_fci"], repeats=500
    ),
    "The same, 20 nodes": cs.Study(
        cs.Scenario(blocks=5), {"n": [500, 5000]}, ["pc", "frugal_pc", "frugal_fci"], repeats=500
    ),
    "PC and Frugal-PC, 50 nodes, n = 500 and 5,000": cs.Study(
        cs.Scenario(blocks=10, block_size=5), {"n": [500, 5000]}, repeats=400
    ),
}


def measure_cpu_seconds(study: cs.Study) -> float:
    """Return the CPU time of a sweep with one job, in this process and its worker."""

    def get_total_seconds() -> float:
        return time.process_time() + sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children())

    started = get_total_seconds()
    cs.sweep(study, jobs=1)
    return get_total_seconds() - started


def measure_overhead() -> Iterator[list[object]]:
    """Yield each study's overhead: the CPU time spent outside the methods and the sampling."""
    cpu_seconds = defaultdict[str, float](float)

    def patch_with_timer(owner: object, name: str) -> Any:
        function = getattr(owner, name)

        def run_timed(*args: Any, **kwargs: Any) -> Any:
            started = time.process_time()
            result = function(*args, **kwargs)
            cpu_seconds[name] += time.process_time() - started
            return result

        return patch.object(owner, name, run_timed)

    def measure_round(study: cs.Study) -> list[float]:
        cpu_seconds.clear()
        with (
            patch_with_timer(cs.Trial, "run"),
            patch_with_timer(cs.Model, "sample"),
            patch_with_timer(cs.Scenario, "model"),
            patch_with_timer(cs, "sweep"),
        ):
            cs.sweep(study, jobs=0)
        if study.user_functions:  # These run in a worker, which the patches do not reach.
            cpu_seconds["sweep"] = measure_cpu_seconds(study)
        methods = cpu_seconds["run"] or 0.01 * study.run_count
        rest = cpu_seconds["sweep"] - methods - cpu_seconds["sample"]
        return [
            1000 * methods / study.run_count,
            *np.divide([cpu_seconds["sample"], rest, cpu_seconds["model"]], methods),
        ]

    for name, study in STUDIES.items():
        for jobs in (0, 1):
            cs.sweep(cs.Scenario(), methods=study.methods, repeats=2, seed=1, jobs=jobs)
        # The overhead is a small difference of two timings, so one round is noisy.
        milliseconds, *shares = np.median([measure_round(study) for _ in range(ROUND_COUNT)], axis=0).tolist()
        yield [name, milliseconds, *(f"{share:.0%}" for share in shares)]


def measure_scaling() -> Iterator[list[object]]:
    for name, study in STUDIES.items():
        wall = {}
        for jobs in (1, 2):
            cs.sweep(cs.Scenario(), methods=study.methods, repeats=20, jobs=jobs)  # starts the workers
            started = time.perf_counter()
            cs.sweep(study, jobs=jobs)
            wall[jobs] = time.perf_counter() - started
        yield [name, wall[1] / wall[2]]


def measure_memory() -> Iterator[list[object]]:
    study = cs.Study(cs.Scenario(blocks=2, n=100, confounders=0), methods=["pc"], repeats=100_000)
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "study.json").write_text(study.to_json())
        command = [Path(sys.executable).with_name("causalsim"), "sweep", "study.json"]
        sizes = []
        with psutil.Popen(command, cwd=directory, stderr=subprocess.DEVNULL) as process:
            while process.poll() is None:
                sizes.append(sum(member.memory_info().rss for member in [process, *process.children()]) / 1e6)
                time.sleep(1)
    yield [sizes[int(share * len(sizes))] for share in (0.2, 0.5, 0.9)]


TABLES = {
    "overhead": (
        ["Study", "Methods' time a run (ms)", "Drawing rows", "Overhead", "Of which, the model"],
        measure_overhead,
    ),
    "scaling": (["Study", "Two workers ÷ one"], measure_scaling),
    "memory": (["MB at 20% of 100,000 runs", "At 50%", "At 90%"], measure_memory),
}

if __name__ == "__main__":
    for section in sys.argv[1:] or TABLES:
        print_table(TABLES[section][0], TABLES[section][1]())
