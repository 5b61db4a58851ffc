"""The semantics of a lavaan script: its modifiers, and the defaults of `lavaan::sem` (Rosseel 2012)."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import combinations

from causalsim.errors import build_line_error
from causalsim.formats.graphs.builder import GraphBuilder, set_once
from causalsim.formats.numbers import parse_number
from causalsim.graphs.graph import Edge
from causalsim.models.constraints import ParameterConstraints, build_parameter_key
from causalsim.models.diagram import Diagram

_LABEL = re.compile(r"""([^\W\d][\w.]*+)|(?:label\(\s*+)?["']([^"']++)["']\s*+\)?""")
_MODIFIER = re.compile(r"([^*?]++)([*?])")
_UNSUPPORTED_OPERATORS = {
    "<~": "the composite",
    "~*~": "the scaling factor",
    "|": "the threshold",
    "<": "the inequality",
    ">": "the inequality",
    "==": "the constraint",
}
# Functions with other defaults than `sem` and `cfa`, and arguments of those two that change the fit.
_UNSUPPORTED_CALL = re.compile(
    r"(?<![\w.])(?:(?:growth|lavaan|efa|sam)(?=\s*+\()|(?:orthogonal(?:\.[xy])?|std\.[lo]v|effect\.coding|group|cluster"
    r"|ordered|estimator|likelihood|constraints|sampling\.weights|conditional\.x|auto\.cov\.x)"
    r"""(?=\s*+=\s*+(?!F\b|FALSE\b|NULL\b|["']ML["']))|auto\.(?!cov\.x)[\w.]++(?=\s*+=\s*+F(?:ALSE)?\b))"""
)


class LavaanModel:
    """Accumulates the statements of a script, and adds lavaan's defaults to them."""

    def __init__(self) -> None:
        self.builder = GraphBuilder()
        self._fixed: dict[Edge, float] = {}
        self._labels: dict[Edge, str] = {}
        self._freed: set[Edge] = set()
        self._lines: dict[Edge, int] = {}
        self._indicators: dict[str, dict[str, None]] = {}
        self._composites: dict[str, None] = {}
        self._outcomes: set[str] = set()
        self._predictors: set[str] = set()
        self._modelled: set[str] = set()  # named in a variance, a covariance or an intercept
        self._intercepts: list[tuple[int, str, float | None, str | None]] = []
        self._equalities: list[tuple[int, str, str]] = []
        self._unsupported: dict[str, None] = {}

    def add_r_code(self, code: str) -> None:
        """Record the calls and arguments in the R `code` around the model that would change its fit."""
        for match in _UNSUPPORTED_CALL.finditer(code):
            kind = "function" if match[0] in ("growth", "lavaan", "efa", "sam") else "argument"
            self._unsupported[f"the {kind} {match[0][:40]}"] = None

    def add_statement(self, line: int, left: str, operator: str, right: str) -> None:
        """Add a definition, a constraint, a threshold or a scaling factor."""
        if operator == "==":
            self._equalities.append((line, left.strip(), right.strip()))
        elif operator != ":=":
            self._add_unsupported(line, _UNSUPPORTED_OPERATORS[operator], f"{left}{operator}{right}")

    def add_term(self, line: int, left: str, operator: str, right: str, modifiers: str) -> None:
        """Add the parameter `left operator modifiers right`, where `modifiers` is such as `NA*a*`."""
        value, label, is_freed = self._parse_modifiers(line, modifiers)
        if right in ("0", "1"):
            if operator == "=~":
                self._indicators.setdefault(left, {})
                self._add_unsupported(line, "the factor without indicators", f"{left} =~ {right}")
            else:
                self._modelled.add(left)
                self._intercepts.append((line, left, 0.0 if right == "0" else value, label))
            return
        if operator == "=~":
            key = Edge(left, right)
            self._indicators.setdefault(left, {})[right] = None
        elif operator in ("~", "<~"):
            key = Edge(right, left)
            self._predictors.add(right)
            if operator == "~":
                self._outcomes.add(left)
            elif left not in self._composites:
                self._composites[left] = None
                self._add_unsupported(line, _UNSUPPORTED_OPERATORS[operator], f"{left} <~ {right}")
        else:
            key = build_parameter_key(left, right, "<->")
            self._modelled |= {left, right}
        self._lines.setdefault(key, line)
        if value is not None:
            set_once(self._fixed, key, value, line, f"the value of {key}")
        if label is not None:
            set_once(self._labels, key, label, line, f"the label of {key}")
        if is_freed:
            self._freed.add(key)

    def build_diagram(self) -> Diagram:
        builder, hidden = self.builder, self._indicators | self._composites
        indicators = {name for names in self._indicators.values() for name in names}
        roots = [name for name in builder.nodes if name not in indicators and name not in self._outcomes]
        covariates = [
            name for name in roots if name in self._predictors and name not in hidden and name not in self._modelled
        ]
        factors = [name for name in roots if name in self._indicators]
        final_outcomes = self._outcomes - indicators - self._predictors
        values = self._resolve_values()
        for key, line in self._lines.items():
            if values.get(key) != 0 and (key.source != key.target or key.kind == "-->"):
                builder.add_edge(line, *key, self._fixed.get(key) if key.kind == "-->" else None)
        last_line = max(self._lines.values(), default=1)
        for names in (covariates, factors, [name for name in builder.nodes if name in final_outcomes]):
            for a, b in combinations(names, 2):
                if build_parameter_key(a, b, "<->") not in self._lines:
                    builder.add_edge(last_line, a, b, "<->")
        self._check_intercepts()
        constraints = ParameterConstraints(values, tuple(covariates), tuple(self._unsupported))
        return Diagram(builder.build_graph(), hidden=list(hidden), weights=builder.weights, constraints=constraints)

    def add_unsupported_modifiers(self, line: int, modifiers: str) -> None:
        """Record the `modifiers` on the left of an operator, such as `efa("a")*`."""
        if modifiers:
            self._add_unsupported(line, "the modifier", modifiers)

    def _add_unsupported(self, line: int, description: str, source: str) -> None:
        self._unsupported[f"{description} {source.strip()[:40]!r} in line {line}"] = None

    def _parse_modifiers(self, line: int, modifiers: str) -> tuple[float | None, str | None, bool]:
        """Return the fixed value, the label, and whether there is an `NA`. Starting values change no maximum."""
        value, label, is_freed = None, None, False
        for text, separator in _MODIFIER.findall(modifiers):
            if separator == "?" or (text := text.strip()).startswith("start("):
                continue
            if text == "NA":
                is_freed = True
            elif (number := parse_number(text.strip("()").replace(" ", ""))) is not None:
                value = number
            elif match := _LABEL.fullmatch(text):
                label = match[1] or match[2]
            else:
                self._add_unsupported(line, "the modifier", f"{text}*")
        return value, label, is_freed

    def _iter_default_values(self) -> Iterator[tuple[Edge, float | None]]:
        """Yield each factor's first loading, and the zero noise variance of a factor's only indicator."""
        factor_counts = Counter(name for names in self._indicators.values() for name in names)
        for factor, names in self._indicators.items():
            if (first := next(iter(names), None)) is None:
                continue
            yield (loading := Edge(factor, first)), None if loading in self._freed else 1.0
            if len(names) == factor_counts[first] == 1 and (key := Edge(first, first, "<->")) not in self._lines:
                yield key, 0.0

    def _resolve_values(self) -> dict[Edge, float | str | None]:
        """Return the constraints. Parameters with one label share any fixed value. A unique label is dropped."""
        values: dict[Edge, float | str | None] = {**dict(self._iter_default_values()), **self._fixed}
        groups: dict[str, list[Edge]] = {}
        for key, label in self._labels.items():
            groups.setdefault(label, []).append(key)
        aliases = {label: label for label in groups}

        def find_root(label: str) -> str:
            while aliases[label] != label:
                aliases[label] = aliases[aliases[label]]
                label = aliases[label]
            return label

        numbers: list[tuple[str, float]] = []
        for line, left, right in self._equalities:
            label, other = (left, right) if left in aliases else (right, left)
            if label in aliases and other in aliases:
                if (root := find_root(label)) != (other_root := find_root(other)):
                    groups[root] += groups.pop(other_root)
                    aliases[other_root] = root
            elif label in aliases and (number := parse_number(other)) is not None:
                numbers.append((label, number))
            else:
                self._add_unsupported(line, _UNSUPPORTED_OPERATORS["=="], f"{left} == {right}")
        numbers += [
            (label, value) for key, label in self._labels.items() if isinstance(value := values.get(key), float)
        ]
        fixed: dict[str, float] = {}
        for label, number in numbers:
            set_once(fixed, root := find_root(label), number, self._lines[groups[root][0]], f"the value of {label}")
        for label, keys in groups.items():
            if label in fixed or len(keys) > 1:
                values |= dict.fromkeys(keys, fixed.get(label, label))
        self._check_variances(key for key, value in values.items() if isinstance(value, float) and value < 0)
        return values

    def _check_variances(self, negative_keys: Iterable[Edge]) -> None:
        for key in negative_keys:
            if key.source == key.target and key.kind == "<->":
                raise build_line_error(self._lines[key], f"the variance of {key.source} is fixed below 0.")

    def _check_intercepts(self) -> None:
        """Record the intercepts that restrict the means. Free ones, and a factor's default of 0, change no fit."""
        label_counts = Counter([*self._labels.values(), *(label for *_, label in self._intercepts)])
        for line, name, value, label in self._intercepts:
            is_fixed = value is not None and (value != 0 or name not in self._indicators)
            if is_fixed or (label is not None and label_counts[label] > 1):
                self._add_unsupported(line, "the constrained intercept of", name)
