"""What a lavaan script states about a fit, beyond its graph."""

from collections.abc import Mapping
from dataclasses import dataclass

from causalsim.errors import CausalSimError, check_number, check_type, format_value
from causalsim.graphs.graph import Edge, Graph

# A number fixes a parameter, a label equates it with the others of that label, and None frees it.
type ConstraintValues = Mapping[Edge, float | str | None]


def build_parameter_key(a: str, b: str, kind: str) -> Edge:
    """Return the key of a weight (`-->`), a noise covariance (`<->`) or, if `a` is `b`, a noise variance."""
    return Edge(a, b) if kind == "-->" else Edge(min(a, b), max(a, b), "<->")


@dataclass(frozen=True)
class ParameterConstraints:
    """The fixed values and equality labels that `check_graph` applies to a `Diagram`.

    Attributes
    ----------
    values
        By `(source, target, kind)`: a fixed value, an equality label, or None for a free parameter. A noise variance is
        `(node, node, "<->")`. A hidden node that occurs here has no default scale.
    covariates
        The exogenous observed nodes, which may correlate in the baseline model of the CFI.
    unsupported
        A description of each statement that would change the fit and cannot be applied. `check_graph` refuses these.
    """

    values: ConstraintValues = frozendict()
    covariates: tuple[str, ...] = ()
    unsupported: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        check_type("values", self.values, Mapping)
        values: dict[Edge, float | str | None] = {}
        for key, value in self.values.items():
            if not (isinstance(key, tuple) and len(key) == 3 and key[2] in ("-->", "<->")):
                raise CausalSimError(f"A key of values must be (source, target, kind), not {format_value(key)}.")
            is_number = not isinstance(value, str | None)
            values[build_parameter_key(*key)] = check_number("Each fixed value", value) if is_number else value
        self.__dict__["values"] = frozendict(values)

    def select_values(self, graph: Graph) -> ConstraintValues:
        """Return the `values` of the parameters that `graph` has. An edge of `graph` overrides a fixed 0."""
        edges = set(graph.edges)
        return {
            key: value
            for key, value in self.values.items()
            if (key.source in graph.index if key.source == key.target else key in edges and value != 0)
        }

    def rename_nodes(self, names: Mapping[str, str]) -> ParameterConstraints:
        """Return a copy renamed by `names` (old to new), without the nodes that are not in `names`."""
        values = {
            Edge(names[a], names[b], kind): value
            for (a, b, kind), value in self.values.items()
            if a in names and b in names
        }
        covariates = tuple(names[name] for name in self.covariates if name in names)
        return ParameterConstraints(values, covariates, self.unsupported)


NO_CONSTRAINTS = ParameterConstraints()
