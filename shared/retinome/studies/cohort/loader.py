"""Convert a table into the labeled cohort that a study runs on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from retinome.classifiers.applicability import TrainingProvenance
from retinome.errors import InvalidInputError
from retinome.studies.cohort.classes import (
    MIN_SUBJECTS_PER_CLASS,
    ClassMapping,
    build_class_mapping,
    check_subject_counts,
    make_label_key,
)
from retinome.studies.cohort.columns import Design, assign_column_roles
from retinome.studies.cohort.covariates import CovariateMatrix, build_covariate_matrix
from retinome.studies.cohort.outcome import (
    MIN_REGRESSION_SUBJECTS,
    check_outcome,
    is_continuous_outcome,
    parse_outcome,
)
from retinome.studies.cohort.provenance import read_provenance
from retinome.studies.cohort.rows import SourceRow, list_source_rows, select_usable_rows
from retinome.studies.cohort.subjects import identify_subjects, make_subject_key
from retinome.studies.dataset import Dataset, Targets, is_continuous
from retinome.studies.operating_point import parse_threshold_rule
from retinome.tabular.number_parser import NumberParser
from retinome.tabular.table import Column, Table
from retinome.text import format_list
from retinome.types import BoolArray, FloatArray, IntArray

type Covariate = FloatArray | list[str]
"""One value per row: numbers with NaN for missing, or categories with "" for missing."""

_MIN_EXTERNAL_SUBJECTS_PER_CLASS = 2
_MAX_EXTERNAL_MISSING_FRACTION = 0.5
# Rows with fewer distinct fractional values than this can be identical by chance.
_MIN_DISTINCT_VALUES_FOR_DUPLICATE = 5


@dataclass(frozen=True)
class Cohort:
    """The features, labels, subjects and covariates of a study's rows."""

    name: str
    data: Dataset
    features: list[str]
    """The name of each column of `data.x`."""
    label_name: str
    classes: ClassMapping
    """Empty for a continuous outcome."""
    subject_names: list[str]
    """Indexed by `data.subjects`."""
    age: FloatArray | None
    sex: list[str] | None
    covariates: Mapping[str, Covariate]
    provenance: TrainingProvenance | None
    """None if the table was not written by Retinome."""
    notes: list[str]
    source_rows: list[SourceRow]
    """Every row of the table, used or not."""
    source_indices: IntArray
    """The index in `source_rows` of each row of `data`."""
    adjustment: CovariateMatrix | None = None
    """The terms of `Design.adjust`."""

    @property
    def group_masks(self) -> dict[str, BoolArray]:
        """The row mask of each class by name; one of all rows for a continuous outcome."""
        masks = {name: self.data.y == label for label, name in enumerate(self.classes.names)}
        return masks or {"all": np.ones(len(self.data.y), bool)}

    def select_rows(self, row_indices: IntArray) -> Cohort:
        """Return a cohort with the rows at `row_indices`."""

        def select_values(values: Covariate) -> Covariate:
            if isinstance(values, list):
                return [values[index] for index in row_indices]
            return values[row_indices]

        adjustment = self.adjustment
        return replace(
            self,
            source_indices=self.source_indices[row_indices],
            adjustment=adjustment and adjustment._replace(values=adjustment.values[row_indices]),
            data=self.data.select_rows(row_indices),
            age=None if self.age is None else self.age[row_indices],
            sex=self.sex and [self.sex[index] for index in row_indices],
            covariates={name: select_values(values) for name, values in self.covariates.items()},
        )


class _LabeledTable(NamedTuple):
    table: Table
    classes: ClassMapping
    labels: Targets
    subjects: IntArray
    subject_names: list[str]
    source_rows: list[SourceRow]


def check_labels(table: Table, design: Design) -> None:
    """Raise the errors that `load_cohort` would for the label and subject columns of `table`."""
    _parse_labels(table, design)


def load_cohort(table: Table, design: Design, requested_biomarkers: Sequence[str] = ()) -> Cohort:
    """Return the cohort in `table`, whose columns have the roles in `design`.

    If `table` holds Retinome's results, non-empty `requested_biomarkers` restrict the features.
    """
    labeled = _parse_labels(table, design)
    adjustment = _parse_adjustment(labeled.table, design)
    roles = assign_column_roles(
        labeled.table, design, labeled.labels, labeled.subjects, requested_biomarkers
    )
    cohort = _build_cohort(labeled, design, roles.features, roles.covariates)
    _check_no_duplicate_rows([cohort])
    notes = [*cohort.notes, *labeled.classes.notes, *roles.notes]
    return replace(cohort, adjustment=adjustment, notes=notes)


def load_external_cohort(table: Table, design: Design, training: Cohort) -> Cohort:
    """Return the test cohort in `table`, with the classes and features of `training`.

    The cohorts must share no subjects. The age and sex columns of `design` may be absent.
    """
    absent_roles = [
        role for role in ("age", "sex") if not table.find_column(getattr(design, role) or "")
    ]
    design = design.model_copy(update=dict.fromkeys(absent_roles))
    labeled = _parse_labels(table, design, training)
    training_keys = set(map(make_subject_key, training.subject_names))
    if shared := [
        name for name in labeled.subject_names if make_subject_key(name) in training_keys
    ]:
        raise InvalidInputError(
            f"{table.name} shares subjects with {training.name}: {format_list(shared)}. "
            "Remove them, or change their ids if they are different subjects."
        )
    parser = NumberParser(labeled.table)
    features = {name: parser.parse_column(labeled.table[name]) for name in training.features}
    cohort = _build_cohort(labeled, design, features, [])
    _check_same_versions(training, cohort)
    _check_no_duplicate_rows([training, cohort])
    sparse_features = [
        name
        for name, values in features.items()
        if np.isnan(values).mean() > _MAX_EXTERNAL_MISSING_FRACTION
    ]
    if sparse_features:
        note = f"Mostly empty in {table.name}, so imputed: {format_list(sparse_features)}."
        return replace(cohort, notes=[*cohort.notes, note])
    return cohort


