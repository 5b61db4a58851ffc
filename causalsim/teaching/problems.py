"""Random problems on small DAGs. Each kind uses rejection sampling to find a non-trivial graph, and solves it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import combinations, count, permutations
from typing import NamedTuple

import networkx as nx
import numpy as np

from causalsim.effects.equivalent_models import lookalikes
from causalsim.effects.strategies import IdentificationStrategy, find_strategies
from causalsim.errors import format_list
from causalsim.graphs.adjustment import find_unblockable_path, forbidden_nodes, is_adjustment_set
from causalsim.graphs.explanations import explain
from causalsim.graphs.graph import Graph
from causalsim.graphs.mag import to_mag
from causalsim.graphs.separation import is_separated
from causalsim.graphs.traversal import Path
from causalsim.models import streams
from causalsim.models.diagram import Diagram, Point
from causalsim.scenarios.diagram_conversion import from_diagram
from causalsim.scenarios.scenario import Scenario
from causalsim.sem.identification import is_identified

type Nodes = tuple[str, ...]

HIDDEN = ("U", "V")
MAX_EDGES, MAX_PATHS = 8, 4
# Nodes in causal order, and the arrows that make an instrument, a front door and two proxies. Digits become letters.
_TEMPLATES = (("U1XY", "1X XY UX UY"), ("UX1Y", "X1 1Y UX UY"), ("U12XY", "U1 U2 XY UX UY"))


class Problem(NamedTuple):
    """A question on the `scenario`'s graph, about X and Y unless it asks for the MAG.

    The `solution` is the MAG, a truth value, or every valid adjustment set. `answer` says it in words.
    """

    kind: str
    scenario: Scenario
    question: str
    solution: Graph | bool | tuple[Nodes, ...]
    answer: str
    reasons: tuple[str, ...]
    given: Nodes = ()


class _RandomStream:
    """Random draws that depend only on `seed` and `stream`, and not on NumPy's version."""

    def __init__(self, seed: int, stream: str) -> None:
        self.seed = seed
        self._draws = (
            x for index in count() for x in streams.draw_uniform(seed, f"{stream} {index}", np.arange(512)).tolist()
        )

    def draw_bernoulli(self, probability: float = 0.5) -> bool:
        return next(self._draws) < probability

    def draw_permutation[T](self, items: Sequence[T]) -> list[T]:
        return sorted(items, key=lambda _: next(self._draws))

    def generate_dags(self, order: str, required_edges: str = "", *, extra: str, density: float) -> Iterator[Graph]:
        """Yield connected DAGs that contain `required_edges`, with the `extra` nodes anywhere in the causal `order`."""
        while True:
            nodes, letters = list(order), dict(zip("12345", self.draw_permutation("ABCDE"), strict=True))
            for name in extra:
                nodes.insert(int(next(self._draws) * (len(nodes) + 1)), name)
            pairs = [
                (a, b)
                for a, b in combinations(nodes, 2)
                if a + b in required_edges.split() or self.draw_bernoulli(density)
            ]
            has_valid_confounders = all(sum(a == name for a, _ in pairs) > 1 for name in nodes if name in HIDDEN)
            if has_valid_confounders and len(nodes) <= len(pairs) <= MAX_EDGES:
                edges = [(letters.get(a, a), letters.get(b, b)) for a, b in pairs]
                dag = Graph(edges, sorted(letters.get(name, name) for name in nodes))
                if nx.is_weakly_connected(dag.to_networkx()):
                    yield dag


def generate_problem(kind: str, seed: int, number: int) -> Problem:
    """Return problem `number` of this `kind` and `seed`. Numbers 2k and 2k + 1 are the two variants of the kind."""
    variant = _RandomStream(seed, f"{kind} pair {number // 2}").draw_bernoulli() == bool(number % 2)
    return next(KINDS[kind](_RandomStream(seed, f"{kind} {number}"), variant))


def _generate_mag_problems(rng: _RandomStream, through_collider: bool) -> Iterator[Problem]:
    """Yield problems in which hiding adds at least two edges, one of them bidirected or due to an observed collider."""
    for dag in rng.generate_dags("", extra="1234U" + "V" * rng.draw_bernoulli(), density=0.42):
        mag = to_mag(dag, hidden := _get_hidden_nodes(dag))
        if len(mag.edges) > 5 or len(mag.pairs.keys() - dag.pairs.keys()) < 2:
            continue
        explanations = [
            explain(dag, *pair, hidden=hidden) for pair in combinations(mag.nodes, 2) if pair not in dag.pairs
        ]
        if (
            any(explanation.path.colliders for explanation in explanations if explanation.path)
            if through_collider
            else "<->" in mag.kinds
        ):
            retained = [edge for edge in dag.edges if edge.pair in mag.pairs]
            reasons = [f"The DAG's arrows between observed nodes stay: {format_list(retained)}."] * bool(retained)
            question = (
                f"{_describe_hidden_nodes(dag)}Draw the maximal ancestral graph (MAG) over {format_list(mag.nodes)}."
            )
            answer = "; ".join(map(str, mag.edges))
            yield Problem("mag", _build_scenario(dag, rng), question, mag, answer, (*reasons, *map(str, explanations)))


