import math
import pickle
from itertools import islice

import numpy as np
import pytest

import causalsim as cs
from causalsim.data.summary import summarize_data
from causalsim.discovery.edge_stability import compute_stability
from causalsim.discovery.stability import iter_resamples
from causalsim.formats.spreadsheets import to_csv
from tests.helpers import run_cli

MODEL = cs.Model.from_dag(cs.Graph.parse("A --> B --> C --> D; E"))


def test_true_edges_and_the_error_are_stable():
    data = MODEL.sample(5000, error_variance=0.25)
    result = cs.bootstrap(data, repeats=20)
    assert set(result.edges.edge[result.edges.frequency > 0.9]) == {"A --- B", "B --- C", "C --- D"}
    assert np.median(result.error_variances) == pytest.approx(0.25, abs=0.08)
    assert result.edges.equals(cs.bootstrap(data, repeats=20).edges)


def test_every_form_of_rows_gives_the_same_resamples():
    data = MODEL.sample(40).set_axis(["X1", "X2", "X3", "X4", "X5"], axis=1)
    forms = data, data.to_numpy(), cs.prepare(data.assign(town="Ulm"))
    assert len({cs.bootstrap(form, "pc", repeats=4).graphs for form in forms}) == 1


def test_resamples_that_fail_are_counted():
    data = MODEL.sample(50).assign(E=np.arange(50) == 0)
    assert cs.bootstrap(data, "pc", repeats=100).failures == pytest.approx(36, abs=12)


def test_added_noise_changes_pc_more_than_frugal_pc():
    study = cs.perturbation_study(MODEL.sample(20_000), error_variance=0.004, repeats=8).groupby("method").mean()
    assert study.same_skeleton.pc < study.same_skeleton.frugal_pc
    assert study.error_variance_rise.frugal_pc == pytest.approx(0.004, rel=0.3)


@pytest.mark.parametrize("study", [cs.bootstrap, cs.perturbation_study])
def test_the_seed_reaches_the_method(study, monkeypatch):
    seeds = set()

    def record_seed(*arguments, **settings):
        fit = cs.discover(*arguments, **settings)
        seeds.add(fit.settings["seed"])
        return fit

    monkeypatch.setattr("causalsim.discovery.stability.discover", record_seed)
    study(MODEL.sample(200), "frugal_search", repeats=1, seed=7, errors="none")
    assert seeds == {7}


def test_added_noise_lowers_a_known_reliability():
    data = cs.Model.from_dag(cs.Graph.parse("A --> B --> C")).sample(5000)
    knowledge = cs.Knowledge(reliability={"B": 1.0})
    assert cs.perturbation_study(data, "pc", share=0.2, repeats=3, knowledge=knowledge).same_skeleton.all()


def test_the_result_unpacks_as_three_fields_and_keeps_its_graphs_when_pickled():
    result = pickle.loads(pickle.dumps(cs.bootstrap(MODEL.sample(50).assign(E=np.arange(50) == 0), "pc", repeats=10)))
    edges, variances, failures = result
    assert edges is result.edges and 0 < failures == 10 - len(variances) == 10 - len(result.graphs)


def test_drawn_covariances_have_the_moments_of_a_wishart_distribution():
    sigma, row_count = MODEL.covariance() * np.outer(*[[1, 10, 0.1, 3, 1]] * 2), 12
    resamples = list(islice(iter_resamples(summarize_data(cs.Covariance(sigma, row_count)), 0), 1500))
    assert resamples[0].columns == list(sigma.columns) and resamples[0].n == row_count
    variances = (sigma.to_numpy() ** 2 + np.outer(np.diag(sigma), np.diag(sigma))) / (row_count - 1)
    scores = (np.array([resample.matrix for resample in resamples]) - sigma.to_numpy()) / np.sqrt(variances)
    np.testing.assert_allclose(scores.mean(axis=0), 0, atol=0.09)
    np.testing.assert_allclose(scores.std(axis=0), 1, atol=0.09)


def test_a_covariance_gives_the_frequencies_of_its_rows_in_any_column_order():
    data = MODEL.sample(40)
    covariance = cs.Covariance(data.cov(), len(data))
    from_rows, from_matrix, reordered = (
        cs.bootstrap(source, "pc", repeats=150).edges.set_index(["a", "b"]).frequency.sort_index()
        for source in (data, covariance, covariance.select(list("EDCBA")))
    )
    assert from_matrix.between(0.2, 0.8).any() and from_matrix.sub(from_rows, fill_value=0).abs().max() < 0.25
    assert from_matrix.equals(reordered)


def test_an_exact_covariance_has_no_sampling_variation():
    result = cs.bootstrap(cs.Covariance(MODEL.covariance(), math.inf), "pc", repeats=2)
    assert result.graphs == (cs.to_cpdag(MODEL.dag),) * 2


def test_marks_are_counted_by_node_whichever_way_an_edge_is_written():
    texts = ["A o-> B; B <-> C; C --> D", "A <-o B; B <-> C; C --> D", "A o-> B; C o-> B; C --> D", "B <-> C; C --> D"]
    graphs = [cs.Graph(cs.Graph.parse(text).edges, list("ABCD"), type="pag") for text in texts]
    stability = compute_stability(graphs[0], graphs, 0.8)
    assert stability.to_frame().to_numpy().tolist() == [
        ["C --> D", 1, 1, 1, ""],
        ["B <-> C", 1, 1, 0.75, "mark at C"],
        ["A o-> B", 0.75, 0.5, 0.5, "edge"],
    ]
    assert str(stability) == "In 4 resamples, 1 of 3 edges is stable; 1 varies only in marks."
    assert list(map(str, compute_stability(graphs[0], graphs, 0.75).stable_edges)) == ["B <-> C", "C --> D"]
    assert "no edge" in str(compute_stability(cs.Graph(), graphs, 0.8))


def test_the_frequencies_of_the_marks_at_one_end_sum_to_that_of_the_edge():
    result = cs.bootstrap(cs.Scenario().sample().head(200), "fci", repeats=6)
    totals = result.marks[["tail", "arrowhead", "circle"]].sum(axis=1)
    np.testing.assert_allclose(totals, result.edges.frequency.repeat(2))


def test_assess_stability_rejects_invalid_arguments():
    result = cs.bootstrap(MODEL.sample(200), "pc", repeats=2)
    with pytest.raises(cs.CausalSimError, match="not columns of the data: Z"):
        result.assess_stability(cs.Graph.parse("A --> Z"))
    with pytest.raises(cs.CausalSimError, match="threshold"):
        result.assess_stability(MODEL.dag, 90)


@pytest.mark.parametrize("is_matrix", [False, True])
def test_the_command_prints_the_stability_apart_from_the_graph(is_matrix, tmp_path, empty_directory):
    data = MODEL.sample(60)
    (tmp_path / "table.csv").write_text(data.cov().to_csv() if is_matrix else to_csv(data))
    command = "discover table.csv --method pc --seed 3" + " --n 60" * is_matrix
    result, source = run_cli(f"{command} --stability"), cs.Covariance(data.cov(), 60) if is_matrix else data
    expected = cs.bootstrap(source, "pc", repeats=8, seed=3).assess_stability(cs.pc(source).graph)
    assert result.stdout == run_cli(command).stdout and "no effect" not in result.stderr
    _, *rows = result.stderr.partition(f"{expected}\n")[2].splitlines()
    assert [row.split()[:4] for row in rows] == [
        [*row.edge.split(), f"{row.frequency:.0%}"] for row in expected.to_frame().itertuples()
    ]
