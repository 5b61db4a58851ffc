"""Which code a sweep runs, and which results and files it accepts, retries or overwrites."""

import importlib
import json
import shutil
import sys
from pathlib import Path

import pytest

import causalsim as cs
from causalsim.formats.file_io import TEMPORARY_SUFFIX
from tests.helpers import run_cli

pytestmark = pytest.mark.usefixtures("empty_directory")

METHOD = """
import causalsim as cs
import helper

def find(data):
    from package import late

    first, *others = data.columns
    return cs.Graph([(first, name, "---") for name in others[: helper.COUNT + late.COUNT]], data.columns)
"""


def write_study(directory, edge_count, method=METHOD):
    Path(directory, "package").mkdir(parents=True)
    Path(directory, "mine.py").write_text(method)
    for name in ("helper.py", "package/late.py"):
        Path(directory, name).write_text(f"COUNT = {edge_count}")
    fields = {"version": 1, "scenario": {"blocks": 2, "n": 50}, "methods": ["mine:find"], "repeats": 3}
    (path := Path(directory, "study.json")).write_text(json.dumps(fields))
    return path


@pytest.mark.parametrize("name", ["helper.py", "package/late.py"])
def test_a_sweep_resumes_after_a_move_but_not_after_an_edit_of_code_that_it_loads(name):
    run_cli(f"sweep {write_study('old', 1)} -j 1")
    partial = b"".join(Path("study.csv").read_bytes().splitlines(keepends=True)[:-1])
    Path("study.csv").write_bytes(partial)
    shutil.move("old", "new")
    Path("new", name).write_text("COUNT = 1 + 1")
    result = run_cli("sweep new/study.json -j 1")
    assert f"{name} has changed" in result.stderr and Path("study.csv").read_bytes() == partial
    Path("new", name).write_text("COUNT = 1")
    Path("new/unrelated.py").write_text("")
    assert run_cli("sweep new/study.json -j 1").exit_code == 0
    assert cs.read_results("study.csv").edges.tolist() == [2] * 3


def test_studies_in_two_directories_each_run_their_own_modules():
    paths = list(sys.path)
    first, second = (cs.Study.load(write_study(name, count), run_code=True) for name, count in (("a", 1), ("b", 2)))
    assert [cs.sweep(study, jobs=1).edges[0] for study in (first, second, first)] == [2, 4, 2]
    methods = {"a": first.methods["mine:find"], "b": second.methods["mine:find"]}
    assert cs.sweep(first.scenario, methods=methods, repeats=2, jobs=1).edges.tolist() == [2, 4] * 2
    assert [len(method(first.scenario.sample()).edges) for method in methods.values()] == [2, 4]
    assert sys.path == paths and sys.modules.keys().isdisjoint({"mine", "helper", "package"})


def test_an_imported_function_runs_with_its_modules_current_state(monkeypatch, request):
    monkeypatch.syspath_prepend(write_study("a", 1).parent.absolute())
    mine = importlib.import_module("mine")
    request.addfinalizer(lambda: [sys.modules.pop(name) for name in ("mine", "helper")])
    for count in (1, 3):
        mine.helper.COUNT = count
        assert cs.sweep(cs.Scenario(n=50), methods=[mine.find], repeats=1, jobs=1).edges[0] == count + 1
    other = cs.Study.load(write_study("b", 3), run_code=True)
    assert len(other.methods["mine:find"](other.scenario.sample()).edges) == 6 and sys.modules["mine"] is mine


def test_retry_computes_only_the_failed_runs():
    failing = (
        "\n    import os\n    if os.path.exists('full'):\n        os.remove('full')\n        raise MemoryError\n\n"
    )
    command = f"sweep {write_study('a', 1, METHOD.replace('(data):', f'(data):{failing}'))} -j 1"
    Path("full").touch()
    assert "1 record a failure. Pass --retry" in run_cli(command).stderr
    header, _, *finished = Path("study.csv").read_text().splitlines()
    assert "1 record a failure" in run_cli(command).stderr
    assert "0 record a failure" in run_cli(f"{command} --retry").stderr
    assert Path("study.csv").read_text().splitlines()[:-1] == [header, *finished]
    assert cs.read_results("study.csv").repeat.tolist() == [1, 2, 0]


def run_built_in_study(name, **fields):
    Path(f"{name}.json").write_text(cs.Study(cs.Scenario(n=50, **fields), methods=["empty"], repeats=2).to_json())
    return run_cli(f"sweep {name}.json -j 1")


def test_another_scenarios_results_are_refused_beside_a_record_or_with_a_study():
    run_built_in_study("first")
    run_built_in_study("second", error_variance=0.5)
    with pytest.raises(cs.CausalSimError, match="not that study's"):
        cs.read_results("second.csv", cs.Study.load("first.json"))
    shutil.copy("second.csv", "first.csv")
    with pytest.raises(cs.CausalSimError, match=r"not that study's.*first\.csv\.study\.json"):
        cs.read_results("first.csv")
    assert "Line 2 of first.csv is from a different study" in run_built_in_study("first").stderr
    assert Path("first.csv").read_bytes() == Path("second.csv").read_bytes()


@pytest.mark.parametrize("name", ["paper.tex", "other.csv"])
def test_an_export_overwrites_a_file_only_with_force(name):
    run_built_in_study("other")
    Path("paper.tex").write_text("My paper")
    before, command = Path(name).read_bytes(), f"sweep other.json -j 1 -o new.csv --export {name}"
    assert f"{name} exists" in run_cli(command).stderr
    assert Path(name).read_bytes() == before and not Path("new.csv").exists()
    assert run_cli(f"{command} --force").exit_code == 0 and Path(name).read_bytes() != before


def test_a_resumed_sweep_deletes_the_temporary_files_of_a_killed_one():
    run_built_in_study("study")
    (abandoned := Path(f".0{TEMPORARY_SUFFIX}")).write_text("repeat,se")
    assert run_built_in_study("study").exit_code == 0 and not abandoned.exists()
