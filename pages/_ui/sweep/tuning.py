"""Tuning on the Sweep page. It doubles the seeds: the first half select the settings, and the second half score them.

The user's axes stay as they are. If none is a method option, one is added to the study, but not to the chart.
"""

from typing import Any

import pandas as pd
import streamlit as st

import causalsim as cs
from causalsim import limits
from causalsim.discovery.methods import OPTIONS
from causalsim.errors import format_list
from causalsim.experiments.algorithms import BUILT_IN
from causalsim.experiments.labels import get_lowercase_axis_label, get_method_label, get_outcome_label
from causalsim.experiments.tuned_comparison import TunedComparison
from causalsim.experiments.tuning import TuningResult, format_score
from causalsim.scenarios.quantities import SCORES
from pages._ui import query_state, text
from pages._ui.sweep import runner

# Its value is the hash of the user's study, so any change to that study ends the tuning.
TUNED_KEY = "tuned"


def get_axis_values(study: cs.Study) -> dict[str, list[Any]]:
    return {name: [point.get(name) for point in axis.values()] for name, axis in study.vary.items()}


def build_tuning_study(study: cs.Study, outcome: str) -> cs.Study | None:
    """Return the study that tunes the methods of `study`, or None if they or `outcome` cannot be tuned."""
    option = next((option for method in study.methods for option in BUILT_IN[method].options), None)
    if option is None or not SCORES[outcome].better:
        return None
    added_axes = {} if study.varied_options else {option.name: list(option.offered)}
    return cs.Study(
        study.scenario, get_axis_values(study) | added_axes, study.methods, repeats=2 * study.repeats, truth=study.truth
    )


def is_tuning(study: cs.Study, tuning_study: cs.Study) -> bool:
    is_within_limit = tuning_study.run_count <= limits.DASHBOARD_SWEEP_RUNS
    return is_within_limit and query_state.get_value(TUNED_KEY) == runner.hash_study(study)


def render_tune_button(study: cs.Study, tuning_study: cs.Study) -> None:
    def start_tuning() -> None:
        query_state.update_parameters(**{TUNED_KEY: runner.hash_study(study)})
        runner.get_sweep(tuning_study).send_command("run")

    if is_tuning(study, tuning_study):
        st.button("End tuning", on_click=lambda: query_state.update_parameters(**{TUNED_KEY: None}))
        return
    is_too_large = tuning_study.run_count > limits.DASHBOARD_SWEEP_RUNS
    help_text = (
        f"Choose each method's best {_format_options(tuning_study)} on these seeds, and compare the methods on fresh "
        f"ones. That takes {tuning_study.run_count:,} runs"
        + f", and the dashboard allows {limits.DASHBOARD_SWEEP_RUNS:,}. Use fewer repeats or values"
        * is_too_large
    )
    st.button("Tune", on_click=start_tuning, disabled=is_too_large, help=f"{help_text}.")


def select_default_rows(table: pd.DataFrame, added_axes: list[str]) -> pd.DataFrame:
    """Return the rows at the default of each of `added_axes`, which are those of the user's own study."""
    for name in added_axes:
        table = table[table[name] == OPTIONS[name].default]
    return table


def format_progress(tuning_study: cs.Study) -> str:
    seed_count = tuning_study.repeats // 2
    return (
        f"Tuning chooses each method's {_format_options(tuning_study)} on {seed_count} seeds, and scores it on "
        f"{seed_count} fresh ones. The verdict follows the last run."
    )


def render_verdict(tuned: TunedComparison) -> None:
    if tuned.results and tuned.comparison:
        text.render_lead(f"After tuning, on fresh seeds: {tuned.comparison.verdict}")
    elif result := next(iter(tuned.results.values()), None):
        text.render_lead(
            f"{get_method_label(result.method)} does best at {_format_settings(result)}. On fresh seeds, "
            f"{get_outcome_label(tuned.outcome)} averages {text.format_number(result.score)}."
        )
    else:
        text.render_alert(f"No method could be tuned. {next(iter(tuned.untuned.values()))}")


def format_evidence(tuned: TunedComparison, added_axes: list[str]) -> str:
    shown = "each method at its best setting, on the fresh seeds" if added_axes else "every setting, on all seeds"
    return f"The picture shows {shown}. {tuned.comparison.evidence if tuned.comparison else ''}".strip()


def render_settings_table(tuned: TunedComparison, tuning_study: cs.Study) -> None:
    """Render every method's setting and held-out score."""
    rows = []
    for method, score in tuned.scores.iterrows():
        if result := tuned.results.get(method):
            setting, tied = _format_settings(result), result.format_tied_settings()
            notes = [f"Not clearly better than {tied}." if tied else "Every other setting is worse."]
            notes += [_format_boundary_advice(name, result.settings[name]) for name in result.at_edge]
        elif tuning_study.varied_options.isdisjoint(option.name for option in BUILT_IN[method].options):
            setting, notes = "Not tuned", [f"It has no {_format_options(tuning_study)}."]
        else:
            setting, notes = "Not tuned", [tuned.untuned[method]]
        cells = get_method_label(method), setting, format_score(*score), " ".join(notes)
        rows.append(dict(zip(("Method", "Best setting", "Mean on fresh seeds", "Note"), cells, strict=True)))
    text.render_table(rows)


def _format_boundary_advice(name: str, value: float) -> str:
    """Advise on a best `value` at an end of the grid. Only the library takes values beyond the option's `offered`."""
    if value in (OPTIONS[name].offered[0], OPTIONS[name].offered[-1]):
        return f"{value:g} is the limit of this page; cs.tune can go beyond it."
    return f"{value:g} is at the edge of your values: add one beyond it in the sidebar."


def _format_settings(result: TuningResult) -> str:
    return ", ".join(
        f"{get_lowercase_axis_label(name)} = {OPTIONS[name].format_value(value)}"
        for name, value in result.settings.items()
    )


def _format_options(study: cs.Study) -> str:
    return format_list([get_lowercase_axis_label(name) for name in study.vary if name in OPTIONS])
