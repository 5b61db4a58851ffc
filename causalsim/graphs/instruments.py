"""Instrumental variables for the total effect of one treatment on one outcome, from the proper back-door graph."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from causalsim.errors import check_count, format_list
from causalsim.graphs.adjustment import build_back_door_graph
from causalsim.graphs.arguments import (
    GraphLike,
    resolve_roles,
)
from causalsim.graphs.bitsets import compute_closure, compute_union, iter_indices
from causalsim.graphs.class_members import check_mixed_graph
from causalsim.graphs.graph import Graph, Names
from causalsim.graphs.separation import find_separator, is_separated
from causalsim.graphs.traversal import get_reached_nodes, traverse_graph


class Instrument(NamedTuple):
    """A variable `name` that is an instrument conditional on `given`."""

    name: str
    given: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.name} given {format_list(self.given)}" if self.given else self.name


def find_instruments(
    dag: GraphLike,
    treatment: str,
    outcome: str,
    *,
    hidden: Names | None = None,
    selected: Names | None = None,
    limit: int = 10,
) -> list[Instrument]:
    """Find observed instrumental variables for the effect of `treatment` on `outcome`.

    An instrument is d-connected to the treatment, and to the outcome only through the treatment. Conditional
    instruments follow van der Zander, Textor and Liśkiewicz (2015).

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
    limit
        The maximum number of instruments to return.

    Returns
    -------
    list of Instrument
        Each has a `name` and a conditioning set `given`. Unconditional instruments come first.

    Examples
    --------
    >>> import causalsim as cs
    >>> print(*cs.find_instruments(cs.Graph.parse("Z --> X --> Y; X <-- U --> Y"), "X", "Y", hidden=["U"]))
    Z
    """
    dag, hidden, selected = resolve_roles(dag, hidden, selected, argument="dag")
    check_mixed_graph(dag, "dag", "admg", purpose="Finding instruments")
    back_door, forbidden, _, is_amenable, selected_mask = build_back_door_graph(
        dag, treatment, outcome, hidden, selected
    )
    open_colliders = compute_union(back_door.ancestor_masks, selected_mask) if selected_mask else 0
    reached_from_x, reached_from_y = (
        get_reached_nodes(
            traverse_graph(back_door, dag.get_mask(endpoint), colliders=open_colliders, blocked=selected_mask)
        )
        for endpoint in (treatment, outcome)
    )

    # A descendant of the treatment can meet the criterion, but only where an adjustment set exists too.
    excluded = (
        forbidden | selected_mask | compute_closure(dag.adjacency.children, dag.get_mask(treatment))
        if is_amenable
        else -1
    )

    def iter_instruments() -> Iterator[Instrument]:
        yield from map(Instrument, dag.get_names(reached_from_x & ~reached_from_y & ~excluded))
        for z in iter_indices(reached_from_y & ~excluded):
            name = dag.nodes[z]
            given = find_separator(back_door, outcome, name, hidden=dag.get_names(forbidden), selected=selected)
            if given is not None and not is_separated(back_door, name, treatment, given, selected=selected):
                yield Instrument(name, given)

    return list(islice(iter_instruments(), check_count("limit", limit)))


def combine_instruments(
    dag: Graph, treatment: str, outcome: str, instruments: Sequence[Instrument], selected: Names = ()
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return the most `instruments` that are valid under one conditioning set, and that set.

    The sets tried are each instrument's own and their union. An instrument that adds nothing to the others is omitted.
    """
    back_door = build_back_door_graph(dag, treatment, outcome, (), selected).graph

    def select_instruments(given: tuple[str, ...]) -> tuple[tuple[str, ...], tuple[str, ...]]:
        names = [
            name
            for name, _ in instruments
            if name not in given and is_separated(back_door, name, outcome, given, selected=selected)
        ]
        for name in names[::-1]:
            others = [other for other in names if other != name]
            if is_separated(back_door, name, treatment, [*others, *given], selected=selected):
                names = others
        return tuple(names), given

    sets = [instrument.given for instrument in instruments]
    sets.append(dag.get_names(dag.get_mask([name for given in sets for name in given])))
    return max(map(select_instruments, dict.fromkeys(sets)), key=lambda group: len(group[0]))
