"""A structural equation model on a DAG, some of whose nodes may be hidden or selected on."""

from collections.abc import Callable, Iterable, Mapping
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from itertools import accumulate
from typing import TypedDict

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from causalsim import limits
from causalsim.errors import (
    CausalSimError,
    SelectionError,
    as_tuple,
    check_count,
    check_number,
    check_type,
    format_list,
    format_value,
)
from causalsim.graphs.arguments import GraphLike, parse_node_names, resolve_graph, resolve_roles
from causalsim.graphs.graph import Graph, Names, Pair
from causalsim.graphs.macro import collapse
from causalsim.graphs.roles import Roles
from causalsim.models import recording, selection, streams
from causalsim.models.linear_algebra import compute_implicit_form, propagate_covariance
from causalsim.models.matrices import as_read_only, build_index, label_matrix
from causalsim.models.parameters import (
    Binary,
    PerNode,
    broadcast_per_node,
    parse_thresholds,
    validate_blocks,
    validate_coefficients,
)
from causalsim.models.sampling import (
    Equation,
    Mechanism,
    draw_sample,
    estimate_pilot_scales,
    resolve_noise_by_node,
    validate_mechanism,
)
from causalsim.models.weights import Uniform, Wishart, draw_weights, get_edge_indices


class EquationOptions(TypedDict, total=False):
    """The keyword arguments that a generator forwards to `Model.from_dag`."""

    weights: Uniform | Wishart
    noise: str | Mapping[str, str]
    noise_variance: PerNode
    mechanism: Mechanism


