"""The search of `hidden_search`: parallel simulated annealing chains that start from frugal search's best DAGs."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from causalsim.discovery.fit import ErrorKind
from causalsim.discovery.kernels.annealing import NO_ARROW, NO_PATH, ChainState, ModelConstraints, run_chain
from causalsim.discovery.kernels.fisher import HIDDEN_PENALTY, Estimate, Objective
from causalsim.discovery.likelihood.consensus import select_medoid
from causalsim.discovery.likelihood.dag_search import DagSearch, select_best_estimate
from causalsim.parallel import run_parallel

# Fixed, so that the number of threads cannot change the answer.
CHAIN_COUNT = 4
# One for each round. Reheating lets a chain visit several modes, which then vote.
TEMPERATURES = (4.0, 3.0, 2.0, 4.0, 3.0, 2.0, 4.0, 3.0, 2.0, 3.0, 2.0, 1.5)
# The moves of one chain in one round, interpolated in the number of variables.
VARIABLE_COUNTS, MOVE_COUNTS = (6, 20, 120), (12, 40, 340)
# A chain that ends a round with an energy this much per variable above the best restarts from the best.
RESTART_MARGIN = 2.0
# In edge penalties: the cost of assuming any measurement error, which can imitate an edge, and the cost to separate
# errors of replacing hidden factors. That is paid once: each large error can be imitated by one more factor.
ERROR_PENALTY, IMITATION_PENALTY = 1.1, 0.6
MIN_NOISE_SHARE = 0.1
# Up to this many variables, error-free models get chains of their own: one edge may decide whether there is error.
MAX_SMALL_SIZE = 12
# The shares of the progress bar that the DAG search takes, and the main chains.
INITIAL_PROGRESS_SHARE, MAIN_PROGRESS_SHARE = 0.15, 0.65


@dataclass(frozen=True)
class AnnealingSearch:
    search: DagSearch
    constraints: ModelConstraints

    def find_estimates(self, errors: str) -> dict[ErrorKind, Estimate]:
        """Return the estimate for the error kind `errors`, or under "auto" for each kind.

        An estimate is a consensus model. Its score is the best that its search reached, so that kinds compare fairly.
        """
        search = self.search
        dags = search.find_estimates(errors if errors == "separate" else "auto", INITIAL_PROGRESS_SHARE)
        dags = {kind: self._with_spare_hidden_nodes(dag) for kind, dag in dags.items()}
        if errors == "separate":
            sizes = dags["separate"].errors[search.unit > 0] / search.unit[search.unit > 0]
            objective = search.build_objective("separate", np.median(sizes) * search.unit)
            return {"separate": self._run_chains(objective, [dags["separate"]], 1 - INITIAL_PROGRESS_SHARE)}
        kind: ErrorKind = "none" if errors == "none" else "common"
        objective = search.build_objective(kind)
        factor_models = list(self._iter_factor_models(objective, dags["separate"]))
        starts = [dags[kind], *([select_best_estimate(*factor_models), factor_models[-1]] if factor_models else [])]
        consensus = self._run_chains(objective, starts, MAIN_PROGRESS_SHARE)
        if errors != "auto":
            return {kind: consensus}
        no_error = search.build_objective("none")
        none = select_best_estimate(self._refit(no_error, consensus, objective), dags["none"])
        if search.p <= MAX_SMALL_SIZE:
            none = self._run_chains(no_error, [dags["none"], none], 0.0)
        separate = self._fit_separate_errors(consensus, objective, dags["separate"])
        return {"none": none, "common": self._penalize_error(consensus), "separate": self._penalize_error(separate)}

    def _penalize_error(self, estimate: Estimate) -> Estimate:
        """Charge for assuming error, and for each true variable that the error leaves with next to no noise.

        Such a variable and its parent are two indicators of one factor, so it costs what a hidden node would.
        """
        search = self.search
        noise_shares = estimate.omega.diagonal()[: search.p] / np.maximum(1 - estimate.errors, 1e-9)
        is_noiseless = (noise_shares < MIN_NOISE_SHARE) & (estimate.errors > search.known_errors + MIN_NOISE_SHARE)
        count = ERROR_PENALTY + (1 + HIDDEN_PENALTY) * np.count_nonzero(is_noiseless)
        # `select_best_fit` adds log(n) for each error variance.
        return _add_penalty(estimate, count * search.edge_penalty - math.log(search.n))

    def _fit_separate_errors(self, common: Estimate, common_objective: Objective, dag: Estimate) -> Estimate:
        search = self.search
        objective = search.build_objective("separate", common.errors)

        def penalize_imitation(estimate: Estimate) -> Estimate:
            replaces_factors = _count_hidden_nodes(estimate) < _count_hidden_nodes(common)
            return _add_penalty(estimate, replaces_factors * IMITATION_PENALTY * search.edge_penalty)

        starts = self._refit(objective, common, common_objective), search.fit_estimate(objective, dag)
        # Separate errors must gain about a quarter of the edge penalty per variable, and annealing may double it.
        is_promising = select_best_estimate(*starts).score + search.p * search.edge_penalty / 8 <= common.score
        # A model that uses every spare hidden node is probably imitating unequal errors, and is a poor start for them.
        if not is_promising and _count_hidden_nodes(common) < len(common.weights) - search.p:
            return select_best_estimate(*map(penalize_imitation, starts))
        return penalize_imitation(
            self._run_chains(objective, starts[::-1], 1 - INITIAL_PROGRESS_SHARE - MAIN_PROGRESS_SHARE)
        )

    def _refit(self, objective: Objective, consensus: Estimate, consensus_objective: Objective) -> Estimate:
        """Refit `consensus` under another kind of error, keeping the offset of its score."""
        search = self.search
        offset = consensus.score - search.fit_estimate(consensus_objective, consensus, tolerance=math.inf).score
        start = consensus._replace(errors=np.where(objective.groups < 0, search.known_errors, consensus.errors))
        score_bound = consensus.score - offset + ERROR_PENALTY * search.edge_penalty
        return _add_penalty(search.fit_estimate(objective, start, score_bound=score_bound), offset)

    def _with_spare_hidden_nodes(self, start: Estimate) -> Estimate:
        """Pad `start` with unused hidden nodes. A hidden root with two children needs none: it is a `<->`."""
        spare_count, weights = 2 + self.search.p // 5, start.weights + 1e-9 * self.search.required
        omega = np.diag(np.concatenate([start.omega.diagonal(), np.ones(spare_count)]))
        return start._replace(weights=np.pad(weights, (0, spare_count)), omega=omega)

    def _iter_factor_models(self, objective: Objective, dag: Estimate) -> Iterator[Estimate]:
        """Yield fits in which the 1, 2, ... noisiest common causes of `dag` have become indicators of hidden factors.

        With separate errors, a DAG imitates a factor by giving one indicator a large error and the others as children.
        """
        search, p = self.search, self.search.p
        child_counts, is_free = np.count_nonzero(dag.weights, axis=0)[:p], search.unit > 0
        # A factor changes the adjacencies around its indicator, which background knowledge may forbid.
        is_constrained = search.required | search.required.T | (self.constraints.forbidden > NO_ARROW | NO_PATH)
        is_candidate = (child_counts > 1) & is_free & (dag.errors > 0) & ~is_constrained.any(axis=0)
        candidates = [v for v in np.argsort(-dag.errors * np.sqrt(child_counts), kind="stable") if is_candidate[v]]
        if not candidates:
            return
        common_error = 0.5 * np.median(dag.errors[is_free] / search.unit[is_free])
        errors = search.known_errors + (objective.groups >= 0) * search.unit * common_error
        weights, omega, excess = dag.weights.copy(), dag.omega.copy(), np.maximum(dag.errors - errors, 0)
        omega[range(p), range(p)] += excess
        for hidden, v in zip(range(p, len(weights)), candidates, strict=False):
            std = math.sqrt(max(dag.omega[v, v], 0.01))
            weights[:, hidden], weights[:, v] = weights[:, v] * std, 0
            weights[hidden], weights[v] = weights[v] / std, 0
            weights[v, hidden], omega[v, v] = std, max(excess[v], 0.05)
            yield search.fit_estimate(
                objective, Estimate(weights.copy(), omega.copy(), errors, math.inf), tolerance=1.0
            )

    def _run_chains(self, objective: Objective, starts: Sequence[Estimate], progress_share: float) -> Estimate:
        estimates, visited = [starts[index % len(starts)] for index in range(CHAIN_COUNT)], list[ChainState]()
        for temperature in TEMPERATURES:
            final_states, best_states = zip(*self._run_round(objective, estimates, temperature), strict=True)
            leader = min(final_states, key=lambda state: round(state.energy, 3))
            max_energy = leader.energy + RESTART_MARGIN * self.search.p
            estimates = [(state if state.energy < max_energy else leader).estimate for state in final_states]
            visited += best_states + final_states
            self.search.advance_progress(progress_share / len(TEMPERATURES))
        best_score = min(state.estimate.score for state in visited)
        medoid = self.search.fit_estimate(objective, select_medoid(visited, self.search.sparsity))
        # The prior alone must not introduce a latent confounder.
        return select_best_estimate(starts[0], medoid._replace(score=min(best_score, medoid.score)))

    def _run_round(
        self, objective: Objective, estimates: list[Estimate], temperature: float
    ) -> list[tuple[ChainState, ChainState]]:
        """Return each chain's final state and the best one that it visited."""
        seeds = self.search.rng.integers(2**31, size=CHAIN_COUNT).tolist()
        move_count = round(np.interp(self.search.p, VARIABLE_COUNTS, MOVE_COUNTS))
        results, pending = dict[int, tuple[ChainState, ChainState]](), iter(range(CHAIN_COUNT))

        def run_worker(_worker: int, _worker_count: int, status: np.ndarray) -> None:
            for index in pending:
                results[index] = run_chain(
                    objective, self.constraints, estimates[index], move_count, temperature, seeds[index], status
                )

        run_parallel(run_worker, CHAIN_COUNT, self.search.report_progress, is_long=True)
        return [results[index] for index in range(CHAIN_COUNT)]


def _add_penalty(estimate: Estimate, penalty: float) -> Estimate:
    return estimate._replace(score=estimate.score + penalty)


def _count_hidden_nodes(estimate: Estimate) -> int:
    return int(estimate.weights[:, len(estimate.errors) :].any(axis=0).sum())
