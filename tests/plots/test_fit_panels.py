import causalsim as cs
from causalsim.plots.fit_panels import (
    ASSERTED_STYLES,
    DECLARED_NONADJACENT,
    LATENT_EDGE,
    build_latent_causes_scene,
    with_assertions,
)
from causalsim.plots.layout import RADIUS, compute_layered_layout
from causalsim.plots.panels import build_skeleton_panel
from causalsim.plots.scene import EXTRA, PLAIN, Scene


def test_asserted_edges_are_styled_and_extra_edges_keep_their_dashes():
    fitted = cs.Graph.parse("A --> B; B --> C; C --> D")
    first, second, third = fitted.edges
    panel = build_skeleton_panel(cs.Graph.parse("A --> B --> C; D"), fitted, "")
    panel = with_assertions(panel, {first: "required", third: "direction"}, [("A", "D")])
    assert [panel.edges[edge] for edge in (first, second, ("A", "D", "---"))] == [
        ASSERTED_STYLES["required"],
        PLAIN,
        DECLARED_NONADJACENT,
    ]
    assert (panel.edges[third].colour, panel.edges[third].dashes) == (ASSERTED_STYLES["direction"].colour, EXTRA.dashes)
    svg = cs.to_svg(Scene(compute_layered_layout(fitted), (panel,)))
    assert all(legend in svg for legend in ("required by you", "extra, directed by you", "declared apart by you"))


def test_a_fitted_latent_node_has_a_distinct_name_and_position():
    truth = cs.Model.from_dag(cs.Graph.parse("A <-- H1 --> B --> C")).hide(["H1"])
    fitted = cs.Model.from_dag(cs.Graph.parse("A <-- H1 --> C; A <-- H2 --> C; B --> C")).hide(["H1", "H2"])
    scene = build_latent_causes_scene(truth, fitted, compute_layered_layout(truth.dag), "Found")
    assert [list(panel.hidden) for panel in scene.panels] == [["H1"], ["H1′", "H2"]]
    highlighted = {edge[:2] for edge, style in scene.panels[1].edges.items() if style == LATENT_EDGE}
    assert highlighted == {(cause, name) for cause in ("H1′", "H2") for name in "AC"}
    positions = list(scene.layout.positions.values())
    assert len(positions) == 6 and min(abs(a - b) for k, a in enumerate(positions) for b in positions[:k]) > 2 * RADIUS
