"""Score-based search for a DAG and its measurement error variances."""

import numpy as np

from causalsim.data.inputs import Data
from causalsim.data.summary import summarize_data
from causalsim.discovery.fit import Fit
from causalsim.discovery.kernels.fisher import Estimate
from causalsim.discovery.likelihood.dag_search import DagSearch
from causalsim.discovery.likelihood.model_selection import select_best_fit
from causalsim.discovery.options import (
    ERROR_MODEL,
    ERRORS,
    MAX_DEPTH,
    READING,
    ErrorChoice,
    ErrorModelChoice,
    ReadingChoice,
)
from causalsim.discovery.registration import register_method
from causalsim.graphs.cpdag import to_cpdag
from causalsim.graphs.graph import Graph
from causalsim.graphs.knowledge import Knowledge
from causalsim.parallel import Progress, one_blas_thread


@register_method
def frugal_search(
    data: Data,
    *,
    errors: ErrorChoice = ERRORS.default,
    error_model: ErrorModelChoice = ERROR_MODEL.default,
    max_depth: int | None = MAX_DEPTH.default,
    seed: int = 0,
    reading: ReadingChoice = READING.default,
    knowledge: Knowledge | None = None,
    progress: Progress = None,
) -> Fit:
    """Learn a CPDAG, and the variances of the measurement errors, by penalised likelihood.

    Searches for the DAG G and the variances η² that minimise −2 log L + 2 log(n) · edges under N(0, Σ_G + diag(η²)).
    The search is local: order searches on corrected covariances propose DAGs, and Fisher scoring fits them, at
    O((variables + edges)³) a step. Expect a fraction of a second at 20 variables, and seconds at 100.

    Parameters
    ----------
    data
        A DataFrame, a 2-D array or a `Covariance`.
    errors
        `"none"`, one `"common"` variance, or `"separate"` ones. `"auto"` selects by the score, with a penalty of log(n)
        for each variance. A separate error is NaN if its variable may be childless, since it is then not identified.
    error_model
        `"equal"` if a common error is one variance in all columns, or `"share"` if it is one share of each measured
        variance, which does not depend on units. `"auto"` selects one from the data: see `Fit.error_model`.
    max_depth
        The maximum number of parents, or None for no limit.
    seed
        The seed of the search.
    reading
        How ordinal, binary and skewed columns are read: see `Fit.reading`.
    knowledge
        Background knowledge that the graph must satisfy.
    progress
        A callback that receives the completed fraction. It may raise to cancel the search.

    Returns
    -------
    Fit
        The CPDAG and the estimated errors.

    Examples
    --------
    >>> import causalsim as cs
    >>> model = cs.Model.from_dag(cs.Graph.parse("A --> C <-- B; C --> D"))
    >>> fit = cs.frugal_search(model.sample(20_000, error_variance=0.5))
    >>> print(fit.graph, "|", fit.errors, round(fit.error_variance, 1))
    cpdag: A --> C; B --> C; C --> D | common 0.5
    """
    summary = summarize_data(data)
    p, unit, names = len(summary.names), summary.compute_unit_error_shares(error_model), summary.names
    depth = p if max_depth is None else min(max_depth, p)

    def build_cpdag(estimate: Estimate) -> Graph:
        edges = [(names[tail], names[head]) for head, tail in np.argwhere(estimate.weights)]
        return to_cpdag(Graph([*edges, *(knowledge.required if knowledge else ())], summary.columns))

    with one_blas_thread:
        estimates = DagSearch(
            summary.correlation,
            summary.n,
            unit,
            depth,
            seed,
            progress,
            summary.constraints,
            known_errors=summary.known_error_shares,
        ).find_estimates(errors)
        return select_best_fit(estimates, build_cpdag, summary, unit, depth)
