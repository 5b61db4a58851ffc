"""Adjustment sets for the total effect of one treatment on one outcome.

All use the proper back-door graph (van der Zander, Liśkiewicz and Textor 2019), and cost a few traversals. For a
CPDAG, MAG or PAG, the result holds in every DAG that it represents (Perković, Textor, Kalisch and Maathuis 2018).

`selected` nodes are always conditioned on: a set is valid if its union with them is. In a linear Gaussian model, the
regression coefficient in the selected rows is then the total effect.
"""

from typing import Literal, NamedTuple

from causalsim.errors import CausalSimError, check_choice, format_list
from causalsim.graphs.arguments import (
    GraphLike,
    check_node_name,
    parse_node_names,
    resolve_graph,
    resolve_roles,
)
from causalsim.graphs.bitsets import compute_closure, compute_union
from causalsim.graphs.class_members import check_mixed_graph, check_no_selection, find_class_member
from causalsim.graphs.graph import Graph, Names
from causalsim.graphs.mag import is_ancestral, to_mag
from causalsim.graphs.possible_paths import find_possible_descendants
from causalsim.graphs.separation import find_open_path, find_separator, get_disjoint_masks, is_separated
from causalsim.graphs.traversal import Path, get_reached_nodes, trace_path, traverse_graph
from causalsim.graphs.types import GraphTypeError


class BackDoorGraph(NamedTuple):
    """The proper back-door graph: `member` without the first edge of each causal path.

    `forbidden` is the bit set of the nodes that may not be adjusted for. `is_amenable` is false, and no set is valid,
    if a causal path may start with an unoriented or invisible edge, or if a `selected` node is forbidden.
    """

    graph: Graph
    forbidden: int
    member: Graph
    is_amenable: bool
    selected: int


def is_adjustment_set(
    dag: GraphLike, treatment: str, outcome: str, given: Names = (), *, selected: Names | None = None
) -> bool:
    """Test whether adjusting for `given` identifies the total effect (the adjustment criterion; Shpitser et al. 2010).

    Parameters
    ----------
    dag
        A graph of any type, or a `Model` or `Diagram`, which also supplies its roles.
    treatment, outcome
        The names of the cause and the effect.
    given
        Names of the covariates to adjust for.
    selected
        Names of the selection nodes, which are always conditioned on. By default, those of the model or diagram.

    Returns
    -------
    bool
        Whether `given` is a valid adjustment set in every DAG that the graph represents.

    Raises
    ------
    CausalSimError
        If the model or diagram hides the treatment, the outcome or a node in `given`.

    Examples
    --------
    >>> import causalsim as cs
    >>> dag = cs.Graph.parse("X --> M --> Y; X <-- Z --> Y")
    >>> [cs.is_adjustment_set(dag, "X", "Y", given) for given in ([], ["Z"], ["Z", "M"])]
    [False, True, False]
    >>> [cs.is_adjustment_set(cs.Graph.parse("X --> Y", type=type), "X", "Y") for type in ("dag", "mag")]
    [True, False]
    """
    dag, given = _resolve_adjustment(dag, treatment, outcome, given, selected)
    back_door, forbidden, _, is_amenable, _ = build_back_door_graph(dag, treatment, outcome)
    return is_separated(back_door, treatment, outcome, given) and is_amenable and not dag.get_mask(given) & forbidden


def forbidden_nodes(dag: GraphLike, treatment: str, outcome: str) -> tuple[str, ...]:
    """Return the forbidden set: the nodes that may lie on a causal path, and their possible descendants.

    Parameters
    ----------
    dag
        A graph of any type, or a `Model` or `Diagram`. The forbidden set does not depend on the roles.
    treatment, outcome
        The names of the cause and the effect.

    Returns
    -------
    tuple of str
        The nodes, other than `treatment` and `outcome`, that would invalidate any adjustment set.

    Examples
    --------
    >>> import causalsim as cs
    >>> cs.forbidden_nodes(cs.Graph.parse("X --> M --> Y; M --> D; X <-- Z --> Y"), "X", "Y")
    ('M', 'D')
    """
    dag = resolve_graph(dag, argument="dag")
    return dag.get_names(build_back_door_graph(dag, treatment, outcome).forbidden & ~dag.get_mask([treatment, outcome]))


