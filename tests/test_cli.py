import os
import re
import signal
import socket
import subprocess
import sys
from io import BytesIO, StringIO
from pathlib import Path
from typing import get_args
from zipfile import ZipFile

import click
import pandas as pd
import pytest

import causalsim as cs
from causalsim import editing
from causalsim.cli import _find_free_port, main
from causalsim.discovery.methods import DATA_METHODS
from causalsim.formats import file_io
from causalsim.formats.graphs.files import CONVENTIONS, FORMATS
from causalsim.formats.spreadsheets import to_csv
from tests.helpers import run_cli, wait_until

STUDY = cs.Study(cs.Scenario(), {"n": [300, 1000]}, repeats=150)
CP1252_ENVIRONMENT = os.environ | {"PYTHONIOENCODING": "cp1252"}


pytestmark = pytest.mark.usefixtures("empty_directory")


def test_simulate_writes_a_reproducible_bundle():
    assert (
        run_cli("simulate --hidden A3,A4 --seed 17 --n 200 --block-size 4,4,4,4 --set standardize=false").exit_code == 0
    )
    scenario = cs.Scenario.load("bundle/scenario.json")
    model = scenario.model()
    assert (model.hidden, scenario.standardize) == (("A3", "A4"), False)
    pd.testing.assert_frame_equal(pd.read_csv("bundle/data/contaminated.csv"), scenario.sample(), rtol=1e-13)
    assert cs.read_graph("bundle/graphs/dag.benchpress.csv", convention="benchpress") == model.dag
    assert cs.read_graph("bundle/graphs/pag.pcalg.csv", convention="pcalg-pag") == cs.to_pag(model.dag, model.hidden)
    assert cs.read_graph("bundle/graphs/mag.tetrad.txt") == cs.to_mag(model.dag, model.hidden)
    assert cs.read_graph("bundle/graphs/macro.tetrad.txt") == model.macro_dag
    run_cli("simulate bundle/scenario.json -o again")
    archive = ZipFile(BytesIO(cs.zip_bundle(scenario)))
    for name in archive.namelist():
        assert archive.read(name) == Path("bundle", name).read_bytes() == Path("again", name).read_bytes()


def test_discover_is_scale_invariant_and_reports_dropped_columns():
    data = cs.Scenario(seed=17).sample()
    data.assign(A1=1000 * data.A1, town="Ulm").to_csv("table.csv", sep=";", decimal=",", index=False)
    result = run_cli("discover table.csv")
    assert cs.Graph.parse(result.stdout) == cs.frugal_search(data, error_model="share").graph
    assert "town" in result.stderr
    assert "Frugal search found" in result.stderr
    assert "Frugal-PC found" in run_cli("discover table.csv --alpha 0.05").stderr
    run_cli("discover table.csv -m fci --format tetrad -o graph.txt")
    assert cs.read_graph("graph.txt") == cs.fci(data).graph


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("simulate --blocks many", "blocks"),
        ("simulate --hidden Q", "no node 'Q'"),
        ("simulate --generator indegree --blocks 9", "blocks has no effect"),
        ("simulate -o mine.csv", "exists"),
        ("simulate mine.csv", "damaged"),
        ("discover absent.csv", "does not exist"),
        ("discover mine.csv", "rows"),
        ("discover mine.csv -o mine.csv", "exists"),
        ("discover mine.csv --format png", "png"),
        ("discover mine.csv -m pc --grid 0", "grid must be at least 1"),
        ("sweep absent.json", "no file"),
        ("sweep sun -o mine.csv", "not a sweep's results"),
        ("frobnicate", "No such command"),
    ],
)
def test_errors_are_one_line_and_overwrite_nothing(line, message):
    Path("mine.csv").write_text("a,b\n1,2\n3,5\n")
    result = run_cli(line)
    assert result.exit_code
    assert message in result.stderr
    assert result.stderr.count("\n") == 1
    assert Path("mine.csv").read_text() == "a,b\n1,2\n3,5\n"


def read_sweep_results():
    table = pd.read_csv("study.csv").sort_values("n", kind="stable", ignore_index=True)
    return table.drop(columns=["seconds", "failure", "truth"])


