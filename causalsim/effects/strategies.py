"""The identification strategies in a graph: adjustment, a front door, an instrument, two proxies, the whole graph."""

from collections.abc import Iterator
from itertools import islice
from typing import Literal, NamedTuple

from causalsim.errors import as_tuple, format_list
from causalsim.graphs.adjustment import find_adjustment_set, find_unblockable_path, is_adjustment_set
from causalsim.graphs.bitsets import compute_closure, compute_union, iter_indices
from causalsim.graphs.class_members import check_mixed_graph
from causalsim.graphs.graph import Graph, Names
from causalsim.graphs.instruments import combine_instruments, find_instruments
from causalsim.graphs.separation import is_separated
from causalsim.graphs.traversal import get_reached_nodes, traverse_graph
from causalsim.sem.districts import find_affected_nodes
from causalsim.sem.identification import is_identified

StrategyKind = Literal["adjustment", "front door", "instrument", "proxies", "whole graph"]
MAX_CANDIDATES = 10


class IdentificationStrategy(NamedTuple):
    """A strategy to estimate an effect, adjusting for `given`.

    `through` holds the mediators, the instruments, or two proxies: the treatment's, then the outcome's. It is `valid`
    if the graph justifies it, and `spoilt` if it would be valid without selection.
    """

    name: str
    kind: StrategyKind = "adjustment"
    through: tuple[str, ...] = ()
    given: tuple[str, ...] = ()
    valid: bool = True
    spoilt: bool = False

    @property
    def needs_linearity(self) -> bool:
        """Whether identification itself assumes linearity."""
        return self.kind not in ("adjustment", "front door")

    def get_corrected_names(self, treatment: str) -> tuple[str, ...]:
        """Return the variables whose measurement error biases the estimate, for any kind but "whole graph".

        Error in a response does not, and an instrument or a proxy cancels its own error and that of its target.
        """
        mediators = self.through if self.kind == "front door" else ()
        return self.given if self.kind == "instrument" else (treatment, *mediators, *self.given)

    def __str__(self) -> str:
        through, given = format_list(self.through, 4), format_list(self.given, 4)
        return {
            "adjustment": f"adjusting for {given}" if given else "a plain regression",
            "front door": f"the front door through {through}",
            "instrument": f"the instrument{'s' * (len(self.through) > 1)} {through}",
            "proxies": f"the two proxies {through}",
            "whole graph": "fitting the whole graph",
        }[self.kind] + f", given {given}" * bool(given and self.through)


def find_strategies(
    dag: Graph, treatment: str, outcome: str, given: Names = (), *, hidden: Names = (), selected: Names = ()
) -> Iterator[IdentificationStrategy]:
    """Yield the naive regression, the set `given`, and every kind of strategy that `dag` offers, simplest first.

    Up to ten instruments and ten pairs of proxies are listed. Instruments that are valid together are one strategy,
    which comes first. The whole graph is fitted only where nothing else works.

    >>> print(*find_strategies(Graph.parse("X --> M --> Y; X <-> Y"), "X", "Y"), sep="; ")
    a plain regression; the front door through M
    """
    check_mixed_graph(dag, "dag", "admg", purpose="Recovering an effect")
    pair, given, selected = (treatment, outcome), as_tuple(given), as_tuple(selected)
    unobserved = dag.get_names(dag.get_mask(hidden) | dag.get_mask(selected))

    def build_adjustment(name: str, conditioned: tuple[str, ...]) -> IdentificationStrategy:
        valid = is_adjustment_set(dag, *pair, conditioned, selected=selected)
        return IdentificationStrategy(
            name, "adjustment", (), conditioned, valid, not valid and is_adjustment_set(dag, *pair, conditioned)
        )

    def apply_selection(strategy: IdentificationStrategy, *regressions: tuple[Names, Names]) -> IdentificationStrategy:
        """A regression is unbiased if the selected nodes are d-separated from its responses by its regressors."""
        is_valid = not selected or all(
            is_separated(dag, ys, selected, [*xs, *strategy.given]) for ys, xs in regressions
        )
        return strategy._replace(valid=is_valid, spoilt=not is_valid)

    yield from (requested := [build_adjustment("Naive", ())] + [build_adjustment("Your set", given)] * bool(given))
    strategies: list[IdentificationStrategy] = []
    # If selection leaves no valid set or instrument, the invalidated ones are listed, to show the selection bias.
    for kind in ("minimal", "optimal"):
        sets = (find_adjustment_set(dag, *pair, hidden=unobserved, selected=s, kind=kind) for s in (selected, ()))
        strategies += islice(
            (build_adjustment(f"{kind.title()} set", conditioned) for conditioned in sets if conditioned is not None), 1
        )
    for strategy in islice(_find_front_door_strategies(dag, *pair, dag.get_mask(unobserved)), 1):
        strategies.append(
            apply_selection(strategy, (strategy.through, [treatment]), ([outcome], [treatment, *strategy.through]))
        )
    valid = find_instruments(dag, *pair, hidden=unobserved, selected=selected)
    instruments = valid or (find_instruments(dag, *pair, hidden=unobserved) if selected else [])
    groups: list[tuple[tuple[str, ...], tuple[str, ...]]] = [((z,), conditioned) for z, conditioned in instruments]
    if groups[1:] and (combined := combine_instruments(dag, *pair, instruments, selected if valid else ()))[0][1:]:
        groups = [combined, *(group for group in groups if group[0][0] not in combined[0])]
    strategies += [
        IdentificationStrategy("Instrument", "instrument", *group, bool(valid), not valid) for group in groups
    ]
    for strategy in islice(_find_proxy_strategies(dag, *pair, dag.get_mask(unobserved)), MAX_CANDIDATES):
        strategies.append(apply_selection(strategy, ([outcome, strategy.through[1]], [treatment, strategy.through[0]])))
    if not any(strategy.valid or strategy.spoilt for strategy in requested + strategies) and is_identified(
        dag, *pair, hidden=unobserved
    ):
        fitted = (
            dag.get_names(dag.get_mask(dag.nodes) & ~dag.get_mask(unobserved))
            if find_affected_nodes(dag, *pair)
            else ()
        )
        strategies.append(apply_selection(IdentificationStrategy("Whole graph", "whole graph"), (fitted, ())))
    yield from strategies


