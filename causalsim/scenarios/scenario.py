"""A scenario: everything that determines a model and its sample, as one validated value."""

import json
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import pandas as pd
from pydantic import Field, PlainSerializer, PlainValidator, field_validator

from causalsim import limits
from causalsim.display import NotebookDisplay
from causalsim.errors import CausalSimError, check_count, format_list, format_value
from causalsim.formats.file_io import Source, read_bytes, write_text
from causalsim.graphs.roles import ROLES, Roles
from causalsim.models import streams
from causalsim.models.blocks import block_model, draw_block_sizes
from causalsim.models.diagram import Diagram
from causalsim.models.implicit import implicit_model, twin_model
from causalsim.models.indegree import indegree_model
from causalsim.models.latent_confounders import HidingError, choose_hidden_confounders
from causalsim.models.model import EquationOptions, Model
from causalsim.models.parameters import broadcast_per_node
from causalsim.models.recording import MAX_MISSING_SHARE
from causalsim.models.selection import KEPT_SHARE, MAX_KEPT_SHARE, MIN_KEPT_SHARE
from causalsim.models.streams import MAX_SEED
from causalsim.models.weights import Uniform, Wishart
from causalsim.scenarios import choices
from causalsim.scenarios.fields import BlockSize, ErrorVariance, Levels, Thresholds, build_optional_field
from causalsim.scenarios.schema import (
    FrozenSchema,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveInt,
    Proportion,
    TupleOf,
    parse_fields,
)
from causalsim.scenarios.serialization import decode_link, dump_diagram, encode_link, load_diagram

VERSION = 2
# The field values that request no search for hidden nodes, as when those are named.
NO_HIDING_REQUEST = {"hiding": "first", "least_bidirected": 0}
# The field values that record every measurement as it is.
EXACT_RECORDING = frozendict[str, Any](levels=0, missing_share=0.0)
# The fields that can hold a mapping by node name.
_PER_NODE_FIELDS = ("error_variance", "levels", "binary")
_NON_STRUCTURAL_DEFAULTS = {
    **dict.fromkeys(ROLES, ()),
    **NO_HIDING_REQUEST,
    "n": 1,
    "error_variance": 0.0,
    **EXACT_RECORDING,
    "binary": frozendict(),
    "known_tiers": 0.0,
    "kept_share": KEPT_SHARE,
}
# The fields that describe the sample and not the model, and so also apply to a model that the user supplies.
SAMPLE_FIELDS = tuple(
    name for name in _NON_STRUCTURAL_DEFAULTS if name not in (*ROLES, *NO_HIDING_REQUEST, "kept_share", "binary")
)