def test_a_killed_sweep_resumes_with_no_row_lost_or_repeated():
    Path("study.json").write_text(STUDY.to_json())
    output, command = Path("study.csv"), [Path(sys.executable).with_name("causalsim"), "sweep", "study.json", "-j", "1"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        wait_until(lambda: process.poll() is not None or (output.exists() and output.stat().st_size >= 3000))
        process.send_signal(signal.SIGSTOP)
        assert "Another sweep" in run_cli("sweep study.json").stderr
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert run_cli("sweep study.json -j 1").exit_code == 0
    expected = cs.sweep(STUDY, jobs=1)[read_sweep_results().columns]
    pd.testing.assert_frame_equal(read_sweep_results(), expected, check_dtype=False, rtol=1e-12)

    content = output.read_bytes()
    ends = [index + 1 for index, byte in enumerate(content) if byte == 10]
    for length in (ends[-4], ends[-5] + 9, ends[-1] - 1, 7):
        output.write_bytes(content[:length])
        run_cli("sweep study.json -j 1")
        pd.testing.assert_frame_equal(read_sweep_results(), expected, check_dtype=False, rtol=1e-12)


def test_a_changed_study_is_not_mixed_into_old_results():
    Path("study.json").write_text(cs.Study(cs.Scenario(n=100), repeats=2).to_json())
    run_cli("sweep study.json -j 1")
    before = Path("study.csv").read_bytes()
    Path("study.json").write_text(cs.Study(cs.Scenario(n=200), repeats=3).to_json())
    assert "different study" in run_cli("sweep study.json -j 1").stderr
    assert Path("study.csv").read_bytes() == before
    run_cli("sweep study.json -j 1 --restart")
    assert len(pd.read_csv("study.csv")) == 6


def test_an_edited_results_file_is_not_modified():
    Path("study.json").write_text(cs.Study(cs.Scenario(n=100), repeats=3).to_json())
    run_cli("sweep study.json -j 1")
    lines = Path("study.csv").read_text().splitlines(keepends=True)
    Path("study.csv").write_text(edited := "".join(lines[:3] + lines[2:]))
    assert "Line 4" in run_cli("sweep study.json -j 1").stderr
    assert Path("study.csv").read_text() == edited


@pytest.mark.parametrize("share", [0, 0.4, 1])
def test_sweep_resumes_from_any_subset_of_dashboard_results(share):
    vary = {"error_variance": [0.0, 0.5], "max_depth": [1, None]}
    study = cs.Study(cs.Scenario(n=300), vary, figures=["spectral_radius"], repeats=3)
    Path("study.json").write_text(study.to_json())
    table = cs.sweep(study, jobs=1)
    part = table.sample(frac=share, random_state=1).assign(seconds=-1.0)
    part.loc[part.index[:1], "truth":"graph"], part.iloc[:1, -1] = None, "It took too long."
    Path("results.csv").write_text(to_csv(part))
    assert run_cli("sweep study.json -o results.csv -j 1").exit_code == 0
    keys = [*vary, "repeat", "method"]
    actual, expected = (
        pd.read_csv(file).sort_values(keys, ignore_index=True) for file in ("results.csv", StringIO(to_csv(table)))
    )
    assert (actual.seconds == -1).sum() == len(part[1:])
    pd.testing.assert_frame_equal(actual.drop(columns="seconds"), expected.drop(columns="seconds"))


@pytest.mark.parametrize(
    "other", [{"scenario": cs.Scenario(error_variance=0.3)}, {"settings": {"alpha": 0.05}}, {"seed": 1}, {"repeats": 9}]
)
def test_another_studys_results_are_refused_without_a_record(other):
    study = {"scenario": cs.Scenario(), "vary": {"n": [300, 1000]}, "methods": ["pc"], "repeats": 5}
    Path("study.json").write_text(cs.Study(**study).to_json())
    Path("study.csv").write_text(before := to_csv(cs.sweep(**study | other, jobs=1)))
    assert run_cli("sweep study.json -j 1").exit_code == 1
    assert Path("study.csv").read_text() == before
    assert not Path("study.csv.study.json").exists()


def test_a_sweep_that_only_fails_is_an_error():
    Path("study.json").write_text(cs.Study(cs.Scenario(hidden="Q"), repeats=2).to_json())
    assert run_cli("sweep study.json -j 1").exit_code == 1


def test_a_forced_bundle_keeps_nothing_of_the_old_model():
    run_cli("simulate --n 20")
    assert run_cli("simulate --n 20 --force --generator indegree").exit_code == 0
    assert not list(Path("bundle/graphs").glob("macro*"))


def test_help_imports_no_numerical_library():
    script = """
import sys
from causalsim.cli import main
for command in ([], *([name] for name in main.commands)):
    main([*command, "--help"])
sys.exit(", ".join({"numpy", "pandas", "pydantic", "numba"} & set(sys.modules)) or 0)
"""
    subprocess.run([sys.executable, "-c", script], env=CP1252_ENVIRONMENT, stdout=subprocess.DEVNULL, check=True)


def test_help_lists_every_choice():
    helps = {
        option.name: option.help
        for name in ("simulate", "discover")
        for option in main.commands[name].params
        if isinstance(option, click.Option)
    }
    for name in ("generator", "weights", "noise", "mechanism"):
        assert helps[name] == f"One of {', '.join(get_args(cs.Scenario.model_fields[name].annotation))}."
    assert re.split(", | or ", helps["format"][:-1]) == list(FORMATS)


@pytest.mark.parametrize("method", DATA_METHODS)
def test_each_option_of_a_method_is_a_flag(method, monkeypatch):
    cs.Scenario(blocks=2, n=300).sample().to_csv("table.csv", index=False)
    fits, discover = [], cs.discover
    monkeypatch.setattr(cs, "discover", lambda *given, **settings: fits.append(discover(*given, **settings)) or fits[0])
    settings = {option.name: option.offered[1] for option in cs.METHODS[method].options}
    flags = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in settings.items())
    result = run_cli(f"discover table.csv -m {method} {flags}")
    assert settings.items() <= fits[0].settings.items()
    assert result.stderr.splitlines()[1:] == list(fits[0].remarks)


