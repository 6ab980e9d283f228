"""Select the columns of a table that are tested as biomarkers."""

from fnmatch import fnmatchcase

import numpy as np

from retinome.biomarkers.catalog import CATALOG
from retinome.errors import InvalidInputError
from retinome.studies.associations.schemas import AssociationDesign
from retinome.studies.cohort.metadata_columns import has_metadata_name, has_metadata_values
from retinome.studies.cohort.provenance import is_retinome_table
from retinome.tabular.number_parser import NumberParser
from retinome.tabular.table import Column, Table, normalize_key
from retinome.text import format_list
from retinome.types import FloatArray, IntArray


def select_features(
    table: Table, design: AssociationDesign, row_indices: IntArray, subjects: IntArray
) -> tuple[dict[str, FloatArray], list[str]]:
    """Return the values of each biomarker at `row_indices`, by name, and notes on other columns.

    `subjects` has the subject of each of those rows. Unless `design` names the biomarkers, they are
    those of the catalog in a table of Retinome, and the numeric measurements in any other.
    """
    parser = NumberParser(table)
    reserved_names = {table[name].name for name in design.columns}
    columns = [column for column in table.columns if column.name not in reserved_names]
    metadata_names, empty_names = [], []
    if design.features:
        columns = [
            match
            for name in design.features
            for match in _find_features(table, name, reserved_names)
        ]
    elif is_retinome_table(table):
        columns = [column for column in columns if _is_catalog_measurement(column)]
    else:
        columns = list(filter(parser.is_numeric, columns))
    ignored_names = {match.name for name in design.ignore for match in _find_matches(table, name)}
    is_candidate = not design.features and not is_retinome_table(table)
    features = {}
    for column in columns:
        if column.name in ignored_names:
            continue
        if is_candidate and has_metadata_name(column.name):
            metadata_names.append(column.name)
            continue
        values = parser.parse_column(column)[row_indices]
        if is_candidate and _has_id_or_date_values(column, values, subjects):
            metadata_names.append(column.name)
        elif not design.features and not is_candidate and np.isnan(values).all():
            empty_names.append(column.name)  # Such as those in micrometers, without a scale.
        else:
            features[column.name] = values
    notes = []
    if empty_names:
        notes.append(f"Left out, having no value in any row: {format_list(empty_names, 3)}.")
    if not features:
        raise InvalidInputError(
            f"{table.name} has no biomarker: a numeric column that is not the outcome, a covariate "
            "or metadata. Name one with --feature (`features` over HTTP)."
        )
    if metadata_names:
        names = format_list(metadata_names)
        notes.append(f"Not taken as biomarkers, unless named as features: {names}.")
    return features, notes


def _has_id_or_date_values(column: Column, values: FloatArray, subjects: IntArray) -> bool:
    """Return True for integer ids and dates. Fractions near 2,000 or 40,000 are measurements."""
    has_fractions = (np.abs(values - np.round(values)) > 0).any()
    return not has_fractions and has_metadata_values(column, values, None, subjects)


def _is_catalog_measurement(column: Column) -> bool:
    return normalize_key(column.name) in CATALOG and not has_metadata_name(column.name)


def _find_matches(table: Table, name: str) -> list[Column]:
    """Return the column `name`, or else those that match it as a pattern; raise if none does."""
    if not table.find_column(name):
        pattern = normalize_key(name)
        if matches := [c for c in table.columns if fnmatchcase(normalize_key(c.name), pattern)]:
            return matches
    return [table[name]]


def _find_features(table: Table, name: str, reserved_names: set[str]) -> list[Column]:
    """Return the matches of `name` that are not in `reserved_names`; raise if all are."""
    matches = _find_matches(table, name)
    if columns := [column for column in matches if column.name not in reserved_names]:
        return columns
    raise InvalidInputError(
        f"'{matches[0].name}' cannot be a feature and also the outcome, the subject, the time or "
        "a covariate."
    )
