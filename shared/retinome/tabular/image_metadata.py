"""Read per-image metadata from the columns of a manifest or of a cohort's sheet."""

import math
import re
from collections.abc import Iterable
from typing import get_args

from retinome.constants import SEXES
from retinome.errors import RetinomeError
from retinome.images.metadata import validate_overrides
from retinome.request_metadata import ImageMetadataOverrides, normalize_sex, parse_overrides
from retinome.tabular.number_parser import NumberParser
from retinome.tabular.table import Column, Table, is_placeholder

# A spreadsheet saves a long number like this, and so gives many patients one id.
_ROUNDED_NUMBER = re.compile(r"\d([.,]\d+)?E\+\d{1,3}", re.IGNORECASE)


def read_row_overrides(
    table: Table, field_names: Iterable[str] = tuple(ImageMetadataOverrides.model_fields)
) -> list[ImageMetadataOverrides]:
    """Return the overrides of each row of `table`, from its columns named in `field_names`.

    A missing value is None. Raises InvalidInputError, which names the cell, for an invalid one.
    """
    parser = NumberParser(table)
    rows: list[dict[str, object]] = [{} for _ in range(len(table))]
    for name in field_names:
        if not (column := table.find_column(name)):
            continue
        parsed_values: dict[str | float, object] = {}
        for row_index, value in enumerate(_read_values(name, column, parser)):
            if value is None:
                continue
            if value not in parsed_values:
                parsed_values[value] = _parse_value(name, value, column, row_index)
            rows[row_index][name] = parsed_values[value]
    return [ImageMetadataOverrides.model_validate(row) for row in rows]


def _read_values(name: str, column: Column, parser: NumberParser) -> list[str | float | None]:
    annotation = ImageMetadataOverrides.model_fields[name].annotation
    types = [(*get_args(member), member)[0] for member in get_args(annotation)]
    if float in types:
        values = parser.parse_column(column).tolist()
        return [None if math.isnan(value) else value for value in values]
    if name == "sex":  # A clinical sheet may have its own codes, such as 1 and 2.
        return [sex if sex in SEXES else None for sex in map(normalize_sex, column.cells)]
    return [None if is_placeholder(cell) else cell for cell in column.cells]


def _parse_value(name: str, value: str | float, column: Column, row_index: int) -> object:
    if name == "patient_id" and _ROUNDED_NUMBER.fullmatch(str(value)):
        raise column.make_cell_error(row_index, "it is a rounded id. Save the column as text.")
    if name == "acquired_at":  # pandas writes a date with the time 00:00:00.
        value = str(value).removesuffix(" 00:00:00")
    try:
        overrides = parse_overrides(**{name: value})
        validate_overrides(None, overrides)
    except RetinomeError as error:
        raise column.make_cell_error(row_index, str(error)) from None
    return getattr(overrides, name)