def _parse_labels(table: Table, design: Design, training: Cohort | None = None) -> _LabeledTable:
    """Return the usable rows with their targets; an external table passes `training`."""
    if table[design.label] is table[design.subject]:
        raise InvalidInputError(f"'{design.label}' cannot be both the label and the subject.")
    if design.operating_point:
        parse_threshold_rule(design.operating_point)
    used_table = select_usable_rows(table, design)
    labels: Targets
    if is_continuous(training.data.y) if training else is_continuous_outcome(used_table, design):
        classes = ClassMapping([], {}, [])
        labels = parse_outcome(used_table, used_table[design.label])
        subjects = identify_subjects(used_table[design.subject], [0] * len(labels))
        min_count = MIN_SUBJECTS_PER_CLASS if training else MIN_REGRESSION_SUBJECTS
        check_outcome(table.name, labels, subjects.indices, min_count)
    else:
        label_column, subject_ids = used_table[design.label], used_table[design.subject].cells
        classes = (
            training.classes if training else build_class_mapping(label_column, subject_ids, design)
        )
        labels_by_row = _assign_classes(label_column, classes)
        used_table, indices = used_table.select_rows(labels_by_row), list(labels_by_row.values())
        labels, subjects = np.array(indices), identify_subjects(used_table[design.subject], indices)
        min_count = _MIN_EXTERNAL_SUBJECTS_PER_CLASS if training else MIN_SUBJECTS_PER_CLASS
        check_subject_counts(table.name, classes.names, indices, subjects.indices, min_count)
    return _LabeledTable(
        replace(used_table, notes=[*used_table.notes, *subjects.notes]),
        classes,
        labels,
        np.array(subjects.indices),
        subjects.names,
        list_source_rows(table, design, used_table),
    )


def _assign_classes(label_column: Column, classes: ClassMapping) -> dict[int, int]:
    """Return the class index of each row that has a class, by row index."""
    labels_by_row = {}
    for row_index, cell in enumerate(label_column.cells):
        if (key := make_label_key(cell)) not in classes.indices_by_label:
            valid_labels = format_list(list(classes.indices_by_label))
            raise label_column.make_cell_error(row_index, f"'{cell}' is not one of {valid_labels}.")
        if (label := classes.indices_by_label[key]) is not None:
            labels_by_row[row_index] = label
    return labels_by_row


def _parse_adjustment(table: Table, design: Design) -> CovariateMatrix | None:
    for name in design.adjust:
        if any(table[name] is table[role] for role in (design.label, design.subject)):
            raise InvalidInputError(f"adjust has '{name}', which is the label or the subject.")
    return build_covariate_matrix(table, design.adjust) if design.adjust else None


def _build_cohort(
    labeled: _LabeledTable,
    design: Design,
    features: Mapping[str, FloatArray],
    covariates: Sequence[Column],
) -> Cohort:
    table = labeled.table
    parser = NumberParser(table)
    return Cohort(
        name=table.name,
        data=Dataset(np.column_stack(list(features.values())), labeled.labels, labeled.subjects),
        features=list(features),
        label_name=table[design.label].name.removeprefix("labels."),
        classes=labeled.classes,
        subject_names=labeled.subject_names,
        age=parser.parse_column(table[design.age]) if design.age else None,
        sex=table[design.sex].get_categories() if design.sex else None,
        covariates={column.name: _parse_covariate(parser, column) for column in covariates},
        provenance=read_provenance(table),
        notes=list(table.notes),
        source_rows=labeled.source_rows,
        source_indices=np.flatnonzero([not row.exclusion for row in labeled.source_rows]),
    )


def _parse_covariate(parser: NumberParser, column: Column) -> Covariate:
    try:
        return parser.parse_column(column)
    except InvalidInputError:
        return column.get_categories()


def _check_same_versions(training: Cohort, external: Cohort) -> None:
    expected, actual = training.provenance, external.provenance
    if expected is None or actual is None:
        return
    if (actual.weights, actual.definitions) != (expected.weights, expected.definitions):
        raise InvalidInputError(
            f"{external.name} and {training.name} were measured with different weights or "
            f"definitions: {actual.weights} and definitions {actual.definitions}, against "
            f"{expected.weights} and definitions {expected.definitions}. "
            "Analyse both with the same release."
        )


def _check_no_duplicate_rows(cohorts: Sequence[Cohort]) -> None:
    """Reject one image under two subjects, which would leak from training into test folds."""
    subjects_by_row: dict[bytes, str] = {}
    for cohort in cohorts:
        for row, subject_index in zip(cohort.data.x, cohort.data.subjects, strict=True):
            if len(np.unique(row[row % 1 > 0])) < _MIN_DISTINCT_VALUES_FOR_DUPLICATE:
                continue
            subject = f"'{cohort.subject_names[subject_index]}' of {cohort.name}"
            if (first_subject := subjects_by_row.setdefault(row.tobytes(), subject)) != subject:
                raise InvalidInputError(
                    f"The subjects {first_subject} and {subject} have identical rows, so one "
                    "image is probably a duplicate. Remove it, or give both rows one subject."
                )
