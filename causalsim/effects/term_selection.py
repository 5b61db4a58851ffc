"""Forward selection of regression terms from a Gram matrix, without another pass over the rows."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import solve_triangular
from scipy.linalg.lapack import dpstrf
from scipy.special import chdtri

from causalsim.data.collinearity import COLLINEARITY_TOLERANCE

# A term enters at this significance level, or at the lower one that admits `EXPECTED_FALSE_TERMS` by chance.
MAX_ALPHA = 0.01
EXPECTED_FALSE_TERMS = 0.2
ROWS_PER_SELECTED_COLUMN = 5
MAX_LEVERAGE_RATIO = 5.0
# A candidate column is redundant if the selected ones leave less than this share of its sum of squares.
CANDIDATE_TOLERANCE = 1e-8


def select_columns(
    gram: np.ndarray,
    responses: Sequence[int],
    required: np.ndarray,
    candidates: Sequence[np.ndarray],
    row_count: int,
    *,
    capacity: int | None = None,
    max_alpha: float = MAX_ALPHA,
) -> np.ndarray:
    """Return sorted, linearly independent columns: the `required`, and each candidate term that predicts a response.

    Each response is tested given the earlier ones. With the treatment and the outcome as `responses`, this is double
    selection (Belloni, Chernozhukov and Hansen 2014): a term is omitted only if it matters to neither. The number of
    terms is limited by `capacity`, an effective sample size that defaults to `row_count`.
    """
    columns = np.concatenate([responses, required, *candidates])
    residual = _scale_gram(gram[np.ix_(columns, columns)])
    start = len(responses) + len(required)
    selected = _sweep_columns(residual, np.arange(len(responses), start), COLLINEARITY_TOLERANCE)
    max_column_count = len(selected) + ((capacity or row_count) - len(selected)) // ROWS_PER_SELECTED_COLUMN
    widths = np.array([len(term) for term in candidates], int)
    starts, alpha = start + widths.cumsum() - widths, min(max_alpha, EXPECTED_FALSE_TERMS / max(len(widths), 1))
    # Terms of one width are tested as a stack.
    stacks = [starts[widths == width, None] + np.arange(width) for width in np.unique(widths)]
    while True:
        best_margin, best_term = 0.0, None
        for stack in stacks:
            if len(selected) + (width := stack.shape[1]) <= max_column_count:
                shares = _compute_explained_shares(residual, len(responses), stack)
                # The likelihood-ratio statistic, with Bartlett's factor.
                statistics = -(row_count - len(selected) - len(responses) - width / 2) * np.log1p(-shares)
                if (margin := statistics.max() - chdtri(width, alpha)) > best_margin:
                    best_margin, best_term = margin, stack[statistics.argmax()]
        if best_term is None or not (added := _sweep_columns(residual, best_term, CANDIDATE_TOLERANCE)):
            return np.sort(columns[selected])
        selected += added


def drop_extrapolating_terms(
    gram: np.ndarray, target_gram: np.ndarray, required: np.ndarray, candidates: Sequence[np.ndarray]
) -> list[np.ndarray]:
    """Return the `candidates` that a fit to the rows of `gram` can predict at the rows of `target_gram`.

    Both matrices hold means, not sums. A term's leverage ratio is 1 if the two sets of rows are alike.
    """
    required = find_independent_columns(gram, required)
    residuals = np.eye(len(gram))
    residuals[required] -= np.linalg.solve(gram[np.ix_(required, required)], gram[required])
    fitted, target = (residuals.T @ matrix @ residuals for matrix in (gram, target_gram))
    fitted += np.diag(CANDIDATE_TOLERANCE * target_gram.diagonal() + np.finfo(float).tiny)

    def compute_leverage_ratio(term: np.ndarray) -> float:
        return float(np.linalg.solve(fitted[term][:, term], target[term][:, term]).trace()) / len(term)

    return [term for term in candidates if compute_leverage_ratio(term) <= MAX_LEVERAGE_RATIO]


def find_independent_columns(gram: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return a sorted, linearly independent subset of `columns` with the same span."""
    scaled = _scale_gram(gram[np.ix_(columns, columns)])
    return np.sort(columns[_sweep_columns(scaled, np.arange(len(columns)), COLLINEARITY_TOLERANCE)])


def _scale_gram(gram: np.ndarray) -> np.ndarray:
    norms = np.sqrt(gram.diagonal())
    norms[norms == 0] = 1
    return np.asarray(gram / np.outer(norms, norms))


def _sweep_columns(residual: np.ndarray, columns: np.ndarray, tolerance: float) -> list[int]:
    """Partial `columns` out of the Gram matrix `residual` in place, and return those that were not redundant."""
    block = residual[np.ix_(columns, columns)]
    if block.diagonal().max() <= tolerance:
        return []
    factor, pivots, rank, _ = dpstrf(block, tol=tolerance, lower=True)
    kept = columns[pivots[:rank] - 1]
    loadings = solve_triangular(factor[:rank, :rank], residual[kept], lower=True, check_finite=False)
    residual -= loadings.T @ loadings
    return list(kept)


def _compute_explained_shares(residual: np.ndarray, response_count: int, stack: np.ndarray) -> np.ndarray:
    """Return the largest partial R² with a response of each term, whose columns are a row of `stack`."""
    ridge = CANDIDATE_TOLERANCE
    factor = np.linalg.cholesky(residual[:response_count, :response_count] + ridge * np.eye(response_count))
    products = residual[stack, :response_count] @ np.linalg.inv(factor).T
    blocks = residual[stack[:, :, None], stack[:, None, :]] + ridge * np.eye(stack.shape[1])
    return np.asarray((products * np.linalg.solve(blocks, products)).sum(axis=1).max(axis=1).clip(0, 1 - ridge))