@dataclass(frozen=True, repr=False)
class Model:
    """A structural equation model: each node is the weighted sum of its parents plus its own noise, Y = W Y + ε.

    A model is immutable. `Model.from_dag` draws random weights for a DAG.

    Parameters
    ----------
    dag
        The DAG. A `Diagram` or `Model` also supplies the defaults of `blocks`, `hidden`, `selected` and `binary`.
    coefficients
        The weight of each edge, by `(cause, effect)`.
    noise_variance
        One variance, or one for each node as a list or a mapping.
    blocks
        The node names of each block.
    hidden
        The latent nodes, which have no column in a sample.
    noise
        One of `NOISES`, or a mapping from node to one of them.
    mechanism
        One of `MECHANISMS` or any function on arrays, applied to each parent before it is weighted. Unless it is
        `"linear"`, exact quantities such as `covariance` raise an error.
    selected, kept_share
        The selection nodes and the proportion of rows that selection keeps. See `select`. The default proportion is
        that of `dag` if it is a model with selection, and otherwise 0.5.
    binary
        The nodes whose value is 1 where the weighted sum plus the noise exceeds a threshold, and otherwise 0 (with
        Gaussian noise, a probit model): a mapping from node to threshold, or names, whose thresholds are 0. Children
        respond to the 0 or 1, to which `mechanism` is not applied. A model with a binary node is not linear.

    Examples
    --------
    >>> import causalsim as cs
    >>> cs.Model(cs.Graph.parse("X --> Y"), {("X", "Y"): 2.0}).covariance()
         X    Y
    X  1.0  2.0
    Y  2.0  5.0
    """

    dag: Graph
    coefficients: Mapping[Pair, float] = field(hash=False)
    noise_variance: Mapping[str, float] = field(hash=False)
    blocks: Mapping[str, tuple[str, ...]] = field(hash=False)
    hidden: tuple[str, ...]
    noise: Mapping[str, str] = field(hash=False)
    mechanism: Mechanism
    selected: tuple[str, ...]
    kept_share: float
    binary: Mapping[str, float] = field(hash=False)

    def __init__(
        self,
        dag: GraphLike,
        coefficients: Mapping[Pair, float],
        noise_variance: PerNode = 1.0,
        blocks: Mapping[str, Names] | None = None,
        hidden: Names | None = None,
        noise: str | Mapping[str, str] = "gaussian",
        mechanism: Mechanism = "linear",
        selected: Names | None = None,
        kept_share: float | None = None,
        binary: Binary | None = None,
    ) -> None:
        if binary is None:
            binary = getattr(dag, "binary", ())
        if blocks is None:
            blocks = getattr(dag, "blocks", {})
        if kept_share is None:
            kept_share = dag.kept_share if isinstance(dag, Model) and dag.selected else selection.KEPT_SHARE
        dag, hidden, selected = resolve_roles(dag, hidden, selected, argument="dag")
        dag.require_type("dag", purpose="A model")
        variances = broadcast_per_node("noise variance", noise_variance, dag.nodes)
        if zero_variance_nodes := [name for name, variance in variances.items() if not variance]:
            raise CausalSimError(f"The noise variance of {format_list(zero_variance_nodes)} must be above 0.")
        object.__setattr__(self, "dag", dag)
        object.__setattr__(self, "coefficients", frozendict(validate_coefficients(dag, coefficients)))
        object.__setattr__(self, "noise_variance", frozendict(variances))
        object.__setattr__(self, "blocks", frozendict(validate_blocks(dag, blocks)))
        object.__setattr__(self, "noise", frozendict(resolve_noise_by_node(noise, dag)))
        object.__setattr__(self, "mechanism", validate_mechanism(mechanism))
        self._set_binary(binary)
        self._set_roles(hidden, selected, kept_share)

    @classmethod
    def from_dag(
        cls,
        dag: GraphLike,
        *,
        weights: Uniform | Wishart = Uniform(),  # noqa: B008 (frozen)
        noise: str | Mapping[str, str] = "gaussian",
        noise_variance: PerNode = 1.0,
        mechanism: Mechanism = "linear",
        standardize: bool = True,
        blocks: Mapping[str, Names] | None = None,
        seed: int = 0,
    ) -> Model:
        """Draw random weights for a DAG.

        Parameters
        ----------
        dag
            A `Graph`, or a `Diagram` or `Model`, whose hidden, selected and binary nodes and blocks are kept. All
            weights are drawn anew, even those that it states.
        weights
            The distribution of the weights.
        noise, mechanism, blocks
            As in `Model`.
        noise_variance
            As in `Model`, or a tuple `(low, high)` from which each node's variance is drawn uniformly.
        standardize
            Whether to scale each node to variance 1, as `standardized` does.
        seed
            The seed of the weights and noise variances.

        Returns
        -------
        Model
            The model on `dag`.

        Examples
        --------
        >>> import causalsim as cs
        >>> cs.Model.from_dag(cs.parse_diagram("U [latent]; U -> X; U -> Y")).observed
        ('X', 'Y')
        """
        graph = resolve_graph(dag, argument="dag")
        if not isinstance(standardize, int | np.bool_) or standardize not in (False, True):
            raise CausalSimError(f"standardize must be True or False, not {format_value(standardize)}.")
        edge_weights = zip(graph.edges, draw_weights(graph, weights, seed).tolist(), strict=True)
        if isinstance(noise_variance, tuple) and len(noise_variance) == 2:
            low = check_number("The lowest noise variance", noise_variance[0], 0)
            high = check_number("The highest noise variance", noise_variance[1], low)
            draws = streams.draw_uniform(seed, "noise variance", streams.hash_names(graph.nodes))
            noise_variance = low + (high - low) * draws
        coefficients = {edge[:2]: weight for edge, weight in edge_weights}
        model = cls(dag, coefficients, noise_variance, blocks, noise=noise, mechanism=mechanism)
        return model.standardized() if standardize else model

    def __repr__(self) -> str:
        roles = f"hidden: {list(self.hidden)}" + f", selected: {list(self.selected)}" * bool(self.selected)
        roles += f", binary: {list(self.binary)}" * bool(self.binary)
        return f"<Model: {len(self.dag.nodes)} nodes, {len(self.dag.edges)} edges, {roles}>"

    def _repr_svg_(self) -> str | None:
        # Imported by name: plots is a higher layer, and only notebooks need it.
        return import_module("causalsim.plots.svg").to_notebook_svg(self)

    @property
    def graph(self) -> Graph:
        """The same as `dag`, under the name that a `Diagram` uses."""
        return self.dag

    @property
    def roles(self) -> Roles:
        """The hidden and selected nodes."""
        return Roles(hidden=self.hidden, selected=self.selected)

    @cached_property
    def observed(self) -> tuple[str, ...]:
        """The nodes that a sample has columns for: those neither hidden nor selected on."""
        unobserved = {*self.hidden, *self.selected}
        return tuple(name for name in self.dag.nodes if name not in unobserved)

    @cached_property
    def confounders(self) -> tuple[str, ...]:
        """The nodes with two or more children, in topological order."""
        return tuple(
            self.dag.nodes[v] for v in self.dag.topological_indices if self.dag.adjacency.children[v].bit_count() > 1
        )

    @cached_property
    def sinks(self) -> tuple[str, ...]:
        """The continuous nodes with no children, which can be selected on. The most parents come first."""
        adjacency = self.dag.adjacency
        childless = (v for v, name in enumerate(self.dag.nodes) if not (adjacency.children[v] or name in self.binary))
        return tuple(self.dag.nodes[v] for v in sorted(childless, key=lambda v: -adjacency.parents[v].bit_count()))

    @cached_property
    def macro_dag(self) -> Graph:
        """The graph of the blocks: an edge wherever one block has a child in another."""
        return collapse(self.dag, self.blocks)

    @property
    def weights(self) -> pd.DataFrame:
        """W over all nodes, hidden ones too. Rows are effects and columns are causes."""
        matrix = np.zeros((len(self.dag.nodes),) * 2)
        for node, parents, weights in self.equations:
            matrix[node, parents] = weights
        return label_matrix(matrix, self.dag.nodes)

    def hide(self, nodes: Names = (), *, positions: Iterable[int] = (), blocks: Names = ()) -> Model:
        """Return a copy that also hides `nodes`, the `confounders` at `positions` (from 0), and all of `blocks`."""
        names = [*self.hidden, *self.dag.get_names(self.dag.get_mask(parse_node_names("nodes", nodes)))]
        for position in as_tuple(positions):
            if check_count("Each of positions", position, 0, limits.NODES) >= len(self.confounders):
                raise CausalSimError(f"No confounder at position {position}: the model has {len(self.confounders)}.")
            names.append(self.confounders[int(position)])
        for block in parse_node_names("blocks", blocks):
            if block not in self.blocks:
                raise CausalSimError(f"The model has no block {block!r}. It has {format_list(self.blocks) or 'none'}.")
            names += self.blocks[block]
        return self._with_roles(names, self.selected, self.kept_share)

    def reveal(self) -> Model:
        """Return a copy with no hidden nodes. Selection is unchanged."""
        return self._with_roles((), self.selected, self.kept_share)

    def select(self, nodes: Names, *, share: float = selection.KEPT_SHARE) -> Model:
        """Also select on these childless nodes: samples keep the `share` of rows where they are highest.

        A selected node has no column, and does not count as hidden. Several must all pass the same quantile, set so
        that `share` of the rows do. Unless `has_exact_covariance`, the cutoffs come from a pilot sample.

        >>> model = Model(Graph.parse("X --> S <-- Y"), {("X", "S"): 2.0, ("Y", "S"): 2.0})
        >>> model.select("S", share=0.2).covariance().round(2)
              X     Y
        X  0.65 -0.35
        Y -0.35  0.65
        """
        return self._with_roles(self.hidden, [*self.selected, *parse_node_names("nodes", nodes)], share)

    def population(self) -> Model:
        """Return a copy without selection and with the same columns: the selected nodes are hidden instead."""
        return self._with_roles([*self.hidden, *self.selected], (), 1.0)

    def with_binary(self, binary: Binary) -> Model:
        """Return a copy whose only binary nodes are `binary`: names, or a mapping from node to threshold.

        >>> model = Model(Graph.parse("X --> Y"), {("X", "Y"): 2.0}).with_binary("X")
        >>> model.sample(100).X.isin([0, 1]).all().item()
        True
        """
        model = copy(self)
        model.__dict__.pop("sinks", None)
        model._set_binary(binary)
        model._set_roles(self.hidden, self.selected, self.kept_share)
        return model

    def linearized(self) -> Model:
        """Return the linear model with the same weights and noise: no other mechanism, and no binary node."""
        model = self.with_binary(())
        model.__dict__["mechanism"] = "linear"
        return model

    @property
    def is_linear(self) -> bool:
        """Whether the mechanism is `"linear"` and no node is binary."""
        return self.mechanism == "linear" and not self.binary

    def require_linear(self, quantity: str) -> None:
        """Raise a `CausalSimError` that names `quantity` if the model is nonlinear."""
        if not self.is_linear:
            reason = f"A binary node ({format_list(self.binary, 3)}) is not linear. " * bool(self.binary)
            raise CausalSimError(
                f"{reason}A nonlinear model has no exact {quantity}. Estimate it from a sample instead."
            )

    def require_unselected(self, quantity: str) -> None:
        """Raise a `SelectionError` that names `quantity` if the model has selected nodes."""
        if self.selected:
            raise SelectionError(f"This model selects on {format_list(self.selected)}, so it has no {quantity}.")

    @property
    def has_exact_covariance(self) -> bool:
        """Whether it is linear and, if rows are selected, selects on one node whose ancestors have Gaussian noise."""
        if not self.selected:
            return self.is_linear
        sources = [*self.selected, *self.dag.ancestors(self.selected[0])]
        return self.is_linear and len(self.selected) == 1 and all(self.noise[name] == "gaussian" for name in sources)

    def standardized(self) -> Model:
        """Scale each node to variance 1 before its children use it (the iSCM of Ormaniec et al.).

        This is exact for a linear model. A nonlinear one is scaled by a pilot sample, to within a few percent.
        A binary node keeps its equation.
        """
        scales = propagate_covariance(self, standardize=True)[1] if self.is_linear else estimate_pilot_scales(self)
        scale = dict(zip(self.dag.nodes, scales.tolist(), strict=True))
        # Skip `__init__`, whose validation takes as long as the scaling.
        model = copy(self)
        model.__dict__.update(
            coefficients=frozendict({edge: weight / scale[edge[1]] for edge, weight in self.coefficients.items()}),
            noise_variance=frozendict({name: value / scale[name] ** 2 for name, value in self.noise_variance.items()}),
        )
        model.__dict__.pop("equations", None)
        return model

    def covariance(self, *, error_variance: PerNode = 0.0) -> pd.DataFrame:
        """Return the exact covariance of the observed variables in the kept rows, in O(nodes × edges) time.

        `error_variance` adds measurement error, as in `sample`. The model must satisfy `has_exact_covariance`.
        """
        self.require_linear("covariance")
        if not self.has_exact_covariance:
            raise SelectionError(
                f"Selection on {format_list(self.selected)} leaves no exact covariance: that needs one selected "
                "node and Gaussian noise. Estimate it from a sample instead."
            )
        sigma, _ = propagate_covariance(self, standardize=False)
        if self.selected:
            sigma = selection.compute_selected_covariance(sigma, self.dag.index[self.selected[0]], self.kept_share)
        observed = self._get_indices(self.observed)
        sigma = sigma[np.ix_(observed, observed)]
        sigma[np.diag_indices_from(sigma)] += list(self.get_error_variances(error_variance).values())
        return label_matrix(sigma, self.observed)

    def sample(
        self,
        n: int,
        *,
        error_variance: PerNode = 0.0,
        levels: recording.Levels = 0,
        missing_share: float = 0.0,
        do: Mapping[str, ArrayLike] | None = None,
        seed: int = 0,
        progress: Callable[[float], object] | None = None,
    ) -> pd.DataFrame:
        """Draw rows of the observed variables by ancestral sampling, with Gaussian measurement error.

        With one seed, a larger `n` extends the same sample, a larger `error_variance` rescales the same draws, hiding
        only drops columns, and an intervention changes only its descendants.

        Parameters
        ----------
        n
            The number of rows. Under selection, rows are drawn until `n` are kept.
        error_variance
            The measurement error variance: one number, one for each observed variable, or a mapping by name. One
            number leaves binary nodes without error.
        levels
            The number of levels, from 2 to 10, of the rating scale 1, 2, … to which each measurement is rounded: one
            number, or a mapping by name. The levels divide the mean ± 2.5 standard deviations equally. With 0, and
            for a binary node, nothing is rounded. Children respond to the unrounded value.
        missing_share
            The probability, up to 0.9, that a value is missing (NaN), independently of everything else.
        do
            Interventions: for each node one value, or one for each row. Not allowed under selection.
        seed
            The seed of the noise, the measurement error and the missing values.
        progress
            A callback that receives the completed fraction after each node. It may raise to cancel.

        Returns
        -------
        pandas.DataFrame
            One column for each observed node.
        """
        do = {} if do is None else do
        check_type("do", do, Mapping)
        if do:
            self.require_unselected("one meaning for do. Its population() keeps every row")
        errors, level_counts = self.get_error_variances(error_variance), self.get_level_counts(levels)
        missing_share = check_number("missing_share", missing_share, 0, recording.MAX_MISSING_SHARE)
        if self.selected:
            values, is_kept = self._draw_until_kept(n, errors, seed, progress)
            values = values.compress(is_kept, axis=1)
        else:
            values = draw_sample(self, check_count("n", n, 1), errors, do, seed, progress)
        columns = dict(zip(self.observed, values, strict=True))
        if level_counts:
            recording.round_to_scales(self, columns, level_counts, errors)
        if missing_share:
            recording.mask_at_random(columns, missing_share, seed)
        return pd.DataFrame(values.T, columns=build_index(self.observed), copy=False)

    def dropped(self, n: int, *, error_variance: PerNode = 0.0, seed: int = 0) -> pd.DataFrame:
        """Return the rows that selection rejects while `sample` collects `n`. Together they are a population sample."""
        values, is_kept = self._draw_until_kept(n, error_variance, seed, None)
        return pd.DataFrame(values[:, ~is_kept].T, columns=build_index(self.observed))

    def implicit(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return the weights W̃ and noise covariance Ω̃ that give the same covariance with no hidden nodes.

        With L = W_OH (I − W_HH)⁻¹: W̃ = W_OO + L W_HO and Ω̃ = Ω_O + L Ω_H Lᵀ. Hidden nodes need not be roots.
        """
        self.require_linear("implicit form")
        self.require_unselected("implicit form")
        observed, hidden = self._get_indices(self.observed), self._get_indices(self.hidden)
        weights, omega = compute_implicit_form(self, observed, hidden)
        return label_matrix(weights, self.observed), label_matrix(omega, self.observed)

    @cached_property
    def equations(self) -> tuple[Equation, ...]:
        """The structural equations, in topological order."""
        causes, effects = get_edge_indices(self.dag)
        by_effect = effects.argsort(kind="stable")
        parents = as_read_only(causes[by_effect], int)
        weights = as_read_only(np.take([*self.coefficients.values()], by_effect))
        offsets = [0, *accumulate(map(int.bit_count, self.dag.adjacency.parents))]
        return tuple(
            Equation(v, parents[(segment := slice(*offsets[v : v + 2]))], weights[segment])
            for v in self.dag.topological_indices
        )

    def _with_roles(self, hidden: Names, selected: Names, share: float) -> Model:
        """Return a copy with other roles. The other fields are already validated, and their caches stay valid."""
        model = copy(self)
        model.__dict__.pop("observed", None)
        model._set_roles(hidden, selected, share)
        return model

    def _set_binary(self, binary: Binary) -> None:
        thresholds = parse_thresholds(binary)
        names = self.dag.get_names(self.dag.get_mask(thresholds))
        self.__dict__["binary"] = frozendict((name, thresholds[name]) for name in names)

    def _set_roles(self, hidden: Names, selected: Names, share: float) -> None:
        selected, share = selection.validate_selection(self.dag, selected, share, self.binary)
        hidden = self.dag.get_names(self.dag.get_mask(hidden) & ~self.dag.get_mask(selected))
        self.__dict__.update(hidden=hidden, selected=selected, kept_share=share)

    def _draw_until_kept(
        self, n: int, error_variance: PerNode, seed: int, progress: Callable[[float], object] | None
    ) -> tuple[np.ndarray, np.ndarray]:
        n = check_count("n", n, 1)
        errors = self.get_error_variances(error_variance)
        cutoffs = np.empty(0)
        if self.selected and self.has_exact_covariance:
            variances = propagate_covariance(self, standardize=False)[0].diagonal()[self._get_indices(self.selected)]
            cutoffs = selection.compute_normal_tail(self.kept_share)[0] * np.sqrt(variances)
        elif self.selected:
            cutoffs = selection.estimate_pilot_cutoffs(self, self.selected, self.kept_share)
        by_name = dict(zip(self.selected, cutoffs.tolist(), strict=True))
        return selection.draw_until_kept(self, n, errors, by_name, self.kept_share, seed, progress)

    def _get_indices(self, names: Iterable[str]) -> np.ndarray:
        return np.array([self.dag.index[name] for name in names], dtype=int)

    def get_error_variances(self, variances: PerNode) -> dict[str, float]:
        """Return each observed variable's measurement error variance.

        It is 0 for a name that a mapping omits, and for a binary node if `variances` is one number.
        """
        if isinstance(variances, Mapping | pd.Series):
            self.dag.get_mask(parse_node_names("The keys of error_variance", variances.keys()))
            variances = {name: variances.get(name, 0.0) for name in self.observed}
        by_name = broadcast_per_node("error variance", variances, self.observed)
        is_scalar = not isinstance(variances, Iterable) or getattr(variances, "ndim", None) == 0
        return {name: 0.0 if is_scalar and name in self.binary else value for name, value in by_name.items()}

    def get_level_counts(self, levels: recording.Levels) -> dict[str, int]:
        """Return the number of levels of each observed variable that `sample` rounds under `levels`."""
        levels = recording.validate_levels(levels)
        counts = dict.fromkeys(self.observed, levels) if isinstance(levels, int) else levels
        self.dag.get_mask(counts)
        return {name: counts[name] for name in self.observed if counts.get(name) and name not in self.binary}