class Scenario(NotebookDisplay, FrozenSchema):
    """Everything that determines a model and its sample: the dashboard's state, a link, a file and a sweep's unit.

    Parameters
    ----------
    version
        The format version. The fields of version 1 are converted.
    generator
        "blocks", "indegree" or "implicit", for `block_model`, `indegree_model` or `implicit_model`.
    blocks, block_size, macro_density, micro_density, links, confounders
        The arguments of `block_model`.
    variables, max_parents, density, bidirected_density
        The arguments of `indegree_model` and `implicit_model`.
    weights, weight_range, wishart_scale, wishart_df, negative_share
        The distribution of the weights, "uniform" or "wishart", and the arguments of `Uniform` or `Wishart`.
    noise, noise_variance, mechanism, standardize
        The structural equations, as for `block_model`.
    binary
        The binary nodes, as in `Model`: names, or a mapping from name to threshold. A generator's weights stay those
        of its continuous model.
    twin
        Whether to replace the model with its dominant twin.
    graph
        An explicit `Diagram` with every weight, which replaces the generator.
    exposures, outcomes, adjusted
        Node names with DAGitty's roles.
    hidden
        Node names, or a number k of confounders. The implicit protocol always hides its causes, and ignores a number.
    hiding
        Which k confounders to hide: the "first", or ones at "random", among the "roots" or among the "inner" nodes.
    least_bidirected
        The minimum number of `<->` edges in the true PAG, under any selection.
    draw
        The index of the first graph to try. The generator draws graphs until one meets the hiding request.
    selected, kept_share
        Node names, or a number k for the first k of the model's `sinks`; and the fraction of rows that selection keeps.
    n
        The number of rows, after any selection.
    error_variance
        The measurement error variance: one number, or a mapping by name in which an omitted variable has none. A list
        is matched to the observed names on construction.
    levels, missing_share
        The rating scales and the missing values of the sample, as in `Model.sample`.
    known_tiers
        The fraction of the variables whose true tier a `Trial` gives its methods as background knowledge.
    seed
        The seed of both the model and the sample.

    Examples
    --------
    >>> import causalsim as cs
    >>> scenario = cs.Scenario(blocks=2, confounders=2, hidden=1, n=100)
    >>> scenario.sample().shape
    (100, 7)
    >>> cs.Scenario.from_link(scenario.to_link()) == scenario
    True
    """

    version: Literal[2] = 2
    generator: choices.Generator = "blocks"
    blocks: PositiveInt = 4
    block_size: BlockSize = 4
    macro_density: Proportion = 0.5
    micro_density: Proportion | TupleOf[Proportion] = 0.5
    links: PositiveInt = 1
    confounders: NonNegativeInt = 3
    variables: PositiveInt = 12
    max_parents: PositiveInt = 2
    density: Proportion = 0.2
    bidirected_density: Proportion = 0.1
    weights: choices.Weights = "uniform"
    weight_range: tuple[NonNegativeFloat, NonNegativeFloat] = (0.5, 1.0)
    wishart_scale: Annotated[float, Field(gt=0)] = 1.0
    wishart_df: PositiveInt | None = None
    negative_share: Proportion = 0.5
    noise: choices.Noise = "gaussian"
    noise_variance: NonNegativeFloat | tuple[NonNegativeFloat, NonNegativeFloat] = 1.0
    mechanism: choices.Mechanism = "linear"
    standardize: bool = True
    binary: Thresholds = build_optional_field(frozendict())
    twin: bool = False
    graph: Annotated[Diagram, PlainValidator(load_diagram), PlainSerializer(dump_diagram)] | None = None
    exposures: TupleOf[str] = ()
    outcomes: TupleOf[str] = ()
    adjusted: TupleOf[str] = ()
    hidden: NonNegativeInt | TupleOf[str] = ()
    hiding: choices.Hiding = "first"
    least_bidirected: NonNegativeInt = 0
    draw: Annotated[int, Field(ge=0, le=MAX_SEED)] = 0
    selected: NonNegativeInt | TupleOf[str] = ()
    kept_share: Annotated[float, Field(ge=MIN_KEPT_SHARE, le=MAX_KEPT_SHARE)] = KEPT_SHARE
    n: PositiveInt = 5000
    error_variance: ErrorVariance = 0.25
    levels: Levels = build_optional_field(0)
    missing_share: float = build_optional_field(0.0, ge=0, le=MAX_MISSING_SHARE)
    known_tiers: Proportion = 0.0
    seed: Annotated[int, Field(ge=0, le=MAX_SEED)] = 0

    def __init__(self, /, **fields: Any) -> None:
        # Version 1 differs only in listing errors by position.
        is_version_1 = fields.get("version") == 1
        fields["version"] = VERSION if is_version_1 else fields.get("version", VERSION)
        for field in ("error_variance", "levels") if fields.get("twin") else ():
            if isinstance(values := fields.get(field), Mapping):
                # The twin has new causes in place of the hidden nodes.
                replaced = type(self)(**fields | {"twin": False, "error_variance": 0.0}).model().hidden
                fields[field] = {name: values[name] for name in values if name not in replaced}
        errors = fields.get("error_variance")
        if isinstance(errors, Iterable) and not isinstance(errors, str | Mapping | pd.Series):
            model = type(self)(**fields | {"error_variance": 0.0}).model()
            fields["error_variance"] = _match_errors_to_names(list(errors), model, is_version_1)
        super().__init__(**fields)

    def __repr__(self) -> str:
        """List only the fields that differ from their defaults, and truncate long ones."""
        fields = type(self).model_fields
        changed = (f"{name}={format_value(value)}" for name, value in self if value != fields[name].default)
        return f"Scenario({', '.join(changed)})"

    @field_validator("micro_density", "noise_variance", mode="before")
    @classmethod
    def _reject_series(cls, values: object) -> object:
        if isinstance(values, pd.Series):
            raise CausalSimError("A scenario takes a list in the order of the blocks here, not a labelled series.")
        return values

    @field_validator(*ROLES, mode="before")
    @classmethod
    def _wrap_single_name(cls, names: object) -> object:
        return (names,) if isinstance(names, str) else names

    @property
    def roles(self) -> Roles:
        """The nodes' roles, with a count of hidden or selected nodes resolved to names."""
        stated = {role: getattr(self, role) for role in ROLES}
        return Roles(**{role: getattr(self.model(), role) if type(v) is int else v for role, v in stated.items()})

    @property
    def has_fixed_causes(self) -> bool:
        """Whether the generator decides what is hidden, so that a number as `hidden` has no effect."""
        return not self.graph and self.generator == "implicit"

    @property
    def inactive_fields(self) -> set[str]:
        """The fields that have no effect on this scenario's model."""
        weight_fields = {"uniform": {"weight_range"}, "wishart": {"wishart_scale", "wishart_df"}}
        equation_fields = {"weights", "negative_share", "noise_variance", "standardize"} | weight_fields[self.weights]
        used = {
            "blocks": {
                "blocks",
                "block_size",
                "macro_density",
                "micro_density",
                "links",
                "confounders",
                *equation_fields,
            },
            "indegree": {"variables", "max_parents", *equation_fields},
            "implicit": {"variables", "density", "bidirected_density"},
        }
        all_fields = {"generator"}.union(*used.values(), *weight_fields.values())
        inactive = all_fields if self.graph else all_fields - used[self.generator] - {"generator"}
        inactive |= NO_HIDING_REQUEST.keys() if self.has_fixed_causes else set()
        return inactive if self.selected else inactive | {"kept_share"}

    def check_fits_dashboard(self) -> None:
        """Refuse a scenario that is too large to show, before building it."""
        limits.check_size("rows for the dashboard", self.n, limits.DASHBOARD_ROWS)
        node_count = len(self.graph.graph.nodes) if self.graph else self.variables
        if not self.graph and self.generator == "blocks":
            node_count = sum(draw_block_sizes(self.block_size, self.blocks, self.seed))
        limits.check_size("nodes for the dashboard", node_count, limits.DASHBOARD_NODES)
        # The implicit protocol and the twin add hidden causes.
        limits.check_size("nodes for the dashboard", len((model := self.model()).dag.nodes), limits.DASHBOARD_NODES)
        value_count = round(self.n / model.kept_share) * len(model.dag.nodes)
        limits.check_size(
            "values to draw before selection", value_count, limits.DASHBOARD_ROWS * limits.DASHBOARD_NODES
        )

    @classmethod
    def for_dashboard(cls, **fields: Any) -> Self:
        """Construct a scenario within the dashboard's limits, which are checked before any model is built."""
        cls(**fields | {"error_variance": 0.0}).check_fits_dashboard()
        return cls(**fields)

    def replace(self, **changes: Any) -> Self:
        """Return a validated copy with `changes` to its fields."""
        if self.least_bidirected and changes.keys() == {"selected"} and not isinstance(changes["selected"], int):
            changes["hidden"] = self._resolve_hiding_request()[1]
        if self._has_hiding_request and not isinstance(changes.get("hidden", 0), int):
            # The names belong to the graph that met the request.
            changes = {**NO_HIDING_REQUEST, "draw": self._resolve_hiding_request()[0], **changes}
        return type(self)(**{**dict(self), **changes})

    @property
    def _has_hiding_request(self) -> bool:
        return any(getattr(self, name) != default for name, default in NO_HIDING_REQUEST.items())

    def _resolve_hiding_request(self) -> tuple[int, tuple[str, ...]]:
        if self.has_fixed_causes or (self.hidden and not isinstance(self.hidden, int)):
            reason = (
                "The implicit protocol hides its own causes" if self.has_fixed_causes else "The hidden nodes are named"
            )
            raise HidingError(f"{reason}, so there are none to choose. Set hidden to a number.")
        size = check_count("hidden", self.hidden or 0, 0, limits.NODES)
        return _search_hidden_set(
            *self._get_structure_key(self.draw), size, self.hiding, self.least_bidirected, self.selected
        )

    def _get_structure_key(self, draw: int) -> tuple[Scenario, tuple[str, ...]]:
        return self.model_copy(
            update={**_NON_STRUCTURAL_DEFAULTS, "draw": draw}
        ), self.graph.graph.nodes if self.graph else ()

    def with_renamed_nodes(self, names: Mapping[str, str], **changes: Any) -> Self:
        """Return a copy with `changes`, and with roles and settings renamed by `names`. Other nodes lose theirs."""
        return self.replace(**{**dict(self.roles.renamed(names).items()), **self.rename_settings(names), **changes})

    def rename_settings(self, names: Mapping[str, str]) -> dict[str, Any]:
        """Return the fields that are set by node name, renamed by `names`. A name that is not in it is dropped."""
        return {
            field: {names[name]: value for name, value in values.items() if name in names}
            for field in _PER_NODE_FIELDS
            if isinstance(values := getattr(self, field), Mapping)
        }

    def model(self) -> Model:
        """Build the model, with its hidden and selected nodes."""
        draw, hidden = self._resolve_hiding_request() if self._has_hiding_request else (self.draw, self.hidden)
        model = _build_model(*self._get_structure_key(draw))
        model = model.with_binary(self.binary) if self.binary else model
        model.dag.get_mask(
            [name for role in ROLES if role not in ("hidden", "selected") for name in getattr(self, role)]
        )
        if not isinstance(hidden, int):
            model = model.hide(hidden) if hidden else model
        elif not self.has_fixed_causes:
            model = model.hide(positions=range(check_count("hidden", hidden, 0, limits.NODES)))
        if selected := self.selected:
            if isinstance(selected, int):
                selected = model.sinks[: check_count("selected (childless nodes)", selected, 0, len(model.sinks))]
            model = model.select(selected, share=self.kept_share)
        model = twin_model(model) if self.twin else model
        model.dag.get_mask(self.levels if isinstance(self.levels, Mapping) else ())
        model.dag.get_mask(self.error_variance if isinstance(self.error_variance, Mapping) else ())
        return model

    def get_equations(self) -> EquationOptions:
        """Return the keyword arguments of `Model.from_dag` that the scenario sets."""
        weights = (
            Uniform(*self.weight_range, self.negative_share)
            if self.weights == "uniform"
            else Wishart(self.wishart_scale, self.wishart_df, self.negative_share)
        )
        return EquationOptions(
            weights=weights, noise=self.noise, noise_variance=self.noise_variance, mechanism=self.mechanism
        )

    def sample(self) -> pd.DataFrame:
        """Draw `n` rows of the observed variables, with measurement error, rating scales and missing values."""
        return self.sample_from(self.model())

    def sample_from(self, model: Model, progress: Callable[[float], object] | None = None) -> pd.DataFrame:
        """Draw from `model` with this scenario's sample settings. `progress` is as in `Model.sample`."""
        return model.sample(
            self.n,
            error_variance=self.error_variance,
            levels=self.levels,
            missing_share=self.missing_share,
            seed=self.seed,
            progress=progress,
        )

    def describe_recording(self) -> str:
        """Return a phrase for the sample's rating scales and missing values, or "" if it has neither."""
        counts = self.model().get_level_counts(self.levels)
        extent = " to ".join(dict.fromkeys(str(bound(counts.values(), default=0)) for bound in (min, max)))
        subject = f" in {format_list(counts, 3)}" * isinstance(self.levels, Mapping)
        phrases = [f"rounding to {extent} levels{subject}"] * bool(counts)
        phrases += [f"{100 * self.missing_share:.3g}% missing values"] * bool(self.missing_share)
        return " and ".join(phrases)

    def to_link(self) -> str:
        """Return the text that follows `?s=` in a dashboard URL."""
        return encode_link(self.model_dump_json(exclude_none=True))

    @classmethod
    def from_link(cls, link: str, *, for_dashboard: bool = False) -> Self:
        """Parse a dashboard URL or the result of `to_link`. `for_dashboard` applies the dashboard's size limits."""
        return (cls.for_dashboard if for_dashboard else cls)(**parse_fields(decode_link(link), "link"))

    def to_json(self) -> str:
        """Return the text of a scenario file, with a `snapshot` of a generated model in case the generator changes."""
        stored = self.model_dump(mode="json", exclude_none=True)
        if self.graph is None:
            model = self.replace(twin=False, error_variance=0.0).model()
            stored["snapshot"] = dump_diagram(Diagram.from_model(model)) | {"hidden": model.hidden}
        stored["software"] = {name: version(name) for name in ("causalsim", "numpy")}
        return json.dumps(stored, indent=1, ensure_ascii=False) + "\n"

    @classmethod
    def from_json(cls, text: str | bytes, *, for_dashboard: bool = False) -> Self:
        """Parse the text of a scenario file. Its snapshot is used if the generator no longer reproduces it."""
        fields = parse_fields(text, "scenario file")
        create: Callable[..., Self] = cls.for_dashboard if for_dashboard else cls
        if (snapshot := fields.pop("snapshot", None)) is not None:
            cls(**fields | {"error_variance": 0.0})  # Validate also the fields that the snapshot replaces.
            hidden = snapshot.pop("hidden", fields.get("hidden", ())) if isinstance(snapshot, dict) else ()
            stored = create(**fields | NO_HIDING_REQUEST | {"graph": snapshot, "hidden": hidden})
            if not _reproduces_snapshot(create, fields, stored):
                stored.model()
                return stored
        scenario = create(**fields)
        scenario.model()
        return scenario

    def save(self, path: str | Path) -> None:
        """Write the scenario file to `path`."""
        write_text(path, self.to_json())

    @classmethod
    def load(cls, source: Source, *, for_dashboard: bool = False) -> Self:
        """Open a scenario file, from a path or a binary file object."""
        return cls.from_json(read_bytes(source, limits.SCENARIO_BYTES), for_dashboard=for_dashboard)


