"""Selected rows, from the model up to trials, files and lessons."""

from io import BytesIO

import numpy as np
import pandas as pd
import pytest

import causalsim as cs
from causalsim import editing
from causalsim.plots.scene import BY_SELECTION, INDUCED, draw_scene
from causalsim.scenarios.bundle import iter_bundle_files

DAG = cs.Graph.parse("X --> S <-- Y --> Z; X --> T <-- Z")
MODEL = cs.Model.from_dag(DAG).select("S", share=0.2)
BERKSON = "dag { S [selected] X -> S [beta=2] Y -> S [beta=2] }"


def test_the_kept_rows_are_the_populations_highest():
    kept, dropped = (rows(500, error_variance=0.3, seed=4) for rows in (MODEL.sample, MODEL.dropped))
    population = cs.Model.from_dag(DAG).sample(500 + len(dropped), error_variance=dict.fromkeys("XYZT", 0.3), seed=4)
    is_high = population.pop("S") > 0.8416212
    pd.testing.assert_frame_equal(kept, population[is_high].reset_index(drop=True))
    pd.testing.assert_frame_equal(dropped, population[~is_high].reset_index(drop=True))
    pd.testing.assert_frame_equal(MODEL.population().sample(len(population), error_variance=0.3, seed=4), population)
    pd.testing.assert_frame_equal(MODEL.sample(7, error_variance=0.3, seed=4), kept.head(7))


@pytest.mark.parametrize("share", [0.05, 0.5, 0.9])
def test_the_exact_covariance_is_that_of_the_kept_rows(share):
    model = cs.Model.from_dag(DAG, standardize=False, noise={"Z": "laplace"}).select("S", share=share)
    assert np.allclose(model.sample(60_000).cov(), model.covariance(), rtol=0.03, atol=0.02)


@pytest.mark.parametrize(
    ("nodes", "options"), [("ST", {}), ("S", {"noise": "exponential"}), ("T", {"mechanism": "tanh"})]
)
def test_the_chosen_share_is_kept_without_an_exact_covariance(nodes, options):
    model = cs.Model.from_dag(DAG, **options).select(list(nodes), share=0.3)
    assert 10_000 / (10_000 + len(model.dropped(10_000, seed=1))) == pytest.approx(0.3, abs=0.015)
    with pytest.raises(cs.CausalSimError, match="no exact covariance"):
        model.covariance()
    assert cs.Health(model, 500).check("condition_number").estimated


@pytest.mark.parametrize(
    "ask",
    [
        cs.Model.implicit,
        cs.twin_model,
        cs.macro_scene,
        lambda model: cs.equivalent_system(model.hide("Y"), "same"),
        lambda model: cs.treks(model, "X", "Y"),
        lambda model: model.sample(5, do={"X": 1}),
        lambda model: cs.discover(model.sample(50), "pc", selection="possible"),
        lambda model: cs.fci(model.sample(50), selection="possible", knowledge=cs.Knowledge([["X"], ["Y"]])),
        lambda _: cs.Trial(cs.Scenario(selected=1, known_tiers=0.5, n=50)).run("pc"),
    ],
)
def test_operations_invalid_under_selection_raise(ask):
    with pytest.raises(cs.SelectionError):
        ask(MODEL)


def test_a_selected_node_is_childless_and_not_hidden():
    with pytest.raises(cs.CausalSimError, match="Z causes T"):
        MODEL.select("Z")
    with pytest.raises(cs.CausalSimError, match="kept share"):
        MODEL.select("T", share=0)
    assert MODEL.hide("S") == MODEL == MODEL.population().select("S", share=0.2)


def test_a_scenario_keeps_its_selection_through_links_files_and_edits():
    scenario = cs.Scenario(seed=3, hidden=1, selected=1, kept_share=0.3)
    (name,) = scenario.model().selected
    assert cs.Scenario.from_link(scenario.to_link()) == cs.Scenario.from_json(scenario.to_json()) == scenario
    assert editing.rename_node(scenario, name, "In").model().selected == ("In",)
    assert editing.delete_node(scenario, name).model().selected == ()
    assert editing.from_text(scenario, editing.to_text(scenario)).model() == scenario.model()
    with pytest.raises(cs.CausalSimError, match="no children"):
        editing.add_edge(editing.add_node(scenario, "V"), name, "V")
    for change in ({"seed": 4}, {"micro_density": 1.0}, {"blocks": 1, "confounders": 1}):
        model = editing.change(scenario.replace(selected=name), **change)[0].model()
        assert (len(model.selected), model.kept_share) == (1, 0.3)


