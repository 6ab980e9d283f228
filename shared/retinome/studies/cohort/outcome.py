"""Recognize and validate a continuous outcome."""

from collections.abc import Sequence

import numpy as np

from retinome.errors import InvalidInputError
from retinome.studies.cohort.classes import MAX_CLASSES, make_label_key
from retinome.studies.cohort.columns import Design
from retinome.tabular.number_parser import NumberParser
from retinome.tabular.table import Column, Table
from retinome.text import format_list
from retinome.types import FloatArray

MIN_REGRESSION_SUBJECTS = 20
_CLASSIFICATION_OPTIONS = ("positive", "control", "merge", "operating_point", "prevalence")
_MAX_MAGNITUDE = 1e15
_OUTLIER_RANGE_COUNT = 3
"""An outlier is this many times the 10% to 90% range beyond that range."""


def is_continuous_outcome(table: Table, design: Design) -> bool:
    """Return True if the study of `design` on `table`, whose rows all have labels, is a regression.

    Raises InvalidInputError if it is one and `design` has an option for classes.
    """
    column = table[design.label]
    is_continuous = design.task == "regression" or (
        not (design.task or design.positive or design.control or design.merge)
        and len(set(map(make_label_key, column.cells))) > MAX_CLASSES
        and NumberParser(table).is_numeric(column)
    )
    if is_continuous and (
        names := [key for key in _CLASSIFICATION_OPTIONS if getattr(design, key)]
    ):
        raise InvalidInputError(
            f"'{column.name}' is a continuous outcome, so these options for classes do not apply: "
            f"{format_list(names)}."
        )
    return is_continuous


def parse_outcome(table: Table, column: Column) -> FloatArray:
    """Return the number in each cell of `column`; raise InvalidInputError for any other cell."""
    values = NumberParser(table).parse_column(column)
    for row_index in np.flatnonzero(~(np.abs(values) < _MAX_MAGNITUDE)).tolist():
        problem = f"'{column.cells[row_index]}' is not a number below {_MAX_MAGNITUDE:g}."
        raise column.make_cell_error(row_index, f"{problem} Correct it, or clear it.")
    return values


def check_outcome(
    table_name: str, values: FloatArray, subjects: Sequence[int], min_subject_count: int
) -> None:
    """Raise InvalidInputError unless `values` vary, over `min_subject_count` `subjects` or more."""
    if (subject_count := len(set(subjects))) < min_subject_count:
        raise InvalidInputError(
            f"{table_name} has too few subjects: {subject_count}. A continuous outcome needs "
            f"{min_subject_count} or more."
        )
    if (distinct_count := len(np.unique(values))) < 3:
        raise InvalidInputError(
            f"{table_name} has {distinct_count} distinct values of the outcome. A regression needs "
            "3 or more; two values are classes."
        )


def find_outliers(values: FloatArray) -> FloatArray:
    """Return the distinct `values` that lie far beyond most others."""
    low, high = np.percentile(values, (10, 90))
    margin = _OUTLIER_RANGE_COUNT * (high - low)
    outliers = np.unique(values[(values < low - margin) | (values > high + margin)])
    return outliers if margin else outliers[:0]


def describe_outliers(outcome_name: str, values: FloatArray) -> str | None:
    """Return a warning if some of `values` are so extreme that they may be codes, such as 999."""
    if not len(outliers := find_outliers(values)):
        return None
    return (
        f"'{outcome_name}' has values far from the others, which dominate the fit and R²: "
        f"{format_list([f'{value:g}' for value in outliers])}. Clear them if they are codes for a "
        "missing value, or else use the outcome's logarithm."
    )
