"""Read the visible worksheets of an xlsx workbook as rows of text."""

import io
import re
import shutil
import warnings
import zipfile
from bisect import bisect_right
from datetime import datetime
from decimal import Decimal
from typing import Any
from xml.etree.ElementTree import Element

import openpyxl
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.worksheet._read_only import ReadOnlyWorksheet
from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser
from openpyxl.worksheet.cell_range import CellRange

from retinome.archives import is_stored_or_deflated
from retinome.errors import InvalidInputError, RetinomeError, TooLargeError
from retinome.tabular.table import Rows, check_cell_count, format_number, normalize_cell

_MAX_UNCOMPRESSED_BYTES = 1 << 30
_FORMAT_LITERAL = re.compile(r'"[^"]*"|[\\_*].')  # Quoted, escaped and padding characters.
_ZERO_PADDED_FORMAT = re.compile("0{2,}")


def read_worksheets(data: bytes, file_name: str) -> dict[str, Rows]:
    """Return the rows of each visible worksheet of `data`, by the name that errors give it.

    That name is `file_name`, with the sheet's title if the workbook has several sheets.
    """
    try:
        with warnings.catch_warnings(action="ignore"):  # openpyxl warns about unused styles.
            archive = _decompress_workbook(data, file_name)
            sheets = openpyxl.load_workbook(archive, read_only=True).worksheets
            return {
                f"{file_name} (sheet '{sheet.title}')" if len(sheets) > 1 else file_name: (
                    _read_rows(sheet, file_name)
                )
                for sheet in sheets
                if sheet.sheet_state == "visible"
            }
    except RetinomeError:
        raise
    except Exception as error:  # A corrupt file can raise any zip, zlib, XML or openpyxl error.
        raise InvalidInputError(
            f"{file_name} is not an xlsx file, or is damaged. Save it again as xlsx or CSV."
        ) from error


class _SheetParser(WorkSheetParser):
    """Yields only the stored cells, and collects the merged ranges.

    openpyxl's public readers either omit merged ranges or allocate every cell that they span.
    """

    def parse_cell(self, element: Element) -> dict[str, Any]:
        """Return the cell. A formula that was never calculated has its own text as its value."""
        cell: dict[str, Any] = super().parse_cell(element)
        is_empty_result = element.get("t") == "str"
        if cell["value"] is None and not is_empty_result and element.find(FORMULA_TAG) is not None:
            cell["value"] = f"={element.findtext(FORMULA_TAG)}"
        return cell


def _read_rows(sheet: ReadOnlyWorksheet, file_name: str) -> Rows:
    workbook = sheet.parent
    rows: Rows = {}
    cell_count = 0
    with sheet._get_source() as source:
        parser = _SheetParser(
            source,
            sheet._shared_strings,
            data_only=True,
            epoch=workbook.epoch,
            date_formats=workbook._date_formats,
            timedelta_formats=workbook._timedelta_formats,
        )
        for row_number, cells in parser.parse():
            texts_by_column = {
                cell["column"]: text
                for cell in cells
                if (text := _format_cell(ReadOnlyCell(sheet, **cell)))
            }
            if width := max(texts_by_column, default=0):
                check_cell_count(cell_count := cell_count + width, file_name)
                rows[row_number] = [texts_by_column.get(n, "") for n in range(1, width + 1)]
    rows = dict(sorted(rows.items()))
    if parser.merged_cells:
        _fill_merged_cells(rows, parser.merged_cells.mergeCell, cell_count, file_name)
    return rows


def _format_cell(cell: ReadOnlyCell) -> str:
    """Return the value of `cell` as text, with its `%` or its leading zeros, as in a CSV file."""
    value = cell.value
    if isinstance(value, datetime):  # A date is stored as midnight.
        return str(value).removesuffix(" 00:00:00")
    if type(value) not in (int, float):
        return "" if value is None else normalize_cell(str(value))
    number_format = cell.number_format if cell.has_style else ""
    if "%" in _FORMAT_LITERAL.sub("", number_format):
        return format_number(f"{Decimal(repr(value)).scaleb(2):f}%")
    text = format_number(repr(value))
    is_padded = text.isdigit() and _ZERO_PADDED_FORMAT.fullmatch(number_format)
    return text.zfill(len(number_format)) if is_padded else text


def _fill_merged_cells(
    rows: Rows, ranges: list[CellRange], cell_count: int, file_name: str
) -> None:
    """Copy the value of each of `ranges` down its first column, in the rows that have values.

    A value is not copied sideways: a cell that spans columns is a title or a remark.
    """
    row_numbers = list(rows)
    for merged in ranges:
        first_row, column_index = rows.get(merged.min_row, []), merged.min_col - 1
        if column_index >= len(first_row):
            continue
        start, stop = (bisect_right(row_numbers, n) for n in (merged.min_row, merged.max_row))
        for row_number in row_numbers[start:stop]:
            row = rows[row_number]
            padding = [""] * (merged.min_col - len(row))
            check_cell_count(cell_count := cell_count + len(padding) + 1, file_name)
            row += padding
            row[column_index] = first_row[column_index]


def _decompress_workbook(data: bytes, file_name: str) -> io.BytesIO:
    """Return an uncompressed copy of the archive `data`.

    Members are copied in chunks, because a single read can exceed a member's declared size.
    """
    buffer = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as archive, zipfile.ZipFile(buffer, "w") as output:
        members = archive.infolist()
        size_bytes = sum(member.file_size for member in members)
        if size_bytes > _MAX_UNCOMPRESSED_BYTES:
            raise TooLargeError(
                f"{file_name} is {size_bytes:,} bytes uncompressed, and the limit is "
                f"{_MAX_UNCOMPRESSED_BYTES:,}. Save the table alone, as CSV."
            )
        if not all(map(is_stored_or_deflated, members)):
            raise InvalidInputError(
                f"{file_name} is not compressed with Deflate. Save it again as xlsx."
            )
        for member in members:
            with archive.open(member) as source, output.open(member.filename, "w") as target:
                shutil.copyfileobj(source, target)
    return buffer
