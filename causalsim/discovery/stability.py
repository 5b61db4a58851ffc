"""The stability of a learned graph under resampling and under added noise."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd

from causalsim.data.covariance import Covariance
from causalsim.data.encoding import DECLARED_CONTINUOUS_DTYPE
from causalsim.data.inputs import Data, Table, as_rows, as_table
from causalsim.data.summary import DataSummary, Recording, summarize_values
from causalsim.discovery.edge_stability import STABILITY_THRESHOLD, GraphStability, compute_stability, count_end_marks
from causalsim.discovery.error_models import resolve_error_model, summarize_table
from causalsim.discovery.methods import DATA_METHODS, check_settings, discover
from causalsim.discovery.reliabilities import compute_assumed_reliabilities
from causalsim.errors import CausalSimError, as_tuple, check_choice, check_count, check_number, format_list
from causalsim.graphs.arguments import GraphLike, resolve_graph
from causalsim.graphs.graph import Edge, Graph, Pair
from causalsim.metrics.comparison import compare
from causalsim.models import streams
from causalsim.parallel import Progress, one_blas_thread, pin_progress


class _BootstrapFields(NamedTuple):
    edges: pd.DataFrame
    error_variances: np.ndarray
    failures: int


class Bootstrap(_BootstrapFields):
    """The result of `bootstrap`. It unpacks as `edges, error_variances, failures`.

    Attributes
    ----------
    edges
        One row for each pair ever adjacent: its `frequency`, its most frequent `edge`, and that `edge_frequency`.
    error_variances
        Each resample's estimate: 0 for no evidence of error, and NaN where it is not determined.
    failures
        The number of resamples that the method refused, such as those with a constant column.
    graphs
        Each resample's graph, in the order of `error_variances`.
    reliabilities
        For each of `graphs`, the columns' reliabilities below 1: known, or estimated under the `"recorded"` reading.
    """

    graphs: tuple[Graph, ...] = ()
    reliabilities: tuple[Mapping[str, float], ...] = ()

    @property
    def marks(self) -> pd.DataFrame:
        """Two rows for each pair in `edges`: the frequency of a `tail`, an `arrowhead` and a `circle` at `node`."""
        counts, names = count_end_marks(self.graphs), ["tail", "arrowhead", "circle"]
        rows = [
            (*pair, node, *(counts[pair, node, name] / len(self.graphs) for name in names))
            for pair in zip(self.edges.a, self.edges.b, strict=True)
            for node in pair
        ]
        return pd.DataFrame(rows, columns=["a", "b", "node", *names])

    def assess_stability(self, graph: GraphLike, threshold: float = STABILITY_THRESHOLD) -> GraphStability:
        """Tell which edges and end marks of `graph` recur in at least the share `threshold` of the resamples.

        `graph` is usually the method's result on the whole data. Marks are compared as they are written, so it should
        be of the method's type. The result prints as one sentence, and has `stable_edges` and `to_frame()`.
        """
        graph, threshold = resolve_graph(graph), check_number("threshold", threshold, 0, 1)
        if not self.graphs:
            raise CausalSimError("This Bootstrap has no graphs. Use the result of cs.bootstrap itself, not a copy.")
        if unknown := [name for name in graph.nodes if name not in self.graphs[0].index]:
            raise CausalSimError(f"graph has nodes that are not columns of the data: {format_list(unknown)}.")
        return compute_stability(graph, self.graphs, threshold)


def bootstrap(
    data: Data,
    method: str = "frugal_pc",
    *,
    repeats: int = 50,
    seed: int = 0,
    progress: Progress = None,
    **settings: Any,
) -> Bootstrap:
    """Rerun a discovery method on bootstrap resamples of the data.

    Resampling doubles the sampling variance of every test, so a false edge appears more often here than in new data.

    Parameters
    ----------
    data
        Rows, which are drawn with replacement, or a `Covariance`. For that, each resample is the covariance of as many
        Gaussian rows (a Wishart draw), which understates the variation of heavy-tailed data.
    method
        A name in `METHODS` that needs only data.
    repeats
        The number of resamples.
    seed
        The seed of the resampling, and of the method if it takes one.
    progress
        A callback that receives the completed fraction. It may raise to cancel the run.
    **settings
        The method's settings. `reading` and `error_model` are resolved once, on `data`, so all estimates have one unit.

    Returns
    -------
    Bootstrap
        The frequencies of the `edges` and of their end `marks`, the resamples' `graphs` and `error_variances`, and the
        number of `failures`. Its `assess_stability(graph)` tells which edges and marks of a graph are stable.
        Its `estimate_effect(treatment, outcome)` gives `low` and `high`: the span of the 95% intervals that these
        graphs allow, less the most extreme eighth at each end. It is infinite where the data do not tell.

    Examples
    --------
    >>> import causalsim as cs
    >>> data = cs.Model.from_dag(cs.Graph.parse("A --> B")).sample(200)
    >>> result = cs.bootstrap(data, "pc", repeats=8)
    >>> result.edges
       a  b  frequency     edge  edge_frequency
    0  A  B        1.0  A --- B             1.0
    >>> print(result.assess_stability(cs.pc(data).graph))
    In 8 resamples, 1 of 1 edge is stable.
    """
    settings, table = _validate_arguments(settings, [method], seed), as_table(data)
    repeats, summary = check_count("repeats", repeats, 1), summarize_table(table, settings, keep_rows=True)
    settings |= {"error_model": resolve_error_model(summary, settings)} | _pin_reading(summary)
    declared = {
        name: DECLARED_CONTINUOUS_DTYPE
        for name in summary.columns
        if summary.reading != "recorded" and cast(pd.DataFrame, table)[name].dtype == DECLARED_CONTINUOUS_DTYPE
    }
    graphs: list[Graph] = []
    variances: list[float] = []
    reliabilities: list[Mapping[str, float]] = []
    for repeat, resample in enumerate(islice(iter_resamples(summary, seed), repeats)):
        repeat_progress = pin_progress(progress, repeat / repeats)
        try:
            typed = cast(pd.DataFrame, resample).astype(declared) if declared else resample
            fit = discover(typed, method, progress=repeat_progress, **settings)
        except CausalSimError:
            if repeat == repeats - 1 and not graphs:
                raise
            continue
        graphs.append(fit.graph)
        variances.append(fit.mean_error_variance)
        reliabilities.append(compute_assumed_reliabilities(fit, summary))
    result = Bootstrap(_tabulate_edges(graphs), np.array(variances), repeats - len(graphs))
    result.graphs, result.reliabilities = tuple(graphs), tuple(reliabilities)
    return result


def iter_resamples(summary: DataSummary, seed: int) -> Iterator[Table]:
    """Yield the resamples of `bootstrap` without end: rows if `summary` has them, and otherwise covariances."""
    rng = streams.create_rng(seed, "bootstrap")
    while True:
        if (rows := summary.values) is None:
            yield _draw_covariance(summary, rng)
        else:
            yield pd.DataFrame(rows[rng.integers(len(rows), size=len(rows))], columns=summary.columns, copy=False)


def _draw_covariance(summary: DataSummary, rng: np.random.Generator) -> Covariance:
    """Draw the covariance of `summary.n` Gaussian rows: a Wishart matrix, by Bartlett's decomposition (1933)."""
    matrix, size = summary.covariance, len(summary.names)
    if math.isfinite(degrees := summary.n - 1.0):
        factor = np.tril(rng.standard_normal((size, size)), -1)
        np.fill_diagonal(factor, np.sqrt(rng.chisquare(degrees - np.arange(size))))
        with one_blas_thread:
            root = np.sqrt(summary.variances / degrees)[:, None] * (np.linalg.cholesky(summary.correlation) @ factor)
            matrix = root @ root.T
    # Drawn in the canonical order, so that the order of the columns does not change the draws.
    return Covariance(pd.DataFrame(matrix, list(summary.names), list(summary.names)), summary.n).select(summary.columns)


