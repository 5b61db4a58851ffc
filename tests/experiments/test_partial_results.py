"""Results files that are unfinished, or that lack their final newline."""

import warnings
from io import BytesIO
from pathlib import Path

import pytest

import causalsim as cs
from causalsim.cli import studies
from causalsim.experiments.results_file import parse_results, run_to_file
from causalsim.formats.spreadsheets import to_csv
from tests.helpers import run_cli

pytestmark = pytest.mark.usefixtures("empty_directory")

STUDY = cs.Study(cs.Scenario(blocks=2), {"n": [50, 90]}, ["empty"], repeats=3)


@pytest.fixture
def results_path():
    Path("study.json").write_text(STUDY.to_json())
    list(run_to_file(STUDY, path := Path("study.csv"), jobs=1))
    return path


def test_missing_rows_give_a_warning(results_path):
    lines = results_path.read_bytes().splitlines(keepends=True)
    with pytest.warns(UserWarning, match="incomplete: 5 of at least 6 rows"):
        cs.read_results(BytesIO(b"".join(lines[:-1])))
    # Two whole repeats form a complete grid, so only the study or the record reveals the third.
    results_path.write_bytes(content := b"".join(lines[:-2]))
    for source, study in [(BytesIO(content), STUDY), (results_path, None)]:
        with pytest.warns(UserWarning, match="incomplete: 4 of 6 rows"):
            assert len(cs.read_results(source, study)) == 4


@pytest.mark.parametrize("has_record", [True, False])
def test_a_last_row_without_a_newline_is_kept(results_path, has_record):
    content = results_path.read_bytes()
    results_path.write_bytes(content[:-1])
    if not has_record:
        Path("study.csv.study.json").unlink()
    with warnings.catch_warnings(action="error"):
        assert len(cs.read_results(results_path)) == 6
    assert run_cli("sweep study.json -j 1").exit_code == 0
    assert results_path.read_bytes() == content


@pytest.mark.parametrize("failure", [None, "It failed, twice."])
def test_a_last_row_truncated_at_any_byte_is_dropped(failure):
    def run_method(data):
        if failure:
            raise cs.CausalSimError(failure)
        return cs.Graph(nodes=data.columns)

    content = to_csv(cs.sweep(cs.Scenario(blocks=2), methods=[run_method], repeats=2, jobs=1)).encode().rstrip()
    assert (len(parse_results(content).table), parse_results(content).incomplete_message) == (2, "")
    for length in range(content.rfind(b"\n") + 2, len(content)):
        table, message = parse_results(content[:length])
        assert (len(table), message) == (1, "These results are incomplete: 1 of at least 2 rows.")


def test_an_interrupted_command_reports_incomplete_results(monkeypatch):
    def run_until_interrupt(*args, **kwargs):
        yield from [(0, 0), (2, 0)]
        raise KeyboardInterrupt

    Path("study.json").write_text(STUDY.to_json())
    monkeypatch.setattr(studies, "run_to_file", run_until_interrupt)
    result = run_cli("sweep study.json -j 1")
    assert result.exit_code == 130 and "incomplete. 2 finished rows are in study.csv" in result.stderr
