import numpy as np
import pandas as pd
import pytest
from scipy.stats import multivariate_normal

import causalsim as cs
from causalsim.data import copula
from causalsim.data.incomplete_rows import estimate_moments
from causalsim.data.readings import TableReadings
from causalsim.discovery.methods import DATA_METHODS
from causalsim.discovery.reliabilities import compute_fitted_reliabilities

WEIGHTS = {("A", "C"): 0.9, ("B", "C"): 0.8, ("C", "D"): 0.9, ("D", "E"): -0.8}
DAG = cs.Graph(list(WEIGHTS))
CPDAG, MODEL = cs.to_cpdag(DAG), cs.Model(DAG, WEIGHTS, dict.fromkeys(DAG.nodes, 1.0))
STD = pd.Series(np.sqrt(np.diag(MODEL.covariance())), MODEL.covariance().columns)
DATA = MODEL.sample(6000, seed=1)


def round_values(table, thresholds=(-0.3, 0.8)):
    return (table / STD).apply(np.digitize, bins=thresholds).astype(float)


def drop_values(table, share=0.2, seed=0):
    return table.mask(np.random.default_rng(seed).random(table.shape) < share)


def draw_binary_cause(*, is_skewed):
    rng = np.random.default_rng(2)
    cause = rng.random(4000) < 0.5
    table = pd.DataFrame({"X": cause * 1.0} | {name: cause + rng.standard_normal(4000) for name in "ABC"})
    return table.assign(A=np.exp(1.5 * table.A), B=np.exp(table.B)) if is_skewed else table


COARSE = drop_values(round_values(DATA))


@pytest.mark.parametrize("rho", [-0.7, 0.2, 0.9])
def test_the_series_recovers_the_latent_correlation_of_an_exact_table(rho):
    edges = [-9, -0.5, 0.4, 1.2, 9], [-9, 0.3, 9]
    cdf = multivariate_normal(cov=[[1, rho], [rho, 1]]).cdf([[(a, b) for b in edges[1]] for a in edges[0]])
    counts = (1e5 * np.diff(np.diff(cdf, axis=0), axis=1)).round().astype(int)
    rows = np.argwhere(counts >= 0).repeat(counts.ravel(), axis=0).astype(float)
    scores, shares = zip(*map(copula.compute_scores, rows.T), strict=True)
    margins = list(map(copula.compute_margin, shares))
    corrected = copula.correct_correlation(np.corrcoef(scores), margins, len(rows))[0, 1]
    assert corrected / np.sqrt(margins[0].reliability * margins[1].reliability) == pytest.approx(rho, abs=0.002)


def test_an_empty_cell_of_two_rare_values_is_no_edge():
    table = pd.DataFrame({"A": np.arange(1000) < 20, "B": np.arange(1000) >= 980})
    assert not cs.pc(table, reading="latent").graph.edges


def test_em_equals_the_closed_form_of_a_monotone_pattern():
    x, y = DATA.A.to_numpy(), DATA.C.where(DATA.A < 0.5).to_numpy()
    slope, intercept = np.polyfit(x[x < 0.5], y[x < 0.5], 1)
    variance = np.nanvar(y - slope * x - intercept) + slope**2 * x.var()
    moments = estimate_moments(np.column_stack([x, y]))
    assert moments.variances == pytest.approx([x.var(), variance], rel=0.003)
    assert moments.correlation[0, 1] == pytest.approx(slope * x.std() / np.sqrt(variance), abs=0.002)


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        (drop_values(DATA), "recorded"),
        (COARSE, "latent"),
        (round_values(DATA, [0.2]), "latent"),
        (np.exp(DATA), "latent"),
        (DATA.assign(C=DATA.C.clip(0)), "latent"),
        (cs.Model(DAG, WEIGHTS, dict.fromkeys(DAG.nodes, 1.0), noise="exponential").sample(3000), "recorded"),
        (draw_binary_cause(is_skewed=False), "recorded"),
        (draw_binary_cause(is_skewed=True), "mixed"),
    ],
)
def test_the_reading_that_generated_a_table_is_selected_and_gives_its_graph(table, expected):
    truth, fit = cs.Graph.parse("X --> A; X --> B; X --> C") if "X" in table else DAG, cs.pc(table)
    assert (fit.reading, fit.graph) == (expected, cs.to_cpdag(truth))
    assert cs.check_graph(truth, table, alpha=0.01).verdict == "agrees"
    assert cs.check_graph(cs.Graph(sorted(truth.edges)[1:], truth.nodes), table).verdict == "rejected"


def test_complete_normal_columns_give_the_plain_summary():
    assert TableReadings(DATA).summarize().recording is None
    assert cs.pc(DATA).remarks == () and cs.check_graph(DAG, DATA).reading_summary == ""


@pytest.mark.parametrize("method", DATA_METHODS)
def test_every_method_reads_coarse_incomplete_rows_reproducibly_and_in_any_order(method):
    fit = cs.discover(COARSE, method)
    assert {edge.pair for edge in fit.graph.edges} == {edge.pair for edge in DAG.edges}
    assert fit.remarks[0].startswith("The columns (5 ordinal) were read as records of standardized latent normal")
    again = cs.discover(COARSE.iloc[:, ::-1], fit.method, **fit.settings)
    assert (again.graph, again.fitted_at, again.remarks) == (fit.graph, fit.fitted_at, fit.remarks)


