import math
from itertools import permutations

import numpy as np
import pytest

import causalsim as cs


def enumerate_member_dags(cpdag, required):
    """Every DAG of the class that has the required edges."""
    dags = set()
    for order in permutations(cpdag.nodes):
        dag = cs.Graph([sorted(edge.pair, key=order.index) for edge in cpdag.edges], cpdag.nodes)
        if set(required) <= set(dag.edges) and cs.to_cpdag(dag) == cpdag:
            dags.add(dag)
    return dags


@pytest.mark.parametrize("seed", range(12))
def test_a_cpdags_effects_are_those_of_its_members(seed):
    rng = np.random.default_rng(seed)
    dag = cs.Graph([(a, b) for a in "ABCDE" for b in "ABCDE" if a < b and rng.random() < 0.7], [*"ABCDE"])
    sigma, cpdag = cs.Model.from_dag(dag, seed=seed).covariance(), cs.to_cpdag(dag)
    # Knowledge directs some more edges.
    dags = enumerate_member_dags(cpdag, [edge for edge in dag.edges if seed % 2 and rng.random() < 0.25])
    compelled = set.intersection(*(set(member.edges) for member in dags))
    graph = cs.Graph(
        [edge if edge in compelled else (*edge.pair, "---") for edge in dag.edges], dag.nodes, type="cpdag"
    )
    for x, y in permutations("ABCDE", 2):
        expected = {
            round(cs.slope(sigma, x, y, member.parents(x)), 7) if y in member.descendants(x) else 0 for member in dags
        }
        result = cs.effect_range(graph, cs.Covariance(sigma, 1000), x, y)
        assert set(result.table.slope.round(7)) == expected
        assert result[:2] == pytest.approx((min(expected), max(expected)), abs=1e-6)


def test_a_pag_bounds_only_what_no_hidden_cause_can_move():
    model = cs.Model.from_dag(cs.Graph.parse("A --> X <-- B; X --> Y"))
    pag, data = cs.to_pag(model.dag), cs.Covariance(model.covariance(), 1000)
    assert cs.effect_range(pag, data, "X", "Y")[:2] == pytest.approx([cs.total_effect(model, "X", "Y")] * 2)
    assert cs.effect_range(pag, data, "Y", "A")[:2] == (0, 0)
    assert cs.effect_range(pag, data, "A", "Y")[:2] == (-math.inf, math.inf)
    with pytest.raises(cs.GraphTypeError):
        cs.effect_range(cs.Graph.parse("A <-> X"), data, "A", "X")
