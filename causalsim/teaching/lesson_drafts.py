"""Generation of a valid lesson file from a scenario, with a computed answer and claims."""

import json
import math
from typing import Any, NamedTuple

from causalsim import limits
from causalsim.effects.simulation import select_treatment_and_outcome
from causalsim.errors import check_choice, format_list
from causalsim.graphs.adjustment import find_adjustment_set, is_adjustment_set
from causalsim.scenarios.diagram_conversion import from_diagram, to_diagram
from causalsim.scenarios.scenario import EXACT_RECORDING, Scenario
from causalsim.teaching.lessons import EFFECT_PICTURES, Lesson, check_picture

_HEADER = """# A lesson to start from. Reword it, then load it under "Load your own" on the Start page.
# docs/teaching.md describes every field.
"""


class _Plan(NamedTuple):
    """The scenario fields `before` and `after` the switch, and the quantity that the question asks about."""

    before: dict[str, Any]
    after: dict[str, Any]
    switch: str
    subject: str
    number: dict[str, str]


def draft_lesson(scenario: Scenario, picture: str = "MAG") -> str:
    """Generate a lesson file for a scenario, as a starting point to reword.

    Parameters
    ----------
    scenario
        The scenario that the lesson reaches after its switch, without its rating scales and missing values.
    picture
        With "MAG" or "PAG", the switch hides and selects nodes. With "effect", "scatter", "rates", "ways",
        "sensitivity" or "lookalikes", it adjusts for covariates.

    Returns
    -------
    str
        TOML text that `Lesson.load` accepts, with a computed answer.

    Raises
    ------
    CausalSimError
        If the model is too large for a lesson file, or if `picture` cannot show it.

    Examples
    --------
    >>> import causalsim as cs
    >>> print(cs.draft_lesson(cs.Scenario(hidden=["A1"])).splitlines()[7])
    switch = "Hide A1"
    """
    check_choice("picture", picture, ("MAG", "PAG", *EFFECT_PICTURES))
    # The implicit protocol's causes can be observed, so that the switch can hide them, only in an explicit graph.
    if scenario.twin or (scenario.has_fixed_causes and picture not in EFFECT_PICTURES):
        scenario = from_diagram(to_diagram(scenario), scenario, keep_errors=True)
    check_draftable(scenario)
    scenario = scenario.replace(hidden=scenario.model().hidden, **EXACT_RECORDING)
    plan = _plan_adjustment(scenario) if picture in EFFECT_PICTURES else _plan_hiding(scenario)
    start = scenario.replace(**plan.before)
    check_picture(picture, start.replace(**plan.after))
    stored = start.model_dump(mode="json", exclude_defaults=True)
    fields: dict[str, Any] = {"version": 1, "title": "My lesson", "question": "", "choices": ["", ""], "answer": 1}
    fields |= {"switch": plan.switch, "explanation": "", "picture": picture, "change": plan.after}
    if plan.number:
        fields["numbers"] = {"watched": plan.number}
        before, after = map(float, Lesson(**fields, scenario=stored).results().values())
        relation = "equals" if math.isclose(after, before, abs_tol=1e-9) else "above" if after > before else "below"
        fields |= {
            "question": f"{plan.switch}. What happens to {plan.subject}?",
            "choices": ["It falls", "It stays the same", "It rises"],
            "answer": 1 + ["below", "equals", "above"].index(relation),
            "explanation": "It was {before.watched}, and is now {after.watched}.",
            "claims": [{"value": "after.watched", relation: "before.watched"}],
        }
    else:
        end = start.replace(**plan.after)
        model, x, y = end.model(), end.exposures[0], end.outcomes[0]
        is_valid = is_adjustment_set(model.dag, x, y, end.adjusted, selected=model.selected)
        fields |= {
            "question": f"{plan.switch}. Is the adjustment for {plan.subject} then valid?",
            "choices": ["Yes", "No"],
            "answer": 2 - is_valid,
            "explanation": f"The graph {'justifies' if is_valid else 'does not justify'} it.",
        }
    return f"{_HEADER}{_format_toml_table(fields)}\n[scenario]\n{_format_toml_table(stored)}"


def check_draftable(scenario: Scenario) -> None:
    """Reject a scenario that needs over half of a lesson file's size limit. The rest is for whitespace and text."""
    limits.check_size("bytes in a lesson's model", len(scenario.model_dump_json().encode()), limits.LESSON_BYTES // 2)


def _plan_hiding(scenario: Scenario) -> _Plan:
    model = scenario.model()
    hidden = model.hidden or (() if model.selected else (*model.confounders, *model.observed)[:1])
    after = {role: names for role, names in (("hidden", hidden), ("selected", model.selected)) if names}
    switch = " and ".join(
        f"{'hide' if role == 'hidden' else 'select on'} {format_list(after[role], 4)}" for role in after
    )
    subject = "the number of bidirected edges in the ancestral graph"
    return _Plan(dict.fromkeys(after, ()), after, switch[0].upper() + switch[1:], subject, {"of": "bidirected_edges"})


def _plan_adjustment(scenario: Scenario) -> _Plan:
    """Adjust for the scenario's set, or else for a valid adjustment set. With neither, add measurement error."""
    model = scenario.model()
    x, y = select_treatment_and_outcome(model, scenario.roles)
    given = [name for name in scenario.adjusted if name in model.observed and name not in (x, y)]
    adjustment_set = given or find_adjustment_set(model.dag, x, y, hidden=model.hidden, selected=model.selected)
    before: dict[str, Any] = {"exposures": [x], "outcomes": [y], "adjusted": ()}
    number = {"of": "measured_slope", "x": x, "y": y} if model.has_exact_covariance else {}
    subject = f"the slope of {y} on {x}"
    if adjustment_set:
        return _Plan(
            before, {"adjusted": adjustment_set}, f"Adjust for {format_list(adjustment_set, 4)}", subject, number
        )
    errors = scenario.model_dump()["error_variance"] or {x: 0.5}
    return _Plan(before | {"error_variance": 0.0}, {"error_variance": errors}, "Add measurement error", subject, number)


def _format_toml_table(fields: dict[str, Any]) -> str:
    """Format `fields` as TOML. The graph's nodes and edges come last, one per line."""
    lines = [f"{name} = {_format_toml_value(value)}\n" for name, value in fields.items() if name != "graph"]
    for name, items in fields.get("graph", {}).items():
        lines += [f"graph.{name} = [\n", *(f"  {_format_toml_value(item)},\n" for item in items), "]\n"]
    return "".join(lines)


def _format_toml_value(value: Any) -> str:
    """Format `value` as TOML, whose numbers and strings are those of JSON except that DEL must be escaped."""
    if hasattr(value, "items"):
        keys = (name if name.isascii() and name.isidentifier() else _format_toml_value(name) for name in value)
        return (
            "{ "
            + ", ".join(f"{key} = {_format_toml_value(item)}" for key, item in zip(keys, value.values(), strict=True))
            + " }"
        )
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_format_toml_value, value))}]"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
