import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import causalsim as cs
from causalsim import limits
from causalsim.data.matching import UnmatchedNodesError, find_matches
from causalsim.data.summary import summarize_data
from causalsim.effects.whole_graph import estimate_by_whole_graph
from causalsim.sem import likelihood
from causalsim.sem.fit import GraphFit
from causalsim.sem.inference import FitStatistics, compute_corrected_p_value
from tests import reference

LAVAAN = reference.load_json("fits.json")
parse = cs.Graph.parse


def build_model(text, hidden=()):
    graph = parse(text)
    return cs.Model(graph, dict.fromkeys([edge[:2] for edge in graph.edges], 0.8)).hide(hidden)


CHAIN = build_model("A --> B --> C --> D")
DATA = CHAIN.sample(1000)


@pytest.mark.parametrize("case", LAVAAN)
def test_every_fit_equals_lavaans(case):
    data = cs.Covariance(pd.DataFrame(case["covariance"], case["names"], case["names"]), case["n"])
    check = cs.check_graph(cs.Graph(case["edges"], case["names"]), data, hidden=case["hidden"])
    uncorrected = stats.chi2.sf(check.chi_square, check.df)
    actual = {"chisq": check.chi_square, "df": check.df, "pvalue": uncorrected, "rmsea": check.rmsea}
    assert actual == pytest.approx(case["lavaan"], abs=1e-5)
    assert uncorrected <= check.p_value <= stats.chi2.sf(check.chi_square * (1 - 10 / check.n), check.df)


def test_the_correction_equals_bartletts_test_of_sphericity():
    p, n, log_determinant = 8, 200, -0.2
    expected = stats.chi2.sf(-(n - 1 - (2 * p + 5) / 6) * log_determinant, 28)
    assert compute_corrected_p_value(-n * log_determinant, 28, p, n) == pytest.approx(expected, rel=1e-2)


@pytest.mark.parametrize(("node_count", "n", "hidden_count"), [(100, 1000, 0), (30, 300, 0), (30, 45, 0), (30, 150, 2)])
def test_p_values_of_the_true_graph_are_uniform_with_few_rows_for_each_variable(
    node_count, n, hidden_count, monkeypatch
):
    # The thousands of independence tests would take most of the time, and have no part in the p-value.
    monkeypatch.setattr("causalsim.sem.check.build_independence_table", lambda *arguments: None)
    monkeypatch.setattr("causalsim.sem.check._iter_absent_edges", lambda *arguments: ())
    p_values = []
    for seed in range(60):
        model = cs.indegree_model(node_count, 2, seed=seed)
        model = model.hide(model.confounders[:hidden_count])
        p_values.append(cs.check_graph(model, model.sample(n, seed=seed)).p_value)
    assert stats.kstest(p_values, "uniform").pvalue > 0.01 and np.mean(np.less(p_values, 0.05)) <= 0.1


@pytest.mark.parametrize("seed", range(8))
def test_an_effect_along_one_edge_equals_its_weight(seed):
    model = cs.block_model(3, 3, seed=seed)
    model = model.hide(model.confounders[:2])
    graph, hidden = (model.dag, model.hidden) if seed % 2 else (cs.latent_projection(model.dag, model.hidden), ())
    data = model.sample(1000, seed=seed)
    weights, summary = cs.check_graph(graph, data, hidden=hidden).weights.dropna(), summarize_data(data)
    single_path_edges = [
        (a, b, weight)
        for a, b, weight in zip(weights.cause, weights.effect, weights.weight, strict=True)
        if not {a, b} & set(hidden) and not set(graph.descendants(a)) & set(graph.parents(b)) - {a}
    ]
    effects = [estimate_by_whole_graph(graph, summary, a, b, hidden).slope for a, b, _ in single_path_edges]
    assert effects and effects == pytest.approx([weight for *_, weight in single_path_edges], abs=1e-9)


