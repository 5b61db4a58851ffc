"""Lavaan scripts, the scale of hidden nodes, robust intervals and correlated root covariates."""

import math
import re

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import causalsim as cs
from tests import reference

CASES = {case["name"]: case for case in reference.load_json("lavaan_scripts.json")}
TWO_FACTORS = CASES["two factors"]["script"]


def get_covariance(name):
    case = CASES[name]
    return cs.Covariance(pd.DataFrame(case["covariance"], case["names"], case["names"]), case["n"])


def check_script(script, name="two factors"):
    return cs.check_graph(cs.parse_diagram(script), get_covariance(name))


def assert_equals_lavaan(check, case):
    measures = {"chisq": check.chi_square, "df": check.df, "cfi": check.cfi, "srmr": check.srmr}
    assert measures | {"rmsea": check.rmsea if check.df else 0} == pytest.approx(case["lavaan"], rel=1e-5, abs=2e-5)
    weights = check.weights.set_index(["cause", "effect"])
    assert len(weights) == len(case["paths"]) and not check.remarks
    for path in case["paths"]:
        row = weights.loc[path["cause"], path["effect"]]
        actual = row.weight, (row.high - row.low) / (2 * stats.norm.ppf(0.975)), row.standardized
        assert actual == pytest.approx((path["estimate"], path["se"], path["standardized"]), abs=2e-5)


@pytest.mark.parametrize("name", CASES)
def test_a_script_equals_lavaan(name):
    assert_equals_lavaan(check_script(CASES[name]["script"], name), CASES[name])


@pytest.mark.parametrize("name", ["three factors", "latent mediation", "second order"])
def test_a_hidden_node_without_constraints_has_lavaans_scale_and_sign(name):
    diagram = cs.parse_diagram(CASES[name]["script"])
    assert_equals_lavaan(cs.check_graph(diagram.graph, get_covariance(name), hidden=diagram.hidden), CASES[name])


@pytest.mark.parametrize(
    ("script", "name"),
    [
        ("m ~ a*x1; y1 ~ b*m; a == b", "equal paths"),
        ("m ~ label('k')*x1; y1 ~ start(3)*k*m + 1", "equal paths"),
        ("m ~ a*x1; y1 ~ m; a == 0.1", "fixed path"),
        ("f =~ NA*a1 + v*a1 + a2 + a3 + b1; f ~~ 1*f", "unit variance"),
        ("f =~ k*a1 + a2 + a3; g =~ NA*b1 + k*b1 + b2 + b3", "two factors"),
        (f"model <- '{TWO_FACTORS}'\nfit <- cfa(model, data = d, std.lv = FALSE, estimator = \"ML\")", "two factors"),
    ],
)
def test_equivalent_syntax_gives_the_same_fit(script, name):
    assert_equals_lavaan(check_script(script, name), CASES[name])


@pytest.mark.parametrize("name", ["latent regression", "unit variance", "two outcomes"])
def test_the_fit_does_not_depend_on_the_columns_units_or_signs(name):
    covariance, n = get_covariance(name).matrix, CASES[name]["n"]
    units = np.resize([-1e4, 1e-3, 1, 50], len(covariance))
    check = cs.check_graph(
        cs.parse_diagram(CASES[name]["script"]), cs.Covariance(covariance * np.outer(units, units), n)
    )
    expected = check_script(CASES[name]["script"], name)
    assert check.chi_square == pytest.approx(expected.chi_square, abs=1e-5)
    assert check.weights.standardized.abs().tolist() == pytest.approx(expected.weights.standardized.tolist(), abs=1e-5)


def test_equal_variances_and_a_fixed_covariance_match_direct_minimization():
    check = check_script("f =~ a1 + a2 + a3; a1 ~~ v*a1; a3 ~~ v*a3; a1 ~~ 0.3*a2")
    sample = get_covariance("two factors").matrix.to_numpy()[:3, :3] * 499 / 500

    def compute_chi_square(x):
        sigma = x[2] * np.outer([1, *x[:2]], [1, *x[:2]]) + [[x[3], 0.3, 0], [0.3, x[4], 0], [0, 0, x[3]]]
        ratios = np.linalg.eigvals(np.linalg.solve(sigma, sample)).real
        return 500 * (ratios - np.log(ratios) - 1).sum()

    expected = optimize.minimize(compute_chi_square, np.ones(5), bounds=[(0.5, 3)] * 5, tol=1e-12)
    assert (check.df, check.chi_square) == (1, pytest.approx(expected.fun, abs=1e-4))
    assert check.weights.weight.tolist() == pytest.approx([1, *expected.x[:2]], abs=1e-4)


def test_a_single_indicator_has_no_noise():
    latent, observed = (check_script(f"f =~ a1 + a2 + a3; {text} ~ f") for text in ("g =~ b1; g", "b1"))
    assert (latent.chi_square, latent.df, latent.remarks) == (pytest.approx(observed.chi_square), 2, ())
    assert latent.weights.identified.all()


def test_a_factor_without_a_scale_is_not_identified():
    check = check_script("f =~ NA*a1 + a2 + a3 + b1", "unit variance")
    assert check.chi_square == pytest.approx(CASES["unit variance"]["lavaan"]["chisq"], abs=1e-4)
    assert check.df == 2 and not check.weights.identified.any()


