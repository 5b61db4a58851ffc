"""Sidebar controls for the scenario and the discovery methods, shared by the pages."""

import math
import secrets
from collections.abc import Mapping, Sequence
from typing import Any

import streamlit as st

import causalsim as cs
from causalsim.discovery.options import Option
from causalsim.errors import format_list
from causalsim.scenarios.choices import GENERATOR_LABELS
from pages._ui import query_state, state, text, widgets
from pages._ui.scenario_source import CURRENT, ScenarioSource

HIDING_RULES = {"first": "The first", "random": "Any, at random", "roots": "Only roots", "inner": "Only inner nodes"}
SAMPLE_SIZES = (50, 100, 200, 500, 1000, 2000, 5000, 10_000, 20_000, 50_000, 100_000)
# JavaScript's Number.MAX_SAFE_INTEGER.
MAX_SEED = 2**53 - 1


def render_field_slider(
    label: str, name: str, low: float, high: float, step: float, help: str, source: ScenarioSource = CURRENT
) -> None:
    """Render a slider for scenario field `name`. Its range extends to include a value from a link or file."""
    value = getattr(source.get_scenario(), name)
    values = value if isinstance(value, tuple) else (value,)
    st.slider(label, min(low, *values), max(high, *values), value, step, help=help, **source.bind_field(name))


def render_generator_controls() -> None:
    """Render the main controls of the generator. `render_generator_settings` has the others."""
    scenario = state.get_scenario()
    if scenario.graph:
        st.caption("This graph is your own, so the generator is off. If you return to it, Undo brings your graph back.")
        st.button("Return to the generator", on_click=lambda: state.update_scenario(graph=None))
    elif scenario.generator == "blocks":
        _render_block_controls()
    else:
        render_field_slider("Variables", "variables", 2, 60, 1, "The number of observed nodes.")
        if scenario.generator == "indegree":
            render_field_slider(
                "Most parents", "max_parents", 1, 6, 1, "Each node takes from one to this many parents."
            )
        else:
            render_field_slider("Density", "density", 0.0, 1.0, 0.05, "The chance of each directed edge.")
            help_text = "The chance that two nodes, neither an ancestor of the other, share a hidden cause."
            render_field_slider("Confounding", "bidirected_density", 0.0, 1.0, 0.05, help_text)
    _render_reroll_button()


def render_generator_settings() -> None:
    scenario = state.get_scenario()
    expander = widgets.render_expander("Edges, weights and noise", "more")
    if not expander.open:
        return
    with expander:
        if not scenario.graph:
            help_text = "Blocks and the implicit protocol are from Sun et al. Bounded in-degree is from Shin et al."
            st.selectbox(
                "Generator",
                GENERATOR_LABELS,
                format_func=GENERATOR_LABELS.__getitem__,
                help=help_text,
                **CURRENT.bind_field("generator"),
            )
        if not scenario.graph and scenario.generator == "blocks":
            low, extra_nodes = _get_block_size_range()
            help_text = "Each block gets a random number of further nodes, up to this many."
            size_binding = widgets.bind_widget("size_spread", extra_nodes, lambda new: _set_block_size(low, new))
            st.slider("Extra nodes per block", 0, max(10, extra_nodes), extra_nodes, help=help_text, **size_binding)
            _render_block_edge_controls()
        render_equation_controls()
        _render_seed_field()


