import base64
import json
import pickle
import zlib

import pytest

import causalsim as cs
from causalsim import editing
from tests import reference


@pytest.mark.parametrize("block_size", [3, (2, 5), range(2, 6), [2, 5]])
def test_a_scenario_builds_the_block_model_and_survives_a_link(block_size):
    scenario = cs.Scenario(blocks=2, block_size=block_size, confounders=0, hidden=["A1"], seed=5).replace(n=70)
    assert scenario.model() == cs.block_model(2, block_size, seed=5).hide("A1")
    assert cs.Scenario.from_link(f"http://localhost:8501/spectra?p=3&s={scenario.to_link()}") == scenario


@pytest.mark.parametrize("fields", [{"blocks": 0}, {"colour": 1}, {"version": 3}, {"error_variance": float("nan")}])
def test_bad_fields_are_named(fields):
    with pytest.raises(cs.CausalSimError, match=next(iter(fields))):
        cs.Scenario(**fields)


def encode_payload(payload):
    return base64.urlsafe_b64encode(zlib.compress(payload)).decode()


@pytest.mark.parametrize(
    "link",
    [
        "",
        "é",
        cs.Scenario().to_link()[:-6],
        encode_payload(b"[1]"),
        encode_payload(b"[" * 10**5),
        encode_payload(b" " * 3 * 10**7),
        "A" * 10**5,
    ],
    ids=range(7),
)
def test_corrupt_links_are_refused(link):
    with pytest.raises(cs.CausalSimError, match="link"):
        cs.Scenario.from_link(link)


@pytest.mark.filterwarnings("error")
def test_a_link_opens_in_either_base64_alphabet():
    link = cs.Scenario().to_link()
    assert "-" in link or "_" in link
    assert cs.Scenario.from_link(link.replace("-", "+").replace("_", "/")) == cs.Scenario()


@pytest.mark.parametrize("name", ["generated", "edited"])
def test_version_1_files_and_links_still_open(name):
    expected = reference.load_json(f"version1/{name}.json")
    graph = expected.get("snapshot") or expected["graph"]
    from_file = cs.Scenario.load(reference.DATA_DIRECTORY / "version1" / f"{name}.json")
    from_link = cs.Scenario.from_link((reference.DATA_DIRECTORY / "version1" / f"{name}.link").read_text())
    assert from_file == from_link
    assert {key: from_file.model_dump(mode="json")[key] for key in ("hidden", "n", "seed")}.items() <= expected.items()
    assert from_link.model().coefficients == pytest.approx({(a, b): weight for a, b, weight in graph["edges"]})


def test_a_file_opens_its_snapshot_if_the_generator_changes():
    scenario = cs.Scenario(seed=3, hidden=["A1"])
    assert cs.Scenario.from_json(scenario.to_json()) == scenario
    changed = scenario.to_json().replace('"seed": 3', '"seed": 4')
    assert cs.Scenario.from_json(changed).model() == scenario.model()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (cs.Scenario().to_json()[:200], "damaged"),
        ("{}", "not a scenario"),
        (" " * 21_000_000, "limit"),
        ('{"version": 1, "hidden": ["Q"]}', "no node 'Q'"),
        ('{"version": 1, "graph": {"nodes": [{"name": 5}]}}', "name"),
        ('{"version": 1, "graph": {"nodes": [{"name": "A"}], "edges": [["A", "B", 1]]}}', "B"),
    ],
    ids=range(6),
)
def test_corrupt_files_are_refused(text, message):
    with pytest.raises(cs.CausalSimError, match=message):
        cs.Scenario.from_json(text)


def compute_slope(scenario):
    return cs.slope(scenario.model().covariance(error_variance=scenario.error_variance), "M", "Y")


def test_version_1_lists_of_errors_become_names():
    directory, errors = reference.DATA_DIRECTORY / "version1", {"X": 0.9, "Y": 0.1, "M": 0.3}
    scenario = cs.Scenario.load(directory / "errors.json")
    assert scenario == cs.Scenario.from_link((directory / "errors.link").read_text())
    assert (scenario.error_variance, scenario.roles) == (errors, cs.Roles("U", "X", "Y"))
    # This link lists more errors than it has observed variables.
    assert cs.Scenario.from_link((directory / "errors-stale.link").read_text()).sample().shape == (5000, 2)


