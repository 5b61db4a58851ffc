"""The effect of a treatment on an outcome in the user's table, and its sensitivity to hidden confounding."""

from collections.abc import Iterable, Mapping
from contextlib import suppress

import pandas as pd
import streamlit as st

import causalsim as cs
from causalsim.data.encoding import list_analyzed_columns
from causalsim.effects.answers import EffectAnswer, answer_effect_query, describe_linear_misfit
from causalsim.effects.discovered import estimate_discovered_effect
from causalsim.effects.strategies import IdentificationStrategy
from causalsim.errors import format_list
from causalsim.plots.effect_charts import plot_effect_estimates, plot_overlap, plot_resampled_effects
from causalsim.plots.scene import Panel, Scene
from pages._ui import canvas, code_panel, computation_cache, controls, glossary, text, widgets
from pages._ui.effects import sensitivity_panel, strategy_table
from pages._ui.streamlit_compat import DeltaGenerator
from pages._ui.your_data import graph_check, stability
from pages._ui.your_data.graph_source import MatchedGraph

MAX_CHARTED_ESTIMATES = 12


def select_treatment_and_outcome(matched: MatchedGraph) -> tuple[str, str]:
    """Render the two selectors. They default to the graph's exposure and outcome, or else to the ends of an edge."""
    names, roles = list_analyzed_columns(matched.data), matched.loaded.roles
    if len(names) < 2:
        raise cs.CausalSimError("An effect needs at least two observed nodes that are not nominal.")
    edges = sorted(matched.graph.edges, key=lambda edge: edge.kind != "-->")
    a, b = next((edge[:2] for edge in edges if {*edge.pair} <= {*names}), names[:2])
    default_treatment = next(name for name in (*roles.exposures, a) if name in names)
    x = widgets.select_one(
        st.selectbox, "Treatment", "cause", names, default_treatment, private=True, reset_keys=["held"]
    )
    others = [name for name in names if name != x]
    default_outcome = next(name for name in (*roles.outcomes, b, a) if name in others)
    return x, widgets.select_one(
        st.selectbox, "Outcome", "effect", others, default_outcome, private=True, reset_keys=["held"]
    )