def render_equation_controls() -> None:
    """Render the controls for weights, noise and mechanism that apply to the current model."""
    scenario = state.get_scenario()
    if not scenario.graph and scenario.generator != "implicit":
        _render_weight_controls()
        variance = scenario.noise_variance
        bounds = variance if isinstance(variance, tuple) else (variance, variance)
        help_text = "Before standardising. With the handles apart, each node draws its own from the range."
        variance_binding = widgets.bind_widget(
            "noise_range", bounds, lambda new: state.update_scenario(noise_variance=new)
        )
        st.slider(
            "Noise variance", min(0.1, bounds[0]), max(4.0, bounds[1]), bounds, 0.1, help=help_text, **variance_binding
        )
    noise_labels = {name: "Student t" if name == "t" else name.capitalize() for name in cs.NOISES}
    st.selectbox(
        "Noise",
        noise_labels,
        format_func=noise_labels.__getitem__,
        help="The shape of each node's own noise.",
        **CURRENT.bind_field("noise"),
    )
    help_text = "Applied to each parent before it is weighted. Unless linear, figures are estimated from samples."
    st.selectbox("Mechanism", cs.MECHANISMS, help=help_text, **CURRENT.bind_field("mechanism"))


def _render_block_controls() -> None:
    scenario = state.get_scenario()
    render_field_slider(
        "Blocks", "blocks", 1, 25, 1, "Macro nodes. Each is drawn as a box, and holds its own small DAG."
    )
    low, extra_nodes = _get_block_size_range()
    if isinstance(scenario.block_size, tuple):
        _render_per_block_summary("Nodes per block", "block_size")
    else:
        size_binding = widgets.bind_widget("block_size", low, lambda new: _set_block_size(new, extra_nodes))
        st.slider("Nodes per block", 1, max(20, low), low, help="Micro nodes in each block.", **size_binding)
    help_text = "A confounder is a node with two or more children. Edges are added until there are this many."
    render_field_slider("Confounders, at least", "confounders", 0, 30, 1, help_text)


def _render_block_edge_controls() -> None:
    scenario = state.get_scenario()
    render_field_slider("Macro density", "macro_density", 0.0, 1.0, 0.05, "The chance that two blocks are joined.")
    if isinstance(scenario.micro_density, tuple):
        _render_per_block_summary("Micro density", "micro_density")
    else:
        render_field_slider(
            "Micro density", "micro_density", 0.0, 1.0, 0.05, "The chance that two nodes of one block are joined."
        )
    render_field_slider("Links per macro edge", "links", 1, 5, 1, "How many node-to-node edges join two joined blocks.")


def render_seed_input() -> None:
    with st.container(horizontal=True, vertical_alignment="bottom", wrap=False):
        _render_seed_field()
        _render_reroll_button()


def _render_seed_field() -> None:
    if state.get_scenario().seed <= MAX_SEED:
        st.number_input("Seed", 0, help="The same seed gives the same model and sample.", **CURRENT.bind_field("seed"))


def _render_reroll_button() -> None:
    st.button(
        "Reroll",
        help="Draw again with another seed.",
        on_click=lambda: state.update_scenario(seed=secrets.randbelow(100_000)),
    )


def render_hidden_selector(offer_selection: bool = False, source: ScenarioSource = CURRENT) -> None:
    """Render the selector of hidden nodes, and the selection controls if in use or if `offer_selection` is set."""
    model = source.get_model()
    confounders = set(model.confounders)
    st.multiselect(
        "Hidden nodes",
        sorted((name for name in model.dag.nodes if name not in model.selected), key=lambda v: v not in confounders),
        list(model.hidden),
        placeholder="None: choose nodes",
        help="Hidden nodes still act, but are not measured. Confounders are listed first.",
        **widgets.bind_widget("hidden", list(model.hidden), lambda names: source.update_scenario(hidden=names)),
    )
    if offer_selection or model.selected:
        render_selection_controls()


