"""Select the controls of a table, and parse their subjects, ages and sexes."""

from dataclasses import dataclass, replace

import numpy as np

from retinome.classifiers.applicability import TrainingProvenance
from retinome.constants import SEXES
from retinome.errors import InvalidInputError
from retinome.request_metadata import MAX_AGE_YEARS, normalize_sex
from retinome.studies.cohort.classes import make_label_key
from retinome.studies.cohort.columns import Design
from retinome.studies.cohort.control_names import find_control_candidates
from retinome.studies.cohort.provenance import read_provenance
from retinome.studies.cohort.rows import select_usable_rows
from retinome.studies.cohort.subjects import identify_subjects
from retinome.studies.reference_fit.curve_fit import (
    MIN_SUBJECT_COUNT,
    MIN_SUBJECTS_PER_SEX,
    ControlRows,
)
from retinome.studies.reference_fit.schemas import ReferenceDesign
from retinome.tabular.number_parser import NumberParser
from retinome.tabular.table import Column, Table, is_placeholder
from retinome.text import format_list
from retinome.types import FloatArray

_DEFAULT_COLUMNS = {
    "age": ("age_years", "age", "patient_age_years"),
    "sex": ("sex", "gender", "patient_sex"),
}


@dataclass(frozen=True)
class Controls:
    """The gradable rows of controls with an age and a sex."""

    table: Table
    rows: ControlRows
    provenance: TrainingProvenance


def load_controls(table: Table, design: ReferenceDesign) -> Controls:
    """Return the controls in `table`. Raises InvalidInputError if they cannot give a range."""
    table = _select_control_rows(table, design)
    ages_years = _parse_ages(table, _find_column(table, "age", design.age))
    sexes = _parse_sexes(_find_column(table, "sex", design.sex))
    subjects = identify_subjects(table[design.subject], [0] * len(table))
    rows = ControlRows(ages_years, np.array(sexes), np.array(subjects.indices))
    row_mask = rows.find_covered_rows(~np.isnan(ages_years))
    notes = [*table.notes, *subjects.notes]
    if not row_mask.all():
        notes.append(
            f"Left out, having no age, or no sex with {MIN_SUBJECTS_PER_SEX} controls: "
            f"{np.count_nonzero(~row_mask):,} of {len(table):,} rows."
        )
    rows = rows.select_rows(row_mask)
    if rows.subject_count < MIN_SUBJECT_COUNT:
        raise InvalidInputError(
            f"{table.name} has too few controls with an age and a sex: {rows.subject_count} "
            f"subjects. The 2.5th percentile needs {MIN_SUBJECT_COUNT}. {' '.join(notes)}".strip()
        )
    table = replace(table.select_rows(np.flatnonzero(row_mask).tolist()), notes=notes)
    if (provenance := read_provenance(table)) is None:
        raise InvalidInputError(
            f"{table.name} does not say how Retinome measured it, so its range could apply to no "
            "image. Use the biomarkers.csv of `retinome analyze`, with all its columns."
        )
    return Controls(table, rows, provenance)


def _select_control_rows(table: Table, design: ReferenceDesign) -> Table:
    if design.control and not design.label:
        raise InvalidInputError("`control` needs `label`, the column that holds that class.")
    table = select_usable_rows(
        table, Design(label=design.label or design.subject, subject=design.subject)
    )
    if not design.label:
        return replace(table, notes=[*table.notes, "Every row is taken as a control."])
    column = table[design.label]
    labels_by_key = {make_label_key(cell): cell for cell in column.cells}
    labels = list(labels_by_key.values())
    if design.control:
        is_one_label = make_label_key(design.control) in labels_by_key
        controls = [design.control] if is_one_label else design.control.split(",")
    else:
        controls = find_control_candidates(labels, column.name)
    keys = set(map(make_label_key, controls))
    if not keys <= labels_by_key.keys() or (len(keys) != 1 and not design.control):
        raise InvalidInputError(
            f"{table.name}, column '{column.name}' has the classes {format_list(labels)}. "
            "Name those of the controls with --control (`control` over HTTP)."
        )
    indices = [index for index, cell in enumerate(column.cells) if make_label_key(cell) in keys]
    note = f"The controls are the rows in which '{column.name}' is {format_list(controls)}."
    return replace(table.select_rows(indices), notes=[*table.notes, note])


def _find_column(table: Table, role: str, name: str | None) -> Column:
    """Return the column `name`, or else the first default column of `role` that has a value."""
    if name:
        return table[name]
    for default_name in _DEFAULT_COLUMNS[role]:
        if (column := table.find_column(default_name)) and any(column.cells):
            return column
    raise InvalidInputError(
        f"{table.name} has no column with the {role}. Name it with --{role} (`{role}` over HTTP)."
    )


def _parse_ages(table: Table, column: Column) -> FloatArray:
    ages_years = NumberParser(table).parse_column(column)
    if (is_invalid := (ages_years < 0) | (ages_years > MAX_AGE_YEARS)).any():
        problem = f"the age must be from 0 to {MAX_AGE_YEARS} years. Correct it or clear it."
        raise column.make_cell_error(int(np.argmax(is_invalid)), problem)
    return ages_years


def _parse_sexes(column: Column) -> list[str]:
    """Return F, M or O for each cell, or "" if it is missing."""
    sexes = ["" if is_placeholder(cell) else normalize_sex(cell) for cell in column.cells]
    for row_index, sex in enumerate(sexes):
        if sex not in ("", *SEXES):
            raise column.make_cell_error(row_index, f"'{sex}' is not a sex. Write F or M.")
    return [sex or "" for sex in sexes]
