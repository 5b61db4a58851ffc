"""The argument forms that the public functions of models, theory and plots accept and reject."""

from inspect import signature

import numpy as np
import pandas as pd
import pytest

import causalsim as cs

WEIGHTS = {("U", "X"): 2.0, ("U", "Y"): 3.0, ("X", "Y"): 0.5}
DAG = cs.Graph(WEIGHTS)
MODEL = cs.Model(DAG, WEIGHTS, {"U": 4, "X": 1, "Y": 1}, {"K": ["X", "Y"]}, hidden="U")
DIAGRAM = cs.Diagram(DAG, hidden="U", blocks={"K": ["X", "Y"]}, weights=WEIGHTS, noise_variance={"U": 4})
SELECTION_DIAGRAM = cs.Diagram(cs.Graph.parse("X --> S <-- Y"), selected="S")


@pytest.mark.parametrize("source", [MODEL, DIAGRAM])
def test_graph_arguments_bring_their_roles_and_blocks(source):
    assert cs.anchored_dag(source) == cs.Graph([*WEIGHTS, ("X", "X′"), ("Y", "Y′")])
    assert cs.anchored_moral_graph(source) == cs.Graph.parse("X --- Y")
    assert cs.Model.from_dag(source, seed=3) == cs.Model.from_dag(DAG, blocks=MODEL.blocks, seed=3).hide("U")
    assert cs.Model(source, WEIGHTS, [4, 1, 1]) == MODEL
    assert cs.Diagram(source) == cs.Diagram(DAG, hidden="U")
    for build_scene in (cs.model_scene, cs.macro_scene):
        assert cs.to_svg(build_scene(source)) == cs.to_svg(build_scene(MODEL))


def test_explicit_arguments_override_roles_and_blocks():
    model = cs.Model(DIAGRAM, WEIGHTS, blocks={}, hidden=())
    assert (model.hidden, dict(model.blocks)) == ((), {})
    assert cs.Diagram(MODEL, hidden="X").hidden == ("X",)


def test_graph_arguments_bring_their_selection():
    assert cs.anchored_moral_graph(SELECTION_DIAGRAM) == cs.Graph.parse("X --- Y")
    assert list(cs.model_scene(SELECTION_DIAGRAM).panels[1].edges) == [cs.Edge("X", "Y", "---")]
    model = cs.Model.from_dag(SELECTION_DIAGRAM)
    assert (model.selected, model.kept_share) == (("S",), 0.5)
    assert cs.Model.from_dag(model.select((), share=0.2), seed=1).kept_share == 0.2
    with pytest.raises(cs.SelectionError):
        cs.macro_scene(SELECTION_DIAGRAM)


def test_a_scene_of_a_graph_shows_no_placeholder_weights():
    assert not cs.model_scene(DAG).panels[0].tooltips
    assert cs.model_scene(MODEL).panels[0].tooltips[cs.Edge("U", "Y")] == "U --> Y: weight 3"


def test_a_diagram_with_every_weight_is_a_model():
    assert cs.treks(DIAGRAM, "X", "Y").covariance == 4 * 2 * 3 + 0.5 * (4 * 2 * 2 + 1)
    assert cs.twin_model(DIAGRAM) == cs.twin_model(MODEL)
    assert cs.equivalent_system(DIAGRAM).weights.equals(cs.equivalent_system(MODEL).weights)


@pytest.mark.parametrize("function", [cs.twin_model, cs.equivalent_system, lambda model: cs.treks(model, "X", "Y")])
@pytest.mark.parametrize("source", [DAG, cs.Diagram(DAG, weights={("U", "X"): 2.0, ("U", "Y"): 3.0})])
def test_missing_weights_are_not_drawn_silently(function, source):
    with pytest.raises(cs.CausalSimError, match=r"model has no weight for .*X --> Y"):
        function(source)


