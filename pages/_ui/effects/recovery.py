"""The identification view: each strategy's estimate, or covariance-equivalent models if there is no strategy."""

from collections.abc import Callable

import numpy as np
import streamlit as st

import causalsim as cs
from causalsim.effects.equivalent_models import EquivalentModels
from causalsim.effects.simulation import EffectReport, build_effect_report
from causalsim.effects.strategies import IdentificationStrategy
from causalsim.errors import format_list
from causalsim.plots.effect_charts import plot_effect_estimates, plot_equivalent_effects
from pages._ui import computation_cache, controls, text, widgets
from pages._ui.effects import example, strategy_table
from pages._ui.effects.query import EffectQuery

_ROLE_TAGS = {"front door": "front door", "instrument": "instrument", "proxies": "proxy"}


def render_recovery(query: EffectQuery) -> str:
    """Render the view, and return the code that reproduces its numbers."""
    report = computation_cache.compute_cached(
        "Estimating",
        build_effect_report,
        query.model,
        query.x,
        query.y,
        query.given,
        correct=query.has_error,
        limits=False,
        **query.sampling,
    )
    # The user's adjustment set has a table row, but is never the recommended strategy.
    candidates = [
        strategy
        for strategy in report.strategies
        if strategy.name != "Your set" and (strategy.valid or strategy.spoilt)
    ]
    if not candidates:
        return _render_equivalent_models(query)
    rows = strategy_table.list_rows(report.table)
    unbounded = {row.way for row in rows if not row.with_error and not np.isfinite(row.high)}
    _render_estimates(
        query,
        report,
        min(
            candidates,
            key=lambda strategy: (not strategy.valid, strategy in report.uninformative, strategy.name in unbounded),
        ),
    )
    return (
        f"{query.effect_code}\n"
        f"table = cs.effect_table(model, treatment, outcome, given, correct={query.has_error}, **sampling)\n"
        "print(effect)\n"
        "print(table.to_string())"
    )


def _render_estimates(query: EffectQuery, report: EffectReport, strategy: IdentificationStrategy) -> None:
    model, table, truth = query.model, report.table, query.get_reference_effect(report)
    names = ("Without error", "With error", "Corrected") if query.has_error else ("Estimate",)
    size = len(report.strategies)
    series = {name: table.iloc[index * size : (index + 1) * size] for index, name in enumerate(names)}
    is_zero = strategy.kind == "whole graph" and query.y not in model.dag.descendants(query.x)
    if strategy.spoilt:
        selected = format_list(model.selected)
        answer = f"Not by any of these ways: {strategy} would do, but may fail under selection on {selected}."
    elif strategy in report.uninformative:
        answer = f"Not with these weights: the graph offers {strategy}, but here that tells nothing."
    elif is_zero:
        answer = f"Yes, from the graph alone: no directed path leads from {query.x} to {query.y}."
    else:
        answer = strategy_table.format_answer(strategy)
    rows = [row for row in strategy_table.list_rows(table) if row.way == strategy.name][: len(series)]
    is_binary = query.x in model.binary
    is_approximate = not model.is_linear and not (is_binary and strategy.kind == "adjustment")
    sentences = [answer, *["This model is not linear, so the estimates may be off."] * is_approximate]
    effect = f"effect of {query.x} on {query.y}"
    measure = (
        f"The true {effect} is" if model.is_linear else f"A simulated experiment estimates the average {effect} as"
    )
    sentences.append(
        query.describe_binary_effect(report) if is_binary else f"{measure} {text.format_number(report.effect)}."
    )
    if not (is_zero or np.isnan(rows[0].slope)):
        estimates = list(map(strategy_table.format_estimate, rows))
        sentences.append(f"This sample gives {' or, with measurement error, '.join(estimates[:2])}.")
        if query.has_error and estimates[2] != estimates[1]:
            verb = "give" if np.isnan(rows[2].slope) else "correct that to"
            sentences.append(f"Known reliabilities {verb} {estimates[2]}.")
    if np.isinf(rows[0].high):
        sentences.append(f"{format_list(strategy.through)} tells too little for so few rows.")
    text.render_lead(" ".join(sentences))
    left, right = st.columns([6, 5])
    with left:
        tags = dict.fromkeys(strategy.given, "adjust") | dict.fromkeys(
            strategy.through, _ROLE_TAGS.get(strategy.kind, "")
        )
        query.render_graph(tags, cs.find_biasing_path(model.dag, query.x, query.y, selected=model.selected))
        if example.is_unedited(query.scenario):
            text.render_definitions({"Why hiding matters": example.HINT})
    with right:
        controls.render_chart(plot_effect_estimates(series, truth))
        strategy_table.render_terms(table, *["Reliability"] * query.has_error)
    strategy_table.render_table(series, model.selected)


