"""The public PC and FCI functions: one search, with no measurement error or a known one."""

from typing import Any

from causalsim.data.inputs import Data
from causalsim.discovery.constraint.fci import fit_fci
from causalsim.discovery.constraint.pc import fit_pc
from causalsim.discovery.constraint.search_result import SearchResult
from causalsim.discovery.fit import Fit
from causalsim.discovery.independence import IndependenceTests
from causalsim.discovery.options import (
    ALPHA,
    COLLIDERS,
    MAX_DEPTH,
    READING,
    SELECTION,
    Colliders,
    ReadingChoice,
    Selection,
)
from causalsim.discovery.registration import register_method
from causalsim.graphs.knowledge import Knowledge
from causalsim.models.parameters import PerNode, broadcast_per_node
from causalsim.parallel import Progress


@register_method
def pc(
    data: Data,
    *,
    alpha: float = ALPHA.default,
    error_variance: PerNode = 0.0,
    max_depth: int | None = MAX_DEPTH.default,
    colliders: Colliders = COLLIDERS.default,
    reading: ReadingChoice = READING.default,
    knowledge: Knowledge | None = None,
    progress: Progress = None,
) -> Fit:
    """Learn a CPDAG with order-independent PC (Spirtes and Glymour 1991; Colombo and Maathuis 2014) and Fisher's z.

    Parameters
    ----------
    data
        A DataFrame, a 2-D array or a `Covariance`.
    alpha
        The significance level of each conditional independence test.
    error_variance
        A known measurement error variance: one number, or one for each column. It is subtracted from the covariance,
        and the test is calibrated for it. This is the ACI baseline of Saeed et al. (2020).
    max_depth
        The maximum size of a conditioning set. With None, the cost can be exponential in the degree.
    colliders
        Decide a collider by the `"majority"` of the separating sets or, as in classic PC, by the `"first"`.
    reading
        How ordinal, binary and skewed columns are read: see `Fit.reading`.
    knowledge
        Background knowledge that the graph must satisfy.
    progress
        A callback that receives the completed fraction. It may raise to cancel the search.

    Returns
    -------
    Fit
        Its graph is always the CPDAG of some DAG, with the arrows that `knowledge` adds.

    Examples
    --------
    >>> import causalsim as cs
    >>> model = cs.Model.from_dag(cs.Graph.parse("A --> C <-- B; C --> D"))
    >>> print(cs.pc(model.sample(2000)).graph)
    cpdag: A --> C; B --> C; C --> D
    """
    tests = IndependenceTests.from_data(data, alpha, max_depth)
    if error_variance == 0:
        return as_fit(fit_pc(tests.without_known_error(), colliders, progress))
    error_variances = frozendict(broadcast_per_node("error variance", error_variance, tuple(tests.data.columns)))
    shares = tests.data.to_error_shares(error_variances, "equal")
    result = fit_pc(tests.without_error(shares, calibrated=True), colliders, progress)
    if len(distinct_variances := set(error_variances.values())) > 1:
        return as_fit(
            result, errors="separate", fitted_at=error_variances, settings=frozendict(error_variance=error_variances)
        )
    (variance,) = distinct_variances
    return as_fit(
        result,
        errors="common" if variance else "none",
        fitted_at=variance,
        settings=frozendict(error_variance=variance),
    )


@register_method
def fci(
    data: Data,
    *,
    alpha: float = ALPHA.default,
    max_depth: int | None = MAX_DEPTH.default,
    selection: Selection = SELECTION.default,
    reading: ReadingChoice = READING.default,
    knowledge: Knowledge | None = None,
    progress: Progress = None,
) -> Fit:
    """Learn a PAG with FCI, which allows latent confounders (Spirtes et al. 2000; Zhang 2008).

    The stages are PC's skeleton, Possible-D-Sep, majority-rule colliders, and the complete rules R1-R4 and R8-R10.

    Parameters
    ----------
    data
        A DataFrame, a 2-D array or a `Covariance`.
    alpha
        The significance level of each conditional independence test.
    max_depth
        The maximum size of a conditioning set, or None for no limit.
    selection
        `"possible"` allows for selection bias: the MAG may have undirected edges, and R5-R7 apply too.
    reading
        How ordinal, binary and skewed columns are read: see `Fit.reading`.
    knowledge
        Background knowledge that the graph must satisfy.
    progress
        A callback that receives the completed fraction. It may raise to cancel the search.

    Returns
    -------
    Fit
        Its graph is always the PAG of some MAG, with the marks that `knowledge` adds.

    Raises
    ------
    SelectionError
        If `knowledge` is given with `selection="possible"`.

    Examples
    --------
    >>> import causalsim as cs
    >>> model = cs.Model.from_dag(cs.Graph.parse("A --> B <-- U --> C <-- D")).hide("U")
    >>> print(cs.fci(model.sample(5000)).graph)
    A o-> B; B <-> C; D o-> C
    """
    return as_fit(
        fit_fci(IndependenceTests.from_data(data, alpha, max_depth).without_known_error(), selection, progress)
    )


def as_fit(result: SearchResult, **fields: Any) -> Fit:
    # Store only the bound method, so that the fit exposes no mutable array.
    evidence = result.evidence.test_pair
    return Fit(
        result.graph, conflicts=result.conflicts, depth_limited=result.depth_limited, evidence=evidence, **fields
    )