def _generate_separation_problems(rng: _RandomStream, separated: bool) -> Iterator[Problem]:
    """Yield d-separation problems in which the set blocks a path, and a collider decides the answer."""
    for dag in rng.generate_dags("", extra="XY1234", density=0.42):
        given = tuple(sorted(rng.draw_permutation(_get_covariates(dag))[: 1 + rng.draw_bernoulli()]))
        if is_separated(dag, "X", "Y", given) != separated or not 2 <= len(paths := _list_paths(dag)) <= MAX_PATHS:
            continue
        collider_free = [path for path in paths if not path.colliders]
        unblocked = [path for path in paths if {*given} & {*path.nodes} <= {*path.colliders}]
        if collider_free and unblocked and all(path.colliders for path in unblocked):
            question = f"Are X and Y d-separated given {_format_set(given)}? Say of each path whether it is open."
            answer = "Yes: every path is blocked." if separated else "No: a path is open."
            reasons = tuple(_explain_path_status(dag, path, given) for path in paths)
            yield Problem("separation", _build_scenario(dag, rng), question, separated, answer, reasons, given)


def _generate_adjustment_problems(rng: _RandomStream, with_collider: bool) -> Iterator[Problem]:
    """Yield problems that have a valid adjustment set, which is neither empty nor the set of all covariates."""
    for dag in rng.generate_dags("XY", extra="1234" + "U" * rng.draw_bernoulli(), density=0.42):
        covariates = _get_covariates(dag)
        if "Y" not in dag.descendants("X") or any(
            is_adjustment_set(dag, "X", "Y", subset) for subset in ((), covariates)
        ):
            continue
        subsets = (subset for size in range(len(covariates)) for subset in combinations(covariates, size))
        valid = tuple(subset for subset in subsets if is_adjustment_set(dag, "X", "Y", subset))
        noncausal_paths = [path for path in _list_paths(dag) if {*path.kinds} != {"-->"}]
        if (
            valid
            and 2 <= len(noncausal_paths) <= MAX_PATHS
            and any(path.colliders for path in noncausal_paths) == with_collider
        ):
            reasons = [f"Given {_format_set(valid[0])}, every path that is not causal is blocked."]
            reasons += [_explain_path_status(dag, path, valid[0]) for path in noncausal_paths]
            if forbidden := [name for name in forbidden_nodes(dag, "X", "Y") if name in covariates]:
                reasons.append(
                    f"No set may hold {' or '.join(forbidden)}: on a causal path, or caused by a node on one."
                )
            question = f"{_describe_hidden_nodes(dag)}Find a set to adjust for that gives the total effect of X on Y."
            answer = f"{' or '.join(map(_format_set, valid))}. No other set works."
            yield Problem("adjustment", _build_scenario(dag, rng), question, valid, answer, tuple(reasons), valid[0])


def _generate_identification_problems(rng: _RandomStream, identified: bool) -> Iterator[Problem]:
    """Yield problems with no adjustment set, in which a named strategy applies, or would without one edge."""
    order, required_edges = rng.draw_permutation(_TEMPLATES)[0]
    for dag in rng.generate_dags(order, required_edges, extra="3", density=0.3):
        if is_identified(dag, "X", "Y", hidden=["U"]) != identified:
            continue
        question = (
            f"{_describe_hidden_nodes(dag)}In linear models, is the effect of X on Y identified? Say how, or why not."
        )
        unblockable = f"No adjustment blocks {find_unblockable_path(dag, 'X', 'Y', hidden=['U'])}."
        if identified and (strategy := _find_named_strategy(dag)):
            reasons = unblockable, _explain_strategy(strategy)
            yield Problem("identification", _build_scenario(dag, rng), question, True, f"Yes, by {strategy}.", reasons)
        for edge in () if identified else dag.edges:
            if strategy := _find_named_strategy(Graph([other for other in dag.edges if other != edge], dag.nodes)):
                effects = lookalikes((scenario := _build_scenario(dag, rng)).model(), "X", "Y").effects
                low, high = (f"{effects[end]:z.2f}".replace("-", "−") for end in (0, -1))
                near_miss = f"Without the arrow {edge}, it would be identified by {strategy}."
                proof = f"With it, weights that give the same observed covariance have the effects {low} and {high}."
                if low != high:
                    yield Problem("identification", scenario, question, False, "No.", (unblockable, near_miss, proof))


