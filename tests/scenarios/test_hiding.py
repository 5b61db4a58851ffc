import pytest

import causalsim as cs
from causalsim import editing
from causalsim.models.latent_confounders import HidingError

FORK = "A --> B <-- U --> C <-- D; D --> E; V --> E; V --> F"


def count_bidirected_edges(model):
    return sum(edge.kind == "<->" for edge in cs.to_pag(model.dag, model.hidden).edges)


@pytest.mark.parametrize("rule", ["first", "random", "roots", "inner"])
@pytest.mark.parametrize("minimum", [0, 2])
def test_every_seed_meets_the_request(rule, minimum):
    for seed in range(6):
        model = cs.Scenario(hidden=2, hiding=rule, least_bidirected=minimum, seed=seed).model()
        assert (
            len(model.hidden) == 2
            and set(model.hidden) <= set(model.confounders)
            and count_bidirected_edges(model) >= minimum
        )
        have_parents = {bool(model.dag.parents(name)) for name in model.hidden}
        assert have_parents <= {"roots": {False}, "inner": {True}}.get(rule, {False, True})


def test_random_hiding_keeps_the_graph_and_reaches_every_confounder():
    explicit = editing.from_diagram(cs.Graph.parse(FORK))
    chosen = {explicit.replace(hidden=1, hiding="random", seed=seed).model().hidden for seed in range(30)}
    assert chosen == {("U",), ("D",), ("V",)}
    assert cs.Scenario(hidden=2, hiding="random").model().dag == cs.Scenario().model().dag


def test_a_request_survives_storing_naming_and_editing():
    scenario = cs.Scenario(hidden=2, hiding="inner", least_bidirected=2, n=20)
    model = scenario.model()
    named = scenario.replace(hidden=model.hidden)
    assert named.draw and model.dag != cs.Scenario().model().dag
    stored = cs.Scenario.from_json(scenario.to_json()), cs.Scenario.from_link(named.to_link())
    for other in (named, *stored, editing.change(scenario, n=20)[0], editing.move_node(scenario, "A1", 0j)):
        assert (other.model().dag, other.model().hidden) == (model.dag, model.hidden)
    assert named.sample().equals(scenario.sample())
    assert editing.change(named, seed=3)[0].model().dag == cs.Scenario(seed=3).model().dag


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"hidden": 1, "least_bidirected": 40}, "the most was"),
        ({"least_bidirected": 1}, "the most was 0"),
        ({"hidden": 15, "hiding": "roots"}, "not 15 confounders without parents"),
        ({"hidden": ["A1"], "hiding": "roots"}, "are named"),
        ({"generator": "implicit", "least_bidirected": 1}, "its own causes"),
    ],
)
def test_a_request_that_cannot_be_met_says_why(fields, reason):
    with pytest.raises(HidingError, match=reason):
        cs.Scenario(**fields).model()


@pytest.mark.parametrize(("hidden", "share", "verdict"), [("U", 1, "fine"), ("V", 0, "caution"), ("UV", 0.5, "fine")])
def test_the_check_gives_the_share_that_the_pag_shows(hidden, share, verdict):
    check = cs.Health(cs.Model.from_dag(cs.Graph.parse(FORK)).hide(list(hidden))).check("detectable_confounding")
    assert (check.value, check.verdict) == (share, verdict)


def test_a_sweep_varies_and_records_it():
    base, axis = cs.Scenario(hidden=2, hiding="random"), {"least_bidirected": [1, 2]}
    rows = cs.sweep(cs.Study(base, axis, (), figures=["pag_bidirected_edges", "detectable_confounding"], repeats=4))
    assert (rows.pag_bidirected_edges >= rows.least_bidirected).all() and (rows.detectable_confounding > 0).all()


def test_the_request_is_met_under_selection():
    for seed in range(4):
        trial = cs.Trial(cs.Scenario(hidden=2, hiding="random", least_bidirected=1, selected=1, seed=seed))
        assert trial.model.selected and "<->" in trial.pag.kinds


def test_selecting_a_node_by_name_keeps_the_graph_that_met_the_request():
    for seed in range(4):
        model = (scenario := cs.Scenario(hidden=2, hiding="random", least_bidirected=1, seed=seed)).model()
        assert editing.select_on(scenario, model.sinks[0]).model() == model.select(model.sinks[0])


def test_a_further_graph_is_one_in_which_the_named_nodes_can_be_selected():
    for seed in range(4):
        name = cs.Scenario(seed=seed).model().sinks[0]
        trial = cs.Trial(cs.Scenario(hidden=2, hiding="random", least_bidirected=1, selected=name, seed=seed))
        assert trial.model.selected == (name,) and "<->" in trial.pag.kinds
