"""A sweep's figure and summary, with their export formats."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
lazy import plotly.graph_objects as go

from causalsim.errors import CausalSimError, check_number
from causalsim.formats.file_io import write_files
from causalsim.plots.sweep_charts import add_note, plot_sweep_heat_maps, plot_sweep_lines
from causalsim.plots.sweep_table import TABLE_SUFFIXES, SweepTable, to_csv_with_note, validate_suffix
lazy from causalsim.plots.sweep_static import render_sweep_figure  # Matplotlib is slow to import.

COLUMN_MM = 85
SUFFIXES = (".svg", ".png", ".pdf", *TABLE_SUFFIXES)


@dataclass(frozen=True, eq=False)
class SweepFigure:
    """The figure and summary table of a sweep.

    Attributes
    ----------
    summary
        The result of `summarize`.
    points
        The `x`, `series` and `panel` of each row of the summary.
    x_title, title
        The titles of the x axis and of the metric.
    rows_title
        If given, the panels are heat maps whose rows are the series, and this is the title of their y axis.
    note
        The true graph and the settings that are held fixed, which every export states.
    """

    summary: pd.DataFrame
    points: pd.DataFrame
    x_title: str
    title: str
    rows_title: str | None
    note: str
    build_table: Callable[[], SweepTable] = field(repr=False)

    def plotly(self, *, show_note: bool = True) -> go.Figure:
        """The interactive figure, as on the Sweep page. `show_note` says whether `note` is drawn below it."""
        if self.rows_title:
            figure = plot_sweep_heat_maps(self.points, self.x_title, self.rows_title, self.title)
        else:
            figure = plot_sweep_lines(self.points, self.x_title, self.title)
        return add_note(figure, self.note) if show_note and self.note else figure

    def to_svg(self, width: float = COLUMN_MM) -> str:
        """Return the figure as SVG. `width` is in millimetres; the font sizes are 7 and 8 points at any width."""
        return self._render_static("svg", width).decode()

    def to_png(self, width: float = COLUMN_MM) -> bytes:
        """Return the figure as PNG at 400 dpi. `width` is in millimetres."""
        return self._render_static("png", width)

    def to_pdf(self, width: float = COLUMN_MM) -> bytes:
        """Return the figure as PDF, with embedded TrueType fonts. `width` is in millimetres."""
        return self._render_static("pdf", width)

    def to_csv(self) -> str:
        """Return `summary` as CSV, with `note` in its last column."""
        return to_csv_with_note(self.summary, self.note)

    def to_latex(self) -> str:
        """Return the figure's outcome as the LaTeX table of `sweep_table`."""
        return self.build_table().to_latex()

    def save(self, path: str | os.PathLike[str], width: float = COLUMN_MM) -> None:
        """Write the figure (.svg, .png or .pdf) or the summary (.csv or .tex), according to the suffix of `path`."""
        suffix, tables = validate_suffix(path, SUFFIXES), {".csv": self.to_csv, ".tex": self.to_latex}
        write_files([(Path(path), tables[suffix]() if suffix in tables else self._render_static(suffix[1:], width))])

    def _render_static(self, file_format: str, width: float) -> bytes:
        if self.points["mean"].isna().all():
            raise CausalSimError(f"{self.title} has no value in any of these runs.")
        inches = check_number("width", width, 60, 300) / 25.4
        return render_sweep_figure(
            self.points, self.x_title, self.title, self.rows_title, self.note, inches, file_format
        )

    def _repr_svg_(self) -> str:
        return self.to_svg(140)
