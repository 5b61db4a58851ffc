"""A covariance matrix with its sample size, as an input in place of rows of data."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from causalsim.data.validation import find_column_positions
from causalsim.errors import CausalSimError, as_tuple
from causalsim.graphs.graph import list_default_names


@dataclass(frozen=True, eq=False)
class Covariance:
    """A covariance or correlation matrix with its sample size, accepted wherever rows of data are not needed.

    Parameters
    ----------
    matrix
        A square DataFrame, such as `data.cov()`, or a 2-D array, whose variables are named X1, X2 and so on.
    n
        The sample size. With `math.inf` the matrix is taken as exact, and only partial correlations of zero count as
        conditional independence.
    """

    matrix: pd.DataFrame | ArrayLike
    n: float

    @property
    def columns(self) -> list[str]:
        """The names of the variables, as text."""
        return split_labels(self.matrix)[1]

    @property
    def shape(self) -> tuple[float, int]:
        """The sample size and the number of variables."""
        return self.n, len(self.columns)

    def select(self, columns: Iterable[str]) -> Covariance:
        """Return the covariance of the named `columns`, in that order."""
        matrix, labels = split_labels(self.matrix)
        validate_axes(matrix, labels)
        names = list(dict.fromkeys(map(str, as_tuple(columns))))
        positions = find_column_positions(labels, names)
        block = pd.DataFrame(matrix).iloc[positions, positions]
        return Covariance(block.set_axis(names).set_axis(names, axis=1), self.n)


def split_labels(table: object, argument: str = "data") -> tuple[pd.DataFrame | np.ndarray, list[str]]:
    """Return `table` as a DataFrame or a 2-D float array, and its column names: labels as text, or X1, X2, ..."""
    if isinstance(table, pd.DataFrame):
        return table, list(map(str, table.columns.tolist()))
    try:
        is_complex = np.iscomplexobj(table)  # type: ignore[arg-type]
        values = np.empty(0) if is_complex else np.ma.filled(np.ma.asarray(table, dtype=float), np.nan)
    except TypeError, ValueError, OverflowError:
        values = np.empty(0)
    if values.ndim != 2:
        raise CausalSimError(
            f"{argument} must be a table of numbers: a DataFrame, a 2-D array, the result of cs.prepare or a "
            f"cs.Covariance, unlike this {type(table).__name__}."
        )
    return values, list_default_names(values.shape[1])


def validate_axes(matrix: pd.DataFrame | np.ndarray, columns: list[str]) -> None:
    """Require a square `matrix` whose rows are labelled as its `columns` are, or only numbered."""
    if len(matrix) != len(columns):
        raise CausalSimError(f"A covariance matrix must be square, not {len(matrix)} × {len(columns)}.")
    if isinstance(matrix, pd.DataFrame):
        rows = list(map(str, matrix.index.tolist()))
        if rows != columns and rows != list(map(str, range(len(columns)))):
            raise CausalSimError(
                "A covariance matrix must have the same labels, in the same order, on rows and columns."
            )