def _tabulate_edges(graphs: Sequence[Graph]) -> pd.DataFrame:
    edge_counts = Counter(edge for graph in graphs for edge in graph.edges)
    pair_counts: Counter[Pair] = Counter()
    modal_edges: dict[Pair, Edge] = {}
    for edge, count in edge_counts.most_common():
        pair_counts[edge.pair] += count
        modal_edges.setdefault(edge.pair, edge)
    rows = [
        (*pair, count / len(graphs), str(modal_edges[pair]), edge_counts[modal_edges[pair]] / len(graphs))
        for pair, count in pair_counts.most_common()
    ]
    return pd.DataFrame(rows, columns=["a", "b", "frequency", "edge", "edge_frequency"])


def perturbation_study(
    data: Data,
    methods: Iterable[str] = ("pc", "frugal_pc"),
    *,
    error_variance: float = 5e-4,
    share: float | None = None,
    repeats: int = 20,
    seed: int = 0,
    progress: Progress = None,
    **settings: Any,
) -> pd.DataFrame:
    """Add noise to the data and compare each method's skeleton with its original one, as in Shin et al. (2025).

    A known reliability is lowered by the noise that its column gains, and a missing value stays missing. The `reading`
    is resolved once. Unless it is `"recorded"`, the noise is added to the latent variables, as one share of each
    variance: `share`, or else the median share that `error_variance` would be.

    Parameters
    ----------
    data
        The rows. A `Covariance` cannot be perturbed.
    methods
        Names in `METHODS` that need only data.
    error_variance
        The variance of the noise added to each column after min-max scaling to [0, 1]. Unused if `share` is given.
    share
        If given, the columns keep their units and the noise follows the error model. Its variance is this share of
        each column's variance under `"share"`, and of the smallest under `"equal"`.
    repeats
        The number of noise draws.
    seed
        The seed of the noise, and of each method that takes one.
    progress
        A callback that receives the completed fraction. It may raise to cancel the run.
    **settings
        The methods' settings. `error_model="auto"` is resolved once, on `data`, if `share` is given. Otherwise it means
        `"equal"`, which is the model of the added noise.

    Returns
    -------
    DataFrame
        One row for each `repeat` and `method`: the edges `added` and `removed`, `same_skeleton`, and
        `error_variance_rise`, which is NaN if either estimate is not determined.

    Examples
    --------
    >>> import causalsim as cs
    >>> data = cs.Model.from_dag(cs.Graph.parse("A --> B")).sample(200)
    >>> cs.perturbation_study(data, "pc", repeats=2).same_skeleton.tolist()
    [True, True]
    """
    methods, repeats = as_tuple(methods), check_count("repeats", repeats, 1)
    settings, data = _validate_arguments(settings, methods, seed), as_rows(data)
    summary = summarize_table(data, settings, keep_rows=True)
    values = cast(np.ndarray, summary.values)
    if share is None:
        values = (values - np.nanmin(values, axis=0)) / (np.nanmax(values, axis=0) - np.nanmin(values, axis=0))
        variances = np.full(len(summary.names), check_number("error_variance", error_variance, 0))
        settings |= {"error_model": "share" if settings.get("error_model") == "share" else "equal"}
    else:
        settings |= {"error_model": resolve_error_model(summary, settings)}
        variances = check_number("share", share, 0) * np.nanvar(values, axis=0)
        variances[:] = variances if settings["error_model"] == "share" else variances.min()
    settings |= _pin_reading(summary)
    scaled = pd.DataFrame(values, columns=summary.columns)
    added_shares = variances / scaled.var()
    if summary.reading != "recorded":
        settings["error_model"], added_shares[:] = "share", added_shares.median()
    rng, baseline = streams.create_rng(seed, "perturbation"), scaled if summary.reading == "recorded" else summary
    originals = {
        method: discover(baseline, method, progress=pin_progress(progress, 0), **settings) for method in methods
    }
    if knowledge := summary.knowledge:
        lowered = {name: value / (1 + added_shares[name]) for name, value in knowledge.reliability.items()}
        settings["knowledge"] = replace(knowledge, reliability=lowered)
    rows = []
    for repeat in range(repeats):
        noise = rng.standard_normal(scaled.shape)
        noisy: Data | DataSummary = (
            scaled + np.sqrt(variances) * noise
            if summary.reading == "recorded"
            else _perturb_latent_variables(summary, np.sqrt(added_shares.iloc[0]) * noise)
        )
        for method, original in originals.items():
            fit = discover(noisy, method, progress=pin_progress(progress, repeat / repeats), **settings)
            change = compare(original.graph, fit.graph)
            increase = fit.mean_error_variance - original.mean_error_variance
            rows.append((repeat, method, len(change.extra), len(change.missing), not change.adjacency_errors, increase))
    return pd.DataFrame(rows, columns=["repeat", "method", "added", "removed", "same_skeleton", "error_variance_rise"])


def _perturb_latent_variables(summary: DataSummary, noise: np.ndarray) -> DataSummary:
    """Return `summary` after adding `noise` to its latent variables. In a category's code it would break ties."""
    recording = cast(Recording, summary.recording)
    noisy = summarize_values(cast(np.ndarray, summary.centered_rows) + noise, list(summary.names), keep_rows=False)
    order = summary.get_positions(noisy.names)
    error_shares = (summary.recording_error_shares * summary.variances)[order] / noisy.variances
    completeness = recording.completeness[order]
    recording = recording._replace(resolution=(1 - error_shares) / completeness, completeness=completeness, rows=None)
    return replace(noisy, columns=summary.columns, recording=recording)


def _pin_reading(summary: DataSummary) -> dict[str, Any]:
    """Return the settings that read every derived table as `summary` was, without any nominal columns."""
    return {"reading": summary.reading, "knowledge": summary.knowledge}


def _validate_arguments(settings: dict[str, Any], methods: Sequence[str], seed: int) -> dict[str, Any]:
    """Validate before the first run, so that an invalid argument is not counted as a failed resample."""
    for method in methods:
        check_choice("method", method, DATA_METHODS)
    return dict(check_settings(settings | {"seed": seed}, methods))
