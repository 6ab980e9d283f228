"""Encode covariate columns as the numeric terms of a regression."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from retinome.errors import InvalidInputError
from retinome.tabular.number_parser import NumberParser
from retinome.tabular.table import Column, Table, is_placeholder, normalize_key
from retinome.types import FloatArray

_MAX_LEVEL_COUNT = 100
# Integers in a column with such a name are codes, whose order means nothing.
_NOMINAL_NAME = re.compile(
    r"((study|assessment|imaging) )?(site|cent(re|er)|hospital|clinic|camera|device|scanner"
    r"|operator|batch|ethnicity|ethnic (group|background)|race|country)( (id|code|no|nr|number))?"
)


class CovariateMatrix(NamedTuple):
    """The terms that encode covariates, without an intercept."""

    values: FloatArray
    """Shape (rows, terms). All terms of a covariate are NaN in a row that lacks it."""
    term_names: list[str]
    """`age` for a numeric covariate, and `site=B` for a level of a categorical one."""
    column_names: list[str]
    """The covariate that each term encodes."""
    notes: list[str]


def build_covariate_matrix(
    table: Table, column_names: Sequence[str], categorical_names: Sequence[str] = ()
) -> CovariateMatrix:
    """Return the terms of the columns `column_names` of `table`.

    A numeric column is one term. A column of text, one of `categorical_names`, or one named like
    `site` has an indicator for each level but the most frequent. Raises InvalidInputError for text
    among numbers, and for too many levels.
    """
    parser = NumberParser(table)
    categorical_columns = {table[name].name for name in categorical_names}
    terms: list[tuple[str, str, FloatArray]] = []
    notes = []
    for column in {table[name].name: table[name] for name in column_names}.values():
        is_nominal = _NOMINAL_NAME.fullmatch(normalize_key(column.name).replace("_", " "))
        if column.name in categorical_columns or is_nominal or not parser.is_numeric(column):
            reference, indicators = _encode_levels(column)
            terms += [(name, column.name, values) for name, values in indicators.items()]
            notes.append(f"'{column.name}' is categorical, with the reference level '{reference}'.")
        else:
            terms.append((column.name, column.name, parser.parse_column(column)))
    return CovariateMatrix(
        np.column_stack([np.empty((len(table), 0)), *(values for *_, values in terms)]),
        [term_name for term_name, _, _ in terms],
        [column_name for _, column_name, _ in terms],
        notes,
    )


def _encode_levels(column: Column) -> tuple[str, dict[str, FloatArray]]:
    """Return the reference level of `column`, and the indicators of the others by term name."""
    categories = column.get_categories()
    counts = Counter(categories)
    is_sign = "+" in counts  # `-` is then a level, not a placeholder.
    levels = [
        level
        for level in sorted(counts, key=lambda level: (-counts[level], level))
        if not is_placeholder(level) or (is_sign and level == "-")
    ]
    if not 0 < len(levels) <= _MAX_LEVEL_COUNT:
        raise InvalidInputError(
            f"{column.table_name}, column '{column.name}' has {len(levels):,} categories. "
            f"A categorical covariate needs 1 to {_MAX_LEVEL_COUNT}."
        )
    indices_by_level = {level: index for index, level in enumerate(levels)}
    codes = np.array([indices_by_level.get(category, -1) for category in categories])
    # A column with one level keeps a constant term, which marks its missing rows.
    return levels[0], {
        f"{column.name}={level}": np.where(codes < 0, np.nan, codes == indices_by_level[level])
        for level in levels[1:] or levels
    }
