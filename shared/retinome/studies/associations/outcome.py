"""Parse the outcome of an association, and select the model that it requires."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from retinome.errors import InvalidInputError
from retinome.studies.associations.schemas import AssociationDesign, ModelKind
from retinome.studies.cohort.classes import build_class_mapping, make_label_key
from retinome.studies.cohort.columns import Design
from retinome.studies.cohort.control_names import find_control_candidates
from retinome.tabular.number_parser import NumberParser
from retinome.tabular.table import Column, Table
from retinome.text import format_list
from retinome.types import FloatArray

_MAX_CODE_COUNT = 5
_CLASS_OPTIONS = "--positive and --control (`positive` and `control` over HTTP)"


class Outcome(NamedTuple):
    """The outcome of each row, which is NaN in a row to exclude."""

    model: ModelKind
    values: FloatArray
    """1 for a case or an event, and 0 for a control, unless the model is linear."""
    times: FloatArray | None
    classes: list[str] | None
    notes: list[str]
    warnings: list[str]


def make_label_design(design: AssociationDesign) -> Design:
    """Return the roles of a study that has the outcome of `design` as its label."""
    return Design(
        label=design.outcome,
        subject=design.subject,
        positive=design.positive,
        control=design.control,
    )


def parse_outcome(table: Table, design: AssociationDesign) -> Outcome:
    """Return the outcome in `table`, which has no blank cell in that column.

    Numbers with over two values are continuous, unless `design` names a class or a time.
    """
    column, parser = table[design.outcome], NumberParser(table)
    has_classes = design.positive or design.control or design.time
    if not has_classes and parser.is_numeric(column):
        values = parser.parse_column(column)
        if len(distinct_values := np.unique(values[~np.isnan(values)])) > 2:
            return Outcome("linear", values, None, None, [], _describe_codes(distinct_values))
    if design.per != 1:
        raise InvalidInputError(
            f"`per` is {design.per:g}, but '{column.name}' is not a continuous outcome. Omit it."
        )
    keys_by_cell = {cell: make_label_key(cell) for cell in dict.fromkeys(column.cells)}
    labels = list({key: cell for cell, key in keys_by_cell.items()}.values())
    if len(labels) > 2 and not design.positive:
        role = "An event needs two; `time` is the follow-up" if design.time else "A model needs two"
        raise InvalidInputError(
            f"{table.name}, column '{column.name}' has {len(labels):,} classes: "
            f"{format_list(labels)}. {role}. Select them with {_CLASS_OPTIONS}."
        )
    label_design, warnings = make_label_design(design), []
    if not has_classes and (codes := _order_unnamed_codes(parser, column, labels)):
        label_design = label_design.model_copy(update={"control": codes[0]})
        warnings.append(
            f"The odds are those of '{column.name}' being {codes[1]} and not {codes[0]}. If "
            f"{codes[0]} denotes a case, give it as --positive (`positive` over HTTP)."
        )
    classes = build_class_mapping(column, table[design.subject].cells, label_design)
    values = np.array([classes.indices_by_label[keys_by_cell[c]] for c in column.cells], float)
    if not design.time:
        return Outcome("logistic", values, None, classes.names, classes.notes, warnings)
    times = parser.parse_column(table[design.time])
    if (times < 0).any():
        row_index = int(np.argmax(times < 0))
        problem = f"the time is {times[row_index]:g}, but must be 0 or more."
        raise table[design.time].make_cell_error(row_index, problem)
    return Outcome("cox", values, times, classes.names, classes.notes, [])


def _order_unnamed_codes(parser: NumberParser, column: Column, labels: list[str]) -> list[str]:
    """Return the two numeric `labels` of `column` in ascending order, unless one names a control.

    The effect is then that on the higher number, as in a linear model. That does not extend to a
    Cox model, in which swapping events and censorings changes more than the sign.
    """
    if len(labels) != 2 or find_control_candidates(labels, column.name):
        return []
    if not parser.is_numeric(label_column := replace(column, cells=labels)):
        return []
    values = parser.parse_column(label_column)
    return [] if np.isnan(values).any() else [labels[index] for index in np.argsort(values)]


def _describe_codes(distinct_values: FloatArray) -> list[str]:
    if len(distinct_values) > _MAX_CODE_COUNT:
        return []
    values = format_list([f"{value:g}" for value in distinct_values])
    return [
        f"The outcome is taken as continuous, but has only the values {values}. "
        f"If they are classes, select two with {_CLASS_OPTIONS}."
    ]