def test_a_script_may_fix_every_parameter_but_not_a_singular_covariance():
    check = check_script("a2 ~ 1*a1; a1 ~~ 2*a1; a2 ~~ 1*a2")
    sample = get_covariance("two factors").matrix.to_numpy()[:2, :2] * 499 / 500
    ratios = np.linalg.eigvals(np.linalg.solve([[2, 2], [2, 3]], sample))
    assert (check.df, check.chi_square) == (3, pytest.approx(500 * (ratios - np.log(ratios) - 1).sum()))
    with pytest.raises(cs.CausalSimError, match="positive definite"):
        check_script("a2 ~ a1; a2 ~~ 0*a2")


def test_a_dagitty_beta_is_not_a_fixed_value():
    assert check_script('dag { x1 -> m [beta="0.1"]; m -> y1 }', "fixed path").df == 1


def test_renaming_keeps_the_constraints():
    diagram = cs.parse_diagram("y ~ 2*a + b; a ~~ 0.5*b").rename_nodes({"y": "y", "a": "z", "b": "b"})
    assert diagram.constraints.values == {("z", "y", "-->"): 2, ("b", "z", "<->"): 0.5}


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("a1 ~ p*a2 + q*a3; p == 2*q", "constraint 'p == 2*q' in line 1"),
        ("a1 ~ p*a2\np > 0", "inequality 'p > 0' in line 2"),
        ("a1 ~ a2; a1 | t1", "threshold"),
        ("a1 ~ a2; a1 ~*~ a1", "scaling factor"),
        ("f <~ a1 + a2; a3 ~ f", "composite"),
        ("a1 ~ c(p, q)*a2", "c(p, q)*"),
        ("a1 ~ lower(0)*a2", "lower(0)*"),
        ('a1 ~ a2 + equal("a1~a2")*a3', "equal("),
        ('a1 ~ b1\nefa("e")*f =~ a1 + a2 + a3', "efa("),
        ("a1 ~ a2 + 0*1", "intercept of 'a1'"),
        ("a1 ~ a2 + i*1; a2 ~ i*1", "intercept"),
        ("level: 1\na1 ~ a2", "level:"),
        ("a1 ~ a2:a3", "a2:a3"),
        ("a1 ~ a2; a1 ~~ -1*a1", "variance of a1"),
        ("m <- 'f =~ a1 + a2 + a3'\ngrowth(m, d)", "function growth"),
        ("m <- 'f =~ a1 + a2 + a3'\ncfa(m, d, group = \"school\")", "argument group"),
    ],
)
def test_unsupported_syntax_is_refused_by_name(script, expected):
    with pytest.raises(cs.CausalSimError, match=re.escape(expected)):
        check_script(script)


def test_intervals_from_rows_cover_under_unequal_variances():
    rng, diagram, covered = np.random.default_rng(0), cs.parse_diagram("y ~ x"), []
    for _ in range(200):
        x = rng.normal(size=500)
        row = cs.check_graph(diagram, pd.DataFrame({"x": x, "y": x / 2 + x**2 * rng.normal(size=500)})).weights.iloc[0]
        covered.append(row.low < 0.5 < row.high)
    assert 0.92 <= np.mean(covered) <= 0.98


@pytest.mark.parametrize("has_constraints", [True, False])
def test_robust_intervals_equal_numerical_derivatives_with_hidden_nodes_and_reliabilities(has_constraints):
    rng, diagram = np.random.default_rng(0), cs.parse_diagram("f =~ a + b + c; f ~ x")
    x = rng.normal(size=100_000)
    f = x + x * rng.normal(size=len(x))
    data = pd.DataFrame({"a": f, "b": -2 * f, "c": f / 2, "x": x}) + rng.normal(size=(len(x), 4)) / 2
    source = diagram if has_constraints else cs.Diagram(diagram.graph, hidden="f")

    def fit_weights(data):
        return cs.check_graph(source, data, reliability={"x": 0.8}).weights

    # Directional derivatives in the covariance give each row's influence, without the score equations.
    sigma, rows, weights = data.cov(), (data - data.mean()).to_numpy(), fit_weights(data)
    influence = np.zeros((len(rows), len(weights)))
    for i, j in zip(*np.tril_indices(4), strict=True):
        moved = sigma.copy()
        moved.iloc[i, j] = moved.iloc[j, i] = sigma.iloc[i, j] + 1e-3
        slopes = (fit_weights(cs.Covariance(moved, len(rows))).weight - weights.weight) / 1e-3
        influence += np.outer(rows[:, i] * rows[:, j], slopes)
    expected = 1.96 * influence.std(axis=0) / math.sqrt(len(rows))
    assert (weights.high - weights.weight).tolist() == pytest.approx(expected, rel=0.02)


def test_correlated_root_covariates_are_named_first():
    graph, data = cs.Graph.parse("x1 --> m <-- x2; m --> y1"), get_covariance("correlated predictors")
    check = cs.check_graph(graph, data)
    assert check.verdict == "rejected" and check.root_covariances == (cs.Edge("x1", "x2", "<->"),)
    assert check.summary.startswith("The data reject this graph only because its root covariates x1 and x2 correlate")
    allowed = cs.check_graph(cs.Graph([*graph.edges, *check.root_covariances]), data)
    assert allowed.chi_square == pytest.approx(CASES["correlated predictors"]["lavaan"]["chisq"], abs=1e-4)
    assert not allowed.root_covariances
    assert not cs.check_graph(cs.Graph.parse("x1 --> y1 <-- x2; y1 --> m"), data).root_covariances
