"""Ancestral sampling: noise distributions, mechanisms, binary nodes and interventions."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from causalsim import limits
from causalsim.errors import CausalSimError, check_choice
from causalsim.graphs.graph import Graph
from causalsim.models import streams

type Mechanism = str | Callable[[np.ndarray], np.ndarray]


class Equation(NamedTuple):
    """One node's parents and the weights on them, by index."""

    node: int
    parents: np.ndarray
    weights: np.ndarray


class StructuralModel(Protocol):
    """The attributes of `Model` that sampling reads."""

    @property
    def dag(self) -> Graph: ...
    @property
    def equations(self) -> tuple[Equation, ...]: ...
    @property
    def noise(self) -> Mapping[str, str]: ...
    @property
    def noise_variance(self) -> Mapping[str, float]: ...
    @property
    def mechanism(self) -> Mechanism: ...
    @property
    def binary(self) -> Mapping[str, float]: ...


# Each has mean 0 and variance 1. Student's t has 5 degrees of freedom, the fewest with a finite kurtosis.
NOISES: dict[str, Callable[[np.random.Generator, int], np.ndarray]] = {
    "gaussian": lambda rng, n: rng.standard_normal(n),
    "uniform": lambda rng, n: rng.uniform(-math.sqrt(3), math.sqrt(3), n),
    "laplace": lambda rng, n: rng.laplace(0, math.sqrt(0.5), n),
    "t": lambda rng, n: rng.standard_t(5, n) * math.sqrt(0.6),
    "exponential": lambda rng, n: rng.standard_exponential(n) - 1,
    "gumbel": lambda rng, n: (rng.gumbel(size=n) - np.euler_gamma) * math.sqrt(6) / math.pi,
}
# None grows faster than its input, so values do not overflow along a chain.
MECHANISMS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "linear": lambda x: x,
    "tanh": lambda x: np.tanh(2 * x),
    "sine": lambda x: np.sin(2 * x),
    "relu": lambda x: np.maximum(x, 0),
    "abs": np.abs,
}
PILOT_ROWS = 10_000


def draw_sample(
    model: StructuralModel,
    n: int,
    error_variances: Mapping[str, float],
    do: Mapping[str, ArrayLike],
    seed: int,
    progress: Callable[[float], object] | None,
) -> np.ndarray:
    """Return `n` values of each node in `error_variances`, with measurement error, as a (nodes, n) array."""
    check_progress(progress)
    limits.check_size("sampled values (rows × nodes)", n * len(model.dag.nodes), limits.SAMPLE_CELLS)
    observed = np.empty((len(error_variances), n))
    rows = dict(zip(error_variances, observed, strict=True))
    for completed_count, _ in enumerate(
        _generate_node_values(model, n, rows, _validate_interventions(model, do, n), seed)
    ):
        if progress:
            progress(completed_count / len(model.dag.nodes))
    rng, error = None, np.empty(n)
    for name, variance in error_variances.items():
        if progress:
            progress(1.0)
        if variance:
            rng = streams.create_rng(seed, f"error {name}", rng)
            rows[name] += np.multiply(rng.standard_normal(out=error), math.sqrt(variance), out=error)
    return observed


def estimate_pilot_scales(model: StructuralModel) -> np.ndarray:
    """Estimate each node's standard deviation from a pilot sample in which its parents have variance 1.

    A binary node keeps its values, so its scale is 1.
    """
    scales = np.ones(len(model.dag.nodes))
    for node, values in _generate_node_values(model, PILOT_ROWS, {}, {}, 0):
        if model.dag.nodes[node] not in model.binary:
            scales[node] = values.std()
            values /= scales[node]
    return scales


def estimate_pilot_moments(model: StructuralModel, names: Collection[str]) -> dict[str, tuple[float, float]]:
    """Estimate the mean and variance of each node in `names` from a pilot sample without selection."""
    return {
        name: (float(values.mean()), float(values.var()))
        for node, values in _generate_node_values(model, PILOT_ROWS, {}, {}, 0)
        if (name := model.dag.nodes[node]) in names
    }


