"""Check the visible worksheets that were not read, so that no rows are lost silently."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from retinome.errors import InvalidInputError
from retinome.tabular.header import find_header
from retinome.tabular.table import Rows, Table, normalize_key
from retinome.text import format_list


def check_other_sheets(
    table: Table, other_sheets: Mapping[str, Rows], expected_columns: Sequence[str]
) -> Table:
    """Return `table`, with a note on those of `other_sheets` that have any of `expected_columns`.

    Raises InvalidInputError for a sheet that seems to continue `table` with a renamed column.
    """
    table_keys = set(map(normalize_key, table.column_names))
    expected = [column.name for name in expected_columns if (column := table.find_column(name))]
    notes = []
    for sheet_name, rows in other_sheets.items():
        header_row = rows[find_header(rows, table_keys).row_number]
        keys = set(map(normalize_key, filter(None, header_row)))
        missing = [f"'{name}'" for name in expected if normalize_key(name) not in keys]
        is_similar = 2 * len(keys & table_keys) > len(table_keys)
        extra = [
            f"'{name}'" for name in header_row if name and normalize_key(name) not in table_keys
        ]
        if is_similar and missing and extra:
            raise InvalidInputError(
                f"{sheet_name} has most columns of {table.name}, but {format_list(extra)} in place "
                f"of {format_list(missing)}. Put all rows on one sheet, and hide or delete the "
                "others."
            )
        if missing and (is_similar or len(missing) < len(expected)):
            notes.append(f"Not read, as it has no column {format_list(missing)}: {sheet_name}.")
    return replace(table, notes=[*table.notes, *notes]) if notes else table
