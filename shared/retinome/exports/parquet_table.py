"""A table of results as Parquet, with a type for each column, and a unit for each biomarker."""

import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, batched
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from retinome.exports.result_columns import Cell
from retinome.exports.table_layout import ResultRow, TableColumn, TableLayout
from retinome.tabular.table import is_blank

_ROWS_PER_GROUP = 1000
_ARROW_TYPES = {str: pa.string(), float: pa.float64(), int: pa.int64(), bool: pa.bool_()}


def generate_parquet_chunks(layout: TableLayout, rows: Iterable[ResultRow]) -> Iterator[bytes]:
    """Yield the Parquet file of `rows`, one row group at a time so that memory use is constant."""
    schema = pa.schema(map(_make_field, layout.columns))
    # A dictionary only enlarges a column of distinct floats.
    text_names = [column.name for column in layout.columns if column.cell_type is str]
    buffer = io.BytesIO()
    with pq.ParquetWriter(buffer, schema, compression="zstd", use_dictionary=text_names) as writer:
        for records in batched(map(layout.get_cells, rows), _ROWS_PER_GROUP, strict=False):
            arrays = map(_make_array, layout.columns, zip(*records, strict=True), strict=True)
            writer.write_batch(pa.record_batch(list(arrays), schema))
            yield buffer.getvalue()
            buffer.seek(0)
            buffer.truncate()
    yield buffer.getvalue()


def _make_field(column: TableColumn) -> pa.Field:
    metadata = {"unit": column.unit, "version": column.version}
    text_metadata = {key: str(value) for key, value in metadata.items() if value}
    return pa.field(column.name, _ARROW_TYPES[column.cell_type], metadata=text_metadata)


def _make_array(column: TableColumn, cells: Sequence[Cell]) -> pa.Array:
    """Return `cells` in the type of `column`. Empty text is null, as a CSV reader takes it."""
    values: Sequence[Cell | bytes] = cells
    if column.cell_type is str:
        # The name of a file can hold bytes that are not UTF-8.
        values = [
            None if cell in (None, "") else str(cell).encode(errors="replace") for cell in cells
        ]
    elif str in map(type, cells):  # A user's numeric column arrives as text.
        texts = ("" if cell is None else str(cell) for cell in cells)
        values = [None if is_blank(text) else column.cell_type(text) for text in texts]
    return _pack_values(values, column.cell_type)


def _pack_values(values: Sequence[Any], cell_type: type) -> pa.Array:
    """Return what `pa.array` would, without its import of pandas (0.2 s). Text must be bytes."""
    if cell_type is str:
        texts = [value or b"" for value in values]
        offsets = np.array([0, *accumulate(map(len, texts))], np.int32)
        contents: list[object] = [offsets, b"".join(texts)]
    else:
        filled_values = [0 if value is None else value for value in values]
        numbers: NDArray[Any] = np.array(filled_values, cell_type)
        contents = [np.packbits(numbers, bitorder="little") if cell_type is bool else numbers]
    validity = np.packbits([value is not None for value in values], bitorder="little")
    buffers = list(map(pa.py_buffer, (validity, *contents)))
    return pa.Array.from_buffers(_ARROW_TYPES[cell_type], len(values), buffers)
