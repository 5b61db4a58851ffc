"""`Fit`, the result of every discovery method."""

import math
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from itertools import combinations
from typing import Any, Literal, NamedTuple, cast

import pandas as pd

from causalsim.data.summary import Reading
from causalsim.discovery.options import ErrorModel
from causalsim.display import NotebookDisplay
from causalsim.errors import CausalSimError, check_number, format_list
from causalsim.graphs.class_members import has_selection_edges
from causalsim.graphs.graph import Edge, Graph
from causalsim.graphs.knowledge import Knowledge
from causalsim.graphs.separation import get_disjoint_masks
from causalsim.models.model import Model
from causalsim.parallel import Progress
from causalsim.stats.number_format import format_count, format_number

type ErrorKind = Literal["none", "common", "separate"]
type ErrorStatus = Literal["assumed", "estimated", "no evidence", "not determined"]


class PairTest(NamedTuple):
    """A conditional independence test. `correlation` is the partial correlation, after removing any assumed error."""

    a: str
    b: str
    adjacent: bool
    given: tuple[str, ...]
    correlation: float
    p_value: float


class KnowledgeConflict(NamedTuple):
    """Background knowledge that the data contradict. `claim` is `"apart"`, `"required"`, or `"direction"` (a to b)."""

    claim: str
    a: str
    b: str

    def __str__(self) -> str:
        return {
            "apart": f"{self.a} and {self.b} are to have no edge, but no set tried makes them independent",
            "required": f"{self.a} --> {self.b} is required, but they show next to no direct dependence",
            "direction": f"{self.a} is to point at {self.b}, but the tests say otherwise, unless effects cancel",
        }[self.claim]


@dataclass(frozen=True, eq=False)
class Grid:
    """The increasing error variances that a grid method tried, the edge count at each, and a refit function.

    Edge counts that exceed the minimum by at most `tolerance` tie with it.
    """

    values: tuple[float, ...]
    edges: tuple[int, ...]
    refit: Callable[[float, Progress], Fit]
    tolerance: int = 0

    @property
    def tied(self) -> tuple[float, ...]:
        """The values with the fewest edges, up to `tolerance`."""
        limit = min(self.edges) + self.tolerance
        return tuple(value for value, edge_count in zip(self.values, self.edges, strict=True) if edge_count <= limit)


