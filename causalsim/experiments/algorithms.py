"""Resolution of a sweep's methods, built-in or user-defined, and of the options that each accepts."""

import inspect
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial
from typing import Any

from causalsim import limits
from causalsim.discovery.methods import METHODS, OPTIONS, Method
from causalsim.errors import CausalSimError, check_choice, format_list
from causalsim.experiments.axes import MAX_LABEL_LENGTH, to_bounded_list
from causalsim.experiments.imported_method import ImportedMethod
from causalsim.scenarios.scenario import Scenario

# A function from a DataFrame and keyword options to a Graph or a Fit.
type Algorithm = Callable[..., Any]
type Methods = Iterable[str | Algorithm] | Mapping[str, str | Algorithm]
# The value of the `method` column in the rows that hold a model's figures.
MODEL = "model"
EMPTY = "empty"
BUILT_IN: Mapping[str, Method] = frozendict(
    {
        **METHODS,
        EMPTY: Method("Empty graph", "Finds no edge. A method that does no better has learnt nothing.", "", "", ()),
    }
)


def resolve_methods(methods: Methods, directory: str | None) -> frozendict[str, str | Algorithm]:
    """Map each method's name to a built-in name or a callable.

    `directory` is searched for a `module:function` reference. If it is None, such references are never imported.
    """
    values = methods.values() if isinstance(methods, Mapping) else methods
    resolved = [
        _resolve_method(method, directory)
        for method in to_bounded_list("methods", values, "methods", limits.SWEEP_METHODS)
    ]
    names = methods if isinstance(methods, Mapping) else [getattr(m, "__name__", serialize_method(m)) for m in resolved]
    by_name = frozendict(zip(map(str, names), resolved, strict=True))
    if len(by_name) < len(resolved) or MODEL in by_name:
        raise CausalSimError(
            f"methods must have distinct names other than {MODEL!r}, not {format_list(names)}. "
            "Pass a mapping from name to method."
        )
    limits.check_size("characters in a method's name", max(map(len, by_name), default=0), MAX_LABEL_LENGTH)
    return by_name


def serialize_method(method: str | Algorithm) -> str | Algorithm:
    """Return the string that names `method` in a study file, or `method` itself if it has none."""
    return method.reference if isinstance(method, ImportedMethod) else method


def find_user_parameters(methods: Collection[str | Algorithm], names: Iterable[str]) -> frozenset[str]:
    """Return the `names` that only user-defined methods accept, and that causalsim therefore cannot validate."""
    functions = [method for method in methods if callable(method)]
    # The signature of code that is not imported is unknown, so it may accept any name.
    is_unknown = any(isinstance(method, ImportedMethod) and method.directory is None for method in functions)
    accepted = set(names) if is_unknown else get_accepted_options(functions).intersection(names)
    built_in = get_accepted_options(method for method in methods if not callable(method))
    return frozenset(accepted - built_in - {*Scenario.model_fields, "knowledge"})


def get_accepted_options(methods: Iterable[str | Algorithm]) -> set[str]:
    """Return the names of the options that at least one of `methods` accepts."""
    accepted = set[str]()
    for method in methods:
        accepted.update(
            _get_keyword_parameters(method)
            if callable(method)
            else (option.name for option in BUILT_IN[method].options)
        )
    return accepted


def make_keyword_binder(function: Algorithm, varied: Collection[str]) -> Callable[[Mapping[str, Any]], dict[str, Any]]:
    """Return a function from a cell's settings to the keyword arguments of the user-defined `function`.

    A keyword bound by `functools.partial` is overridden only if it is in `varied`. A built-in option that is unset, and
    has no default in the signature of `function`, gets the option's default.
    """
    parameters = _get_keyword_parameters(function)
    fixed = function.keywords.keys() - varied if isinstance(function, partial) else set()
    defaults = {
        name: option.default
        for name, option in OPTIONS.items()
        if name in parameters and parameters[name].default is inspect.Parameter.empty
    }
    settable = parameters.keys() - fixed
    return lambda settings: defaults | {name: value for name, value in settings.items() if name in settable}


def _get_keyword_parameters(function: Algorithm) -> dict[str, inspect.Parameter]:
    """Return the keyword parameters of `function` after its data. `**kwargs` is excluded: it may ignore them."""
    function = function.function if isinstance(function, ImportedMethod) else function
    try:
        _, *parameters = inspect.signature(function).parameters.values()
    except TypeError, ValueError:
        return {}
    by_keyword = (
        parameter
        for parameter in parameters
        if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
    )
    return {parameter.name: parameter for parameter in by_keyword}


def _resolve_method(method: Any, directory: str | None) -> Any:
    """Replace a built-in function by its name, so that it gets the repeat's seed and a study file can store it."""
    if isinstance(method, str) and ":" in method:
        return ImportedMethod(method, directory)
    if str(getattr(method, "__module__", "")).startswith("causalsim.discovery"):
        method = method.__name__
    if not callable(method):
        check_choice("Each item of methods", method, BUILT_IN)
    return method
