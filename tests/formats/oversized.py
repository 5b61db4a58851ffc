"""Decompression bombs: small table files that expand to gigabytes. The tests and `benchmarks.limits` use them."""

import json
import struct
import zipfile
from io import BytesIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

LONG_STRING = "x" * 32_000
ROW_COUNT = 300_000


def build_xlsx(cells, strings="", sheets=1):
    """A workbook whose sheets are all the same part."""
    names = "".join(f'<sheet name="S{index}" sheetId="{index + 1}" r:id="a"/>' for index in range(sheets))
    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    link = '<Relationships><Relationship Id="a" Type="' + kind + '/{}" Target="{}"/></Relationships>'
    parts = {
        "_rels/.rels": link.format("officeDocument", "xl/workbook.xml"),
        "xl/workbook.xml": f'<workbook xmlns:r="{kind}"><sheets>{names}</sheets></workbook>',
        "xl/_rels/workbook.xml.rels": link.format("worksheet", "worksheets/a.xml"),
        "xl/sharedStrings.xml": f"<sst><si><t>{strings}</t></si></sst>",
        "xl/worksheets/a.xml": f"<worksheet><sheetData>{cells}</sheetData></worksheet>",
    }
    with zipfile.ZipFile(buffer := BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    return buffer.getvalue()


def build_xls(positions, text):
    """An Excel 97 workbook with one shared string in each (row, column)."""

    def pack_record(kind, body=b""):
        return struct.pack("<HH", kind, len(body)) + body

    def pack_entry(name, kind, child, start, size):
        name = f"{name}\0".encode("utf-16-le")
        return struct.pack("<64sHBBiii36xiQ", name, len(name), kind, 1, -1, -1, child, start, size)

    begin, end = (lambda kind: pack_record(0x809, struct.pack("<HH12x", 0x600, kind))), pack_record(0x0A)
    strings = pack_record(0xFC, struct.pack("<IIHB", 1, 1, len(text), 0) + text.encode())
    book = begin(5) + pack_record(0x85, struct.pack("<IHBB", 37 + len(strings), 0, 1, 0) + b"S") + strings + end
    book += (
        begin(16) + b"".join(pack_record(0xFD, struct.pack("<HHHI", *position, 0, 0)) for position in positions) + end
    )
    sectors = max(8, len(book) // 512 + 1)
    tables = sectors // 127 + 1
    chain = [*[-3] * tables, -2, *range(tables + 2, tables + sectors + 1), -2]
    header = struct.pack(
        "<8s16x5H6x9i",
        b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1",
        62,
        3,
        0xFFFE,
        9,
        6,
        *(0, tables, tables, 0, 4096, -2, 0, -2, 0),
    )
    directory = pack_entry("Root Entry", 5, 1, -2, 0) + pack_entry("Workbook", 2, -1, tables + 1, 512 * sectors)
    return (
        (header + np.arange(tables, dtype="<i4").tobytes()).ljust(512, b"\xff")
        + np.array(chain, "<i4").tobytes().ljust(512 * tables, b"\xff")
        + directory.ljust(512, b"\0")
        + book.ljust(512 * sectors, b"\0")
    )


def build_parquet(column, **options):
    pyarrow.parquet.write_table(pa.table({"a": column}), buffer := BytesIO(), compression="zstd", **options)
    return buffer.getvalue()


def build_repeated_array(value, rows=ROW_COUNT):
    return pa.DictionaryArray.from_arrays(np.zeros(rows, np.int32), pa.array([value]))


def build_parquet_with_metadata(**changes):
    table = pa.Table.from_pandas(pd.DataFrame({"a": [1.5, 2.5]}))
    metadata = {"pandas": json.dumps(table.schema.pandas_metadata | changes)}
    pyarrow.parquet.write_table(table.replace_schema_metadata(metadata), buffer := BytesIO())
    return buffer.getvalue()


def build_chunked_array(values, count):
    return pa.chunked_array([pa.array(values)] * count)


CASES = {
    "xlsx, one long string in every row": lambda: build_xlsx(
        '<row><c t="s"><v>0</v></c></row>' * ROW_COUNT, LONG_STRING
    ),
    "xlsx, a stray cell": lambda: build_xlsx('<row><c r="A1"><v>1</v></c><c r="XFD1000000"><v>1</v></c></row>'),
    "xlsx, cells without references": lambda: build_xlsx(
        "<row>" + "<c><v>1</v></c>" * 16_000 + "</row>" + "<row><c><v>1</v></c></row>" * 20_000
    ),
    "xlsx, a long string in many sheets": lambda: build_xlsx(
        '<row><c t="s"><v>0</v></c></row>' * ROW_COUNT, LONG_STRING, sheets=5_000
    ),
    "xls, one long string in every row": lambda: build_xls(
        [divmod(index, 5) for index in range(ROW_COUNT)], LONG_STRING[:8_000]
    ),
    "xls, a stray cell": lambda: build_xls([(0, 0), (65_535, 1_000)], "x"),
    "Parquet, a long dictionary string": lambda: build_parquet(build_repeated_array(LONG_STRING), store_schema=False),
    "Parquet, a long category": lambda: build_parquet(build_repeated_array(LONG_STRING)),
    "Parquet, a long string in lists": lambda: build_parquet(
        pa.ListArray.from_arrays([0, ROW_COUNT], build_repeated_array(LONG_STRING)), store_schema=False
    ),
    "Parquet, run lengths": lambda: build_parquet(build_chunked_array([True] * 100_000, 210)),
    "Parquet, shared prefixes": lambda: build_parquet(
        build_chunked_array([LONG_STRING] * 100, 300), use_dictionary=False, column_encoding="DELTA_BYTE_ARRAY"
    ),
    "Parquet, wide empty cells": lambda: build_parquet(pa.chunked_array([pa.nulls(100, pa.binary(100_000))] * 300)),
    "Parquet, an index of many levels": lambda: build_parquet_with_metadata(index_columns=["a"] * 100_000),
    "Text, short rows under a wide header": lambda: (b"1,2" + b"," * 4_000 + b"\n") * 200 + b"1,2\n" * ROW_COUNT,
    "Text, one very wide row": lambda: b"a,b" + b"," * 4_000_000 + b"\n1,2\n",
}
