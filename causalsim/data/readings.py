"""The readings of a table: the ways to summarize columns that are incomplete, coarse or skewed.

- `"recorded"`: the values are the variables.
- `"latent"`: each column is an increasing function of a latent normal variable (a Gaussian copula).
- `"mixed"`: the same, but a binary column is itself the variable, as a treatment or a sex is.

Information that is lost to coarse or missing values counts as known measurement error. So the likelihood and the
calibrated tests allow for it with one sample size.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import compress

import numpy as np

from causalsim.data import copula
from causalsim.data.covariance import Covariance
from causalsim.data.encoding import MAX_ORDINAL_LEVELS, EncodedColumns, encode_columns
from causalsim.data.incomplete_rows import Moments, count_joint_rows, estimate_moments
from causalsim.data.inputs import Data, PreparedData
from causalsim.data.missing_values import select_rows
from causalsim.data.reading_scores import compute_dependence, compute_sparsity_scores, find_non_normal_columns
from causalsim.data.summary import (
    MAX_VARIANCE,
    READINGS,
    DataSummary,
    Reading,
    Recording,
    summarize_covariance,
    summarize_data,
    summarize_values,
)
from causalsim.data.validation import (
    MIN_ROWS,
    ColumnError,
    build_column_error,
    validate_column_names,
    validate_row_count,
    validate_variance_range,
)
from causalsim.errors import CausalSimError, CollinearError, format_list
from causalsim.parallel import Progress, one_blas_thread

# The χ² by which another reading must beat the recorded one, which keeps the data's units.
# Continuous columns need more evidence, since the scores of mildly skewed ones change little but the sampling noise.
COARSE_MARGIN, CONTINUOUS_MARGIN = 4.0, 30.0
# The factor by which normal scores can raise the dependence of linearly related values with skewed noise.
MAX_LINEAR_GAIN = 1.15
# A continuous column is coarse if one value has this share of its rows, as at a detection limit.
MIN_TIED_SHARE = 0.1
# The recorded values are unusable if their scores show this multiple of their dependence, plus this χ².
HIDDEN_DEPENDENCE_RATIO, HIDDEN_DEPENDENCE_MARGIN = 2.0, 30.0
# An eigenvalue of an EM estimate below this may stand for exact collinearity, which EM only approaches.
SUSPECT_EIGENVALUE, MAX_SUSPECT_COUNT = 0.02, 3


class TableReadings:
    """The validated columns of `data` that are not nominal, and their summary under each reading."""

    def __init__(
        self, data: Data | DataSummary, *, keep_rows: bool = True, allow_nominal: bool = True, progress: Progress = None
    ) -> None:
        data = data.data if isinstance(data, PreparedData) else data
        self._keep_rows, self._progress = keep_rows, progress
        self._summaries: dict[Reading, DataSummary] = {}
        self._table: EncodedColumns | None = None
        self._plain: DataSummary | None = None
        self._kinds: dict[str, list[str]] = {}
        self._scores: tuple[Moments, list[copula.Margin]] | None = None
        self.nominal: tuple[str, ...] = ()
        if isinstance(data, Covariance | DataSummary):
            self._plain = summarize_data(data)
            return
        table = encode_columns(data)
        if "nominal" in table.types:
            validate_column_names(table.names)
            is_kept = [kind != "nominal" for kind in table.types]
            self.nominal = tuple(name for name, kind in zip(table.names, table.types, strict=True) if kind == "nominal")
            if not allow_nominal:
                raise ColumnError(
                    f"A linear model cannot hold nominal categories, which have no order: {format_list(self.nominal)}. "
                    "Leave those nodes out, or declare the order of the categories.",
                    self.nominal,
                    "not numbers",
                )
            if sum(is_kept) < 2:
                raise CausalSimError(f"Discovery needs at least 2 variables. {_describe_nominal(self.nominal)}.")
            table = _take_columns(table, np.flatnonzero(is_kept).tolist())
        try:
            self._plain = summarize_values(table.values, table.names, keep_rows=keep_rows)
        except ColumnError as error:
            if error.fault != "missing":
                raise
            table = _validate_incomplete_rows(table)
        self._table = table
        if set(table.types) != {"continuous"}:
            for kind in ("ordinal", "binary"):
                self._kinds[kind] = [
                    name for name, other in zip(table.names, table.types, strict=True) if other == kind
                ]
            table = _take_columns(table, [index for index, kind in enumerate(table.types) if kind == "continuous"])
        self._kinds["non-normal"] = [table.names[index] for index in find_non_normal_columns(table.values)]

    @cached_property
    def candidates(self) -> tuple[Reading, ...]:
        """The readings that differ for this table, the recorded one first."""
        if not (present := {kind for kind, names in self._kinds.items() if names}):
            return ("recorded",)
        try:
            self._compute_scores()
        except CollinearError:  # as for a column and its logarithm, which are one latent variable
            return ("recorded",)
        return ("recorded", "mixed", "latent") if present > {"binary"} else ("recorded", "latent")

    @property
    def is_dependence_hidden(self) -> bool:
        """Whether skew or outliers hide most of the dependence from the recorded values, so that tests miss it."""
        if len(self.candidates) == 1:
            return False
        recorded, scores = self._dependences
        return scores > HIDDEN_DEPENDENCE_RATIO * recorded + HIDDEN_DEPENDENCE_MARGIN

    def select_reading(self) -> Reading:
        """Return the reading with the best penalized fit. It depends on neither a method nor a graph.

        The normal scores of a Gaussian copula are more correlated than any other transform (Lancaster 1957). So a
        loss of dependence counts against the scores, and a large gain for them, besides the sparsity.
        """
        if len(candidates := self.candidates) == 1:
            return "recorded"
        summaries = list(map(self.summarize, candidates))
        orders = [np.argsort(np.array(summary.names)) for summary in summaries]
        with one_blas_thread:
            scores = compute_sparsity_scores(
                [summary.correlation[np.ix_(order, order)] for summary, order in zip(summaries, orders, strict=True)],
                [summary.known_error_shares[order] for summary, order in zip(summaries, orders, strict=True)],
                summaries[0].n,
            )
        recorded, transformed = self._dependences
        scores[0] += min(transformed - recorded, 0) + max(transformed - MAX_LINEAR_GAIN * recorded, 0)
        scores[0] -= COARSE_MARGIN if "ordinal" in self._kinds else CONTINUOUS_MARGIN
        return candidates[int(np.argmin(np.round(scores, 6)))]

    def summarize(self, reading: Reading | str = "auto") -> DataSummary:
        """Return the summary under `reading`, or for `"auto"` under the selected one."""
        if reading not in READINGS:
            reading = self.select_reading()
        if reading not in self._summaries:
            if reading == "recorded" and self._plain and not self.nominal and not any(self._kinds.values()):
                return self._plain
            if self._table is None:
                raise CausalSimError(f"reading={reading!r} needs the rows themselves, not their covariance.")
            with one_blas_thread:
                self._summaries[reading] = self._build_summary(self._table, reading)
        return self._summaries[reading]

    def _build_summary(self, table: EncodedColumns, reading: Reading) -> DataSummary:
        description, ones = self._describe_reading(table, reading), np.ones(len(table.names))
        if reading == "recorded" and self._plain:
            return replace(self._plain, recording=Recording(reading, description, ones, ones))
        names, n = self._sorted.names, len(table.values)
        if reading == "recorded":
            moments = self._recorded_moments
            correlation, variances, resolution = moments.correlation, moments.variances, ones
        else:
            moments, margins = self._compute_scores()
            if reading == "mixed":
                kinds = zip(margins, self._sorted.types, strict=True)
                margins = [copula.EXACT_MARGIN if kind == "binary" else margin for margin, kind in kinds]
            resolution = np.array([margin.reliability for margin in margins])
            correlation, variances = copula.correct_correlation(moments.correlation, margins, n), 1 / resolution
        std = np.sqrt(variances)
        sigma = (correlation + np.diag(moments.noise)) * np.outer(std, std)
        summary = summarize_covariance(sigma, names, table.names, n, table.values if self._keep_rows else None)
        positions = {name: index for index, name in enumerate(names)}
        order = [positions[name] for name in summary.names]
        rows = None
        if self._keep_rows:
            # Each observed residual is weighted by the inverse of its probability, which adds the variance `noise`.
            rows = (moments.rows + moments.rows @ (np.linalg.inv(moments.correlation) * moments.noise))[:, order]
        completeness = 1 / (1 + moments.noise[order])
        return replace(summary, recording=Recording(reading, description, resolution[order], completeness, rows))

    @cached_property
    def _sorted(self) -> EncodedColumns:
        """The columns by name, so that no rounding depends on their order."""
        assert self._table is not None
        return _take_columns(self._table, sorted(range(len(self._table.names)), key=self._table.names.__getitem__))

    @cached_property
    def _recorded_moments(self) -> Moments:
        moments = estimate_moments(self._sorted.values, self._progress)
        _validate_rank(self._sorted.values, self._sorted.names, moments.correlation)
        return moments

    def _compute_scores(self) -> tuple[Moments, list[copula.Margin]]:
        if self._scores:
            return self._scores
        scores, margins = np.empty(self._sorted.values.shape, order="F"), []
        for index, kind in enumerate(self._sorted.types):
            scores[:, index], shares = copula.compute_scores(self._sorted.values[:, index])
            # A continuous column with few values was declared so.
            is_coarse = kind != "continuous" or (len(shares) > MAX_ORDINAL_LEVELS and shares.max() >= MIN_TIED_SHARE)
            margins.append(copula.compute_margin(shares) if is_coarse else copula.EXACT_MARGIN)
        with one_blas_thread:
            moments = estimate_moments(scores, self._progress)
            _validate_rank(scores, self._sorted.names, moments.correlation)
        self._scores = moments, margins
        return self._scores

    @cached_property
    def _dependences(self) -> tuple[float, float]:
        """The χ² against independence of the recorded values, and of their normal scores."""
        with one_blas_thread:
            recorded, n = self._plain or self._recorded_moments, len(self._sorted.values)
            scores = self._compute_scores()[0]
            return compute_dependence(recorded.correlation, n), compute_dependence(scores.correlation, n)

    def _describe_reading(self, table: EncodedColumns, reading: Reading) -> str:
        counts = {kind: len(names) for kind, names in self._kinds.items() if names}
        binary_count = counts.pop("binary", 0) if reading == "mixed" else 0
        kinds = format_list(f"{count:,} {kind}" for kind, count in counts.items())
        sentence = f"The columns ({kinds}) were read as " if kinds else "The columns were read as "
        sentence += "recorded" if reading == "recorded" else "records of standardized latent normal variables"
        sentence += f", and {binary_count:,} binary as recorded" * bool(binary_count)
        if not self._plain:
            complete_count = len(table.values) - int(np.isnan(table.values).any(axis=1).sum())
            sentence += f", from {complete_count:,} complete and {len(table.values) - complete_count:,} incomplete rows"
        return sentence + (f"; {_describe_nominal(self.nominal)}." if self.nominal else ".")


def _describe_nominal(names: Sequence[str]) -> str:
    verb = "is" if len(names) == 1 else "are"
    return f"{format_list(names, 6)} {verb} left out, since nominal categories have no order"


def _take_columns(table: EncodedColumns, indices: list[int]) -> EncodedColumns:
    return EncodedColumns(
        table.values[:, indices],
        [table.names[index] for index in indices],
        tuple(table.types[index] for index in indices),
        tuple(table.levels[index] for index in indices),
    )


def _validate_incomplete_rows(table: EncodedColumns) -> EncodedColumns:
    """Return `table` without its empty rows, if the rest determine every correlation."""
    values, names = table.values, table.names
    if (is_infinite := np.isinf(values).any(axis=0)).any():
        columns = list(compress(names, is_infinite))
        raise ColumnError(f"Infinite values in {format_list(columns)}. Replace them by NaN.", columns, "missing")
    values = values[select_rows(np.isnan(values))]
    validate_row_count(len(values), len(names), MIN_ROWS)
    counts = count_joint_rows(np.isnan(values))
    if (is_sparse := counts.diagonal() < MIN_ROWS).any():
        columns = list(compress(names, is_sparse))
        raise ColumnError(f"Fewer than {MIN_ROWS} values in {format_list(columns)}; leave out.", columns, "missing")
    if len(pairs := np.argwhere(np.triu(counts < MIN_ROWS))):
        columns = [names[index] for index in pairs[0]]
        raise ColumnError(
            f"{format_list(columns)} are observed together in fewer than {MIN_ROWS} rows, so their correlation is "
            "unknown. Leave one of them out.",
            columns,
            "missing",
        )
    with np.errstate(all="ignore"):
        ranges = np.nanmax(values, axis=0) - np.nanmin(values, axis=0)
        if not ranges.all():
            raise build_column_error("constant", compress(names, ranges == 0))
        validate_variance_range(ranges**2, names, MAX_VARIANCE)
    return table._replace(values=values)


def _validate_rank(values: np.ndarray, names: Sequence[str], correlation: np.ndarray) -> None:
    """Raise `CollinearError` if some columns are collinear in the rows in which they are all observed."""
    eigenvalues, vectors = np.linalg.eigh(correlation)
    for loadings in np.abs(vectors.T[eigenvalues < SUSPECT_EIGENVALUE][:MAX_SUSPECT_COUNT]):
        is_member = loadings > 0.02 * loadings.max()
        rows = values[:, is_member][~np.isnan(values[:, is_member]).any(axis=1)]
        if len(rows) >= rows.shape[1] + MIN_ROWS and np.ptp(rows, axis=0).all():
            summarize_values(rows, list(compress(names, is_member)))
