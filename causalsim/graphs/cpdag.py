"""The Markov equivalence class of a DAG."""

from causalsim.graphs.arguments import GraphLike, resolve_fully_observed
from causalsim.graphs.bitsets import iter_indices
from causalsim.graphs.graph import Graph
from causalsim.graphs.marks import EndpointMarks


def to_cpdag(dag: GraphLike) -> Graph:
    """Return the completed partially directed acyclic graph (CPDAG) of a DAG's Markov equivalence class.

    Keeps the unshielded colliders and closes under the rules of Meek (1995), in time near linear in the edges.

    Parameters
    ----------
    dag
        A DAG or CPDAG, or a `Model` or `Diagram` in which every node is observed.

    Returns
    -------
    Graph
        The CPDAG: `-->` where all Markov equivalent DAGs agree, and `---` elsewhere.

    Raises
    ------
    CausalSimError
        If the model or diagram has hidden or selected nodes. `to_pag` gives its equivalence class.

    Examples
    --------
    >>> import causalsim as cs
    >>> print(cs.to_cpdag(cs.Graph.parse("A --> B --> D --> E; C --> D")))
    A --- B; B --> D; C --> D; D --> E
    """
    dag = resolve_fully_observed(dag, purpose="A CPDAG, unlike the PAG of to_pag,", argument="dag")
    dag.require_type("dag", "cpdag", purpose="A CPDAG")
    marks = EndpointMarks(dag.adjacency.adjacent)
    for b in reversed(dag.topological_indices):
        for a in iter_indices(dag.adjacency.parents[b]):
            if dag.adjacency.parents[b] & marks.get_nonadjacent(a):
                marks.orient_edge(a, b)
    marks.propagate_orientations(marks.orient_edge)
    return marks.to_graph(dag.nodes, "---", dag.nodes)