def test_an_error_stays_with_its_variable():
    scenario = editing.from_diagram(cs.parse_diagram("X -> M [beta=1]; M -> Y [beta=1]"))
    scenario = scenario.replace(error_variance=[0.1, 2, 0.3])
    diagram = cs.parse_diagram("Y; M; X; X -> M [beta=1]; M -> Y [beta=1]")
    reordered = editing.from_diagram(diagram, scenario, keep_errors=True)
    assert reordered.model().observed == ("Y", "M", "X")
    variants = [
        scenario.replace(hidden="X"),
        reordered,
        editing.add_node(scenario),
        editing.rename_node(scenario, "X", "W"),
    ]
    assert [compute_slope(other) for other in [scenario, *variants]] == pytest.approx([0.5] * 5)
    assert variants[-1].error_variance == {"W": 0.1, "M": 2, "Y": 0.3}
    assert editing.delete_node(scenario, "X").error_variance == {"M": 2, "Y": 0.3}
    assert cs.Scenario.from_json(scenario.to_json()) == cs.Scenario.from_link(scenario.to_link()) == scenario
    with pytest.raises(cs.CausalSimError, match="no node 'Q'"):
        scenario.replace(error_variance={"Q": 1}).model()


@pytest.mark.parametrize("block_size", [3, (2, 5), range(2, 6), [2, 5]])
def test_a_field_means_the_same_when_passed_back(block_size):
    scenario = cs.Scenario(blocks=2, block_size=block_size, confounders=0, noise_variance=(0.5, 2), seed=5)
    for fields in (dict(scenario), scenario.model_dump(), scenario.model_dump(mode="json")):
        assert cs.Scenario(**fields) == pickle.loads(pickle.dumps(scenario)) == scenario
    assert cs.block_model(2, scenario.block_size, noise_variance=scenario.noise_variance, seed=5) == scenario.model()
    assert (scenario == scenario.replace(block_size=[2, 5])) == (block_size == [2, 5])


def test_a_scenario_is_deeply_immutable():
    scenario = editing.add_node(cs.Scenario(error_variance={"A1": 1}))
    model, diagram = scenario.model(), scenario.graph
    shared = [model.coefficients, model.noise_variance, model.blocks, model.noise, scenario.error_variance]
    for mapping in [*shared, diagram.weights, diagram.positions, diagram.blocks, diagram.noise_variance]:
        with pytest.raises(TypeError, match="does not support item assignment"):
            mapping[next(iter(mapping))] = 0
    with pytest.raises(ValueError, match="read-only"):
        model.equations[-1].weights[:] = 0
    trial = cs.Trial(scenario)
    data = trial.data
    data.iloc[:] = 0
    assert trial.data.equals(scenario.sample())


def test_the_implicit_protocol_hides_only_its_causes():
    models = [
        cs.Scenario(generator="implicit", variables=14, density=0.15, bidirected_density=0.05, hidden=2, seed=s).model()
        for s in range(100)
    ]
    assert {len(model.observed) for model in models} == {14}
    # This seed draws no bidirected edge, so there is no cause to hide.
    assert not models[48].hidden


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"hidden": [0] * 3_000_000}, "Too many values"),
        ({"hidden": [0] * 500_000}, "hidden"),
        ({"hidden": 10**18}, "hidden"),
        ({"graph": {"nodes": [{}] * 100_000}}, "Too many nodes"),
        ({"graph": {"nodes": [{"name": "A"}], "edges": [0] * 500_000}}, "edges"),
        ({"blocks": 1400, "block_size": 1, "macro_density": 1}, "1,400"),
        ({"blocks": 1400, "block_size": 1, "macro_density": 1, "error_variance": [0] * 1400}, "1,400"),
    ],
    ids=range(7),
)
def test_a_short_link_is_refused_before_it_expands(fields, message, monkeypatch):
    monkeypatch.setattr("causalsim.models.blocks._draw_interblock_edges", None if "blocks" in fields else lambda *_: ())
    with pytest.raises(cs.CausalSimError, match=message):
        cs.Scenario.from_link(
            encode_payload(json.dumps({"version": 1, "confounders": 0, **fields}).encode()), for_dashboard=True
        )


def test_named_errors_are_never_silently_dropped():
    scenario = cs.Scenario(blocks=2, confounders=2, seed=3, error_variance=[0.5] * 8)
    for settings in ({"blocks": 4}, {"generator": "indegree"}):
        changed, remark = editing.change(scenario, **settings)
        assert set(changed.model().get_error_variances(changed.error_variance).values()) == {0.5}
        assert "New variables get their mean, 0.5" in remark
    assert len(scenario.replace(twin=True, hidden=1).error_variance) == 7
    with pytest.raises(cs.CausalSimError, match="errors are set by name"):
        cs.Study(scenario, {"blocks": [2, 4]})


@pytest.mark.parametrize(
    ("fields", "vary"),
    [({"generator": "implicit"}, {"hidden": [0, 1]}), ({}, {"size": {"a": {"variables": 5}, "b": {"variables": 9}}})],
)
def test_an_axis_that_the_scenario_ignores_is_refused(fields, vary):
    with pytest.raises(cs.CausalSimError, match="would change nothing"):
        cs.Study(cs.Scenario(**fields), vary)
