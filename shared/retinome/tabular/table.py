"""A table of text cells that keeps each cell's location in its file, for error messages."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from retinome.errors import InvalidInputError, TooLargeError
from retinome.text import format_list
from retinome.types import FloatArray

type Rows = dict[int, list[str]]
"""The non-empty rows of a file or a worksheet, by ascending one-based row number."""

_BLANK_VALUES = frozenset({"", "na", "n/a", "#n/a", "nan", "null"})
_PLACEHOLDER = re.compile(
    r"[-\u2010-\u2015_./*]+|.*\?.*|#\S*[a-z]\S*!|#(nv|n/[abd])|err:\d+|=.+|<na>|n[./] ?[adk]\.?"
    r"|tb[acd]|unk|unknown|unclear|uncertain|undetermined|missing|pending|awaiting.*|excluded?"
    r"|not[ _](applicable|assessed|available|done|graded|known|recorded)|no[ _]data"
    r"|to be (confirmed|determined|graded)"
)
_INTEGER_WITH_ZERO_DECIMALS = re.compile(r"\A(-?\d+)[.,]00?\Z")
_FORMULA_ESCAPE = re.compile(r"^'(?=\s*[=+@-])")
_THOUSANDS_LOOKALIKE = re.compile(r"\A-?[1-9]\d{0,2}\.\d{3}(?=%?\Z)")
LABEL_PREFIX = "labels."
"""Precedes the name of a user's column that has the name of one of Retinome's."""
_PROVENANCE_COLUMNS = ("modality", "weights_version", "definitions_version")
_RESULT_KEYS = re.compile(r"file|modality|eye|um_per_px|gradable|\w+_version|.*[.:].*")
_MAX_CELLS = 30_000_000
_MAX_LETTERED_COLUMNS = 18_278  # Column ZZZ, the last that openpyxl converts.
_MAX_LISTED_COLUMNS = 20


class NumberCells(Sequence[str]):
    """Cells that are all plain numbers or blank, and are converted to strings only on demand."""

    def __init__(self, values: FloatArray, load_texts: Callable[[int], list[str]]) -> None:
        self.values = values
        """Shape (rows,), with NaN for a blank cell."""
        self.load_texts = load_texts
        """Returns the given number of cells, from the first."""

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, index: Any) -> Any:
        return self._texts[index]

    def __iter__(self) -> Iterator[str]:
        return iter(self._texts)

    def select_rows(self, row_indices: Sequence[int]) -> NumberCells:
        """Return the cells at `row_indices`, in that order, without converting any."""

        def load_texts(count: int) -> list[str]:
            indices = row_indices[:count]
            texts = self.load_texts(max(indices, default=-1) + 1)
            return [texts[index] for index in indices]

        return NumberCells(self.values[list(row_indices)], load_texts)

    @cached_property
    def _texts(self) -> list[str]:
        return self.load_texts(len(self))


@dataclass(frozen=True)
class Column:
    """A named column of text cells."""

    name: str
    cells: Sequence[str]
    table_name: str
    index: int
    """The column's zero-based position in its file."""
    line_numbers: Sequence[int]
    """The one-based row number of each cell in its file."""

    def make_cell_error(self, row_index: int, problem: str) -> InvalidInputError:
        """Return an error that gives the location of the cell at `row_index`, then `problem`."""
        address = f"{format_column_letter(self.index)}{self.line_numbers[row_index]}"
        return InvalidInputError(
            f"{self.table_name}, cell {address} (column '{self.name}'): {problem}"
        )

    def select_rows(self, row_indices: Sequence[int]) -> Column:
        """Return a column with the cells at `row_indices`, in that order."""
        cells = (
            self.cells.select_rows(row_indices)
            if isinstance(self.cells, NumberCells)
            else [self.cells[index] for index in row_indices]
        )
        line_numbers = [self.line_numbers[index] for index in row_indices]
        return Column(self.name, cells, self.table_name, self.index, line_numbers)

    def get_categories(self) -> list[str]:
        """Return each cell in the most frequent spelling of its normalized key; "" if blank."""
        spellings: dict[str, str] = dict.fromkeys(_BLANK_VALUES, "")
        categories_by_cell = {
            cell: spellings.setdefault(normalize_key(cell), cell)
            for cell, _ in Counter(self.cells).most_common()
        }
        return [categories_by_cell[cell] for cell in self.cells]


