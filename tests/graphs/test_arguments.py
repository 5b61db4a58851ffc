"""Every public function that takes a graph also takes a Model or a Diagram, with its roles."""

import inspect
import re

import numpy as np
import pandas as pd
import pytest

import causalsim as cs

DAG = cs.Graph.parse("Z --> X --> M --> Y; X <-- U --> Y; U --> W; Z --> S <-- W")
MODEL = cs.Model.from_dag(DAG, seed=1)
ROLES = {"observed": {}, "hidden": {"hidden": ("U",)}, "selected": {"hidden": ("U",), "selected": ("S",)}}
GRAPH_PARAMETERS = {"graph", "dag", "truth", "estimate", "model", "scene"}
# These write or draw the weights and roles too, so their output differs from that for a bare graph.
EXPORTERS = {"format_graph", "write_graph", "to_matrix", "to_svg", "to_png", "to_tikz", "model_scene", "macro_scene"}
# These have no parameter for the role, and their result depends on it. Each has its own test.
ROLE_DEPENDENT = {"canonical_dag", "anchored_dag", "anchored_moral_graph", "compare"}


def get_graph_parameters(function):
    parameters = inspect.signature(function).parameters
    return [
        name for name in parameters if name in GRAPH_PARAMETERS and re.search("Graph|Drawable", str(parameters[name]))
    ]


PUBLIC_FUNCTIONS = {name: value for name in cs.__all__ if inspect.isfunction(value := getattr(cs, name))}
GRAPH_FUNCTIONS = [name for name, function in PUBLIC_FUNCTIONS.items() if get_graph_parameters(function)]


def build_sources(hidden=(), selected=()):
    model = MODEL.hide(hidden)
    return model.select(selected) if selected else model, cs.Diagram(DAG, hidden=hidden, selected=selected)


def call_function(function, source, model, **overrides):
    """Call `function` on `source`, with a valid value for each required parameter and data from `model`."""
    if function is cs.effect_range:  # It needs an equivalence class, which only a Graph or a Diagram can hold.
        cpdag = cs.to_cpdag(DAG)
        source = cpdag if source is DAG else cs.Diagram(cpdag, roles=source.roles)
    values = dict.fromkeys(get_graph_parameters(function), source)
    values |= {"treatment": "X", "outcome": "Y", "a": "Z", "b": "Y", "x": "Z", "y": "W", "edge": cs.Edge("X", "M")}
    values |= {"blocks": {"A": ["X", "M"]}, "data": model.sample(300), "sigma": model.covariance()}
    values |= {"format": "dagitty", "path": "graph.txt", "convention": "pcalg-pag"}
    parameters = inspect.signature(function).parameters
    required = {name: values[name] for name in parameters if parameters[name].default is inspect.Parameter.empty}
    return function(**required | overrides)


def get_outcome(*arguments, **overrides):
    """Return the result as text, or None for a CausalSimError."""
    try:
        return repr(call_function(*arguments, **overrides))
    except cs.CausalSimError:
        return None


def test_graph_functions_are_discovered():
    assert {"to_mag", "is_separated", "check_graph", "recover_effect", "compare", "to_svg"} < set(GRAPH_FUNCTIONS)


@pytest.mark.usefixtures("empty_directory")
@pytest.mark.parametrize("name", GRAPH_FUNCTIONS)
def test_model_and_diagram_are_accepted(name):
    function = PUBLIC_FUNCTIONS[name]
    for source in build_sources():
        result = call_function(function, source, MODEL)
        assert name in EXPORTERS or repr(result) == repr(call_function(function, DAG, MODEL))


@pytest.mark.parametrize("case", ["hidden", "selected"])
@pytest.mark.parametrize("name", [name for name in GRAPH_FUNCTIONS if name not in EXPORTERS | ROLE_DEPENDENT])
def test_roles_are_the_default_arguments(name, case):
    function, sources = PUBLIC_FUNCTIONS[name], build_sources(**ROLES[case])
    explicit = {role: nodes for role, nodes in ROLES[case].items() if role in inspect.signature(function).parameters}
    expected, cleared = get_outcome(function, DAG, sources[0], **explicit), dict.fromkeys(explicit, ())
    for source in sources:
        if explicit == ROLES[case]:
            assert get_outcome(function, source, sources[0]) == expected
            assert get_outcome(function, source, MODEL, **cleared) == get_outcome(function, DAG, MODEL)
        elif expected is not None:  # A function without a parameter for a role may reject it.
            assert get_outcome(function, source, sources[0]) in (expected, None)


