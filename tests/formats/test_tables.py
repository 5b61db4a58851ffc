import gzip
import zipfile
from decimal import Decimal
from io import BytesIO
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from causalsim import limits
from causalsim.errors import CausalSimError
from causalsim.formats.delimited import split_rows
from causalsim.formats.numbers import parse_number
from causalsim.formats.spreadsheets import to_csv
from causalsim.formats.tables.files import read_covariance, read_table
from tests.formats import oversized

EXPECTED = {"a": [1.5, -2.25, 3.0], "b": [1200, 5, 7]}
FUZZ = settings(max_examples=300, derandomize=True)


def read_content(content, **options):
    return read_table(BytesIO(content.encode() if isinstance(content, str) else content), **options)


def build_workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        worksheet = book.create_sheet(name)
        for row in rows:
            worksheet.append(row)
    book.save(buffer := BytesIO())
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("a,b\n1.5,1200\n-2.25,5\n3,7", None),
        ("a\tb\r\n1.5\t1200\r\n-2.25\t5\r\n3\t7\r\n", None),
        ("a|b\r1.5|1200\r-2.25|5\r3|7\r", None),
        ("    a     b\n  1.5  1200\n-2.25     5\n    3     7\n", None),
        ("# a b\n1.5 1200\n-2.25 5\n3e0 7\n", None),
        ('"a", "b"\n"1.5", "1200"\n−2.25, 5\n  \n+3, 7\n', None),
        ("```csv\na,b\n1.5,1200\n-2.25,5\n3,7\n```\n", None),
        ("a,b\n1.5,1200,\n-2.25,5\n3,7,,\n", None),
        ("a;b\n1.5;1'200\n-2.25;5\n3;7\n", None),
        ("a b\n1,5 1200\n-2,25 5\n3 7\n", "commas in a"),
        ('sep=;\n"a";"b"\n1,5;1\u00a0200\n-2,25;5\n3;7\n', "commas in a"),
        ("a;b\n1,5;1.200\n-2,25;5\n3;7\n", "1.200 in b with the comma"),
        ('a,b\n1.5,"1,200"\n-2.25,5\n3,7\n', "1,200 in b with the point"),
        ("My trial, day 2\n\na,b\n1.5,1200\n-2.25,5\n3,7\n", "Skipped line 1"),
        ("Trial,\nRows,3\na,b\n1.5,1200\n-2.25,5\n3,7\n", "Skipped lines 1 to 2"),
        ("The results of my trial\na b\n1.5 1200\n-2.25 5\n3 7\n", "Skipped line 1"),
        ('\n\n"My\ntrial"\n\n"a","b"\n\n1.5,1200\n-2.25,5\n3,7\n', "Skipped line 3"),
        ("a,b\n(kg),1/min\n1.5,1200\n-2.25,5\n3,7\n", "line 2, which holds units"),
        ("a,b\n1.5,1200\n-2.25,5\n3,7\n\nSource: us, 2020, p. 4\n* rounded by hand,\n", "footnotes 'Source"),
        ("a b\n1.5 1200\n-2.25 5\n3 7\nMeasured in 2020 by us\n", "footnote 'Measured"),
        ("a;b\n1.5;1200\n-2.25;5\n3;7\n;\nMean:;404\nStd. dev.;689\nMax;1200\nNote: none\n", "summary rows"),
        ("a b\n1.5\t1200\n-2.25\t5\n3 \t7\n", None),
        ("a\tb\n1.5   1200\n-2.25\t5\n3\t7\n", None),
        (",a,,b,\n,1.5,,1200,\n,-2.25,,5,\n,3,,7,\n", "3 empty columns"),
        ("a,b\n1.5,1200\n,\n-2.25,5\n3,7\n,\n", "2 empty rows"),
        (",a,b\n0,1.5,1200\n1,-2.25,5\n2,3,7\n", "labels the rows"),
        ('"","a","b"\n"x",1.5,1200\n"y",-2.25,5\n"z",3,7\n', "labels the rows"),
        ('"a" "b"\n"1" 1.5 1200\n"2" -2.25 5\n"3" 3 7\n', "labels the rows"),
    ],
)
def test_delimited_text_dialects(text, note):
    table = read_content(text)
    assert table.to_dict("list") == EXPECTED
    assert note in " ".join(table.attrs["notes"]) if note else not table.attrs["notes"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_encodings(encoding, tmp_path):
    (path := tmp_path / "t.txt").write_text("Größe,Ort\n1,Köln\n", encoding)
    assert read_table(path).to_dict("list") == {"Größe": [1], "Ort": ["Köln"]}


@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("frame", ["{rows}", "```csv\n{rows}```", "sep={sign}\n{rows}", '```\n"sep={sign}"\n{rows}```'])
def test_tables_and_graphs_are_split_identically(separator, line_end, frame):
    cells = [["from", "to", "weight"], ["A", "B", "0.5"], ["B", "C", "2"]]
    rows = "".join(separator.join(row) + "\n" for row in cells)
    text = frame.format(rows=rows, sign=separator).replace("\n", line_end)
    assert read_content(text).to_dict("list") == {"from": ["A", "B"], "to": ["B", "C"], "weight": [0.5, 2]}
    assert [row.cells for row in split_rows(text)] == cells
    assert split_rows(text)[0].line == 1 + frame.count("\n")


def test_separator_hint_overrides_detection():
    text = "sep=,\na;b,c\nd;e,f\n"
    assert read_content(text).to_dict("list") == {"a;b": ["d;e"], "c": ["f"]}
    assert [row.cells for row in split_rows(text)] == [["a;b", "c"], ["d;e", "f"]]


@pytest.mark.parametrize(
    ("word", "value"), [("1,234", 1.234), (" −.5e1", -5), ("1_0", None), ("inf", None), ("1 000", None)]
)
def test_parse_number(word, value):
    assert parse_number(word) == value


def test_missing_values_and_text():
    table = read_content('x,car\n?,ford 500\nNA,"a,\nb"\n#N/A,none\n,?\n2,vw\n')
    np.testing.assert_array_equal(table.x, [np.nan] * 4 + [2])
    assert table.car.fillna("missing").tolist() == ["ford 500", "a,\nb", "none", "missing", "vw"]
    assert "'12kg'" in read_content("x,y\n12kg,1\n5kg,2\n").attrs["notes"][0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x,y\n12.5%,1\n-5 %,2\nNA,3\n0,4", [12.5, -5, np.nan, 0]),
        ('x,y\n"$1,200",1\n-$5,2\n($7),3\n8,4', [1200, -5, -7, 8]),
        ("x;y\n1.200,50 €;1,5%\n3,25\xa0€;2,5%", [1200.5, 3.25]),
        ("x,y\nCHF 1'200.50,1\nCHF 3,2", [1200.5, 3]),
        ("x,y,z\n5%,$1,2%\n7%,$2,4%\n50%,$3,3%", [5, 7, 50]),
        ("x,y\n$5,1\n€6,2", ["$5", "€6"]),
        ("x,y\n5%,1\n6%,2\n0.07,3", ["5%", "6%", "0.07"]),
    ],
)
def test_percentages_and_amounts_in_one_unit_are_numbers(text, expected):
    np.testing.assert_array_equal(read_content(text).x.tolist(), expected)