def test_bidirected_edges_may_represent_a_common_cause_or_join_hidden_nodes():
    data = build_model("U --> A; U --> B; U --> C; U --> D; E", ["U"]).sample(500)
    links = cs.Graph([(a, b, "<->") for a in "ABCD" for b in "ABCD" if a < b], ["E"])
    explained = 1 - 1 / np.linalg.inv(data.corr()).diagonal()[list(data).index("E")]
    assert cs.check_graph(links, data).chi_square == pytest.approx(-500 * math.log(1 - explained))
    signs = "F --> a; F --> b; F --> c; G --> d; G --> e; G --> f; "
    data = build_model(signs + "F --> G", ["F", "G"]).sample(500)
    arrow, link = (cs.check_graph(parse(f"{signs}F {kind} G"), data, hidden=["F", "G"]) for kind in ("-->", "<->"))
    assert (link.chi_square, link.df, link.verdict) == (pytest.approx(arrow.chi_square), 8, "agrees")


def test_independencies_are_fishers_tests_with_holms_correction():
    table = cs.check_graph(parse("A --> B --> C; D"), DATA).independencies
    assert len(table) == 4 and table.violated.tolist() == [True, True, True, False]
    for rank, row in enumerate(table.itertuples()):
        test = cs.independence_test(DATA, row.x, row.y, row.given)
        assert (row.correlation, row.p_value) == pytest.approx(test)
        holm = max((4 - k) * table.p_value[k] for k in range(rank + 1))
        assert row.corrected_p_value == pytest.approx(holm, rel=1e-9, abs=0)
    assert table.loc[0, ["low", "high"]].tolist() == pytest.approx(stats.pearsonr(DATA.C, DATA.D).confidence_interval())


def test_top_modification_index_is_the_true_edge_and_predicts_the_chi_square_drop():
    weights = {**CHAIN.coefficients, ("A", "D"): 0.15}
    data = cs.Model(cs.Graph(weights), weights).sample(2000)
    before, after = cs.check_graph(CHAIN.dag, data), cs.check_graph(cs.Graph(weights), data)
    edge, gain, others = before.missing_edges.iloc[0]
    assert (edge, others) == (cs.Edge("A", "D"), (cs.Edge("A", "D", "<->"),)) and after.missing_edges.empty
    assert gain == pytest.approx(before.chi_square - after.chi_square, rel=0.03)


def test_weights_are_regressions_in_the_datas_units():
    data = DATA * [1, 1e6, 1e-6, 1]
    row, expected = cs.check_graph(CHAIN.dag, data).weights.iloc[0], cs.estimate_effect(data, "A", "B")
    assert (row.weight, row.low, row.high) == pytest.approx(tuple(expected))
    row = cs.check_graph(CHAIN.dag, cs.Covariance(data.cov(), len(data))).weights.iloc[0]
    line = stats.linregress(data.A, data.B)
    assert (row.weight, row.high - row.weight) == pytest.approx((line.slope, 1.96 * line.stderr), rel=2e-3)


def test_known_reliabilities_prevent_false_rejection():
    truth = CHAIN.covariance()
    shares, measured = dict.fromkeys("ABCD", 0.7), truth + np.diag(np.diag(truth) * 3 / 7)
    assert cs.check_graph(CHAIN.dag, cs.Covariance(measured, 1000)).verdict == "rejected"
    check = cs.check_graph(CHAIN.dag, cs.Covariance(measured, 1000), reliability=shares)
    assert [check.chi_square, *check.independencies.correlation] == pytest.approx([0] * 4, abs=1e-6)
    assert check.weights.weight.tolist() == pytest.approx([0.8] * 3)
    with pytest.raises(cs.KnowledgeError):
        cs.check_graph(CHAIN.dag, DATA, reliability={"B": 0.1})


def test_tests_keep_their_level_under_known_reliabilities():
    model = build_model("A --> B --> C")
    errors = {"B": model.covariance().B.B * 3 / 7}
    samples = (model.sample(500, error_variance=errors, seed=seed) for seed in range(150))
    checks = [cs.check_graph(model.dag, data, reliability={"B": 0.7}) for data in samples]
    for p_values in ([check.p_value for check in checks], [check.independencies.p_value[0] for check in checks]):
        assert stats.kstest(p_values, "uniform").pvalue > 0.01


