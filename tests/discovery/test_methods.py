import inspect
import os
import pickle
import subprocess
import sys
from dataclasses import FrozenInstanceError

import numpy as np
import pytest

import causalsim as cs
from causalsim.discovery.methods import DATA_METHODS, METHODS, OPTIONS, check_settings

MODEL = cs.Model.from_dag(cs.Graph.parse("A --> C <-- B; C --> D --> E"))
DATA = MODEL.sample(3000, error_variance=0.25)
NON_DEFAULT_SETTINGS = {"alpha": 0.2, "grid": 7, "max_depth": 1, "error_model": "share", "errors": "common", "seed": 5}


def summarize_fit(fit):
    return fit.graph, fit.method, fit.settings, fit.error_summary, fit.remarks, fit.path.to_csv()


def test_listing_the_methods_imports_no_numerical_library():
    code = "import sys, causalsim.discovery.methods; print(*{'numba', 'pandas', 'scipy'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "\n"


@pytest.mark.parametrize("name", DATA_METHODS)
def test_a_row_describes_its_function(name):
    row = METHODS[name]
    parameters = inspect.signature(getattr(cs, row.function)).parameters
    assert set(parameters) == {"data", "progress", *row.inputs, *(option.name for option in row.options)}
    for option in row.options:
        assert option is OPTIONS[option.name]
        assert parameters[option.name].default == option.default
        assert option.default in option.offered
    assert cs.discover(DATA, name).graph.type == row.graph_type


@pytest.mark.parametrize("name", METHODS)
def test_the_settings_reproduce_the_fit(name):
    known = {"error_variance": iter([0.1, 0.2, 0.1, 0.2, 0.1])} if METHODS[name].needs == "error_variance" else {}
    fit = cs.discover(DATA, name, **NON_DEFAULT_SETTINGS, **known)
    assert {
        key: fit.settings[key] for key in NON_DEFAULT_SETTINGS if METHODS[name].takes(key)
    }.items() <= NON_DEFAULT_SETTINGS.items()
    for candidate in (fit, fit.at(fit.path.error_variance[1])) if fit.grid else (fit,):
        assert summarize_fit(cs.discover(DATA, candidate.method, **candidate.settings)) == summarize_fit(candidate)
        assert summarize_fit(pickle.loads(pickle.dumps(candidate))) == summarize_fit(candidate)


def test_known_errors_are_recorded_by_name():
    fit = cs.pc(DATA, error_variance=np.array([0.1, 0.2, 0.3, 0.2, 0.1]))
    assert fit.settings["error_variance"] == dict(zip(DATA, [0.1, 0.2, 0.3, 0.2, 0.1], strict=True))
    assert cs.pc(DATA.iloc[:, ::-1], **fit.settings).graph == fit.graph


def test_a_fit_is_immutable():
    separate, gridded = cs.pc(DATA, error_variance=[0.1, 0.2, 0.1, 0.2, 0.1]), cs.frugal_pc(DATA)
    before = summarize_fit(separate), summarize_fit(gridded)
    errors, path = separate.error_variance, gridded.path
    errors.iloc[:], path.iloc[:] = 9, 9
    for container in (separate.settings, separate.settings["error_variance"], separate.fitted_at, gridded.grid.edges):
        with pytest.raises(TypeError):
            container[0] = 9
    with pytest.raises(FrozenInstanceError):
        gridded.fitted_at = 9
    assert (summarize_fit(separate), summarize_fit(gridded)) == before


@pytest.mark.parametrize("run", [cs.discover, cs.bootstrap, cs.perturbation_study])
@pytest.mark.parametrize(
    "bad", [{"grid": 0}, {"grid": True}, {"errors": "all"}, {"alpha": None}, {"alpha": 1}, {"seed": -1}, {"alfa": 0.1}]
)
def test_a_bad_setting_is_refused_first_even_if_unused(run, bad):
    with pytest.raises(cs.CausalSimError, match=next(iter(bad))):
        run("no table", "fci", **bad)


def test_an_unsupported_error_setting_is_never_ignored():
    for settings in ({"error_variance": 0.1}, {"at": 0.1}):
        with pytest.raises(cs.CausalSimError, match="fci cannot"):
            check_settings(settings, ["fci"])
    with pytest.raises(cs.CausalSimError, match="needs the true error_variance"):
        cs.discover(DATA, "aci")


@pytest.mark.parametrize("method", ["pc", "fci", "frugal_pc", "frugal_search"])
def test_a_depth_limit_is_reported_only_if_it_truncated_the_search(method):
    assert not cs.discover(DATA, method, max_depth=3).depth_limited
    truncated = cs.discover(DATA, method, max_depth=0)
    assert truncated.remarks[-1] == "The depth limit of 0 cut the search short; without it the graph may differ."


def test_remarks_on_conflicts_and_separate_errors():
    fit = cs.Fit(MODEL.dag, errors="separate", fitted_at={"A": 0.25, "E": np.nan}, conflicts=(("A", "C", "D"),))
    assert fit.remarks == (
        "Each variable has its own error variance: A 0.25.",
        "The error is not identified for E, which may have no effects.",
        "Colliders conflict, so the tests were overruled at 1 triple: A - C - D.",
    )


def test_warm_up_exits_cleanly_on_a_closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    process = subprocess.run(
        [sys.executable, "-m", "causalsim.discovery.warm_up"], stdout=writer, stderr=subprocess.PIPE
    )
    os.close(writer)
    assert (process.returncode, process.stderr) == (0, b"")
