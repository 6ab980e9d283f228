"""Read a large CSV file with Arrow, if that gives the same table as the tolerant reader."""

import csv
import io
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from pyarrow import compute
from pyarrow import csv as arrow_csv

from retinome.tabular.csv_file import DELIMITERS
from retinome.tabular.table import (
    Column,
    NumberCells,
    Table,
    check_cell_count,
    format_column_letter,
    normalize_cell,
    normalize_key,
)

_BLANK_CELLS = ("", "NA", "NaN", "nan", "N/A", "n/a", "#N/A", "null", "NULL")
_BLOCK_SIZE_BYTES = 2**24


def read_regular_csv(data: bytes, file_name: str, expected_keys: set[str]) -> Table | None:
    """Return the table in `data`, or None unless it is a regular file.

    The first line of a regular file is a header with all `expected_keys` and with distinct names,
    and each further line is a row with one cell per column.
    """
    first_line = io.BytesIO(data).readline().decode("utf-8-sig", "replace").rstrip("\r\n")
    delimiter = max(DELIMITERS, key=first_line.count)
    try:
        header = list(map(normalize_cell, next(csv.reader([first_line], delimiter=delimiter))))
    except csv.Error:
        return None
    names = [name or f"unnamed {format_column_letter(index)}" for index, name in enumerate(header)]
    keys = set(map(normalize_key, names))
    has_quote = any('"' in name or "\ufffd" in name for name in names)
    if has_quote or len(keys) < len(names) or not expected_keys or not expected_keys <= keys:
        return None
    row_count = data.count(b"\n") - data.endswith(b"\n")
    if len(names) < 2 or not row_count or data.count(b'"') % 2:
        return None
    arrays = _split_columns(data, delimiter, names, row_count, file_name)
    if arrays is None:
        return None
    columns, line_numbers = [], range(2, row_count + 2)
    has_content = np.zeros(row_count, bool)
    for index, (name, array) in enumerate(zip(names, arrays, strict=True)):
        cells = _convert_cells(array)
        if isinstance(cells, NumberCells):
            has_content |= ~np.isnan(cells.values)
        elif name in cells or any(cell.startswith('"') or "\n" in cell for cell in cells):
            return None  # A repeated header, or a misplaced quotation mark.
        else:
            has_content |= np.fromiter(map(bool, cells), bool)
        if header[index] or any(cells):
            columns.append(Column(name, cells, file_name, index, line_numbers))
    return Table(file_name, columns) if has_content.all() else None


def _split_columns(
    data: bytes, delimiter: str, names: list[str], row_count: int, file_name: str
) -> list[pa.ChunkedArray] | None:
    """Return the text columns below the header, or None unless they have `row_count` rows."""
    if data.count(delimiter.encode()) < row_count * (len(names) - 1):
        return None
    check_cell_count(row_count * len(names), file_name)
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(data),
            arrow_csv.ReadOptions(
                column_names=names, skip_rows=1, block_size=_BLOCK_SIZE_BYTES, use_threads=False
            ),
            arrow_csv.ParseOptions(delimiter=delimiter),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    return table.columns if table.num_rows == row_count else None


def _convert_cells(array: pa.ChunkedArray) -> Sequence[str]:
    """Return the cells of the text `array`, parsed if all are finite numbers or blank."""
    is_present = compute.invert(compute.is_in(array, pa.array(_BLANK_CELLS)))
    present_mask = is_present.to_numpy()
    try:
        numbers = (array if present_mask.all() else array.filter(is_present)).cast(pa.float64())
    except pa.ArrowInvalid:
        numbers = None
    if numbers is None or not np.isfinite(present_values := numbers.to_numpy()).all():
        return list(map(normalize_cell, array.to_pylist()))
    values = np.full(len(array), np.nan)
    values[present_mask] = present_values
    return NumberCells(values, lambda count: array[:count].to_pylist())
