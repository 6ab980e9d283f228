"""The names and types under which a user's own columns join a table of results."""

import math
import re
from collections.abc import Collection, Iterable

from retinome.biomarkers.catalog import CATALOG
from retinome.biomarkers.versions import is_retired_column
from retinome.constants import MODEL_COLUMN_PREFIXES
from retinome.exports.result_columns import RESULT_COLUMNS, VISIT_COLUMNS, CellType
from retinome.exports.table_layout import TableColumn
from retinome.tabular.table import LABEL_PREFIX, is_blank, normalize_key

_INPUT_COLUMNS = ("file", "folder", "error")
# Without leading zeros, and with few enough digits to be exact as a float.
_INTEGER = re.compile(r"-?(0|[1-9][0-9]{0,14})")
_DECIMAL = re.compile(rf"{_INTEGER.pattern}(\.[0-9]+(e[+-]?[0-9]+)?)?")


def is_reserved_name(name: str) -> bool:
    """Return True if Retinome writes a column called `name`, in any letter case."""
    key = normalize_key(name)
    return (
        key in _INPUT_COLUMNS
        or key in RESULT_COLUMNS
        or key in CATALOG
        or key.startswith(MODEL_COLUMN_PREFIXES)
        or is_retired_column(key)
    )


def assign_label_names(
    names: Collection[str], reserved_keys: Collection[str] = ()
) -> dict[str, str]:
    """Return the exported name of each of `names`: `labels.<name>` if Retinome uses it too."""
    used_keys = set(map(normalize_key, names))
    exported_names = {}
    for name in names:
        exported_name = name
        if is_reserved_name(name) or normalize_key(name) in reserved_keys:
            while normalize_key(exported_name) in used_keys:
                exported_name = LABEL_PREFIX + exported_name
            used_keys.add(normalize_key(exported_name))
        exported_names[name] = exported_name
    return exported_names


def describe_label_column(name: str, definition: str, cells: Iterable[str]) -> TableColumn:
    """Return the column `name`, with a numeric type only if that loses nothing of `cells`."""
    is_visit_column = normalize_key(name) in VISIT_COLUMNS
    return TableColumn(name, definition, str if is_visit_column else _infer_type(cells))


def _infer_type(cells: Iterable[str]) -> CellType:
    texts = {cell for cell in cells if not is_blank(cell)}
    if not texts or not all(map(_DECIMAL.fullmatch, texts)):
        return str
    if all(map(_INTEGER.fullmatch, texts)):
        return int
    # The ids 1.1 and 1.10 would become one.
    values = set(map(float, texts))
    return float if len(values) == len(texts) and all(map(math.isfinite, values)) else str
