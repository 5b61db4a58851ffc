"""The goodness-of-fit test of a given graph, with its weights and suggested edges."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import combinations, compress, product
from typing import Literal

import pandas as pd
from scipy.special import chdtri

from causalsim import limits
from causalsim.data.inputs import Data, as_table
from causalsim.data.matching import key_by_node, match_node_columns, select_matched_columns
from causalsim.data.readings import TableReadings
from causalsim.data.summary import READINGS, DataSummary, Reading
from causalsim.display import NotebookDisplay
from causalsim.errors import CausalSimError, check_choice, check_number, format_list
from causalsim.graphs.arguments import GraphLike, resolve_hidden
from causalsim.graphs.class_members import check_no_selection, find_class_member
from causalsim.graphs.graph import Edge, Graph, Names
from causalsim.graphs.knowledge import Knowledge
from causalsim.models.constraints import NO_CONSTRAINTS, ConstraintValues, build_parameter_key
from causalsim.models.diagram import Diagram
from causalsim.parallel import Progress, one_blas_thread
from causalsim.sem.districts import find_districts
from causalsim.sem.fit import GraphFit
from causalsim.sem.identification import find_identified_parameters
from causalsim.sem.independencies import build_independence_table
from causalsim.sem.inference import FitStatistics, compute_corrected_p_value, compute_independence_chi_square
from causalsim.sem.reading_choice import ReadingFit, fit_readings, list_readings
from causalsim.sem.weights import build_weight_table
from causalsim.stats.number_format import format_number, format_p_value

Verdict = Literal["agrees", "rejected", "untestable", "not converged"]
MAX_SUGGESTED_EDGES = 10
LATENT_WEIGHTS_NOTE = "The weights are in standard deviations of the latent variables, not in the data's units."


@dataclass(frozen=True, eq=False)
class GraphCheck(NotebookDisplay):
    """The result of `check_graph`.

    Attributes
    ----------
    verdict
        `"agrees"` or `"rejected"` by `p_value`, `"untestable"` with no degrees of freedom, or `"not converged"`.
    chi_square, df, rmsea
        As in lavaan. `rmsea` is NaN if the graph is untestable or the fit did not converge.
    p_value
        That of `chi_square`, with a Bartlett-type correction for the sample size. It is NaN where `rmsea` is.
    n
        The number of rows used.
    independencies
        One row for each implied conditional independence: `x`, `y` and `given`; the partial `correlation`, with its 95%
        confidence interval from `low` to `high`; `p_value`; Holm's `corrected_p_value`; and whether it is `violated`.
    missing_edges
        The pairs with the largest modification indices that pass a Bonferroni test: an `edge`, its expected gain in
        `chi_square`, and the `alternatives` on that pair that would gain as much.
    weights
        Each arrow's `cause`, `effect`, `weight`, 95% confidence interval from `low` to `high`, and `standardized`
        weight. The numbers are NaN unless it is `identified`. From rows, the interval is robust to unequal variances.
        A hidden node has the scale and sign of its first indicator. A CPDAG, MAG or PAG has no weights.
    remarks
        Warnings about doubtful parameters, as sentences.
    cfi, srmr
        The comparative fit index and the standardized root mean square residual, as in lavaan. They are NaN if the fit
        did not converge.
    root_covariances
        If the graph is rejected only because its root covariates correlate, the `<->` edges that would allow that.
    reading, reading_summary
        How the columns were read, as in `Fit.reading`, and a sentence on it. Unless it is `"recorded"`, the weights are
        in standard deviations of the latent variables. The sentence is empty for complete normal columns.
    diagram
        The graph that was checked, with its hidden nodes.
    """

    verdict: Verdict
    chi_square: float
    df: int
    p_value: float
    rmsea: float
    n: int
    independencies: pd.DataFrame = field(repr=False)
    missing_edges: pd.DataFrame = field(repr=False)
    weights: pd.DataFrame = field(repr=False)
    remarks: tuple[str, ...]
    cfi: float = math.nan
    srmr: float = math.nan
    root_covariances: tuple[Edge, ...] = ()
    reading: Reading = "recorded"
    reading_summary: str = ""
    diagram: Diagram | None = field(default=None, kw_only=True)

    @property
    def summary(self) -> str:
        """The verdict and its grounds, in a sentence or two."""
        if self.verdict == "untestable":
            return "This graph cannot be tested: it has no degrees of freedom, so a good fit is no evidence for it."
        tested, failed = len(self.independencies), int(self.independencies.violated.sum())
        tests = f"Implied independencies that fail: {failed or 'none'} of {tested}."
        tests = tests if tested else "It implies no independence, only other constraints."
        chi_square = format_number(self.chi_square)
        if self.verdict == "not converged":
            return f"The fit did not converge, so there is no overall test: χ² is {chi_square} at most. {tests}"
        p = format_p_value(self.p_value)
        verdict = f"The data {'reject' if self.verdict == 'rejected' else 'do not reject'} this graph"
        if roots := sorted({name for edge in self.root_covariances for name in edge.pair}):
            verdict += f" only because its root covariates {format_list(roots, 6)} correlate, which it does not allow"
        return (
            f"{verdict}: χ² = {chi_square} on {self.df:,} degree{'s' * (self.df > 1)} of freedom, {p}, RMSEA = "
            f"{format_number(self.rmsea)}. {tests}"
        )

    def __repr__(self) -> str:
        p_value = "" if math.isnan(self.p_value) else f", {format_p_value(self.p_value)}"
        return f"<GraphCheck: {self.verdict}, χ² = {format_number(self.chi_square)}, df = {self.df}{p_value}>"

    def __str__(self) -> str:
        return " ".join(filter(None, [self.summary, self.reading_summary, *self.remarks]))


def check_graph(
    graph: GraphLike,
    data: Data,
    *,
    hidden: Names | None = None,
    columns: Mapping[str, str] = frozendict(),
    reliability: Mapping[str, float] = frozendict(),
    alpha: float = 0.05,
    reading: Reading | Literal["auto"] = "auto",
    progress: Callable[[float], object] = lambda share: None,
) -> GraphCheck:
    """Fit a linear Gaussian model on a graph by maximum likelihood, and test it against the data.

    Parameters
    ----------
    graph
        A graph without selection, or a `Model` or `Diagram`. A CPDAG or PAG is tested through one member of its Markov
        equivalence class. The diagram of a lavaan script brings its fixed values and equality labels.
    data
        Rows or a `Covariance`. Only the columns of the graph's observed nodes are read. Incomplete rows are used.
    hidden
        The nodes with no column. By default, those that a model or diagram marks as hidden.
    columns
        The column of each node whose name does not match one, as in `match_columns`.
    reliability
        True variance over measured variance, under a node's name or its column's.
    alpha
        The significance level of the tests.
    reading
        How ordinal, binary and skewed columns are read: see `Fit.reading`. `"auto"` rejects the graph only if every
        reading does, and prefers `"recorded"`. Fixed values and labels in the data's units allow only that one.
    progress
        Called with the fraction done. An exception raised from it stops the fit.

    Returns
    -------
    GraphCheck
        The verdict, the fit measures, and tables of conditional independence tests, missing edges and weights.

    Raises
    ------
    CausalSimError
        If a lavaan script has unsupported syntax that would change the fit, or a node's column is nominal.

    Examples
    --------
    >>> import causalsim as cs
    >>> data = cs.Model.from_dag(cs.Graph.parse("A --> B --> C")).sample(1000)
    >>> [cs.check_graph(cs.Graph.parse(text), data).verdict for text in ("A <-- B <-- C", "A --> B <-- C", "A --> B")]
    ['agrees', 'rejected', 'untestable']
    >>> cs.check_graph(cs.parse_diagram("B ~ 5*A; C ~ B"), data).df
    2
    """
    constraints = graph.constraints if isinstance(graph, Diagram) else NO_CONSTRAINTS
    if constraints.unsupported:
        raise CausalSimError(
            f"The lavaan script has syntax that would change the fit and is not supported: "
            f"{format_list(constraints.unsupported, 4)}."
        )
    graph, hidden = resolve_hidden(graph, hidden, purpose="Checking a graph")
    limits.check_size("nodes in a graph to check", len(graph.nodes), limits.CHECKED_NODES)
    limits.check_size("edges to fit a model to", len(graph.edges), limits.LIKELIHOOD_EDGES)
    check_no_selection(graph, "Checking a graph")
    alpha, hidden = check_number("alpha", alpha, 0, 1), graph.get_names(graph.get_mask(hidden))
    member = find_class_member(graph)
    member = Graph.build_unchecked(member.edges, member.nodes, "admg")
    check_choice("reading", reading, ("auto", *READINGS))
    readings, reliability = _read_node_columns(graph, data, hidden, columns, reliability, progress)
    values = constraints.select_values(member)
    df, identified = _identify_parameters(member, hidden, values)
    arrows = [edge for edge in graph.edges if edge.kind == "-->" and graph.type in ("dag", "admg")]
    zeros = [key for key, value in constraints.values.items() if value == 0 and key.kind == "-->" and key not in arrows]

    def fit_summary(summary: DataSummary) -> ReadingFit:
        statistics = FitStatistics(
            fit := GraphFit(member, summary, hidden=hidden, constraints=values, progress=progress)
        )
        if not df or not statistics.has_converged:
            return ReadingFit(fit, statistics, math.nan)
        p_value = compute_corrected_p_value(statistics.chi_square, df, len(summary.names), summary.n)
        return ReadingFit(fit, statistics, p_value)

    def is_accepted(result: ReadingFit) -> bool:
        return not df or result.p_value >= alpha

    with one_blas_thread:
        candidates = list_readings(readings, reading, values, hidden)
        fits = fit_readings(readings, candidates, reliability, fit_summary, is_accepted)
        selected = next(reversed(fits))
        if len(fits) > 1 and not is_accepted(fits[selected]):
            # A rejected lavaan script keeps lavaan's χ².
            selected = readings.select_reading() if constraints == NO_CONSTRAINTS else "recorded"
            selected = selected if selected in fits and fits[selected].statistics.has_converged else next(iter(fits))
        fit, statistics, p_value = fits[selected]
        summary, n = fit.summary, int(fit.summary.n)
        covariates = [name for name in constraints.covariates if name in summary.names and not member.parents(name)]
        description = summary.recording.description if summary.recording else ""
        if len(fits) > 1 and all(other.p_value < alpha for other in fits.values()):
            description = description.removesuffix(".") + "; every other reading rejects the graph too."
        chi_square, rmsea, gains = statistics.chi_square, math.nan, dict[Edge, float]()
        verdict: Verdict = "not converged" if df else "untestable"
        if df and statistics.has_converged:
            rmsea = math.sqrt(max(chi_square - df, 0) / (df * n))
            verdict = "rejected" if p_value < alpha else "agrees"
            gains = statistics.compute_modification_indices(_iter_absent_edges(member, hidden), lambda: progress(1.0))
        return GraphCheck(
            verdict,
            chi_square,
            df,
            p_value,
            rmsea,
            n,
            build_independence_table(member, summary, hidden, alpha, progress),
            _build_missing_edge_table(gains, alpha),
            build_weight_table(fit, statistics, arrows, identified, zeros),
            tuple(_iter_remarks(statistics, [edge for edge in arrows if edge not in identified], df)),
            statistics.compute_cfi(df, covariates) if statistics.has_converged else math.nan,
            statistics.srmr if statistics.has_converged else math.nan,
            _find_root_covariances(fit, hidden, chi_square, df, alpha, progress)
            if arrows and verdict == "rejected"
            else (),
            selected,
            description,
            diagram=Diagram(graph, hidden=hidden),
        )


def _read_node_columns(
    graph: Graph,
    data: Data,
    hidden: Names,
    columns: Mapping[str, str],
    reliability: Mapping[str, float],
    progress: Progress,
) -> tuple[TableReadings, dict[str, float]]:
    """Return the readings of the observed nodes' columns, and `reliability` under the nodes' names."""
    table = as_table(data)
    matches = match_node_columns(graph, table.columns, hidden, columns)
    if len(matches) < 2:
        raise CausalSimError(f"graph must have at least two observed nodes, not {len(matches)}.")
    table = select_matched_columns(table, matches)
    readings = TableReadings(table, allow_nominal=False, progress=progress)
    if table.shape[0] == math.inf:
        raise CausalSimError("A test needs the number of rows, so n cannot be infinite.")
    return readings, key_by_node(Knowledge(reliability=reliability).reliability, matches)


def _identify_parameters(graph: Graph, hidden: Names, constraints: ConstraintValues) -> tuple[int, set[Edge]]:
    """Return the degrees of freedom, by the Jacobian's generic rank, and the keys of the identified parameters."""
    df, identified = math.comb(len(graph.nodes) - graph.get_mask(hidden).bit_count() + 1, 2), set[Edge]()
    for district in find_districts(graph, hidden, constraints=constraints):
        rank, is_identified = find_identified_parameters(district)
        identified.update(compress(district.parameter_keys, is_identified))
        df -= rank
    return df, identified


