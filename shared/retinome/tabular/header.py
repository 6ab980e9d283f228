"""Find the header among the first rows of a table, below any titles."""

from itertools import islice
from typing import NamedTuple

from retinome.tabular.table import Rows, normalize_key

MAX_HEADER_SEARCH_ROWS = 50


class Header(NamedTuple):
    """The location of a header row, and the counts of its expected names and of all its names."""

    row_number: int
    expected_name_count: int
    name_count: int


def find_header(rows: Rows, expected_keys: set[str]) -> Header:
    """Return the first row with the most `expected_keys`; a tie goes to a mostly filled row."""
    candidates = [
        Header(number, len(expected_keys & _list_keys(row)), sum(map(bool, row)))
        for number, row in islice(rows.items(), MAX_HEADER_SEARCH_ROWS)
    ] or [Header(0, 0, 0)]
    max_name_count = max(candidate.name_count for candidate in candidates)
    header = max(
        candidates, key=lambda row: (row.expected_name_count, 2 * row.name_count > max_name_count)
    )
    # In a header of several rows, merged cells repeat the names, and the last row is complete.
    for candidate in candidates:
        if (
            candidate.row_number == header.row_number + 1
            and candidate.expected_name_count == header.expected_name_count > 0
            and candidate.name_count >= header.name_count
        ):
            header = candidate
    return header


def _list_keys(row: list[str]) -> set[str]:
    """Return the keys under which `Table.find_column` finds the names in `row`."""
    keys = set(map(normalize_key, row))
    return keys | {key.replace(" ", "_") for key in keys}
