"""Study files that name code, results files, and exports."""

import json
import sys
from io import BytesIO
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest
from click.testing import CliRunner

import causalsim as cs
from causalsim.cli import main
from causalsim.formats.spreadsheets import to_csv

CODE = "import causalsim as cs\ndef find(data, depth):\n    return cs.pc(data, max_depth=depth)\n"
STUDY = {"version": 1, "scenario": {"blocks": 2}, "vary": {"depth": [0, None]}, "repeats": 4}


def test_only_the_command_imports_a_studys_code(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "user_methods.py").write_text(CODE)
    (path := tmp_path / "study.json").write_text(
        json.dumps(STUDY | {"methods": {"mine": "user_methods:find", "empty": "empty"}})
    )
    monkeypatch.chdir(tmp_path)
    study = cs.Study.load(path)
    with pytest.raises(cs.CausalSimError, match="If you trust it"):
        cs.sweep(study, jobs=1)
    assert "user_methods" not in sys.modules

    command = ["sweep", str(path), "-j", "1", "--tune", "--force", "--export", "summary.csv"]
    result = CliRunner().invoke(main, command)
    expected = cs.tune(study.scenario, "user_methods:find", STUDY["vary"], repeats=2, jobs=1)
    assert expected.format_conclusion().replace("user_methods:find", "mine") in result.output
    assert all(sentence in result.output for sentence in expected.held_fixed.split(". "))
    table = cs.read_results("study.csv", cs.Study.load("study.csv.study.json"))
    assert "After tuning, on fresh seeds: " in result.output and "Empty graph is not tuned" in result.output
    means = table.groupby(["depth", "method"], sort=False).shd.mean()
    assert pd.read_csv("summary.csv")["mean"].tolist() == means.tolist()
    assert "would replace the results" in CliRunner().invoke(main, [*command, "--export", "study.csv"]).output
    (tmp_path / "user_methods.py").write_text(CODE + "# changed")
    assert "other software" in CliRunner().invoke(main, command).output


def test_version_1_results_open():
    directory = Path(__file__).parents[1] / "data/version1"
    for study in (None, cs.Study.load(directory / "results.csv.study.json")):
        figure = cs.sweep_figure(cs.read_results(directory / "results.csv", study))
        assert figure.points["mean"].tolist() == [1.5, 2, 2, 3, 1, 1, 2, 2]
    with pytest.raises(cs.CausalSimError, match="not that study's"):
        cs.read_results(directory / "results.csv", cs.STUDIES["sun"])


@pytest.mark.parametrize(
    "content", [b"", b"a,b\n1,2\n", b"\xff\xfe\n", b"repeat,seed,method,truth,shd,failure\n0,0,a,,x,\n"]
)
def test_other_files_are_refused(content):
    with pytest.raises(cs.CausalSimError):
        cs.read_results(BytesIO(content))


def test_names_stay_text_in_every_export():
    name = r"=$\input{x}$ <b>&"
    table = cs.sweep(cs.Scenario(blocks=2), {"n": [50, 90]}, {name: "empty"}, repeats=2, jobs=1)
    with pytest.warns(UserWarning, match="incomplete: 4 of at least 5 rows"):
        reloaded = cs.read_results(BytesIO(to_csv(table).encode() + b"50,1,"))
    assert (reloaded.method.tolist(), reloaded.shd.tolist()) == ([name] * 4, table.shd.tolist())
    figure = cs.sweep_figure(reloaded)
    assert f",'{name}," in figure.to_csv()
    assert r"\input" not in figure.to_latex()
    assert float(ElementTree.fromstring(figure.to_svg()).get("width")[:-2]) == pytest.approx(85 / 25.4 * 72)
