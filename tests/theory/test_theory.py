import math
from itertools import pairwise

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.stats import ortho_group

import causalsim as cs
from causalsim.theory.coverage import REGIONS, compute_region_slice
from tests import reference


def test_treks_match_exhaustive_enumeration():
    for seed in range(40):
        model = reference.generate_model(seed, nodes=7, density=0.55, hidden=0)
        digraph = model.dag.to_networkx()

        def compute_path_products(top, end, model=model, digraph=digraph):
            return [
                math.prod(map(model.coefficients.get, pairwise(path)))
                for path in nx.all_simple_paths(digraph, top, end)
            ]

        trek_values = [
            v * a * b
            for top, v in model.noise_variance.items()
            for a in compute_path_products(top, "V0")
            for b in compute_path_products(top, "V1")
        ]
        result = cs.treks(model, "V0", "V1", limit=5)
        assert result.total == len(trek_values)
        assert [trek.value for trek in result.largest] == pytest.approx(sorted(trek_values, key=abs, reverse=True)[:5])
        assert sum(trek.value for trek in result.largest) + result.remainder == pytest.approx(model.covariance().V0.V1)


def test_treks_are_counted_without_being_listed():
    model = cs.block_model(1, 60, micro_density=1)
    assert cs.treks(model, *model.dag.topological_order()[-2:]).total > 2**100


def test_equivalent_systems_have_other_weights_and_the_same_covariance():
    for seed in range(20):
        model = reference.generate_model(seed, nodes=9, density=0.6, hidden=3)
        same = cs.equivalent_system(model, "same")
        for kind, rotation in [
            ("mixed", 0),
            ("residual", 0),
            ("rotated", 40),
            ("rotated", ortho_group.rvs(3, random_state=seed)),
        ]:
            other = cs.equivalent_system(model, kind, rotation=rotation)
            assert np.abs(other.covariance() - model.covariance()).to_numpy().max() < 1e-10
            assert np.abs(other.weights - same.weights).to_numpy().max() > 0.01


def test_the_residual_system_decorrelates_hidden_from_observed():
    system = cs.equivalent_system(reference.generate_model(1, density=0.6), "residual")
    assert reference.compute_covariance(system.weights, system.omega)[:5, 5:] == pytest.approx(0, abs=1e-12)


def test_one_hidden_cause_fixes_a_sign():
    products = cs.sign_products()
    assert (products < 0).mean().tolist() == pytest.approx([0, 0.5], abs=0.04)


def test_draws_lie_in_their_regions_whose_volumes_are_known():
    for name, inside in REGIONS.items():
        assert inside(*cs.coverage_draws(name, loading_sd=5).T).all()
    assert not REGIONS["dominant"](*cs.coverage_draws("two causes").T).all()
    # The whole body has volume π² / 2, the dominant part π² / 4 + 1, and one cause reaches 4 × 1/4.
    assert [cs.coverage_share(name) for name in REGIONS] == pytest.approx(
        [0.5 + 2 / np.pi**2, 2 / np.pi**2, 1], abs=0.003
    )


@pytest.mark.parametrize("r23", [-0.9, -0.3, 0.2, 0.7])
@pytest.mark.parametrize("name", REGIONS)
def test_a_slice_outlines_its_region(name, r23):
    a, b = compute_region_slice(name, r23)
    axis = (np.arange(600) + 0.5) / 300 - 1
    area = abs(a @ np.roll(b, 1) - b @ np.roll(a, 1)) / 2
    assert area == pytest.approx(4 * REGIONS[name](axis[:, None], axis, r23).mean(), abs=0.01)
    assert not REGIONS[name](1.01 * a, 1.01 * b, r23)[a * b * r23 > 0.999 * r23 * r23].any()
    assert REGIONS[name](0.99 * a, 0.99 * b, r23).mean() > 0.85


def test_the_papers_false_bounds_fail_on_one_edge():
    table = cs.Spectra([[0, 0], [2, 0]], np.eye(2)).bounds()
    violated = table[table.verdict == "violated"]
    assert violated[["value", "bound"]].to_numpy() == pytest.approx(np.array([[5.83, 3], [5, 2]]), abs=0.01)
    assert table.verdict.iloc[-1] == "says nothing"


def test_no_proved_bound_fails_under_dominance():
    stack = cs.implicit_ensemble(8, max_weight=2, draws=100)
    for weights, omega in zip(stack.weights, stack.omega, strict=True):
        table = cs.Spectra(weights, omega).bounds()
        assert "violated" not in set(table.verdict[table.proved])


def test_only_block_graphs_confound_ancestrally_related_pairs():
    structures = cs.structure_ensemble(draws=200)
    assert structures.uniform_related == 0 < structures.block_related
    assert structures.block_degrees.mean() == pytest.approx(structures.uniform_degrees.mean(), rel=0.03)


def test_sortability_matches_causaldisco():
    for case in reference.load_json("sortability.json"):
        sigma, dag = (
            pd.DataFrame(case["covariance"], case["nodes"], case["nodes"]),
            cs.Graph(case["edges"], case["nodes"]),
        )
        assert (cs.varsortability(sigma, dag), cs.r2_sortability(sigma, dag)) == pytest.approx(
            (case["var"], case["r2"])
        )