KINDS: Mapping[str, Callable[[_RandomStream, bool], Iterator[Problem]]] = frozendict(
    separation=_generate_separation_problems,
    adjustment=_generate_adjustment_problems,
    identification=_generate_identification_problems,
    mag=_generate_mag_problems,
)


def _find_named_strategy(dag: Graph) -> IdentificationStrategy | None:
    """Return the simplest valid strategy, if it is an instrument, a front door or a pair of proxies."""
    strategy = next((strategy for strategy in find_strategies(dag, "X", "Y", hidden=["U"]) if strategy.valid), None)
    return strategy if strategy and strategy.through and "Y" in dag.descendants("X") else None


def _explain_strategy(strategy: IdentificationStrategy) -> str:
    first, last, through = strategy.through[0], strategy.through[-1], _format_set(strategy.through)
    arguments = {
        "instrument": f"{first} is related to X, and every open path from {first} to Y ends in a causal path from X. "
        f"So the effect is the slope of Y on {first} over the slope of X on {first}.",
        "front door": f"{through} cuts every causal path, no back door from X to it is open, and X blocks its back "
        "doors to Y. So the effects of X on it and of it on Y can each be found, and chained. This needs no linearity.",
        "proxies": f"{first} and {last} are both related to U. Given U, {last} is separated from X and {first}; given "
        f"U and X, {first} is separated from Y. So regress Y on X and {last}, with {first} as {last}'s instrument.",
    }
    return (
        f"With {_format_set(strategy.given)} held fixed throughout: " * bool(strategy.given) + arguments[strategy.kind]
    )


def _list_paths(dag: Graph) -> list[Path]:
    node_sequences = sorted(
        nx.all_simple_paths(dag.to_networkx().to_undirected(), "X", "Y"), key=lambda sequence: (len(sequence), sequence)
    )
    return [Path(tuple(nodes), ("---",) * (len(nodes) - 1)).with_marks_from(dag) for nodes in node_sequences]


def _explain_path_status(dag: Graph, path: Path, given: Nodes) -> str:
    if blockers := [name for name in path.nodes if name in given and name not in path.colliders]:
        return f"{path} is blocked at {blockers[0]}, which is given and is no collider on it."
    clauses = []
    for name in path.colliders:
        if not (given_descendants := [other for other in (name, *dag.descendants(name)) if other in given]):
            return f"{path} is blocked at the collider {name}: neither it nor a descendant is given."
        clauses.append(
            f"the collider {name}" + f"'s descendant {given_descendants[0]}" * (name not in given) + " is given"
        )
    return f"{path} is open: {', '.join(clauses)}, and no non-collider on it is given."


def _build_scenario(dag: Graph, rng: _RandomStream) -> Scenario:
    roles = {"exposures": ["X"], "outcomes": ["Y"]} if "X" in dag.nodes else {}
    base = Scenario(seed=rng.seed, error_variance=0.0, standardize=False)
    return from_diagram(Diagram(dag, positions=_compute_ellipse_layout(dag)), base).replace(
        hidden=_get_hidden_nodes(dag), **roles
    )


def _compute_ellipse_layout(dag: Graph) -> dict[str, Point]:
    """Place the nodes on an ellipse, where every edge can be straight, in the order with the fewest crossings."""
    first = "X" if "X" in dag.nodes else dag.nodes[0]

    def compute_cost(order: Nodes) -> tuple[int, float]:
        chords = [sorted(map(order.index, pair)) for pair in dag.pairs]
        crossings = sum(a < c < b < d for (a, b), (c, d) in permutations(chords, 2))
        return crossings, abs(order.index("Y") - len(order) / 2) if "Y" in order else 0

    order = min(((first, *rest) for rest in permutations(sorted({*dag.nodes} - {first}))), key=compute_cost)
    angles = np.linspace(0, 2 * np.pi, len(order), endpoint=False)
    return {name: (round(-125 * np.cos(t)), round(-80 * np.sin(t))) for name, t in zip(order, angles, strict=True)}


def _get_hidden_nodes(dag: Graph) -> Nodes:
    return tuple(name for name in HIDDEN if name in dag.nodes)


def _get_covariates(dag: Graph) -> Nodes:
    return tuple(name for name in dag.nodes if name not in ("X", "Y", *HIDDEN))


def _describe_hidden_nodes(dag: Graph) -> str:
    return (
        f"{format_list(hidden)} {'are' if hidden[1:] else 'is'} hidden. " if (hidden := _get_hidden_nodes(dag)) else ""
    )


def _format_set(names: Nodes) -> str:
    return f"{{{', '.join(names)}}}"
