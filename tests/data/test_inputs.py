"""Every public function that takes data accepts the same forms, and rejects invalid data with the same errors."""

import inspect
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import causalsim as cs
from causalsim.data.summary import summarize_data

DAG = cs.Graph.parse("X1 --> X2 --> X3; X1 --> X4 <-- X3")
MODEL = cs.Model.from_dag(DAG)
DATA = MODEL.sample(300)[["X1", "X2", "X3", "X4"]]
COVARIANCE = cs.Covariance(DATA.cov(), len(DATA))
METHOD_NAMES = ["pc", "fci", "frugal_pc", "frugal_fci", "anchored_sp", "frugal_search", "hidden_search"]

# For each public function, a call that reduces its result to a value that `pytest.approx` can compare.
CALLS = {
    **{name: lambda data, name=name: str(getattr(cs, name)(data).graph) for name in METHOD_NAMES},
    "bootstrap": lambda data: cs.bootstrap(data, "pc", repeats=3).graphs[0].nodes,
    "discover": lambda data: str(cs.discover(data, "pc").graph),
    "check_graph": lambda data: cs.check_graph(DAG, data).chi_square,
    "effect_range": lambda data: cs.effect_range(cs.to_cpdag(DAG), data, "X2", "X4")[:2],
    "estimate_effect": lambda data: cs.estimate_effect(data, "X2", "X4", ["X1"]).slope,
    "independence_test": lambda data: tuple(cs.independence_test(data, "X1", "X3", ["X2"])),
    "match_columns": lambda data: cs.estimate_effect(cs.match_columns(DAG, data), "X2", "X4").slope,
    "prepare": lambda data: cs.prepare(data, columns=["X2", "X4"]).data.shape,
    "recover_effect": lambda data: cs.recover_effect(DAG, data, "X2", "X4").slope.tolist(),
    "sensitivity": lambda data: cs.sensitivity(data, "X2", "X4", ["X1"]).robustness_value,
    "suitability": lambda data: len(cs.suitability(data)),
}
ROW_CALLS = {
    "normal_scores": lambda data: cs.normal_scores(data).X2.tolist(),
    "perturbation_study": lambda data: cs.perturbation_study(data, "pc", repeats=2).added.tolist(),
    "survey_columns": lambda data: str(cs.survey_columns(data)),
}
ALL_CALLS = CALLS | ROW_CALLS
SIGMA_CALLS = {
    "correlation_given": lambda sigma: cs.correlation_given(sigma, "X1", "X3", ["X2"]),
    "partial_correlation": lambda sigma: np.asarray(cs.partial_correlation(sigma)),
    "r2_sortability": lambda sigma: cs.r2_sortability(sigma, DAG),
    "slope": lambda sigma: cs.slope(sigma, "X2", "X4", ["X1"]),
    "varsortability": lambda sigma: cs.varsortability(sigma, DAG),
    "weakest_dependence": lambda sigma: cs.weakest_dependence(sigma, DAG).correlation,
}
ESTIMATORS = ["effect_range", "estimate_effect", "independence_test", "recover_effect", "sensitivity"]


class Label:
    """A column label that is not a string."""

    def __init__(self, text):
        self.text = text

    def __str__(self):
        return self.text


def test_every_public_function_that_takes_data_is_listed():
    functions = {name: getattr(cs, name) for name in dir(cs) if not name.startswith("_")}
    parameters = {
        name: inspect.signature(f).parameters.keys() for name, f in functions.items() if inspect.isfunction(f)
    }
    # The `table` of these holds the results of a sweep.
    of_results = {"summarize", "sweep_figure", "sweep_table", "rescore", "compare_methods", "compare_tuned_methods"}
    assert {name for name in parameters if parameters[name] & {"data", "table"}} - of_results == set(ALL_CALLS)
    assert {name for name in parameters if "sigma" in parameters[name]} == set(SIGMA_CALLS)


@pytest.mark.parametrize("name", ALL_CALLS)
def test_every_form_of_data_gives_the_same_result(name):
    call, expected = ALL_CALLS[name], pytest.approx(ALL_CALLS[name](DATA))
    for data in (DATA.to_numpy(), DATA.rename(columns=Label), cs.prepare(DATA.assign(town="Ulm"))):
        assert call(data) == expected
    for data in (COVARIANCE, cs.Covariance(DATA.cov().to_numpy(), len(DATA)), cs.prepare(COVARIANCE)):
        if name in CALLS:
            assert call(data) == expected
        else:
            with pytest.raises(cs.CausalSimError, match="must be the rows themselves, not their covariance"):
                call(data)


@pytest.mark.parametrize("name", SIGMA_CALLS)
def test_every_form_of_covariance_matrix_gives_the_same_result(name):
    expected = pytest.approx(SIGMA_CALLS[name](DATA.cov()))
    assert SIGMA_CALLS[name](DATA.cov().to_numpy()) == expected and SIGMA_CALLS[name](COVARIANCE) == expected


@pytest.mark.parametrize("name", ALL_CALLS)
def test_invalid_data_error_names_the_argument(name):
    argument = "table" if name in ("prepare", "survey_columns") else "data"
    with pytest.raises(cs.CausalSimError, match=f"X2 appears more than once in {argument}"):
        ALL_CALLS[name](pd.concat([DATA, DATA.X2**2], axis=1))
    for data in (DATA.X1, None, "table.csv", DATA.to_numpy() * 1j):
        with pytest.raises(cs.CausalSimError, match=f"{argument} must be a table of numbers"):
            ALL_CALLS[name](data)


