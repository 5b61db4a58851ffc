"""Measurement error as a graph (Shin et al. 2025): each variable is latent and has one measured child, its anchor."""

from causalsim.graphs.arguments import GraphLike, resolve_roles
from causalsim.graphs.class_members import check_mixed_graph
from causalsim.graphs.graph import Graph
from causalsim.graphs.mag import to_mag


def anchored_dag(model: GraphLike) -> Graph:
    """Return the DAG with one more child, the measurement X′, of each observed node X.

    Parameters
    ----------
    model
        A DAG, as a `Graph`, `Model` or `Diagram`. Hidden and selected nodes get no measurement.

    Returns
    -------
    Graph
        The DAG over the true variables and their measurements.

    Examples
    --------
    >>> import causalsim as cs
    >>> print(cs.anchored_dag(cs.Graph.parse("A --> B")))
    A --> "A′"; A --> B; B --> "B′"
    """
    dag, hidden, selected = resolve_roles(model, argument="model")
    return Graph([*dag.edges, *_build_anchor_names(dag, [*hidden, *selected]).items()], dag.nodes)


def anchored_moral_graph(model: GraphLike) -> Graph:
    """Return the large-sample skeleton that PC finds when every variable is measured with error.

    Two variables are adjacent if no set of measurements d-separates their measurements. This is the skeleton of the
    anchored DAG's MAG with all true variables hidden (Shin et al. 2025).

    Parameters
    ----------
    model
        A DAG, as a `Graph`, or as a `Model` or `Diagram` with its hidden and selected nodes.

    Returns
    -------
    Graph
        An undirected graph over the observed variables, under the true variables' names.

    Examples
    --------
    >>> import causalsim as cs
    >>> print(cs.anchored_moral_graph(cs.Graph.parse("A --> B --> C <-- D")))
    A --- B; A --- C; B --- C; C --- D
    """
    dag, hidden, selected = resolve_roles(model, argument="model")
    anchors = _build_anchor_names(dag, [*hidden, *selected])
    original_names = {anchor: name for name, anchor in anchors.items()}
    mag = to_mag(anchored_dag(model), dag.nodes, selected)
    return Graph([(original_names[a], original_names[b], "---") for a, b, _ in mag.edges], anchors)


def _build_anchor_names(dag: Graph, unobserved: list[str]) -> dict[str, str]:
    """Map each observed node to the name of its measurement, which no node of `dag` has."""
    check_mixed_graph(dag, "dag", purpose="Anchoring")
    primes = "′" * (1 + max((name.count("′") for name in dag.nodes), default=0))
    return {name: name + primes for name in dag.without(unobserved).nodes}
