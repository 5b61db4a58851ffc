"""The sentence and the definitions that go with a DAG beside one of its `VIEWS`, in the dashboard and in exports."""

from causalsim.errors import format_list
from causalsim.models.model import Model
from causalsim.plots.panels import VIEWS
from causalsim.plots.scene import BY_SELECTION, MISSING, Panel
from causalsim.stats.number_format import format_count

GRAPH_TERMS = frozendict(
    {
        "DAG": "a directed acyclic graph, in which an arrow is a direct cause.",
        "Confounder": "a common cause of two or more nodes.",
        "Selection": "only the rows where a node is high enter the sample. For a node with children, "
        "a new child that follows it closely is selected on instead.",
        "MAG": "the maximal ancestral graph, which is what the DAG implies for the observed variables alone. A "
        "bidirected edge (↔) joins two that share a hidden cause, neither causing the other.",
        "PAG": "a partial ancestral graph, the most that independence tests can reveal when causes may be hidden.",
        "Circle mark": "an end of an edge that the data leave open, so it could be an arrowhead or a tail.",
    }
)


def summarize_view(model: Model, view: str, panel: Panel) -> str:
    """Describe `panel`, which is `build_view_panel(model, view)`."""
    if view == "PAG":
        circle_count = sum(edge.kind.count("o") for edge in panel.edges)
        return (
            "The PAG is the most that independence tests can reveal: "
            f"{circle_count} of its {2 * len(panel.edges)} edge ends stay undecided, and are drawn as circles."
        )
    if VIEWS[view].is_approximation:
        return _summarize_approximation(model, view, panel)
    if model.selected:
        return _summarize_selection(model, view, panel)
    if not model.hidden:
        return (
            "Nothing is hidden, so the two graphs are the same. "
            f"The squares are confounders, nodes with two or more children: there are {len(model.confounders)}."
        )
    created = [edge for edge in panel.edges if edge.kind == "<->" or edge.pair not in model.dag.pairs]
    bidirected_count = sum(edge.kind == "<->" for edge in created)
    return (
        f"Hiding {format_list(model.hidden, 5)} creates {format_count(bidirected_count, 'bidirected edge')} and "
        f"{format_count(len(created) - bidirected_count, 'directed edge')} among the "
        f"{format_count(len(model.observed), 'observed node')}."
    )


def _summarize_approximation(model: Model, view: str, panel: Panel) -> str:
    missing_count = sum(style == MISSING for style in panel.edges.values())
    method = "Algorithm 1 of Sun et al. (2025)" if view == "Algorithm 1" else "Simply deleting the hidden nodes"
    method += ", with no regard for selection," * bool(model.selected)
    if not missing_count:
        outcome = "join the right pairs" if model.selected else "give the true ancestral graph"
        return f"{method} happens to {outcome} here."
    return f"{method} misses {format_count(missing_count, 'edge')}, so it claims independencies that are false."


def _summarize_selection(model: Model, view: str, panel: Panel) -> str:
    prefix = f"Keeping the {model.kept_share:.0%} of rows with the highest {format_list(model.selected, 5)}"
    if view == "Projection":
        return f"{prefix} opens paths that a latent projection does not draw. The MAG draws them."
    created_count = sum(style == BY_SELECTION for style in panel.edges.values())
    has_undirected_edge = any(edge.kind == "---" for edge in panel.edges)
    return (
        f"{prefix} joins {format_count(created_count, 'pair')} that could otherwise be separated."
        + " A line with no arrowhead joins two causes of being kept." * has_undirected_edge
    )
