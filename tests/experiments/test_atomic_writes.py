"""Every output is written atomically."""

import os
import resource
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pytest

import causalsim as cs
from causalsim.formats.file_io import TEMPORARY_SUFFIX, write_files, write_text
from tests.helpers import run_cli

pytestmark = pytest.mark.usefixtures("empty_directory")


@contextmanager
def limit_file_size(max_bytes):
    previous_limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (max_bytes, previous_limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, previous_limits)


def snapshot_files():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*") if path.suffix != ".lock"}


def test_a_replaced_file_keeps_its_links_and_permissions():
    Path("real").write_text("old")
    Path("real").chmod(0o640)
    Path("link").symlink_to("real")
    write_text("link", "new")
    assert (Path("link").is_symlink(), Path("real").read_text(), Path("real").stat().st_mode & 0o777) == (
        True,
        "new",
        0o640,
    )
    write_text("fresh", "")
    Path("plain").touch()
    assert Path("fresh").stat().st_mode == Path("plain").stat().st_mode
    assert sorted(os.listdir()) == ["fresh", "link", "plain", "real"]


def test_standard_output_is_written_to_and_not_replaced():
    script = "from causalsim.formats.file_io import write_text; write_text('/dev/stdout', 'b')"
    assert subprocess.check_output([sys.executable, "-c", script]) == b"b"
    with open("log", "ab", buffering=0) as log:
        log.write(b"a")
        subprocess.run([sys.executable, "-c", script], stdout=log, check=True)
        log.write(b"c")
    assert Path("log").read_text() == "abc"


@pytest.mark.parametrize(
    ("line", "max_bytes"),
    [
        ("discover old/data/clean.csv -m pc -o graph.txt --force", 10),
        ("discover old/data/clean.csv -m pc -o new.txt", 10),
        ("simulate --n 2 -o deep/new", 1500),
        ("simulate --n 2 -o empty", 1500),
        ("simulate --n 2 -o old --force --generator indegree --set variables=16", 1500),
        ("sweep study.json -j 1 -o new.csv", 100),
        ("sweep study.json -j 1 --restart", 100),
    ],
)
def test_a_full_disk_changes_nothing_and_the_retry_works(line, max_bytes):
    run_cli("simulate --n 100 -o old")
    Path("old/data/notes.txt").write_text("mine")
    Path("empty").mkdir()
    run_cli("discover old/data/clean.csv -m pc -o graph.txt")
    for seed in (0, 1):
        Path("study.json").write_text(cs.Study(cs.Scenario(n=50), methods=["pc"], repeats=2, seed=seed).to_json())
        run_cli("sweep study.json -j 1")
    before = snapshot_files()
    with limit_file_size(max_bytes):
        result = run_cli(line)
    assert (result.exit_code, snapshot_files()) == (1, before)
    assert result.stderr.splitlines()[-1].startswith("Error: Cannot write")
    assert run_cli(line).exit_code == 0
    assert Path("old/data/notes.txt").read_text() == "mine"


@pytest.mark.parametrize("renames", [0, 5, 25])
def test_a_bundle_interrupted_during_renaming_is_rolled_back(renames, monkeypatch):
    cs.write_bundle(cs.Scenario(n=5), "bundle")
    before, replace, count = snapshot_files(), Path.replace, iter(range(1000))

    def replace_or_interrupt(path, target):
        if next(count) == renames:
            raise KeyboardInterrupt
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", replace_or_interrupt)
    with pytest.raises(KeyboardInterrupt):
        cs.write_bundle(cs.Scenario(n=5, seed=1), "bundle", force=True)
    assert snapshot_files() == before


def test_temporary_files_of_a_killed_simulate_do_not_block_the_next():
    Path("bundle/data").mkdir(parents=True)
    Path(f"bundle/data/.0{TEMPORARY_SUFFIX}").write_text("A1,A")
    assert run_cli("simulate --n 5").exit_code == 0
    assert not list(Path().rglob(f"*{TEMPORARY_SUFFIX}"))


def test_temporary_files_of_a_running_writer_are_kept():
    def generate_files():
        yield "first", "1"
        write_text("concurrent", "2")
        yield "last", "3"

    write_files(generate_files())
    assert sorted(os.listdir()) == ["concurrent", "first", "last"]


def test_a_sweep_that_fills_the_disk_keeps_complete_runs_and_resumes():
    Path("study.json").write_text(cs.Study(cs.Scenario(n=50), methods=["pc", "fci"], repeats=20).to_json())
    run_cli("sweep study.json -j 1 -o whole.csv")
    with limit_file_size(2500):
        message = run_cli("sweep study.json -j 1").stderr
    expected, partial = (pd.read_csv(name).drop(columns="seconds") for name in ("whole.csv", "study.csv"))
    assert f"{len(partial)} finished rows are in study.csv" in message
    pd.testing.assert_frame_equal(partial, expected.head(len(partial) // 2 * 2), check_dtype=False)
    run_cli("sweep study.json -j 1")
    assert pd.read_csv("study.csv").drop(columns="seconds").equals(expected)
