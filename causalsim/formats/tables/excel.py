"""Convert a workbook to CSV. This runs in `subprocess_reader`, where a slow import would delay every file."""

import csv
import io
import json
import re

from python_calamine import CalamineSheet, CalamineWorkbook, CellError, SheetMetadata, SheetTypeEnum, SheetVisibleEnum

from causalsim import limits
from causalsim.errors import CausalSimError, format_list
from causalsim.formats.numbers import AMBIGUOUS_NUMBER

_MAX_SHEETS_SEARCHED = 20
_AMBIGUOUS = re.compile(AMBIGUOUS_NUMBER)


def read_chunks(data: bytes, notes: list[str], sheet: str | int | None, decimal: str, names_only: bool) -> list[bytes]:
    """Return `sheet` as CSV with one line per row, or with `names_only` the sheet names as JSON.

    Titles, missing values and numbers stored as text are then parsed as in any CSV file.
    """
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
    if names_only:
        return [json.dumps([worksheet.name for worksheet in _list_worksheets(workbook)]).encode()]
    name, worksheet = _select_sheet(workbook, sheet, notes)
    limits.check_size(
        f"cells in sheet {name}", (worksheet.total_height + 1) * (worksheet.total_width + 1), limits.TABLE_CELLS
    )
    rows = worksheet.to_python(skip_empty_area=False, preserve_errors=True)
    text = io.TextIOWrapper(buffer := io.BytesIO(), "utf-8", newline="")
    csv.writer(text, lineterminator="\n").writerows([_format_cell(cell, decimal) for cell in row] for row in rows)
    text.flush()
    return [buffer.getvalue()]


def _list_worksheets(workbook: CalamineWorkbook) -> list[SheetMetadata]:
    return [worksheet for worksheet in workbook.sheets_metadata if worksheet.typ == SheetTypeEnum.WorkSheet]


def _select_sheet(workbook: CalamineWorkbook, sheet: str | int | None, notes: list[str]) -> tuple[str, CalamineSheet]:
    def load_sheet(name: str) -> tuple[str, CalamineSheet]:
        return name, workbook.get_sheet_by_name(name, load_merged_cells=False)

    worksheets = _list_worksheets(workbook)
    names = [worksheet.name for worksheet in worksheets]
    if isinstance(sheet, str) and sheet in names:
        return load_sheet(sheet)
    if type(sheet) is int and 0 <= sheet < len(names):
        return load_sheet(names[sheet])
    if sheet is not None:
        raise CausalSimError(f"There is no sheet {sheet!r}. The workbook has {format_list(map(repr, names))}.")
    if len(names) == 1:
        return load_sheet(names[0])
    visible = [worksheet.name for worksheet in worksheets if worksheet.visible == SheetVisibleEnum.Visible][
        :_MAX_SHEETS_SEARCHED
    ]
    name, worksheet = next(
        (candidate for candidate in map(load_sheet, visible) if candidate[1].width > 1), None
    ) or load_sheet(names[0])
    notes.append(f"Read the sheet {name!r}, out of {format_list(map(repr, names))}. Choose the sheet to read another.")
    return name, worksheet


def _format_cell(cell: object, decimal: str) -> str:
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        # A fourth decimal shows that the mark does not group thousands.
        return (f"{text}0" if _AMBIGUOUS.match(text) else text).replace(".", decimal)
    return cell.value if isinstance(cell, CellError) else " ".join(str(cell).splitlines())
