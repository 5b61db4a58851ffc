"""Convert Parquet to an Arrow stream that pandas cannot expand further. This runs in `subprocess_reader`."""

import json
from types import SimpleNamespace
from typing import Any

import pyarrow as pa
import pyarrow.parquet

from causalsim import limits
from causalsim.errors import format_list


def read_chunks(data: bytes, notes: list[str]) -> list[pa.Buffer]:
    """Return the table as an Arrow stream with its stored types, except that decimals become floats."""
    file = pyarrow.parquet.ParquetFile(pa.BufferReader(data), pre_buffer=False)
    groups = [file.metadata.row_group(index) for index in range(file.num_row_groups)]
    limits.check_size("columns", len(file.schema_arrow), limits.NODES + 1)  # one may be the index
    cells = sum(group.column(index).num_values for group in groups for index in range(group.num_columns))
    limits.check_size("cells", cells, limits.TABLE_CELLS)
    limits.check_size("bytes once unpacked", sum(group.total_byte_size for group in groups), limits.UNPACKED_BYTES)
    arrow_table = file.read(use_threads=False)
    # The metadata may understate the size.
    limits.check_size("cells", arrow_table.num_rows * arrow_table.num_columns, limits.TABLE_CELLS)
    fields, columns, nested, decoded_bytes = [], [], [], 0
    for field, column in zip(arrow_table.schema, arrow_table.columns, strict=True):
        if getattr(field.type, "storage_type", field.type).num_fields:
            nested.append(field.name)
            continue
        if pa.types.is_decimal(field.type):
            field, column = field.with_type(pa.float64()), column.cast(pa.string()).cast(pa.float64())
        elif pa.types.is_dictionary(field.type):  # displaying a category decodes it in every row
            decoded_bytes += sum(chunk.dictionary_decode().nbytes for chunk in column.chunks)
            limits.check_size("bytes once unpacked", decoded_bytes, limits.UNPACKED_BYTES)
        fields.append(field)
        columns.append(column)
    if nested:
        notes.append(f"Skipped {format_list(nested)}, whose cells hold lists or records.")
    metadata = arrow_table.schema.pandas_metadata
    schema = pa.schema(fields, {"pandas": json.dumps(_filter_pandas_metadata(metadata))} if metadata else None)
    chunks: list[pa.Buffer] = []  # the columns' memory itself, since a copy would count against the limit
    with pa.ipc.new_stream(SimpleNamespace(write=chunks.append, closed=False), schema) as stream:
        stream.write_table(pa.table(columns, schema=schema))
    return chunks


def _filter_pandas_metadata(metadata: dict[str, Any]) -> dict[str, Any]:
    """Keep only the index and column entries of pandas' `metadata`, since the others can allocate unbounded memory."""
    limits.check_size("levels in the index", len(index := metadata["index_columns"]), limits.INDEX_LEVELS)
    return {
        "index_columns": [level for level in index if isinstance(level, str) or len(index) == 1],
        "columns": [
            column | {"name": column.get("field_name", column["name"])}
            for column in metadata["columns"][: 2 * limits.NODES]
        ],
    }
