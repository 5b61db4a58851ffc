"""A sweep's table for a paper, as LaTeX, text or CSV."""

import math
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from causalsim.errors import CausalSimError, check_choice
from causalsim.formats.file_io import write_files
from causalsim.formats.spreadsheets import to_csv
from causalsim.plots.tikz import escape_latex

TABLE_SUFFIXES = (".csv", ".tex")
MAX_DECIMALS = 6
FAILURE_NOTE = "† Some runs failed. They count as the worst result in a ranked mean, but alone break no tie."
UNDEFINED_NOTE = "‡ Excludes runs in which the outcome is undefined."


@dataclass(frozen=True, eq=False)
class SweepTable:
    """The result of `sweep_table`. Its `str` is the table as text, with a star in place of bold.

    Attributes
    ----------
    summary
        One row per outcome, cell and method: `mean`, `standard_error`, the numbers of `runs`, `failures` and runs with
        an `undefined` outcome, and whether the method is the best or `tied` with it.
    layout
        The `block` of rows, `row` and `column` at which each row of `summary` is shown.
    column_title
        The title of the axis whose points are the columns. It is empty if the columns are the outcomes.
    note
        The true graph, and the settings that are held fixed.
    """

    summary: pd.DataFrame
    layout: pd.DataFrame
    column_title: str
    note: str

    def to_latex(self) -> str:
        r"""Return a `tabular` and its notes, to `\input`. They need booktabs and, with option T1, fontenc."""
        columns = list(map(escape_latex, self.layout.column.unique()))
        width, lines = len(columns) + 1, [r"\toprule"]
        if self.column_title:
            title = escape_latex(self.column_title)
            lines += [rf" & \multicolumn{{{width - 1}}}{{c}}{{{title}}} \\", rf"\cmidrule(l){{2-{width}}}"]
        lines.append(" & ".join(["Method", *columns]) + r" \\")
        for block, rows in self._iter_blocks(_format_latex_cell):
            lines.append(r"\midrule")
            lines += [rf"\multicolumn{{{width}}}{{l}}{{\itshape {escape_latex(block)}}} \\"] * bool(block)
            # The braces keep a leading [ or * from being read as part of the line break before it.
            lines += [" & ".join([f"{{{escape_latex(name)}}}", *cells]) + r" \\" for name, *cells in rows.itertuples()]
        return "\n".join(
            [
                r"% Needs \usepackage[T1]{fontenc} and \usepackage{booktabs}.",
                r"\begin{minipage}{\linewidth}\centering",
                rf"\begin{{tabular}}{{l{'c' * (width - 1)}}}",
                *lines,
                r"\bottomrule",
                r"\end{tabular}\par\smallskip\footnotesize\raggedright",
                escape_latex(self._format_notes("Bold")),
                "\\end{minipage}\n",
            ]
        )

    def to_csv(self) -> str:
        """Return `summary` as CSV, with `note` in its last column."""
        return to_csv_with_note(self.summary, self.note)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the table as LaTeX (.tex) or CSV (.csv), according to the suffix of `path`."""
        suffix = validate_suffix(path, TABLE_SUFFIXES)
        write_files([(Path(path), self.to_latex() if suffix == ".tex" else self.to_csv())])

    def __str__(self) -> str:
        blocks = (
            f"{block}\n{rows.rename_axis(index=None, columns=self.column_title or None).to_string()}".lstrip("\n")
            for block, rows in self._iter_blocks(_format_text_cell)
        )
        return "\n\n".join([*blocks, self._format_notes("*")])

    __repr__ = __str__

    def _iter_blocks(self, format_cell: Callable[[Any, int], str]) -> Iterator[tuple[str, pd.DataFrame]]:
        """Yield each block's title and formatted cells. All cells of an outcome have the same number of decimals."""
        decimals = {name: _count_decimals(rows) for name, rows in self.summary.groupby("outcome")}
        values = self.summary[["outcome", "mean", "standard_error", "failures", "undefined", "tied"]]
        cells = self.layout.assign(text=[format_cell(cell, decimals[cell.outcome]) for cell in values.itertuples()])
        for block, rows in cells.groupby("block", sort=False):
            grid = rows.pivot(index="row", columns="column", values="text")
            yield str(block), grid.reindex(index=rows.row.unique(), columns=cells.column.unique()).fillna("")

    def _format_notes(self, emphasis: str) -> str:
        shown = self.summary.dropna(subset="mean")
        low, high = self.summary.runs.min(), self.summary.runs.max()
        notes = [
            f"Mean ± standard error over {f'{low:,} to ' * int(low < high)}{high:,} seed{'s' * int(high != 1)}.",
            f"{emphasis}: the best, and any not significantly worse (paired t, 5%, Bonferroni)."
            * int(shown.tied.any()),
            FAILURE_NOTE * int(shown.failures.any()),
            UNDEFINED_NOTE * int(shown.undefined.any()),
            self.note,
        ]
        return " ".join(filter(None, notes))


def validate_suffix(path: str | os.PathLike[str], suffixes: tuple[str, ...]) -> str:
    """Return the lower-case suffix of `path`, which must be one of `suffixes`."""
    if not isinstance(path, str | os.PathLike):
        raise CausalSimError(f"path must be a string or a Path, not a {type(path).__name__}.")
    check_choice("The file's ending", suffix := Path(path).suffix.lower(), suffixes)
    return suffix


def to_csv_with_note(summary: pd.DataFrame, note: str) -> str:
    return to_csv(pd.concat([summary, pd.Series(note, summary.index, name="note")], axis=1) if note else summary)


def _count_decimals(rows: pd.DataFrame) -> int:
    """Return the decimals that give two significant digits to the largest standard error, or else the largest mean."""
    for name in ("standard_error", "mean"):
        if (scale := rows[name][np.isfinite(rows[name])].abs().max()) > 1e-12:
            return min(max(1 - math.floor(math.log10(scale)), 0), MAX_DECIMALS)
    return 0


def _format_mean_and_error(cell: Any, decimals: int) -> str:
    numbers = [cell.mean] if math.isnan(cell.standard_error) else [cell.mean, cell.standard_error]
    return " ± ".join(f"{number:z.{decimals}f}" for number in numbers)


def _format_text_cell(cell: Any, decimals: int) -> str:
    if math.isnan(cell.mean):
        return "–"
    return (
        "*" * cell.tied
        + _format_mean_and_error(cell, decimals)
        + "†" * bool(cell.failures)
        + "‡" * bool(cell.undefined)
    )


def _format_latex_cell(cell: Any, decimals: int) -> str:
    if math.isnan(cell.mean):
        return "--"
    text = _format_mean_and_error(cell, decimals).replace("±", r"\pm").replace("inf", r"\infty")
    marks = r"\dagger" * bool(cell.failures) + r"\ddagger" * bool(cell.undefined)
    return (rf"$\mathbf{{{text}}}$" if cell.tied else f"${text}$") + rf"\rlap{{$^{{{marks}}}$}}" * bool(marks)