def test_untestable_unidentified_and_unconverged_fits_are_reported(monkeypatch):
    check = cs.check_graph(parse("A --> B --> C; B <-> C"), DATA)
    assert (check.verdict, check.df) == ("untestable", 0) and math.isnan(check.p_value)
    check = cs.check_graph(parse("A --> B --> C --> D; A <-> B"), DATA)
    assert check.df == 3 and check.chi_square == pytest.approx(cs.check_graph(CHAIN.dag, DATA).chi_square)
    assert check.weights.identified.tolist() == check.weights.weight.notna().tolist() == [False, True, True]
    assert "A --> B" in check.remarks[0]
    monkeypatch.setattr(likelihood, "START_STEPS", 0)
    monkeypatch.setattr(likelihood, "FINAL_STEPS", 0)
    check = cs.check_graph(parse("U --> A; U --> B; U --> C; U --> D"), DATA, hidden=["U"])
    assert check.verdict == "not converged" and math.isnan(check.p_value) and check.weights.weight.isna().all()


def test_no_variance_is_negative():
    sigma = pd.DataFrame([[1, 0.8, 0.8, 0], [0.8, 1, 0.4, 0], [0.8, 0.4, 1, 0], [0, 0, 0, 1]], [*"ABCD"], [*"ABCD"])
    check = cs.check_graph(parse("U --> A; U --> B; U --> C; D"), cs.Covariance(sigma, 200), hidden=["U"])
    assert check.chi_square == pytest.approx(-200 * math.log(1 - (0.24 / 0.36) ** 2), rel=1e-5)
    assert "leaves A no noise" in check.remarks[0]


@pytest.mark.parametrize("text", ["A --- B --- C --- D", "A o-o B o-o C o-o D"])
def test_a_class_fits_as_its_members_do(text):
    check = cs.check_graph(parse(text), DATA)
    assert check.chi_square == pytest.approx(cs.check_graph(CHAIN.dag, DATA).chi_square) and check.weights.empty


def test_unambiguous_names_are_matched():
    assert find_matches(["a b", "x", "X", "v1.1", "Y"], ["A_B", "x", "v11", "y", "y "]) == {"x": "x", "a b": "A_B"}
    data = DATA.rename(columns={"A": " a", "B": "second"}).assign(words="text")
    with pytest.raises(UnmatchedNodesError) as raised:
        cs.check_graph(CHAIN.dag, data)
    assert raised.value.nodes == ("B",)
    expected = cs.check_graph(CHAIN.dag, DATA, reliability={"B": 0.9}).chi_square
    for given in (data, cs.Covariance(data.cov(numeric_only=True).iloc[::-1, ::-1], 1000)):
        check = cs.check_graph(CHAIN.dag, given, columns={"B": "second"}, reliability={"second": 0.9})
        assert check.chi_square == pytest.approx(expected)


@pytest.mark.parametrize(
    "change",
    [
        {"graph": "A --> B"},
        {"graph": parse("A --> B --> C --> A")},
        {"graph": parse("A --o B")},
        {"graph": cs.Graph([], map(str, range(limits.CHECKED_NODES + 1)))},
        {"data": DATA.to_numpy()},
        {"data": DATA.head(5)},
        {"data": DATA.assign(B=math.nan)},
        {"data": cs.Covariance(DATA.cov(), math.inf)},
        {"hidden": ["A", "B", "C"]},
        {"hidden": ["Q"]},
        {"columns": {"A": "B", "B": "B"}},
        {"columns": {"A": "Q"}},
        {"reliability": {"Q": 0.9}},
        {"reliability": {"A": 2}},
        {"alpha": 2},
    ],
)
def test_bad_input_is_refused(change):
    with pytest.raises(cs.CausalSimError):
        cs.check_graph(**{"graph": CHAIN.dag, "data": DATA} | change)


def test_a_large_model_with_barely_identified_causes_converges():
    model = cs.block_model(10, 15)
    model = model.hide(model.confounders[:5])
    data = model.sample(2000)
    best = FitStatistics(GraphFit(model.dag, summarize_data(data), hidden=model.hidden))
    ratios = np.linalg.eigvals(np.linalg.solve(model.covariance(), data.cov(ddof=0))).real
    assert best.has_converged and best.chi_square < 2000 * (ratios - np.log(ratios) - 1).sum()