@dataclass(frozen=True, eq=False)
class Fit(NotebookDisplay):
    """A learned graph, with the measurement error that it allows for and the settings that produced it.

    Attributes
    ----------
    graph
        The CPDAG or PAG.
    method, settings
        The method's name and its settings. `discover(data, fit.method, **fit.settings)` reproduces the fit.
    errors
        The errors that the graph was fitted under: `"none"`, one `"common"` variance, or `"separate"` ones. They
        concern only the variables whose reliability is not known.
    fitted_at
        Their size: a number, or a mapping by variable. If `error_model` is `"share"`, every error variance of the fit
        is a share of the measured variance.
    error_status
        `"assumed"` if the caller or the method fixed the size; `"estimated"` if the data selected it; `"no evidence"`
        if zero error is as good as any, so the estimate is 0; `"not determined"` if the largest possible error is.
    error_bound
        An upper bound on an error that is not determined.
    conflicts
        The triples (a, b, c) at which the graph overrules the tests, by omitting or adding a collider at b.
    depth_limited
        Whether `max_depth` truncated the search.
    doubts
        The background knowledge that the data contradict. The graph satisfies it regardless.
    reading_summary
        One sentence on how the columns were read. It is empty for a covariance and for complete normal columns.
    """

    graph: Graph
    method: str = ""
    _: KW_ONLY
    settings: Mapping[str, Any] = field(default_factory=frozendict)
    errors: ErrorKind = "none"
    fitted_at: float | Mapping[str, float] = 0.0
    error_status: ErrorStatus = "assumed"
    error_bound: float | None = None
    conflicts: tuple[tuple[str, str, str], ...] = ()
    depth_limited: bool = False
    doubts: tuple[KnowledgeConflict, ...] = ()
    reading_summary: str = ""
    grid: Grid | None = field(default=None, repr=False)
    evidence: Callable[[str, str, bool], PairTest] | None = field(default=None, repr=False)
    explain: Callable[[Fit], tuple[Model, Mapping[str, float]]] | None = field(default=None, repr=False)

    def __repr__(self) -> str:
        size = f"{format_count(len(self.graph.nodes), 'node')}, {format_count(len(self.graph.edges), 'edge')}"
        return f"<Fit: {self.method or 'no method'}, {self.graph.type.upper()}, {size}, {self.error_summary}>"

    @property
    def model(self) -> Model:
        """One fitted model that has this graph, in the data's units, with latent confounders if the graph needs them.

        Markov equivalent models fit equally well, so its directions are arbitrary where the graph leaves them open.
        Unless `reading` is `"recorded"`, it is a model of the latent variables, in their standard deviations.
        """
        return self._fitted_model[0]

    @property
    def model_errors(self) -> Mapping[str, float]:
        """The error variances that go with `model`: `fit.model.sample(n, error_variance=fit.model_errors)`."""
        return self._fitted_model[1]

    @cached_property
    def _fitted_model(self) -> tuple[Model, Mapping[str, float]]:
        if self.explain is None:
            raise CausalSimError("This result has no data to fit a model to.")
        return self.explain(self)

    @property
    def error_model(self) -> ErrorModel:
        """`"equal"` if the error variances of this fit are in the data's units, or `"share"` if they are shares.

        The setting `"auto"` selects `"share"` if the columns' residual variances, each given all other columns, differ
        so much that their units appear to differ.
        """
        return cast(ErrorModel, self.settings.get("error_model", "equal"))

    @property
    def reading(self) -> Reading:
        """How ordinal, binary and skewed columns were read. Every reading uses incomplete rows.

        `"recorded"` takes the values as the variables. `"latent"` takes each column as an increasing function of a
        normal variable (a Gaussian copula), and `"mixed"` does so except for binary columns. The setting `"auto"`
        selects the best penalized fit, or `"recorded"` if another setting is in the data's units.
        """
        return cast(Reading, self.settings.get("reading", "recorded"))

    @property
    def max_depth(self) -> int | None:
        """The depth limit of the search, or None."""
        return self.settings.get("max_depth")

    @property
    def knowledge(self) -> Knowledge:
        """The background knowledge that the method was given. It is empty if there was none."""
        return self.settings.get("knowledge") or Knowledge()

    @property
    def asserted(self) -> Mapping[Edge, Literal["required", "direction"]]:
        """The edges that the knowledge `"required"`, and the learned edges that it gave an arrowhead (`"direction"`).

        Marks that the orientation rules derive from these are not listed.
        """
        constraints, index = self.knowledge.to_constraints(self.graph.nodes), self.graph.index
        ends = {edge: (index[edge.source], index[edge.target]) for edge in self.graph.edges}
        return frozendict(
            (edge, "required" if constraints.required[a, b] else "direction")
            for edge, (a, b) in ends.items()
            if constraints.no_arrow[a, b] or constraints.no_arrow[b, a]
        )

    @property
    def error_variance(self) -> float | pd.Series:
        """The error variance, or NaN if it is not determined.

        For separate errors, a series by variable, with NaN where an error cannot be told from the variable's noise.
        """
        if isinstance(self.fitted_at, Mapping):
            return pd.Series(dict(self.fitted_at))
        return math.nan if self.error_status == "not determined" else self.fitted_at

    @property
    def mean_error_variance(self) -> float:
        """`error_variance` as one number: for separate errors, the mean of those identified."""
        error = self.error_variance
        return float(error.mean()) if isinstance(error, pd.Series) else error

    @property
    def error_summary(self) -> str:
        """A short description of the error, as a phrase that can follow "with"."""
        return self._describe_error() + " beyond the known reliabilities" * bool(self.knowledge.reliability)

    def _describe_error(self) -> str:
        if self.error_status == "no evidence":
            return "no evidence of error"
        if self.error_bound is not None:
            return f"error not determined ({self._format_error(self.error_bound, '≤')})"
        if self.errors == "none":
            return "no error"
        if math.isnan(mean := self.mean_error_variance):
            return "separate errors, not determined"
        return (
            self._format_error(mean) if self.errors == "common" else f"separate errors, mean {self._format_error(mean)}"
        )

    @property
    def remarks(self) -> tuple[str, ...]:
        """The caveats that go with the graph and `error_summary`, as plain-text sentences."""
        remarks = [self.reading_summary] if self.reading_summary else []
        remarks += [f"The data speak against what was asserted: {doubt}." for doubt in self.doubts[:6]]
        if omitted_count := len(self.doubts[6:]):
            remarks.append(f"They speak against {omitted_count:,} more of the assertions.")
        if self.error_status == "no evidence" and (highest := self.tied_range[1]):
            remarks.append(
                f"No evidence of error does not rule it out: {self._format_error(highest)} leaves as few edges."
            )
        if self.error_bound is not None and not isinstance(self.fitted_at, Mapping):
            bound, assumed = self._format_error(self.error_bound, "≤"), self._format_error(self.fitted_at)
            remarks.append(
                "The error is not determined: the largest that the data allow does as well as any, so they give only "
                f"a bound, {bound}. The graph assumes {assumed}."
            )
        if isinstance(self.fitted_at, Mapping):
            identified = [
                f"{name} {format_number(value)}" for name, value in self.fitted_at.items() if not math.isnan(value)
            ]
            unidentified = [name for name, value in self.fitted_at.items() if math.isnan(value)]
            if identified:
                quantity = "variance" if self.error_model == "equal" else "share of the variance"
                remarks.append(f"Each variable has its own error {quantity}: {format_list(identified, 30)}.")
            if unidentified:
                remarks.append(
                    f"The error is not identified for {format_list(unidentified, 30)}, which may have no effects."
                )
        if count := len(self.conflicts):
            listed = format_list((f"{a} - {b} - {c}" for a, b, c in self.conflicts), 6)
            remarks.append(
                f"Colliders conflict, so the tests were overruled at {count:,} triple{'s' * (count > 1)}: {listed}."
            )
        if has_selection_edges(self.graph):
            remarks.append(
                "Some edges (--- or --o) have a tail and no arrowhead: only selection of the rows explains the tests. "
                "Too few rows or measurement error can give the same sign."
            )
        if self.depth_limited:
            remarks.append(
                f"The depth limit of {self.max_depth} cut the search short; without it the graph may differ."
            )
        return tuple(remarks)

    @property
    def path(self) -> pd.DataFrame:
        """One row for each grid value: `error_variance` and `edges`. Without a grid, one row, with the mean error."""
        if self.grid is None:
            return pd.DataFrame({"error_variance": [self.mean_error_variance], "edges": [len(self.graph.edges)]})
        return pd.DataFrame({"error_variance": self.grid.values, "edges": self.grid.edges})

    @property
    def tied_range(self) -> tuple[float, float]:
        """The lowest and highest error variances that give the fewest edges."""
        tied = self.grid.tied if self.grid else (self.mean_error_variance,)
        return tied[0], tied[-1]

    def at(self, error_variance: float, progress: Progress = None) -> Fit:
        """Refit under an assumed `error_variance`, which must lie within the range of `path`."""
        values = self.grid.values if self.grid else self.tied_range
        value = check_number("error_variance", error_variance, values[0], values[-1])
        if value == self.mean_error_variance:
            return self
        if self.grid is None:
            raise CausalSimError(f"{self.method} has no grid, so it cannot refit at error_variance={value}.")
        settings = frozendict({**self.settings, "at": value})
        refit = self.grid.refit(value, progress)
        refit = replace(refit, reading_summary=self.reading_summary)
        return replace(refit, method=self.method, settings=settings, grid=self.grid, explain=self.explain)

    def test(self, a: str, b: str) -> PairTest:
        """Return the test that removed the edge between `a` and `b` or else the one with the highest p-value."""
        get_disjoint_masks(self.graph, a, b, ())
        if self.evidence is None:
            raise CausalSimError(f"{self.method} scores whole graphs, and runs no test on a pair.")
        return self.evidence(a, b, self.graph.is_adjacent(a, b))

    def tests(self) -> pd.DataFrame:
        """Return a table with the result of `test` for every pair."""
        return pd.DataFrame([self.test(a, b) for a, b in combinations(self.graph.nodes, 2)])

    def _format_error(self, value: float, sign: str = "") -> str:
        if self.error_model == "equal":
            return f"η² {sign or '='} {format_number(value)}"
        return f"noise share {sign and sign + ' '}{format_number(100 * value)}%"
