"""A summary of each column of a cohort's labels, from which a client offers a study's options."""

from collections import defaultdict

from sqlalchemy.orm import Session

from retinome.backend.cohorts.labels import read_labels
from retinome.base_schema import Schema
from retinome.studies.cohort.classes import MAX_CLASSES, make_label_key
from retinome.studies.cohort.labels import ANALYSIS_ID_COLUMN
from retinome.tabular.number_parser import NumberParser
from retinome.tabular.table import Column, is_blank


class LabelValue(Schema):
    """A distinct value of a column, in its first spelling."""

    value: str
    row_count: int


class LabelColumn(Schema):
    """One column of a cohort's labels, over the images that are not excluded."""

    name: str
    is_numeric: bool
    blank_count: int
    distinct_count: int
    """Spellings that a study takes for one class count once."""
    values: list[LabelValue]
    """Most frequent first; empty if there are more than a study's limit of 12 classes."""


def summarize_label_columns(session: Session, cohort_id: str) -> list[LabelColumn]:
    """Return a summary of each label column of `cohort_id`; none if it has no labels."""
    if (table := read_labels(session, cohort_id)) is None:
        return []
    parser = NumberParser(table)
    return [
        _summarize_column(column, parser)
        for column in table.columns
        if column.name != ANALYSIS_ID_COLUMN
    ]


def _summarize_column(column: Column, parser: NumberParser) -> LabelColumn:
    cells = [cell for cell in column.cells if not is_blank(cell)]
    cells_by_key = defaultdict(list)
    for cell in cells:
        cells_by_key[make_label_key(cell)].append(cell)
    groups = sorted(cells_by_key.values(), key=len, reverse=True)
    listed_groups = groups if len(groups) <= MAX_CLASSES else []
    return LabelColumn(
        name=column.name,
        is_numeric=bool(cells) and parser.is_numeric(column),
        blank_count=len(column.cells) - len(cells),
        distinct_count=len(groups),
        values=[LabelValue(value=group[0], row_count=len(group)) for group in listed_groups],
    )
