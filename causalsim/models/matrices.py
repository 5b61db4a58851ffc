"""Checks and small operations on one matrix or a stack of them."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from causalsim.errors import CausalSimError, CollinearError


def is_array_like(value: object) -> bool:
    """Return whether `value` has at least one dimension. Unlike `np.ndim`, this accepts a ragged list."""
    return isinstance(value, Iterable) and not isinstance(value, str) and getattr(value, "ndim", 1) > 0


def validate_square(name: str, matrix: ArrayLike) -> np.ndarray:
    try:
        values = np.asarray(matrix, dtype=float)
    except TypeError, ValueError, OverflowError:
        raise CausalSimError(f"{name} must be a matrix of numbers.") from None
    if values.ndim < 2 or values.shape[-1] != values.shape[-2] or not values.size:
        raise CausalSimError(f"{name} must be a square matrix over at least one variable, not of shape {values.shape}.")
    if not np.isfinite(values).all():
        raise CausalSimError(f"{name} has missing or infinite entries.")
    return values


def validate_positive_definite(name: str, matrix: ArrayLike) -> np.ndarray:
    values = validate_square(name, matrix)
    if (np.abs(values - values.mT).max(axis=(-2, -1)) > 1e-8 * np.abs(get_diagonal(values)).max(axis=-1)).any():
        raise CausalSimError(f"{name} must be symmetric.")
    try:
        np.linalg.cholesky(values)
    except np.linalg.LinAlgError:
        raise CollinearError(f"{name} is not positive definite, or is too close to singular to work with.") from None
    return values


def as_read_only(values: ArrayLike, dtype: type = float) -> np.ndarray:
    """Return a read-only view of `values`, for arrays that an immutable object holds."""
    view: np.ndarray = np.asarray(values, dtype=dtype).view()
    view.flags.writeable = False
    return view


def with_labels_of[Matrix: (pd.DataFrame, np.ndarray)](original: Matrix, values: np.ndarray) -> Matrix:
    if isinstance(original, pd.DataFrame):
        return pd.DataFrame(values, index=original.index, columns=original.columns)
    return values


def label_matrix(matrix: np.ndarray, names: Iterable[str]) -> pd.DataFrame:
    return pd.DataFrame(matrix, index=build_index(names := tuple(names)), columns=build_index(names), copy=False)


def build_index(names: tuple[str, ...]) -> pd.Index:
    """Return a copy of a cached index, since pandas takes longer to build one than a small sample takes to draw."""
    return _get_cached_index(names).copy(deep=True)


@lru_cache(maxsize=64)
def _get_cached_index(names: tuple[str, ...]) -> pd.Index:
    return pd.Index(list(names))


def get_diagonal(matrix: np.ndarray) -> np.ndarray:
    return matrix.diagonal(0, -2, -1)


def scale_to_unit_diagonal(matrix: np.ndarray) -> np.ndarray:
    """Scale a covariance matrix to correlations. The scales are multiplied first, which preserves exact symmetry."""
    scale = get_diagonal(matrix) ** -0.5
    return matrix * (scale[..., None] * scale[..., None, :])