def test_discover_applies_knowledge_and_reports_conflicts():
    cs.Model.from_dag(cs.Graph.parse("A --> B --> C; D")).sample(3000).to_csv("table.csv", index=False)
    Path("known.txt").write_text("/knowledge\naddtemporal\n1 A\n2 B\n")
    result = run_cli("discover table.csv --knowledge known.txt --reliability D 0.8")
    assert cs.Graph.parse(result.stdout) == cs.Graph.parse("A --> B --> C; D")
    assert "directed A --> B." in result.stderr
    assert "B and C are to have no edge" in run_cli("discover table.csv -m pc --apart B C").stderr
    assert "names Z," in run_cli("discover table.csv --apart A Z").stderr


def test_discover_reports_search_limits():
    cs.Scenario(seed=17).sample().to_csv("table.csv", index=False)
    stderr = run_cli("discover table.csv -m pc --max-depth 0 --grid 5").stderr
    assert "The depth limit of 0 cut the search short" in stderr
    assert "--grid has no effect on PC" in stderr
    assert "depth" not in run_cli("discover table.csv -m pc").stderr
    assert "Colliders conflict" in run_cli("discover table.csv -m pc --colliders first").stderr


def test_discover_keeps_every_name_on_a_windows_1252_terminal():
    data = cs.Scenario(seed=17).sample().rename(columns={"A1": "Größe", "A2": "身長", "A3": "η"})
    data.assign(町="Ulm").to_csv("table.csv", index=False)
    command = [
        Path(sys.executable).with_name("causalsim"),
        "discover",
        "table.csv",
        "-m",
        "frugal_pc",
        "--error-model",
        "equal",
    ]
    result, fit = subprocess.run(command, env=CP1252_ENVIRONMENT, capture_output=True, check=True), cs.frugal_pc(data)
    assert cs.read_graph(BytesIO(result.stdout)) == fit.graph
    stderr = result.stderr.decode("cp1252")
    assert all(fragment in stderr for fragment in (f"eta² = {fit.error_variance:.3g}", r"\u753a", "written in UTF-8"))


def test_a_restart_that_cannot_begin_keeps_the_old_results():
    Path("study.json").write_text(cs.Study(cs.Scenario(n=100), repeats=2).to_json())
    run_cli("sweep study.json -j 1")
    before = Path("study.csv").read_bytes()
    assert run_cli("sweep study.json -j 5000 --restart").exit_code == 1
    assert Path("study.csv").read_bytes() == before


def test_discover_accepts_covariance_and_missing_codes():
    data = cs.Model.from_dag(cs.Graph.parse("A --> B <-- C; D")).sample(500)
    data.cov().to_csv("matrix.csv")
    assert "--n" in (result := run_cli("discover matrix.csv -c A -c B")).stderr and result.exit_code
    actual = run_cli("discover matrix.csv -m pc --n 500 -c A -c B -c C")
    assert cs.Graph.parse(actual.stdout) == cs.Graph.parse("A --> B <-- C")
    data.assign(D=data.D.mask(data.index < 7, -99)).to_csv("rows.csv", index=False)
    assert run_cli("discover rows.csv --n 500").exit_code
    assert "leave 7 of 500 rows incomplete" in run_cli("discover rows.csv -m pc").stderr
    assert "incomplete" not in run_cli("discover rows.csv -m pc --gap-code D none").stderr
    notes = run_cli("discover rows.csv -m pc --gap-code D -9,9").stderr
    assert "The comma in -9,9 is ambiguous: write -9.9" in notes and "Took" not in notes


