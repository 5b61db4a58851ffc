"""Each method's SHD on other seeds, since a single sample may be unrepresentative."""

from typing import Any

import streamlit as st

import causalsim as cs
from causalsim.experiments.replication import REPLICATE_COUNT, compute_replicate_shd
from pages._ui import computation_cache, results, text, widgets

# Up to these sizes (rows × nodes, and nodes) the other seeds run automatically. They take seven times the page's time.
AUTORUN_MAX_CELLS, AUTORUN_MAX_NODES = 1_000_000, 40


def render_seed_summary(scenario: cs.Scenario, methods: list[str], settings: dict[str, Any]) -> None:
    node_count = len(scenario.model().dag.nodes)
    is_fast = node_count <= AUTORUN_MAX_NODES and node_count * scenario.n <= AUTORUN_MAX_CELLS
    if not is_fast and not widgets.render_toggle(
        f"One draw may flatter a method. Try {REPLICATE_COUNT} other seeds", "seeds"
    ):
        return
    with st.container(key="notices_of_seeds"):
        table = computation_cache.compute_cached(
            "Trying other seeds", compute_replicate_shd, scenario, methods, **settings
        )
    summaries = [
        "{} {} ({} to {})".format(
            results.get_method_label(method), *map(text.format_number, distances.quantile([0.5, 0, 1]))
        )
        if distances.count()
        else f"{results.get_method_label(method)} refuses them"
        for method, distances in table.items()
    ]
    population = "samples of this model" if scenario.graph else "seeds of these settings"
    text.render_paragraph(
        f"Typical SHD, as the median and range over {REPLICATE_COUNT} other {population}: {'; '.join(summaries)}."
    )
