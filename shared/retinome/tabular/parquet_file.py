"""Read the columns of a Parquet file."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from retinome.errors import InvalidInputError, TooLargeError
from retinome.tabular.table import (
    Column,
    NumberCells,
    check_cell_count,
    format_number,
    normalize_cell,
)

_MAX_UNCOMPRESSED_BYTES = 1 << 30
# Of one character and a delimiter. A constant column takes almost no space in Parquet.
_MIN_BYTES_PER_CELL = 2
_PANDAS_INDEX_PREFIX = "__index_level_"


def estimate_parquet_size(data: bytes, file_name: str) -> int:
    """Return the uncompressed size of the table in `data`, in bytes, without reading its rows."""
    with _translate_errors(file_name):
        metadata = pq.read_metadata(pa.BufferReader(data))
        groups = list(map(metadata.row_group, range(metadata.num_row_groups)))
        cell_count = sum(group.num_rows for group in groups) * metadata.num_columns
        size_bytes: int = sum(group.total_byte_size for group in groups)
    check_cell_count(cell_count, file_name)
    return max(size_bytes, int(_MIN_BYTES_PER_CELL * cell_count))


def read_parquet_columns(data: bytes, file_name: str) -> list[Column]:
    """Return the columns of `data`. Rows are numbered from 2, as below the header of a CSV file."""
    if (size_bytes := estimate_parquet_size(data, file_name)) > _MAX_UNCOMPRESSED_BYTES:
        raise TooLargeError(
            f"{file_name} is {size_bytes:,} bytes uncompressed, and the limit is "
            f"{_MAX_UNCOMPRESSED_BYTES:,}. Remove unused rows and columns."
        )
    with _translate_errors(file_name):
        schema = pq.read_schema(pa.BufferReader(data))
        if nested_names := [field.name for field in schema if pa.types.is_nested(field.type)]:
            raise InvalidInputError(
                f"{file_name}: column {nested_names[0]!r} holds lists or records. Remove it."
            )
        # As dictionaries, so that a repeated text is in memory once.
        file = pq.ParquetFile(pa.BufferReader(data), read_dictionary=schema.names)
        table = file.read(use_threads=False)
        line_numbers = range(2, table.num_rows + 2)
        return [
            Column(_to_text(name), _convert_cells(array), file_name, index, line_numbers)
            for index, (name, array) in enumerate(zip(schema.names, table.columns, strict=True))
            if not name.startswith(_PANDAS_INDEX_PREFIX)
        ]


@contextmanager
def _translate_errors(file_name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, OverflowError, ValueError) as error:
        raise InvalidInputError(
            f"{file_name} is not a Parquet file of text, numbers and dates, or is damaged. "
            "Save it again as Parquet or CSV."
        ) from error


def _convert_cells(array: pa.ChunkedArray) -> Sequence[str]:
    if pa.types.is_dictionary(array.type):
        cells: list[str] = []
        for chunk in array.chunks:
            texts = [*map(_to_text, chunk.dictionary.to_pylist()), ""]
            cells += map(texts.__getitem__, chunk.indices.fill_null(-1).to_pylist())
        return cells
    if pa.types.is_float32(array.type):  # By its shortest text, so that 0.1 stays 0.1.
        array = array.cast(pa.string()).cast(pa.float64())
    elif pa.types.is_timestamp(array.type):
        array = array.cast(pa.timestamp("us", array.type.tz), safe=False)

    def load_texts(count: int) -> list[str]:
        return list(map(_to_text, array[:count].to_pylist()))

    if pa.types.is_floating(array.type) or pa.types.is_integer(array.type):
        values = array.cast(pa.float64(), safe=False).to_numpy()
        if not np.isinf(values).any():
            return NumberCells(values, load_texts)
    return load_texts(len(array))


def _to_text(value: object) -> str:
    if value is None or value != value:  # NaN is not equal to itself.
        return ""
    if isinstance(value, float):
        return format_number(repr(value))
    text = value.decode() if isinstance(value, bytes) else str(value)
    # An error message may quote a cell, and PostgreSQL cannot store NUL.
    return normalize_cell(text.replace("\0", "\N{REPLACEMENT CHARACTER}"))
