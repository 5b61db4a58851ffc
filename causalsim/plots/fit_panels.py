"""Panels for a fit: its title, the edges that background knowledge asserts, and the fitted hidden causes."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import product

from causalsim.discovery.methods import METHODS
from causalsim.errors import format_list
from causalsim.graphs.graph import Edge, Pair
from causalsim.models.model import Model
from causalsim.plots.layout import RADIUS, Layout, compute_half_size
from causalsim.plots.scene import GREEN, GREY, PLAIN, PURPLE, Panel, Scene, Style
lazy from causalsim.discovery.fit import Fit

ASSERTED_STYLES = {
    "required": Style("required by you", GREEN, 4.6),
    "direction": Style("directed by you", PURPLE, 2.8),
}
DECLARED_NONADJACENT = Style("declared apart by you", GREY, 1.3, (1, 6))
LATENT_EDGE = Style("edge of a hidden node", PURPLE, 2.8)


def format_fit_title(fit: Fit) -> str:
    return f"{METHODS[fit.method].label}{format_error_estimate(fit, ', ')}"


def format_error_estimate(fit: Fit, prefix: str) -> str:
    """Return `prefix` and the estimated or user-set error variance, or "" if the method estimates none."""
    if not METHODS[fit.method].estimates_error:
        return ""
    return prefix + "your " * (fit.settings.get("at") is not None) + fit.error_summary


def with_assertions(panel: Panel, asserted: Mapping[Edge, str], nonadjacent: Iterable[Pair]) -> Panel:
    """Return `panel` with the `asserted` edges restyled, and a crossed line for each `nonadjacent` pair."""
    nonadjacent_styles = {Edge(*pair, "---"): DECLARED_NONADJACENT for pair in nonadjacent}
    edges = dict(panel.edges)
    for edge, style in (
        {edge: ASSERTED_STYLES[reason] for edge, reason in asserted.items()} | nonadjacent_styles
    ).items():
        # An edge already styled against a reference keeps its dashes, so both styles are visible.
        if (previous := edges.get(edge, PLAIN)) != PLAIN:
            style = style._replace(
                legend=f"{previous.legend}, {style.legend}", width=previous.width, dashes=previous.dashes
            )
        edges[edge] = style
    tooltips = {edge: f"{edge.source} and {edge.target}: {DECLARED_NONADJACENT.legend}" for edge in nonadjacent_styles}
    return replace(
        panel,
        edges=edges,
        labels={**panel.labels, **dict.fromkeys(nonadjacent_styles, "×")},
        tooltips={**panel.tooltips, **tooltips},
    )


def build_latent_causes_scene(truth: Model, fitted: Model, layout: Layout, title: str) -> Scene:
    """Build a scene of `truth` beside `fitted`, which has the same observed nodes, highlighting hidden nodes' edges."""
    # Rename a fitted hidden node whose name collides with a true node's.
    names = {name: name for name in fitted.dag.nodes}
    for cause in fitted.hidden:
        while names[cause] in layout.positions:
            names[cause] += "′"
    positions = dict(layout.positions)
    for cause in fitted.hidden:
        child_positions = [positions[name] for name in fitted.dag.children(cause) if name in fitted.observed] or [0j]
        positions[names[cause]] = _find_free_position(positions, sum(child_positions) / len(child_positions))
    panels = (
        _build_latent_panel(truth, "Truth", {name: name for name in truth.dag.nodes}),
        _build_latent_panel(fitted, title, names),
    )
    return Scene(Layout(positions, layout.blocks), panels)


def _build_latent_panel(model: Model, title: str, names: Mapping[str, str]) -> Panel:
    hidden = set(model.hidden)
    edges = {
        Edge(names[a], names[b], kind): PLAIN if hidden.isdisjoint((a, b)) else LATENT_EDGE
        for a, b, kind in model.dag.edges
    }
    causes = [names[name] for name in model.hidden]
    note = f"Hidden: {format_list(causes, 6)}" if causes else "Nothing hidden"
    return Panel(title, list(names.values()), edges, note, causes, selected=model.selected)


def _find_free_position(positions: Mapping[str, complex], target: complex) -> complex:
    """Return the grid point nearest to `target` that leaves room for an arrow to every node in `positions`."""
    clearance = 2.2 * RADIUS

    def is_free(candidate: complex) -> bool:
        return all(
            abs((candidate - position).real) > compute_half_size(name).real + clearance
            or abs((candidate - position).imag) > RADIUS + clearance
            for name, position in positions.items()
        )

    offsets = sorted((complex(*offset) * RADIUS for offset in product(range(-16, 17), repeat=2)), key=abs)
    fallback = complex(target.real, min(position.imag for position in positions.values()) - 2 * clearance)
    return next(filter(is_free, (target + offset for offset in offsets)), fallback)
