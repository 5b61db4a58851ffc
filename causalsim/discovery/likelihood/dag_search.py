"""The local search of `frugal_search`: order searches propose DAGs, and the exact likelihood selects among them."""

import math

import numpy as np

from causalsim import limits
from causalsim.data.summary import shrink_error_shares
from causalsim.discovery.fit import ErrorKind
from causalsim.discovery.grids import build_error_grid
from causalsim.discovery.kernels.fisher import Estimate, Objective
from causalsim.discovery.kernels.orders import improve_order
from causalsim.discovery.likelihood import fitting
from causalsim.graphs.knowledge import Constraints
from causalsim.parallel import Progress, run_kernel

# The number of order searches over the grid of common errors, and in each later stage.
SCAN_GRID_SIZE, REFINEMENT_ROUNDS = 8, 45
# The weight of the prior that shrinks separate errors to the common one. It matters only where they are unidentified.
PRIOR_WEIGHT = 1.0
# Keeps the unit of a common error positive in a column without an offset.
MIN_COMMON_ERROR = 0.01


class DagSearch:
    """One seeded search. `unit` is the share of each variance that one unit of common error makes up.

    Every proposed DAG satisfies `constraints`, and the error variances that they give stay fixed. Each stage has
    `round_count` rounds. An edge costs log(n) as in BIC, and `sparsity` times as much again for its prior odds.
    """

    def __init__(
        self,
        correlation: np.ndarray,
        n: float,
        unit: np.ndarray,
        depth: int,
        seed: int,
        progress: Progress,
        constraints: Constraints | None = None,
        *,
        known_errors: np.ndarray | None = None,
        round_count: int = REFINEMENT_ROUNDS,
        sparsity: float = 1.0,
    ) -> None:
        self.round_count, self.sparsity = round_count, sparsity
        self.p, self.n, self.depth, self.progress = len(unit), min(n, fitting.MAX_SAMPLE_SIZE), depth, progress
        self.edge_penalty = (1 + sparsity) * math.log(self.n)
        # Rounding removes the effect of summation order, and the ridge regularises nearly collinear columns.
        self.correlation = correlation.round(12) + 1e-9 * np.eye(self.p)
        self.unit = (unit / (unit.max() or 1)).astype(np.float32).astype(float)
        self.known_errors = np.zeros(self.p) if known_errors is None else known_errors
        self.common_units = self.unit
        # As [effect, cause], like the weights. `later[v, u]` puts v after u.
        rules = (
            [constraints.no_arrow.T, constraints.required.T, constraints.no_ancestor]
            if constraints
            else np.zeros((3, self.p, self.p))
        )
        self.forbidden, self.required, self.later = np.array(rules, bool, order="C")
        self.inverse_cholesky = np.linalg.inv(np.linalg.cholesky(self.correlation))
        self.rng, self.completed_fraction, self.progress_step = np.random.default_rng(seed), 0.0, 0.0

    def find_estimates(self, errors: str, progress_share: float = 1.0) -> dict[ErrorKind, Estimate]:
        """Return the best estimate found for the error kind `errors`, or under "auto" for each kind.

        The search advances the reported progress by `progress_share`.
        """
        self.progress_step = progress_share / (
            (SCAN_GRID_SIZE + self.round_count) * {"auto": 4, "separate": 2}.get(errors, 1)
        )
        # Variables with a high residual variance given the others tend to be causes.
        order = np.argsort((self.inverse_cholesky**2).sum(axis=0), kind="stable")
        if errors == "none":
            return {"none": self._search_without_error(order)}
        # The kernel scales errors but adds no offset, such as that of coarse or missing values. So scan with fixed
        # errors, and then scale the best of those. `select_best_fit` estimates the common error itself.
        has_offsets = bool(self.known_errors @ self.unit)
        common = self._scan_error_grid(self.build_objective("none" if has_offsets else "common"), order, self.unit)
        if has_offsets:
            self.common_units = common.errors + MIN_COMMON_ERROR * self.unit
        common_objective = self.build_objective("common")
        common = self._refine_estimate(common_objective, common)
        if errors == "common":
            return {"common": common}
        separate_objective = self.build_objective("separate", common.errors)
        # Extra edges can hide unequal errors from a fit that starts at the common one, so also rescan.
        separate = self._refine_estimate(
            separate_objective,
            select_best_estimate(
                self.fit_estimate(separate_objective, common),
                self._scan_error_grid(separate_objective, self._sample_order(common, 0), self.unit),
            ),
        )
        if errors == "separate":
            return {"separate": separate}
        # A simpler kind restarts from the richer one's graph, so that it does not lose merely by being searched less.
        common = select_best_estimate(
            common, self.fit_estimate(common_objective, separate._replace(errors=common.errors))
        )
        if common.score < separate.score + self.p * self.edge_penalty:
            common = self._refine_estimate(common_objective, common)
        none = self._search_without_error(self._sample_order(common, 0), common.score + 10 * self.edge_penalty)
        return {"none": none, "common": common, "separate": separate}

    def build_objective(self, kind: ErrorKind, prior_center: np.ndarray | None = None) -> Objective:
        """Return the objective for the error `kind`. The prior shrinks separate errors towards `prior_center`."""
        free = self.unit > 0
        groups = np.where(free, {"none": -1, "common": 0, "separate": free.cumsum() - 1}[kind], -1)
        prior_center, prior_weight = (np.zeros(self.p), 0.0) if prior_center is None else (prior_center, PRIOR_WEIGHT)
        units = self.common_units if kind == "common" else np.ones(self.p)
        return Objective(
            self.correlation,
            float(self.n),
            self.edge_penalty,
            groups,
            units,
            prior_center,
            prior_weight,
            self.required,
            self.sparsity,
        )

    def fit_estimate(self, objective: Objective, start: Estimate, **stopping: float) -> Estimate:
        return fitting.fit_estimate(objective, start, self.report_progress, **stopping)

    def _search_without_error(self, order: np.ndarray, score_bound: float = math.inf) -> Estimate:
        """Iterated local search. With no error, the order search's own score is the exact one."""
        if self.known_errors.any():
            return self._refine_estimate(
                objective := self.build_objective("none"), self._scan_error_grid(objective, order, np.zeros(self.p))
            )
        penalties, errors = np.full((self.p, self.p), self.edge_penalty), np.zeros(self.p)
        best = self._propose_dag(self.correlation, penalties, errors, order)
        for _ in range(self.round_count - 1 if best.score < score_bound else 0):
            best = select_best_estimate(
                best, self._propose_dag(self.correlation, penalties, errors, self._sample_order(best, 1))
            )
        return best

    def _scan_error_grid(self, objective: Objective, order: np.ndarray, unit: np.ndarray) -> Estimate:
        """The best DAG over a grid of common errors in multiples of `unit`, from the highest down."""
        best = None
        feasible_errors = shrink_error_shares(self.correlation, self.known_errors)
        for value in build_error_grid(self.correlation - np.diag(feasible_errors), unit, SCAN_GRID_SIZE)[::-1]:
            sigma, penalties = self._correct_covariance(feasible_errors + value * unit)
            errors = self.known_errors + value * unit
            proposal = self._propose_dag(sigma, penalties, errors, order)
            edge_count, order = int(np.count_nonzero(proposal.weights)), self._sample_order(proposal, 1)
            if best is None:
                limits.check_size("edges to fit errors to (max_depth lowers it)", edge_count, limits.LIKELIHOOD_EDGES)
                best = self.fit_estimate(objective, proposal)
            elif edge_count <= limits.LIKELIHOOD_EDGES:
                best = select_best_estimate(best, self.fit_estimate(objective, proposal, score_bound=best.score))
        assert best is not None
        return best

    def _refine_estimate(self, objective: Objective, best: Estimate) -> Estimate:
        """Run iterated local search from `best`, with randomly perturbed errors, penalties and order."""
        visited = {_encode_markov_class(best.weights)}
        for _ in range(self.round_count):
            sigma, penalties = self._correct_covariance(best.errors * self.rng.uniform(0.6, 1))
            # Symmetric, so that equivalent DAGs still tie.
            jitter = self.rng.normal(self.rng.uniform(-0.35, 0.45), 0.35, penalties.shape)
            proposal = self._propose_dag(
                sigma, penalties * np.exp(jitter + jitter.T), best.errors, self._sample_order(best, 2)
            )
            key = _encode_markov_class(proposal.weights)
            if key not in visited and np.count_nonzero(proposal.weights) <= limits.LIKELIHOOD_EDGES:
                visited.add(key)
                best = select_best_estimate(best, self.fit_estimate(objective, proposal, score_bound=best.score))
        return self.fit_estimate(objective, best, tolerance=1e-4)

    def _correct_covariance(self, errors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the covariance less `errors`, and edge penalties scaled by the correction's variance inflation."""
        removed, vectors = np.linalg.eigh((self.inverse_cholesky * errors) @ self.inverse_cholesky.T)
        # No direction loses all its variance, so the result is positive definite whatever the errors.
        kept = np.maximum(1 - removed, 0.1)
        dual = self.inverse_cholesky.T @ vectors
        basis, inflation = self.correlation @ dual, np.sqrt((dual**2 @ kept**-2) / (dual**2 @ kept**-1))
        return (basis * kept) @ basis.T, self.edge_penalty * np.outer(inflation, inflation)

    def _propose_dag(self, sigma: np.ndarray, penalties: np.ndarray, errors: np.ndarray, order: np.ndarray) -> Estimate:
        penalties = np.where(self.forbidden, math.inf, penalties * ~self.required)
        # Move each variable after the last of those that must precede it.
        position = order.argsort()
        order = np.lexsort((self.later.sum(axis=1), np.maximum(position, (self.later * position).max(axis=1))))

        def search_orders(status: np.ndarray) -> Estimate:
            weights, noise = np.zeros((self.p, self.p)), np.zeros(self.p)
            cost = improve_order(
                sigma, penalties / self.n, self.depth, self.later, order.copy(), weights, noise, status
            )
            return Estimate(
                weights, np.diag(noise), errors, self.n * (cost + self.p) + self.edge_penalty * self.required.sum()
            )

        self.advance_progress(self.progress_step)
        return run_kernel(search_orders, self.report_progress)

    def _sample_order(self, estimate: Estimate, swap_factor: int) -> np.ndarray:
        """Return a random topological order of the estimate's DAG, with `swap_factor` · log(p) pairs swapped."""
        edges, level, increments = estimate.weights != 0, np.zeros(self.p), self.rng.uniform(0.01, 1, self.p)
        while not np.array_equal(level, next_level := (edges * level).max(axis=1) + increments):
            level = next_level
        order = level.argsort()
        for a, b in self.rng.integers(self.p, size=(round(swap_factor * math.log(self.p)), 2)):
            order[a], order[b] = order[b], order[a]
        return order

    def advance_progress(self, fraction: float) -> None:
        self.report_progress()
        self.completed_fraction = min(self.completed_fraction + fraction, 1.0)

    def report_progress(self, _fraction: float = 0.0) -> None:
        if self.progress:
            self.progress(self.completed_fraction)


def select_best_estimate(best: Estimate, *candidates: Estimate) -> Estimate:
    """Return the lowest-scoring estimate. Near-ties go to the earliest, so rounding cannot decide between them."""
    for candidate in candidates:
        best = candidate if candidate.score < best.score - 1e-3 else best
    return best


def _encode_markov_class(weights: np.ndarray) -> bytes:
    """Return a key for the Markov equivalence class: the skeleton, and the edges in unshielded colliders."""
    edges = weights != 0
    non_adjacent = ~(edges | edges.T | np.eye(len(edges), dtype=bool))
    return np.packbits([non_adjacent, edges & (edges @ non_adjacent.astype(np.float32) > 0)]).tobytes()
