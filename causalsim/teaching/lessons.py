"""Lessons: a question, a prediction, one change to a model, and an explanation whose numbers are computed.

A lesson is a TOML file and holds no code. docs/teaching.md describes it.
"""

import math
import re
import tomllib
from collections.abc import Mapping
from functools import lru_cache
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field

from causalsim import limits
from causalsim.discovery.methods import METHODS, OPTIONS, check_settings
from causalsim.display import NotebookDisplay
from causalsim.errors import CausalSimError, check_choice, format_list, format_value
from causalsim.formats.file_io import Source, decode_text, read_bytes
from causalsim.formats.graphs.files import parse_diagram
from causalsim.parallel import Progress
from causalsim.scenarios.diagram_conversion import from_diagram
from causalsim.scenarios.quantities import QUANTITIES, EvaluationContext, QuantityValue
from causalsim.scenarios.scenario import Scenario
from causalsim.scenarios.schema import DICT_SERIALIZER, FrozenSchema, NameMapping, PositiveInt, TupleOf
from causalsim.scenarios.trials import Trial
from causalsim.stats.number_format import format_number

# The pictures that are about one treatment and one outcome.
EFFECT_PICTURES = ("effect", "scatter", "rates", "ways", "sensitivity", "lookalikes")
Picture = Literal[
    "MAG", "PAG", "spectrum", "discovery", "effect", "scatter", "rates", "ways", "sensitivity", "lookalikes"
]

_REFERENCE = re.compile(r"\{((?:before|after)\.\w+)\}")
_MAX_REFERENCES = 200
# Each adjusted node doubles the rows of a table of rates.
_MAX_STRATIFYING_NODES = 2
# The TOML parser's memory grows with the square of a key's dotted parts.
_MAX_DOTS = 1500


class LessonQuantity(FrozenSchema):
    """One of `QUANTITIES`, with the arguments that it takes. A `stage` limits it to before or after the change."""

    of: str
    x: str = ""
    y: str = ""
    given: TupleOf[str] | None = None
    method: str = "pc"
    stage: Literal["before", "after"] | None = None

    @property
    def runs_method(self) -> bool:
        return QUANTITIES[self.of].of == "result"


def _validate_options(settings: Mapping[str, Any]) -> frozendict[str, Any]:
    for name in settings:
        check_choice("Each key of settings", name, OPTIONS)
    return check_settings(settings)


_Settings = Annotated[Mapping[str, Any], AfterValidator(_validate_options), DICT_SERIALIZER]


class Claim(FrozenSchema):
    """An assertion about `value`, a reference such as "after.slope". Each bound is a constant or a reference."""

    value: str
    equals: QuantityValue | None = None
    above: QuantityValue | None = None
    below: QuantityValue | None = None


