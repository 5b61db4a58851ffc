"""The roles of nodes in a causal query."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Self

from causalsim.graphs.graph import parse_node_names


@dataclass(frozen=True)
class Roles:
    """The nodes that are hidden, selected on, or part of a causal query. Diagrams and scenarios share it.

    Parameters
    ----------
    hidden
        Names of the latent nodes.
    exposures, outcomes
        Names of the treatments and the outcomes.
    adjusted
        Names of the covariates that are adjusted for.
    selected
        Names of the selection nodes.

    Examples
    --------
    >>> import causalsim as cs
    >>> cs.Roles(hidden=("U",), exposures=("X",)).renamed({"X": "dose"})
    Roles(hidden=(), exposures=('dose',), outcomes=(), adjusted=(), selected=())
    """

    hidden: tuple[str, ...] = ()
    exposures: tuple[str, ...] = ()
    outcomes: tuple[str, ...] = ()
    adjusted: tuple[str, ...] = ()
    selected: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for role in ROLES:
            object.__setattr__(self, role, tuple(dict.fromkeys(parse_node_names(role, getattr(self, role)))))

    def items(self) -> Iterator[tuple[str, tuple[str, ...]]]:
        """Yield each role's name and its nodes."""
        return ((role, getattr(self, role)) for role in ROLES)

    @property
    def nodes(self) -> list[str]:
        """Every node that has a role."""
        return [name for _, names in self.items() for name in names]

    def renamed(self, names: Mapping[str, str]) -> Self:
        """Return a copy with the nodes renamed by `names`. A node that is not a key of `names` loses its roles."""
        return type(self)(**{role: tuple(names[old] for old in nodes if old in names) for role, nodes in self.items()})

    def restrict_to(self, nodes: Collection[str]) -> Self:
        """Return a copy with only the roles of `nodes`."""
        return self.renamed({name: name for name in nodes})


ROLES = tuple(role.name for role in fields(Roles))
