"""A scenario's sample and true graphs, and the running and scoring of methods on them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import pandas as pd

from causalsim.data.covariance import Covariance
from causalsim.discovery.methods import METHODS, discover
from causalsim.discovery.stability import Bootstrap, bootstrap
from causalsim.errors import check_choice, check_type
from causalsim.graphs.cpdag import to_cpdag
from causalsim.graphs.graph import Graph
from causalsim.graphs.knowledge import Knowledge
from causalsim.graphs.knowledge_orientation import with_knowledge
from causalsim.graphs.mag import latent_projection, to_mag
from causalsim.graphs.pag import to_equivalence_class
from causalsim.metrics.comparison import Comparison, compare, compare_with_fixed_truth
from causalsim.models import streams
from causalsim.models.model import Model
from causalsim.models.parameters import PerNode
from causalsim.parallel import Progress, pin_progress
from causalsim.scenarios.scenario import Scenario
lazy from causalsim.discovery.fit import Fit

# The values of the `truth` argument, other than None.
TRUTHS = ("dag", "admg", "mag", "pag")
_NO_KNOWLEDGE = Knowledge()


@dataclass(frozen=True)
class Trial:
    """Runs discovery methods on one sample of a scenario, and scores them against its true graphs.

    Parameters
    ----------
    scenario
        The scenario. Its sample is drawn once, and shared by all methods.
    custom_model
        A model to use instead of the scenario's. The scenario then only describes the sample, as by `n` and `seed`.

    Examples
    --------
    >>> import causalsim as cs
    >>> trial = cs.Trial(cs.Scenario(seed=17))
    >>> trial.mistakes(trial.run("oracle_pc")) < trial.mistakes(trial.run("pc"))
    True
    """

    scenario: Scenario
    custom_model: Model | None = None

    @cached_property
    def model(self) -> Model:
        """The model that the sample is drawn from."""
        return self.custom_model or self.scenario.model()

    @property
    def data(self) -> pd.DataFrame:
        """A copy of the sample, so that changing it does not affect later runs."""
        return self._get_sample(clean=False).copy()

    @property
    def clean(self) -> pd.DataFrame:
        """The same rows before measurement error, rounding and missing values."""
        return self._get_sample(clean=True).copy()

    @cached_property
    def is_rounded(self) -> bool:
        """Whether the sample has a rating scale, and so is not in the units of the model's variances."""
        return bool(self.model.get_level_counts(self.scenario.levels))

    def prepare_sample(self, method: str, progress: Progress = None) -> None:
        """Draw and cache the rows that `method` needs, so that timing its run excludes the sampling."""
        self._get_sample(METHODS[method].needs == "clean_data", progress)

    def _get_sample(self, clean: bool, progress: Progress = None) -> pd.DataFrame:
        samples, scenario = self.__dict__.setdefault("_samples", {}), self.scenario
        if clean not in samples:
            callback = pin_progress(progress, 0)
            samples[clean] = (
                self.model.sample(scenario.n, seed=scenario.seed, progress=callback)
                if clean
                else scenario.sample_from(self.model, callback)
            )
        return samples[clean]

    @cached_property
    def cpdag(self) -> Graph:
        """The true CPDAG over all nodes: the Markov equivalence class of the DAG."""
        return _compute_cpdag(self.model.dag, self.model.dag.nodes)

    @cached_property
    def admg(self) -> Graph:
        """The latent projection onto the observed nodes, in which `<->` is a hidden common cause."""
        self.model.require_unselected("DAG or ADMG over its observed nodes. Use truth='mag' or 'pag'")
        return latent_projection(self.model)

    @cached_property
    def mag(self) -> Graph:
        """The true maximal ancestral graph over the observed nodes."""
        return _compute_mag(self.model.dag, self.model.observed, self.model.selected)

    @cached_property
    def pag(self) -> Graph:
        """The true partial ancestral graph: the Markov equivalence class of `mag`."""
        return _compute_pag(self.model.dag, self.model.observed, self.model.selected)

    @cached_property
    def knowledge(self) -> Knowledge:
        """Background knowledge: the true tiers of a fraction `known_tiers` of the variables.

        A variable's tier is the length of the longest directed path into it. A larger fraction gives a superset.
        """
        if not self.scenario.known_tiers:
            return _NO_KNOWLEDGE
        self.model.require_unselected("arrowheads that tiers would settle. Set known_tiers to 0")
        dag, observed, depth = self.model.dag, self.model.observed, dict[str, int]()
        for name in dag.topological_order():
            depth[name] = max((depth[parent] + 1 for parent in dag.parents(name)), default=0)
        draws = streams.draw_uniform(self.scenario.seed, "known tiers", streams.hash_names(observed))
        known = [observed[index] for index in draws.argsort()[: round(self.scenario.known_tiers * len(observed))]]
        return Knowledge([[name for name in known if depth[name] == tier] for tier in range(max(depth.values()) + 1)])

    def run(self, method: str, **settings: Any) -> Fit:
        """Run the `method` from `METHODS` with `settings`. If it can allow for selection, it is told of any."""
        check_choice("method", method, METHODS)
        rows = self._get_sample(METHODS[method].needs == "clean_data", settings.get("progress"))
        if METHODS[method].needs == "error_variance" and self.is_rounded and "error_variance" not in settings:
            # A variance is not in the units of a rating scale, so the true error is given as reliabilities.
            knowledge, clean = settings.get("knowledge") or self.knowledge, self._get_sample(clean=True)
            errors = self.model.get_error_variances(self.scenario.error_variance)
            known = {name: float(rows[name].corr(clean[name])) ** 2 for name in errors if errors[name]}
            knowledge = replace(knowledge, reliability={**known, **knowledge.reliability})
            settings = settings | {"error_variance": 0.0, "knowledge": knowledge}
        return self._run_on_data(method, rows, self.scenario.error_variance, settings)

    def get_true_graph(self, truth: str) -> Graph:
        """Return the graph that `truth` names. If a node is hidden, "dag" gives the ADMG."""
        check_choice("truth", truth, TRUTHS)
        if truth == "dag" and len(self.model.observed) == len(self.model.dag.nodes):
            return self.model.dag
        return self.pag if truth == "pag" else self.mag if truth == "mag" else self.admg

    def score(self, result: Fit | Graph, truth: str | None = None) -> Comparison:
        """Compare `result` with the true CPDAG, or the PAG if a node is hidden or selected or `result` allows that.

        Against the PAG, any other graph counts as the PAG with its conditional independencies. Both graphs get the
        edge marks that `knowledge` implies, so that a true arrow is never a mistake.

        `truth` fixes the true graph instead: "dag", "admg", "mag" or "pag". Against the first three, a mark that
        `result` leaves undetermined is a mistake.
        """
        graph: Any = getattr(result, "graph", result)
        check_type("The result", graph, Graph)
        if truth not in (None, "pag"):
            graph = with_knowledge(graph, self.knowledge) if graph.type in ("cpdag", "pag") else graph
            return compare_with_fixed_truth(self.get_true_graph(truth), graph)
        is_cpdag = not (truth or self.model.hidden or self.model.selected) and graph.type in ("dag", "cpdag")
        score = compare(self.cpdag if is_cpdag else self.pag, graph)
        if not self.knowledge:
            return score
        return compare(with_knowledge(score.truth, self.knowledge), with_knowledge(score.estimate, self.knowledge))

    def mistakes(self, result: Fit | Graph) -> int:
        """Return the structural Hamming distance of `result`: its missing, extra and wrongly marked edges."""
        return self.score(result).shd

    def errors_by_cause(self, methods: Iterable[str], **settings: Any) -> pd.DataFrame:
        """Each method's mistakes on the exact covariance without error, on that with error, and on the sample.

        The exact matrices are tested as if they came from n rows, so the first column holds what weak dependences
        and hidden nodes cost, the second adds measurement error, and the third sampling noise, with any
        rounding and missing values.
        """
        error, rows = self.scenario.error_variance, {}
        clean, noisy = (Covariance(self.model.covariance(error_variance=eta), self.scenario.n) for eta in (0.0, error))
        exact_settings = settings | {"reading": "recorded"}
        for method in methods:
            check_choice("method", method, METHODS)
            fits = [
                self._run_on_data(method, clean, 0.0, exact_settings),
                self._run_on_data(
                    method, clean if METHODS[method].needs == "clean_data" else noisy, error, exact_settings
                ),
                self.run(method, **settings),
            ]
            rows[method] = [self.mistakes(fit) for fit in fits]
        return pd.DataFrame.from_dict(rows, "index", columns=["exact", "exact_with_error", "sample"])

    def bootstrap(self, method: str, **settings: Any) -> Bootstrap:
        """Run `cs.bootstrap` on this trial's sample, with its seed."""
        check_choice("method", method, METHODS)
        return bootstrap(
            self._get_sample(False, settings.get("progress")), method, **self._build_settings(method, settings)
        )

    def _run_on_data(self, method: str, data: object, error: PerNode, settings: dict[str, Any]) -> Fit:
        if METHODS[method].needs == "error_variance":
            settings = {"error_variance": self.model.get_error_variances(error)} | settings
        return discover(data, method, **self._build_settings(method, settings))

    def _build_settings(self, method: str, settings: dict[str, Any]) -> dict[str, Any]:
        """Add the seed, knowledge and selection to `settings`. A method that assumes no selection still runs."""
        selection = "possible" if self.model.selected else "none"
        merged = {"seed": self.scenario.seed, "knowledge": self.knowledge, "selection": selection} | settings
        if not self.is_rounded and merged.get("reading", "auto") == "auto":
            # Without rounding the values are the variables, whatever the noise and the mechanisms.
            merged["reading"] = "recorded"
        return {name: value for name, value in merged.items() if name != "selection" or METHODS[method].takes(name)}


# A sweep's cells often share one graph. Graphs are equal in any order of nodes, so the order is part of the key.
@lru_cache(maxsize=8)
def _compute_cpdag(dag: Graph, _order: tuple[str, ...]) -> Graph:
    return to_cpdag(dag)


@lru_cache(maxsize=8)
def _compute_mag(dag: Graph, observed: tuple[str, ...], selected: tuple[str, ...]) -> Graph:
    return to_mag(dag, set(dag.nodes) - set(observed), selected)


@lru_cache(maxsize=8)
def _compute_pag(dag: Graph, observed: tuple[str, ...], selected: tuple[str, ...]) -> Graph:
    return to_equivalence_class(dag if len(observed) == len(dag.nodes) else _compute_mag(dag, observed, selected))