def _find_root_covariances(
    fit: GraphFit, hidden: Names, chi_square: float, df: int, alpha: float, progress: Callable[[float], object]
) -> tuple[Edge, ...]:
    """Return the absent `<->` edges among the observed roots, if they are significant and end the rejection."""
    graph, summary, present = fit.graph, fit.summary, set(fit.graph.edges)
    roots = [name for name in graph.nodes if name not in hidden and graph.children(name) and not graph.parents(name)]
    edges = tuple(key for pair in combinations(roots, 2) if (key := build_parameter_key(*pair, "<->")) not in present)

    def is_rejected(chi_square: float, df: int) -> bool:
        return df > 0 and compute_corrected_p_value(max(chi_square, 0), df, len(summary.names), summary.n) < alpha

    # The edges gain the roots' own χ² in a DAG, and about that otherwise, so most rejected graphs need no second fit.
    if not edges or is_rejected(chi_square - 2 * compute_independence_chi_square(summary, roots), df):
        return ()
    extended = Graph.build_unchecked([*graph.edges, *edges], graph.nodes, "admg")
    districts = find_districts(
        extended, hidden, list(compress(summary.names, summary.known_error_shares)), fit.constraints
    )
    if any(district.parameter_count > limits.DISTRICT_PARAMETERS for district in districts):
        return ()
    extended_df = _identify_parameters(extended, hidden, fit.constraints)[0]
    statistics = FitStatistics(
        GraphFit(extended, summary, hidden=hidden, constraints=fit.constraints, progress=lambda share: progress(1.0))
    )
    is_significant = is_rejected(chi_square - statistics.chi_square, df - extended_df)
    return edges if is_significant and not is_rejected(statistics.chi_square, extended_df) else ()