def test_structure_ensemble_accepts_the_largest_seed_and_whole_floats():
    assert cs.structure_ensemble(2.0, 3.0, hidden=1.0, draws=2.0, seed=2**63 - 1).block_degrees.shape == (2, 6)


OMEGA = np.array([[2.0, 1], [1, 2]])
MATRICES = {"weights": np.zeros((2, 2)), "omega": OMEGA}
VALID_CALLS = [
    (cs.anchored_dag, {"model": MODEL}),
    (cs.anchored_moral_graph, {"model": MODEL}),
    (cs.block_model, {}),
    (cs.indegree_model, {}),
    (cs.implicit_model, {}),
    (cs.explicit_model, MATRICES),
    (cs.dominant_twin, {"omega": OMEGA}),
    (cs.twin_model, {"model": MODEL}),
    (cs.Diagram, {"graph": DAG, "hidden": "U"}),
    (cs.Model, {"dag": DAG, "coefficients": WEIGHTS, "selected": "Y"}),
    (cs.Model.from_dag, {"dag": DAG}),
    (MODEL.hide, {}),
    (MODEL.select, {"nodes": "Y"}),
    (MODEL.covariance, {}),
    (MODEL.sample, {"n": 3}),
    (MODEL.select("Y").sample, {"n": 3}),
    (MODEL.select("Y").dropped, {"n": 3}),
    (cs.Uniform, {}),
    (cs.Wishart, {}),
    (cs.coverage_draws, {"construction": "dominant", "draws": 2}),
    (cs.coverage_share, {"construction": "dominant"}),
    (cs.explicit_ensemble, {"draws": 2}),
    (cs.implicit_ensemble, {"draws": 2}),
    (cs.structure_ensemble, {"draws": 2}),
    (cs.equivalent_system, {"model": MODEL, "kind": "rotated"}),
    (cs.sign_products, {"draws": 2}),
    (cs.Spectra, MATRICES),
    (cs.noise_correlation, {"omega": OMEGA}),
    (cs.treks, {"model": MODEL, "a": "X", "b": "Y"}),
    (cs.model_scene, {"model": MODEL}),
    (cs.macro_scene, {"model": MODEL}),
    (cs.to_svg, {"scene": DAG}),
    (cs.to_tikz, {"scene": DAG}),
]
INVALID_VALUES = {
    "nested list": [["X"], ["Y", "U"]],
    "Series": pd.Series(["?", "!"]),
    "huge integer": 10**400,
    "unprintable integer": -(10**5000),
    "huge entries": [[10**400, 0], [0, 1]],
    "array": np.ones((2, 3)),
    "object": object(),
}
# Error messages name these parameters by their symbol or in words.
MESSAGE_PATTERNS = {
    "weights": "weights|W",
    "omega": "Ω",
    "nodes": "nodes|no node",
    "hidden": "hidden|no node",
    "selected": "selected|no node",
    "blocks": "blocks|no block",
    "share": "kept share",
}


@pytest.mark.parametrize("value", INVALID_VALUES.values(), ids=INVALID_VALUES)
@pytest.mark.parametrize(("function", "arguments"), VALID_CALLS, ids=[call[0].__name__ for call in VALID_CALLS])
def test_an_invalid_argument_raises_an_error_that_names_it(function, arguments, value):
    function(**arguments)
    parameters = {name for name, p in signature(function).parameters.items() if p.kind != p.VAR_KEYWORD}
    if "equations" in signature(function).parameters:
        parameters |= {"weights", "noise", "noise_variance", "mechanism"}
    for name in sorted(parameters | arguments.keys()):
        if function is cs.Diagram and name in ("hidden", "blocks") and isinstance(value, pd.Series):
            continue  # A Series of names is valid, and a diagram does not look its annotations up in the graph.
        with pytest.raises(cs.CausalSimError, match=rf"\b({MESSAGE_PATTERNS.get(name, name.replace('_', '[_ ]'))})"):
            function(**arguments | {name: value})
