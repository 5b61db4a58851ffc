"""A graph annotated with the implied conditional independencies that the data reject."""

from collections.abc import Collection

import pandas as pd

from causalsim.graphs.explanations import Independence
from causalsim.graphs.graph import Edge, Graph
from causalsim.plots.scene import EXTRA, Panel

VIOLATED = EXTRA._replace(legend="dependent, though the graph says not")
MAX_DRAWN_VIOLATIONS = 12


def build_violations_panel(graph: Graph, hidden: Collection[str], independencies: pd.DataFrame) -> Panel:
    """A dashed line, with its partial correlation, for each of the worst violations in a `GraphCheck`'s table."""
    failed, labels, tooltips = independencies[independencies.violated], {}, {}
    for row in failed.head(MAX_DRAWN_VIOLATIONS).to_dict("records"):
        edge = Edge(min(row["x"], row["y"]), max(row["x"], row["y"]), "---")
        labels[edge] = f"{row['correlation']:.2f}".replace("-", "−")
        tooltips[edge] = f"{Independence(row['x'], row['y'], row['given'])} fails: partial correlation {labels[edge]}"
    edges = {**Panel.from_graph(graph, hidden=hidden).edges, **dict.fromkeys(labels, VIOLATED)}
    note = f"The worst {len(labels)} of {len(failed):,} violations" * (len(failed) > len(labels))
    return Panel("", graph.nodes, edges, note, hidden, tooltips=tooltips, labels=labels)