@pytest.mark.parametrize("name", ESTIMATORS)
@pytest.mark.parametrize(
    "data",
    [
        DATA.assign(X1=DATA.X2 + 1e-6 * DATA.X1),
        DATA.assign(X2=DATA.X2 * 1e200),
        DATA.assign(X2=0.1),
        DATA.assign(X2=pd.Timestamp("2020-01-01")),
    ],
)
def test_estimators_raise_the_error_of_discovery(name, data):
    with pytest.raises(cs.CausalSimError) as expected:
        cs.pc(data)
    with pytest.raises(expected.type) as raised:
        CALLS[name](data)
    assert str(raised.value) == str(expected.value)


@pytest.mark.parametrize("value", [["X2"], ("X2",), DATA.X2, DATA.X2.to_numpy(), None])
@pytest.mark.parametrize(
    "call",
    [
        lambda x: cs.estimate_effect(DATA, x, "X4"),
        lambda x: cs.slope(DATA.cov(), x, "X4"),
        lambda x: cs.sensitivity(DATA, x, "X4"),
        lambda x: cs.recover_effect(DAG, DATA, x, "X4"),
        lambda x: cs.effect_range(cs.to_cpdag(DAG), DATA, x, "X4"),
        lambda x: cs.total_effect(MODEL, x, "X4"),
        lambda x: cs.experimental_effect(MODEL, x, "X4"),
        lambda x: cs.experiment(MODEL, x, 10),
        lambda x: cs.effect_table(MODEL, x, "X4"),
        lambda x: cs.lookalikes(MODEL, x, "X4"),
    ],
)
def test_treatment_must_be_one_name(call, value):
    with pytest.raises(cs.CausalSimError, match="treatment must be the name of one variable"):
        call(value)


def test_other_variable_arguments_are_named_too():
    for argument, value in {"outcome": DATA.X4, "given": DATA.X1, "instrument": DATA.X1}.items():
        with pytest.raises(cs.CausalSimError, match=f"{argument} must be the name of one variable"):
            cs.estimate_effect(DATA, **{"treatment": "X2", "outcome": "X4"} | {argument: value})
    with pytest.raises(cs.CausalSimError, match="'X2' is in treatment and instrument"):
        cs.estimate_effect(DATA, "X2", "X4", instrument="X2")


def test_integer_labels_are_taken_as_text():
    numbered, expected = DATA.set_axis(range(4), axis=1), cs.estimate_effect(DATA, "X2", "X4", instrument="X1")
    assert cs.estimate_effect(numbered, "1", "3", instrument="0") == pytest.approx(expected)
    assert cs.estimate_effect(numbered, 1, 3, instrument=0) == pytest.approx(expected)


def test_estimators_read_only_their_columns_and_need_only_two_more_rows():
    data = DATA.head(4).assign(X1=np.nan, X3="Ulm")
    assert cs.estimate_effect(data, "X2", "X4").slope == pytest.approx(np.polyfit(data.X2, data.X4, 1)[0])
    with pytest.raises(cs.CausalSimError, match="2 columns need at least 4, and there are 3"):
        cs.estimate_effect(data.head(3), "X2", "X4")


def test_summary_of_some_columns_holds_their_covariance_and_centered_rows():
    for source in (DATA, summarize_data(DATA)):
        summary = summarize_data(source, ["X4", "X1", "X2"])
        expected = DATA[list(summary.names)]
        np.testing.assert_allclose(summary.covariance, expected.cov())
        np.testing.assert_allclose(summary.centered_rows, expected - expected.mean(), atol=1e-12)
    assert summarize_data(DATA, keep_rows=False).centered_rows is summarize_data(COVARIANCE).centered_rows is None


def test_models_and_diagrams_bring_their_roles():
    model = cs.Model.from_dag(cs.Graph.parse("Z --> X --> Y; X <-- U --> Y; Z --> S")).hide("U")
    data, sigma = model.sample(500), model.covariance()
    expected = cs.recover_effect(model.dag, data, "X", "Y", hidden=["U"])
    for source in (model, cs.Diagram(model.dag, hidden=["U"])):
        pd.testing.assert_frame_equal(cs.recover_effect(source, data, "X", "Y"), expected)
        assert set(cs.match_columns(source, data)) == set(model.observed)
        assert cs.varsortability(sigma, source) == cs.varsortability(sigma, model.dag)
        assert cs.r2_sortability(sigma, source) == cs.r2_sortability(sigma, model.dag)
        assert cs.compare(source, cs.to_pag(model.dag, hidden=["U"])).shd == cs.compare(source, model.dag).shd == 0
    selected = cs.Diagram(cs.Graph.parse("Z --> X --> Y --> S"), selected=["S"])
    assert cs.recover_effect(selected, data, "X", "Y").spoilt.all()
    assert cs.compare(selected, cs.to_mag(selected.graph, selected=["S"])).shd == 0


def test_effect_range_never_adjusts_for_a_hidden_node():
    cpdag = cs.Graph.parse("X1 --- X2 --- X3")
    assert np.isfinite(cs.effect_range(cs.Diagram(cpdag), DATA, "X2", "X3")[:2]).all()
    assert cs.effect_range(cs.Diagram(cpdag, hidden=["X1"]), DATA, "X2", "X3")[:2] == (-np.inf, np.inf)


def test_data_and_stats_import_neither_numba_nor_discovery():
    modules = "causalsim.data.preparation, causalsim.data.diagnostics, causalsim.stats.delta_method"
    code = f"import sys, {modules}; sys.exit('numba' in sys.modules or 'causalsim.discovery' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