def _match_errors_to_names(errors: list[Any], model: Model, is_version_1: bool) -> dict[str, Any]:
    if is_version_1 and len(errors) != len(model.observed):
        # Version 1 kept the list as it was when a node was hidden or added, so it follows the nodes from the first.
        return dict(zip(model.dag.nodes, errors, strict=False))
    return broadcast_per_node("error_variance", errors, model.observed)


def _reproduces_snapshot(create: Callable[..., Scenario], fields: dict[str, Any], snapshot: Scenario) -> bool:
    """Whether the generator still gives the stored model, up to the rounding that differs between computers."""
    overrides = {"twin": False, "error_variance": 0.0}
    stored = snapshot.replace(**overrides).model()
    try:
        model = create(**fields | overrides).model()
    except CausalSimError:
        return False
    structures = [
        (candidate.dag.nodes, candidate.dag, candidate.blocks, candidate.hidden) for candidate in (model, stored)
    ]
    parameters = (
        [*candidate.coefficients.values(), *candidate.noise_variance.values()] for candidate in (model, stored)
    )
    return structures[0] == structures[1] and all(
        math.isclose(a, b, rel_tol=1e-11) for a, b in zip(*parameters, strict=True)
    )


@lru_cache(maxsize=32)
def _search_hidden_set(
    settings: Scenario,
    order: tuple[str, ...],
    size: int,
    rule: str,
    min_bidirected: int,
    selected: int | tuple[str, ...],
) -> tuple[int, tuple[str, ...]]:
    draws = range(settings.draw, settings.draw + (1 if settings.graph else limits.HIDING_GRAPHS))
    # Bypass the cache, since the rejected graphs would evict its entries.
    models = (_build_model.__wrapped__(settings.model_copy(update={"draw": draw}), order) for draw in draws)
    index, names = choose_hidden_confounders(
        models, size, rule, min_bidirected, settings.seed, selected=selected, is_single_graph=bool(settings.graph)
    )
    return draws[index], names


