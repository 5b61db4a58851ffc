"""The chart that a lesson shows, before or after its change."""

from collections.abc import Callable

import plotly.graph_objects as go

from causalsim.effects.estimators import estimate_effect
from causalsim.effects.simulation import build_effect_report, simulate_sensitivity
from causalsim.effects.true_effects import compute_true_effect, sample_columns, sample_dropped_columns, total_effect
from causalsim.plots.effect_charts import (
    MAX_PLOTTED_ROWS,
    plot_effect_estimates,
    plot_equivalent_effects,
    plot_sensitivity_contours,
    plot_slopes,
)
from causalsim.plots.rate_table import plot_rate_table
from causalsim.plots.slice_chart import with_slices
from causalsim.plots.spectra_charts import plot_spectra
from causalsim.scenarios.scenario import Scenario
from causalsim.teaching.lessons import Lesson
from causalsim.theory.spectra import Spectra

CHARTS = ("spectrum", "scatter", "rates", "ways", "sensitivity", "lookalikes")


def build_lesson_chart(
    lesson: Lesson, changed: bool, progress: Callable[[float], object] = lambda share: None
) -> go.Figure:
    """Build the chart of a lesson whose picture is in `CHARTS`: after its change if `changed`, and else before it."""
    stages = [lesson.build_scenario(stage) for stage in (False, True)[: 1 + changed]]
    if lesson.picture == "spectrum":
        spectra = (Spectra(*stage.model().implicit()) for stage in stages)
        return plot_spectra(dict(zip(("Before", "After"), spectra, strict=False)))
    scenario = stages[-1]
    model, x, y, given = scenario.model(), scenario.exposures[0], scenario.outcomes[0], scenario.adjusted
    n, errors, seed = scenario.n, scenario.error_variance, scenario.seed
    if lesson.picture == "lookalikes":
        effects = [total_effect(stage.model(), x, y) for stage in stages]
        return plot_equivalent_effects(
            model.covariance(error_variance=errors).loc[[x, y], [x, y]], effects, len(stages) - 1
        )
    if lesson.picture == "sensitivity":
        sensitivity, hidden = simulate_sensitivity(
            model, x, y, given, n=n, error_variance=errors, seed=seed, progress=progress
        )
        return plot_sensitivity_contours(sensitivity, (), hidden)
    if lesson.picture == "ways":
        table = build_effect_report(model, x, y, given, n=n, error_variance=errors, seed=seed, progress=progress).table
        table = table[table.with_error].drop_duplicates(["given", "through", "needs_linearity"])
        names = table.way.replace({"Your set": "Adjusted"})
        return plot_effect_estimates({"Estimate": table.assign(way=names)}, _compute_true_effect(scenario))
    data = sample_columns(model, [x, y, *given], n, error_variance=errors, seed=seed, progress=progress)
    if lesson.picture == "rates":
        return plot_rate_table(data, x, y, given)
    dropped = (
        sample_dropped_columns(model, [x, y], MAX_PLOTTED_ROWS, error_variance=errors, seed=seed)
        if model.selected
        else None
    )
    estimate = "Adjusted" if given else "Slope", estimate_effect(data, x, y, given, estimator="linear").slope
    chart = plot_slopes(data[x], data[y], truth := _compute_true_effect(scenario), estimate, dropped)
    # Before the change, the truth would give the answer away.
    chart.update_traces(visible=changed, selector=lambda trace: trace.name.startswith(truth[0]))
    return with_slices(chart, data[x], data[y], data[given[0]]) if len(given) == 1 else chart


def _compute_true_effect(scenario: Scenario) -> tuple[str, float]:
    model, pair = scenario.model(), (scenario.exposures[0], scenario.outcomes[0])
    return "True effect" if model.is_linear or pair[0] in model.binary else "Experiment", compute_true_effect(
        model, *pair
    )
