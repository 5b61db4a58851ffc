"""The CSV results file, which a running study appends to and an interrupted study resumes from."""

import csv
import math
import os
import warnings
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from io import BytesIO, StringIO
from itertools import product
from pathlib import Path
from random import Random
from typing import NamedTuple

import pandas as pd
from filelock import FileLock, Timeout

from causalsim import limits
from causalsim.errors import CausalSimError, format_value
from causalsim.experiments.backends import Batcher, execute_batches
from causalsim.experiments.provenance import compute_study_id, get_provenance
from causalsim.experiments.runs import Row, Task, get_result_columns, iter_missing_tasks
from causalsim.experiments.study import STATISTICS, TEXT_COLUMNS, Study
from causalsim.experiments.study_record import RESTART_HINT, StudyRecord
from causalsim.experiments.tables import get_axis_columns, get_outcome_columns
from causalsim.experiments.worker import SweepStopped
from causalsim.formats.file_io import Source, is_stream, read_bytes, remove_abandoned_files, write_files
from causalsim.formats.spreadsheets import escape_formula

# The number of rows recomputed to verify that a file without a record belongs to the study.
VERIFIED_ROW_COUNT = 24
# The `graph` cell of a large estimate exceeds the csv module's default limit.
csv.field_size_limit(max(csv.field_size_limit(), limits.RESULTS_BYTES))


class ResultLine(NamedTuple):
    number: int
    text: bytes
    failed: bool


class ParsedResults(NamedTuple):
    """A results file's `table`, and a sentence on its missing rows, which is empty if none is known to be missing."""

    table: pd.DataFrame
    incomplete_message: str


# Keyed by run index and method.
ResultLines = dict[tuple[int, str], ResultLine]