def read_all_files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("command", "competitor_flags"),
    [
        ("simulate --n 20 -o new/bundle", "--seed 1"),
        ("simulate --n 20 -o new/bundle --generator indegree", "--generator blocks"),
        ("discover table.csv -m pc -o graph.txt", "--format tetrad"),
        ("worksheet --problems 1 -o sheet.html", "--seed 1"),
    ],
)
def test_concurrent_writer_without_force_is_refused(command, competitor_flags, monkeypatch):
    cs.Model.from_dag(cs.Graph.parse("A --> B <-- C")).sample(200).to_csv("table.csv", index=False)
    write_temporary_file, expected = file_io._write_temporary_file, {}

    def run_competitor_first(*arguments):
        """Complete a second run after the first has checked its output path, but before it writes."""
        monkeypatch.setattr(file_io, "_write_temporary_file", write_temporary_file)
        main(f"{command} {competitor_flags}".split())
        expected.update(read_all_files())
        return write_temporary_file(*arguments)

    monkeypatch.setattr(file_io, "_write_temporary_file", run_competitor_first)
    result = run_cli(command)
    assert result.exit_code == 1
    assert "exists" in result.stderr.splitlines()[-1]
    assert len(expected) > 1 and read_all_files() == expected
    assert run_cli(f"{command} --force").exit_code == 0
    assert read_all_files() != expected


@pytest.mark.parametrize("format", FORMATS)
def test_discover_writes_a_fully_directed_cpdag_in_every_format(format):
    dag = cs.Graph.parse("A --> B <-- C")
    cs.Model.from_dag(dag).sample(2000).to_csv("table.csv", index=False)
    result = run_cli(f"discover table.csv -m pc --format {format}")
    assert cs.parse_diagram(result.stdout, convention=format if format in CONVENTIONS else None).graph == dag


def test_discover_prints_a_graph_that_the_format_refuses():
    cs.Model.from_dag(cs.Graph.parse("A --> B")).sample(2000).to_csv("table.csv", index=False)
    result = run_cli("discover table.csv -m pc --format weights-from-rows -o graph.csv")
    assert (result.exit_code, Path("graph.csv").exists()) == (1, False)
    assert "It is:\nA --- B\nError:" in result.stderr


@pytest.mark.parametrize("printed", ["A --> B <-- C", "A; B; C"])
def test_bundle_omits_no_graph_whose_edges_imply_another_type(printed):
    dag = cs.Graph.parse(printed)
    cs.write_bundle(editing.from_diagram(cs.Diagram(dag)).replace(n=20), "bundle")
    assert "Left out" not in Path("bundle/README.txt").read_text()
    assert cs.read_graph("bundle/graphs/cpdag.benchpress.csv", convention="benchpress") == dag
    for type, convention in {"dag": "cpdag", "cpdag": "cpdag", "mag": "pag", "pag": "pag"}.items():
        assert cs.read_graph(f"bundle/graphs/{type}.pcalg.csv", convention=f"pcalg-{convention}").type == type


def start_command(arguments, **environment):
    command = [Path(sys.executable).with_name("causalsim"), *arguments.split()]
    environment = os.environ | environment
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


@pytest.mark.skipif(os.name == "nt", reason="the mock browser is a shell script")
def test_dashboard_prints_only_its_url_and_opens_a_browser():
    browser, opened = Path("browser").resolve(), Path("opened")
    browser.write_text('#!/bin/sh\necho "$1" > opening && mv opening opened\n')
    browser.chmod(0o755)
    with socket.create_server(("127.0.0.1", 0)) as occupied:
        port = occupied.getsockname()[1]
        assert f"--port {port}: Address already in use" in start_command(f"--port {port}").communicate()[0]
    with start_command(f"--port {port}", BROWSER=str(browser)) as process:
        try:
            wait_until(lambda: opened.exists() or process.poll() is not None)
        finally:
            process.terminate()
        output = process.communicate()[0]
    assert opened.read_text() == f"http://localhost:{port}\n"
    assert output.startswith(f"The dashboard is at http://localhost:{port}.")
    assert "streamlit" not in output.lower()


def test_default_port_skips_one_in_use():
    with socket.create_server(("127.0.0.1", 0)) as occupied:
        assert _find_free_port("127.0.0.1", [occupied.getsockname()[1], 0]) == 0