def _find_equivalent_models(model: cs.Model, x: str, y: str, progress: Callable[[float], object]) -> EquivalentModels:
    return cs.lookalikes(model.population().linearized(), x, y, progress=progress)


def _render_equivalent_models(query: EffectQuery) -> str:
    model, x, y = query.model, query.x, query.y
    slot = st.empty()
    conditions = ["if it were linear"] * (not model.is_linear) + ["with every row kept"] * bool(model.selected)
    verdict = f"No{', not even ' * bool(conditions)}{' and '.join(conditions)}."
    with slot:  # Remains if the search is stopped or raises.
        text.render_lead(
            f"{verdict} The covariance of the observed variables does not determine the effect of {x} on {y}."
        )
    family = computation_cache.compute_cached("Finding models that look the same", _find_equivalent_models, model, x, y)
    left, right = st.columns([6, 5])
    with right:
        # The parameter is an offset from the original model, so that it stays valid after an edit.
        steps, step = range(-family.start, len(family) - family.start), 0
        if len(family) > 1:
            labels = list(map(text.format_number, family.effects))
            if len(set(labels)) < len(labels):
                labels = [text.format_number(effect, 8, zero_tolerance=0) for effect in family.effects]
            label = "Slide the true effect: the weights change, the data do not"
            step = widgets.select_one(
                st.select_slider, label, "lookalike", steps, 0, format_option=lambda k: labels[family.start + k]
            )
        else:
            text.render_paragraph(
                "No other model lies close to these weights. Give the hidden nodes' edges weights other than 0."
            )
        index = family.start + step
        other = family[index]
        sigmas = {
            name: candidate.covariance(error_variance=query.error_variances)
            for name, candidate in (("Original", family.original), ("Shown", other))
        }
        controls.render_chart(plot_equivalent_effects(sigmas["Shown"].loc[[x, y], [x, y]], family.effects, index))
        cells = {f"Var {x}": (x, x), f"Var {y}": (y, y), "Covariance": (x, y)}
        text.render_table(
            [
                {"": name, "Effect": text.format_number(family.effects[position])}
                | {label: text.format_number(sigma[a][b]) for label, (a, b) in cells.items()}
                for (name, sigma), position in zip(sigmas.items(), (family.start, index), strict=True)
            ]
        )
    with left:
        path = cs.find_unblockable_path(model.dag, x, y, hidden=family.original.hidden)
        query._replace(model=other).render_graph({}, path, "The weights of this model")
    if len(family) > 1:
        low, original_effect, high = (
            text.format_number(family.effects[position]) for position in (0, family.start, -1)
        )
        with slot:
            text.render_lead(
                f"{verdict} These {len(family)} models have the same graph and exactly the same observed covariance, "
                f"yet the effect of {x} on {y} runs from {low} to {high}. "
                f"With the original weights it is {original_effect}."
            )
    st.caption(
        "Every other observed variance and covariance agrees too, so with Gaussian noise no amount of data tells these "
        "models apart. Other shapes of noise may. More such models may lie beyond the slider's ends."
    )
    linear = "model.population().linearized()" if conditions else "model"
    return (
        f"family = cs.lookalikes({linear}, treatment, outcome)\n"
        "print(len(family), min(family.effects), max(family.effects), family.effects[family.start])\n"
        f"other = family[{index}]\n"
        "print(cs.total_effect(other, treatment, outcome), other.covariance(error_variance=scenario.error_variance))"
    )
