import re
from html import unescape
from itertools import pairwise

import networkx as nx
import numpy as np
import pytest
from click.testing import CliRunner

import causalsim as cs
from causalsim.cli import main
from tests import reference


def generate_problems(kind):
    return cs.worksheet(seed=5, problems=12, kinds=kind).problems


def unpack_problem(problem):
    model = problem.scenario.model()
    return model, model.dag.to_networkx(), [name for name in model.observed if name not in "XY"]


def test_each_mag_matches_the_definition_and_has_edges_that_the_dag_lacks():
    for problem in generate_problems("mag"):
        model = problem.scenario.model()
        truth = reference.compute_mag(model.dag, model.hidden)
        assert (
            sorted(problem.answer.split("; "))
            == reference.format_edges(truth)
            == reference.format_edges(problem.solution)
        )
        assert len(truth.pairs.keys() - model.dag.pairs.keys()) >= 2 and len(truth.edges) < 6


def test_d_separation_answers_and_path_statuses_match_networkx():
    problems = generate_problems("separation")
    assert sum(problem.solution for problem in problems) == len(problems) / 2
    for problem in problems:
        _, digraph, _ = unpack_problem(problem)
        given = set(problem.given)
        assert problem.answer.startswith("Yes") == problem.solution == nx.is_d_separator(digraph, "X", "Y", given)
        assert not nx.is_d_separator(digraph, "X", "Y", set())
        assert len(problem.reasons) == len(list(nx.all_simple_paths(digraph.to_undirected(), "X", "Y")))
        for reason in problem.reasons:
            nodes = reason.partition(" is ")[0].split()[::2]
            assert all(digraph.has_edge(a, b) or digraph.has_edge(b, a) for a, b in pairwise(nodes))
            passes = (
                given & {b, *nx.descendants(digraph, b)} if {a, c} <= set(digraph.pred[b]) else b not in given
                for a, b, c in zip(nodes, nodes[1:], nodes[2:], strict=False)
            )
            assert all(passes) == (" is open" in reason)


def test_the_listed_adjustment_sets_are_all_that_give_the_effect():
    for problem in generate_problems("adjustment"):
        model, _, covariates = unpack_problem(problem)
        sigma, effect = model.covariance(), cs.total_effect(model, "X", "Y")
        slopes = {
            tuple(subset): np.linalg.solve(sigma.loc[["X", *subset], ["X", *subset]], sigma.loc[["X", *subset], "Y"])[0]
            for subset in reference.iter_subsets(covariates)
        }
        expected = {subset for subset, slope in slopes.items() if abs(slope - effect) < 1e-9}
        assert (
            expected == set(problem.solution) == {tuple(s.split(", ")) for s in re.findall("{(.*?)}", problem.answer)}
        )
        assert effect and expected.isdisjoint([(), tuple(covariates)])


def is_locally_unidentified(model):
    """Whether the effect's gradient leaves the row space of the observed covariance's Jacobian."""
    base_rank, extended_rank = reference.compute_jacobian_ranks(
        cs.Model.from_dag(model.dag).hide(model.hidden), "X", "Y"
    )
    return extended_rank > base_rank


def test_identification_matches_the_jacobian_rank_and_no_adjustment_set_exists():
    problems = generate_problems("identification")
    assert sum(problem.solution for problem in problems) == len(problems) / 2
    assert all(
        any(strategy in problem.answer for problem in problems) for strategy in ("instrument", "front door", "proxies")
    )
    for problem in problems:
        model, _, covariates = unpack_problem(problem)
        assert problem.answer.startswith("Yes") == problem.solution != is_locally_unidentified(model)
        assert not any(
            cs.is_adjustment_set(model.dag, "X", "Y", subset) for subset in reference.iter_subsets(covariates)
        )
        if not problem.solution:
            arrow = re.search("arrow (. --> .)", problem.reasons[1])[1]
            reduced = cs.Graph([edge for edge in model.dag.edges if str(edge) != arrow], model.dag.nodes)
            assert not is_locally_unidentified(cs.Model.from_dag(reduced).hide("U"))


def test_a_seed_determines_the_sheet_and_the_sheet_contains_no_answer():
    first, again, other = (cs.worksheet(seed=seed, problems=4, address="https://example.org") for seed in (1, 1, 2))
    assert first.key() == again.key()
    assert len({problem.scenario.model().dag for problem in first.problems + other.problems}) == 8
    assert not re.search("href|Yes|No[.:]|blocked|→|↔", first.sheet())
    links = [unescape(link) for link in re.findall('href="(.*?)"', first.key())]
    assert [cs.Scenario.from_link(link).model().dag for link in links] == [
        p.scenario.model().dag for p in first.problems
    ]


def test_a_key_links_to_a_server_only_if_given_one():
    assert not re.search("href|localhost|dashboard", cs.worksheet(problems=4).key())
    assert 'href="https://example.org/model?' in cs.worksheet(problems=1, address="https://example.org/").key()


def test_a_title_and_an_address_stay_text():
    worksheet = cs.worksheet(problems=1, title="</title><script>é", address='https://example.org/"><script>')
    assert "<script" not in worksheet.sheet() + worksheet.key() and "&lt;script&gt;é" in worksheet.sheet()


@pytest.mark.parametrize(
    "bad",
    [{"problems": 0}, {"problems": 101}, {"seed": -1}, {"kinds": []}, {"kinds": ["pag"]}, {"address": "javascript:1"}],
)
def test_bad_options_are_refused(bad):
    with pytest.raises(cs.CausalSimError):
        cs.worksheet(**bad)


def test_the_command_writes_two_files_and_overwrites_neither(tmp_path):
    sheet, key = tmp_path / "week.html", tmp_path / "week-key.html"
    command = ["worksheet", "--seed", "3", "--problems", "2", "--kind", "mag", "-o", str(sheet)]
    key.write_text("mine")
    assert CliRunner().invoke(main, command).exit_code == 1
    assert key.read_text() == "mine" and not sheet.exists()
    assert CliRunner().invoke(main, [*command, "--force"]).exit_code == 0
    worksheet = cs.worksheet(seed=3, problems=2, kinds=["mag"])
    assert (sheet.read_text("utf-8"), key.read_text("utf-8")) == (worksheet.sheet(), worksheet.key())
    assert "print it" in CliRunner().invoke(main, ["worksheet", "-o", str(tmp_path / "a.pdf")]).output
