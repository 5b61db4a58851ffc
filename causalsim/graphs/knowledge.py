"""Background knowledge, and the constraints that it implies for a list of variables."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from graphlib import CycleError, TopologicalSorter
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np

from causalsim import limits
from causalsim.errors import CausalSimError, check_choice, check_number, find_duplicates, format_list, format_value
from causalsim.graphs.arguments import check_node_name
from causalsim.graphs.graph import Pair, check_name


class KnowledgeError(CausalSimError):
    """Background knowledge that is inconsistent, or does not match the data's columns.

    Attributes
    ----------
    names
        The variables involved.
    """

    def __init__(self, message: str, names: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.names = tuple(names)


class Constraints(NamedTuple):
    """Background knowledge by variable index. Entry [i, j] of each boolean matrix refers to i --> j.

    `no_ancestor` follows from the tiers and the required edges. `no_arrow` is its union with the forbidden edges and
    `nonadjacent`, which is symmetric. `error_shares` has each known error variance as a fraction of the measured
    variance, and NaN elsewhere.
    """

    no_arrow: np.ndarray
    no_ancestor: np.ndarray
    nonadjacent: np.ndarray
    required: np.ndarray
    error_shares: np.ndarray

    def get_forbidden_pairs(self, *, hidden: bool) -> np.ndarray:
        """Return the pairs that cannot be adjacent. Without `hidden` causes, forbidding both directions suffices."""
        return self.nonadjacent if hidden else self.no_arrow & self.no_arrow.T


@dataclass(frozen=True)
class Knowledge:
    """Background knowledge, for the `knowledge=` argument of any discovery method.

    Edges are those of the learned graph: with hidden causes, those of the MAG. An empty instance is false.
    `dataclasses.replace` and `with_edge` return modified copies.

    Parameters
    ----------
    tiers
        Groups of names in causal order. No variable causes one in an earlier tier. Tiers may omit variables.
    forbidden
        Pairs (a, b) with no edge a --> b. The two may still be adjacent by another edge.
    required
        Pairs (a, b) with the edge a --> b.
    apart
        Pairs that are nonadjacent.
    reliability
        True variance over measured variance by name, above 0 and at most 1.

    Examples
    --------
    >>> import causalsim as cs
    >>> knowledge = cs.Knowledge(tiers=[["age"], ["mass", "pulse"]], required=[("age", "mass")])
    >>> knowledge.with_edge("pulse", "mass", "forbidden").forbidden
    (('pulse', 'mass'),)
    """

    tiers: Sequence[Sequence[str]] = ()
    forbidden: Sequence[Pair] = ()
    required: Sequence[Pair] = ()
    apart: Sequence[Pair] = ()
    reliability: Mapping[str, float] = field(default_factory=frozendict)

    def __post_init__(self) -> None:
        tiers = (sorted(set(_parse_names("Each tier", tier))) for tier in _parse_list("tiers", self.tiers))
        object.__setattr__(self, "tiers", tuple(map(tuple, filter(None, tiers))))
        for kind in ("forbidden", "required", "apart"):
            object.__setattr__(self, kind, _parse_pairs(kind, getattr(self, kind)))
        object.__setattr__(self, "reliability", _parse_reliabilities(self.reliability))
        self._check_consistency()

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def __repr__(self) -> str:
        return f"Knowledge({', '.join(f'{name}={value!r}' for name, value in self.to_dict().items())})"

    @property
    def names(self) -> tuple[str, ...]:
        """Every variable that the knowledge mentions."""
        return tuple(dict.fromkeys(chain(*self.tiers, *self.forbidden, *self.required, *self.apart, self.reliability)))

    @property
    def tier_index(self) -> dict[str, int]:
        return {name: index for index, tier in enumerate(self.tiers) for name in tier}

    def with_edge(self, a: str, b: str, claim: str | None) -> Self:
        """A copy in which a --> b is `"required"` or `"forbidden"`, or the two are `"apart"`.

        The claim replaces any other about the pair, except that both directions can be forbidden. None leaves no claim.
        """
        a, b = check_node_name("a", a), check_node_name("b", b)
        pairs = {
            kind: [pair for pair in getattr(self, kind) if {*pair} != {a, b} or kind == claim == "forbidden"]
            for kind in ("forbidden", "required", "apart")
        }
        if claim is not None:
            check_choice("claim", claim, pairs)
            pairs[claim].append((a, b))
        return replace(self, forbidden=pairs["forbidden"], required=pairs["required"], apart=pairs["apart"])

    def restrict_to(self, names: Iterable[str]) -> Knowledge:
        """Return a copy with only the statements about `names`."""
        kept = set(names)
        return Knowledge(
            [[name for name in tier if name in kept] for tier in self.tiers],
            [pair for pair in self.forbidden if kept.issuperset(pair)],
            [pair for pair in self.required if kept.issuperset(pair)],
            [pair for pair in self.apart if kept.issuperset(pair)],
            {name: value for name, value in self.reliability.items() if name in kept},
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the non-empty fields as JSON-compatible lists and dicts."""
        parts = {part.name: value for part in fields(self) if (value := getattr(self, part.name))}
        return dict(json.loads(json.dumps(parts, default=dict)))

    @classmethod
    def from_dict(cls, parts: Mapping[str, Any]) -> Self:
        """Build knowledge from the output of `to_dict`."""
        if not isinstance(parts, Mapping):
            raise CausalSimError(f"knowledge must be a Knowledge or a mapping, not a {type(parts).__name__}.")
        for name in parts:
            check_choice("A part of the knowledge", name, [part.name for part in fields(cls)])
        return cls(**parts)

    def check_names(self, names: Iterable[str]) -> None:
        """Raise `KnowledgeError` if the knowledge mentions a variable that is not in `names`."""
        if unknown := sorted(set(self.names).difference(names)):
            raise KnowledgeError(f"The knowledge names {format_list(unknown)}, which the data do not have.", unknown)

    def to_constraints(self, names: Sequence[str]) -> Constraints:
        """Return the knowledge as matrices in the order of `names`, which must include every variable mentioned."""
        self.check_names(names)
        index, tier_index = {name: position for position, name in enumerate(names)}, self.tier_index

        def to_matrix(pairs: Sequence[Pair]) -> np.ndarray:
            matrix = np.zeros((len(names), len(names)), bool)
            matrix[[index[a] for a, _ in pairs], [index[b] for _, b in pairs]] = True
            return matrix

        tier = np.array([tier_index.get(name, np.nan) for name in names])
        later, nonadjacent = tier[:, None] > tier, to_matrix(self.apart)
        # For a required a --> b: b is no ancestor of what a is no ancestor of, and a non-ancestor of b is one of a.
        required_edges = [(index[a], index[b]) for a, b in self._sort_required_edges()]
        for a, b in required_edges:
            later[b] |= later[a]
            later[b, a] = True
        for a, b in reversed(required_edges):
            later[:, a] |= later[:, b]
        nonadjacent = nonadjacent | nonadjacent.T
        shares = 1 - np.array([self.reliability.get(name, np.nan) for name in names])
        return Constraints(
            later | nonadjacent | to_matrix(self.forbidden), later, nonadjacent, to_matrix(self.required), shares
        )

    def _sort_required_edges(self) -> list[Pair]:
        """Return the required edges in topological order."""
        causes: dict[str, list[str]] = {}
        for a, b in self.required:
            causes.setdefault(b, []).append(a)
        try:
            return [(a, b) for b in TopologicalSorter(causes).static_order() for a in causes.get(b, ())]
        except CycleError as error:
            cycle = error.args[1]
            raise KnowledgeError(f"The required edges form a cycle: {' --> '.join(cycle)}.", cycle[1:]) from None

    def _check_consistency(self) -> None:
        if duplicates := find_duplicates(chain(*self.tiers)):
            raise KnowledgeError(f"More than one tier holds {format_list(duplicates)}.", duplicates)
        forbidden, apart, tier_index = set(self.forbidden), set(self.apart), self.tier_index
        # For each variable, the one in the latest tier among itself and its required ancestors.
        latest = {name: name for name in tier_index}
        for a, b in self._sort_required_edges():
            if (a, b) in forbidden:
                raise KnowledgeError(f"{a} --> {b} is both required and forbidden.", (a, b))
            if (min(a, b), max(a, b)) in apart:
                raise KnowledgeError(f"{a} --> {b} is required, but the two are declared apart.", (a, b))
            if a in latest and (b not in latest or tier_index[latest[a]] > tier_index[latest[b]]):
                if b in tier_index:
                    message = f"{latest[a]} is required to cause {b}, which is in an earlier tier."
                    raise KnowledgeError(message, (latest[a], b))
                latest[b] = latest[a]


