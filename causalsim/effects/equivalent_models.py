"""Observationally equivalent models: the same graph and observed covariance, but different effects."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from causalsim import limits
from causalsim.data.inputs import as_effect_query
from causalsim.errors import CausalSimError
from causalsim.models.model import Model
from causalsim.sem.districts import District, Equations, compute_effect_gradient
from causalsim.sem.identification import find_unidentified_district

STEPS_PER_DIRECTION = 10
# No noise variance falls below this fraction of its original value, which keeps every model well-conditioned.
MIN_NOISE_RATIO = 0.02


@dataclass(frozen=True, eq=False)
class EquivalentModels:
    """A sequence of observationally equivalent models, sorted by effect. Others may lie beyond both ends.

    Attributes
    ----------
    original
        The model that the search started from.
    effects
        The total effect in each model.
    start
        The index of `original` in the sequence.
    """

    original: Model
    effects: tuple[float, ...]
    start: int
    _district: District
    _values: tuple[np.ndarray, ...]

    def __len__(self) -> int:
        return len(self.effects)

    def __getitem__(self, index: int) -> Model:
        district, values, names = self._district, self._values[index].tolist(), self.original.dag.nodes
        edges = [(names[cause], names[effect]) for effect, cause in district.graph_edges.T]
        noise_nodes = [names[district.nodes[position]] for position in district.omega_entries[0]]
        return replace(
            self.original,
            coefficients={**self.original.coefficients, **dict(zip(edges, values, strict=False))},
            noise_variance={
                **self.original.noise_variance,
                **dict(zip(noise_nodes, values[len(edges) :], strict=True)),
            },
        )


def lookalikes(
    model: Model, treatment: str, outcome: str, *, progress: Callable[[float], object] = lambda share: None
) -> EquivalentModels:
    """Find models with the same observed covariance and different effects, which show that an effect is not identified.

    This is numerical continuation: the effect moves in equal steps, and Newton's method restores the covariance after
    each step.

    Parameters
    ----------
    model
        A linear model with hidden nodes and no selection.
    treatment, outcome
        The names of the two nodes.
    progress
        A callback that receives the completed fraction. An exception that it raises stops the work.

    Returns
    -------
    EquivalentModels
        A sequence of models, sorted by their `effects`.

    Raises
    ------
    CausalSimError
        If the effect is identified.

    Examples
    --------
    >>> import causalsim as cs
    >>> import numpy as np
    >>> model = cs.Model.from_dag(cs.Graph.parse("X --> Y; X <-- U --> Y")).hide("U")
    >>> other = cs.lookalikes(model, "X", "Y")[0]
    >>> np.allclose(other.covariance(), model.covariance()), other.coefficients == model.coefficients
    (True, False)
    """
    treatment, outcome, _ = as_effect_query(treatment, outcome)
    model.require_linear("covariance")
    model.require_unselected("search for models with the same covariance")
    dag = model.dag
    if (district := find_unidentified_district(dag, treatment, outcome, model.hidden)) is None:
        raise CausalSimError(
            f"The effect of {treatment} on {outcome} is identified, so no equivalent model has another."
        )
    limits.check_size("parameters to vary at once", district.parameter_count, limits.FITTED_PARAMETERS)
    std = np.sqrt(model.reveal().covariance().to_numpy().diagonal())
    # The nodes are standardized, so that the search does not depend on their units.
    weights = model.weights.to_numpy() * std / std[:, None]
    noise = np.array(list(model.noise_variance.values())) / std**2
    base = Equations(np.zeros((len(district.nodes),) * 2), np.diag(noise[district.nodes]))
    initial_values = np.concatenate([weights[*district.graph_edges], base.omega[*district.omega_entries]])
    target = district.compute_jacobian(district.build_equations(initial_values, base)).sigma
    is_variance = district.is_variance
    original_effect = compute_effect_gradient(dag, weights, treatment, outcome)[0]

    def solve_for_effect(values: np.ndarray, target_effect: float) -> np.ndarray | None:
        for _ in range(12):
            weights[*district.graph_edges] = values[~is_variance]
            effect, weight_gradient = compute_effect_gradient(dag, weights, treatment, outcome)
            jacobian = district.compute_jacobian(district.build_equations(values, base))
            if max(abs(effect - target_effect), np.abs(jacobian.sigma - target).max()) < 1e-12:
                return values
            # Steps in a variance are relative to its value, which keeps it away from 0.
            score, information = jacobian.compute_score_and_information(target)
            gradient = district.to_parameter_gradient(weight_gradient)
            step_scale = np.where(is_variance, values, 1.0)
            hessian = (information + np.outer(gradient, gradient)) * np.outer(step_scale, step_scale)
            hessian += 1e-11 * hessian.max() * np.eye(len(step_scale))
            step = np.linalg.solve(hessian, step_scale * (score + gradient * (target_effect - effect)))
            values = values + step_scale * step
            if np.abs(step).max() > 2 or (values < MIN_NOISE_RATIO * initial_values)[is_variance].any():
                break
        return None

    for step_size in 0.05 / 4.0 ** np.arange(5):
        solutions = {original_effect: initial_values}
        for sign in (-1, 1):
            previous: np.ndarray | None = initial_values
            for count in range(1, STEPS_PER_DIRECTION + 1):
                progress(len(solutions) / (2 * STEPS_PER_DIRECTION + 1))
                if previous is None:
                    continue
                target_effect = original_effect + sign * count * step_size
                if (previous := solve_for_effect(previous, target_effect)) is not None:
                    solutions[target_effect] = previous
        if len(solutions) > STEPS_PER_DIRECTION / 2:
            break
    effect, cause = district.graph_edges
    units = np.concatenate([std[effect] / std[cause], std[district.nodes][district.omega_entries[0]] ** 2])
    target_effects, scale = sorted(solutions), std[dag.index[outcome]] / std[dag.index[treatment]]
    effects = tuple(float(target_effect * scale) for target_effect in target_effects)
    return EquivalentModels(
        model,
        effects,
        target_effects.index(original_effect),
        district,
        tuple(solutions[target_effect] * units for target_effect in target_effects),
    )