def render_effect(matched: MatchedGraph, x: str, y: str) -> str:
    """Render the effect of `x` on `y`, and return the code that reproduces it."""
    if fit := matched.unedited_fit:
        return _render_discovered_effect(matched, fit, x, y)
    reliability, answer = _get_reliabilities(matched), _compute_answer(matched, x, y)
    text.render_lead(f"{answer.summary} {_format_caveats(matched)}")
    table = charted = answer.table
    if answer.is_range:
        table = table.assign(way=list(map(_format_adjustment_set, table.given)), gap=None, valid=True)
        charted = pd.concat([table.head(MAX_CHARTED_ESTIMATES // 2), table.tail(MAX_CHARTED_ESTIMATES // 2)])
        charted = charted.drop_duplicates("given")
    left, right = st.columns([6, 5]) if len(table) else (st.container(), None)
    with left:
        _render_graph(matched, x, y, answer.strategy or IdentificationStrategy(""))
    if right:
        with right:
            if answer.overlap:
                controls.render_chart(plot_overlap(answer.overlap, x))
                glossary.render_terms("Propensity score", "Overlap")
            else:
                controls.render_chart(plot_effect_estimates({"Estimate": charted}))
    text.render_list(answer.notes)
    arguments = f"data, treatment, outcome{_format_reliability_argument(reliability)}"
    if answer.is_range:
        _render_range_table(table, matched.graph.type.upper())
        return f"found = cs.effect_range(cs.Diagram(graph, hidden=hidden), {arguments}); print(found)"
    strategy_table.render_table({"Estimate (95%)": table})
    return f"table = cs.recover_effect(graph, {arguments}, hidden=hidden); print(table.to_string())"


def _compute_answer(matched: MatchedGraph, x: str, y: str) -> EffectAnswer:
    reliability = _get_reliabilities(matched)
    return computation_cache.compute_cached(
        "Estimating", answer_effect_query, matched.graph, matched.data, x, y, matched.hidden, reliability=reliability
    )


def _render_discovered_effect(matched: MatchedGraph, fit: cs.Fit, x: str, y: str) -> str:
    resamples = stability.compute_bootstrap(matched.data, fit)
    effect = computation_cache.compute_cached(
        "Estimating under each graph", estimate_discovered_effect, resamples, matched.data, x, y
    )
    text.render_lead(f"{effect.summary} {_format_caveats(matched)}")
    left, right = st.columns([6, 5])
    with left:
        _render_graph(matched, x, y, IdentificationStrategy(""))
    with right:
        controls.render_chart(plot_resampled_effects(effect.table, effect.low, effect.high))
        glossary.render_terms("Resample")
    text.render_list(effect.notes)
    with suppress(cs.CausalSimError):  # A graph with selection edges, for one, has no answer of its own.
        text.render_definitions({"If the discovered graph were certain": _compute_answer(matched, x, y).summary})
    arguments = f"{fit.method!r}, repeats={stability.get_repeat_count()}, {code_panel.format_keywords(fit.settings)}"
    return (
        "from causalsim import Knowledge\n"
        * bool(fit.knowledge)
        + f"found = cs.bootstrap(data, {arguments}).estimate_effect(treatment, outcome)\n"
        "print(found.low, found.high, found)"
    )


def _get_reliabilities(matched: MatchedGraph) -> dict[str, float]:
    """Omit estimated errors that belong to latent variables, since an effect is in the columns' recorded units."""
    is_latent = matched.loaded.fit and matched.loaded.fit.reading != "recorded"
    return matched.reliability if is_latent else graph_check.get_reliabilities(matched)


def _format_reliability_argument(reliability: Mapping[str, float]) -> str:
    return f", reliability={reliability!r}" * bool(reliability)


def _render_range_table(table: pd.DataFrame, graph_type: str) -> None:
    rows = [
        {
            "Possibility": _format_adjustment_set(row.given, 20),
            "Estimate (95%)": "0" if row.given is None else strategy_table.format_estimate(row),
        }
        for row in table.itertuples()
    ]
    if rows:
        text.render_table(rows, scroll=True)
    st.caption(
        f"A {graph_type} stands for all the graphs that the data cannot tell apart. The intervals take it as certain."
    )


def _format_adjustment_set(given: Iterable[str] | None, max_names: int = 2) -> str:
    return "Not a cause" if given is None else f"Given {format_list(given, max_names) or 'nothing'}"


def _format_caveats(matched: MatchedGraph) -> str:
    """Return a warning if the data reject the graph that the estimates assume."""
    try:
        return "But the data reject this graph." * (graph_check.run_check(matched).verdict == "rejected")
    except cs.CausalSimError as error:
        return f"The graph could not be checked against the data. {error}"


def _render_graph(matched: MatchedGraph, x: str, y: str, strategy: IdentificationStrategy) -> None:
    tags = (
        dict.fromkeys(strategy.given, "adjust")
        | dict.fromkeys(strategy.through, strategy.kind)
        | {x: "treatment", y: "outcome"}
    )
    panel = Panel.from_graph(matched.graph, hidden=matched.hidden).highlight_edges((), "", tags)
    canvas.render_scene(Scene(matched.loaded.layout, (panel,)), key="estimated", reserved_height=380, width_share=0.54)
    glossary.render_terms(*glossary.list_graph_terms(matched.graph))


def render_sensitivity(matched: MatchedGraph, x: str, y: str, sidebar: DeltaGenerator) -> str:
    """Render the sensitivity analysis. By default it adjusts for a valid set, or else for the parents of `x`."""
    adjustment_set = cs.find_adjustment_set(matched.graph, x, y, hidden=matched.hidden)
    others = [name for name in matched.columns if name not in (x, y)]
    default_set = matched.graph.parents(x) if adjustment_set is None else adjustment_set
    with sidebar:
        given = widgets.select_many(
            st.multiselect, "Adjust for", "held", others, default_set, private=True, placeholder="Nothing"
        )
    is_valid = cs.is_adjustment_set(matched.graph, x, y, given)
    warning = "" if is_valid else "By the graph, this regression may be biased already."
    reliability = _get_reliabilities(matched)
    result = computation_cache.compute_cached(
        "Estimating", cs.sensitivity, matched.data, x, y, given, reliability=reliability
    )
    misfit = computation_cache.compute_cached(
        "Estimating", describe_linear_misfit, matched.data, x, y, tuple(given), result.slope, reliability
    )
    remark = " ".join(filter(None, [warning, misfit, _format_caveats(matched)]))
    script = sensitivity_panel.render_sensitivity(result, remark=remark, private=True)
    text.render_list(result.notes)
    arguments = f"{given!r}{_format_reliability_argument(reliability)}"
    return f"found = cs.sensitivity(data, treatment, outcome, {arguments})\n{script}"