@pytest.mark.parametrize("label", ["Subtotal", "North total", ""])
def test_subtotal_rows_are_skipped(label):
    groups = np.random.default_rng(0).integers(1, 99, size=(4, 5, 2))
    lines = ["year,a,b"]
    for group in groups:
        lines += [*(f"2020,{a},{b}" for a, b in group), "{},{},{}".format(label, *group.sum(axis=0))]
    table = read_content("\n".join(lines))
    assert table.to_numpy().tolist() == [[2020, *row] for row in groups.reshape(-1, 2)]
    assert table.year.dtype == int and "Skipped rows 6, 12" in " ".join(table.attrs["notes"])


def test_row_labelled_total_is_kept_unless_it_is_a_sum():
    table = read_content("brand,a,b\nShell,1,2\nEsso,3,5\nTotal,4,4\nAral,3,3")
    assert table.a.tolist() == [1, 3, 4, 3] and table.attrs["notes"][0].startswith("Kept row 3")


def test_date_out_of_range_and_newline_in_name_do_not_stop_a_file(tmp_path):
    frame = pd.DataFrame({"day": [2e4, 9e7, 3e4], "a": [1.0, 2, 4]})
    pyreadstat.write_dta(frame, tmp_path / "table", variable_format={"day": "%td"})
    table = read_table(tmp_path / "table")
    assert table.a.tolist() == [1, 2, 4] and table.day.dtype == "str"
    days = pa.array([1, 2 * 10**9], pa.int32()).cast(pa.date32())
    pyarrow.parquet.write_table(pa.table({"day": days, "body\nmass": [1, 2]}), tmp_path / "table")
    assert read_table(tmp_path / "table")["body mass"].tolist() == [1, 2]


def test_transport_file_with_two_tables_is_rejected(tmp_path):
    pyreadstat.write_xport(pd.DataFrame(EXPECTED), tmp_path / "table", file_format_version=5)
    content = (tmp_path / "table").read_bytes()
    with pytest.raises(CausalSimError, match="holds 2 tables"):
        read_content(content + content[240:])


