"""Read a UTF-8 CSV file, an xlsx workbook or a Parquet file into a `Table`."""

from collections.abc import Sequence
from pathlib import Path

from retinome.errors import InvalidInputError
from retinome.tabular.csv_file import read_csv_rows
from retinome.tabular.header import find_header
from retinome.tabular.other_sheets import check_other_sheets
from retinome.tabular.table import (
    Column,
    Rows,
    Table,
    check_cell_count,
    format_column_letter,
    normalize_key,
)
from retinome.text import format_list

_ZIP_SIGNATURE = b"PK\x03\x04"
_PARQUET_SIGNATURE = b"PAR1"
# One matching name may be an entry of a code book, and further names may be optional columns.
_SUFFICIENT_NAME_COUNT = 2
_MIN_LARGE_CSV_BYTES = 2**21


def read_table_file(path: Path, expected_columns: Sequence[str] = ()) -> Table:
    """Return the table in the file at `path`. See `read_table` for `expected_columns`."""
    try:
        return read_table(path.read_bytes(), path.name, expected_columns)
    except OSError as error:
        raise InvalidInputError(f"{path} cannot be read: {error.strerror}.") from error


def read_table(data: bytes, file_name: str, expected_columns: Sequence[str] = ()) -> Table:
    """Return the table in `data`, the bytes of a file that errors call `file_name`.

    The header row, the delimiter and the worksheet are those that match `expected_columns`.
    Raises InvalidInputError if several visible worksheets match.
    """
    if len(data) >= _MIN_LARGE_CSV_BYTES and b"\0" not in data:  # Binary formats have NUL bytes.
        # Imported lazily: Arrow takes longer to import than a small file takes to read.
        from retinome.tabular.large_csv import read_regular_csv

        if table := read_regular_csv(data, file_name, set(map(normalize_key, expected_columns))):
            return table
    return get_only_table(read_tables(data, file_name, expected_columns, is_single_table=True))


def read_tables(
    data: bytes,
    file_name: str,
    expected_columns: Sequence[str],
    sufficient_name_count: int = _SUFFICIENT_NAME_COUNT,
    *,
    is_single_table: bool = False,
) -> list[Table]:
    """Return a CSV file's table, or each visible worksheet that matches `expected_columns`.

    A sheet matches if its header has `sufficient_name_count` of them, or as many as any sheet has.
    With `is_single_table`, a single match is subject to `check_other_sheets`.
    """
    check_no_nul_bytes(data, file_name)
    if is_parquet(data):
        from retinome.tabular.parquet_file import read_parquet_columns  # Slow to import.

        columns = read_parquet_columns(data, file_name)
        if not (columns and columns[0].cells):
            raise _make_no_rows_error(file_name)
        return [_make_table(file_name, columns)]
    expected_keys = set(map(normalize_key, expected_columns))
    if data.startswith(_ZIP_SIGNATURE):
        # Imported lazily: openpyxl is slow to import, and most tables are CSV.
        from retinome.tabular.workbook import read_worksheets

        sheets = read_worksheets(data, file_name)
    else:
        sheets = {file_name: read_csv_rows(data, file_name, expected_keys)}
    candidates = []
    for name, rows in sheets.items():
        header = find_header(rows, expected_keys)
        header_row = rows.get(header.row_number, [])
        body = {
            number: row
            for number, row in rows.items()
            if number > header.row_number and row != header_row  # Joined files repeat the header.
        }
        if body:
            score = min(header.expected_name_count, sufficient_name_count)
            candidates.append((score, name, header_row, body))
    if not candidates:
        raise _make_no_rows_error(file_name)
    best_score = max(score for score, *_ in candidates)
    if expected_keys and not best_score:
        del candidates[1:]  # The caller reports the missing column.
    tables = [
        _build_table(name, header_row, body)
        for score, name, header_row, body in candidates
        if score == best_score
    ]
    other_sheets = {name: sheets[name] for score, name, *_ in candidates if score < best_score}
    if is_single_table and len(tables) == 1:
        return [check_other_sheets(tables[0], other_sheets, expected_columns)]
    return tables


def get_only_table(tables: Sequence[Table]) -> Table:
    """Return the single one of `tables`. Raises InvalidInputError, naming them, for several."""
    if len(tables) > 1:
        raise InvalidInputError(
            f"Several sheets could be the table: {format_list([table.name for table in tables])}. "
            "Put all rows on one sheet, and hide or delete the others."
        )
    return tables[0]


def is_parquet(data: bytes) -> bool:
    """Return True if `data` starts like a Parquet file, and is not text with a header `PAR1`."""
    return data.startswith(_PARQUET_SIGNATURE) and b"\0" in data


def check_no_nul_bytes(data: bytes, file_name: str) -> None:
    """Raise InvalidInputError if `data` is neither xlsx nor Parquet, and contains a NUL byte.

    NUL is valid UTF-8, but an error message may quote a cell, and PostgreSQL cannot store it.
    """
    if not data.startswith((_ZIP_SIGNATURE, _PARQUET_SIGNATURE)) and b"\0" in data:
        raise InvalidInputError(
            f"{file_name} contains a NUL byte, so it is neither an xlsx file nor UTF-8 text. "
            "Save it as 'CSV UTF-8' or xlsx."
        )


def _build_table(table_name: str, header: list[str], body: Rows) -> Table:
    """Return the non-empty columns; raise InvalidInputError if two have the same name."""
    rows, line_numbers = [header, *body.values()], list(body)
    used_indices = {index for row in rows for index, cell in enumerate(row) if cell}
    check_cell_count(len(body) * len(used_indices), table_name)
    columns = []
    for index in sorted(used_indices):
        name, *cells = (row[index] if index < len(row) else "" for row in rows)
        name = name or f"unnamed {format_column_letter(index)}"
        columns.append(Column(name, cells, table_name, index, line_numbers))
    return _make_table(table_name, columns)


def _make_table(table_name: str, columns: Sequence[Column]) -> Table:
    columns_by_key: dict[str, Column] = {}
    for column in columns:
        existing = columns_by_key.setdefault(normalize_key(column.name), column)
        if existing is not column:
            raise InvalidInputError(
                f"{table_name}: columns {format_column_letter(existing.index)} and "
                f"{format_column_letter(column.index)} are both named '{column.name}'. Rename one."
            )
    return Table(table_name, columns)


def _make_no_rows_error(file_name: str) -> InvalidInputError:
    return InvalidInputError(f"{file_name} has no rows. It needs a header and a row per image.")
