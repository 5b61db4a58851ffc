"""The method table, which describes every discovery method to the dashboard, sweeps and the command line.

A new method is a function under `@register_method` in a file of its own, and a row here. An option that no other method
has is defined in that row. Listing methods and options loads neither numba nor pandas.
"""

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from importlib import import_module
from typing import Any, Literal

from causalsim import limits
from causalsim.discovery.options import (
    ALPHA,
    COLLIDERS,
    ERROR_MODEL,
    ERRORS,
    GRID,
    INPUTS,
    MAX_DEPTH,
    READING,
    SELECTION,
    Option,
)
from causalsim.errors import CausalSimError, SelectionError, as_tuple, check_choice, format_list
lazy from causalsim.discovery.fit import Fit


@dataclass(frozen=True)
class Method:
    """One row of the table: `function` is in `module`, under `causalsim.discovery`, and returns a `graph_type` graph.

    `inputs` names the keys of `options.INPUTS` that it takes. A baseline `needs` what only a simulation provides: the
    true `"error_variance"`, given as that setting, or `"clean_data"` instead of the measured rows.
    """

    label: str
    description: str
    module: str
    function: str
    options: tuple[Option[Any], ...]
    _: KW_ONLY
    graph_type: Literal["cpdag", "pag"] = "cpdag"
    inputs: tuple[str, ...] = ()
    estimates_error: bool = False
    needs: Literal["error_variance", "clean_data"] | None = None
    max_variables: int | None = None

    @property
    def returns_pag(self) -> bool:
        return self.graph_type == "pag"

    def takes(self, setting: str) -> bool:
        return setting in self.inputs or any(option.name == setting for option in self.options)

    def check_size(self, variable_count: int) -> None:
        if self.max_variables is not None:
            limits.check_size(f"variables for {self.label}", variable_count, self.max_variables)


_PC = Method(
    "PC",
    "Tests independencies, and assumes no measurement error and no hidden confounder.",
    "constraint.basic",
    "pc",
    (ALPHA, MAX_DEPTH, COLLIDERS, READING),
    inputs=("error_variance", "knowledge"),
)
METHODS: Mapping[str, Method] = frozendict(
    pc=_PC,
    frugal_pc=Method(
        "Frugal-PC",
        "Runs PC after removing the amount of measurement error that leaves the fewest edges.",
        "constraint.frugal",
        "frugal_pc",
        (ALPHA, GRID, ERROR_MODEL, MAX_DEPTH, COLLIDERS, READING),
        inputs=("at", "knowledge"),
        estimates_error=True,
    ),
    frugal_search=Method(
        "Frugal search",
        "Looks for the graph and the measurement errors, equal or not, that together explain the data most cheaply.",
        "likelihood.frugal_search",
        "frugal_search",
        (ERRORS, ERROR_MODEL, MAX_DEPTH, READING),
        inputs=("seed", "knowledge"),
        estimates_error=True,
        max_variables=limits.LIKELIHOOD_VARIABLES,
    ),
    anchored_sp=Method(
        "Anchored-SP",
        "Finds the amount of measurement error and the order of the variables that leave the fewest edges.",
        "constraint.frugal",
        "anchored_sp",
        (ALPHA, GRID, ERROR_MODEL, READING),
        inputs=("at", "knowledge"),
        estimates_error=True,
        max_variables=limits.EXACT_SEARCH_VARIABLES,
    ),
    fci=Method(
        "FCI",
        "Tests independencies, and allows hidden confounders but no measurement error.",
        "constraint.basic",
        "fci",
        (ALPHA, MAX_DEPTH, SELECTION, READING),
        graph_type="pag",
        inputs=("knowledge",),
    ),
    frugal_fci=Method(
        "Frugal-FCI",
        "Runs FCI after removing the amount of measurement error that leaves the fewest edges.",
        "constraint.frugal",
        "frugal_fci",
        (ALPHA, GRID, ERROR_MODEL, MAX_DEPTH, SELECTION, READING),
        graph_type="pag",
        inputs=("at", "knowledge"),
        estimates_error=True,
    ),
    hidden_search=Method(
        "Hidden search",
        "Looks for the graph, hidden causes and measurement errors that together explain the data most cheaply.",
        "likelihood.hidden_search",
        "hidden_search",
        (ERRORS, ERROR_MODEL, MAX_DEPTH, READING),
        graph_type="pag",
        inputs=("seed", "knowledge"),
        estimates_error=True,
        max_variables=limits.HIDDEN_SEARCH_VARIABLES,
    ),
    aci=replace(
        _PC,
        label="PC with known η²",
        description="Runs PC after removing the true error variance.",
        needs="error_variance",
    ),
    oracle_pc=replace(
        _PC,
        label="PC on clean data",
        description="Runs PC on the rows as they were before any error.",
        needs="clean_data",
    ),
)
DATA_METHODS = tuple(name for name, method in METHODS.items() if not method.needs)
OPTIONS: Mapping[str, Option[Any]] = frozendict(
    {option.name: option for method in METHODS.values() for option in method.options}
)