def test_undirected_mag_edges_become_selected_colliders():
    mag = cs.Graph.parse("mag: A --- B --- C --> D <-> E")
    assert cs.Trial(editing.from_diagram(mag)).mag == mag


def test_trials_and_sweeps_score_against_the_pag_under_selection():
    ring = cs.Graph.parse("mag: A --- B --- C --- D --- A")
    weights = {edge[:2]: 1.0 for edge in editing.from_diagram(ring).model().dag.edges}
    diagram = cs.Diagram(cs.Graph(weights), weights=weights, selected=["S1", "S2", "S3", "S4"])
    trial = cs.Trial(editing.from_diagram(diagram, cs.Scenario(error_variance=0, kept_share=0.1)))
    assert trial.run("fci").graph == trial.score(trial.run("pc")).truth == ring
    assert trial.mistakes(trial.run("fci", selection="none")) > 0
    assert "only selection" in trial.run("fci").remarks[0]
    with pytest.raises(cs.GraphTypeError):
        _ = trial.run("fci").model
    rows = cs.sweep(cs.Scenario(blocks=2, n=200), {"selected": [0, 1]}, ["pc"], repeats=2, jobs=1)
    assert set(zip(rows.selected, rows.truth, strict=True)) == {(0, "cpdag"), (1, "pag")}


def test_checks_bundles_and_limits_account_for_selection():
    scenario = editing.from_diagram(cs.parse_diagram(BERKSON), cs.Scenario(n=100))
    files = dict(iter_bundle_files(scenario))
    assert cs.parse_diagram(files["graphs/dag.tetrad.txt"]).selected == ("S",)
    assert cs.parse_diagram(files["graphs/mag.tetrad.txt"]).graph == cs.Graph.parse("X --- Y")
    assert cs.anchored_moral_graph(scenario.model()) == cs.Graph.parse("X --- Y")
    assert cs.Health(MODEL).check("rejection_rate").verdict == "fine"
    with pytest.raises(cs.CausalSimError, match="before selection"):
        cs.Scenario(n=100_000, selected=1, kept_share=0.01).check_fits_dashboard()


def test_a_lesson_can_select_a_node():
    text = """
        version = 1
        title = "Berkson"
        question = "Do they correlate?"
        choices = ["Yes", "No"]
        answer = 1
        switch = "Select"
        explanation = "{after.r}"
        graph = "dag { X -> S [beta=2] Y -> S [beta=2] }"
        change = { selected = ["S"], kept_share = 0.5 }
        numbers = { r = { of = "correlation", x = "X", y = "Y" }, edge = { of = "edge", x = "X", y = "Y" } }
    """
    results, variance_reduction = cs.Lesson.load(BytesIO(text.encode())).results(), 4 / 9 * 2 / np.pi
    assert (results["before.r"], results["after.r"]) == pytest.approx(
        (0, -variance_reduction / (1 - variance_reduction))
    )
    assert (results["before.edge"], results["after.edge"]) == ("no edge", "X --- Y")


def test_scenes_mark_selected_nodes_and_distinguish_selection_from_hiding():
    model = cs.Model.from_dag(cs.Graph.parse("X --> S <-- Y --> H --> Z")).hide("H")
    scene = cs.model_scene(model.select("S"))
    assert scene.panels[1].edges == {cs.Edge("X", "Y", "---"): BY_SELECTION, cs.Edge("Y", "Z"): INDUCED}
    rings = [item for item in draw_scene(scene)[0] if getattr(item, "kind", "") == "ellipse" and not item.fill]
    assert len(rings) == 3  # One at S, and two in the legend.
    assert all("selected on" in write(scene) for write in (cs.to_svg, cs.to_tikz))