@dataclass(frozen=True)
class Table:
    """Columns of equal length, looked up by their normalized names."""

    name: str
    columns: Sequence[Column]
    notes: Sequence[str] = ()
    """Sentences for the study report on how the table was built, such as rows excluded."""

    def __len__(self) -> int:
        return len(self.columns[0].cells)

    def __getitem__(self, name: str) -> Column:
        """Return the column that a user means by `name`. Raises InvalidInputError for none.

        That is the user's own `labels.height` before the image's `height`, but never a user's
        copy of a measurement or of its provenance.
        """
        prefers_label = self.has_results and not _RESULT_KEYS.fullmatch(normalize_key(name))
        names = [LABEL_PREFIX + name, name] if prefers_label else [name]
        if column := self.find_column(*names):
            return column
        available = format_list(self.column_names, _MAX_LISTED_COLUMNS)
        raise InvalidInputError(f"{self.name} has no column '{name}'. Its columns are {available}.")

    @property
    def has_results(self) -> bool:
        """Whether the table has the provenance columns that Retinome exports."""
        return all(map(self.find_column, _PROVENANCE_COLUMNS))

    @property
    def column_names(self) -> list[str]:
        """The names as the header spells them."""
        return [column.name for column in self.columns]

    def find_column(self, *names: str) -> Column | None:
        """Return the column of the first of `names` that exists, or None.

        Letter case is ignored, and a space in the header stands for an underscore.
        """
        matches = (self._columns_by_key.get(normalize_key(name)) for name in names)
        return next(filter(None, matches), None)

    def select_rows(self, row_indices: Iterable[int]) -> Table:
        """Return a table with the rows at `row_indices`, in that order."""
        indices = list(row_indices)
        columns = [column.select_rows(indices) for column in self.columns]
        return Table(self.name, columns, self.notes)

    @cached_property
    def _columns_by_key(self) -> dict[str, Column]:
        columns = {normalize_key(column.name): column for column in self.columns}
        return {key.replace(" ", "_"): column for key, column in columns.items()} | columns


def normalize_cell(text: str) -> str:
    """Return `text` in NFC, without padding, zero-width characters or a formula escape (`'=`)."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\u200b", "").replace("\ufeff", "")
    return _FORMULA_ESCAPE.sub("", text).strip() if text.startswith("'") else text.strip()


def format_number(literal: str) -> str:
    """Return the Python `literal` of a typed number as a cell.

    1.234 becomes `1.2340`, so that decimal commas in text cells cannot make it 1234.
    """
    return _THOUSANDS_LOOKALIKE.sub(r"\g<0>0", literal.removesuffix(".0"))


def normalize_key(text: str) -> str:
    """Return a comparison key for `text` that ignores letter case, spacing and Unicode form.

    `1.0` equals `1`, because some programs write integer codes as floats.
    """
    if text.isascii() and text.isalnum():  # Most ids and labels.
        return text.lower()
    normalized = " ".join(unicodedata.normalize("NFKC", text).split()).casefold()
    return _INTEGER_WITH_ZERO_DECIMALS.sub(r"\1", normalized)


def is_blank(cell: str) -> bool:
    """Return True if `cell` is empty or a missing-value marker such as `n/a`."""
    return cell.casefold() in _BLANK_VALUES


def is_placeholder(cell: str) -> bool:
    """Return True if `cell` is blank, a spreadsheet error, or a marker such as `?` or `pending`."""
    return is_blank(cell) or bool(_PLACEHOLDER.fullmatch(normalize_key(cell)))


def check_cell_count(cell_count: int, file_name: str) -> None:
    """Raise TooLargeError if `cell_count` exceeds the limit for a table."""
    if cell_count > _MAX_CELLS:
        raise TooLargeError(
            f"{file_name} has more than {_MAX_CELLS:,} cells. Remove unused rows and columns."
        )


def format_column_letter(index: int) -> str:
    """Return the spreadsheet letter of the zero-based column `index`; `[number]` beyond ZZZ."""
    # Imported lazily: openpyxl is slow to import, and a valid CSV file rarely needs a letter.
    from openpyxl.utils import get_column_letter

    number = index + 1
    return get_column_letter(number) if number <= _MAX_LETTERED_COLUMNS else f"[{number}]"


def require_unique(column: Column) -> None:
    """Raise InvalidInputError if two non-blank cells of `column` have the same normalized key."""
    line_numbers_by_value = defaultdict(list)
    for value, line_number in zip(column.get_categories(), column.line_numbers, strict=True):
        line_numbers_by_value[value].append(str(line_number))
    duplicates = [
        f"'{value}' (rows {format_list(line_numbers)})"
        for value, line_numbers in line_numbers_by_value.items()
        if value and len(line_numbers) > 1
    ]
    if duplicates:
        raise InvalidInputError(
            f"{column.table_name} has a duplicate in column '{column.name}': "
            f"{format_list(duplicates)}. Give each image one row."
        )
