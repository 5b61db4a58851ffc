"""Captions of the Model page's figure: a summary, the explanation of an edge, or the answer to a question."""

from dataclasses import dataclass, field

import pandas as pd
import streamlit as st

import causalsim as cs
from causalsim.effects.true_effects import sample_columns
from causalsim.errors import format_list
from causalsim.plots.panels import VIEWS
from causalsim.plots.scene import MISSING, Panel
from causalsim.plots.selection_chart import plot_selection
from causalsim.teaching.captions import summarize_view
from pages._ui import computation_cache, controls, query_state, state, text, widgets
from pages._ui.model import selection


@dataclass(frozen=True)
class Caption:
    """A sentence, the edges and nodes that it highlights in each panel, and the line of code that computes it."""

    sentence: str
    path: tuple[cs.Edge, ...] = ()
    derived_path: tuple[cs.Edge, ...] = ()
    legend: str = ""
    tags: dict[str, str] = field(default_factory=dict)
    code: str = ""


def get_observed_selection() -> tuple[str, ...]:
    """Return the clicked node, pair or edge, or () unless all its nodes are observed."""
    chosen = selection.get_selection("selection")
    return chosen if set(chosen[:2]) <= set(state.get_model().observed) else ()


def build_caption(model: cs.Model, view: str, panel: Panel) -> Caption:
    if not (clicked := get_observed_selection()):
        return Caption(summarize_view(model, view, panel) + _get_click_hint(model, view, panel))
    if len(clicked) == 1:
        return Caption(
            f"Click a second node to see what joins it to {clicked[0]}, or what separates them.", tags={clicked[0]: ""}
        )
    a, b = clicked[:2]
    pair_edges = [edge for edge in panel.edges if {a, b} == set(edge.pair)]
    pair_edges = [edge for edge in pair_edges if edge == clicked] or pair_edges
    if view == "Projection" and pair_edges:
        explanation = cs.explain_projection(model.dag, pair_edges[0], hidden=model.hidden)
        call = f"cs.explain_projection(model.dag, cs.{pair_edges[0]!r}, hidden=model.hidden)"
    else:
        pag = cs.Graph(panel.edges) if view == "PAG" else None
        explanation = cs.explain(model.dag, a, b, hidden=model.hidden, selected=model.selected, pag=pag)
        call = f"cs.explain(model.dag, {a!r}, {b!r}, hidden=model.hidden{_format_selection_argument(model)}"
        call += ", pag=graph)" if pag else ")"
    is_missing = explanation.path and all(panel.edges[edge] == MISSING for edge in pair_edges)
    tags = {a: "", b: ""} | dict.fromkeys(explanation.separator or (), "separates")
    return Caption(
        ("This graph lacks an edge of the MAG. " if is_missing else "") + explanation.sentence,
        explanation.path.edges if explanation.path else (),
        () if is_missing else tuple(pair_edges[:1]),
        "clicked",
        tags,
        f"print({call})",
    )


def _format_selection_argument(model: cs.Model) -> str:
    return ", selected=model.selected" * bool(model.selected)


def _get_click_hint(model: cs.Model, view: str, panel: Panel) -> str:
    if VIEWS[view].is_approximation:
        return " Click one." * (MISSING in panel.edges.values())
    if view == "Projection" and model.selected:
        return ""
    if view == "PAG" or model.hidden or model.selected:
        return " Click an edge on the right for its reason."
    return " Click a node on the left to hide it."


def render_question_controls() -> tuple[str, str, list[str]]:
    """Render the controls of a conditional independence query, and return X, Y and the conditioning set."""
    observed = state.get_model().observed
    widgets.select_one(st.radio, "Ask about", "about", ["Independence", "Covariance"], horizontal=True)
    if len(observed) < 2:
        controls.render_hidden_selector()
        raise cs.CausalSimError("A question needs at least two observed nodes.")
    x = query_state.get_choice("x", observed, observed[0])
    y_options = [name for name in observed if name != x]
    y = query_state.get_choice("y", y_options, y_options[0])
    given_options = [name for name in y_options if name != y]
    given = query_state.get_choices("given", given_options) or []

    def set_question(first: str = x, second: str = y, conditioning: list[str] = given) -> None:
        # Set all three parameters, so that no stale value from an earlier question remains.
        second = x if first == second else second
        query_state.update_parameters(
            x=first, y=second, given=[name for name in conditioning if name not in (first, second)] or None
        )
        query_state.update_parameters(trek=None)

    labels = ("Why does", "covary with") if is_trek_question() else ("Is", "independent of")
    st.selectbox(labels[0], observed, observed.index(x), **widgets.bind_widget(labels[0], x, set_question))
    st.selectbox(
        labels[1],
        y_options,
        y_options.index(y),
        **widgets.bind_widget(labels[1], y, lambda new: set_question(second=new)),
    )
    if is_trek_question():
        return x, y, []
    given_binding = widgets.bind_widget("given", given, lambda new: set_question(conditioning=new))
    st.multiselect("given", given_options, given, placeholder="nothing", **given_binding)
    controls.render_sample_size_slider()
    return x, y, given


def _draw_sample(scenario: cs.Scenario, *names: str) -> pd.DataFrame:
    with st.sidebar:
        return computation_cache.compute_cached(
            "The sample", sample_columns, state.get_model(), names, scenario.n, seed=scenario.seed
        )


def is_trek_question() -> bool:
    return query_state.get_value("about") == "Covariance"


