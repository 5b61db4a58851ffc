"""Validation of a model's parameters, which are given by node, by edge or by block."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from causalsim import limits
from causalsim.errors import CausalSimError, check_number, check_type, format_list, format_value
from causalsim.graphs.arguments import parse_node_names
from causalsim.graphs.graph import Graph, Names, Pair, check_name

type PerNode = float | Mapping[str, float] | Iterable[float]
type Binary = Names | Mapping[str, float]


def broadcast_per_node(label: str, values: PerNode, names: tuple[str, ...]) -> dict[str, float]:
    """Map each of `names` to a non-negative number, from a scalar, a list or a mapping. `label` is for errors."""
    if isinstance(values, Mapping | pd.Series):
        if mismatched := set(values.keys()) ^ set(names):
            raise CausalSimError(
                f"The {label}s must name exactly the variables; check {format_list(sorted(mismatched, key=str))}."
            )
        values = [values[name] for name in names]
    if isinstance(values, np.ndarray):
        values = values.tolist()
    if isinstance(values, str) or not isinstance(values, Iterable):
        return dict.fromkeys(names, check_number(f"The {label}", values, 0))
    if len(value_list := list(values)) != len(names):
        raise CausalSimError(f"Give one {label}, or one for each of the {len(names)} variables, not {len(value_list)}.")
    return {
        name: check_number(f"The {label} of {name}", value, 0) for name, value in zip(names, value_list, strict=True)
    }


def parse_thresholds(binary: Binary) -> frozendict[str, float]:
    """Return the threshold of each node in `binary`, which is a mapping by name, or names whose thresholds are 0."""
    if not isinstance(binary, Mapping | pd.Series):
        binary = dict.fromkeys(parse_node_names("binary", binary), 0.0)
    limits.check_size("names in binary", len(binary), limits.NODES)
    names = parse_node_names("The keys of binary", binary.keys())
    return frozendict((name, check_number(f"The threshold of {name}", binary[name])) for name in names)


def validate_coefficients(dag: Graph, coefficients: Mapping[Pair, float]) -> dict[Pair, float]:
    edges = [(a, b) for a, b, _ in dag.edges]
    if not isinstance(coefficients, Mapping):
        raise CausalSimError(
            f"coefficients must map each (cause, effect) to a weight, not {format_value(coefficients)}."
        )
    if mismatched := coefficients.keys() ^ set(edges):
        raise CausalSimError(
            f"Each edge needs one weight, and each weight an edge; check {format_list(sorted(mismatched, key=str))}."
        )
    return {(a, b): check_number(f"The weight of {a} --> {b}", coefficients[a, b]) for a, b in edges}


def validate_blocks(dag: Graph, blocks: Mapping[str, Names]) -> dict[str, tuple[str, ...]]:
    check_type("blocks", blocks, Mapping)
    validated, assigned = {}, 0
    for block in map(check_name, blocks):
        mask = dag.get_mask(parse_node_names("blocks", blocks[block]))
        if mask & assigned:
            raise CausalSimError(
                f"A node belongs to one block at most; check {format_list(dag.get_names(mask & assigned))}."
            )
        if mask:
            validated[block], assigned = dag.get_names(mask), assigned | mask
    return validated