# Graphs are equal in any order of nodes, so the order is part of the key.
@lru_cache(maxsize=32)
def _build_model(settings: Scenario, _order: tuple[str, ...]) -> Model:
    if diagram := settings.graph:
        return Model(
            diagram.graph,
            diagram.weights,
            diagram.noise_variance,
            diagram.blocks,
            (),
            settings.noise,
            settings.mechanism,
        )
    if settings.draw:
        variate = streams.draw_uniform(settings.seed, "draw", streams.hash_names([str(settings.draw)]))[0]
        settings = settings.model_copy(update={"seed": int(variate * 2**52)})
    if settings.generator == "implicit":
        model = implicit_model(
            settings.variables,
            density=settings.density,
            bidirected_density=settings.bidirected_density,
            seed=settings.seed,
        )
        return replace(model, noise=dict.fromkeys(model.dag.nodes, settings.noise), mechanism=settings.mechanism)
    if settings.generator == "indegree":
        return indegree_model(
            settings.variables,
            settings.max_parents,
            standardize=settings.standardize,
            seed=settings.seed,
            **settings.get_equations(),
        )
    return block_model(
        settings.blocks,
        settings.block_size,
        macro_density=settings.macro_density,
        micro_density=settings.micro_density,
        links=settings.links,
        confounders=settings.confounders,
        standardize=settings.standardize,
        seed=settings.seed,
        **settings.get_equations(),
    )
