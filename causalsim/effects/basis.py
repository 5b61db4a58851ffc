"""The design matrix of a flexible adjustment: indicators, natural cubic splines and pairwise products."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import accumulate, combinations, pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri
lazy from scipy.interpolate import CubicSpline

from causalsim import limits
from causalsim.effects.category_codes import MIN_ROWS_PER_LEVEL, LackOfFit, compute_lack_of_fit, is_integer_valued

# A numeric covariate with more distinct values gets a spline, and a nominal one enters no product.
MAX_DISCRETE_LEVELS = 12
# Past these, the covariates least correlated with the responses get no products or no curve.
MAX_PRODUCT_COLUMNS = 400
MAX_CURVES = 60
MIN_INTERIOR_KNOTS, MAX_INTERIOR_KNOTS = 3, 12
# In a larger table, only a covariate that shows a curve in this many rows gets more than the fewest knots.
SCREENING_ROWS = 5_000
SCREENING_ALPHA = 0.01
BATCH_ROWS = 4_096


class Term(NamedTuple):
    """`width` columns that enter a regression together. `evaluate` returns them for a slice of rows, transposed.

    A product holds its two `factors`.
    """

    covariates: frozenset[str]
    width: int
    evaluate: Callable[[slice], np.ndarray]
    is_required: bool = False
    factors: tuple[Term, ...] = ()

    @property
    def is_curve_product(self) -> bool:
        return any(not factor.is_required for factor in self.factors)


class Basis:
    """The `responses`, an intercept and the terms of `covariates`, as the numbered columns of one design matrix.

    The intercept, each numeric covariate and the indicators of each `nominal` one are required. Curves and products are
    candidates for `select_columns`. The matrix is evaluated in batches of rows, and never stored whole. For each
    pair of names in `curve_products`, the first's line times the second's square is a candidate too. Its product with
    a spline is not, since that extrapolates wherever the two do not overlap.
    """

    def __init__(
        self,
        covariates: Mapping[str, np.ndarray],
        nominal: Collection[str],
        responses: Sequence[np.ndarray],
        curve_products: Collection[tuple[str, str]] = (),
    ) -> None:
        self.row_count = len(responses[0])
        main_terms = [
            _build_main_term(name, values, name in nominal)
            for name, values in covariates.items()
            if values.min() < values.max()
        ]
        factors = [term for term in main_terms if term.width < MAX_DISCRETE_LEVELS]
        if len(factors) > MAX_CURVES or _count_product_columns(factors) > MAX_PRODUCT_COLUMNS:
            factors.sort(key=lambda term: _compute_relevance(term, responses), reverse=True)
        numeric = [term for term in factors if term.covariates.isdisjoint(nominal)][:MAX_CURVES]
        while _count_product_columns(factors) > MAX_PRODUCT_COLUMNS:
            factors.pop()
        curves = [curve for term in numeric for curve in _build_curves(term, responses)]
        lines = {name: term for term in main_terms for name in term.covariates}
        self.terms = [
            *(_build_stored_term(values) for values in responses),
            _build_stored_term(np.ones(self.row_count))._replace(is_required=True),
            *main_terms,
            *curves,
            *_build_code_indicators(
                {name: covariates[name] for name in lines if name not in nominal}, numeric, responses
            ),
            *(_multiply_terms(*pair) for pair in combinations(factors, 2)),
            *(
                _multiply_terms(lines[first], curve)
                for first, second in curve_products
                for curve in curves
                if second in curve.covariates and curve.width == 1
            ),
        ]
        self._response_count = len(responses)
        offsets = list(accumulate((term.width for term in self.terms), initial=0))
        self._columns = [np.arange(start, stop) for start, stop in pairwise(offsets)]
        self._term_indices = np.repeat(np.arange(len(self.terms)), np.diff(offsets))

    def get_columns(self, covariates: Collection[str]) -> tuple[np.ndarray, list[np.ndarray]]:
        """Return the required columns of an adjustment for `covariates`, and the columns of each candidate term."""
        required: list[np.ndarray] = []
        candidates: list[np.ndarray] = []
        for index in range(self._response_count, len(self.terms)):
            if self.terms[index].covariates.issubset(covariates):
                (required if self.terms[index].is_required else candidates).append(self._columns[index])
        return np.concatenate(required), candidates

    def get_term(self, column: int) -> Term:
        return self.terms[int(self._term_indices[column])]

    def evaluate_cofactor(self, column: int, name: str) -> np.ndarray:
        """Return what multiplies the line of the covariate `name` in the product at `column`."""
        (cofactor,) = (factor for factor in self.get_term(column).factors if name not in factor.covariates)
        return np.asarray(cofactor.evaluate(slice(None))[column - self._columns[self._term_indices[column]][0]], float)

    def evaluate(self, columns: np.ndarray) -> np.ndarray:
        """Return the transpose of the design matrix at `columns`, which must be sorted."""
        return next(self.iter_batches(columns, batch_size=self.row_count))

    def iter_batches(
        self, columns: np.ndarray, rows: range | None = None, batch_size: int = BATCH_ROWS
    ) -> Iterator[np.ndarray]:
        """Yield `evaluate(columns)` for consecutive batches of `rows`. Each batch overwrites the one before."""
        rows = range(self.row_count) if rows is None else rows
        indices, starts, counts = np.unique(self._term_indices[columns], return_index=True, return_counts=True)
        parts = []
        for index, start, count in zip(indices, starts, counts, strict=True):
            term, target = self.terms[index], slice(start, start + count)
            parts.append(
                (term, target, slice(None) if count == term.width else columns[target] - self._columns[index][0])
            )
        buffer = np.empty((len(columns), min(batch_size, len(rows))))
        for start in rows[::batch_size]:
            batch_rows = slice(start, min(start + batch_size, rows.stop))
            batch = buffer[:, : batch_rows.stop - start]
            for term, target, source in parts:
                batch[target] = term.evaluate(batch_rows)[source]
            yield batch

    def compute_gram(self, rows: range | None = None) -> np.ndarray:
        """Return the sums of products of all columns over `rows`."""
        columns = np.arange(len(self._term_indices))
        gram = np.zeros((len(columns), len(columns)))
        for batch in self.iter_batches(columns, rows):
            gram += batch @ batch.T
        return gram


def standardize_values(values: np.ndarray) -> np.ndarray:
    return np.asarray((values - values.mean()) / values.std())


def compute_spline_lack_of_fit(values: np.ndarray, responses: Sequence[np.ndarray]) -> LackOfFit:
    """Test a spline in the integers `values` against their indicators, if they have many levels and repeat."""
    levels, level_indices = np.unique(values, return_inverse=True)
    if not MAX_DISCRETE_LEVELS < len(levels) <= len(values) / MIN_ROWS_PER_LEVEL:
        return LackOfFit()
    line = _build_stored_term(levels := standardize_values(levels))
    spline = _build_spline(line, levels, min(len(levels) // 4, _count_interior_knots(len(values))))
    curve = np.vstack([np.ones(len(levels)), levels, spline.evaluate(slice(None))]).T
    return compute_lack_of_fit(level_indices, curve, responses)


def _build_code_indicators(
    covariates: Mapping[str, np.ndarray], lines: Sequence[Term], responses: Sequence[np.ndarray]
) -> Iterator[Term]:
    """Yield the indicators of each integer covariate whose spline misfits a response, alone or given `lines`."""
    integers = {name: np.unique(values) for name, values in covariates.items() if is_integer_valued(values)}
    if not (integers := {name: levels for name, levels in integers.items() if len(levels) > MAX_DISCRETE_LEVELS}):
        return
    targets = list(responses)
    if len(lines) > 1:
        design = np.vstack([line.evaluate(slice(None)) for line in lines])
        targets += list(responses - np.linalg.lstsq(design @ design.T, np.inner(design, responses))[0].T @ design)
    column_budget = min(limits.INDICATOR_COLUMNS, limits.INDICATOR_CELLS // len(responses[0]))
    p_values = {name: compute_spline_lack_of_fit(covariates[name], targets).p_value for name in integers}
    for name in sorted(integers, key=p_values.__getitem__):
        if p_values[name] < SCREENING_ALPHA and len(inner_levels := integers[name][1:-1]) <= column_budget:
            column_budget -= len(inner_levels)
            yield _build_indicators(frozenset([name]), covariates[name], inner_levels)


def _count_interior_knots(row_count: int) -> int:
    return int(min(round(row_count**0.25), MAX_INTERIOR_KNOTS))


def _build_stored_term(values: np.ndarray) -> Term:
    return Term(frozenset(), 1, lambda rows: values[None, rows])


def _build_indicators(covariates: frozenset[str], values: np.ndarray, levels: np.ndarray) -> Term:
    return Term(covariates, len(levels), lambda rows: values[rows] == levels[:, None])


def _build_main_term(name: str, values: np.ndarray, is_nominal: bool) -> Term:
    if is_nominal:
        return _build_indicators(frozenset([name]), values, np.unique(values)[1:])._replace(is_required=True)
    return _build_stored_term(standardize_values(values))._replace(covariates=frozenset([name]), is_required=True)


def _build_curves(line: Term, responses: Sequence[np.ndarray]) -> Iterator[Term]:
    """Yield what can bend a `line`: a square, and indicators of the inner levels or else a natural spline."""
    values = line.evaluate(slice(None))[0]
    if len(levels := np.unique(values)) > 3:
        yield _multiply_terms(line, line)
    if len(levels) > MAX_DISCRETE_LEVELS:
        spline = _build_spline(line, levels, _count_interior_knots(len(values)))
        is_needed = len(values) <= SCREENING_ROWS or _shows_curve(line, spline, responses)
        yield spline if is_needed else _build_spline(line, levels, MIN_INTERIOR_KNOTS)
    elif len(levels) > 2:
        yield _build_indicators(line.covariates, values, levels[1:-1])


def _build_spline(line: Term, levels: np.ndarray, interior_knot_count: int) -> Term:
    """Return the cardinal natural splines of the interior knots, which with `line` span all natural splines."""
    # Chebyshev spacing puts knots in the tails too. They are quantiles of the distinct values, which have no ties.
    quantiles = (1 - np.cos(np.linspace(0, np.pi, interior_knot_count + 2))) / 2
    knots = np.unique(levels[np.round(quantiles * (len(levels) - 1)).astype(int)])
    spline = CubicSpline(knots, np.eye(len(knots))[:, 1:-1], bc_type="natural")
    coefficients, intervals = spline.c[:3].reshape(-1, len(knots) - 2).T, list(pairwise(knots.tolist()))

    def evaluate_spline(rows: slice) -> np.ndarray:
        """Sum the change over each interval, which avoids the slow search for a value's interval in `spline`."""
        values = line.evaluate(rows)[0]
        powers = np.empty((3, len(intervals), values.size))
        cubes, squares, offsets = powers
        for offset, (low, high) in zip(offsets, intervals, strict=True):
            np.subtract(values.clip(low, high), low, out=offset)
        np.multiply(np.square(offsets, out=squares), offsets, out=cubes)
        return np.asarray(coefficients @ powers.reshape(-1, values.size))

    return Term(line.covariates, len(knots) - 2, evaluate_spline)


