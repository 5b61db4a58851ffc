"""Score-based search for a model with latent confounders and measurement error."""

from functools import partial

import numpy as np

from causalsim.data.inputs import Data
from causalsim.data.summary import summarize_data
from causalsim.discovery.fit import Fit
from causalsim.discovery.kernels.annealing import NO_ARROW, NO_EDGE, NO_PATH, ModelConstraints
from causalsim.discovery.likelihood.annealing import AnnealingSearch
from causalsim.discovery.likelihood.consensus import build_pag, orient_indicators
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
from causalsim.graphs.knowledge import Knowledge
from causalsim.parallel import Progress, one_blas_thread

# The rounds of each stage of the DAG search, which only has to start the chains.
START_ROUNDS = 12
# The strength of the structural prior at these numbers of variables. Among few variables, an edge is likelier a priori.
SPARSITY_SIZES, SPARSITIES = (4, 20), (0.25, 1.0)


@register_method
def hidden_search(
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
    """Learn a PAG, and the measurement error, by simulated annealing over models with latent confounders.

    The score is that of `frugal_search`, with penalties for bidirected edges and hidden nodes.

    Parameters
    ----------
    data
        A DataFrame, a 2-D array or a `Covariance`.
    errors, error_model
        The kind of measurement error and its model, as in `frugal_search`.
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
        The PAG and the estimated errors. `Fit.model` has the hidden nodes H1, H2 and so on. They are one of several
        equivalent explanations: only the PAG is identified.

    Examples
    --------
    >>> import causalsim as cs
    >>> model = cs.Model.from_dag(cs.Graph.parse("A --> B <-- U --> C <-- D")).hide(["U"])
    >>> fit = cs.hidden_search(model.sample(20_000))
    >>> print(fit.graph, "|", fit.model.dag.children("H1"))
    A o-> B; B <-> C; D o-> C | ('B', 'C')
    """
    summary = summarize_data(data)
    p, unit = len(summary.names), summary.compute_unit_error_shares(error_model)
    depth = 2 * p if max_depth is None else max_depth

    sparsity = float(np.interp(np.log(p), np.log(SPARSITY_SIZES), SPARSITIES))
    forbidden = np.zeros((p, p), np.int8)
    if constraints := summary.constraints:
        forbidden[:] = (
            NO_ARROW * constraints.no_arrow + NO_PATH * constraints.no_ancestor + NO_EDGE * constraints.nonadjacent
        ).T
    with one_blas_thread:
        search = DagSearch(
            summary.correlation,
            summary.n,
            unit,
            min(depth, p),
            seed,
            progress,
            constraints,
            known_errors=summary.known_error_shares,
            round_count=START_ROUNDS,
            sparsity=sparsity,
        )
        estimates = AnnealingSearch(search, ModelConstraints(forbidden, depth)).find_estimates(errors)
        if not constraints:
            estimates = {kind: orient_indicators(estimate) for kind, estimate in estimates.items()}
        to_graph = partial(build_pag, names=summary.names, columns=summary.columns)
        return select_best_fit(estimates, to_graph, summary, unit, depth)