class Lesson(NotebookDisplay, FrozenSchema):
    """A question, one change to a scenario, and an explanation with computed numbers. `load` reads one from TOML.

    Attributes
    ----------
    version
        The file format's version, 1.
    title, chapter
        The lesson's name, and its heading in the list of lessons.
    question, choices, answer
        The question, its possible answers, and the position of the correct one, counted from 1.
    graph, scenario
        The initial model: a graph in any text format, and scenario fields.
    switch, change, change_settings
        The label of the student's switch, and the scenario fields and method options that it sets.
    picture, methods, settings
        What is drawn, the discovery methods shown, and their options.
    numbers
        The named quantities that are computed before and after the change.
    explanation
        Text in which `{before.name}` and `{after.name}` stand for those numbers.
    claims
        Assertions about the numbers, which `results` verifies.
    terms
        Definitions of the terms used.
    """

    version: Literal[1]
    title: str
    question: str
    choices: Annotated[TupleOf[str], Field(min_length=2, max_length=8)]
    answer: PositiveInt
    switch: str
    explanation: str
    change: NameMapping[Any] = frozendict()
    chapter: str = ""
    graph: str = ""
    scenario: NameMapping[Any] = frozendict()
    picture: Picture = "MAG"
    methods: Annotated[TupleOf[str], Field(min_length=1, max_length=3)] = ("pc", "frugal_pc")
    settings: _Settings = frozendict()
    change_settings: _Settings = frozendict()
    terms: NameMapping[str] = frozendict()
    numbers: Annotated[
        Mapping[str, LessonQuantity], Field(max_length=30), AfterValidator(frozendict), DICT_SERIALIZER
    ] = frozendict()
    claims: TupleOf[Claim] = ()

    def __repr__(self) -> str:
        return f"<Lesson: {format_value(self.title)}>"

    @classmethod
    def load(cls, source: Source) -> Self:
        """Read a lesson file, and check all that can be checked without running a method."""
        text = decode_text(read_bytes(source, limits.LESSON_BYTES))
        if sum(line.count(".") ** 2 for line in text.split("\n")) > _MAX_DOTS**2:
            raise CausalSimError("The lesson has lines with hundreds of dots. Break them into shorter ones.")
        try:
            fields = tomllib.loads(text)
        except (ValueError, RecursionError) as error:
            raise CausalSimError(f"The lesson is not valid TOML: {error}.") from None
        lesson = cls(**fields)
        if "change" not in fields and not lesson.change_settings:
            raise CausalSimError("The setting change is missing.")
        if lesson.answer > len(lesson.choices):
            raise CausalSimError(f"The answer is number {lesson.answer}, but there are {len(lesson.choices)} choices.")
        for name, number in lesson.numbers.items():
            check_choice(f"numbers.{name}.of", number.of, QUANTITIES)
        for method in lesson.required_methods:
            check_choice("A method", method, METHODS)
        mentioned = _REFERENCE.findall(lesson.explanation)
        limits.check_size("numbers in the explanation", len(mentioned), _MAX_REFERENCES)
        references = [f"{stage}.{name}" for stage in ("before", "after") for name in lesson._get_numbers(stage)]
        for reference in [*mentioned, *(claim.value for claim in lesson.claims)]:
            check_choice("A reference to a number", reference, references)
        for changed in (False, True):
            check_picture(lesson.picture, lesson.build_scenario(changed))
        return lesson

    @property
    def required_methods(self) -> set[str]:
        """The discovery methods that the lesson runs."""
        measured = {number.method for number in self.numbers.values() if number.runs_method}
        return measured | set(self.methods if self.picture == "discovery" else ())

    def build_scenario(self, changed: bool) -> Scenario:
        """Return the scenario after the student's change if `changed`, and otherwise before it."""
        scenario = Scenario()
        if self.graph:
            base_fields = {name: value for name, value in self.scenario.items() if name in ("seed", "standardize")}
            scenario = _parse_scenario_graph(self.graph, Scenario(**base_fields))
        # In two steps, so that a list of errors is matched to names before the change hides any.
        for fields in map(dict, (self.scenario, self.change)[: 1 + changed]):
            if isinstance(fields.get("graph"), str):
                scenario = _parse_scenario_graph(fields.pop("graph"), scenario)
            scenario = Scenario.for_dashboard(**dict(scenario) | fields)
        return scenario

    def get_settings(self, changed: bool) -> dict[str, Any]:
        """Return the methods' options after the student's change if `changed`, and otherwise before it."""
        return {**self.settings, **(self.change_settings if changed else {})}

    @property
    def switched_nodes(self) -> set[str]:
        """The nodes whose role the change alters."""
        before, after = (dict(self.build_scenario(changed).roles.items()) for changed in (False, True))
        return {name for role in before for name in {*before[role]} ^ {*after[role]}}

    def _get_numbers(self, stage: str) -> dict[str, LessonQuantity]:
        return {name: number for name, number in self.numbers.items() if number.stage in (None, stage)}

    def results(self, progress: Progress = None) -> dict[str, QuantityValue]:
        """Compute each number, keyed as "before.name" and "after.name". Raises `CausalSimError` if a claim is false."""
        results = {}
        for stage, changed in (("before", False), ("after", True)):
            trial, fits = Trial(self.build_scenario(changed)), dict[str, Any]()
            for name, number in self._get_numbers(stage).items():
                if number.runs_method and number.method not in fits:
                    fits[number.method] = trial.run(number.method, progress=progress, **self.get_settings(changed))
                context = EvaluationContext(
                    trial, number.x, number.y, number.given, fits.get(number.method), progress=progress
                )
                results[f"{stage}.{name}"] = QUANTITIES[number.of].measure(context)
        for claim in self.claims:
            _check_claim(claim, results)
        return results

    def explain(self, results: dict[str, QuantityValue]) -> str:
        """Return the explanation with the numbers from `results` substituted."""
        return _REFERENCE.sub(lambda match: _format_result(results[match[1]]), self.explanation).strip()


def check_picture(picture: str, scenario: Scenario) -> None:
    """Reject a `picture` that cannot show `scenario`."""
    if picture not in EFFECT_PICTURES:
        return
    if not (scenario.exposures and scenario.outcomes):
        raise CausalSimError(f"The {picture} picture needs an exposure and an outcome.")
    if picture != "effect" and (recording := scenario.describe_recording()):
        raise CausalSimError(f"The {picture} picture cannot show {recording}. Use the discovery picture.")
    names = {scenario.exposures[0], scenario.outcomes[0], *scenario.adjusted}
    if picture == "rates":
        errors = scenario.model().get_error_variances(scenario.error_variance)
        if invalid := sorted(name for name in names if name not in scenario.binary or errors.get(name) != 0):
            raise CausalSimError(
                f"The rates picture needs observed binary nodes without error; check {format_list(invalid)}."
            )
        limits.check_size("adjusted nodes in the rates picture", len(scenario.adjusted), _MAX_STRATIFYING_NODES)


@lru_cache(maxsize=32)
def _parse_scenario_graph(text: str, base: Scenario) -> Scenario:
    diagram = parse_diagram(text)
    limits.check_size("nodes for the dashboard", len(diagram.graph.nodes), limits.DASHBOARD_NODES)
    # A lesson's measurement error comes from its `scenario` table, or else from the default of `Scenario`.
    return from_diagram(diagram, base, keep_errors=True)


def _check_claim(claim: Claim, results: dict[str, QuantityValue]) -> None:
    value = results[claim.value]
    for relation, stated in claim.model_dump(exclude={"value"}, exclude_none=True).items():
        bound = results.get(stated, stated)
        if isinstance(value, str) or isinstance(bound, str):
            holds = relation == "equals" and value == bound
        else:
            holds = {
                "equals": math.isclose(value, bound, abs_tol=1e-9),
                "above": value > bound,
                "below": value < bound,
            }[relation]
        if not holds:
            raise CausalSimError(f"The lesson claims that {claim.value} {relation} {bound!r}, but it is {value!r}.")


def _format_result(result: QuantityValue) -> str:
    if isinstance(result, str | int):
        return str(result)
    if math.isnan(result):
        return "not determined"
    return format_number(result, zero_tolerance=1e-9)
