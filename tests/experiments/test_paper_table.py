"""The table for a paper, and the statement of fixed settings in every export."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import causalsim as cs

NOTE = "Scored against the ADMG. Held fixed: η² = 0.25."
HOSTILE_NAME = r"[\input{x}$&_%"


@pytest.fixture
def table():
    """At n = 100, `close` ties with `mine`. At n = 1,000, it is worse by 1 on every seed. `HOSTILE_NAME` fails once."""
    base = np.array([1, 2, 3, 4, 5, 6])
    distances = {
        (100, "mine"): base,
        (100, "close"): base + np.array([1, -1, 1, -1, 1, 0]),
        (100, HOSTILE_NAME): base + 10,
        (1000, "mine"): base,
        (1000, "close"): base + 1,
        (1000, HOSTILE_NAME): [12, 11, 13, 14, 15, np.nan],
    }
    rows = [(n, repeat, method, shd) for (n, method), values in distances.items() for repeat, shd in enumerate(values)]
    rows = pd.DataFrame(rows, columns=["n", "repeat", "method", "shd"])
    rows.insert(3, "pairs", 25)
    rows.insert(4, "held_fixed", "η² = 0.25")
    rows.insert(5, "truth", "admg")
    return rows.assign(mine_score=rows.shd, plain=rows.shd, failure=np.where(rows.shd.isna(), "MemoryError", None))


def test_means_standard_errors_and_ties_match_hand_computed_values(table):
    summary = cs.sweep_table(table, ["shd", "plain"]).summary
    assert summary["mean"].tolist()[:6] == pytest.approx([3.5, 11 / 3, 13.5, 3.5, 4.5, 15])
    assert summary.standard_error[0] == pytest.approx((3.5 / 6) ** 0.5)
    assert summary.tied.tolist() == [True, True, False, True, False, False, *[False] * 6]
    assert summary.failures.tolist() == [0, 0, 0, 0, 0, 1] * 2
    assert summary.undefined.tolist() == [0] * 11 + [1]


def test_latex_has_methods_by_settings_with_the_best_in_bold(table):
    latex = cs.sweep_table(table, ["shd", "mine_score"]).to_latex()
    assert "Method & 100 & 1,{}000" in latex
    assert r"{mine} & $\mathbf{3.5 \pm 0.8}$ & $\mathbf{3.5 \pm 0.8}$ \\" in latex
    assert r"{close} & $\mathbf{3.7 \pm 0.8}$ & $4.5 \pm 0.8$ \\" in latex
    assert r"& $13.5 \pm 0.8$ & $15.0 \pm 2.1$\rlap{$^{\dagger}$} \\" in latex
    assert r"\mathbf{13.5 \pm 0.8}" in latex.split(r"\midrule")[2]
    assert r"\input" not in latex


def test_without_an_axis_the_outcomes_are_the_columns(table):
    text = str(cs.sweep_table(table[table.n == 100].drop(columns="n"), ["shd", "plain"]))
    assert [line.split() for line in text.splitlines()[:2]] == [
        ["Structural", "Hamming", "distance", "↓", "plain"],
        ["mine", "*3.50", "±", "0.76", "3.50", "±", "0.76"],
    ]


def test_every_export_states_the_truth_and_the_fixed_settings(table):
    figure, paper_table = cs.sweep_figure(table), cs.sweep_table(table)
    for text in str(paper_table), paper_table.to_csv(), figure.to_csv(), figure.to_svg():
        assert NOTE in text
    assert figure.plotly().layout.annotations[-1].text == NOTE
    assert "Scored against the ADMG. Held fixed:" in figure.to_latex()


@pytest.mark.parametrize("outcomes", [[], ["shd", "beauty"], [3]])
def test_invalid_outcomes_are_refused(table, outcomes):
    with pytest.raises(cs.CausalSimError, match="outcome"):
        cs.sweep_table(table, outcomes)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed.")
def test_a_paper_with_the_table_and_the_pdf_figure_compiles(table, tmp_path):
    table.insert(1, "noise", "uniform")
    cs.sweep_table(table, ["shd", "mine_score", "plain"]).save(tmp_path / "table.tex")
    cs.sweep_figure(table).save(tmp_path / "figure.pdf")
    assert b"/FontFile2" in (pdf := (tmp_path / "figure.pdf").read_bytes()) and b"/Type3" not in pdf
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage[T1]{fontenc}\usepackage{booktabs,graphicx}\begin{document}"
        r"\begin{table}\caption{Results}\input{table}\end{table}\noindent\includegraphics{figure}\end{document}"
    )
    result = subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], cwd=tmp_path, capture_output=True)
    assert result.returncode == 0 and b"Overfull" not in result.stdout, result.stdout[-800:]


@pytest.mark.parametrize("version", ["version1", "version2"])
def test_results_of_earlier_releases_give_a_table_but_cannot_be_rescored(version):
    directory = Path(__file__).parents[1] / "data" / version
    table = cs.read_results(directory / "results.csv", study := cs.Study.load(directory / "study.json"))
    assert cs.sweep_table(table).summary["mean"].tolist() == cs.summarize(table)["mean"].tolist()
    with pytest.raises(cs.CausalSimError, match="needs the columns graph"):
        cs.rescore(study, table)
