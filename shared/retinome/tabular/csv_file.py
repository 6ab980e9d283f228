"""Split a UTF-8 CSV file into rows, detecting its delimiter and misplaced quotation marks."""

import csv
import io
from collections.abc import Iterator
from itertools import islice

from retinome.errors import InvalidInputError
from retinome.tabular.header import MAX_HEADER_SEARCH_ROWS, find_header
from retinome.tabular.table import Rows, normalize_cell

DELIMITERS = ",;\t|"
_MAX_FOOTNOTE_CELLS = 2


def read_csv_rows(data: bytes, file_name: str, expected_keys: set[str]) -> Rows:
    """Return the rows of `data`, split at the delimiter that reveals most `expected_keys`."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        # bytes.splitlines accepts CR, LF and CRLF; the invalid byte ends the last line.
        line_number = len(error.object[: error.start + 1].splitlines())
        raise InvalidInputError(
            f"{file_name}, line {line_number} is not valid UTF-8. Save it as 'CSV UTF-8' or xlsx."
        ) from error
    # The appended empty line is a record of its own, unless a quotation mark is still open.
    lines = [*io.StringIO(text, newline=""), "\n"]

    def score_delimiter(delimiter: str) -> tuple[int, int]:
        records = enumerate(_parse_records(lines, delimiter, file_name), 1)
        filled_rows = ((number, row) for number, (_, row) in records if any(row))
        header = find_header(dict(islice(filled_rows, MAX_HEADER_SEARCH_ROWS)), expected_keys)
        return header.expected_name_count, header.name_count

    delimiter = max(DELIMITERS, key=score_delimiter)
    records = list(_parse_records(lines, delimiter, file_name))
    rows = {number: row for number, (_, row) in enumerate(records, 1) if any(row)}
    header = find_header(rows, expected_keys)
    for span, row in records:
        if len(span) > 1 and (
            span.stop == len(lines)
            or _has_enclosed_row(
                row, lines[span.start + 1 : span.stop], delimiter, header.name_count
            )
        ):
            raise _make_quote_error(file_name, span.start)
    _check_row_lengths(rows, header.row_number, file_name)
    return rows


def _parse_records(
    lines: list[str], delimiter: str, file_name: str
) -> Iterator[tuple[range, list[str]]]:
    """Yield the indices in `lines` of each record, and its cells."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    start_index = 0
    try:
        for row in reader:
            yield range(start_index, reader.line_num), [normalize_cell(cell) for cell in row]
            start_index = reader.line_num
    except csv.Error as error:
        if reader.line_num > start_index + 1:  # One cell has grown beyond the field size limit.
            raise _make_quote_error(file_name, start_index) from error
        raise InvalidInputError(
            f"{file_name}, line {reader.line_num} is not CSV: {error}."
        ) from error


def _has_enclosed_row(
    row: list[str], continuation_lines: list[str], delimiter: str, column_count: int
) -> bool:
    """Return True if a continuation line of `row` resembles a row, as between two stray quotes.

    Such a line has over half of the delimiters, and a first cell of the same kind as `row` has. Or
    it has exactly the delimiters of a row, and a digit.
    """
    min_delimiter_count = min(column_count - 1, column_count // 2 + 1)
    has_digit = any(map(str.isdigit, row[0]))
    is_delimiter_quoted = any(cell.count(delimiter) >= min_delimiter_count for cell in row)

    def resembles_row(line: str) -> bool:
        cells = line.split(delimiter)
        if len(cells) == column_count and any(map(str.isdigit, line)):
            return True
        return len(cells) > min_delimiter_count and any(map(str.isdigit, cells[0])) == has_digit

    return is_delimiter_quoted and any(map(resembles_row, continuation_lines))


def _make_quote_error(file_name: str, line_index: int) -> InvalidInputError:
    return InvalidInputError(
        f"{file_name}, line {line_index + 1}: a quotation mark is never closed in its row, so "
        "the rows below it would become part of one cell. Remove it or close it."
    )


def _check_row_lengths(rows: Rows, header_number: int, file_name: str) -> None:
    """Reject a row with an extra or missing delimiter, which shifts values into other columns.

    A footnote may be short, and so may any row if the last column holds text, such as remarks.
    """
    header = rows.get(header_number, [])
    body = {number: row for number, row in rows.items() if number > header_number and row != header}
    column_count = max((number for number, name in enumerate(header, 1) if name), default=0)
    last_cells = [
        row[column_count - 1]
        for row in body.values()
        if len(row) >= column_count and row[column_count - 1]
    ]
    is_last_column_numeric = bool(last_cells) and all(cell[-1].isdigit() for cell in last_cells)
    for row_number, row in body.items():
        is_too_short = (
            len(row) < column_count
            and is_last_column_numeric
            and sum(map(bool, row)) > _MAX_FOOTNOTE_CELLS
        )
        if is_too_short or any(row[len(header) :]):
            raise InvalidInputError(
                f"{file_name}, row {row_number} has {len(row)} cells and the header has "
                f"{len(header)}. Give every row one cell per column, even if empty, and quote "
                "values that contain the delimiter."
            )
