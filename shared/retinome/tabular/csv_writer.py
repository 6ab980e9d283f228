"""Write CSV lines in which a spreadsheet evaluates nothing."""

import csv
import io
import re
from collections.abc import Iterable

_SIGNED_NUMBER = re.compile(r"[+-][0-9]*[.,]?[0-9]+([eE][+-]?[0-9]+)?")


def escape_formula(cell: str) -> str:
    """Return `cell`, prefixed with `'` if a spreadsheet would evaluate it as a formula.

    A signed number, such as the refraction `-2.25`, is left as it is.
    """
    has_formula_prefix = cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if has_formula_prefix and not _SIGNED_NUMBER.fullmatch(cell) else cell


def format_csv_line(cells: Iterable[object]) -> str:
    """Return `cells` as one line with its terminator. None is an empty cell."""
    buffer = io.StringIO()
    escaped_cells = (escape_formula(cell) if isinstance(cell, str) else cell for cell in cells)
    csv.writer(buffer).writerow(escaped_cells)
    return buffer.getvalue()