def _parse_list(label: str, value: Any) -> list[Any]:
    if isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable):
        raise CausalSimError(f"{label} must be a list, not {format_value(value)}.")
    items = list(value)
    limits.check_size("statements in the knowledge", len(items), limits.KNOWLEDGE_PAIRS)
    return items


def _parse_names(label: str, value: Any) -> list[str]:
    return [check_name(name) for name in _parse_list(label, value)]


def _parse_pairs(kind: str, value: Any) -> tuple[Pair, ...]:
    pairs = set()
    for item in _parse_list(kind, value):
        names = _parse_names(f"Each pair in {kind}", item)
        if len(names) != 2 or names[0] == names[1]:
            raise KnowledgeError(
                f"Each pair in {kind} must name two different variables, not {format_value(item)}.", names
            )
        a, b = sorted(names) if kind == "apart" else names
        pairs.add((a, b))
    return tuple(sorted(pairs))


def _parse_reliabilities(value: Any) -> frozendict[str, float]:
    if not hasattr(value, "items"):
        raise CausalSimError(f"reliability must map names to numbers, not {format_value(value)}.")
    reliabilities = {
        check_name(name): check_number(f"The reliability of {name}", reliability, 0, 1)
        for name, reliability in value.items()
    }
    if zeros := [name for name, reliability in reliabilities.items() if not reliability]:
        raise KnowledgeError(f"The reliability of {format_list(zeros)} must be above 0.", zeros)
    return frozendict(sorted(reliabilities.items()))