def _iter_absent_edges(graph: Graph, hidden: Names) -> Iterator[Edge]:
    """Yield each new arrow into an observed node that makes no cycle, then each new `<->` between observed nodes."""
    present, observed = set(graph.edges), [name for name in graph.nodes if name not in hidden]
    for a, b in product(graph.nodes, observed):
        if not graph.ancestor_masks[graph.index[a]] >> graph.index[b] & 1 and Edge(a, b) not in present:
            yield Edge(a, b)
    yield from (edge for a, b in product(observed, repeat=2) if a < b and (edge := Edge(a, b, "<->")) not in present)


def _build_missing_edge_table(gains: Mapping[Edge, float], alpha: float) -> pd.DataFrame:
    critical_value, pairs = chdtri(1, alpha / max(len(gains), 1)), dict[tuple[str, str], list[Edge]]()
    for edge, gain in gains.items():
        if gain > critical_value:
            pairs.setdefault(edge.pair, []).append(edge)
    rows = []
    for edges in pairs.values():
        max_gain = max(gains[edge] for edge in edges)
        first, *others = (edge for edge in edges if gains[edge] > max_gain * (1 - 1e-4))
        rows.append((first, max_gain, tuple(others)))
    rows.sort(key=lambda row: -round(row[1], 3))
    return pd.DataFrame(rows[:MAX_SUGGESTED_EDGES], columns=["edge", "chi_square", "alternatives"])


def _iter_remarks(statistics: FitStatistics, unidentified: list[Edge], df: int) -> Iterator[str]:
    if unidentified:
        yield f"Not identified, since many values fit equally well: the weight of {format_list(unidentified, 4)}."
    if not statistics.has_converged and not df:
        yield "The fit did not converge, so no weight is given."
    if noiseless := statistics.noiseless_nodes:
        yield (
            f"The fit leaves {format_list(noiseless, 4)} no noise at all, and would gain from a negative variance. "
            "That is a sign of a wrong graph or too few rows, and makes the p-value and the intervals rough."
        )
    if not statistics.is_proper:
        yield "The fitted <-> edges are stronger than any hidden causes could make them, so the graph is suspect."
