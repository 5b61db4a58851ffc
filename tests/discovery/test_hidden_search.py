import math
from contextvars import copy_context

import numpy as np
import pandas as pd
import pytest

import causalsim as cs
from causalsim import limits
from causalsim.parallel import THREADS
from tests import reference

CASES = reference.load_json("hidden.json")
GRAPH = "A --> B <-- U --> C <-- D; B --> E --> F; C --> G; A --> L; L --> H; L --> I; L --> J; H --> K; I --> M"
MODEL = cs.Model.from_dag(cs.Graph.parse(GRAPH), standardize=False).hide(["U", "L"])
TRUTH = cs.to_pag(MODEL.dag, MODEL.hidden)


def test_shd_is_far_below_tetrads_best_setting():
    cases, distances = CASES[::10], []
    for case in cases:
        sigma = pd.DataFrame(case["covariance"], case["names"], case["names"])
        truth = cs.to_pag(cs.Graph(map(tuple, case["edges"]), case["names"]), case["hidden"])
        distances.append(cs.compare(truth, cs.hidden_search(cs.Covariance(sigma, case["n"])).graph).shd)
    assert np.mean(distances) < 0.7 * pd.DataFrame([case["tetrad_shd"] for case in cases]).mean().min()


@pytest.mark.parametrize(
    ("error", "errors", "kind"), [(0, "auto", "none"), (0, "none", "none"), (0.3, "auto", "common")]
)
def test_an_exact_covariance_gives_the_pag_the_error_and_the_hidden_causes(error, errors, kind):
    fit = cs.hidden_search(cs.Covariance(MODEL.covariance() + error * np.eye(12), math.inf), errors=errors)
    assert (fit.graph, fit.errors, fit.error_variance) == (TRUTH, kind, pytest.approx(error, abs=1e-3))
    # Which of the second cause's neighbours is its parent, no covariance can tell.
    neighborhoods = {frozenset(fit.model.dag.children(name) + fit.model.dag.parents(name)) for name in fit.model.hidden}
    assert neighborhoods == {frozenset("BC"), frozenset("AHIJ")}


def test_separate_errors_are_given_only_where_they_are_identified():
    errors = dict.fromkeys(MODEL.observed, 0.1) | {"B": 0.9, "E": 0.5}
    fit = cs.hidden_search(MODEL.sample(200_000, error_variance=errors), errors="separate")
    assert fit.error_variance["E"] == pytest.approx(0.5, abs=0.1)
    assert fit.error_variance[["F", "G", "K", "M"]].isna().all()


@pytest.mark.parametrize("seed", range(3))
def test_no_hidden_nodes_are_found_under_causal_sufficiency(seed):
    model = cs.indegree_model(10, 2, seed=seed)
    fit = cs.hidden_search(model.sample(200_000, error_variance=0.25, seed=seed))
    assert (fit.graph, fit.model.hidden) == (cs.to_pag(model.dag), ())


def test_neither_column_order_nor_threads_matter():
    data = cs.Scenario(hidden=3).model().sample(500, error_variance=0.3)
    (context := copy_context()).run(THREADS.set, 1)
    single_threaded = context.run(cs.hidden_search, data.iloc[:, ::-1], seed=4)
    fit = cs.hidden_search(data, seed=4)
    assert fit.graph == single_threaded.graph
    assert dict(fit.model.coefficients) == pytest.approx(dict(single_threaded.model.coefficients))


@pytest.mark.parametrize("errors", ["auto", "separate"])
@pytest.mark.parametrize("columns", [2, 8])
def test_ill_conditioned_data_give_a_model(errors, columns):
    values = np.random.default_rng(0).standard_cauchy((40, 8)).cumsum(axis=1)
    values[:, 7] = values[:, 0] + values[:, 1] + 1e-3 * values[:, 7]
    fit = cs.hidden_search((values * np.logspace(-20, 20, 8))[:, :columns], errors=errors)
    assert fit.graph.edges and fit.graph == cs.to_pag(fit.model.dag, fit.model.hidden)


def test_progress_is_monotonic_and_can_cancel_the_search():
    fractions, data = [], MODEL.sample(500)
    cs.hidden_search(data, progress=fractions.append)
    assert fractions == sorted(fractions) and 0.5 < fractions[-1] <= 1

    def cancel_search(fraction):
        if fraction > 0.4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cs.hidden_search(data, progress=cancel_search)


def test_too_many_variables_are_refused():
    with pytest.raises(cs.CausalSimError, match="limit is 120"):
        cs.hidden_search(cs.Covariance(np.eye(limits.HIDDEN_SEARCH_VARIABLES + 1), 1000))


FACTORS = "X --> F --> G; X --> Y; " + "; ".join(f"{f} --> {f.lower()}{k}" for f in "FG" for k in range(4))


@pytest.mark.parametrize("error", [0.0, 0.15])
def test_factors_are_found_with_their_indicators(error):
    found_count = 0
    for seed in range(5):
        model = cs.Model.from_dag(cs.Graph.parse(FACTORS), seed=seed).hide(["F", "G"])
        fit = cs.hidden_search(model.sample(1000, error_variance=error, seed=seed))
        children = [set(fit.model.dag.children(name)) for name in fit.model.hidden]
        found_count += all(any({f"{f}{k}" for k in range(4)} <= group for group in children) for f in "fg")
    assert found_count >= 4


@pytest.mark.parametrize("seed", range(2, 6))
def test_unequal_errors_are_not_taken_for_hidden_factors(seed):
    model, errors = cs.indegree_model(20, 2, seed=seed), np.random.default_rng(0).uniform(0.05, 0.8, 20)
    fit = cs.hidden_search(model.sample(2000, error_variance=errors, seed=seed))
    assert fit.errors == "separate"
    assert cs.compare(cs.to_pag(model), fit.graph).shd < len(model.dag.edges) / 2


def test_a_confounded_pair_is_found_in_200_rows():
    graph = cs.Graph.parse("A --> X <-- U --> Y <-- B")
    model = cs.Model(graph, dict.fromkeys([edge[:2] for edge in graph.edges], 0.7)).hide("U")
    fits = (cs.hidden_search(model.sample(200, seed=seed)) for seed in range(20))
    assert sum(fit.graph == cs.to_pag(model) for fit in fits) >= 15