def _remove_outgoing_edges(dag: Graph, sources: int) -> Graph:
    """Return `dag` without the directed edges out of the nodes in the bit set `sources`."""
    edges = (edge for edge in dag.edges if edge.kind != "-->" or not sources >> dag.index[edge.source] & 1)
    return Graph.build_unchecked(edges, dag.nodes, "admg")


def _find_connected_nodes(dag: Graph, sources: int, given: int) -> int:
    """Return the bit set of the nodes that are d-connected to `sources` given `given`."""
    return get_reached_nodes(
        traverse_graph(dag, sources, colliders=compute_union(dag.ancestor_masks, given), blocked=given)
    )


def _find_front_door_strategies(
    dag: Graph, treatment: str, outcome: str, unobserved: int
) -> Iterator[IdentificationStrategy]:
    """Yield the mediator sets that satisfy the front-door criterion (Pearl 1995), alone or given observed covariates.

    The search is that of Jeong, Tian and Bareinboim (2022).
    """
    x, y, children = dag.get_mask(treatment), dag.get_mask(outcome), dag.adjacency.children

    def is_intercepted_by(mediators: int) -> bool:
        return not compute_closure(children, x, ~mediators) & y

    def find_confounded(mediators: int, conditioned: int) -> int:
        return mediators & _find_connected_nodes(_remove_outgoing_edges(dag, mediators), y, x | conditioned)

    candidates = compute_union(dag.ancestor_masks, y) & ~(unobserved | x | y)
    if is_intercepted_by(0) or not is_intercepted_by(candidates):
        return
    for conditioned in dict.fromkeys([0, candidates & ~compute_closure(children, x)]):
        mediators = candidates & ~conditioned & ~_find_connected_nodes(_remove_outgoing_edges(dag, x), x, conditioned)
        while is_intercepted_by(mediators) and (confounded_mediators := find_confounded(mediators, conditioned)):
            mediators &= ~confounded_mediators
        if is_intercepted_by(mediators):
            for v in iter_indices(mediators):
                if is_intercepted_by(subset := mediators & ~(1 << v)) and not find_confounded(subset, conditioned):
                    mediators = subset
            back_door_graph = _remove_outgoing_edges(dag, x)
            for v in iter_indices(conditioned):
                if not (
                    _find_connected_nodes(back_door_graph, x, subset := conditioned & ~(1 << v)) & mediators
                    or find_confounded(mediators, subset)
                ):
                    conditioned = subset
            yield IdentificationStrategy(
                "Front door", "front door", dag.get_names(mediators), dag.get_names(conditioned)
            )


def _find_proxy_strategies(
    dag: Graph, treatment: str, outcome: str, unobserved: int
) -> Iterator[IdentificationStrategy]:
    """Yield negative controls Z and W for one hidden confounder U (Kuroki and Pearl 2014; Miao et al. 2018).

    Given U and the covariates, W is independent of the treatment and Z. Given the treatment too, Z is independent of
    the outcome.
    """
    x, y = dag.get_mask(treatment), dag.get_mask(outcome)
    path = find_unblockable_path(dag, treatment, outcome, hidden=dag.get_names(unobserved))
    for u in iter_indices(dag.get_mask(path.nodes) & unobserved if path else 0):
        adjusted = find_adjustment_set(dag, treatment, outcome, hidden=dag.get_names(unobserved & ~(1 << u)))
        if adjusted is None:
            continue
        full_set, conditioned = dag.get_mask(adjusted), dag.get_mask(adjusted) & ~unobserved
        candidates = ~(unobserved | conditioned | x | y)
        outcome_side = (
            candidates & _find_connected_nodes(dag, 1 << u, conditioned) & ~_find_connected_nodes(dag, x, full_set)
        )
        treatment_side = (
            candidates
            & _find_connected_nodes(dag, 1 << u, conditioned | x)
            & ~_find_connected_nodes(dag, y, full_set | x)
        )
        for w in iter_indices(outcome_side):
            for z in iter_indices(treatment_side & ~_find_connected_nodes(dag, 1 << w, full_set)):
                yield IdentificationStrategy(
                    "Two proxies", "proxies", (dag.nodes[z], dag.nodes[w]), dag.get_names(conditioned)
                )