@pytest.mark.parametrize("source", build_sources(**ROLES["selected"]))
def test_roles_change_the_result_and_arguments_override_them(source):
    assert cs.to_mag(source).nodes == ("Z", "X", "M", "Y", "W")
    assert cs.to_mag(source, hidden=["M"], selected=[]).nodes == ("Z", "X", "Y", "U", "W", "S")
    assert cs.find_adjustment_set(source, "X", "Y") is None
    assert cs.find_adjustment_set(source, "X", "Y", hidden=()) == ("U",)
    assert (cs.is_separated(source, "Z", "W"), cs.is_separated(source, "Z", "W", selected=())) == (False, True)
    assert cs.is_separated(source, "Y", "W", ["X", "U"])


@pytest.mark.parametrize(
    ("case", "query", "message"),
    [
        ("hidden", cs.to_cpdag, "to_pag.*dag hides U"),
        ("hidden", lambda source: cs.is_adjustment_set(source, "X", "Y", "U"), "given must be observed.*hides U"),
        ("hidden", lambda source: cs.find_biasing_path(source, "U", "Y"), "treatment must be observed.*hides U"),
        ("selected", cs.to_cpdag, "selects on S"),
        ("selected", cs.latent_projection, "selects on S"),
        ("selected", cs.paper_ancestral_graph, "selects on S"),
        ("selected", cs.canonical_dag, "selects on S"),
        ("selected", lambda source: cs.explain_projection(source, cs.Edge("X", "M")), "selects on S"),
    ],
)
def test_unsupported_role_raises(case, query, message):
    for source in build_sources(**ROLES[case]):
        with pytest.raises(cs.CausalSimError, match=message):
            query(source)


def test_canonical_dag_lists_existing_hidden_nodes_first():
    assert cs.canonical_dag(cs.Diagram(cs.Graph.parse("H --> A <-> B"), hidden="H"))[1] == ("H", "U1")


@pytest.mark.parametrize("name", GRAPH_FUNCTIONS)
def test_non_name_argument_raises_an_error_that_names_it(name):
    function = PUBLIC_FUNCTIONS[name]
    single = [["X"], pd.Series(["X"]), np.array(["X", "Z"]), np.array("X"), None, 1.5]
    several = [[["X"]], [pd.Series(["X"])], np.array([["X"]]), np.array(1.0), 1.5]
    invalid = dict.fromkeys(("treatment", "outcome", "a", "b"), single)
    invalid |= dict.fromkeys(("x", "y", "given", "hidden", "selected"), several)
    for argument in invalid.keys() & inspect.signature(function).parameters:
        for value in invalid[argument]:
            with pytest.raises(cs.CausalSimError, match=rf"\b{argument} must"):
                call_function(function, DAG, MODEL, **{argument: value})


@pytest.mark.parametrize(
    ("call", "argument"),
    [
        (lambda: cs.Graph(nodes=[["A"]]), "nodes"),
        (lambda: cs.find_adjustment_set(DAG, 10**5_000, "Y"), "treatment"),
        (lambda: cs.to_mag(DAG, 10**5_000), "hidden"),
        (lambda: DAG.parents([["X"]]), "nodes"),
        (lambda: cs.Roles(exposures=[["X"]]), "exposures"),
        (lambda: cs.Knowledge().with_edge(["A"], "B", "required"), "a"),
        (lambda: cs.explain_projection(DAG, ("X", "M")), "edge"),
        (lambda: cs.explain(DAG, "X", "M", pag=cs.Graph()), "pag"),
    ],
)
def test_invalid_node_argument_raises(call, argument):
    with pytest.raises(cs.CausalSimError, match=f"^{argument} must"):
        call()