def select_default_method(variable_count: int, settings: Iterable[str] = ()) -> str:
    """Return the default for a user's data: frugal search, the most accurate, or above its size limit Frugal-PC.

    If `settings` names an option that only Frugal-PC has, such as `alpha`, the result is Frugal-PC.
    """
    needs_tests = any(
        METHODS["frugal_pc"].takes(name) and not METHODS["frugal_search"].takes(name) for name in settings
    )
    return "frugal_pc" if needs_tests or variable_count > limits.LIKELIHOOD_VARIABLES else "frugal_search"


def check_settings(settings: Mapping[str, Any], methods: Iterable[str] = ()) -> frozendict[str, Any]:
    """Validate `settings` shared by several `methods`, and return them with each value converted to its option's type.

    An unknown name or an invalid value is an error even if none of `methods` would use it. A method ignores the options
    and the seed that it does not take, but never another of the `INPUTS`, since its result would then mislead.
    `selection="possible"` must be supported by at least one of them.

    >>> dict(check_settings({"alpha": 0.05, "grid": 20.0}, ["pc", "fci"]))
    {'alpha': 0.05, 'grid': 20}
    """
    checked = {}
    for name, value in settings.items():
        if name not in OPTIONS:
            check_choice("A setting", name, (*OPTIONS, *INPUTS))
        checked[name] = OPTIONS[name].check(value) if name in OPTIONS else INPUTS[name](value)
    for method in (methods := as_tuple(methods)):
        check_choice("method", method, METHODS)
        for name in INPUTS:
            if name != "seed" and checked.get(name) is not None and not METHODS[method].takes(name):
                supporting_methods = format_list(other for other in DATA_METHODS if METHODS[other].takes(name))
                raise CausalSimError(f"Only {supporting_methods} can be given {name}; {method} cannot.")
    if checked.get("selection") == "possible" and methods and not any(METHODS[m].takes("selection") for m in methods):
        supporting_methods = format_list(name for name, row in METHODS.items() if row.takes("selection"))
        raise SelectionError(f"Only {supporting_methods} can allow for selection; {format_list(methods)} cannot.")
    return frozendict(checked)


def discover(data: Any, method: str = "pc", *, progress: Any = None, **settings: Any) -> Fit:
    """Run a discovery method by name.

    Parameters
    ----------
    data
        A DataFrame, a 2-D array or a `Covariance`.
    method
        A name in `METHODS`. The baseline `"aci"` must be given `error_variance`.
    progress
        A callback that receives the completed fraction. It may raise to cancel the search.
    **settings
        Keywords of any method. Options that this one does not take are validated and then ignored.

    Returns
    -------
    Fit
        The result, which `discover(data, fit.method, **fit.settings)` reproduces.

    Raises
    ------
    CausalSimError
        If a setting is unknown or invalid, or the method cannot use a given `error_variance`, `at` or `selection`.

    Examples
    --------
    >>> import causalsim as cs
    >>> dict(cs.discover(cs.block_model(1, 3).sample(100), "fci", alpha=0.05, grid=20).settings)
    {'alpha': 0.05, 'max_depth': None, 'selection': 'none'}
    """
    check_choice("method", method, METHODS)
    row, checked = METHODS[method], check_settings(settings, method)
    if row.needs in INPUTS and row.needs not in checked:
        raise CausalSimError(f"{method} needs the true {row.needs}.")
    function = getattr(import_module(f"causalsim.discovery.{row.module}"), row.function)
    fit: Fit = function(data, progress=progress, **{name: checked[name] for name in checked if row.takes(name)})
    return fit if fit.method == method else replace(fit, method=method)
