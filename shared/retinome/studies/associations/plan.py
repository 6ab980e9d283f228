"""Validate a table against an `AssociationDesign`, and convert it to the regressions' arrays."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from retinome.errors import InvalidInputError
from retinome.studies.associations.collinearity import screen_terms
from retinome.studies.associations.features import select_features
from retinome.studies.associations.models.base import Sample, find_independent_terms
from retinome.studies.associations.models.cluster_variance import MIN_RESIDUAL_SUBJECT_COUNT
from retinome.studies.associations.models.cox import CoxLikelihood
from retinome.studies.associations.models.logistic import LogisticLikelihood
from retinome.studies.associations.models.maximum_likelihood import LikelihoodModel
from retinome.studies.associations.outcome import Outcome, make_label_design, parse_outcome
from retinome.studies.associations.schemas import AssociationDesign
from retinome.studies.cohort.covariates import CovariateMatrix, build_covariate_matrix
from retinome.studies.cohort.labels import KEY_COLUMNS
from retinome.studies.cohort.outcome import find_outliers
from retinome.studies.cohort.provenance import read_provenance
from retinome.studies.cohort.rows import select_usable_rows
from retinome.studies.cohort.subjects import identify_subjects
from retinome.tabular.table import NumberCells, Table
from retinome.text import format_list
from retinome.types import BoolArray, FloatArray, IntArray

MIN_EVENT_COUNT = 5
"""The subjects with an event that an estimate needs; in a logistic model, also those without."""
_RECOMMENDED_EVENTS_PER_TERM = 10
_MIN_RELATIVE_DEVIATION = 1e-12
_MAX_UNIFORM_WIDTH_RATIO = 1.02
_MISSING_VALUE_CODES = frozenset({-9999.0, -999.0, -99.0, -9.0, -1.0, 999.0, 9999.0})


@dataclass(frozen=True)
class AssociationPlan:
    """The validated inputs of one regression for each of `features`."""

    design: AssociationDesign
    outcome: Outcome
    sample: Sample
    likelihood_model: LikelihoodModel | None
    """None if the outcome is continuous."""
    features: dict[str, FloatArray]
    """Each has the rows of `sample`, with NaN for a missing value."""
    warnings: list[str]
    notes: list[str]


def plan_associations(table: Table, design: AssociationDesign) -> AssociationPlan:
    """Return the plan for `table`. Raises InvalidInputError if no biomarker could be tested."""
    _check_roles(table, design)
    usable = select_usable_rows(_drop_measurements(table, design), make_label_design(design))
    outcome = parse_outcome(usable, design)
    covariates = build_covariate_matrix(usable, design.covariates, design.categorical)
    indices, missing_notes = _find_complete_rows(usable, design, outcome, covariates)
    if outcome.times is not None:
        indices = indices[np.argsort(outcome.times[indices], kind="stable")]
    labels = [0] * len(indices) if outcome.classes is None else outcome.values[indices].tolist()
    subjects = identify_subjects(usable[design.subject].select_rows(indices.tolist()), labels)
    terms = np.array([standardize(term)[0] for term in covariates.values[indices].T])
    terms = terms.reshape(-1, len(indices))
    term_indices, warnings = screen_terms(terms, covariates.term_names)
    sample = Sample(
        outcome.values[indices],
        terms[term_indices],
        [covariates.column_names[index] for index in term_indices],
        np.array(subjects.indices),
        None if outcome.times is None else outcome.times[indices],
    )
    _check_subject_count(sample, table.name)
    model, event_warnings = _fit_covariates(sample, outcome, design)
    rows_by_line = {line: row for row, line in enumerate(table[design.outcome].line_numbers)}
    usable_rows = np.array([rows_by_line[line] for line in usable[design.outcome].line_numbers])
    features, feature_notes = select_features(table, design, usable_rows[indices], sample.subjects)
    warnings += _describe_extreme_values(design, outcome, covariates, indices)
    warnings += _describe_missing_value_codes(features)
    warnings += [*outcome.warnings, *event_warnings, *_describe_mixed_sizes(usable, features)]
    notes = [*usable.notes, *outcome.notes, *missing_notes, *subjects.notes, *covariates.notes]
    return AssociationPlan(
        design, outcome, sample, model, features, warnings, [*notes, *feature_notes]
    )


def standardize(values: FloatArray) -> tuple[FloatArray, float]:
    """Return the z-scores of `values`, which has no NaN, and their SD; zeros if it is constant."""
    mean = values.mean()
    centered = values - mean
    deviation = float(np.sqrt(centered @ centered / max(len(values) - 1, 1)))
    if deviation <= _MIN_RELATIVE_DEVIATION * abs(mean):
        return np.zeros_like(values), 0.0
    return centered / deviation, deviation


def count_subjects(sample: Sample, row_mask: BoolArray) -> int:
    """Return the number of subjects of `sample` with a row in `row_mask`."""
    return int(np.count_nonzero(np.bincount(sample.subjects[row_mask])))


def count_rarer_outcome(sample: Sample, row_mask: BoolArray) -> tuple[int, int]:
    """Return the class that limits the regression on the rows of `row_mask`, and its subjects.

    In a Cox regression that is always class 1, the event.
    """
    classes = (1, 0) if sample.times is None else (1,)
    counts = {
        label: count_subjects(sample, row_mask & (sample.outcome == label)) for label in classes
    }
    return min(counts.items(), key=lambda item: item[1])


def _check_roles(table: Table, design: AssociationDesign) -> None:
    roles_by_column: dict[str, str] = {}
    for role, name in (
        ("the outcome", design.outcome),
        ("the subject", design.subject),
        ("the time", design.time),
        *(("a covariate", name) for name in design.covariates),
    ):
        if name is not None and roles_by_column.setdefault(table[name].name, role) != role:
            first_role = roles_by_column[table[name].name]
            raise InvalidInputError(f"'{name}' cannot be both {first_role} and {role}.")


def _drop_measurements(table: Table, design: AssociationDesign) -> Table:
    """Return `table` without the parsed columns that have no role: their cells are slow to copy."""
    names = [*design.columns, *KEY_COLUMNS, "definitions_version", "gradable", "width", "um_per_px"]
    required_names = {column.name for name in names if (column := table.find_column(name))}
    columns = [
        column
        for column in table.columns
        if column.name in required_names or not isinstance(column.cells, NumberCells)
    ]
    return replace(table, columns=columns)


def _find_complete_rows(
    table: Table, design: AssociationDesign, outcome: Outcome, covariates: CovariateMatrix
) -> tuple[IntArray, list[str]]:
    """Return the indices of the rows with every variable, and notes that count the others."""
    variables = dict(zip(covariates.column_names, covariates.values.T, strict=True))
    if outcome.times is not None and design.time:
        variables[design.time] = outcome.times
    has_outcome = ~np.isnan(outcome.values)
    missing_masks = {name: np.isnan(values) & has_outcome for name, values in variables.items()}
    notes = [
        f"Left out, having no '{name}': {mask.sum():,} of {len(table):,} rows."
        for name, mask in missing_masks.items()
        if mask.any()
    ]
    indices = np.flatnonzero(~np.any([~has_outcome, *missing_masks.values()], axis=0))
    if not len(indices):
        raise InvalidInputError(f"{table.name} has no complete row. {' '.join(notes)}")
    return indices, notes


def _describe_extreme_values(
    design: AssociationDesign, outcome: Outcome, covariates: CovariateMatrix, row_indices: IntArray
) -> list[str]:
    """Return a warning for each variable with values that may be codes, such as 999."""
    variables = dict(zip(covariates.term_names, covariates.values.T, strict=True))
    variables[design.outcome] = outcome.values
    return [
        f"'{name}' has values far from the others: {format_list([f'{v:g}' for v in outliers])}. "
        "Clear them if they are codes for a missing value."
        for name, values in variables.items()
        if len(outliers := find_outliers(values[row_indices]))
    ]


def _describe_missing_value_codes(features: dict[str, FloatArray]) -> list[str]:
    """Return a warning for `features` whose extreme is a code for a failure, such as -1 or 999."""
    names_by_code = defaultdict(list)
    for name, values in features.items():
        for code in _MISSING_VALUE_CODES & {np.fmin.reduce(values), np.fmax.reduce(values)}:
            others = values[~np.isnan(values) & (values != code)]
            if len(others) and np.ptp(others) and _is_separate_value(code, others):
                names_by_code[code].append(name)
    return [
        f"The value {code:g} is far from the others of {format_list(names, 5)}, and distorts the "
        "estimates. Clear it if it is a code for a missing value."
        for code, names in names_by_code.items()
    ]


def _is_separate_value(code: float, others: FloatArray) -> bool:
    """Return True if `code` is the only negative value, or an outlier among `others`."""
    return bool(code < 0 < others.min()) or code in find_outliers(np.append(others, code))


def _check_subject_count(sample: Sample, table_name: str) -> None:
    subject_count = sample.subjects.max() + 1
    min_count = round(sample.between_subject_term_count) + 1 + MIN_RESIDUAL_SUBJECT_COUNT
    if subject_count < min_count:
        raise InvalidInputError(
            f"{table_name} has too few subjects with complete rows: {subject_count}. "
            f"With {len(sample.covariates)} covariate terms, a regression needs {min_count}."
        )


def _fit_covariates(
    sample: Sample, outcome: Outcome, design: AssociationDesign
) -> tuple[LikelihoodModel | None, list[str]]:
    """Return the model of a binary outcome, and warnings about its events and its covariates.

    Raises InvalidInputError if the covariates determine the outcome, or the events are too few.
    """
    covariates = format_list([f"'{name}'" for name in dict.fromkeys(sample.covariate_names)])
    if outcome.classes is None:
        values, deviation = standardize(sample.outcome)
        if len(sample.covariates) in find_independent_terms(np.vstack([sample.covariates, values])):
            return None, []
        problem = f"collinear with the covariates {covariates}" if deviation else "constant"
        raise InvalidInputError(f"The outcome '{design.outcome}' is {problem}.")
    label, count = count_rarer_outcome(sample, np.ones(len(sample.outcome), bool))
    events = f"'{design.outcome}' is '{outcome.classes[label]}' in {count} subjects"
    if count < MIN_EVENT_COUNT:
        raise InvalidInputError(f"Too few events: {events}. A model needs {MIN_EVENT_COUNT}.")
    model = LikelihoodModel(sample, LogisticLikelihood if sample.times is None else CoxLikelihood)
    separating = format_list([f"'{name}'" for name in model.list_separating_covariates()])
    if model.baseline.is_complete_separation:
        raise InvalidInputError(
            f"Complete separation: the covariates {separating or covariates} predict "
            f"'{design.outcome}' exactly, so no biomarker can add to them. Remove the cause."
        )
    warnings = []
    if separating:
        warnings.append(
            f"Separation by {separating}: only one outcome occurs at some of its values, so those "
            "rows add nothing to the estimates."
        )
    if count < _RECOMMENDED_EVENTS_PER_TERM * (term_count := len(sample.covariates) + 1):
        warnings.append(
            f"Too few events for {term_count} coefficients: {events}, and "
            f"{_RECOMMENDED_EVENTS_PER_TERM} each are advised. The ratios may be exaggerated."
        )
    return model, warnings


def _describe_mixed_sizes(table: Table, features: dict[str, FloatArray]) -> list[str]:
    """Return a warning if `features` has pixel units, and the images of `table` differ in width.

    Raises InvalidInputError if the rows differ in modality, weights or definitions.
    """
    provenance = read_provenance(table)
    low, high = (provenance and provenance.width_px) or (1, 1)
    names = [name for name in features if name.endswith("_px")]
    if not names or high <= _MAX_UNIFORM_WIDTH_RATIO * low:
        return []
    return [
        f"The images are {low:g} to {high:g} px wide, so biomarkers in pixels also reflect the "
        f"camera: {format_list(names, 3)}."
    ]
