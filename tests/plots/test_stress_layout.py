from itertools import combinations, pairwise

import numpy as np
import pytest

import causalsim as cs
from causalsim.plots.layout import compute_circular_layout, compute_half_size
from causalsim.plots.stress_layout import compute_stress_layout


def generate_tree(count, seed, name="{}".format):
    """A random tree whose order of nodes says nothing of its shape."""
    rng = np.random.default_rng(seed)
    names = [name(index) for index in range(count)]
    order = rng.permutation(names).tolist()
    return names, [(order[rng.integers(index)], order[index]) for index in range(1, count)]


def count_crossings(layout, edges):
    def separates_endpoints(a, b, c, d):
        return ((b - a).conjugate() * (c - a)).imag * ((b - a).conjugate() * (d - a)).imag < -1e-6

    lines = [(layout.positions[a], layout.positions[b]) for a, b in edges]
    return sum(
        separates_endpoints(*one, *other) and separates_endpoints(*other, *one) for one, other in combinations(lines, 2)
    )


@pytest.mark.parametrize("count", [0, 1, 2, 3, 12, 40, 120])
@pytest.mark.parametrize("has_edges", [False, True])
def test_nodes_never_overlap(count, has_edges):
    names, edges = generate_tree(count, count, lambda positions: f"{'long name ' * (positions % 4)}{positions}")
    positions = compute_stress_layout([cs.Graph(edges if has_edges else [], nodes=names)]).positions
    assert list(positions) == names
    for a, b in combinations(names, 2):
        offset, min_offset = positions[a] - positions[b], compute_half_size(a) + compute_half_size(b)
        assert abs(offset.real) > min_offset.real or abs(offset.imag) > min_offset.imag


def test_far_fewer_edges_cross_than_in_a_circular_layout():
    trees = [generate_tree(20, seed) for seed in range(20)]
    learned = sum(
        count_crossings(compute_stress_layout([cs.Graph(edges, nodes=names)]), edges) for names, edges in trees
    )
    assert learned < sum(count_crossings(compute_circular_layout(names), edges) for names, edges in trees) / 8


def test_layout_is_stable_when_an_edge_is_added():
    displacements = []
    for seed in range(20):
        names, edges = generate_tree(20, seed)
        graphs = [cs.Graph(edges[:-1], nodes=names), cs.Graph(edges, nodes=names)]
        before, after = (np.array([*compute_stress_layout(graphs[:count]).positions.values()]) for count in (1, 2))
        displacements.append(abs(after - before).mean() / np.ptp(before.real))
        assert np.corrcoef(before.real, after.real)[0, 1] > 0.5 < np.corrcoef(before.imag, after.imag)[0, 1]
    assert np.mean(displacements) < 0.1


def test_long_names_leave_room_for_arrowheads_between_rows():
    names = [f"a rather long column name {item}" for item in range(8)]
    positions = compute_stress_layout([cs.Graph(list(pairwise(names)))]).positions.values()
    rows = sorted({item.imag for item in positions})
    assert min(low - high for high, low in pairwise(rows)) >= 3 * compute_half_size(names[0]).imag
