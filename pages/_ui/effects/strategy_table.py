"""Text and tables for the identification strategies that `recover_effect` and `effect_table` return."""

from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import Any

import pandas as pd
import streamlit as st

from causalsim.effects import doubly_robust, partially_linear
from causalsim.effects.answers import format_interval
from causalsim.effects.strategies import IdentificationStrategy
from causalsim.errors import format_list
from pages._ui import glossary, text

_NOTES = {
    "Front door": "A front door is a set of mediators that carries the whole effect and that no confounder touches.",
    "Instrument": "An instrument moves the treatment, and reaches the outcome in no other way. Its interval "
    "(Anderson–Rubin) holds even if it is weak, and may then be endless. Several are used together.",
    "Two proxies": "Two proxies, or negative controls, are separate signs of one hidden confounder: each cancels the "
    "other's noise.",
    "Whole graph": "The whole graph leaves only finitely many effects, and usually one. The interval spans all that "
    "were found, and needs a large sample.",
}
_ESTIMATOR_NOTES = {
    partially_linear.ESTIMATOR_NAME: "Adjustment is by a partially linear regression: a straight line in the "
    "treatment, with categories, curves and products in the covariates.",
    doubly_robust.ESTIMATOR_NAME: "Adjustment is by augmented inverse probability weighting (AIPW). It is doubly "
    "robust: right if either its model of the treatment or that of the outcome is.",
}


def format_answer(strategy: IdentificationStrategy) -> str:
    """Return the sentence that names `strategy`, which must be valid."""
    if strategy.needs_linearity:
        return f"Yes, it is identified in linear models, by {strategy}."
    return f"Yes, by {strategy}, which needs no linearity."


def format_estimate(row: Any) -> str:
    """Return the interval of `row`, marked if it is not an effect for all rows."""
    return format_interval(row) + f", in {row.row_count:,} comparable rows" * (
        row.estimand == doubly_robust.COMPARABLE_EFFECT
    )


def list_rows(table: pd.DataFrame) -> list[SimpleNamespace]:
    """Return the rows of `table`, with its columns as attributes. `itertuples` is ten times slower on so few rows."""
    columns = table.columns.tolist()
    return [SimpleNamespace(zip(columns, row, strict=True)) for row in table.to_numpy(object).tolist()]


def render_terms(table: pd.DataFrame, *other_terms: str) -> None:
    """Define the naive estimate and the adjustment sets that `table` has a row for, then `other_terms`."""
    ways = table.way.tolist()
    glossary.render_terms(*(term for term in ("Naive", "Minimal set", "Optimal set") if term in ways), *other_terms)


def render_table(series: Mapping[str, pd.DataFrame], selected: Sequence[str] = ()) -> None:
    """Render one row for each strategy, and one column of estimates for each entry of `series`."""
    rows = []
    for strategy_rows in zip(*map(list_rows, series.values()), strict=True):
        strategy = strategy_rows[0]
        uses = [
            format_list(strategy.through, 20),
            f"adjusts for {format_list(strategy.given, 20)}" * bool(strategy.given),
        ]
        validity = (
            "yes" if strategy.valid else f"not under selection on {format_list(selected)}" if strategy.spoilt else "no"
        )
        rows.append(
            {"Way": strategy.way, "Uses": "; ".join(filter(None, uses)), "Valid": validity}
            | {"Needs linearity": "yes" if strategy.needs_linearity else "no"}
            | dict(zip(series, map(format_estimate, strategy_rows), strict=True))
        )
    text.render_table(rows)
    notes = [_NOTES[row["Way"]] for row in rows if row["Way"] in _NOTES]
    estimators = {name for estimates in series.values() for name in estimates.estimator}
    flexible_notes = [note for name, note in _ESTIMATOR_NOTES.items() if name in estimators]
    linear_note = f"Every {'other ' * bool(flexible_notes)}estimate here is linear in the treatment and any mediator."
    st.caption(" ".join([*flexible_notes, linear_note, *notes]))