@pytest.mark.parametrize(
    ("content", "message"),
    [(gzip.compress(b"RDX3\nX\n"), "R data file.*write.csv"), (gzip.compress(b"a,b\n1,2"), "compressed. Unpack")],
    ids=["RData", "gzip"],
)
def test_unsupported_binary_format_is_named(content, message):
    with pytest.raises(CausalSimError, match=message):
        read_content(content)


def test_totals_row_is_skipped():
    rows = "who,a,b\n" + "x,1,0.5\n" * 12
    table = read_content(rows + "Total,12,6\n")
    assert table.a.tolist() == [1] * 12
    assert "'Total'" in table.attrs["notes"][0]
    assert len(read_content(rows + "y,12,7\n")) == 13


@pytest.mark.parametrize("last", ["Max,3,4", "average,3,4", "Bo,,"])
def test_a_last_row_that_only_resembles_a_summary_stays(last):
    assert len(read_content(f"who,a,b\naverage,1,2\nAl,5,3\n{last}\n")) == 3


@pytest.mark.parametrize("summaries", [["sum"], ["mean", "sum"], ["mean", "std"], ["sum", "mean", "std"]])
def test_summaries_without_labels(summaries):
    table = pd.DataFrame(np.random.default_rng(0).normal(50, 5, (20, 3)).round(1), columns=list("abc"))
    assert read_content(pd.concat([table, table.agg(summaries).round(2)]).to_csv(index=False)).equals(table)


@pytest.mark.parametrize("code", ["*", "-", "—", "n.a.", "Missing", "#DIV/0!", "#REF!", ".a", "NULL"])
def test_missing_value_codes(code):
    table = read_content(f"a,b\n1,{code}\n2,3\n4,5\n")
    np.testing.assert_array_equal(table.b, [np.nan, 3, 5])
    assert table.attrs["notes"] == [f"Read {code!r} in b as a missing value."]


@pytest.mark.parametrize("word", ["about 3", "0x10", "3.5"])
def test_text_cell_in_numeric_column_is_preserved(word):
    table = read_content(f"a;b\n1;1,5\n\n2;{word}\n3;2,5\n")
    assert table.b.tolist() == [1.5, word, 2.5]
    assert f"Line 4: {word!r} in column b" in table.attrs["notes"][-1]


def test_spaces_and_then_a_tab():
    assert read_content('1.5  2\t"a b"\n3.5  4\t"c"\n').to_numpy().tolist() == [[1.5, 2, "a b"], [3.5, 4, "c"]]


@pytest.mark.parametrize(
    ("ending", "options"), [("dta", {}), ("dta", {"version": 10}), ("sav", {"compress": True}), ("xport", {})]
)
def test_stata_spss_and_sas(ending, options, tmp_path):
    saved = pd.DataFrame({"a": [1.5, np.nan, 3], "b": ["x", "y", "z"]})
    getattr(pyreadstat, f"write_{ending}")(saved, str(path := tmp_path / "file"), **options)
    pd.testing.assert_frame_equal(read_table(path), saved)
    with pytest.raises(CausalSimError):
        read_content(path.read_bytes()[:150])


def test_sas7bdat():
    # pyreadstat cannot write one, so ReadStat's command converted the Stata file of the test above.
    data = gzip.decompress(Path(__file__).with_name("table.sas7bdat.gz").read_bytes())
    pd.testing.assert_frame_equal(read_content(data), pd.DataFrame({"a": [1.5, np.nan, 3], "b": ["x", "y", "z"]}))


def test_spss_missing_ranges_and_declared_size(tmp_path):
    metadata = {"missing_ranges": {"a": [8]}, "variable_value_labels": {"a": {1: "low"}}}
    pyreadstat.write_sav(pd.DataFrame({"a": [1.0, 8, 2]}), str(path := tmp_path / "file"), **metadata)
    np.testing.assert_array_equal(read_table(path).a, [1, np.nan, 2])
    data = path.read_bytes()
    with pytest.raises(CausalSimError, match="Too many cells"):
        read_content(data[:80] + (10**9).to_bytes(4, "little") + data[84:])


def test_names():
    assert read_content("M,0.5,1\nF,0.25,2\n").to_dict("list") == {"X1": ["M", "F"], "X2": [0.5, 0.25], "X3": [1, 2]}
    assert list(read_content("5,9\n1,2\n", header=True)) == ["5", "9"]
    assert list(read_content("land,2019,2020\nPeru,0.5,1.5\n")) == ["land", "2019", "2020"]
    assert read_content("a,b\nc,d\n", header=False).X1.tolist() == ["a", "c"]
    table = read_content("a,a,,a (2)\n1,2,3,4\n")
    assert list(table) == ["a", "a (3)", "X3", "a (2)"]
    assert "column 2 is called a (3)" in table.attrs["notes"][0]