def find_biasing_path(
    dag: GraphLike, treatment: str, outcome: str, given: Names = (), *, selected: Names | None = None
) -> Path | None:
    """Find a shortest non-causal path from `treatment` to `outcome` that is open conditional on `given`.

    Parameters
    ----------
    dag
        A DAG or ADMG, or a `Model` or `Diagram`, which also supplies its roles.
    treatment, outcome
        The names of the cause and the effect.
    given
        Names of the covariates to adjust for.
    selected
        Names of the selection nodes, which are always conditioned on. By default, those of the model or diagram.

    Returns
    -------
    Path or None
        The path, or None if `given` blocks every path of the proper back-door graph.

    Raises
    ------
    CausalSimError
        If the model or diagram hides the treatment, the outcome or a node in `given`.

    Examples
    --------
    >>> import causalsim as cs
    >>> print(cs.find_biasing_path(cs.Graph.parse("X --> Y; X <-- Z --> Y"), "X", "Y"))
    X <-- Z --> Y
    """
    dag, given = _resolve_adjustment(dag, treatment, outcome, given, selected)
    check_mixed_graph(dag, "dag", "admg", purpose="A biasing path")
    return find_open_path(build_back_door_graph(dag, treatment, outcome).graph, treatment, outcome, given)


def find_unblockable_path(
    dag: GraphLike, treatment: str, outcome: str, *, hidden: Names | None = None, selected: Names | None = None
) -> Path | None:
    """Find a non-causal path that rules out every adjustment set of observed nodes.

    If a selected node descends from a causal path, the result is the path from there to that node, as in `Y --> S`.

    Parameters
    ----------
    dag
        A DAG or ADMG, or a `Model` or `Diagram`, which also supplies its roles.
    treatment, outcome
        The names of the cause and the effect.
    hidden
        Names of the latent nodes. By default, those of the model or diagram.
    selected
        Names of the selection nodes, which are always conditioned on. By default, those of the model or diagram.

    Returns
    -------
    Path or None
        The path, or None if an adjustment set exists.

    Examples
    --------
    >>> import causalsim as cs
    >>> print(cs.find_unblockable_path(cs.Graph.parse("X --> Y; X <-- U --> Y"), "X", "Y", hidden=["U"]))
    X <-- U --> Y
    """
    dag, hidden, selected = resolve_roles(dag, hidden, selected, argument="dag")
    check_mixed_graph(dag, "dag", "admg", purpose="A biasing path")
    back_door, forbidden, _, is_amenable, given = build_back_door_graph(dag, treatment, outcome, hidden, selected)
    if not is_amenable:
        causal = find_causal_nodes(dag, dag.get_mask(treatment), dag.get_mask(outcome))
        return trace_path(dag, traverse_graph(dag, causal, colliders=0, blocked=0, first_kind="-->"), given)
    within = compute_union(dag.ancestor_masks, dag.get_mask([treatment, outcome]) | given)
    tree = traverse_graph(back_door, dag.get_mask(treatment), colliders=within, blocked=~forbidden, within=within)
    return trace_path(dag, tree, dag.get_mask(outcome))


