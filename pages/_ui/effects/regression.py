"""The regression view: the slope for one adjustment set, its scatter plot, and the bias from measurement error."""

import streamlit as st

import causalsim as cs
from causalsim.effects.answers import format_interval
from causalsim.effects.simulation import build_effect_report
from causalsim.effects.true_effects import sample_dropped_columns
from causalsim.errors import format_list
from causalsim.plots.effect_charts import MAX_PLOTTED_ROWS, plot_slopes
from pages._ui import computation_cache, controls, glossary, text, widgets
from pages._ui.effects.query import EffectQuery
from pages._ui.effects.strategy_table import list_rows


def render_regression(query: EffectQuery) -> str:
    """Render the view, and return the code that reproduces its numbers."""
    model, x, y, given, sampling = query.model, query.x, query.y, query.given, query.sampling
    slot = st.empty()
    report = computation_cache.compute_cached(
        "Estimating", build_effect_report, model, x, y, given, correct=query.has_error, search=False, **sampling
    )
    strategy = report.strategies[-1]
    error_free, measured, *corrected = (row for row in list_rows(report.table) if row.way == strategy.name)
    verdict, path = _explain_validity(query, strategy.valid)
    subject = f"Adjusting for {format_list(given, 4)}" if given else "The naive regression"
    has_error, is_exact = query.has_error, model.has_exact_covariance
    before, after = (text.format_number(row.exact if is_exact else row.slope) for row in (error_free, measured))
    if model.is_linear:
        sentences = [f"The true effect of {x} on {y} is {text.format_number(report.effect)}."]
    elif x in model.binary:
        sentences = [query.describe_binary_effect(report)]
    else:
        sentences = [
            f"In this nonlinear model, a simulated experiment estimates the average slope of {y} on {x} as "
            f"{text.format_number(report.effect)}."
        ]
    if is_exact:
        sentences.append(f"{subject} gives {before} in endless {'error-free ' * has_error}data, {verdict}.")
    else:
        sentences.append(f"{subject} estimates {before}{' without error' * has_error}, {verdict}.")
    if has_error:
        sentences.append(f"Measurement error {'leaves that alone' if before == after else f'makes that {after}'}.")
    left, right = st.columns([6, 5])
    with left:
        query.render_graph({}, path, hint="Click a node to adjust for it")
    with right:
        chart_slot = st.empty()
        help_text = "Set the treatment at random, do(X = x), and keep every row. Then nothing confounds the slope."
        randomised = widgets.render_toggle("Scatter from an experiment", "experiment", help=help_text)
    data, dropped, corrected_line = report.data, None, None
    if randomised:
        data = computation_cache.compute_cached("The experiment", cs.experiment, model, x, columns=[x, y], **sampling)
        estimate = "Experiment", cs.estimate_effect(data, x, y).slope
        attenuation = f", shrunk by the error in {x}" * bool(query.error_variances[x])
        sentences.append(f"The experiment's sample gives {text.format_number(estimate[1])}{attenuation}.")
    else:
        estimate = strategy.name, measured.slope
        sentences += [f"This sample gives {text.format_number(estimate[1])}."] * is_exact
        if corrected and corrected[0].slope != measured.slope:
            sentences.append(f"Corrected for the known reliabilities, it gives {format_interval(corrected[0])}.")
            corrected_line = None if corrected[0].failure else ("Corrected", corrected[0].slope)
        if model.selected:
            plot_sampling = sampling | {"n": min(len(data), MAX_PLOTTED_ROWS)}
            dropped = computation_cache.compute_cached(
                "The dropped rows", sample_dropped_columns, model, [x, y], **plot_sampling
            )
    with slot:
        text.render_lead(" ".join(sentences))
    with chart_slot:
        controls.render_chart(
            plot_slopes(data[x], data[y], query.get_reference_effect(report), estimate, dropped, corrected_line)
        )
    if corrected_line:
        glossary.render_terms("Reliability")
    st.caption(
        "Error in the outcome leaves a slope alone, error in the treatment shrinks it, and error in an adjusted "
        "confounder lets bias back in. Try each under “Set measurement error in”."
        + " In a nonlinear model, linear adjustment can stay biased even with a valid set."
        * (not model.is_linear)
    )
    return _format_code(query, randomised, bool(corrected_line))


def _format_code(query: EffectQuery, randomised: bool, is_corrected: bool) -> str:
    if query.model.has_exact_covariance:
        variances = "model.covariance(error_variance=error).apply(lambda column: column[column.name])"
        slope = "cs.slope(model.covariance(error_variance=error), treatment, outcome, given)"
    else:
        sample = "model.sample(scenario.n, error_variance=error, seed=scenario.seed)"
        variances = f"{sample}.var()"
        slope = f"cs.estimate_effect({sample}, treatment, outcome, given, estimator='linear').slope"
    correction = (
        f"\ntrue, measured = ({variances} for error in (0, scenario.error_variance))\n"
        "reliability = (true / measured).clip(upper=1).to_dict()\n"
        "corrected = cs.estimate_effect(data, treatment, outcome, given, reliability=reliability, estimator='linear')\n"
        "print('Corrected:', corrected)"
    )
    data, given = (
        ("cs.experiment(model, treatment, **sampling)", "") if randomised else ("model.sample(**sampling)", ", given")
    )
    return (
        f"{query.effect_code}\n"
        "print('Effect:', effect)\n"
        "for error in (0, scenario.error_variance):\n"
        f"    print('Slope at error variance', error, 'is', {slope})\n"
        f"data = {data}\n"
        f"print('This sample:', cs.estimate_effect(data, treatment, outcome{given}, estimator='linear').slope)"
    ) + correction * is_corrected


def _explain_validity(query: EffectQuery, is_valid: bool) -> tuple[str, cs.Path | None]:
    """Return a clause that says why the adjustment set is valid or invalid, and the biasing path to highlight."""
    model, pair = query.model, (query.x, query.y)
    if is_valid:
        return "as it should: no other path is open" if model.is_linear else "and no other path is open", None
    path = cs.find_biasing_path(model.dag, *pair, query.given, selected=model.selected)
    unblockable = cs.find_unblockable_path(model.dag, *pair, hidden=model.hidden, selected=model.selected)
    forbidden = cs.forbidden_nodes(model.dag, *pair)
    if forbidden_adjusted := [name for name in forbidden if name in query.given]:
        return f"and is not valid: {format_list(forbidden_adjusted)} lies on or below a causal path", path
    if forbidden_selected := [name for name in forbidden if name in model.selected]:
        return (
            f"and no set can mend it: the selected {format_list(forbidden_selected)} lies below a causal path",
            unblockable,
        )
    if unblockable:
        return f"and no observed set can mend it, as {unblockable} cannot be blocked", unblockable
    return f"{'because' if model.is_linear else 'and'} the path {path} is open", path