def render_hiding_controls() -> None:
    """Render the controls that replace the hidden nodes with confounders chosen by a rule."""

    def hide_confounders() -> None:
        with state.report_errors("Nothing was changed."):
            previous = state.get_scenario()
            state.set_scenario(previous.replace(hidden=hidden_count, hiding=rule, least_bidirected=min_bidirected))
            redraw_note = " The graph could not meet the request, so another was drawn." * (
                state.get_scenario().draw != previous.draw
            )
            state.set_notice(f"Hidden now: {format_list(state.get_model().hidden, 6)}.{redraw_note}")

    if state.get_scenario().has_fixed_causes:
        return
    with widgets.render_expander("Hide confounders", "hide_by_rule"):
        hidden_count = widgets.render_slider("How many", "hide_count", 1, 6, 2, 1, "Nodes with two or more children.")
        rule = widgets.select_one(
            st.selectbox, "Which", "hide_way", list(HIDING_RULES)[1:], format_option=HIDING_RULES.__getitem__
        )
        help_text = "Without a <-> edge, no test of independence can tell that anything is hidden."
        min_bidirected = widgets.render_slider("Least <-> edges in the PAG", "hide_least", 0, 5, 1, 1, help_text)
        st.button("Hide them", on_click=hide_confounders)


def render_selection_controls() -> None:
    model = state.get_model()
    st.multiselect(
        "Selected on",
        model.sinks,
        list(model.selected),
        placeholder="None: choose or click",
        help="Only the rows where these nodes are highest enter the sample. The nodes themselves are not measured.",
        **widgets.bind_widget("selected_on", list(model.selected), lambda names: state.update_scenario(selected=names)),
    )
    if model.selected:
        render_field_slider(
            "Share of rows kept", "kept_share", 0.05, 0.95, 0.05, "The fewer are kept, the stronger the bias."
        )


def render_sample_size_slider(source: ScenarioSource = CURRENT, *, is_recorded: bool = False) -> None:
    """Render the slider. Unless the page's sample `is_recorded`, say which of the scenario's settings it leaves out."""
    n = source.get_scenario().n
    sizes = sorted({*SAMPLE_SIZES, n})
    st.select_slider("Sample size n", sizes, n, "{:,}".format, help="Rows of data.", **source.bind_field("n"))
    if not is_recorded and (recording := source.get_scenario().describe_recording()):
        text.render_paragraph(
            f"This page shows the model itself, without the {recording} that Discovery, sweeps and the ZIP file apply."
        )


def render_sample_controls() -> None:
    render_sample_size_slider(is_recorded=True)
    render_error_variance_control()


def render_error_variance_control(source: ScenarioSource = CURRENT) -> None:
    label, errors = "True error variance η²", source.get_scenario().error_variance
    if not isinstance(errors, Mapping):
        help_text = "The variance of the noise added to each measurement. Standardised variables have variance 1."
        help_text += " Binary nodes are measured exactly." * bool(source.get_scenario().binary)
        return render_field_slider(label, "error_variance", 0.0, 2.0, 0.01, help_text, source)
    errors = source.get_model().get_error_variances(errors)
    text.render_definitions({label: _describe_error_variances(errors)})
    mean = round(math.fsum(errors.values()) / max(len(errors), 1), 2)
    st.button(f"Use {mean:g} for all", on_click=lambda: source.update_scenario(error_variance=mean))


def _describe_error_variances(errors: Mapping[str, float]) -> str:
    if not (positive := {name: variance for name, variance in errors.items() if variance}):
        return "0 in every variable."
    extent = " to ".join(dict.fromkeys(text.format_number(bound(positive.values())) for bound in (min, max)))
    if len(positive) == len(errors):
        return f"{extent} in every variable."
    return f"{extent} in {format_list(positive, 3)}, and 0 in the rest."


def render_method_settings(methods: Sequence[str], page: str = "", **defaults: Any) -> dict[str, Any]:
    """Render a control for each option of `methods`, and return the values. `defaults` override the options' own."""
    options = {option.name: option for method in methods for option in cs.METHODS[method].options}
    default_values = {name: defaults.get(name, option.default) for name, option in options.items()}

    def get_choice_arguments(name: str) -> tuple[str, dict[Any, None], Any]:
        return (
            get_option_key(name, page),
            dict.fromkeys([*options[name].offered, default_values[name]]),
            default_values[name],
        )

    def render_option(name: str) -> None:
        option: Option[Any] = options[name]
        widget: Any = st.selectbox if option.type is str else st.select_slider
        widgets.select_one(
            widget, option.label, *get_choice_arguments(name), format_option=option.format_value, help=option.help
        )

    settings = {
        name: query_state.get_choice(*get_choice_arguments(name), option.format_value)
        for name, option in options.items()
    }
    primary = [name for name in options if name == "alpha" or name in defaults]
    for name in primary:
        render_option(name)
    if secondary := [name for name in options if name not in primary]:
        # The label lists the non-default values, so that they are visible while the expander is closed.
        changed = [
            f"{options[name].label} {options[name].format_value(settings[name])}"
            for name in secondary
            if settings[name] != default_values[name]
        ]
        with widgets.render_expander(f"More settings{': ' * bool(changed)}{', '.join(changed)}", "more_settings"):
            for name in secondary:
                render_option(name)
    return settings


