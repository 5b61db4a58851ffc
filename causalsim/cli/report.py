"""The output of `causalsim check`, as text and as JSON."""

import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import fields
from typing import Any

import pandas as pd

from causalsim.data.inputs import Table
from causalsim.data.validation import TooFewRowsError
from causalsim.effects.answers import answer_effect_query, describe_linear_misfit
from causalsim.effects.error_correction import InfeasibleReliabilityError, Reliabilities
from causalsim.effects.sensitivity import sensitivity
from causalsim.errors import CollinearError, format_list
from causalsim.graphs.adjustment import find_adjustment_set
from causalsim.graphs.graph import Edge, Graph, Names
from causalsim.sem.check import LATENT_WEIGHTS_NOTE, GraphCheck
from causalsim.stats.number_format import format_number

Report = dict[str, Any]
MAX_PRINTED_ROWS = 20
TABLE_TITLES = {
    "independencies": "Independencies",
    "missing_edges": "Missing edges",
    "weights": "Weights of the linear model, with 95% confidence intervals",
}


def build_check_report(check: GraphCheck) -> Report:
    names = [field.name for field in fields(check) if field.name != "diagram"]  # The input, which only displays use.
    return {"summary": check.summary} | {name: getattr(check, name) for name in names}


def build_estimates_report(
    graph: Graph, data: Table, x: str, y: str, hidden: Names, reliability: Reliabilities
) -> Report:
    """The estimates that the graph justifies and, if an adjustment set is among them, its robustness value."""
    answer = answer_effect_query(graph, data, x, y, hidden, reliability=reliability)
    table, strategy = answer.table, answer.strategy
    if not answer.is_range:
        table = table[table.valid & bool(strategy)].drop(columns=["valid", "spoilt", "needs_linearity"])
    report: Report = {"effect_summary": answer.summary, "effects": table, "effect_notes": list(answer.notes)}
    if table.given.notna().any() and (given := find_adjustment_set(graph, x, y, hidden=hidden)) is not None:
        try:
            result = sensitivity(data, x, y, given, reliability=reliability)
            if misfit := describe_linear_misfit(data, x, y, given, result.slope, reliability):
                report["effect_notes"].append(f"No robustness value is given. {misfit}")
            else:
                report["robustness_value"] = result.robustness_value
        except InfeasibleReliabilityError as error:
            report["effect_notes"].append(f"No robustness value is given. {error}")
        except CollinearError, TooFewRowsError:
            pass  # The summary says why there is no estimate.
    return report


def format_json(report: Report) -> str:
    """Serialize `report`, with null for a missing or infinite number."""
    return json.dumps(_to_json_value(report), indent=1, allow_nan=False)


def _to_json_value(value: Any) -> Any:
    if isinstance(value, pd.DataFrame):
        return _to_json_value(value.to_dict("records"))
    if isinstance(value, Edge):
        return str(value)
    if isinstance(value, Mapping):
        return {name: _to_json_value(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_to_json_value, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


def format_text(report: Report) -> Iterator[str]:
    yield " ".join([report["summary"], *report.get("remarks", ())])
    if report.get("root_covariances"):
        yield f"To allow the correlation, add {format_list(report['root_covariances'], MAX_PRINTED_ROWS)}."
    if report.get("df") and not math.isnan(report["cfi"]):
        yield f"CFI = {format_number(report['cfi'])}, SRMR = {format_number(report['srmr'])}."
    if report.get("reading_summary"):
        yield report["reading_summary"]
    for name, title in TABLE_TITLES.items():
        if len(report.get(name, ())):
            yield f"\n{title}:"
            yield _format_table(report[name])
            if name == "weights" and report["reading"] != "recorded":
                yield LATENT_WEIGHTS_NOTE
    if "effects" in report:
        yield f"\n{report['effect_summary']}"
        yield from (
            [_format_table(report["effects"].drop(columns=["notes", "agreement_p_value"], errors="ignore"))]
            if len(report["effects"])
            else []
        )
        yield from report["effect_notes"]
    if "robustness_value" in report:
        yield (
            f"To bring the least-squares slope to 0, a confounder must explain {report['robustness_value']:.1%} of "
            "what is left of both treatment and outcome."
        )


def _format_table(table: pd.DataFrame) -> str:
    def format_cell(value: Any) -> str:
        if isinstance(value, list):
            return ", ".join(map(format_cell, value)) or "nothing"
        return "-" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)

    cells = pd.DataFrame(
        [
            {name: format_cell(value) for name, value in row.items()}
            for row in _to_json_value(table.head(MAX_PRINTED_ROWS))
        ]
    )
    omitted_count = len(table) - MAX_PRINTED_ROWS
    cells = cells.loc[:, (cells != "").any()]
    return cells.to_string(index=False) + f"\nAnd {omitted_count:,} more, which --json lists." * (omitted_count > 0)
