"""The column types that Stata's and SPSS's value labels and SPSS's measurement levels declare."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from causalsim.data.column_notes import UNORDERED_TEMPLATE, ColumnNote
from causalsim.data.encoding import MIN_ROWS_PER_LEVEL, decode_column
from causalsim.data.missing_values import format_missing_code
from causalsim.data.rating_scales import find_rating_order, is_nonresponse, normalize_label
from causalsim.errors import format_list


def apply_declared_types(
    frame: pd.DataFrame, value_labels: Mapping[str, Mapping[Any, str]], measures: Mapping[str, str], notes: list[str]
) -> pd.DataFrame:
    """Return `frame` with each numeric column in the dtype of its declared type. Codes that have an order are kept."""
    frame, readings = frame.copy(deep=False), dict[str, list[str]]()
    for name in frame.select_dtypes("number"):
        frame[name], templates = _convert_codes(frame[name], value_labels.get(name, {}), measures.get(name, "unknown"))
        for template in templates:
            readings.setdefault(template, []).append(name)
    notes += [ColumnNote.from_template(template, names) for template, names in readings.items()]
    return frame


def _convert_codes(cells: pd.Series, labels: Mapping[Any, str], measure: str) -> tuple[Any, list[str]]:
    """Return the column in its declared type, and notes in which {} stands for its name."""
    if not labels and measure in ("scale", "unknown"):
        return decode_column(cells.to_numpy(float), "continuous") if measure == "scale" else cells, []
    codes = sorted(cells.dropna().unique().tolist())
    words = {code: labels.get(code) or format_missing_code(code) for code in codes}
    answers = [code for code in codes if not is_nonresponse(words[code])]
    rating_order = find_rating_order(words[code] for code in answers)
    is_labelled = all(code in labels for code in answers)
    has_levels = bool(labels) or MIN_ROWS_PER_LEVEL * len(codes) <= cells.count()
    # SPSS marks a new column as nominal, so rating words outweigh that mark.
    is_nominal = has_levels and (measure == "nominal" or (measure == "unknown" and is_labelled)) and not rating_order
    if is_nominal and len(answers) > 2:
        if len(set(words.values())) < len(words):
            words = {code: f"{word} ({format_missing_code(code)})" for code, word in words.items()}
        return pd.Categorical(cells.map(words), list(words.values())), [UNORDERED_TEMPLATE]
    notes = []
    if nonresponses := sorted(set(codes) - set(answers)):
        cells = cells.mask(cells.isin(nonresponses))
        notes.append(f"Read the answer {format_list(repr(words[code]) for code in nonresponses)} in {{}} as missing.")
    spellings = {normalize_label(words[code]): words[code] for code in answers} if rating_order else {}
    if rating_order and list(spellings) not in (rating_order, rating_order[::-1]):  # as Stata's `encode` leaves them
        ordered = pd.Categorical(cells.map(words).map(normalize_label, na_action="ignore"), rating_order, ordered=True)
        return ordered.rename_categories(spellings), [*notes, "Read the labels of {}, whose codes are out of order."]
    notes += ["Read the codes of {}, not their labels."] * bool(labels)
    if measure == "ordinal" or rating_order:
        return decode_column(cells.to_numpy(float), "ordinal"), notes
    return cells, notes
