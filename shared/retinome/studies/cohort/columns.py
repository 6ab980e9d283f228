"""Assign each column of a table its role in a study: feature, covariate or unused."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from pydantic import ConfigDict, Field

from retinome.base_schema import Schema
from retinome.biomarkers.catalog import CATALOG
from retinome.biomarkers.feature_sets import select_length_units
from retinome.biomarkers.versions import is_retired_column
from retinome.errors import InvalidInputError
from retinome.studies.cohort.metadata_columns import has_metadata_name, has_metadata_values
from retinome.studies.cohort.provenance import is_derived_column, is_retinome_table
from retinome.studies.cohort.unit_twins import (
    find_proportional_features,
    find_redundant_twins,
    is_same_measure,
)
from retinome.studies.dataset import Targets, is_continuous, make_strata
from retinome.tabular.number_parser import NumberParser
from retinome.tabular.table import Column, Table, normalize_key
from retinome.text import format_list
from retinome.types import FloatArray, IntArray

_MIN_RELATIVE_RANGE = 1e-12
_MIN_RECODING_CORRELATION = 0.999


class Design(Schema):
    """The roles of a table's columns in a study."""

    model_config = ConfigDict(extra="forbid")

    label: str
    """The column that holds each row's class, or its value of a continuous outcome."""
    subject: str
    """The column that identifies each row's subject."""
    positive: str | None = None
    """The class to detect. Without `control`, the other classes become the control."""
    control: str | None = None
    """The control class, if its name does not show it. With `positive`, a comma-separated list."""
    ignore: list[str] = Field(default_factory=list)
    """Columns that are not used as features, but are screened as confounders."""
    age: str | None = None
    sex: str | None = None
    task: Literal["classification", "regression"] | None = None
    """By default regression if `label` has more than 12 distinct numbers."""
    adjust: list[str] = Field(default_factory=list)
    """Covariates: a model on these columns alone is compared with one that adds the retina."""
    merge: list[str] = Field(default_factory=list)
    """Each is `CLASS=LABEL,LABEL`, or `CLASS=*` for the labels that are neither the control nor
    named in another entry, or a `LABEL` that stays a class."""
    operating_point: str | None = None
    """The rule for the decision threshold: `youden`, `sensitivity=0.9` or `specificity=0.9`."""
    prevalence: float | None = Field(default=None, gt=0, lt=1)
    """The prevalence of the non-control classes to adjust the classifier's probabilities to."""

    @property
    def columns(self) -> list[str]:
        """The names of the label, subject, age and sex columns, where given."""
        return [name for name in (self.label, self.subject, self.age, self.sex) if name]


class ColumnRoles(NamedTuple):
    """The parsed features, the covariates to screen as confounders, and notes on exclusions."""

    features: dict[str, FloatArray]
    covariates: list[Column]
    notes: list[str]


def assign_column_roles(
    table: Table,
    design: Design,
    labels: Targets,
    subjects: IntArray,
    requested_biomarkers: Sequence[str],
) -> ColumnRoles:
    """Return the role of each column of `table`, whose rows have `labels` and `subjects`.

    In a table of Retinome's results only catalog biomarkers are features, and only
    `requested_biomarkers` if that is not empty.
    """
    parser = NumberParser(table)
    is_results_table = is_retinome_table(table)
    strata = make_strata(labels, subjects)

    def count_values(name: str) -> int:
        column = table.find_column(name)
        return int(np.isfinite(parser.parse_column(column)).sum()) if column else 0

    if is_results_table:
        requested_biomarkers = select_length_units(requested_biomarkers, count_values)
    declared_covariates = {
        table[name].name
        for name in (*design.ignore, *design.adjust, design.age, design.sex)
        if name
    }
    skipped_names = (table[design.label].name, table[design.subject].name)
    skipped_keys = set(map(normalize_key, skipped_names))
    candidates, covariates, metadata_names, text_names, outcome_twins = {}, [], [], [], []
    for column in table.columns:
        key = normalize_key(column.name)
        if key in skipped_keys or is_derived_column(key) or is_retired_column(key):
            continue
        is_biomarker = is_results_table and key in CATALOG
        is_metadata = has_metadata_name(column.name) or (is_results_table and not is_biomarker)
        if column.name in declared_covariates:
            covariates.append(column)
        elif not (is_biomarker or parser.is_numeric(column)):
            covariates.append(column)
            if not is_metadata:
                text_names.append(column.name)
        elif is_metadata:
            covariates.append(column)
            if len(set(column.cells)) > 1:
                metadata_names.append(column.name)
        elif is_biomarker:
            if not requested_biomarkers or key in requested_biomarkers:
                candidates[key] = parser.parse_column(column)
        elif has_metadata_values(column, values := parser.parse_column(column), strata, subjects):
            covariates.append(column)
            metadata_names.append(column.name)
        else:
            candidates[column.name] = values

    if is_continuous(labels):
        for name in _find_outcome_twins(candidates, table[design.label].name, labels):
            del candidates[name]
            outcome_twins.append(name)
    usable = {name: values for name, values in candidates.items() if is_usable_feature(values)}
    if not usable:
        raise InvalidInputError(
            f"{table.name} has no feature that this recipe can use. A feature is a numeric "
            "column that is not constant and has values in at least half of the rows."
        )
    absent_names, redundant_names = [], []
    if is_results_table and requested_biomarkers:
        absent_names = [name for name in requested_biomarkers if not table.find_column(name)]
    else:
        redundant_names = find_redundant_twins(usable)
    if not is_results_table:
        remaining = {name: values for name, values in usable.items() if name not in redundant_names}
        redundant_names += find_proportional_features(remaining)
    names_by_note = {
        "Of the recipe's biomarkers, the table lacks": absent_names,
        "Left out as the same measure as a feature in another unit": redundant_names,
        "Left out as the outcome in another unit": outcome_twins,
        "Not taken as biomarkers, but screened as confounders": metadata_names,
        "Not taken as biomarkers, as they hold text": text_names,
        "Left out as constant or mostly empty": [name for name in candidates if name not in usable],
    }
    notes = [f"{note}: {format_list(names)}." for note, names in names_by_note.items() if names]
    features = {name: values for name, values in usable.items() if name not in redundant_names}
    return ColumnRoles(features, covariates, notes)


def is_usable_feature(values: FloatArray) -> bool:
    """Return True if at least half of `values`, shape (rows,), are not NaN, and they vary."""
    present = values[~np.isnan(values)]
    if 2 * len(present) < len(values):
        return False
    return bool(np.ptp(present) > _MIN_RELATIVE_RANGE * np.abs(present).max())


def _find_outcome_twins(
    features: dict[str, FloatArray], outcome_name: str, outcomes: FloatArray
) -> list[str]:
    """Return the `features` that are `outcomes` in another unit, by their names or their values."""

    def is_collinear(values: FloatArray) -> bool:
        is_present = ~np.isnan(values)
        if not is_usable_feature(values) or not np.ptp(outcomes[is_present]):
            return False
        correlation = np.corrcoef(values[is_present], outcomes[is_present])[0, 1]
        return bool(abs(correlation) >= _MIN_RECODING_CORRELATION)

    return [
        name
        for name, values in features.items()
        if is_same_measure(name, outcome_name) or is_collinear(values)
    ]
