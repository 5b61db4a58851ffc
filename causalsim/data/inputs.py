"""The forms of data that every public function accepts, and the arguments that name variables in them."""

import math
from numbers import Integral
from typing import Any, NamedTuple

import pandas as pd
from numpy.typing import ArrayLike

from causalsim.data.covariance import Covariance, split_labels, validate_axes
from causalsim.errors import CausalSimError, as_tuple, check_count, format_list

type Table = pd.DataFrame | Covariance


class PreparedData(NamedTuple):
    """The result of `prepare`. Every function that takes data accepts it as it is.

    Attributes
    ----------
    data
        The cleaned DataFrame, or the `Covariance` of the selected columns.
    notes
        One sentence for each row set or column that was dropped, recoded or transformed.
    """

    data: Any
    notes: list[str]


type Data = Table | PreparedData | ArrayLike
type CovarianceMatrix = Data


def as_table(data: Data, argument: str = "data") -> Table:
    """Return `data` as a DataFrame, or a `Covariance` of one, with text labels. The values are not validated."""
    data = data.data if isinstance(data, PreparedData) else data
    if not isinstance(data, Covariance):
        return as_rows(data, argument)
    matrix, names = split_labels(data.matrix, argument)
    validate_axes(matrix, names)
    return Covariance(pd.DataFrame(matrix).set_axis(names).set_axis(names, axis=1), data.n)


def as_rows(data: Data, argument: str = "data") -> pd.DataFrame:
    """Return `data` as a DataFrame with text labels, for a function that cannot work from a covariance."""
    data = data.data if isinstance(data, PreparedData) else data
    if isinstance(data, Covariance):
        raise CausalSimError(f"{argument} must be the rows themselves, not their covariance.")
    table, names = split_labels(data, argument)
    return table.set_axis(names, axis=1) if isinstance(table, pd.DataFrame) else pd.DataFrame(table, columns=names)


def as_exact_covariance(sigma: CovarianceMatrix) -> Covariance:
    """Return the population covariance `sigma` as data with an infinite sample size."""
    sigma = sigma.data if isinstance(sigma, PreparedData) else sigma
    matrix, names = split_labels(sigma.matrix if isinstance(sigma, Covariance) else sigma, "sigma")
    validate_axes(matrix, names)
    return Covariance(matrix, math.inf)


def as_variable(argument: str, value: object) -> str:
    """Return the variable name that `argument` holds, as text. An integer label is accepted."""
    if isinstance(value, bool) or not isinstance(value, str | Integral):
        raise CausalSimError(f"{argument} must be the name of one variable, not a {type(value).__name__}.")
    return value if isinstance(value, str) else str(check_count(argument, value, -(2**63)))


def as_variables(argument: str, values: object) -> tuple[str, ...]:
    """Return the variable names that `argument` holds, one or several, as text."""
    return tuple(as_variable(f"Each item of {argument}", value) for value in as_tuple(values))


def validate_disjoint(**arguments: str | tuple[str, ...]) -> None:
    """Require that no variable occurs twice among the values of `arguments`."""
    owners: dict[str, str] = {}
    for argument, names in arguments.items():
        for name in as_tuple(names):
            if owners.get(name) == argument:
                raise CausalSimError(f"{argument} must hold distinct variables; {name!r} is in it twice.")
            if name in owners:
                raise CausalSimError(
                    f"{format_list(arguments)} must be disjoint; {name!r} is in {owners[name]} and {argument}."
                )
            owners[name] = argument


def as_effect_query(treatment: object, outcome: object, given: object = ()) -> tuple[str, str, tuple[str, ...]]:
    """Return the arguments that every effect function shares, as text, validated to be disjoint."""
    x = as_variable("treatment", treatment)
    y = as_variable("outcome", outcome)
    covariates = as_variables("given", given)
    validate_disjoint(treatment=x, outcome=y, given=covariates)
    return x, y, covariates