def find_adjustment_set(
    dag: GraphLike,
    treatment: str,
    outcome: str,
    *,
    hidden: Names | None = None,
    selected: Names | None = None,
    kind: Literal["minimal", "optimal"] = "minimal",
) -> tuple[str, ...] | None:
    """Find an adjustment set of observed nodes for the total effect of `treatment` on `outcome`.

    Parameters
    ----------
    dag
        A graph of any type, or a `Model` or `Diagram`, which also supplies its roles.
    treatment, outcome
        The names of the cause and the effect.
    hidden
        Names of the latent nodes. By default, those of the model or diagram.
    selected
        Names of the selection nodes, which are always conditioned on. By default, those of the model or diagram.
    kind
        `"minimal"` gives a set from which no node can be dropped. `"optimal"` gives the O-set (Henckel et al. 2022;
        Runge 2021). It has the least asymptotic variance whenever one set has that for all weights, which is always the
        case without hidden nodes.

    Returns
    -------
    tuple of str or None
        The set, which may be empty, or None if there is no valid set.

    Examples
    --------
    >>> import causalsim as cs
    >>> dag = cs.Graph.parse("X --> Y; X <-- A --> B --> Y <-- C")
    >>> [cs.find_adjustment_set(dag, "X", "Y", kind=kind) for kind in ("minimal", "optimal")]
    [('A',), ('B', 'C')]
    """
    dag, hidden, selected = resolve_roles(dag, hidden, selected, argument="dag")
    check_choice("kind", kind, ("minimal", "optimal"))
    back_door, forbidden, member, is_amenable, given = build_back_door_graph(dag, treatment, outcome, hidden, selected)
    if not is_amenable:
        return None
    minimal = find_separator(
        back_door, treatment, outcome, hidden=dag.get_names(forbidden), selected=dag.get_names(given)
    )
    if minimal is None or kind == "minimal":
        return minimal
    x, y = dag.get_mask(treatment), dag.get_mask(outcome)
    ancestors = compute_union(member.ancestor_masks, x | y | given)
    # Beyond the ancestors, a node surely lowers the variance only if it is conditionally independent of the treatment.
    conditioned = ancestors & ~forbidden
    informative = get_reached_nodes(traverse_graph(member, x, colliders=conditioned, blocked=conditioned))
    informative |= compute_closure(member.adjacency.children, y)
    within = ancestors | ~informative
    tree = traverse_graph(back_door, y, colliders=within, blocked=~forbidden, within=within)
    return dag.get_names(get_reached_nodes(tree) & ~(forbidden | given))


def _resolve_adjustment(
    source: GraphLike, treatment: str, outcome: str, given: Names, selected: Names | None
) -> tuple[Graph, tuple[str, ...]]:
    """Return the graph and the conditioning set, which is `given` plus the selected nodes. Reject hidden nodes."""
    graph, hidden, selected = resolve_roles(source, selected=selected, argument="dag")
    given = parse_node_names("given", given)
    query = {"treatment": [check_node_name("treatment", treatment)], "outcome": [check_node_name("outcome", outcome)]}
    for argument, names in (*query.items(), ("given", given)):
        if unobserved := [name for name in names if name in hidden and name not in selected]:
            raise CausalSimError(
                f"{argument} must be observed, but dag hides {format_list(unobserved)}. "
                "Pass its .graph to ignore the roles."
            )
    return graph, (*given, *selected)


def build_back_door_graph(
    graph: Graph, treatment: str, outcome: str, hidden: Names = (), selected: Names = ()
) -> BackDoorGraph:
    """Build it from one class member: a set without forbidden nodes is valid in all members or in none."""
    member = find_class_member(graph)
    x, y, given = get_disjoint_masks(
        graph, check_node_name("treatment", treatment), check_node_name("outcome", outcome), selected
    )
    hidden_mask = graph.get_mask(hidden) & ~given
    if hidden_endpoints := graph.get_names(hidden_mask & (x | y)):
        raise CausalSimError(
            f"The treatment and outcome must be observed, but {format_list(hidden_endpoints)} is hidden."
        )
    causal = find_causal_nodes(member, x, y)
    if graph.type in ("dag", "admg"):
        forbidden, is_amenable = compute_closure(graph.adjacency.children, causal), True
    else:
        _check_equivalence_class(graph, member)
        forbidden, is_amenable = find_possible_descendants(graph, x, y)
    first_edges = {(treatment, name, "-->") for name in graph.get_names(causal)}
    back_door = Graph.build_unchecked((edge for edge in member.edges if edge not in first_edges), graph.nodes, "admg")
    return BackDoorGraph(
        back_door, forbidden | x | y | hidden_mask, member, is_amenable and not given & forbidden, given
    )


def find_causal_nodes(graph: Graph, x: int, y: int) -> int:
    """Return the bit set of the nodes on directed paths from `x` to `y`, excluding `x`."""
    return compute_closure(graph.adjacency.children, x) & compute_union(graph.ancestor_masks, y) & ~x


def _check_equivalence_class(graph: Graph, member: Graph) -> None:
    if graph.type != "cpdag":
        check_no_selection(graph, "Adjustment")
        if not is_ancestral(member) or to_mag(member) != member:
            problem = "it is not ancestral, or it lacks an edge between two nodes that no set separates"
            raise GraphTypeError(f"No DAG has this {graph.type.upper()}: {problem}.", graph.type)