def check_progress(progress: object) -> None:
    if progress is not None and not callable(progress):
        raise CausalSimError(f"progress must be a function or None, not a {type(progress).__name__}.")


def check_overflow(name: str, variance: float) -> None:
    # Far below the largest float, so that products of two variances stay finite too.
    if not variance < 1e150:
        raise CausalSimError(f"The weights are so large that {name} overflows. Use smaller ones, or standardise.")


def resolve_noise_by_node(noise: str | Mapping[str, str], dag: Graph) -> dict[str, str]:
    if not isinstance(noise, Mapping):
        check_choice("noise", noise, NOISES)
        return dict.fromkeys(dag.nodes, noise)
    dag.get_mask(noise)
    for kind in noise.values():
        check_choice("noise", kind, NOISES)
    return dict.fromkeys(dag.nodes, "gaussian") | dict(noise)


def validate_mechanism(mechanism: Mechanism) -> Mechanism:
    if not callable(mechanism):
        check_choice("mechanism", mechanism, MECHANISMS)
    return mechanism


def _generate_node_values(
    model: StructuralModel, n: int, rows: Mapping[str, np.ndarray], do: Mapping[str, np.ndarray], seed: int
) -> Iterator[tuple[int, np.ndarray]]:
    """Yield each node's index and values in topological order, before any child reads them.

    The values of a node in `rows` are written to that array. The others are freed after their last child.
    """
    names, term, rng = model.dag.nodes, np.empty(n), None
    pending_children = [children.bit_count() for children in model.dag.adjacency.children]
    signals: dict[int, np.ndarray] = {}
    for node, parents, weights in model.equations:
        name = names[node]
        with np.errstate(over="ignore", invalid="ignore"):
            rng = streams.create_rng(seed, f"noise {name}", rng)
            noise = NOISES[model.noise[name]](rng, n)
            values = np.multiply(noise, math.sqrt(model.noise_variance[name]), out=rows.get(name, noise))
            for parent, weight in zip(parents.tolist(), weights, strict=True):
                pending_children[parent] -= 1
                values += np.multiply(
                    signals[parent] if pending_children[parent] else signals.pop(parent), weight, out=term
                )
            if name in do:
                values[:] = do[name]
            check_overflow(name, float(np.einsum("i,i", values, values)) / n)
            if name in model.binary and name not in do:
                values[:] = values > model.binary[name]
        yield node, values
        if pending_children[node]:
            is_identity = model.mechanism == "linear" or name in model.binary
            signals[node] = values if is_identity else _apply_mechanism(model.mechanism, name, values)


def _apply_mechanism(mechanism: Mechanism, name: str, values: np.ndarray) -> np.ndarray:
    # On a copy, as a user's function might work in place.
    with np.errstate(all="ignore"):
        signal = np.asarray((mechanism if callable(mechanism) else MECHANISMS[mechanism])(values.copy()), dtype=float)
    if signal.shape != values.shape or not np.isfinite(signal).all():
        raise CausalSimError(f"The mechanism must give one finite number for each value, but does not on {name}.")
    return signal


def _validate_interventions(model: StructuralModel, do: Mapping[str, ArrayLike], n: int) -> dict[str, np.ndarray]:
    model.dag.get_mask(do)
    validated = {}
    for name, value in do.items():
        try:
            values = np.asarray(value)
        except ValueError:  # A ragged list.
            values = np.asarray(value, dtype=object)
        if values.dtype.kind not in "fiub" or values.shape not in ((), (n,)) or not (np.abs(values) < 1e70).all():
            raise CausalSimError(f"do needs one finite number for {name}, or one for each of the {n} rows.")
        if name in model.binary and not np.isin(values, (0, 1)).all():
            raise CausalSimError(f"{name} is binary, so do must set it to 0 or 1.")
        validated[name] = values
    return validated
