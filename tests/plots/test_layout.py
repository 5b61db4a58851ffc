from itertools import combinations

import causalsim as cs
from causalsim.plots.layout import compute_layered_layout


def test_boxes_do_not_overlap():
    for seed in range(30):
        model = cs.block_model(6, (1, 7), seed=seed)
        for (low, high), (other_low, other_high) in combinations(
            compute_layered_layout(model.dag, model.blocks).boxes.values(), 2
        ):
            gaps = (low - other_high, other_low - high)
            assert max(part for gap in gaps for part in (gap.real, gap.imag)) > 0


def test_blocks_may_form_a_cycle_and_leave_nodes_out():
    layout = compute_layered_layout(cs.Graph.parse("A --> B --> C --> D"), {"odd": ["A", "C"], "even": ["B"]})
    assert len(set(layout.positions.values())) == 4