@pytest.mark.parametrize(("decimal", "value"), [(".", 1234), (",", 1.234)])
def test_decimal_option_resolves_an_ambiguous_number(decimal, value):
    assert read_content("a;b\n1;1,234\n", decimal=decimal).b[0] == value


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a;b\n1;2\n\n1;1,234\n", "Line 4: '1,234' in column b .* decimal="),
        ("a;b\n1;1.234\n", "Line 2: '1.234' in column b .* decimal="),
        ("a,b\n1,2\n3,4,5\n6,7\n", "Line 3: expected 2 cells, but found 3"),
        ("a,b,c\n1,2\n3,4\n", "Line 2: expected 3 cells, but found 2"),
        ("a,b\n" + "1,2\n" * 500 + "3\n", "Line 502: expected 2 cells, but found 1"),
        ("a,b\n" + "1,x\n" * 500 + '3,"y\n4,z\n', "Line 502: a quote is never closed"),
        ("a,b\n1,2\n" + "\n, ,\n" * 5000 + "3\n4,5\n", "Line 10003: expected 2 cells"),
        ("a,b\n1,2\n" + '"",""\n' * 110_000, "nothing but quotes"),
        ("a,b\n", "no rows of data"),
        (" \n", "empty"),
        (bytes(range(256)), "not text"),
        (b"PAR1\0", "as Parquet"),
        (b"PK\x03\x04", "as Excel"),
        ("1," * (limits.NODES + 5), "Too many columns"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_errors_state_the_cause(text, message):
    with pytest.raises(CausalSimError, match=message):
        read_content(text)


@pytest.mark.parametrize("option", [{"decimal": ";"}, {"header": 0}, {"sheet": "x"}, {"sheet": 1.5}])
def test_bad_options(option):
    with pytest.raises(CausalSimError, match=next(iter(option))):
        read_content("a,b\n1,2\n", **option)


def test_excel():
    rows = [["Trial"], [], ["a", "b"], [1.234, "2,5"], [-2, "#N/A"], [3, 4]]
    data = build_workbook(Cover=[["Read me"]], Data=rows, Bad=[[], ["a", "b"], [1, 2], [3, "#DIV/0!"]])
    table = read_content(data)
    np.testing.assert_array_equal(table, [[1.234, 2.5], [-2, np.nan], [3, 4]])
    assert "sheet 'Data'" in table.attrs["notes"][0]
    assert read_content(data, sheet=1, decimal=",").equals(table)
    np.testing.assert_array_equal(read_content(data, sheet="Bad").b, [2, np.nan])
    with pytest.raises(CausalSimError, match="'Cover', 'Data' and 'Bad'"):
        read_content(data, sheet="Other")


def test_parquet():
    table = read_content(pd.DataFrame({"a": [Decimal("1.1")], "b": ["x"]}, index=["r"]).to_parquet())
    assert table.to_dict() == {"a": {"r": 1.1}, "b": {"r": "x"}}


def test_parquet_keeps_the_types_and_index_of_pandas():
    saved = pd.DataFrame(
        {
            "n": pd.array([1, None], "Int64"),
            "ok": pd.array([True, None], "boolean"),
            "kind": pd.Categorical(["x", "y"]),
            "when": pd.to_datetime(["2020-01-01", "2021-01-01"], utc=True).as_unit("ns"),
            "wait": pd.to_timedelta([1, 2], "s").as_unit("ns"),
            "month": pd.period_range("2020-01", periods=2, freq="M"),
        },
        index=pd.RangeIndex(5, 7, name="row"),
    )
    table = read_content(saved.assign(lists=[[1], [2, 3]]).to_parquet())
    pd.testing.assert_frame_equal(table, saved)
    assert table.attrs["notes"] == ["Skipped lists, whose cells hold lists or records."]


def test_pandas_metadata_cannot_allocate_memory():
    wide = [{"name": None, "field_name": None, "pandas_type": "unicode", "numpy_type": "(9999999999,)U9999"}]
    assert read_content(oversized.build_parquet_with_metadata(column_indexes=wide)).to_dict("list") == {"a": [1.5, 2.5]}


def test_old_workbooks_and_many_sheets():
    assert read_content(oversized.build_xls([(0, 0), (1, 0)], "x")).to_dict("list") == {"x": ["x"]}
    data = oversized.build_xlsx(
        '<row><c t="s"><v>0</v></c></row>' + "<row><c><v>7</v></c></row>" * 9_000, "a", sheets=5_000
    )
    assert read_content(data).to_dict("list") == {"a": [7] * 9_000}


@pytest.mark.parametrize("name", oversized.CASES)
def test_decompression_bomb_is_rejected(name, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 100_000_000)
    with pytest.raises(CausalSimError, match=r"(?i)too many|too large|cell limit"):
        read_content(oversized.CASES[name]())


def test_subprocess_is_killed_at_cpu_limit(monkeypatch):
    monkeypatch.setattr("causalsim.formats.tables.subprocess_reader._BASE_CPU_SECONDS", -100)
    with pytest.raises(CausalSimError, match="too large"):
        read_content(oversized.build_xlsx("<row><c><v>7</v></c></row>" * 300_000))


def test_limits(monkeypatch):
    with zipfile.ZipFile(buffer := BytesIO(), "w") as archive:
        archive.writestr("t.csv", "a,b")
    with pytest.raises(CausalSimError, match="zip archive"):
        read_content(buffer.getvalue())
    monkeypatch.setattr(limits, "WORKBOOK_PARTS", 3)
    with pytest.raises(CausalSimError, match="Too many parts"):
        read_content(build_workbook(Data=[[1]]))
    monkeypatch.setattr(limits, "TABLE_BYTES", 5)
    with pytest.raises(CausalSimError, match="Too many bytes"):
        read_content("a,b\n1,2\n")


@pytest.mark.parametrize("index", [False, True])
def test_csv_round_trip(index):
    table = pd.DataFrame(
        {
            "=x; y": np.random.default_rng(0).normal(size=3) * [1e-30, 1, 1e30],
            "three places": [1.234, np.nan, 12.345],
            "n": [1, -2, 3],
            "ok": [True, False, True],
            "empty": np.nan,
            "words": ["-a", 'b, "c"', "@d"],
        }
    )
    pd.testing.assert_frame_equal(read_content(to_csv(table, index=index)), table, check_exact=True)


TOKENS = [
    *',,;\t "\n\n\r.-#?aé',
    "1",
    "234",
    "0.5",
    "NA",
    "inf",
    "e9",
    "True",
    "sep=",
    "\0",
    "9" * 30,
    "Total",
    "SD",
    "*",
]


def read_or_none(read, content, **options):
    """Return None if `read` raises `CausalSimError`. Any other exception fails the test."""
    try:
        return read(BytesIO(content.encode() if isinstance(content, str) else content), **options)
    except CausalSimError:
        return None


def test_arbitrary_input_gives_a_table_or_causalsim_error():
    tables, covariances = [], []
    numbers = st.sampled_from(["1", "0.5", "234", "1e-3"])
    triangles = st.builds("a,{}\nb,0,{}\n{}".format, numbers, numbers, st.sampled_from(["", *TOKENS]))

    @FUZZ
    @given(
        st.text() | st.binary() | st.lists(st.sampled_from(TOKENS), max_size=40).map("".join) | triangles,
        st.sampled_from([None, ".", ","]),
        st.sampled_from([None, True, False]),
    )
    def check_content(content, decimal, header):
        if (table := read_or_none(read_table, content, decimal=decimal, header=header)) is not None:
            assert table.size and table.columns.is_unique
            tables.append(table)
        if (covariance := read_or_none(read_covariance, content, n=50, decimal=decimal)) is not None:
            assert np.isfinite(covariance.matrix.to_numpy()).all()
            covariances.append(covariance)

    check_content()
    assert len(tables) >= 20 and len(covariances) >= 5


@pytest.mark.parametrize("format", ["Excel", "Parquet"])
def test_corrupted_file_gives_a_table_or_causalsim_error(format):
    frame, rng = pd.DataFrame(EXPECTED), np.random.default_rng(0)
    data = frame.to_parquet() if format == "Parquet" else build_workbook(Data=[list(frame), *frame.to_numpy().tolist()])

    def read_patched(offset, patch):
        return read_or_none(read_table, data[:offset] + patch + data[offset + len(patch) :])

    # A zip entry's timestamp and the name of a Parquet file's writer do not affect the table.
    harmless_offset = data.index(b"parquet-cpp") if format == "Parquet" else 10
    assert read_patched(harmless_offset, b"xx").to_dict("list") == EXPECTED
    assert read_patched(len(data) - 22, bytes(22)) is None
    for _ in range(6):  # each starts a process
        table = read_patched(rng.integers(len(data)), rng.bytes(rng.integers(1, 20)))
        assert table is None or table.size