def run_to_file(
    study: Study,
    path: Path,
    *,
    restart: bool = False,
    retry: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Generator[tuple[int, int]]:
    """Append the missing rows to `path`. Yield the counts of finished and failed rows, initially and after each batch.

    The file may hold any of the study's rows, in any order. With `retry`, its failed rows are computed again.
    """
    if is_stream(path):
        raise CausalSimError(f"A sweep needs a file that it can resume from, which {path} is not.")
    record, column_names = StudyRecord(study, path), get_result_columns(study)
    header, existing, provenance = _format_csv_lines([column_names]), ResultLines(), get_provenance(study)
    with _lock_results(path):
        if path.exists() and not restart:
            if record.path.exists():
                record.verify()
                existing = _read_result_lines(study, path)
                if retry and any(line.failed for line in existing.values()):
                    existing = {key: line for key, line in existing.items() if not line.failed}
                    write_files([(path, header + _join_lines(existing))])
                _repair_last_line(path)
            elif existing := _verify_unrecorded_rows(record, path, jobs, scheduler):
                write_files([(record.path, record.to_json()), (path, header + _join_lines(existing))])
        remove_abandoned_files(path.resolve().parent)
        done_count, failure_count = len(existing), sum(line.failed for line in existing.values())
        yield done_count, failure_count
        tasks = iter_missing_tasks(study, lambda run, method: (run, method) in existing)
        batcher = Batcher(tasks, study.run_count - done_count // study.rows_per_run)
        with closing(execute_batches(study, batcher, jobs, scheduler)) as batches:
            for batch in batches:
                lines = _format_csv_lines(map((row | provenance).get, column_names) for row in batch.rows)
                has_new_code = record.add_code_hashes(batch.code_hashes)
                if not done_count:  # Old results are replaced only after the first new batch.
                    write_files([(record.path, record.to_json()), (path, header + lines)])
                else:
                    write_files([(record.path, record.to_json())] if has_new_code else [])
                    _append_lines(path, lines)
                done_count += len(batch.rows)
                failure_count += sum("failure" in row for row in batch.rows)
                yield done_count, failure_count


def _join_lines(lines: ResultLines) -> str:
    return "".join(line.text.decode(errors="replace").rstrip("\r\n") + "\n" for line in lines.values())


def read_results(source: Source, study: Study | None = None) -> pd.DataFrame:
    """Read a sweep's results file, with a warning if it is incomplete.

    Rows are counted against `study`, or else against the `.study.json` file beside `source`. With neither, only a
    truncated line or an incomplete grid shows that rows are missing.

    Parameters
    ----------
    source
        The path of the CSV file, or a binary file object.
    study
        If given, every row must be one of its runs, and the axis labels get the types that they have in it.

    Returns
    -------
    DataFrame
        The table, as `sweep` returns it.

    Raises
    ------
    CausalSimError
        If the file is not a results file, holds a run twice, or does not match `study` or the record.

    Examples
    --------
    >>> import causalsim as cs
    >>> from io import BytesIO
    >>> table = cs.sweep(cs.Scenario(blocks=2), {"n": [100, 400]}, ["empty"], repeats=1, jobs=1)
    >>> cs.read_results(BytesIO(table.to_csv(index=False).encode())).n.tolist()
    [100, 400]
    """
    content = read_bytes(source, limits.RESULTS_BYTES)
    table, message = parse_results(content, study)
    if study is None and isinstance(source, str | os.PathLike):
        record_path = Path(f"{os.fspath(source)}.study.json").expanduser()
        try:
            if record_path.exists():
                recorded, message = parse_results(content, Study.load(record_path))
                table = table.reindex(columns=recorded.columns).assign(held_fixed=recorded.held_fixed)
        except CausalSimError as error:
            raise CausalSimError(f"{error} The study is the one in {record_path}; remove it if it is wrong.") from None
    if message:
        warnings.warn(message, stacklevel=2)
    return table


def parse_results(content: bytes, study: Study | None = None) -> ParsedResults:
    """Parse the `content` of a results file, as `read_results` does, but return the warning."""
    complete_lines = _normalize_last_line(content)
    try:
        table = pd.read_csv(BytesIO(complete_lines), dtype=str, keep_default_na=False, index_col=False)
        axes, outcomes = get_axis_columns(table), get_outcome_columns(table)
        for name in (*outcomes, *table.columns.intersection(["pairs"])):
            table[name] = _parse_numeric_column(table[name], float)
        for name in ("repeat", "seed"):
            table[name] = _parse_numeric_column(table[name], int)
    except (ValueError, KeyError) as error:
        raise CausalSimError(f"This is not a sweep's results file. {error!s:.200}") from error
    if table.empty or not outcomes or {*axes} & {*STATISTICS, "method", "truth", "failure", *outcomes}:
        raise CausalSimError("This file holds no results of a sweep.")
    for name in (*axes, "method"):
        if study is None:
            labels = {
                text: _unescape_text(text) if name == "method" else _parse_label(text) for text in table[name].unique()
            }
        else:
            expected_labels = study.row_methods if name == "method" else study.vary.get(name, ())
            by_value = {_parse_cell(_format_cell(label)): label for label in expected_labels}
            labels = {text: by_value.get(_parse_cell(text)) for text in table[name].unique()}
        table[name] = pd.Series([labels[text] for text in table[name].tolist()])
    if study is not None:
        _check_rows_match_study(table, study)
    if table.duplicated([*axes, "repeat", "method"]).any():
        raise CausalSimError("The file holds a run twice: two rows have the same cell, repeat and method.")
    table = table.assign(
        **{name: table[name].mask(table[name] == "") for name in table.columns.intersection(["truth", *TEXT_COLUMNS])}
    )
    if study is not None and "held_fixed" not in table:  # Releases before 0.3.0 did not write it.
        table.insert(len(table.columns) - 1, "held_fixed", get_provenance(study)["held_fixed"])
    return ParsedResults(table, _describe_missing_rows(table, study, len(complete_lines) < len(content.rstrip())))


def _describe_missing_rows(table: pd.DataFrame, study: Study | None, is_truncated: bool) -> str:
    if study is not None:
        expected_count = study.run_count * study.rows_per_run
    else:
        grid_size = math.prod(table[name].nunique(dropna=False) for name in (*get_axis_columns(table), "method"))
        expected_count = max(grid_size * table.repeat.nunique(), len(table) + is_truncated)
    if len(table) >= expected_count:
        return ""
    return f"These results are incomplete: {len(table):,} of {'at least ' * (study is None)}{expected_count:,} rows."


def _normalize_last_line(content: bytes) -> bytes:
    """Add the newline that a complete last row lacks, or remove a last row that an interrupted write truncated."""
    end = content.rfind(b"\n") + 1
    header, cells = _parse_csv_line(content[: content.find(b"\n") + 1]), _parse_csv_line(content[end:])
    # A failed run has no value from `truth` on, so without its message it is truncated.
    outcome_cells = list(zip(header, cells, strict=False))[header.index("truth") :] if "truth" in header else []
    has_values = any(cell != "" for name, cell in outcome_cells if name not in ("study_id", "held_fixed"))
    has_open_quote = content.count(b'"', end) % 2
    return content + b"\n" if has_values and len(cells) == len(header) and not has_open_quote else content[:end]


def _repair_last_line(path: Path) -> None:
    """Apply `_normalize_last_line` to the file, so that rows can be appended."""
    content = path.read_bytes()
    if (size := len(_normalize_last_line(content))) > len(content):
        _append_lines(path, "\n")
    else:
        os.truncate(path, size)


def _parse_numeric_column(cells: pd.Series, dtype: type[float | int]) -> pd.Series:
    """Convert the text in `cells` to `dtype`. An empty cell is a missing value, which only a float can be."""
    try:
        numbers = cells.mask(cells == "").astype(dtype)
    except (ValueError, OverflowError) as error:
        expected = "64-bit integers" if dtype is int else "numbers"
        raise CausalSimError(f"The column {cells.name!s:.60} must hold {expected}: {error}.") from error
    # A figure may be "inf", but a numeral that parses as infinite has overflowed.
    if overflowed := [text for text in cells[numbers.abs() == math.inf] if "inf" not in text.lower()]:
        raise CausalSimError(f"The column {cells.name!s:.60} holds {format_value(overflowed[0])}, which overflows.")
    return numbers


def _check_rows_match_study(table: pd.DataFrame, study: Study) -> None:
    """Raise unless every row is a run of `study`. Labels that it does not have are missing values in `table`."""
    prefix = "These results are not that study's"
    if (axes := get_axis_columns(table)) != list(study.vary):
        raise CausalSimError(f"{prefix}: their axes are {format_value(axes)}, not {format_value(list(study.vary))}.")
    is_valid = table[[*axes, "method"]].notna()
    is_valid["repeat"] = table.repeat.between(0, study.repeats - 1)
    is_valid["seed"] = table.seed == study.get_seed(0) + table.repeat
    if "study_id" in table:
        is_valid["study_id"] = table.study_id == compute_study_id(study)
    for name, column in is_valid.items():
        if not column.all():
            raise CausalSimError(f"{prefix}: row {column.argmin() + 1} has a value of {name} that the study does not.")


def _parse_label(text: str) -> object:
    if isinstance(value := _parse_cell(text), str) or math.isinf(value):
        return _unescape_text(text)
    return int(value) if text.lstrip("-").isdecimal() else value


def _unescape_text(text: str) -> str:
    return text[1:] if escape_formula(text[1:]) == text else text


def _format_csv_lines(rows: Iterable[Iterable[object]]) -> str:
    csv.writer(text := StringIO(), lineterminator="\n").writerows(map(_format_cell, row) for row in rows)
    return text.getvalue()


def _append_lines(path: Path, lines: str) -> None:
    size = path.stat().st_size
    try:
        with path.open("ab") as file:
            file.write(lines.encode())
    except OSError as error:
        os.truncate(path, size)
        raise SweepStopped(f"Cannot write {path}: {error.strerror}.") from error


@contextmanager
def _lock_results(path: Path) -> Iterator[None]:
    """Hold an exclusive lock on `path`. The operating system releases it if the process is killed."""
    try:
        lock = FileLock(f"{path}.lock").acquire(timeout=0)
    except Timeout:
        raise CausalSimError(f"Another sweep is writing {path}.") from None
    with lock:
        yield


def _read_result_lines(study: Study, path: Path) -> ResultLines:
    """Read the complete lines of `path`, each of which must be a distinct row of `study`."""
    column_names, axis_count, existing = get_result_columns(study), len(study.vary), ResultLines()
    labels = ([_parse_cell(_format_cell(label)) for label in axis] for axis in study.vary.values())
    cells = {point: index for index, point in enumerate(product(*labels))}
    methods = {_parse_cell(_format_cell(name)): name for name in study.row_methods}
    study_id, id_index = compute_study_id(study), column_names.index("study_id")
    with BytesIO(_normalize_last_line(path.read_bytes())) as file:
        for number, text in enumerate(file, 1):
            values = _parse_csv_line(text)
            if number == 1 and values == [_parse_cell(_format_cell(name)) for name in column_names]:
                continue
            if number > 1 and len(values) == len(column_names):
                if values[id_index] != study_id:
                    raise CausalSimError(f"Line {number} of {path} is from a different study. {RESTART_HINT}")
                cell = cells.get(tuple(values[:axis_count]))
                repeat, seed, method = values[axis_count : axis_count + 3]
                is_repeat = isinstance(repeat, float) and repeat.is_integer() and 0 <= repeat < study.repeats
                if cell is not None and is_repeat and seed == study.get_seed(int(repeat)) and method in methods:
                    line = ResultLine(number, text, values[-1] != "")
                    if existing.setdefault((int(repeat) * study.cell_count + cell, methods[method]), line) is line:
                        continue
            raise CausalSimError(f"Line {number} of {path} is not this study's, or repeats a row. {RESTART_HINT}")
    return existing


def _verify_unrecorded_rows(record: StudyRecord, path: Path, jobs: int | None, scheduler: str | None) -> ResultLines:
    """Return the rows of a file that has no record, such as the dashboard's, after recomputing a sample of them.

    Failed rows are dropped, so that they are retried without the dashboard's timeout.
    """
    study = record.study
    with path.open("rb") as file:
        if "failure" not in _parse_csv_line(file.readline(10**6)):
            raise CausalSimError(f"{path} exists and is not a sweep's results. {RESTART_HINT}")
    existing = {key: line for key, line in _read_result_lines(study, path).items() if not line.failed}
    # A random sample, since a fixed stride could select only one cell or method.
    keys = Random(0).sample(sorted(existing), min(VERIFIED_ROW_COUNT, len(existing)))
    tasks, column_names = [Task(run, (method,)) for run, method in keys], get_result_columns(study)
    rows = list[Row]()
    for batch in execute_batches(study, Batcher(tasks, len(tasks)), jobs, scheduler):
        record.add_code_hashes(batch.code_hashes)
        rows += batch.rows
    for key, row in zip(keys, rows, strict=True):
        for name, stored in zip(column_names, _parse_csv_line(existing[key].text), strict=True):
            recomputed = _parse_cell(_format_cell(row.get(name)))
            is_close = (
                isinstance(stored, float)
                and isinstance(recomputed, float)
                and math.isclose(stored, recomputed, abs_tol=1e-7)
            )
            if name not in ("seconds", "study_id", "held_fixed") and stored != recomputed and not is_close:
                raise CausalSimError(
                    f"{path} holds the results of a different study, or of other software: line {existing[key].number} "
                    f"has another {name} when it is run again. {RESTART_HINT}"
                )
    return existing


def _parse_csv_line(line: bytes) -> list[float | str]:
    try:
        return list(map(_parse_cell, next(csv.reader([line.decode("utf-8-sig", "replace")]), [])))
    except csv.Error:
        return []


def _parse_cell(cell: object) -> float | str:
    """Parse `cell` as a float if possible, so that 2 and 2.0 compare equal."""
    text = "" if cell is None else str(cell)
    try:
        return text if math.isnan(number := float(text)) else number
    except ValueError:
        return text


def _format_cell(value: object) -> object:
    """Format `value` on one line, since resuming counts lines. NaN becomes an empty cell."""
    if isinstance(value, str):
        return " ".join(str(escape_formula(value)).splitlines())
    return None if value != value else value