def build_trek_caption(scenario: cs.Scenario, x: str, y: str) -> Caption:
    model = state.get_model()
    if model.selected or not model.is_linear:
        data = _draw_sample(scenario, x, y)
        limitation = "does not hold among selected rows" if model.selected else "holds for linear models only"
        return Caption(
            f"The trek rule {limitation}. Estimated from {scenario.n:,} rows, the "
            f"covariance of {x} and "
            f"{y} is {text.format_number(data[x].cov(data[y]))}.",
            code=f"data = model.sample(scenario.n, seed=scenario.seed); print(data[{x!r}].cov(data[{y!r}]))",
        )
    decomposition = cs.treks(model, x, y)
    treks_by_name = {str(trek.path): trek for trek in decomposition.largest}
    # A trek's text contains node names but equals none, so `query_state` cannot detect that it is private.
    private, placeholder = query_state.has_private_name(model.dag.nodes), "All that are listed"
    selected_name = widgets.select_one(
        st.sidebar.selectbox, "Light up", "trek", treks_by_name, None, private=private, placeholder=placeholder
    )
    highlighted = [treks_by_name[selected_name]] if selected_name else decomposition.largest
    contribution = f"The one lit up adds {text.format_number(highlighted[0].value)}." if selected_name else ""
    return Caption(
        f"The covariance of {x} and {y}, {text.format_number(decomposition.covariance)}, is a sum over "
        f"{text.format_count(decomposition.total, 'trek')}. "
        "A trek is two directed paths from one top, and adds the top's noise variance times its weights. "
        f"{contribution}",
        tuple({edge for trek in highlighted for edge in trek.path.edges}),
        legend="treks",
        tags={x: "", y: ""} | {trek.top: "top" for trek in highlighted},
        code=f"treks = cs.treks(model, {x!r}, {y!r}); print(treks)",
    )


def render_trek_table(model: cs.Model, x: str, y: str) -> None:
    if model.is_linear and not model.selected:
        listed, total, remainder, covariance = cs.treks(model, x, y)
        rows = [(str(trek.path), " × ".join(map(text.format_number, trek.factors)), trek.value) for trek in listed]
        rows += [(f"The other {total - len(listed):,} treks", "", remainder)] * (total > len(listed))
        rows.append(("Sum: the covariance", "", covariance))
        text.render_table(
            [
                {"Trek": trek, "Variance × weights": product, "Adds": text.format_number(value)}
                for trek, product, value in rows
            ]
        )


def build_independence_caption(scenario: cs.Scenario, x: str, y: str, given: list[str], view: str) -> Caption:
    model = state.get_model()
    dag_path = cs.find_open_path(model.dag, x, y, given, selected=model.selected)
    mag_path = cs.find_open_path(cs.to_mag(model.dag, model.hidden, model.selected), x, y, given)
    context = "under this selection" if model.is_linear else "in a nonlinear model"
    exact_phrase = f"has no exact value {context}, can mislead there, and is estimated as"
    if model.has_exact_covariance:
        exact_phrase = f"is {text.format_number(cs.correlation_given(model.covariance(), x, y, given))} exactly, and"
    test_result = cs.independence_test(_draw_sample(scenario, x, y, *given), x, y, given)
    conditioning = [*given, *[f"selection on {format_list(model.selected)}"] * bool(model.selected)]
    condition = f" given {format_list(conditioning)}" if conditioning else ""
    verdict = (
        f"Yes: {x} and {y} are separated{condition} in the DAG"
        if dag_path is None
        else f"No: {dag_path} is open{condition} in the DAG"
    )
    agreement = "and in the MAG" if mag_path is None else f"and so is {mag_path} in the MAG"
    return Caption(
        f"{verdict}, {agreement}. The partial correlation {exact_phrase} "
        f"{text.format_number(test_result.correlation)} in {scenario.n:,} error-free rows "
        f"({text.format_p_value(test_result.p_value)}).",
        dag_path.edges if dag_path else (),
        mag_path.edges if mag_path and view == "MAG" else (),
        "open path",
        {x: "", y: ""} | dict.fromkeys(given, "given"),
        f"question = {(x, y, given)!r}; data = model.sample(scenario.n, seed=scenario.seed); "
        f"print(cs.find_open_path(model.dag, *question{_format_selection_argument(model)}), "
        "cs.independence_test(data, *question))"
        + "; print(cs.correlation_given(model.covariance(), *question))"
        * model.has_exact_covariance,
    )


def render_scatter(scenario: cs.Scenario, x: str, y: str) -> None:
    controls.render_chart(
        computation_cache.compute_cached("The scatter", plot_selection, state.get_model(), x, y, seed=scenario.seed)
    )
    st.caption("With nothing given. The dashed line fits all rows, and the solid one those kept.")


def render_independencies(model: cs.Model) -> None:
    listed, total = computation_cache.compute_cached(
        "The list", cs.implied_independencies, model.dag, hidden=model.hidden, selected=model.selected
    )
    st.subheader("Implied independencies", anchor=False)
    truncation_note = f" The list is cut short: these are the first {len(listed)}." if len(listed) < total else ""
    text.render_paragraph(
        f"The MAG leaves {text.format_count(total, 'pair')} unjoined, "
        f"each with a minimal separating set.{truncation_note}"
    )
    if listed:
        rows = [{"This": x, "is independent of": y, "given": ", ".join(given)} for x, y, given in listed]
        text.render_table(rows, scroll=True)