def _shows_curve(line: Term, spline: Term, responses: Sequence[np.ndarray]) -> bool:
    """Return whether `spline` improves on `line` for some response, in an evenly spaced subsample."""
    rows = slice(None, None, math.ceil(len(responses[0]) / SCREENING_ROWS))
    targets = np.array([response[rows] for response in responses])
    design = np.vstack([np.ones(targets.shape[1]), line.evaluate(rows), spline.evaluate(rows)])
    squares = (targets @ np.linalg.qr(design.T).Q) ** 2
    residual_variances = (np.vecdot(targets, targets) - squares[:, :2].sum(axis=1)) / targets.shape[1]
    return bool((squares[:, 2:].sum(axis=1) > chdtri(spline.width, SCREENING_ALPHA) * residual_variances).any())


def _multiply_terms(first: Term, second: Term) -> Term:
    width = first.width * second.width
    return Term(
        first.covariates | second.covariates,
        width,
        lambda rows: (first.evaluate(rows)[:, None] * second.evaluate(rows)).reshape(width, -1),
        factors=(first, second),
    )


def _count_product_columns(factors: Sequence[Term]) -> int:
    return (sum(term.width for term in factors) ** 2 - sum(term.width**2 for term in factors)) // 2


def _compute_relevance(term: Term, responses: Sequence[np.ndarray]) -> float:
    """Return the largest absolute correlation of a column of `term` with a response."""
    return float(np.abs(np.corrcoef(term.evaluate(slice(None)), responses)[: term.width, term.width :]).max())