def test_the_recorded_reading_of_a_rounded_mediator_gives_a_false_edge():
    assert cs.pc(COARSE, reading="recorded").test("C", "E").p_value < 0.001
    fit = cs.frugal_pc(COARSE)
    assert fit.test("C", "E").given == ("D",) and fit.test("C", "E").p_value > 0.01
    assert fit.at(fit.path.error_variance[1]).reading_summary == fit.reading_summary


@pytest.mark.parametrize("method", ["frugal_pc", "frugal_search", "hidden_search"])
def test_missing_values_do_not_count_as_measurement_error(method):
    table = MODEL.sample(20_000, error_variance=0.5, seed=3)
    fit = cs.discover(drop_values(table, [0, 0.1, 0.4, 0, 0.3]), method)
    assert fit.error_variance == pytest.approx(0.5, abs=0.07)
    assert list(fit.model_errors.values()) == pytest.approx([fit.error_variance] * 5)


def test_a_fitted_model_has_the_scale_of_its_reading():
    latent, recorded = cs.frugal_search(COARSE), cs.frugal_search(drop_values(DATA))
    assert latent.model.coefficients["C", "D"] == pytest.approx(0.9 * STD.C / STD.D, abs=0.03)
    assert recorded.model.coefficients["C", "D"] == pytest.approx(0.9, abs=0.03)
    assert not any(latent.model_errors.values()) and not any(recorded.model_errors.values())
    assert compute_fitted_reliabilities(latent, COARSE, dict(zip(COARSE, COARSE, strict=True))) == {}


def test_a_stated_reliability_includes_the_coarseness():
    noisy = DATA.assign(D=DATA.D + 1.2 * np.random.default_rng(4).standard_normal(len(DATA)))
    table = round_values(noisy)
    reliability = {"D": table.D.corr(DATA.D) ** 2}
    assert cs.check_graph(DAG, drop_values(table)).verdict == "rejected"
    check = cs.check_graph(DAG, drop_values(table), reliability=reliability)
    assert (check.verdict, check.reading) == ("agrees", "latent")


def test_settings_in_the_units_of_the_data_keep_the_recorded_reading():
    assert cs.pc(COARSE, error_variance=0.01).reading == cs.frugal_pc(COARSE, error_model="equal").reading == "recorded"
    assert cs.check_graph(cs.parse_diagram("D ~ 0.9*C; E ~ D"), COARSE).reading == "recorded"
    assert cs.check_graph(cs.parse_diagram("D ~ C; E ~ D + 0*C"), COARSE).reading == "latent"
    with pytest.raises(cs.CausalSimError, match="has no units"):
        cs.pc(COARSE, error_variance=0.01, reading="latent")
    with pytest.raises(cs.CausalSimError, match="needs the rows"):
        cs.pc(cs.Covariance(DATA.cov(), 100), reading="latent")


def test_skew_that_hides_the_dependence_does_not_save_a_false_graph():
    table, empty = np.exp(8 * DATA[["A", "C"]].head(1000)), cs.Graph.parse("A; C")
    assert cs.check_graph(empty, table, reading="recorded").verdict == "agrees"
    assert cs.check_graph(empty, table).verdict == "rejected"


@pytest.mark.parametrize("reading", ["recorded", "latent"])
def test_weight_intervals_cover_with_missing_values(reading):
    covered = []
    for seed in range(25):
        table = MODEL.sample(600, seed=seed)
        table = drop_values(table if reading == "recorded" else round_values(table), 0.3, seed)
        for row in cs.check_graph(DAG, table, reading=reading).weights.itertuples():
            scale = 1 if reading == "recorded" else STD[row.cause] / STD[row.effect]
            covered.append(row.low < WEIGHTS[row.cause, row.effect] * scale < row.high)
            assert row.high - row.low < 0.6
    assert np.mean(covered) >= 0.9


def test_a_nominal_column_is_left_out_with_the_reason():
    table = DATA.assign(town=np.resize(["Ulm", "Oslo", "Bern"], len(DATA)))
    knowledge = cs.Knowledge(tiers=[["town", "A"], ["C"]])
    fit = cs.pc(table, knowledge=knowledge)
    assert fit.graph == CPDAG and "town is left out, since nominal" in fit.reading_summary
    assert cs.bootstrap(table, "pc", repeats=1, knowledge=knowledge).failures == 0
    with pytest.raises(cs.CausalSimError, match=r"nominal categories.*town"):
        cs.check_graph(cs.Graph.parse("town --> A"), table)


def test_a_column_and_its_exponential_are_read_as_recorded():
    assert cs.pc(DATA.assign(F=np.exp(DATA.E))).reading == "recorded"


@pytest.mark.parametrize("table", [COARSE, drop_values(DATA)])
def test_stability_studies_use_the_reading_of_the_table(table):
    result = cs.bootstrap(table, "pc", repeats=3, alpha=1e-4)
    assert result.graphs == (CPDAG,) * 3 and result.reliabilities == ({},) * 3
    study = cs.perturbation_study(table, share=0.3, repeats=2).groupby("method").mean()
    assert (study.same_skeleton.pc, study.same_skeleton.frugal_pc) == (0, 1)
    assert study.error_variance_rise.frugal_pc > 0.15
