"""Parse text cells as numbers, with a point or a comma as the decimal mark."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np

from retinome.errors import InvalidInputError
from retinome.tabular.table import Column, NumberCells, Table, is_blank
from retinome.types import FloatArray

_MISSING_VALUES = frozenset({"-", "--", "\u2013", "\u2014", ".", "?", "none", "missing"})
_EXTRA_GROUP_SEPARATORS = " '\u2019"
_FLOAT_LITERAL = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_AMBIGUOUS_NUMBER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # Such as 1,234 and 1.234.
_MAX_GROUPED_NUMBER_RATIO = 10
_MAX_SAMPLE_SIZE = 100
_NUMBER_PATTERNS_BY_MARK = {
    mark: re.compile(
        rf"[+-]?(?=[{mark}]?\d)"
        rf"(\d*|[1-9]\d{{0,2}}([{group_separator}{_EXTRA_GROUP_SEPARATORS}]\d{{3}})+)"
        rf"([{mark}]\d*)?([eE][+-]?\d+)?"
    )
    for mark, group_separator in ((".", ","), (",", "."))
}


class NumberParser:
    """Resolves `1,234` by the decimal mark of its column, or else of the whole table."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._marks_by_source: dict[tuple[str, bool], set[str]] = {}

    def is_numeric(self, column: Column) -> bool:
        """Return True if `column` is empty, or most of its non-missing cells are numbers."""
        if isinstance(column.cells, NumberCells):
            return True
        counts = {cell: n for cell, n in Counter(column.cells).items() if not _is_missing(cell)}
        number_count = sum(
            count
            for cell, count in counts.items()
            if _FLOAT_LITERAL.fullmatch(cell) or _parse_by_decimal_mark(cell)
        )
        return 2 * number_count > sum(counts.values()) or not counts

    def parse_column(self, column: Column) -> FloatArray:
        """Return the values of `column`, shape (rows,), with NaN for missing cells.

        Raises InvalidInputError for the first cell that is ambiguous or not a finite number.
        """
        marks = _detect_decimal_marks(_sample_cells(column)) or self._get_source_marks(column)
        if isinstance(column.cells, NumberCells) and "," not in marks:
            return column.cells.values.copy()
        values = np.array([_parse_cell(column, index, marks) for index in range(len(column.cells))])
        _check_percent_signs(column, values)
        _check_grouped_numbers(column, values)
        return values

    def _get_source_marks(self, column: Column) -> set[str]:
        """Return the decimal marks of the columns that have the same author as `column`."""
        source = self._get_source(column)
        if source not in self._marks_by_source:
            columns = (other for other in self._table.columns if self._get_source(other) == source)
            cells = chain.from_iterable(map(_sample_cells, columns))
            self._marks_by_source[source] = _detect_decimal_marks(cells)
        return self._marks_by_source[source]

    def _get_source(self, column: Column) -> tuple[str, bool]:
        # Retinome copies a user's columns, with their own decimal mark, before its column `error`.
        error_column = self._table.find_column("error")
        if error_column and self._table.has_results:
            return column.table_name, column.index < error_column.index
        return column.table_name, False


def _sample_cells(column: Column) -> Sequence[str]:
    """Return the cells that show the decimal mark of `column`. Parsed cells have only one."""
    cells = column.cells
    return cells.load_texts(_MAX_SAMPLE_SIZE) if isinstance(cells, NumberCells) else cells


def _parse_cell(column: Column, row_index: int, decimal_marks: set[str]) -> float:
    cell = column.cells[row_index]
    if "," not in decimal_marks and _FLOAT_LITERAL.fullmatch(cell):
        candidates = {float(cell)}
    elif _is_missing(cell):
        return math.nan
    else:
        values_by_mark = _parse_by_decimal_mark(cell)
        preferred = {value for mark, value in values_by_mark.items() if mark in decimal_marks}
        candidates = preferred or set(values_by_mark.values())
    if len(candidates) > 1:
        raise _make_ambiguity_error(column, row_index, candidates)
    if not candidates or not math.isfinite(value := candidates.pop()):
        raise column.make_cell_error(
            row_index, f"'{cell}' is not a number. Correct it, clear it, or ignore the column."
        )
    return value


def _check_percent_signs(column: Column, values: FloatArray) -> None:
    """Reject a column in which only some non-zero numbers have `%`: 46 may be 46% or 4,600%."""
    indices = np.flatnonzero(np.abs(values) > 0).tolist()
    percent_indices = {index for index in indices if _has_percent_sign(column.cells[index])}
    if 0 < len(percent_indices) < len(indices):
        rare, common = sorted((percent_indices, set(indices) - percent_indices), key=len)
        raise column.make_cell_error(
            min(rare),
            f"of '{column.cells[min(rare)]}' and '{column.cells[min(common)]}' in row "
            f"{column.line_numbers[min(common)]}, only one is a percentage. "
            "Write % in every cell of the column, or in none.",
        )


def _check_grouped_numbers(column: Column, values: FloatArray) -> None:
    """Reject `3,809` read as 3809 among small fractional numbers: it may have the wrong mark."""
    is_grouped = np.abs(values) >= 1000
    for index in np.flatnonzero(is_grouped).tolist():
        is_grouped[index] = bool(_AMBIGUOUS_NUMBER.fullmatch(column.cells[index]))
    others = np.abs(values[~is_grouped & ~np.isnan(values)])
    if is_grouped.any() and (others % 1).any():
        index = int(np.argmax(is_grouped))
        if np.abs(values[is_grouped]).min() > _MAX_GROUPED_NUMBER_RATIO * others.max():
            raise _make_ambiguity_error(column, index, {values[index] / 1000, values[index]})


def _make_ambiguity_error(column: Column, row_index: int, values: set[float]) -> InvalidInputError:
    cell = column.cells[row_index]
    return column.make_cell_error(
        row_index, f"'{cell}' may be {min(values):g} or {max(values):g}. Use one decimal mark."
    )


def _has_percent_sign(cell: str) -> bool:
    return unicodedata.normalize("NFKC", cell).endswith("%")


def _is_missing(cell: str) -> bool:
    return is_blank(cell) or cell.casefold() in _MISSING_VALUES


def _parse_by_decimal_mark(cell: str) -> dict[str, float]:
    """Return the value of `cell` for each decimal mark under which it is a valid number."""
    text = unicodedata.normalize("NFKC", cell).replace("\u2212", "-")
    scale = 0.01 if text.endswith("%") else 1
    text = text.removesuffix("%").rstrip()
    return {
        mark: scale * float(re.sub(rf"[^\deE+\-{mark}]", "", text).replace(",", "."))
        for mark, pattern in _NUMBER_PATTERNS_BY_MARK.items()
        if pattern.fullmatch(text)
    }


def _detect_decimal_marks(cells: Iterable[str]) -> set[str]:
    """Return the decimal marks that `cells` use unambiguously."""
    marks: set[str] = set()
    for cell in set(cells):
        if _AMBIGUOUS_NUMBER.fullmatch(cell):
            continue
        if _FLOAT_LITERAL.fullmatch(cell):
            if "." in cell:
                marks.add(".")
        elif len(values_by_mark := _parse_by_decimal_mark(cell)) == 1:
            marks.update(values_by_mark)
    return marks
