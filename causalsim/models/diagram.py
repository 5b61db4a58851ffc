"""A graph with its annotations (roles, positions, blocks and weights), as a graph file or a scenario stores it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import pandas as pd

from causalsim.display import NotebookDisplay
from causalsim.errors import CausalSimError, as_tuple, check_number, check_type, format_list, format_value
from causalsim.graphs.arguments import GraphLike, parse_node_names, resolve_graph
from causalsim.graphs.graph import Edge, Graph, Names, Pair
from causalsim.graphs.roles import Roles
from causalsim.models.constraints import NO_CONSTRAINTS, ParameterConstraints
from causalsim.models.model import Model
from causalsim.models.parameters import Binary, parse_thresholds

type Point = tuple[float, float]


@dataclass(frozen=True, init=False)
class Diagram(NotebookDisplay):
    """A graph with its node roles and optional positions, blocks, weights and noise variances.

    Each mapping may cover only some of the nodes or edges.

    Parameters
    ----------
    graph
        The graph. A `Model` or `Diagram` also supplies the defaults of `roles` and `binary`.
    roles
        The hidden, selected, exposure, outcome and adjusted nodes.
    positions
        Each node's `(x, y)`, with y increasing downward.
    blocks
        The node names of each block.
    weights
        The weight of each `-->` edge, by `(cause, effect)`.
    shared_weights
        For each `<->` edge, by sorted pair, the weights of its hidden cause on the first node and on the second.
    noise_variance
        Each node's noise variance.
    binary
        The binary nodes with their thresholds, as in `Model`.
    zoom
        The factors for x and y that convert `positions` to pixels.
    constraints
        The fixed values and equality labels of a lavaan script, which `check_graph` applies. It ignores `weights`.
    **by_role
        One role by its own keyword, as in `Diagram(graph, hidden=["U"])`. It overrides that role in `roles`.

    Examples
    --------
    >>> import causalsim as cs
    >>> cs.Diagram(cs.Graph.parse("X <-- U --> Y"), hidden="U").hidden
    ('U',)
    """

    graph: Graph
    roles: Roles
    positions: Mapping[str, Point]
    blocks: Mapping[str, tuple[str, ...]]
    weights: Mapping[Pair, float]
    shared_weights: Mapping[Pair, tuple[float, float]]
    noise_variance: Mapping[str, float]
    binary: Mapping[str, float]
    zoom: Point
    constraints: ParameterConstraints

    def __init__(
        self,
        graph: GraphLike,
        *,
        roles: Roles | None = None,
        positions: Mapping[str, Point] = frozendict(),
        blocks: Mapping[str, Iterable[str]] = frozendict(),
        weights: Mapping[Pair, float] = frozendict(),
        shared_weights: Mapping[Pair, tuple[float, float]] = frozendict(),
        noise_variance: Mapping[str, float] = frozendict(),
        binary: Binary | None = None,
        zoom: Point = (1.0, 1.0),
        constraints: ParameterConstraints = NO_CONSTRAINTS,
        **by_role: Names,
    ) -> None:
        self.__dict__["graph"] = resolve_graph(graph)
        roles = getattr(graph, "roles", Roles()) if roles is None else roles
        check_type("roles", roles, Roles)
        check_type("constraints", constraints, ParameterConstraints)
        self.__dict__.update(
            roles=replace(roles, **{role: parse_node_names(role, names) for role, names in by_role.items()}),
            positions=frozendict(
                (name, _validate_pair("positions", point)) for name, point in _get_items("positions", positions)
            ),
            blocks=frozendict(
                (block, parse_node_names("blocks", names)) for block, names in _get_items("blocks", blocks)
            ),
            weights=_validate_numbers("weights", weights),
            shared_weights=frozendict(
                (pair, _validate_pair("shared_weights", values))
                for pair, values in _get_items("shared_weights", shared_weights)
            ),
            noise_variance=_validate_numbers("noise_variance", noise_variance),
            binary=parse_thresholds(getattr(graph, "binary", ()) if binary is None else binary),
            zoom=_validate_pair("zoom", zoom),
            constraints=constraints,
        )

    def __repr__(self) -> str:
        roles = "".join(f", {role}: {format_list(names, 4)}" for role, names in self.roles.items() if names)
        return f"<Diagram: {len(self.graph.nodes)} nodes, {len(self.graph.edges)} edges{roles}>"

    hidden = property(lambda self: self.roles.hidden)
    selected = property(lambda self: self.roles.selected)
    exposures = property(lambda self: self.roles.exposures)
    outcomes = property(lambda self: self.roles.outcomes)
    adjusted = property(lambda self: self.roles.adjusted)

    @classmethod
    def from_graph(cls, graph: GraphLike) -> Diagram:
        """Convert a `Graph`, or a `Model` with its parameters, to a diagram. A `Diagram` is returned unchanged."""
        if isinstance(graph, Model):
            return cls.from_model(graph)
        return graph if isinstance(graph, Diagram) else cls(graph)

    @classmethod
    def from_model(cls, model: Model) -> Diagram:
        """Return the diagram of `model` with its parameters. Blocks are ordered by their first node, as in a file."""
        blocks = dict(sorted(model.blocks.items(), key=lambda block: model.dag.index[block[1][0]]))
        return cls(
            model.dag,
            hidden=model.hidden,
            selected=model.selected,
            blocks=blocks,
            weights=model.coefficients,
            noise_variance=model.noise_variance,
            binary=model.binary,
        )

    def rename_nodes(self, names: Mapping[str, str]) -> Diagram:
        """Return a copy renamed by `names` (old to new). A node not in `names` is deleted with its annotations."""

        def rename_node_keys[T](values: Mapping[str, T]) -> dict[str, T]:
            return {names[name]: value for name, value in values.items() if name in names}

        def rename_pair_keys[T](values: Mapping[Pair, T]) -> dict[Pair, T]:
            return {(names[a], names[b]): value for (a, b), value in values.items() if a in names and b in names}

        edges = [(names[a], names[b], kind) for a, b, kind in self.graph.edges if a in names and b in names]
        shared = [
            ((a, b), w) if a < b else ((b, a), w[::-1]) for (a, b), w in rename_pair_keys(self.shared_weights).items()
        ]
        return Diagram(
            Graph(edges, [names[name] for name in self.graph.nodes if name in names], type=self.graph.type),
            roles=self.roles.renamed(names),
            positions=rename_node_keys(self.positions),
            blocks={block: rename_node_keys(dict.fromkeys(members)) for block, members in self.blocks.items()},
            weights=rename_pair_keys(self.weights),
            shared_weights=dict(shared),
            noise_variance=rename_node_keys(self.noise_variance),
            binary=rename_node_keys(self.binary),
            zoom=self.zoom,
            constraints=self.constraints.rename_nodes(names),
        )

    @property
    def isolated_nodes(self) -> list[str]:
        """The nodes with no edges."""
        return [
            name
            for name, neighbours in zip(self.graph.nodes, self.graph.adjacency.adjacent, strict=True)
            if not neighbours
        ]

    def get_weight(self, edge: Edge) -> float | None:
        """Return the weight of a `-->` edge, or None. A `<->` on the same pair as a `-->` does not share its weight."""
        weight = self.weights.get((edge.source, edge.target)) if edge.kind == "-->" else None
        return None if weight is None else float(weight)


def resolve_model(source: Model | Diagram) -> Model:
    """Return `source` as a model. A diagram must state every weight; a noise variance that it omits is 1."""
    if isinstance(source, Model):
        return source
    dag = resolve_graph(source, argument="model")
    dag.require_type("dag", purpose="A model")
    diagram = Diagram.from_graph(source)
    if unweighted := [edge for edge in dag.edges if diagram.get_weight(edge) is None]:
        raise CausalSimError(
            f"model has no weight for {format_list(unweighted, 3)}. Model.from_dag draws weights for any DAG."
        )
    return Model(diagram, diagram.weights, {**dict.fromkeys(dag.nodes, 1.0), **diagram.noise_variance})


def _get_items[K, V](argument: str, mapping: Mapping[K, V]) -> Iterable[tuple[K, V]]:
    if not isinstance(mapping, Mapping | pd.Series):
        raise CausalSimError(f"{argument} must be a mapping, not a {type(mapping).__name__}.")
    return mapping.items()


def _validate_numbers[K](argument: str, mapping: Mapping[K, float]) -> Mapping[K, float]:
    label = f"Each value of {argument}"
    return frozendict((key, check_number(label, value)) for key, value in _get_items(argument, mapping))


def _validate_pair(argument: str, point: Point) -> Point:
    if len(pair := as_tuple(point)) != 2:
        raise CausalSimError(f"{argument} must hold pairs of numbers, not {format_value(point)}.")
    return check_number(label := f"Each number in {argument}", pair[0]), check_number(label, pair[1])
