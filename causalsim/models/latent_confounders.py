"""Selection of the confounders to hide, so that a benchmark has the requested kind of latent confounding."""

import math
from collections.abc import Iterable, Iterator
from itertools import combinations, count

from causalsim import limits
from causalsim.errors import CausalSimError
from causalsim.graphs.graph import Graph
from causalsim.graphs.pag import to_pag
from causalsim.models import streams
from causalsim.models.model import Model

# The maximum number of confounder sets to try per graph, when there are several candidate graphs.
SETS_PER_GRAPH = 30


class HidingError(CausalSimError):
    """No candidate graph has a set of confounders that satisfies the request."""


def get_bidirected_pairs(graph: Graph) -> set[frozenset[str]]:
    return {frozenset(edge.pair) for edge in graph.edges if edge.kind == "<->"}


def choose_hidden_confounders(
    models: Iterable[Model],
    size: int,
    strategy: str,
    min_bidirected: int,
    seed: int,
    *,
    selected: int | tuple[str, ...],
    is_single_graph: bool,
) -> tuple[int, tuple[str, ...]]:
    """Return the index of the first of `models` that satisfies the request, and the `size` confounders to hide in it.

    The PAG must have at least `min_bidirected` bidirected edges. Selection removes arrowheads, so they are counted
    under selection on `selected`: node names, or a number of sinks.
    """
    total_cost, max_found, index = 0, -1, 0
    for index, model in enumerate(models):
        total_cost += (cost := len(model.dag.nodes) + len(model.dag.edges))
        selected_nodes = model.sinks[:selected] if isinstance(selected, int) else selected
        if index and not {*selected_nodes} <= {*model.sinks}:
            continue  # The selected nodes are not all sinks in this candidate graph.
        for attempt_count, names in enumerate(_generate_confounder_sets(model, size, strategy, seed), 1):
            bidirected_count = (
                len(get_bidirected_pairs(to_pag(model.dag, names, selected_nodes))) if min_bidirected else 0
            )
            if bidirected_count >= min_bidirected:
                return index, names
            total_cost, max_found = total_cost + cost, max(max_found, bidirected_count)
            if total_cost > limits.HIDING_WORK or (attempt_count == SETS_PER_GRAPH and not is_single_graph):
                break
        if total_cost > limits.HIDING_WORK:
            break
    scope = "this graph" if is_single_graph else f"any of the {index + 1:,} graphs that were drawn"
    kind = {"roots": "confounders without parents", "inner": "confounders with parents"}.get(strategy, "confounders")
    if max_found < 0:
        raise HidingError(f"There are not {size} {kind} to hide in {scope}. Hide fewer, or ask for more confounders.")
    raise HidingError(
        f"No way was found to hide {size} {kind} in {scope} so that the PAG has {min_bidirected} bidirected "
        f"edge{'s' * (min_bidirected > 1)}; the most was {max_found}. Hide more, or ask for fewer edges."
        + " Selection takes arrowheads away, so selecting on fewer nodes may help too."
        * bool(selected)
    )


def _generate_confounder_sets(model: Model, size: int, strategy: str, seed: int) -> Iterator[tuple[str, ...]]:
    """Yield sets of `size` confounders in random order: every set if there are at most 1,000, else unlimited draws."""
    has_parents_options = {"roots": (False,), "inner": (True,)}.get(strategy, (False, True))
    candidates = [name for name in model.confounders if bool(model.dag.parents(name)) in has_parents_options]
    if strategy == "first" or len(candidates) < size:
        yield from [tuple(candidates[:size])] * (len(candidates) >= size)
    elif math.comb(len(candidates), size) <= 1000:
        subsets = list(combinations(candidates, size))
        yield from (
            subsets[index]
            for index in streams.draw_uniform(seed, "hiding", streams.hash_names(map(repr, subsets))).argsort()
        )
    else:
        for attempt in count():
            order = streams.draw_uniform(seed, f"hiding {attempt}", streams.hash_names(candidates)).argsort()
            yield tuple(candidates[index] for index in sorted(order[:size]))