def get_option_key(name: str, page: str = "") -> str:
    """Return the URL parameter of option `name`. Two differ from the name, for compatibility with version 1 links."""
    if name == "error_model":
        return name if page == "your_data" else "simulated_error_model"
    return "depth" if name == "max_depth" else name


def render_method_selector(
    names: Sequence[str], default: Sequence[str], key: str, table: Mapping[str, Any] = cs.METHODS
) -> list[str]:
    help_text = "\n\n".join(f"**{table[name].label}.** {table[name].description}" for name in names)
    return widgets.select_many(
        st.multiselect, "Methods", key, names, default, format_option=lambda name: table[name].label, help=help_text
    )


def render_chart(figure: Any, **options: Any) -> Any:
    return st.plotly_chart(figure, config={"displayModeBar": False}, **options)


def _get_block_size_range() -> tuple[int, int]:
    """Return the minimum block size, and the maximum number of extra nodes per block."""
    size = state.get_scenario().block_size
    low, high = (size[0], size[-1]) if isinstance(size, range) else (size if isinstance(size, int) else min(size),) * 2
    return low, high - low


def _set_block_size(low: int, extra_nodes: int) -> None:
    state.update_scenario(block_size=(low, low + extra_nodes) if extra_nodes else low)


def _render_per_block_summary(label: str, name: str) -> None:
    """Render a summary instead of a slider, for a field that has one value per block."""
    values = getattr(state.get_scenario(), name)
    mean = math.fsum(values) / len(values)
    st.caption(f"{label}: set for each block, from {min(values):g} to {max(values):g}.")
    common_value = round(mean) if name == "block_size" else round(mean, 2)
    st.button(
        f"Use {common_value:g} for all",
        key=f"level_{name}",
        on_click=lambda: state.update_scenario(**{name: common_value}),
    )


def _render_weight_controls() -> None:
    st.radio(
        "Weights",
        ["uniform", "wishart"],
        format_func=str.capitalize,
        horizontal=True,
        help="Wishart weights are those of Sun et al. Standardise them, or variances explode.",
        **CURRENT.bind_field("weights"),
    )
    if state.get_scenario().weights == "uniform":
        low, high = bounds = state.get_scenario().weight_range
        help_text = "The size of each weight, before standardising."
        st.slider(
            "Weight size",
            min(low, 0.05),
            max(high, 3.0),
            bounds,
            0.05,
            help=help_text,
            **CURRENT.bind_field("weight_range"),
        )
    else:
        render_field_slider("Scale", "wishart_scale", 0.01, 2.0, 0.01, "Multiplies every weight.")
        help_text = "More degrees of freedom give larger weights. The paper uses the number of nodes plus one."
        st.number_input(
            "Degrees of freedom",
            1,
            value=None,
            placeholder="Nodes + 1",
            help=help_text,
            **CURRENT.bind_field("wishart_df"),
        )
    render_field_slider(
        "Share of negative signs", "negative_share", 0.0, 1.0, 0.05, "The chance that a weight is negative."
    )
    help_text = (
        "Scale each variable to variance 1 as it is generated, so that variances do not give away the causal order."
    )
    st.toggle("Standardise", help=help_text, **CURRENT.bind_field("standardize"))
